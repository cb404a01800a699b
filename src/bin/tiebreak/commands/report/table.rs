//! A report for the terminal.

use std::fmt::{self, Display, Formatter};

use tiebreak::{
    Report,
    analyser::Row,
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
            wording::colliding(report).try_for_each(|row| write_groups(f, row))?;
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

fn write_groups(f: &mut Formatter<'_>, row: &Row) -> fmt::Result {
    const SIZES_SHOWN: usize = 5;
    let sizes = row
        .group_sizes
        .iter()
        .take(SIZES_SHOWN)
        .map(|bar| format!("{} of {}", grouped(bar.groups), grouped(bar.size)));
    write!(f, "\n{} groups, by size: {}", name(row), sizes.collect::<Vec<_>>().join(", "))?;
    if let Some([larger @ .., largest]) = row.group_sizes.get(SIZES_SHOWN..) {
        let groups = larger.iter().map(|bar| bar.groups).sum::<u64>() + largest.groups;
        write!(f, ", {} larger, up to {}", grouped(groups), grouped(largest.size))?;
    }
    writeln!(f)?;
    for group in &row.largest_groups {
        writeln!(
            f,
            "  {}",
            findings::first_of(group.size, group.ids.iter().map(|member| quoted(&member.id)), ", ")
        )?;
    }
    Ok(())
}
