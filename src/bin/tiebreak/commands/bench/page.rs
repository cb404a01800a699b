//! A run as a page.

use tiebreak::{
    cluster::bench::{Latency, Measured, Report},
    text::{counted, grouped},
};

use super::wording;
use crate::{
    html,
    html::{
        Axis, Bar, BarChart, Element, Html, LineChart, Scale, Series, Stroke, element, note,
        paragraph, verbatim,
    },
};

const STYLE: &str = "\
dl { display: grid; grid-template-columns: max-content 1fr; gap: .25rem 1.25rem; }
dt { font-weight: 600; }
dd { margin: 0; }
.lines .plot { padding-right: 16px; }
";

pub fn render(report: &Report) -> String {
    let header = element("header")
        .with(element("h1").with("Paging benchmark"))
        .with(note(verbatim(&report.index)).with(" by ").with(verbatim(&report.sort)))
        .with(note(format!("It covers {}.", wording::scope(report))));
    let parts = [header, results(report), depth(report), methods(report)];
    html::page(&format!("Paging benchmark: {}", report.index), STYLE, Html::from_iter(parts))
}

fn results(report: &Report) -> Element {
    let faulty = report.methods.iter().filter(|row| row.skipped + row.repeated > 0);
    let mut verdicts = Vec::from_iter(faulty.map(|row| {
        let (skipped, repeated) = (counted(row.skipped, "document"), grouped(row.repeated));
        let method = wording::meaning(row);
        paragraph(format!("Paging by {method} skipped {skipped} and repeated {repeated}."))
            .class("bad")
    }));
    let failed = report.methods.iter().filter(|row| row.error.is_some());
    verdicts.extend(
        failed.map(|row| paragraph(format!("Paging by {}.", wording::meaning(row))).class("bad")),
    );
    if verdicts.is_empty() {
        verdicts.push(paragraph("No method skipped or repeated a document here.").class("good"));
    }
    let bar = |row: &Measured| Bar {
        label: row.method.to_string(),
        value: row.skipped as f64,
        figure: grouped(row.skipped),
        reference: None,
        is_flagged: row.skipped > 0,
    };
    let bars: Vec<_> = report.methods.iter().map(bar).collect();
    let scale = Scale::of_counts(bars.iter().map(|bar| bar.value));
    let chart = BarChart { title: "Documents skipped (log scale)", scale, bars, legend: None };
    let rows = report.methods.iter().map(wording::summary);
    html::section("results", "Speed and losses")
        .with_all(verdicts)
        .with(html::table("All pages", wording::SUMMARY_HEADINGS, rows))
        .with_all(wording::unsettled(report).map(|text| note(text + ".")))
        .with_all(report.methods.iter().any(|row| row.skipped > 0).then(|| chart.draw()))
}

fn depth(report: &Report) -> Element {
    html::section("depth", "Latency by depth")
        .with(paragraph("A page's depth is the number of hits that the method returned before it."))
        .with(chart(report, "Median time of a page", |latency| latency.p50_ms))
        .with(chart(report, "99th percentile", |latency| latency.p99_ms))
        .with(html::table("By depth", wording::DEPTH_HEADINGS, wording::by_depth(report)))
        .with(note("Of fewer than 100 pages, the 99th percentile is the maximum."))
}

fn chart(report: &Report, title: &str, figure: fn(&Latency) -> f64) -> Element {
    let line = |row: &Measured| {
        let bands = row.by_depth.iter();
        let points = bands.map(|band| ((band.from + band.to) as f64 / 2.0, figure(&band.latency)));
        Series { name: row.method.to_string(), stroke: Stroke::Measured, points: points.collect() }
    };
    let series: Vec<_> = report.methods.iter().map(line).collect();
    let times = || series.iter().flat_map(|series| &series.points).map(|point| point.1);
    let deepest = report.methods.iter().map(|row| row.returned).max().unwrap_or(0);
    let (low, high) = (times().fold(f64::MAX, f64::min).max(0.01), times().fold(0.01, f64::max));
    // One slow method would press the others flat on a linear scale.
    let (name, scale) = match high > 20.0 * low {
        true => ("ms (log scale)", Scale::logarithmic(low, high)),
        false => ("ms", Scale::linear(high)),
    };
    let chart = LineChart {
        title,
        description: &format!("{title}, by depth. The table below has the figures."),
        across: Axis { name: "depth", scale: Scale::linear(deepest as f64) },
        up: Axis { name, scale },
        series,
        shaded: None,
    };
    chart.draw()
}

fn methods(report: &Report) -> Element {
    let ran = report.methods.iter().map(|row| (row.method, wording::meaning(row)));
    let others =
        report.unavailable.iter().map(|row| (row.method, format!("Unavailable: {}", row.reason)));
    let entries = ran
        .chain(others)
        .flat_map(|(method, text)| [element("dt").with(method.as_str()), element("dd").with(text)]);
    html::section("methods", "Methods")
        .with(element("dl").with_all(entries))
        .with(note("Query: ").with(verbatim(&report.query.to_string())))
        .with(note(format!(
            "The methods took turns, one request at a time. Their hits were compared with those of \
             two walks by {}, one before and one after.",
            report.reference
        )))
}
