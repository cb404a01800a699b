//! The frame of a page, and the parts that all pages use.

use super::markup::{Element, Html, element};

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
