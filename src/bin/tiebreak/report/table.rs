//! A report for the terminal.

use std::fmt::{self, Display, Formatter};

use tiebreak::{
    Report,
    analyser::{Row, Verdict},
    text::{approximate, counted, grouped, quoted},
};

use crate::{findings, terminal};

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
            let heading = [
                "hasher",
                "bits",
                "collisions",
                "expected",
                "ratio",
                "p-value",
                "first after",
                "ns/id",
                "verdict",
            ];
            write_columns(f, heading, report.hashers.iter().map(observed))?;

            writeln!(
                f,
                "\nAt {}, with an ideal hash of the same width:",
                counted(report.projected_ids, "id")
            )?;
            let safe = format!("safe for {}", counted(report.judged_at_ids, "id"));
            write_columns(
                f,
                ["hasher", "expected", "odds of any", &safe],
                report.hashers.iter().map(projected),
            )?;
            report
                .hashers
                .iter()
                .filter(|row| row.collisions > 0)
                .try_for_each(|row| write_groups(f, row))?;
        }
        write!(f, "\n{}", report.advice.text)?;
        self.next_command.map_or(Ok(()), |command| write!(f, "\n\n    {command}"))
    }
}

fn write_ids(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    write!(
        f,
        "{}, {}",
        counted(report.records, "record"),
        counted(report.distinct_ids, "distinct id")
    )?;
    for (count, noun) in [
        (report.repeats, "repeat"),
        (report.updates, "update"),
        (report.rejected, "rejected record"),
    ] {
        if count > 0 {
            write!(f, ", {}", counted(count, noun))?;
        }
    }
    writeln!(f)?;
    if report.distinct_ids > 0 {
        let lengths = report.id_bytes;
        let [min, max, median] = [lengths.min, lengths.max, lengths.median].map(grouped);
        writeln!(f, "Id length: {min} to {max} bytes, median {median}, mean {:.1}", lengths.mean)?;
    }
    if report.repeats > 0 {
        writeln!(f, "\n{}:", counted(report.repeated_ids, "repeated id"))?;
    }
    report.repeat_examples.iter().try_for_each(|repeated| {
        writeln!(f, "  {}", terminal::visible(&findings::repeated_id(repeated)))
    })
}

fn name(row: &Row) -> String {
    if row.is_key { format!("{} (key)", row.name) } else { row.name.clone() }
}

fn observed(row: &Row) -> [String; 9] {
    let absent = || "-".to_owned();
    [
        name(row),
        row.bits.to_string(),
        grouped(row.collisions),
        approximate(row.expected),
        row.ratio.map_or_else(absent, approximate),
        if row.p_value < 1e-300 { "<1e-300".to_owned() } else { approximate(row.p_value) },
        row.ids_before_first_collision.map_or_else(absent, grouped),
        format!("{:.0}", row.nanoseconds_per_id),
        row.verdict.to_string(),
    ]
}

fn projected(row: &Row) -> [String; 4] {
    let safe = match row {
        Row { safe: true, .. } => "yes",
        Row { portable: false, .. } => "no: it differs by platform",
        Row { verdict: Verdict::WorseThanChance, .. } => "no: expect more than this",
        Row { collisions: 1.., .. } => "no: it collides already",
        _ => "no: too few bits",
    };
    [
        name(row),
        approximate(row.projected.expected),
        approximate(row.projected.odds_of_any),
        safe.to_owned(),
    ]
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

/// The first and last columns are words, and those between are numbers.
fn write_columns<const N: usize>(
    f: &mut Formatter<'_>,
    heading: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> fmt::Result {
    let rows: Vec<[String; N]> = [heading.map(str::to_owned)].into_iter().chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0));
    for row in &rows {
        write!(f, "{:<width$}", row[0], width = widths[0])?;
        (1..N - 1).try_for_each(|column| {
            write!(f, "  {:>width$}", row[column], width = widths[column])
        })?;
        writeln!(f, "  {}", row[N - 1])?;
    }
    Ok(())
}
