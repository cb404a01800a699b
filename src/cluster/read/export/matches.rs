//! The documents to export, and the requests that all strategies make about them.

use std::sync::Arc;

use serde_json::{Value, json, value::RawValue};

use super::part::Part;
use crate::{
    cluster::{
        Client, Error as ClusterError, IndexSource,
        index::{Index, IndexUuids, Target},
        read::source::{Snapshot, cluster_error},
        search::Scroll,
    },
    export::{
        Error, Event, Export, Lines, Result,
        reader::{Chunk, Line},
    },
    paging::{self, Batch, Binding, Cursor, Fetch, Revision, Source, TieOrder},
    search::{
        clause,
        object::{JsonObject, raw},
        reply::{ReplyHit, SearchReply},
        shortcuts,
        transport::{Retry, Transport, block_on},
    },
    text::quoted,
};

/// Four times the size that batches aim at. A longer reply is not read, and is asked for again
/// with fewer hits, so that large documents after many small ones cannot fill the memory.
const LONGEST_REPLY: usize = 16 << 20;
const SHRINK_FACTOR: usize = 8;

/// The matches of a search, or a share of them. As a [`Source`] it may give fewer hits than were
/// asked for, and it leaves a point in time open for the last count.
#[derive(Clone)]
pub(super) struct Matches {
    source: IndexSource,
    /// As it was when the export started. None where the account may not read metadata.
    target: Option<Arc<Target>>,
    /// Which shards, and which of their copies, are searched outside a point in time.
    preference: Option<String>,
    lines: Lines,
    /// Not if the caller has fixed the size of a batch.
    limits_replies: bool,
    /// What stands for each document if the search asks for none.
    empty_source: Option<Box<RawValue>>,
}

impl Matches {
    pub fn open(source: &IndexSource, export: &Export<'_>) -> Result<Self> {
        let target = match Target::find(&source.client, source.name()) {
            Err(error) if matches!(error.status(), Some(400 | 403 | 405)) => None,
            found => found?,
        };
        let members = &source.plan.search.members;
        let omits_source = members.value("_source") == false
            || members.has("stored_fields") && !members.has("_source");
        if omits_source && export.lines == Lines::Sources {
            let reason =
                "the search asks for no _source, so each line would be empty; export whole hits";
            return Err(Error::Unsupported(reason.to_owned()));
        }
        let mut source = source.clone();
        if export.lines == Lines::VersionedHits {
            Arc::make_mut(&mut source.plan).search.members.set("version", true);
        }
        Ok(Self {
            source,
            target: target.map(Arc::new),
            preference: None,
            lines: export.lines,
            limits_replies: export.batch_size.is_none(),
            empty_source: omits_source.then(|| raw(json!({}))),
        })
    }

    pub fn client(&self) -> &Client {
        &self.source.client
    }

    pub fn name(&self) -> &str {
        self.source.name()
    }

    pub fn lines(&self) -> Lines {
        self.lines
    }

    /// The most hits in one reply.
    pub fn window(&self) -> usize {
        self.source.window()
    }

    pub fn target(&self) -> Option<&Target> {
        self.target.as_deref()
    }

    pub fn indices(&self) -> &[Index] {
        self.target().map_or(&[], |target| &target.indices)
    }

    /// The indices behind the name now. It fails if one of those at the start is gone or replaced.
    pub fn current_target(&self) -> Result<Option<Target>> {
        let Some(first) = self.target() else { return Ok(None) };
        let now = Target::get(self.client(), self.name())?;
        IndexUuids::of(first).compare(&now)?;
        Ok(Some(now))
    }

    pub fn note_filtered_sources(&self, export: &Export<'_>) {
        let filtered =
            self.indices().iter().find_map(|index| Some((index, index.source_filter()?)));
        if let Some((index, filter)) = filtered
            && self.lines != Lines::Ids
        {
            let name = quoted(&index.name);
            let note = format!("{name} has {filter}, so only what it stores is exported");
            export.notify(Event::Note(&note));
        }
    }

    /// A slice by `_id` fails on the shards of an index with no fields, whatever it asks for.
    pub fn can_slice_by_id(&self) -> bool {
        self.target.is_some() && !self.indices().iter().any(Index::has_no_fields)
    }

    pub fn is_sorted(&self) -> bool {
        self.source.order_can_change()
    }

    /// Whether the query depends on the time, so that its matches change with no write.
    pub fn reads_clock(&self) -> bool {
        self.source.plan.search.reads_clock()
    }

    /// A field of the sort whose values hold only within a snapshot.
    pub fn unstable_field(&self) -> Option<&str> {
        self.source.plan.search.unstable_clause()
    }

    /// Whether cursors need no snapshot: every match has the key, or a tiebreaker was named.
    pub fn has_lasting_order(&self) -> Result<bool> {
        Ok(self.source.has_lasting_order()?)
    }

    /// The key's first field, if it is mapped and ends the sort.
    pub fn key_in_sort(&self) -> Option<&str> {
        let plan = &self.source.plan;
        plan.key_field().filter(|_| plan.search.tiebreaker.is_none())
    }

    /// Fails unless every match has a key. `need` says why it must.
    pub fn key_check(&self, need: &'static str) -> Result<KeyCheck> {
        let key = self.source.plan.key_field().ok_or(Error::Unstamped(need))?.to_owned();
        let check = KeyCheck { key, need, source: self.source.clone() };
        check.run()?;
        Ok(check)
    }

    /// The matches that also pass `filter`.
    pub fn filtered(&self, filter: Value) -> Self {
        Self { source: self.source.filtered(filter), ..self.clone() }
    }

    pub fn in_part(&self, part: Part, key: &str) -> Self {
        if part == Part::WHOLE {
            return self.clone();
        }
        self.filtered(part.filter(key, &self.source.plan.mapping.scheme))
    }

