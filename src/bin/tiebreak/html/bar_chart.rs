//! Bars that lie on their sides, each with its figure written out.

use super::{
    markup::{Element, element},
    scale::Scale,
    svg::{DIAMOND, grid_across, legend, line, marker, percent, placed},
};

const ROW_PIXELS: usize = 26;
/// Enough for a character of a label, even in a wide font.
const CHARACTER_PIXELS: usize = 9;

pub struct BarChart<'a> {
    pub title: &'a str,
    pub scale: Scale,
    pub bars: Vec<Bar>,
    /// What a plain bar, a flagged bar and a reference mark stand for, if that needs saying.
    pub legend: Option<[&'a str; 3]>,
}

pub struct Bar {
    pub label: String,
    pub value: f64,
    /// The value in writing.
    pub figure: String,
    /// A value to compare with, and the words for it in the text alternative.
    pub reference: Option<(f64, String)>,
    pub is_flagged: bool,
}

impl BarChart<'_> {
    pub fn draw(&self) -> Element {
        let rows = self
            .bars
            .iter()
            .enumerate()
            .map(|(index, bar)| self.row(bar, (index as f64 + 0.5) / self.bars.len() as f64));
        let plot = element("svg")
            .attribute("role", "img")
            .attribute("aria-label", self.description())
            .attribute("height", self.bars.len() * ROW_PIXELS)
            .with(grid_across(self.scale))
            .with_all(rows);
        let legend = self.legend.map(|[plain, flagged, reference]| {
            let any_flagged = self.bars.iter().any(|bar| bar.is_flagged);
            let entries = [
                Some((shape(0.5, 1.0, false), plain)),
                any_flagged.then(|| (shape(0.5, 1.0, true), flagged)),
                Some((reference_mark((0.5, 0.5)), reference)),
            ];
            legend(entries.into_iter().flatten())
        });
        element("figure")
            .class("bars")
            .with(element("figcaption").with(self.title))
            .with(element("div").class("plot").attribute("style", self.margins()).with(plot))
            .with_all(legend)
    }

    /// Room for the longest label on the left, and the longest figure on the right.
    fn margins(&self) -> String {
        let room = |text: fn(&Bar) -> &str| {
            let longest = self.bars.iter().map(|bar| text(bar).chars().count()).max().unwrap_or(0);
            longest.max(6) * CHARACTER_PIXELS + 6
        };
        format!("margin: 0 {}px 0 {}px", room(|bar| &bar.figure), room(|bar| &bar.label))
    }

    fn row(&self, bar: &Bar, middle: f64) -> Element {
        let text = |across, class, shift: i32, text: &str| {
            placed("text", (across, middle)).class(class).attribute("dx", shift).with(text)
        };
        let reference = bar.reference.as_ref().map(|(value, _)| self.scale.fraction(*value));
        element("g")
            .with(text(0.0, "before strong", -12, &bar.label))
            .with(shape(middle, self.scale.fraction(bar.value), bar.is_flagged))
            .with_all(reference.map(|across| reference_mark((across, middle))))
            .with(text(1.0, "after strong", 10, &bar.figure))
    }

    fn description(&self) -> String {
        let bars = self.bars.iter().map(|Bar { label, figure, reference, .. }| match reference {
            Some((_, words)) => format!("{label}: {figure}, {words}"),
            None => format!("{label}: {figure}"),
        });
        format!("{}. {}.", self.title, bars.collect::<Vec<_>>().join("; "))
    }
}

/// A flagged bar is striped, so that it stands out without colour.
fn shape(middle: f64, length: f64, is_flagged: bool) -> Element {
    let rectangle = placed("rect", (0.0, middle)).attribute("width", percent(length));
    let stripes = is_flagged.then(|| line((0.0, middle), (length, middle)));
    element("g")
        .class(if is_flagged { "bar flagged" } else { "bar" })
        .with(rectangle.attribute("height", 14).attribute("transform", "translate(0 -7)"))
        .with_all(stripes)
}

fn reference_mark(at: (f64, f64)) -> Element {
    marker(DIAMOND, at).class("reference")
}
