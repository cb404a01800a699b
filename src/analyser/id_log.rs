//! Every id of the run, in order, so that the input is read only once.
//!
//! The threads that parse the input fill [`IdBatch`]es. An [`IdLogWriter`] takes them in order, and
//! keeps each as a block of the [`IdLog`]. It copies only the batches that are too small for a block.

use std::sync::Arc;

use super::{digest::push_digests, examples::Location};
use crate::{
    Hasher,
    spill::{MemoryBudget, SpillError, Store, Stored},
};

/// A batch with this many ids, or this much text, is large enough to be a block.
const BLOCK_IDS: usize = 8192;
const BLOCK_TEXT_BYTES: usize = 160 << 10;

/// An id's place in the log: the number of its block, and in the low half its index there. So
/// positions ascend in input order.
pub(super) type Position = u64;

pub(super) fn position(block: usize, index: u32) -> Position {
    (block as u64) << 32 | u64::from(index)
}

pub(super) fn block_and_index(position: Position) -> (usize, u32) {
    ((position >> 32) as usize, position as u32)
}

/// The [digest](super::digest) of each of some ids, block by block.
pub(super) type Digests = Vec<Stored<Vec<u32>>>;

/// The ids of a chunk, on their way into the log.
#[derive(Default)]
pub(crate) struct IdBatch {
    text: String,
    /// Where each id ends in `text`.
    ends: Vec<u32>,
    /// The index and the line of each id that is not on the line after the one before it.
    line_jumps: Vec<[u64; 2]>,
    next_line: u64,
    /// Zero stands for none, in this column and the next. Both leave out the zeros at their end.
    document_tags: Vec<u64>,
    stored_keys: Vec<u128>,
    /// For each id, the digest of its hash under the first hasher.
    pub(super) digests: Vec<u32>,
}

impl IdBatch {
    #[inline(always)]
    pub(crate) fn push_id(&mut self, id: &str, line: u64, document_tag: u64) {
        if document_tag != 0 {
            extend_at(&mut self.document_tags, self.ends.len(), &[document_tag]);
        }
        if line != self.next_line {
            self.line_jumps.push([self.ends.len() as u64, line]);
        }
        self.next_line = line + 1;
        self.text.push_str(id);
        self.ends.push(self.text.len() as u32);
    }

    /// Sets the fingerprint of the key that the next id's document holds.
    pub(super) fn push_stored_key(&mut self, fingerprint: u128) {
        extend_at(&mut self.stored_keys, self.ends.len(), &[fingerprint]);
    }

    pub(crate) fn len(&self) -> usize {
        self.ends.len()
    }

    /// Hashes the ids that were [pushed](Self::push_id), and shows the hashes to `take` in order.
    #[inline(always)]
    pub(crate) fn hash(&mut self, hasher: &dyn Hasher, take: impl FnMut(&[u128])) {
        let ids = (0..self.ends.len()).map(|index| id_at(&self.text, &self.ends, index));
        push_digests(hasher, ids, &mut self.digests, take);
    }

    pub(crate) fn clear(&mut self) {
        self.text.clear();
        self.ends.clear();
        self.line_jumps.clear();
        self.next_line = 0;
        self.document_tags.clear();
        self.stored_keys.clear();
        self.digests.clear();
    }

    pub(super) fn text_bytes(&self) -> usize {
        self.text.len()
    }

    /// Where each id ends in the text of all of them.
    pub(super) fn ends(&self) -> &[u32] {
        &self.ends
    }

    pub(super) fn is_large(&self) -> bool {
        self.len() >= BLOCK_IDS || self.text.len() >= BLOCK_TEXT_BYTES
    }

    fn extend(&mut self, other: &Self) {
        let (ids, text_bytes) = (self.len(), self.text.len() as u32);
        self.text.push_str(&other.text);
        self.ends.extend(other.ends.iter().map(|end| text_bytes + end));
        self.line_jumps
            .extend(other.line_jumps.iter().map(|&[index, line]| [ids as u64 + index, line]));
        extend_at(&mut self.document_tags, ids, &other.document_tags);
        extend_at(&mut self.stored_keys, ids, &other.stored_keys);
        self.digests.extend(&other.digests);
    }

    /// Takes the ids, and leaves room for a few more than there were, so that the next batch seldom
    /// has to grow.
    fn take(&mut self) -> Self {
        let a_few_more = |length: usize| length + length / 64;
        let empty = Self {
            text: String::with_capacity(a_few_more(self.text.len().min(4 * BLOCK_TEXT_BYTES))),
            ends: Vec::with_capacity(a_few_more(self.len())),
            digests: Vec::with_capacity(a_few_more(self.len())),
            ..Self::default()
        };
        std::mem::replace(self, empty)
    }
}

/// Puts `values` at `index` of a column that leaves out the zeros at its end.
fn extend_at<T: Copy + Default>(column: &mut Vec<T>, index: usize, values: &[T]) {
    if !values.is_empty() {
        column.resize(index, T::default());
        column.extend_from_slice(values);
    }
}

#[inline(always)]
fn id_at<'a>(text: &'a str, ends: &[u32], index: usize) -> &'a str {
    let start = if index == 0 { 0 } else { ends[index - 1] };
    &text[start as usize..ends[index] as usize]
}

