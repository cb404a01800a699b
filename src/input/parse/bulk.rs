//! The body of a `_bulk` request: action lines, most with a document line after them.

use std::ops::Range;

use twox_hash::XxHash3_64;

use super::{
    id_fields::IdSlots,
    json::{line_end, scan_line},
    visitor::{Visitor, text_at},
};
use crate::{
    bytes::{self, Text, skip_space},
    input::{
        action::{ACTIONS, Action, metadata_of_action},
        chunk::Chunk,
        error::RecordError,
        info::InputInfo,
        record::{Body, Object, Record},
    },
    json::{self, Member, Selector},
    key::identity_of_valid_json,
};

pub(in crate::input) struct BulkRecords<'i> {
    input: &'i InputInfo,
    selector: Selector,
    /// For each action: the root of its line, and the slot of its metadata.
    actions: [(usize, usize); 4],
    id: usize,
    /// The slots of `_index`, `routing` and `_routing`, which with `_id` name a document.
    place: [usize; 3],
    document_root: usize,
    document: IdSlots,
    update_root: usize,
    /// The slots of `doc` and `upsert`, and of what is in them.
    update_parts: [(usize, IdSlots); 2],
}

/// What reading one chunk reuses from record to record.
#[derive(Default)]
struct Scratch {
    found: Vec<Member>,
    objects: Vec<Object>,
    joined: [String; 2],
}

impl<'i> BulkRecords<'i> {
    pub fn new(input: &'i InputInfo, key_fields: &[String]) -> Self {
        let id_fields = &input.id_fields;
        let mut selector = Selector::default();
        let metadata = selector.root();
        let id = selector.path(metadata, "_id");
        let place = ["_index", "routing", "_routing"].map(|name| selector.path(metadata, name));
        let actions = ACTIONS.map(|(name, _)| {
            let root = selector.root();
            selector.link(root, name, metadata);
            (root, selector.path(root, name))
        });
        let (document_root, update_root) = (selector.root(), selector.root());
        let document = IdSlots::new(&mut selector, document_root, id_fields, key_fields, Some(id));
        let update_parts = ["doc", "upsert"].map(|name| {
            let part = selector.inside(update_root, name);
            (
                selector.path(update_root, name),
                IdSlots::new(&mut selector, part, id_fields, key_fields, Some(id)),
            )
        });
        Self {
            input,
            selector,
            actions,
            id,
            place,
            document_root,
            document,
            update_root,
            update_parts,
        }
    }

    pub fn read(&self, chunk: &Chunk, visitor: &mut impl Visitor) {
        let text = Text::new(chunk.bytes());
        let bytes = text.bytes;
        let mut scratch = Scratch { found: self.selector.members(), ..Scratch::default() };
        let (mut start, mut line) = (0, chunk.first_line);
        // Skips blank lines.
        let next_line = |mut start: usize, line: &mut u64| loop {
            let at = start
                + bytes[start..]
                    .iter()
                    .take_while(|&&byte| byte != b'\n' && bytes::is_space(byte))
                    .count();
            match bytes.get(at) {
                Some(b'\n') => (start, *line) = (at + 1, *line + 1),
                first => return first.map(|_| start),
            }
        };
        while let Some(action_start) = next_line(start, &mut line) {
            scratch.found.fill(Member::default());
            let action_line = line;
            let (action, mut end, checked) =
                self.read_action(text, action_start, &mut scratch.found);
            // Errors in the action blame its line, and all others the document's.
            let mut blamed = action_line;
            line += 1;
            let record = match action.filter(|action| action.has_document()) {
                None => checked.map(|()| Record {
                    input: self.input,
                    line: action_line,
                    id: None,
                    document_tag: 0,
                    body: Body::Objects(&[]),
                }),
                Some(action) => match next_line(end, &mut line) {
                    None => checked.and(Err(RecordError::MissingDocument)),
                    Some(document_start) => {
                        let root = if action == Action::Update {
                            self.update_root
                        } else {
                            self.document_root
                        };
                        let value;
                        (end, value) = scan_line(
                            text,
                            document_start,
                            &self.selector,
                            root,
                            &mut scratch.found,
                        );
                        blamed = if checked.is_ok() { line } else { action_line };
                        line += 1;
                        checked.and(value).and_then(|value| {
                            self.record(
                                text,
                                action,
                                value.ok_or(RecordError::MissingDocument)?,
                                action_line,
                                &mut scratch,
                            )
                        })
                    }
                },
            };
            if !visitor.either(action_start..end, blamed, record) {
                return;
            }
            start = end;
        }
    }

