//! The repeated and colliding ids that a result names, with the places where they were read.

use std::fmt;

use serde::Serialize;

/// Where a record was read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Location {
    /// The input's name.
    pub input: String,
    /// The line on which the record starts, counted from 1.
    pub line: u64,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, line {}", self.input, self.line)
    }
}

/// An id that several records have.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RepeatedId {
    /// The identity.
    pub id: String,
    /// How many records have it.
    pub count: u64,
    /// The first four of them at most.
    pub locations: Vec<Location>,
}

/// Distinct ids that share a hash or a key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Collision {
    /// How many there are.
    pub size: u64,
    /// The first four of them at most.
    pub ids: Vec<CollidingId>,
}

/// One id of a [`Collision`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CollidingId {
    /// The identity.
    pub id: String,
    /// Where it first occurs.
    pub location: Location,
}
