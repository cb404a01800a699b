//! A run for the terminal.

use std::fmt::{self, Write};

use tiebreak::{cluster::bench::Report, text::quoted};

use super::wording;
use crate::ui::terminal::{visible, write_columns};

pub fn render(report: &Report) -> Result<String, fmt::Error> {
    let mut text = String::new();
    writeln!(text, "{} by {}: {}\n", quoted(&report.index), report.sort, wording::scope(report))?;
    let rows = report.methods.iter().map(wording::summary);
    write_columns(&mut text, wording::SUMMARY_HEADINGS.map(str::to_owned), rows)?;
    wording::unsettled(report).iter().try_for_each(|note| writeln!(text, "note: {note}"))?;
    writeln!(text, "\nBy depth:")?;
    let headings = wording::DEPTH_HEADINGS.map(str::to_owned);
    write_columns(&mut text, headings, wording::by_depth(report))?;
    for row in &report.methods {
        write!(text, "\n{:<14}{}", row.method, wording::meaning(row))?;
    }
    for row in &report.unavailable {
        write!(text, "\n{:<14}unavailable: {}", row.method, row.reason)?;
    }
    Ok(visible(&text))
}
