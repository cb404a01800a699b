//! Self-contained pages: no script, and nothing from the network.
//!
//! A page (`document`) and its charts (`svg`) are built from elements that escape all text
//! (`markup`). Charts are placed in percentages and not scaled, so their text keeps its size on a
//! phone.

mod bar_chart;
mod document;
mod file;
mod line_chart;
mod markup;
mod scale;
mod svg;

pub use bar_chart::{Bar, BarChart};
pub use document::{note, page, paragraph, section, table, verbatim};
pub use file::PageFile;
pub use line_chart::{Axis, LineChart, Series, Stroke};
pub use markup::{Element, Html, element};
pub use scale::Scale;
