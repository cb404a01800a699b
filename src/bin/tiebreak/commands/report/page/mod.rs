//! A report as a page, for readers who have never seen the tool.

mod examples;
mod groups;
mod growth;
mod observed;
mod verdict;

use std::path::PathBuf;

use tiebreak::{Report, text::quoted};

use super::wording;
use crate::{
    html,
    html::{Element, Html, element, note, verbatim},
    ui::findings,
};

const INPUTS_NAMED: usize = 3;

pub fn render(report: &Report, inputs: &[PathBuf], next_command: Option<&str>) -> String {
    let names = inputs.iter().take(INPUTS_NAMED).map(|path| {
        if path == "-" { "standard input".to_owned() } else { path.display().to_string() }
    });
    let source = findings::first_of(inputs.len() as u64, names, ", ");
    let mut parts = vec![header(report, &source), verdict::section(report, next_command)];
    if report.distinct_ids > 0 {
        parts.extend([
            observed::section(report),
            growth::section(report),
            groups::section(report),
            examples::section(report, inputs.len() == 1),
        ]);
    }
    let title = format!("Collision report: {source}");
    html::page(&title, include_str!("report.css"), Html::from_iter(parts))
}

fn header(report: &Report, source: &str) -> Element {
    let fields = report.id_fields.iter().enumerate().flat_map(|(index, field)| {
        [Html::from(if index == 0 { ", by " } else { " and " }), verbatim(&quoted(field)).into()]
    });
    let lengths = (report.distinct_ids > 0).then(|| format!(" {}.", wording::id_lengths(report)));
    element("header")
        .with(element("h1").with("Collision report"))
        .with(note(verbatim(source)).with_all(fields))
        .with(note(format!("{}.", wording::totals(report))).with_all(lengths))
}
