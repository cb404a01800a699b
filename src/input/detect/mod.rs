//! Telling what an input is from its name and its first lines.
//!
//! [`detect`] chooses between JSON, a table and a list, and for a table finds the header. For
//! JSON, [`FirstObjects`] then tells documents from hits and bulk lines, and picks the id field.

mod first_objects;
mod head;
mod header;
mod json_layout;
mod kind;

pub(super) use first_objects::FirstObjects;
pub(super) use head::{Detected, Head};
pub(super) use kind::detect;
