//! The action lines of a bulk file.

use crate::json;

/// What a record does to its document. Outside bulk files it is always `Index`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Action {
    #[default]
    Index,
    Create,
    Update,
    Delete,
}

pub(super) const ACTIONS: [(&str, Action); 4] = [
    ("index", Action::Index),
    ("create", Action::Create),
    ("update", Action::Update),
    ("delete", Action::Delete),
];

/// What an action may hold, apart from names that start with an underscore.
const PARAMETERS: [&str; 12] = [
    "routing",
    "pipeline",
    "version",
    "version_type",
    "if_seq_no",
    "if_primary_term",
    "retry_on_conflict",
    "require_alias",
    "require_data_stream",
    "dynamic_templates",
    "list_executed_pipelines",
    "op_type",
];

impl Action {
    /// The action that a line starts like. The cutter and the parser both pair lines by this alone,
    /// so they agree even on a broken line.
    #[inline]
    pub fn of(line: &[u8]) -> Option<Self> {
        let name =
            line.trim_ascii_start().strip_prefix(b"{")?.trim_ascii_start().strip_prefix(b"\"")?;
        let named = |word: &str| {
            name.strip_prefix(word.as_bytes()).is_some_and(|rest| rest.starts_with(b"\""))
        };
        ACTIONS.into_iter().find(|(word, _)| named(word)).map(|(_, action)| action)
    }

    #[cfg(feature = "cluster")]
    pub fn as_str(self) -> &'static str {
        ACTIONS[self as usize].0
    }

    pub fn has_document(self) -> bool {
        self != Self::Delete
    }
}

/// The metadata of an object that can hardly be anything but an action.
pub(super) fn metadata_of_action(object: &[u8]) -> Option<&[u8]> {
    Action::of(object)?;
    let mut members = json::members(object, 0);
    let metadata = &object[members.next()?.1];
    let is_parameter = |name: &str| name.starts_with('_') || PARAMETERS.contains(&name);
    let fits = members.next().is_none()
        && metadata.starts_with(b"{")
        && json::members(metadata, 0).all(|(name, _)| is_parameter(&name));
    fits.then_some(metadata)
}
