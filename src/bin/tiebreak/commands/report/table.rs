//! A report for the terminal.

use std::fmt::{self, Display, Formatter};

use tiebreak::{
    Report,
    analyser::{Collision, GroupSize},
    text::{counted, grouped, quoted},
};

use super::{wording, wording::name};
use crate::ui::{findings, terminal, terminal::write_columns};

pub struct Table<'a> {
    pub report: &'a Report,
    pub next_command: Option<&'a str>,
}

impl Display for Table<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let report = self.report;
        write_ids(f, report)?;
        if report.distinct_ids > 0 {
            writeln!(f)?;
            let rows = || report.hashers.iter();
            let headings = wording::OBSERVED_HEADINGS.map(str::to_owned);
            write_columns(f, headings, rows().map(wording::observed))?;
            writeln!(f, "\n{}:", wording::projected_title(report))?;
            write_columns(f, wording::projected_headings(report), rows().map(wording::projected))?;
            for row in wording::colliding(report) {
                write_groups(f, &name(row), &row.group_sizes, &row.largest_groups)?;
            }
        }
        if let Some(stored) = &report.stored {
            writeln!(f, "\n{}", wording::stored_key(stored))?;
            if stored.collisions > 0 {
                write_groups(f, "stored key", &stored.group_sizes, &stored.largest_groups)?;
            }
        }
        write!(f, "\n{}", report.advice.text)?;
        self.next_command.map_or(Ok(()), |command| write!(f, "\n\n    {command}"))
    }
}

fn write_ids(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    writeln!(f, "{}", wording::totals(report))?;
    if report.distinct_ids > 0 {
        writeln!(f, "{}", wording::id_lengths(report))?;
    }
    if report.repeats > 0 {
        writeln!(f, "\n{}:", counted(report.repeated_ids, "repeated id"))?;
    }
    report.repeat_examples.iter().try_for_each(|repeated| {
        writeln!(f, "  {}", terminal::visible(&findings::repeated_id(repeated)))
    })
}

fn write_groups(
    f: &mut Formatter<'_>,
    name: &str,
    group_sizes: &[GroupSize],
    largest_groups: &[Collision],
) -> fmt::Result {
    const SIZES_SHOWN: usize = 5;
    let sizes = group_sizes
        .iter()
        .take(SIZES_SHOWN)
        .map(|bar| format!("{} of {}", grouped(bar.groups), grouped(bar.size)));
    write!(f, "\n{name} groups, by size: {}", sizes.collect::<Vec<_>>().join(", "))?;
    if let Some([larger @ .., largest]) = group_sizes.get(SIZES_SHOWN..) {
        let groups = larger.iter().map(|bar| bar.groups).sum::<u64>() + largest.groups;
        write!(f, ", {} larger, up to {}", grouped(groups), grouped(largest.size))?;
    }
    writeln!(f)?;
    for group in largest_groups {
        writeln!(
            f,
            "  {}",
            findings::first_of(group.size, group.ids.iter().map(|member| quoted(&member.id)), ", ")
        )?;
    }
    Ok(())
}
