//! The order of a file's documents, whole or as much of it as one page needs.
//!
//! A document's rank is its sort values and then its key. Records with one id and the same sort
//! values are copies of one rank, and are numbered in the order of the file.

use std::cmp::Ordering;

use rayon::slice::ParallelSliceMut;

use crate::{
    paging::{Direction, Error, Fetch, Position, Result},
    spill::head,
};

/// How many entries beyond a page are let in before the surplus is dropped.
const SPARE_ENTRIES: usize = 1024;

/// Stands for a copy number that is not worked out yet.
const UNNUMBERED: u32 = u32::MAX;

/// Where the spool has a JSON array of a document's id, index and routing, and then its source.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stored {
    pub start: u64,
    pub address_bytes: u32,
    pub source_bytes: u32,
}

#[derive(Debug)]
pub(super) struct Entry {
    pub rank: Box<[u8]>,
    /// The start of the rank, which decides most comparisons without a look at the rest.
    head: [u64; 2],
    /// How many earlier documents have the same rank.
    copy: u32,
    pub stored: Stored,
}

impl Entry {
    /// What orders the entries. [`read_position`] gives the same for a cursor.
    pub fn order(&self) -> (&[u8], u32) {
        (&self.rank, self.copy)
    }

    pub fn position(&self) -> Position {
        Position([&self.rank, &self.copy.to_be_bytes()[..]].concat())
    }
}

/// The rank and the copy number in a cursor.
pub(super) fn read_position(position: &Position) -> Result<(&[u8], u32)> {
    let (rank, copy) = position.0.split_last_chunk().ok_or(Error::DamagedCursor)?;
    Ok((rank, u32::from_be_bytes(*copy)))
}

/// Collects entries in the order of the file.
pub(super) struct Entries<'a> {
    entries: Vec<Entry>,
    window: Option<Window<'a>>,
}

/// The part of the order that one fetch can reach.
struct Window<'a> {
    direction: Direction,
    /// The page's size, and one more to tell whether another page follows.
    wanted: usize,
    cursor: Option<(&'a [u8], u32)>,
    /// How many copies of the cursor's rank have been offered.
    copies_at_cursor: u32,
    /// The rank of the furthest entry, once there are enough.
    furthest: Option<Box<[u8]>>,
}

impl<'a> Entries<'a> {
    /// With `only`, keeps no more than that fetch needs.
    pub fn new(only: Option<Fetch<'a>>) -> Result<Self> {
        let mut window = None;
        if let Some(fetch) = only {
            window = Some(Window {
                direction: fetch.cursor.direction,
                wanted: fetch.size.saturating_add(1),
                cursor: fetch.cursor.position.as_ref().map(read_position).transpose()?,
                copies_at_cursor: 0,
                furthest: None,
            });
        }
        Ok(Self { entries: Vec::new(), window })
    }

    /// Takes the file's next document, and tells whether it is kept.
    pub fn offer(&mut self, rank: &[u8], stored: Stored) -> bool {
        let mut copy = UNNUMBERED;
        if let Some(window) = &mut self.window {
            if window.cursor.is_some_and(|(at_cursor, _)| at_cursor == rank) {
                copy = window.copies_at_cursor;
                window.copies_at_cursor = copy.saturating_add(1);
            }
            if !window.reaches(rank, copy) {
                return false;
            }
        }
        self.entries.push(Entry { rank: rank.into(), head: head(rank), copy, stored });
        if let Some(window) = &mut self.window
            && self.entries.len() >= window.wanted.saturating_mul(2).saturating_add(SPARE_ENTRIES)
        {
            sort_and_number(&mut self.entries);
            window.drop_surplus(&mut self.entries);
        }
        true
    }

    pub fn into_sorted(mut self) -> Vec<Entry> {
        sort_and_number(&mut self.entries);
        self.entries
    }
}

impl Window<'_> {
    fn reaches(&self, rank: &[u8], copy: u32) -> bool {
        let to_cursor = self.cursor.map(|cursor| (rank, copy).cmp(&cursor));
        let to_furthest = self.furthest.as_deref().map(|furthest| rank.cmp(furthest));
        // A new copy of the furthest rank sorts after those that are kept. Going forward it is out
        // of reach, and going backward it is nearer than they are.
        match self.direction {
            Direction::Forward => {
                to_cursor.is_none_or(Ordering::is_gt) && to_furthest.is_none_or(Ordering::is_lt)
            }
            Direction::Backward => {
                to_cursor.is_none_or(Ordering::is_lt) && to_furthest.is_none_or(Ordering::is_ge)
            }
        }
    }

    /// Keeps the nearest of the sorted entries. A rank that can still get copies keeps its last
    /// one, from which their numbers follow.
    fn drop_surplus(&mut self, entries: &mut Vec<Entry>) {
        let furthest = match self.direction {
            Direction::Forward => {
                entries.truncate(self.wanted);
                entries.last()
            }
            Direction::Backward => {
                entries.drain(..entries.len() - self.wanted);
                entries.first()
            }
        };
        self.furthest = furthest.map(|entry| entry.rank.clone());
    }
}

fn sort_and_number(entries: &mut [Entry]) {
    entries.par_sort_unstable_by(|one, other| {
        (one.head, &one.rank, one.stored.start).cmp(&(other.head, &other.rank, other.stored.start))
    });
    for copies in
        entries.chunk_by_mut(|one, other| one.head == other.head && one.rank == other.rank)
    {
        let mut next = 0;
        for entry in copies {
            if entry.copy == UNNUMBERED {
                entry.copy = next;
            }
            next = entry.copy.saturating_add(1);
        }
    }
}
