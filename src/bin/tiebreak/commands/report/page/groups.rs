//! The sizes of the groups of ids that share a hash.

use tiebreak::{
    Report,
    analyser::{GroupSize, Row},
    text::{counted, grouped},
};

use crate::{
    commands::report::wording,
    html,
    html::{Bar, BarChart, Element, Scale, element, paragraph},
};

/// Larger sizes share a bar with all that have the same highest bit.
const LARGEST_WITH_OWN_BAR: u64 = 7;

pub fn section(report: &Report) -> Element {
    let section = html::section("groups", "Group sizes");
    let rows: Vec<&Row> = wording::colliding(report).collect();
    if rows.is_empty() {
        return section
            .with(paragraph("No two distinct ids share a hash, so there are no groups."));
    }
    let scale = Scale::of_counts(rows.iter().flat_map(|row| bars(row)).map(|bar| bar.value));
    let charts = rows.iter().map(|row| {
        let groups = counted(row.group_sizes.iter().map(|size| size.groups).sum(), "group");
        let title = &format!("{}: {groups}", wording::name(row));
        BarChart { title, scale, bars: bars(row), legend: None }.draw()
    });
    section
        .with(paragraph(
            "A group is a set of distinct ids with one hash. Chance makes mostly pairs; large \
             groups point to a pattern in the ids that the hasher does not mix. Each bar counts \
             the groups of one size, on a log scale.",
        ))
        .with(
            element("div")
                .class("cards")
                .with_all(charts.map(|chart| element("div").class("card").with(chart))),
        )
}

fn bars(row: &Row) -> Vec<Bar> {
    let share_a_bar = |one: &GroupSize, next: &GroupSize| {
        one.size > LARGEST_WITH_OWN_BAR && one.size.ilog2() == next.size.ilog2()
    };
    let bars = row.group_sizes.chunk_by(share_a_bar).map(|sizes| {
        let groups: u64 = sizes.iter().map(|size| size.groups).sum();
        let label = match sizes {
            [smallest, .., largest] => {
                format!("{}–{} ids", grouped(smallest.size), grouped(largest.size))
            }
            _ => counted(sizes[0].size, "id"),
        };
        Bar {
            label,
            value: groups as f64,
            figure: grouped(groups),
            reference: None,
            is_flagged: false,
        }
    });
    bars.collect()
}
