//! Every id of the run, in order, so that the input is read only once.

use std::{ops::Range, sync::Arc};

use super::{
    Location,
    spill::{Blob, Room, SpillError, Store},
};

use crate::bytes::Text;

/// An id's place in the log: its block, and in the low [`INDEX_BITS`] its index there. Positions
/// ascend in input order and fit in 40 bits, which is room for 10^12 ids or 16 TB of them.
pub(super) type Position = u64;

pub(super) const INDEX_BITS: u32 = 14;
pub(super) const BLOCK_IDS: usize = 1 << INDEX_BITS;
const BLOCK_TEXT_BYTES: usize = 256 << 10;

pub(super) fn position(block: usize, index: usize) -> Position {
    ((block as u64) << INDEX_BITS) | index as u64
}

/// The ids of a chunk, on their way into the log.
#[derive(Default)]
pub(crate) struct IdBatch {
    text: String,
    ends: Vec<u32>,
    /// Index and line of each id that is not on the line after the last.
    jumps: Vec<(usize, u64)>,
    next_line: u64,
    /// No longer than it takes to hold the last tag that is not zero.
    document_tags: Vec<u64>,
    /// For each id, the [sieve key](super::sieve::key) of the first hasher.
    pub(super) sieve_keys: Vec<u32>,
}

impl IdBatch {
    #[inline(always)]
    pub(super) fn push_id(&mut self, id: &str, line: u64, document_tag: u64) {
        if document_tag != 0 {
            self.document_tags.resize(self.ends.len(), 0);
            self.document_tags.push(document_tag);
        }
        if line != std::mem::replace(&mut self.next_line, line + 1) {
            self.jumps.push((self.ends.len(), line));
        }
        self.text.push_str(id);
        self.ends.push(self.text.len() as u32);
    }

    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(super) fn text_bytes(&self) -> usize {
        self.text.len()
    }

    pub(super) fn lengths(&self) -> impl Iterator<Item = usize> {
        self.ends.iter().scan(0, |start, &end| Some((end - std::mem::replace(start, end)) as usize))
    }

    #[inline(always)]
    pub(super) fn compute_sieve_keys(&mut self, key: impl Fn(&str) -> u32) {
        let (mut rest, mut start) = (self.text.as_str(), 0);
        self.sieve_keys.resize(self.ends.len(), 0);
        for (sieve_key, &end) in self.sieve_keys.iter_mut().zip(&self.ends) {
            let id;
            (id, rest) = rest.split_at((end - start) as usize);
            (*sieve_key, start) = (key(id), end);
        }
    }

    pub(super) fn clear(&mut self) {
        self.text.clear();
        self.ends.clear();
        self.jumps.clear();
        self.next_line = 0;
        self.document_tags.clear();
        self.sieve_keys.clear();
    }
}

/// The columns of the block being filled, as they are stored.
#[derive(Default)]
struct OpenBlock {
    ends: Vec<[u8; 4]>,
    /// Line and index, packed like a position, of each id that is not on the line after the last.
    jumps: Vec<[u8; 8]>,
    tags: Vec<[u8; 8]>,
    text: Vec<u8>,
}

struct StoredBlock {
    blob: Blob,
    input: usize,
    ids: usize,
    jumps: usize,
    tags: usize,
}

pub(super) struct IdLog {
    store: Store,
    inputs: Vec<String>,
    blocks: Vec<StoredBlock>,
    open: OpenBlock,
    pub has_tags: bool,
}

impl IdLog {
    pub fn new(room: &Arc<Room>) -> Self {
        Self {
            store: Store::new(room),
            inputs: Vec::new(),
            blocks: Vec::new(),
            open: OpenBlock::default(),
            has_tags: false,
        }
    }

    pub fn start_input(&mut self, name: &str) -> Result<(), SpillError> {
        self.seal()?;
        self.inputs.push(name.to_owned());
        Ok(())
    }

