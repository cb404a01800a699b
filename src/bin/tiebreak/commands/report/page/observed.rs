//! Observed against expected collisions.

use tiebreak::{
    Report,
    analyser::{Row, Verdict},
    text::{approximate, counted, grouped},
};

use crate::{
    commands::report::wording,
    html,
    html::{Bar, BarChart, Element, Scale, note, paragraph},
};

pub fn section(report: &Report) -> Element {
    let rows = || report.hashers.iter();
    let chart = BarChart {
        title: &format!(
            "Collisions among {} (log scale)",
            counted(report.distinct_ids, "distinct id")
        ),
        scale: Scale::of_counts(rows().flat_map(|row| [row.collisions as f64, row.expected])),
        bars: rows().map(bar).collect(),
        legend: Some([
            "observed",
            &format!("observed, and {}", Verdict::WorseThanChance),
            "expected of an ideal hash of the same width",
        ]),
    };
    html::section("observed", "Observed against expected collisions")
        .with(paragraph(
            "Even an ideal hash collides by chance, and the fewer its bits the sooner. So a hasher \
             can do just as chance predicts, or have no collision yet, and still not be safe.",
        ))
        .with(chart.draw())
        .with(html::table(
            "On these ids",
            wording::OBSERVED_HEADINGS,
            rows().map(wording::observed),
        ))
        .with(note(
            "Collisions are distinct ids minus distinct hashes, and the ratio is collisions over \
             expected. The p-value is the probability that an ideal hash collides this often or \
             more; below 0.001 the verdict is worse than chance. “First after” counts the ids \
             before the first collision, and ns/id is the time to hash one id on one core.",
        ))
}

fn bar(row: &Row) -> Bar {
    Bar {
        label: wording::name(row),
        value: row.collisions as f64,
        figure: grouped(row.collisions),
        reference: Some((row.expected, format!("{} expected", approximate(row.expected)))),
        is_flagged: row.verdict == Verdict::WorseThanChance,
    }
}