    pub fn in_index(&self, index: &str) -> Self {
        Self { source: self.source.in_index(index), ..self.clone() }
    }

    pub fn with_preference(self, preference: String) -> Self {
        Self { preference: Some(preference), ..self }
    }

    /// A snapshot needs no key, but with it a sorted export has the order of the pages.
    pub fn with_ties_in_key_order(mut self) -> Self {
        if self.is_sorted() {
            self.source.plan = self.source.plan.ending_with_tiebreaker().into();
        }
        self
    }

    /// The cursor that starts a walk in the order of the sort and the tiebreaker.
    pub fn start_of_walk(&self) -> Cursor {
        self.source.start(TieOrder::Fields)
    }

    pub fn start_of_walk_in(&self, snapshot: &Snapshot<'_>) -> Cursor {
        snapshot.start(&self.source)
    }

    /// Fails with [`paging::Error::NoSnapshot`] if the server refuses.
    pub fn open_snapshot(&self) -> paging::Result<Snapshot<'_>> {
        Snapshot::open(&self.source)
    }

    pub fn refresh_if_allowed(&self) -> Result<()> {
        if self.target.is_some() {
            self.client().refresh_if_allowed(self.name())?;
        }
        Ok(())
    }

    pub fn count(&self) -> Result<u64> {
        self.count_in(None)
    }

    pub fn count_in(&self, snapshot: Option<&str>) -> Result<u64> {
        Ok(self.search(self.source.plan.count_body(), snapshot, |reply| reply.total())?)
    }

    /// A body that asks for hits as the lines need them, in no order yet.
    pub fn body(&self) -> JsonObject {
        self.source.plan.hits_body(self.lines != Lines::Ids)
    }

    /// What in a search body decides the content of the hits. A binding leaves that out.
    pub fn shape(&self) -> Option<Vec<u8>> {
        let search = &self.source.plan.search;
        search.is_from_body.then(|| search.members.to_string().into_bytes())
    }

    /// A body that gives the matches in their order, or else in that of storage, with their total.
    pub fn scroll_body(&self) -> JsonObject {
        let mut body = self.body().with("sort", ["_doc"]).with("track_total_hits", true);
        if self.is_sorted() {
            body.set("sort", clause::to_json(&self.source.plan.sort));
            shortcuts::turn_off(&mut body);
        }
        body
    }

    pub fn scroll(&self, body: &JsonObject) -> Scroll<'_> {
        Scroll::of_body(self.client(), self.name(), body).preference(self.preference.as_deref())
    }

    /// Searches the name, or the point in time with this id, and hands a whole reply to `read`.
    /// If that finds the reply incomplete, the search is tried again.
    pub fn search<T: Send>(
        &self,
        body: JsonObject,
        snapshot: Option<&str>,
        mut read: impl FnMut(SearchReply<'_>) -> paging::Result<T> + Send,
    ) -> paging::Result<T> {
        let mut request = self.source.plan.request(body, snapshot);
        if let Some(preference) = &self.preference {
            request = request.parameter("preference", preference);
        }
        let read = |reply: &[u8]| read(SearchReply::parse(reply)?);
        Ok(block_on(self.client().exchange(&request, Retry::Transient, read))?)
    }

    /// Calls `ask` for `size` hits, and lowers `size` for as long as the reply is too long.
    pub fn within_reply_limit<T>(
        &self,
        size: &mut usize,
        mut ask: impl FnMut(&Self, usize) -> paging::Result<T>,
    ) -> paging::Result<T> {
        if self.limits_replies {
            let mut limited = self.clone();
            limited.source.client = self.client().with_reply_limit(LONGEST_REPLY);
            while *size > 1 {
                match ask(&limited, *size) {
                    Err(error) if is_too_long(&error) => *size = size.div_ceil(SHRINK_FACTOR),
                    result => return result,
                }
            }
        }
        ask(self, *size)
    }

    pub fn push_hit(&self, chunk: &mut Chunk, hit: &ReplyHit<'_>) {
        let source = hit.source.or(self.empty_source.as_deref()).map(|text| text.get().as_bytes());
        let line =
            Line { index: Some(&hit.index), id: &*hit.id, routing: hit.routing.as_deref(), source };
        chunk.push(line, hit.others.iter().map(|(name, value)| (&**name, *value)));
    }
}

fn is_too_long(error: &paging::Error) -> bool {
    matches!(cluster_error(error), Some(ClusterError::ReplyTooLarge { .. }))
}

impl Source for Matches {
    fn binding(&self) -> Binding {
        self.source.binding()
    }

    fn fetch(&self, fetch: Fetch<'_>) -> paging::Result<Batch> {
        let mut size = fetch.size;
        let ask = |matches: &Self, size| matches.source.fetch(Fetch { size, ..fetch });
        let mut batch = self.within_reply_limit(&mut size, ask)?;
        for hit in batch.hits.iter_mut().filter(|hit| hit.source.is_none()) {
            hit.source.clone_from(&self.empty_source);
        }
        Ok(batch)
    }

    fn count(&self, context: &[u8]) -> paging::Result<u64> {
        self.source.count(context)
    }

    fn revision(&self) -> paging::Result<Option<Revision>> {
        self.source.revision()
    }

    fn order_can_change(&self) -> bool {
        self.source.order_can_change()
    }
}

/// A check that every match has a key, for an export that would pass over one without.
#[derive(Clone)]
pub(super) struct KeyCheck {
    /// The key's first field.
    pub key: String,
    need: &'static str,
    source: IndexSource,
}

impl KeyCheck {
    pub fn run(&self) -> Result<()> {
        if !self.source.is_stamped()? {
            return Err(Error::Unstamped(self.need));
        }
        Ok(())
    }
}
