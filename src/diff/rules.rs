//! What counts as a document's id and as its value, given the kinds of the two sides.

use std::{
    borrow::Cow,
    hash::{BuildHasher, RandomState},
};

use siphasher::sip128::SipHasher13;

use super::{entry::Entry, options::Diff};
use crate::{
    Scheme,
    input::{DocumentReader, METADATA_MEMBERS},
    json::{Canonical, with_plain_values},
    key::composite_identity,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Files,
    Index,
    Collection,
}

/// A document, borrowed from wherever it was read.
#[derive(Clone, Copy, Default)]
pub(crate) struct Document<'a> {
    /// Its `_id`, or the one that a load would give it.
    pub id: &'a str,
    /// What its id fields hold, if its reader has found that already.
    pub identity: Option<&'a str>,
    pub index: Option<&'a str>,
    pub routing: Option<&'a str>,
    pub json: &'a [u8],
    pub is_row: bool,
}

pub(super) struct Rules {
    pub kinds: [Kind; 2],
    pub compares_values: bool,
    /// The fields that documents are matched by. None means `_id`.
    pub id_fields: Vec<String>,
    /// One for each id field. `_id` needs none.
    id_readers: Vec<Option<DocumentReader>>,
    /// The fields that name a record of a file which has no `_id`.
    pub file_id_fields: Vec<String>,
    /// The top-level members that are no part of a document's value: its key and its address.
    pub added_members: Vec<String>,
    ignored: Vec<Vec<u8>>,
    ignores_routing: bool,
    /// Its key is drawn for the run, so nobody can make two documents that share a digest.
    hasher: SipHasher13,
}

impl Rules {
    pub fn new(diff: &Diff<'_>, kinds: [Kind; 2], schemes: [Scheme; 2]) -> Self {
        let named = |fields: &[String]| !fields.is_empty() && fields != ["_id"];
        let id_fields = if named(&diff.id_fields) { diff.id_fields.clone() } else { Vec::new() };
        let reader = |field: &String| {
            (field != "_id").then(|| DocumentReader::new(&Scheme::reading(vec![field.clone()])))
        };
        // A load into an index names the records as the index's scheme says.
        let mut file_id_fields = diff.id_fields.clone();
        if file_id_fields.is_empty() {
            let recorded = schemes.iter().map(Scheme::id_fields).find(|fields| named(fields));
            file_id_fields =
                recorded.filter(|&fields| fields != ["id"]).unwrap_or_default().to_vec();
        }
        let mut added_members: Vec<_> =
            schemes.iter().flat_map(Scheme::key_fields).cloned().collect();
        added_members.extend(METADATA_MEMBERS.map(str::to_owned));
        // Between collections, the type of an `_id` is a difference like any other.
        let keeps_id = kinds == [Kind::Collection; 2] && id_fields.is_empty();
        let ignored = added_members.iter().filter(|&name| !(keeps_id && name == "_id"));
        let mut ignored: Vec<_> =
            ignored.chain(&diff.ignored).map(|name| Canonical::path(name)).collect();
        ignored.sort();
        ignored.dedup();
        let random = RandomState::new();
        Self {
            kinds,
            compares_values: !diff.ids_only,
            id_readers: id_fields.iter().map(reader).collect(),
            id_fields,
            file_id_fields,
            added_members,
            ignored,
            ignores_routing: diff.ids_only || diff.ignored.iter().any(|name| name == "_routing"),
            hasher: SipHasher13::new_with_keys(random.hash_one(0), random.hash_one(1)),
        }
    }

    /// What a document is matched by.
    pub fn id_of<'a>(&self, document: &Document<'a>) -> Cow<'a, str> {
        if self.id_fields.is_empty() {
            return document.id.into();
        }
        if let Some(identity) = document.identity {
            return identity.into();
        }
        let part = |reader: &Option<DocumentReader>| match reader {
            None => Some(document.id.to_owned()),
            Some(reader) => {
                Some(reader.read(document.json).ok()?.identity(&mut String::new()).ok()?.to_owned())
            }
        };
        match self.id_readers.iter().map(part).collect::<Option<Vec<_>>>() {
            Some(parts) => composite_identity(&parts).into(),
            None => document.id.into(),
        }
    }

    /// The text that equal documents share. Extended JSON stands for the plain values that a load
    /// would store, unless both sides are servers of one kind.
    pub fn value_of<'a>(&self, json: &[u8], canonical: &'a mut Canonical) -> &'a [u8] {
        if self.kinds[0] == self.kinds[1] && self.kinds[0] != Kind::Files {
            return canonical.of(json, &self.ignored);
        }
        canonical.of(&with_plain_values(json), &self.ignored)
    }

    /// Appends a document's entry.
    pub fn write(
        &self,
        document: &Document<'_>,
        keeps_json: bool,
        canonical: &mut Canonical,
        out: &mut Vec<u8>,
    ) {
        let id = self.id_of(document);
        let mut digest = 0;
        if self.compares_values {
            digest = self.hasher.hash(self.value_of(document.json, canonical)).as_u128();
        }
        let entry = Entry {
            id: id.as_bytes(),
            own_id: if id == document.id { b"" } else { document.id.as_bytes() },
            index: document.index.unwrap_or_default().as_bytes(),
            routing: document.routing.unwrap_or_default().as_bytes(),
            json: if keeps_json { document.json } else { b"" },
            size: u32::try_from(document.json.len()).unwrap_or(u32::MAX),
            is_row: document.is_row,
            digest,
        };
        entry.write(out);
    }

    /// Only an index says that a document has no routing. Elsewhere it may just not be given.
    pub fn routings_differ(&self, [a, b]: [&Entry<'_>; 2]) -> bool {
        let is_known = |entry: &Entry<'_>, kind| kind == Kind::Index || !entry.routing.is_empty();
        a.routing != b.routing
            && !self.ignores_routing
            && is_known(a, self.kinds[0])
            && is_known(b, self.kinds[1])
    }
}
