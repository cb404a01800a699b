//! Finding the id and the key's fields in a JSON document.

use std::{borrow::Cow, ops::Range};

use super::visitor::text_at;
use crate::{
    Scheme,
    bytes::{Text, skip_space},
    input::{
        error::{LISTED_NAMES, MAX_RECORD_BYTES, RecordError},
        record::Object,
    },
    json::{self, Expected, Member, Scanner, Selector, SyntaxError},
    key::{DEFAULT_ID_FIELDS, identity_of_valid_json, push_identity_part},
};

/// The slots of a selector that belong to one document.
pub(super) struct IdSlots {
    ids: Vec<(String, usize)>,
    keys: Vec<usize>,
}

impl IdSlots {
    /// Selects in the document `object`. Where it has an envelope, `_id` means that one's.
    pub fn new(
        selector: &mut Selector,
        object: usize,
        id_fields: &[String],
        key_fields: &[String],
        envelope_id: Option<usize>,
    ) -> Self {
        let mut id_slot = |field: &String| {
            envelope_id.filter(|_| field == "_id").unwrap_or_else(|| selector.path(object, field))
        };
        let ids = id_fields.iter().map(|field| (field.clone(), id_slot(field))).collect();
        Self { ids, keys: key_fields.iter().map(|field| selector.path(object, field)).collect() }
    }

    /// The document at `range`, after a scan has filled `found`.
    #[inline(always)]
    pub fn object(
        &self,
        bytes: &[u8],
        range: Range<usize>,
        found: &[Member],
    ) -> Result<Object, RecordError> {
        if bytes[range.start] != b'{' {
            return Err(RecordError::NotAnObject);
        }
        let key =
            |index| self.keys.get(index).map_or(Member::default(), |&slot: &usize| found[slot]);
        Ok(Object { range, keys: [key(0), key(1)] })
    }

    /// The identity of the document `object`. `joined` is room for one that is not in the text as
    /// it stands. Without id fields it is empty.
    #[inline(always)]
    pub fn identity<'a>(
        &self,
        text: Text<'a>,
        object: &Object,
        found: &[Member],
        joined: &'a mut String,
    ) -> Result<&'a str, RecordError> {
        joined.clear();
        for (field, slot) in &self.ids {
            let part = match found[*slot].count {
                0 => return Err(missing_id(field, &text.bytes[object.range.clone()])),
                1 => identity_of_valid_json(text_at(text, found[*slot].range())?),
                _ => return Err(RecordError::PresentTwice(field.clone())),
            };
            match (
                part.map_err(|cause| RecordError::BadId { field: field.clone(), cause })?,
                self.ids.len(),
            ) {
                (Cow::Borrowed(only), 1) => return Ok(only),
                (only, 1) => joined.push_str(&only),
                (part, _) => push_identity_part(joined, &part),
            }
        }
        Ok(joined)
    }
}

/// Lists the fields one level down too, as the dotted paths that name them.
#[cold]
fn missing_id(field: &str, object: &[u8]) -> RecordError {
    let names = json::members(object, 0).flat_map(|(name, value)| {
        let inside = if object[value.start] == b'{' { &object[value] } else { &[][..] };
        let nested: Vec<String> = json::members(inside, 0)
            .take(LISTED_NAMES)
            .map(|(inner, _)| format!("{name}.{inner}"))
            .collect();
        if nested.is_empty() { vec![name.into_owned()] } else { nested }
    });
    RecordError::MissingId { field: field.to_owned(), present: names.take(LISTED_NAMES).collect() }
}

/// Reads documents that come one at a time, each in a buffer of its own.
pub(crate) struct DocumentReader {
    selector: Selector,
    root: usize,
    slots: IdSlots,
    /// The slots for `_id`, where that is the id of any document that has one.
    preferred: Option<IdSlots>,
}

/// A well-formed document.
pub(crate) struct CheckedDocument<'a> {
    pub object: Object,
    text: Text<'a>,
    found: Vec<Member>,
    slots: &'a IdSlots,
}

impl DocumentReader {
    pub fn new(scheme: &Scheme) -> Self {
        let mut selector = Selector::default();
        let root = selector.root();
        let mut slots =
            |ids: &[String]| IdSlots::new(&mut selector, root, ids, scheme.key_fields(), None);
        let (slots, preferred) = match (scheme.id_fields(), DEFAULT_ID_FIELDS.map(str::to_owned)) {
            ([], [first, second]) => (slots(&[second]), Some(slots(&[first]))),
            (ids, _) => (slots(ids), None),
        };
        Self { selector, root, slots, preferred }
    }

    /// Whether a top-level member of this name has any bearing on the key.
    pub fn watches(&self, name: &str) -> bool {
        self.selector.has(self.root, name)
    }

    /// Every name that it [watches](Self::watches).
    pub fn watched(&self) -> impl Iterator<Item = &str> {
        self.selector.names(self.root)
    }

    /// Checks the whole of `bytes`.
    pub fn read<'a>(&'a self, bytes: &'a [u8]) -> Result<CheckedDocument<'a>, RecordError> {
        if bytes.len() > MAX_RECORD_BYTES {
            return Err(RecordError::TooLong);
        }
        let (text, mut found) = (Text::new(bytes), self.selector.members());
        text_at(text, 0..bytes.len())?;
        let start = skip_space(bytes, 0);
        let scanned = Scanner::new(bytes, true).scan(start, &self.selector, self.root, &mut found);
        let end = scanned.map_err(|fault| RecordError::syntax(bytes, fault))?;
        let at = skip_space(bytes, end);
        if at < bytes.len() {
            return Err(RecordError::syntax(bytes, SyntaxError { at, expected: Expected::End }));
        }
        let slots = self
            .preferred
            .as_ref()
            .filter(|slots| found[slots.ids[0].1].count > 0)
            .unwrap_or(&self.slots);
        Ok(CheckedDocument { object: slots.object(bytes, start..end, &found)?, text, found, slots })
    }
}

impl<'a> CheckedDocument<'a> {
    pub fn identity(&self, joined: &'a mut String) -> Result<&'a str, RecordError> {
        self.slots.identity(self.text, &self.object, &self.found, joined)
    }
}