    /// The action on the line at `start`, the start of the next line, and whether the line is good.
    fn read_action(
        &self,
        text: Text<'_>,
        start: usize,
        found: &mut [Member],
    ) -> (Option<Action>, usize, Result<(), RecordError>) {
        let end = line_end(text.bytes, start);
        let Some(action) = Action::of(&text.bytes[start..end]) else {
            return (None, end, Err(RecordError::NotAnAction));
        };
        let (root, slot) = self.actions[action as usize];
        let checked = scan_line(text, start, &self.selector, root, found).1.and_then(|_| {
            text_at(text, start..end)?;
            let metadata = found[slot];
            let is_alone =
                metadata.count == 1 && text.bytes[skip_space(text.bytes, metadata.end)] == b'}';
            if is_alone && text.bytes[metadata.start] == b'{' {
                Ok(())
            } else {
                Err(RecordError::NotAnAction)
            }
        });
        (Some(action), end, checked)
    }

    fn record<'a>(
        &'a self,
        text: Text<'a>,
        action: Action,
        value: Range<usize>,
        line: u64,
        scratch: &'a mut Scratch,
    ) -> Result<Record<'a>, RecordError> {
        let Scratch { found, objects, joined: [joined, other_joined] } = scratch;
        let body = text_at(text, value.clone())?.as_bytes();
        if metadata_of_action(body).is_some_and(|metadata| {
            ["_id", "_index"].iter().any(|name| json::member(metadata, 0, name).is_some())
        }) {
            return Err(RecordError::MissingDocument);
        }
        objects.clear();
        let whole = self.document.object(text.bytes, value, found)?;
        let id = if action == Action::Update {
            let mut ids = Vec::new();
            for (((slot, slots), name), joined) in
                self.update_parts.iter().zip(["doc", "upsert"]).zip([joined, other_joined])
            {
                match found[*slot] {
                    Member { count: 0, .. } => {}
                    part @ Member { count: 1, .. } => {
                        let object = slots.object(text.bytes, part.range(), found)?;
                        ids.push(slots.identity(text, &object, found, joined));
                        objects.push(object);
                    }
                    _ => return Err(RecordError::PresentTwice(name.to_owned())),
                }
            }
            objects.sort_by_key(|object| object.range.start);
            ids.into_iter().reduce(agreed_id).transpose()?
        } else {
            let id = self.document.identity(text, &whole, found, joined)?;
            objects.push(whole);
            Some(id)
        };
        let action_id = Some(found[self.id])
            .filter(|id| id.count > 0)
            .and_then(|id| identity_of_valid_json(text.get(id.range())?).ok());
        let mut place = 0;
        for slot in self.place.into_iter().filter(|&slot| found[slot].count > 0) {
            // A routing is the same with and without quotes.
            let value = text.get(found[slot].range()).unwrap_or_default().trim_matches('"');
            place = XxHash3_64::oneshot_with_seed(place, value.as_bytes());
        }
        let document_tag =
            action_id.map_or(0, |id| XxHash3_64::oneshot_with_seed(place, id.as_bytes()) | 1);
        let id = id.filter(|id| !id.is_empty());
        Ok(Record { input: self.input, line, id, document_tag, body: Body::Objects(objects) })
    }
}

/// The id of an update with both parts. A partial document need not repeat it.
fn agreed_id<'a>(
    one: Result<&'a str, RecordError>,
    other: Result<&'a str, RecordError>,
) -> Result<&'a str, RecordError> {
    match (one, other) {
        (Err(RecordError::MissingId { .. }), id) | (id, Err(RecordError::MissingId { .. })) => id,
        (Ok(one), Ok(other)) if one != other => Err(RecordError::UpdateIdsDiffer),
        (one, other) => one.and(other),
    }
}
