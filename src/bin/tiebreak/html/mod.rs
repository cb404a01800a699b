//! Self-contained pages: no script, and nothing from the network.
//!
//! Charts are placed in percentages and not scaled, so their text keeps its size on a phone.

mod bar_chart;
mod file;
mod line_chart;
mod markup;
mod scale;

pub use bar_chart::{Bar, BarChart};
pub use file::PageFile;
pub use line_chart::{Axis, LineChart, Series, Stroke};
pub use markup::{Element, Html, element};
pub use scale::Scale;

const POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'";

/// A whole document. `style` adds to the rules that all pages share.
pub fn page(title: &str, style: &'static str, content: impl Into<Html>) -> String {
    let (title, shared_style) = (element("title").with(title), include_str!("page.css"));
    let footer = element("footer").with(concat!("Made by tiebreak ", env!("CARGO_PKG_VERSION")));
    let body = element("body").with(element("main").with(content)).with(footer);
    format!(
        r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
{}
<style>
{shared_style}{style}</style>
</head>
{}
</html>
"#,
        Html::from(title),
        Html::from(body),
    )
}

/// A section that links can lead to.
pub fn section(id: &'static str, heading: &str) -> Element {
    element("section").attribute("id", id).with(element("h2").with(heading))
}

pub fn paragraph(content: impl Into<Html>) -> Element {
    element("p").with(content)
}

pub fn note(content: impl Into<Html>) -> Element {
    paragraph(content).class("note")
}

/// A user's text, which cannot change the direction of what stands around it.
pub fn verbatim(text: &str) -> Element {
    element("bdi").attribute("dir", "ltr").with(text)
}

/// The first cell of each row is its heading. A table too wide for the screen scrolls.
pub fn table<R: IntoIterator<Item: Into<Html>>>(
    caption: &str,
    headings: impl IntoIterator<Item: Into<Html>>,
    rows: impl IntoIterator<Item = R>,
) -> Element {
    let heading = |scope| element("th").attribute("scope", scope);
    let head = element("tr").with_all(headings.into_iter().map(|text| heading("col").with(text)));
    let rows = rows.into_iter().map(|row| {
        let mut cells = row.into_iter();
        element("tr")
            .with_all(cells.next().map(|cell| heading("row").with(cell)))
            .with_all(cells.map(|cell| element("td").with(cell)))
    });
    let table = element("table")
        .attribute("aria-label", caption)
        .with(element("thead").with(head))
        .with(element("tbody").with_all(rows));
    element("div")
        .class("table")
        .with(element("h3").with(caption))
        .with(element("div").attribute("tabindex", 0).with(table))
}

/// What each of a chart's marks stands for. A mark is drawn in a small box of its own.
fn legend<'a>(entries: impl IntoIterator<Item = (Element, &'a str)>) -> Element {
    element("ul").class("legend").with_all(entries.into_iter().map(|(mark, meaning)| {
        let sample = element("svg").attribute("aria-hidden", true).with(mark);
        element("li").with(sample).with(meaning)
    }))
}

fn percent(fraction: f64) -> String {
    format!("{:.2}%", fraction * 100.0)
}

/// A line between two points, each given as fractions of the way across and down.
fn line((x1, y1): (f64, f64), (x2, y2): (f64, f64)) -> Element {
    let ends = [("x1", x1), ("y1", y1), ("x2", x2), ("y2", y2)];
    ends.into_iter().fold(element("line"), |line, (name, at)| line.attribute(name, percent(at)))
}

/// An SVG element at fractions of the way across and down.
fn placed(tag: &'static str, (x, y): (f64, f64)) -> Element {
    element(tag).attribute("x", percent(x)).attribute("y", percent(y))
}

/// A small shape of a fixed size, as a path around the origin.
fn marker(shape: &'static str, at: (f64, f64)) -> Element {
    placed("svg", at).with(element("path").class("marker").attribute("d", shape))
}

const DIAMOND: &str = "M0-5.5 5.5 0 0 5.5-5.5 0z";

/// The upright grid lines of a scale, each with its value beneath.
fn grid_across(scale: Scale) -> Html {
    let lines = scale.ticks().map(|(at, value)| {
        element("g")
            .with(line((at, 0.0), (at, 1.0)).class("grid"))
            .with(placed("text", (at, 1.0)).class("below").attribute("dy", 18).with(value))
    });
    lines.collect()
}
