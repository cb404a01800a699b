//! Documents as lines.

use serde::Serialize;
use serde_json::value::RawValue;

use super::repeats::Identity;
use crate::{bytes::push_on_one_line, paging::Hit};

/// The members of a hit that a search body asks for, and that its line keeps.
const KEPT_MEMBERS: [&str; 3] = ["fields", "highlight", "inner_hits"];

/// What each line of an export holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Lines {
    /// `_index` and `_routing` where there are any, `_id` and `_source`. Then `fields`, `highlight`
    /// and `inner_hits`, if the search asks for them.
    #[default]
    Hits,
    /// As `Hits`, with the `_version` of each document of an index.
    VersionedHits,
    /// The document alone.
    Sources,
    /// As `Hits` with an empty `_source`, which spares the server reading it.
    Ids,
}

impl Lines {
    /// Its name in checkpoints.
    pub(super) const fn as_str(self) -> &'static str {
        match self {
            Self::Hits => "hits",
            Self::VersionedHits => "versioned",
            Self::Sources => "sources",
            Self::Ids => "ids",
        }
    }
}

/// One document, borrowed from wherever it was read.
pub(crate) struct Line<'a, Id: ?Sized> {
    pub index: Option<&'a str>,
    pub id: &'a Id,
    pub routing: Option<&'a str>,
    pub source: Option<&'a [u8]>,
}

/// Lines on their way to the output.
#[derive(Default)]
pub(crate) struct Chunk {
    pub lines: Lines,
    pub bytes: Vec<u8>,
    pub documents: u64,
    /// One for each line, if the reader can meet a document again.
    pub(super) identities: Vec<Identity>,
    /// The id of a document that lacks the source which its line needs. The output refuses it.
    pub(super) without_source: Option<String>,
}

impl Chunk {
    pub fn new(lines: Lines) -> Self {
        Self { lines, ..Self::default() }
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.documents = 0;
        self.identities.clear();
        self.without_source = None;
    }

    /// Each line, with its line break.
    pub(super) fn each_line(&self) -> impl Iterator<Item = &[u8]> {
        self.bytes.split_inclusive(|&byte| byte == b'\n')
    }

    pub fn push_hit(&mut self, hit: &Hit) {
        let (index, routing) = (hit.index.as_deref(), hit.routing.as_deref());
        let source = hit.source.as_ref().map(|source| source.get().as_bytes());
        let others = hit.others.iter().map(|(name, value)| (name.as_str(), &**value));
        match &hit.typed_id {
            Some(id) => self.push(Line { index, id, routing, source }, others),
            None => self.push(Line { index, id: &hit.id, routing, source }, others),
        }
    }

    /// Adds a line. `others` are the other members of its hit, if it came as one.
    pub fn push<'a>(
        &mut self,
        line: Line<'_, impl Serialize + ToString + ?Sized>,
        others: impl IntoIterator<Item = (&'a str, &'a RawValue)>,
    ) {
        let source = match line.source {
            _ if self.lines == Lines::Ids => b"{}",
            Some(source) => source,
            None => {
                self.without_source.get_or_insert_with(|| line.id.to_string());
                b"{}"
            }
        };
        if self.lines == Lines::Sources {
            push_on_one_line(&mut self.bytes, source);
        } else {
            self.bytes.push(b'{');
            self.push_member(br#""_index":"#, line.index);
            self.push_member(br#""_id":"#, Some(line.id));
            self.push_member(br#""_routing":"#, line.routing);
            self.bytes.extend_from_slice(br#""_source":"#);
            push_on_one_line(&mut self.bytes, source);
            let keeps_version = self.lines == Lines::VersionedHits;
            let is_kept =
                |name| KEPT_MEMBERS.contains(&name) || keeps_version && name == "_version";
            for (name, value) in others.into_iter().filter(|&(name, _)| is_kept(name)) {
                self.bytes.extend_from_slice(format!(r#","{name}":"#).as_bytes());
                push_on_one_line(&mut self.bytes, value.get().as_bytes());
            }
            self.bytes.push(b'}');
        }
        self.bytes.push(b'\n');
        self.documents += 1;
    }

    /// Says which document the last line holds, and whether an earlier line may hold it too. One
    /// id can be in several shards, under different routings.
    #[cfg(feature = "cluster")]
    pub fn identify_last(&mut self, index: &str, shard: u32, id: &str, may_repeat: bool) {
        let address = [index.as_bytes(), &shard.to_be_bytes(), id.as_bytes()];
        self.identities.push(super::repeats::identity(address, may_repeat));
    }

    fn push_member(&mut self, name: &[u8], text: Option<&(impl Serialize + ?Sized)>) {
        if let Some(text) = text {
            self.bytes.extend_from_slice(name);
            serde_json::to_writer(&mut self.bytes, text).expect("a Vec takes any text");
            self.bytes.push(b',');
        }
    }
}