pub(super) struct IdLogWriter {
    store: Store,
    log: IdLog,
    digests: Digests,
    /// The small batches that will make the next block.
    open: IdBatch,
}

impl IdLogWriter {
    pub fn new(budget: &Arc<MemoryBudget>) -> Self {
        let (inputs, blocks) = (Vec::new(), Vec::new());
        Self {
            store: Store::new(budget),
            log: IdLog { budget: Arc::clone(budget), inputs, blocks, has_document_tags: false },
            digests: Vec::new(),
            open: IdBatch::default(),
        }
    }

    pub fn start_input(&mut self, name: &str) -> Result<(), SpillError> {
        self.close_block()?;
        self.log.inputs.push((self.log.blocks.len(), name.to_owned()));
        Ok(())
    }

    /// Takes the ids, and leaves the batch empty.
    pub fn append(&mut self, batch: &mut IdBatch) -> Result<(), SpillError> {
        if batch.is_large() {
            self.close_block()?;
            return self.add_block(batch.take());
        }
        self.open.extend(batch);
        batch.clear();
        if self.open.is_large() { self.close_block() } else { Ok(()) }
    }

    /// Gives the log, and the digests of all its ids.
    pub fn finish(mut self) -> Result<(IdLog, Digests), SpillError> {
        self.close_block()?;
        Ok((self.log, self.digests))
    }

    fn close_block(&mut self) -> Result<(), SpillError> {
        if self.open.len() == 0 {
            return Ok(());
        }
        let batch = self.open.take();
        self.add_block(batch)
    }

    fn add_block(&mut self, batch: IdBatch) -> Result<(), SpillError> {
        self.log.has_document_tags |= !batch.document_tags.is_empty();
        self.log.blocks.push(StoredBlock {
            ids: batch.len() as u32,
            text: self.store.put(batch.text)?,
            ends: self.store.put(batch.ends)?,
            line_jumps: self.store.put(batch.line_jumps)?,
            document_tags: self.store.put(batch.document_tags)?,
            stored_keys: self.store.put(batch.stored_keys)?,
        });
        self.digests.push(self.store.put(batch.digests)?);
        Ok(())
    }
}

/// The columns of an [`IdBatch`].
struct StoredBlock {
    ids: u32,
    text: Stored<String>,
    ends: Stored<Vec<u32>>,
    line_jumps: Stored<Vec<[u64; 2]>>,
    document_tags: Stored<Vec<u64>>,
    stored_keys: Stored<Vec<u128>>,
}

pub(super) struct IdLog {
    pub budget: Arc<MemoryBudget>,
    /// The first block and the name of each input.
    inputs: Vec<(usize, String)>,
    blocks: Vec<StoredBlock>,
    pub has_document_tags: bool,
}

/// Where a block is read to, if it is in a file.
#[derive(Default)]
pub(super) struct BlockBuffer {
    text: Vec<u8>,
    ends: Vec<u32>,
    document_tags: Vec<u64>,
    stored_keys: Vec<u128>,
}

impl IdLog {
    /// How many ids each block has.
    pub fn block_lengths(&self) -> impl Iterator<Item = u32> {
        self.blocks.iter().map(|block| block.ids)
    }

    pub fn block<'a>(
        &'a self,
        number: usize,
        buffer: &'a mut BlockBuffer,
    ) -> Result<Block<'a>, SpillError> {
        let stored = &self.blocks[number];
        Ok(Block {
            text: stored.text.get(&mut buffer.text)?,
            ends: stored.ends.get(&mut buffer.ends)?,
            document_tags: stored.document_tags.get(&mut buffer.document_tags)?,
            stored_keys: stored.stored_keys.get(&mut buffer.stored_keys)?,
        })
    }

    /// The id at a position, and where it was read.
    pub fn look_up(&self, position: Position) -> Result<(String, Location), SpillError> {
        let (number, index) = block_and_index(position);
        let id = self.block(number, &mut BlockBuffer::default())?.id(index).to_owned();

        let (index, mut buffer) = (u64::from(index), Vec::new());
        let jumps = self.blocks[number].line_jumps.get(&mut buffer)?;
        let [jump_index, jump_line] =
            *jumps.iter().rfind(|[at, _]| *at <= index).unwrap_or(&[0, 0]);
        let input = self.inputs.iter().rfind(|(first_block, _)| *first_block <= number);
        let input = input.map(|(_, name)| name.clone()).unwrap_or_default();
        Ok((id, Location { input, line: jump_line + (index - jump_index) }))
    }
}

#[derive(Default)]
pub(super) struct Block<'a> {
    text: &'a str,
    ends: &'a [u32],
    document_tags: &'a [u64],
    stored_keys: &'a [u128],
}

impl<'a> Block<'a> {
    #[inline(always)]
    pub fn id(&self, index: u32) -> &'a str {
        id_at(self.text, self.ends, index as usize)
    }

    /// For a bulk operation, the tag of the document that it writes. Otherwise zero.
    pub fn document_tag(&self, index: u32) -> u64 {
        self.document_tags.get(index as usize).copied().unwrap_or(0)
    }

    /// The fingerprint of the key that the document holds, or zero if it has none.
    pub fn stored_key(&self, index: u32) -> u128 {
        self.stored_keys.get(index as usize).copied().unwrap_or(0)
    }
}
