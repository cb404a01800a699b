//! The ways of paging.

use std::fmt;

use serde::{Serialize, Serializer};

/// A way of paging, as an application would send it: nothing makes up for what it loses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// `from-size`: an offset, as far as `index.max_result_window`.
    FromSize,
    /// `scroll`: a sorted scroll.
    Scroll,
    /// `pit`: `search_after` in a point in time, on `_shard_doc`, or on `_doc` where there is none.
    PointInTime,
    /// `after`: `search_after` on the sort alone.
    After,
    /// `after-key`: `search_after`, ending with the key.
    Key,
    /// `after-field`: `search_after`, ending with the fields that the search names as tiebreaker.
    Field,
    /// `after-script`: `search_after`, ending with a script that reads the id of each tied document.
    Script,
    /// `after-id`: `search_after`, ending with `_id`, which loads every id onto the server's heap.
    Id,
}

impl Method {
    /// Every method.
    pub const ALL: [Self; 8] = [
        Self::FromSize,
        Self::Scroll,
        Self::PointInTime,
        Self::After,
        Self::Key,
        Self::Field,
        Self::Script,
        Self::Id,
    ];

    /// The name in reports.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::FromSize => "from-size",
            Self::Scroll => "scroll",
            Self::PointInTime => "pit",
            Self::After => "after",
            Self::Key => "after-key",
            Self::Field => "after-field",
            Self::Script => "after-script",
            Self::Id => "after-id",
        }
    }

    /// Why the method runs only when it is [allowed](super::Bench::allow): what one of its requests
    /// can cost the server, however few documents it asks for.
    pub const fn cost(self) -> Option<&'static str> {
        match self {
            Self::Script => Some("it reads the id of every tied document, for each page"),
            Self::Id => Some("it loads every id onto the server's heap"),
            _ => None,
        }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Serialize for Method {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}