    /// Adds as many of the batch's ids from `first` on as one block takes. Gives the position of
    /// the first, and which they were.
    pub fn append(
        &mut self,
        batch: &IdBatch,
        first: usize,
    ) -> Result<(Position, Range<usize>), SpillError> {
        let open = &mut self.open;
        let start = open.ends.len();
        let taken = first..batch.len().min(first + BLOCK_IDS - start);
        let text_start = first.checked_sub(1).map_or(0, |before| batch.ends[before]);

        let base = open.text.len() as u32;
        open.ends.extend(
            batch.ends[taken.clone()].iter().map(|end| (base + (end - text_start)).to_le_bytes()),
        );
        open.text.extend_from_slice(
            &batch.text.as_bytes()[text_start as usize..batch.ends[taken.end - 1] as usize],
        );
        let jumps = &batch.jumps
            [batch.jumps.partition_point(|&(index, _)| index <= first).saturating_sub(1)..];
        for &(index, line) in jumps.iter().take_while(|&&(index, _)| index < taken.end) {
            // The jump before `first` still gives the line of `first`.
            let line = line + first.saturating_sub(index) as u64;
            open.jumps.push(
                ((line << INDEX_BITS) | (start + index.saturating_sub(first)) as u64).to_le_bytes(),
            );
        }
        if let Some(tags) = batch.document_tags.get(first..).filter(|tags| !tags.is_empty()) {
            open.tags.resize(start, [0; 8]);
            open.tags.extend(tags.iter().take(taken.len()).map(|tag| tag.to_le_bytes()));
            self.has_tags = true;
        }

        let first_position = position(self.blocks.len(), start);
        if open.ends.len() == BLOCK_IDS || open.text.len() >= BLOCK_TEXT_BYTES {
            self.seal()?;
        }
        Ok((first_position, taken))
    }

    /// Stores the block being filled.
    pub fn seal(&mut self) -> Result<(), SpillError> {
        let OpenBlock { ends, jumps, tags, text } = &mut self.open;
        if !ends.is_empty() {
            let blob = self.store.put(&[
                ends.as_flattened(),
                jumps.as_flattened(),
                tags.as_flattened(),
                text,
            ])?;
            let input = self.inputs.len().saturating_sub(1);
            self.blocks.push(StoredBlock {
                blob,
                input,
                ids: ends.len(),
                jumps: jumps.len(),
                tags: tags.len(),
            });
        }
        ends.clear();
        jumps.clear();
        tags.clear();
        text.clear();
        Ok(())
    }

    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    pub fn ids_in(&self, block: usize) -> usize {
        self.blocks[block].ids
    }

    /// With `reads_most`, the text is checked as UTF-8 all at once and not id by id.
    pub fn block<'a>(
        &'a self,
        number: usize,
        reads_most: bool,
        buffer: &'a mut Vec<u8>,
    ) -> Result<Block<'a>, SpillError> {
        let stored = &self.blocks[number];
        let (ends, rest) = self.store.get(&stored.blob, buffer)?.split_at(4 * stored.ids);
        let (jumps, rest) = rest.split_at(8 * stored.jumps);
        let (tags, text) = rest.split_at(8 * stored.tags);
        let text = if reads_most { Text::new(text) } else { Text::unchecked_yet(text) };
        Ok(Block {
            ends: ends.as_chunks().0,
            jumps: jumps.as_chunks().0,
            tags: tags.as_chunks().0,
            text,
        })
    }

    /// The id at a position, and where it was read.
    pub fn look_up(
        &self,
        position: Position,
        buffer: &mut Vec<u8>,
    ) -> Result<(String, Location), SpillError> {
        let (number, index) = ((position >> INDEX_BITS) as usize, position as usize % BLOCK_IDS);
        let block = self.block(number, false, buffer)?;
        let input = self.inputs.get(self.blocks[number].input).cloned().unwrap_or_default();
        Ok((block.id(index).to_owned(), Location { input, line: block.line(index) }))
    }
}

pub(super) struct Block<'a> {
    ends: &'a [[u8; 4]],
    jumps: &'a [[u8; 8]],
    tags: &'a [[u8; 8]],
    text: Text<'a>,
}

impl<'a> Block<'a> {
    #[inline(always)]
    pub fn id(&self, index: usize) -> &'a str {
        let end = |index: usize| u32::from_le_bytes(self.ends[index]) as usize;
        // Only whole ids were stored.
        self.text.get(index.checked_sub(1).map_or(0, end)..end(index)).unwrap_or_default()
    }

    pub fn document_tag(&self, index: usize) -> u64 {
        self.tags.get(index).map_or(0, |&tag| u64::from_le_bytes(tag))
    }

    fn line(&self, index: usize) -> u64 {
        let jumps = self.jumps.iter().map(|&jump| u64::from_le_bytes(jump));
        let mut jumps = jumps.map(|jump| (jump as usize % BLOCK_IDS, jump >> INDEX_BITS));
        let (from, line) = jumps.rfind(|&(from, _)| from <= index).unwrap_or_default();
        line + (index - from) as u64
    }
}
