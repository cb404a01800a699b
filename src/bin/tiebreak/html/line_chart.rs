//! Lines over two axes, told apart by shape as well as by colour.

use super::{
    markup::{Element, element},
    scale::Scale,
    svg::{DIAMOND, grid_across, legend, line, marker, percent, placed},
};

const HEIGHT_PIXELS: f64 = 320.0;
const LABEL_PIXELS: f64 = 16.0;
/// A line with no more points than this has a marker on each.
const FEW_POINTS: usize = 6;

/// As many as the style sheet has colours.
const SHAPES: [&str; 6] = [
    "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0",
    "M-4-4h8v8h-8z",
    "M0-5.5 5.5 4h-11z",
    DIAMOND,
    "M0 5.5 5.5-4h-11z",
    "M-2-5h4v3h3v4h-3v3h-4v-3h-3v-4h3z",
];

pub struct LineChart<'a> {
    pub title: &'a str,
    /// What the chart shows, for those who cannot see it.
    pub description: &'a str,
    pub across: Axis<'a>,
    pub up: Axis<'a>,
    pub series: Vec<Series>,
    /// A stretch of the horizontal axis to shade, and its name.
    pub shaded: Option<(f64, f64, &'a str)>,
}

pub struct Axis<'a> {
    pub name: &'a str,
    pub scale: Scale,
}

pub struct Series {
    pub name: String,
    pub stroke: Stroke,
    pub points: Vec<(f64, f64)>,
}

#[derive(PartialEq)]
pub enum Stroke {
    /// Has a colour and a marker of its own, and its name in the legend.
    Measured,
    /// Is grey and has no marker, and its name is in the legend.
    Baseline,
    /// Is dashed, and has its name beside the chart, where it ends.
    Reference,
}

impl LineChart<'_> {
    pub fn draw(&self) -> Element {
        let [measured, baselines, references] =
            [Stroke::Measured, Stroke::Baseline, Stroke::Reference].map(|stroke| {
                Vec::from_iter(self.series.iter().filter(|series| series.stroke == stroke))
            });
        let baseline = |drawing: Element| element("g").class("series baseline").with(drawing);
        let grid_up = self.up.scale.ticks().map(|(at, value)| {
            let label = placed("text", (0.0, 1.0 - at)).class("before").attribute("dx", -8);
            element("g")
                .with(line((0.0, 1.0 - at), (1.0, 1.0 - at)).class("grid"))
                .with(label.with(value))
        });
        let name_across = placed("text", (0.5, 1.0)).class("below").attribute("dy", 38);
        let name_up = element("text").attribute("x", -40).attribute("y", -16);
        let plot = element("svg")
            .attribute("role", "img")
            .attribute("aria-label", self.description)
            .attribute("height", HEIGHT_PIXELS)
            .with_all(self.shade())
            .with(grid_across(self.across.scale))
            .with_all(grid_up)
            .with(name_across.with(self.across.name))
            .with(name_up.with(self.up.name))
            .with_all(baselines.iter().map(|series| baseline(self.curve(series))))
            .with_all(measured.iter().enumerate().map(|(index, series)| self.marked(index, series)))
            .with_all(references.iter().map(|series| self.curve(series).class("dashed")))
            .with_all(self.end_labels(&references));
        let entries = measured.iter().enumerate().map(|(index, series)| {
            let (group, shape) = look(index);
            let sample = group.with(line((0.0, 0.5), (1.0, 0.5))).with(marker(shape, (0.5, 0.5)));
            (sample, series.name.as_str())
        });
        let entries = entries.chain(
            baselines
                .iter()
                .map(|series| (baseline(line((0.0, 0.5), (1.0, 0.5))), series.name.as_str())),
        );
        element("figure")
            .class("lines")
            .with(element("figcaption").with(self.title))
            .with(element("div").class("plot").with(plot))
            .with(legend(entries))
    }

    fn position(&self, &(x, y): &(f64, f64)) -> (f64, f64) {
        (self.across.scale.fraction(x), 1.0 - self.up.scale.fraction(y))
    }

    fn shade(&self) -> Option<Element> {
        let (from, to, name) = self.shaded?;
        let [from, to] = [from, to].map(|value| self.across.scale.fraction(value));
        let area = placed("rect", (from, 0.0)).attribute("width", percent(to - from));
        let label = placed("text", ((from + to) / 2.0, 0.0)).class("below").attribute("dy", -7);
        Some(
            element("g")
                .with(area.class("shade").attribute("height", "100%"))
                .with(label.with(name)),
        )
    }

    /// A polyline takes no percentages, so it is drawn in a box that is stretched to fit.
    fn curve(&self, series: &Series) -> Element {
        let points = series.points.iter().map(|point| {
            let (x, y) = self.position(point);
            format!("{:.1},{:.1}", x * 1000.0, y * 1000.0)
        });
        element("svg")
            .attribute("viewBox", "0 0 1000 1000")
            .attribute("preserveAspectRatio", "none")
            .with(element("polyline").attribute("points", points.collect::<Vec<_>>().join(" ")))
    }

    /// Markers are few, and staggered so that lines which run together all show theirs.
    fn marked(&self, index: usize, series: &Series) -> Element {
        let (group, shape) = look(index);
        let spacing = match series.points.len() {
            ..=FEW_POINTS => 1,
            points => points.div_ceil(4).max(SHAPES.len()),
        };
        let staggered = series.points.iter().rev().skip(index % spacing).step_by(spacing);
        let points = staggered.chain(series.points.last());
        group
            .with(self.curve(series))
            .with_all(points.map(|point| marker(shape, self.position(point))))
    }

    /// Each label is moved up until it is clear of the one below, and a line leads to it.
    fn end_labels(&self, series: &[&Series]) -> Vec<Element> {
        let mut ends: Vec<_> = series
            .iter()
            .filter_map(|series| Some((self.position(series.points.last()?), &series.name)))
            .collect();
        ends.sort_by(|(one, _), (other, _)| one.1.total_cmp(&other.1));
        let mut lowest_free = 1.0_f64;
        let labels = ends.into_iter().rev().map(|(end, name)| {
            let down = end.1.min(lowest_free);
            lowest_free = down - LABEL_PIXELS / HEIGHT_PIXELS;
            let label = placed("text", (1.0, down)).class("after strong").attribute("dx", 6);
            element("g")
                .with(line(end, (1.0, down)).class("leader"))
                .with(label.with(name.as_str()))
        });
        labels.collect()
    }
}

/// The group that colours a series, and its marker. Pairs come round again only after 36.
fn look(index: usize) -> (Element, &'static str) {
    let colour = (index + index / SHAPES.len()) % SHAPES.len();
    (element("g").class(format!("series colour-{colour}")), SHAPES[index % SHAPES.len()])
}
