//! What a replay cannot show: how the request may fail in another client, or on another day.

use std::fmt;

use serde::Serialize;

use super::replay::Replay;
use crate::{cluster::read::plain_request::PlainRequest, search::plan::Plan, text::quoted};

/// A risk in a request that its replay does not measure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Warning {
    /// A sort value has more digits than a double holds.
    DoesNotSurviveDouble {
        /// The sort's field.
        field: String,
        /// The first such value.
        value: String,
    },
    /// The sort has `_id`.
    SortsOnId,
    /// The sort has values that differ between replicas, or change with writes.
    NeedsPointInTime {
        /// The sort clause, such as `_score`.
        field: String,
    },
    /// The request leaves on shortcuts that are not known to be right for its first sort field.
    UnprovenShortcuts {
        /// That field.
        field: String,
    },
}

/// The risks of a request, given its replay.
pub(super) fn find(plan: &Plan, request: &PlainRequest, replay: &Replay) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if let Some((place, value)) = &replay.inexact_value {
        let field = request.sort[*place].name.clone();
        warnings.push(Warning::DoesNotSurviveDouble { field, value: value.clone() });
    }
    if plan.search.sorts_on("_id") {
        warnings.push(Warning::SortsOnId);
    }
    if plan.search.point_in_time.is_none()
        && let Some(field) = ["_score", "_doc"].into_iter().find(|name| plan.search.sorts_on(name))
    {
        warnings.push(Warning::NeedsPointInTime { field: field.to_owned() });
    }
    if !replay.has_faults() && request.risks_shortcuts(plan) {
        warnings.push(Warning::UnprovenShortcuts { field: request.sort[0].name.clone() });
    }
    warnings
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::DoesNotSurviveDouble { field, value } => write!(
                f,
                "{} has the sort value {value}, which does not survive a double; a client in \
                 JavaScript or Go must send it back without parsing it",
                quoted(field)
            ),
            Self::SortsOnId => f.write_str(
                "a sort on _id loads every id onto the server's heap, and Elasticsearch 8 refuses \
                 it; the key costs neither",
            ),
            Self::NeedsPointInTime { field } => write!(
                f,
                "{field} differs between replicas and changes with writes, so the application must \
                 page in a point in time, as this replay did"
            ),
            Self::UnprovenShortcuts { field } => write!(
                f,
                "the server can skip ahead on {}, which is not proven right for such a field, and \
                 may start to after a merge or as the data grows; to rule that out, add \
                 \"track_total_hits\":true and \"min_score\":0",
                quoted(field)
            ),
        }
    }
}
