//! The shapes that both kinds of chart are drawn with.

use super::{
    markup::{Element, Html, element},
    scale::Scale,
};

/// What each of a chart's marks stands for. A mark is drawn in a small box of its own.
pub(super) fn legend<'a>(entries: impl IntoIterator<Item = (Element, &'a str)>) -> Element {
    element("ul").class("legend").with_all(entries.into_iter().map(|(mark, meaning)| {
        let sample = element("svg").attribute("aria-hidden", true).with(mark);
        element("li").with(sample).with(meaning)
    }))
}

pub(super) fn percent(fraction: f64) -> String {
    format!("{:.2}%", fraction * 100.0)
}

/// A line between two points, each given as fractions of the way across and down.
pub(super) fn line((x1, y1): (f64, f64), (x2, y2): (f64, f64)) -> Element {
    let ends = [("x1", x1), ("y1", y1), ("x2", x2), ("y2", y2)];
    ends.into_iter().fold(element("line"), |line, (name, at)| line.attribute(name, percent(at)))
}

/// An SVG element at fractions of the way across and down.
pub(super) fn placed(tag: &'static str, (x, y): (f64, f64)) -> Element {
    element(tag).attribute("x", percent(x)).attribute("y", percent(y))
}

/// A small shape of a fixed size, as a path around the origin.
pub(super) fn marker(shape: &'static str, at: (f64, f64)) -> Element {
    placed("svg", at).with(element("path").class("marker").attribute("d", shape))
}

pub(super) const DIAMOND: &str = "M0-5.5 5.5 0 0 5.5-5.5 0z";

/// The upright grid lines of a scale, each with its value beneath.
pub(super) fn grid_across(scale: Scale) -> Html {
    let lines = scale.ticks().map(|(at, value)| {
        element("g")
            .with(line((at, 0.0), (at, 1.0)).class("grid"))
            .with(placed("text", (at, 1.0)).class("below").attribute("dy", 18).with(value))
    });
    lines.collect()
}
