//! A key that the documents already hold: reading it from a record, and counting its collisions.
//!
//! Values are compared as the text of a number or a string, so `7` and `"7"` are one value, as they
//! are in a numeric field of an index.

use std::borrow::Cow;

use super::{
    chance,
    distinct::DistinctIds,
    filter,
    report::StoredKey,
    value::{Fingerprinter, Value},
};
use crate::{
    input::Body,
    key::{IdError, PART_BITS, identity_of_valid_json},
    spill::SpillError,
};

/// What the values in the key's fields have been like so far.
#[derive(Clone, Copy, Default)]
pub(super) struct StoredValues {
    keys: u64,
    /// For each field, the lowest and the highest integer, taken together with zero.
    ranges: [(i128, i128); 2],
    has_other_than_integers: bool,
}

impl StoredValues {
    /// The fingerprint of a record's key, if each of its `fields` has a value.
    #[inline(always)]
    pub fn read(
        &mut self,
        fingerprinter: Fingerprinter,
        fields: usize,
        chunk: &[u8],
        body: &Body<'_>,
    ) -> Option<u128> {
        let (mut fingerprint, mut seen) = (0_u128, *self);
        for field in 0..fields {
            let value = value_of(field, chunk, body)?;
            fingerprint ^= fingerprinter.of(&value, field as u64);
            let (lowest, highest) = seen.ranges[field];
            match value.parse::<i128>() {
                Ok(integer) => seen.ranges[field] = (lowest.min(integer), highest.max(integer)),
                Err(_) => seen.has_other_than_integers = true,
            }
        }
        *self = Self { keys: seen.keys + 1, ..seen };
        Some(fingerprint)
    }

    pub fn merge(&mut self, other: Self) {
        self.keys += other.keys;
        self.has_other_than_integers |= other.has_other_than_integers;
        for (ours, theirs) in self.ranges.iter_mut().zip(other.ranges) {
            *ours = (ours.0.min(theirs.0), ours.1.max(theirs.1));
        }
    }

    pub fn has_any(&self) -> bool {
        self.keys > 0
    }

    pub fn report(&self, fields: &[String], ids: &DistinctIds) -> Result<StoredKey, SpillError> {
        let with_key = ids.set.filter(&ids.log, |block, index| block.stored_key(index) != 0)?;
        let groups = ids.group(&filter::by_stored_key(&ids.log, &with_key)?, Value::StoredKey)?;
        let bits = if self.has_any() && !self.has_other_than_integers {
            self.ranges[..fields.len()].iter().copied().map(bits_needed).sum()
        } else {
            None
        };
        Ok(StoredKey {
            fields: fields.to_vec(),
            present: with_key.len(),
            missing: ids.count() - with_key.len(),
            bits,
            collisions: groups.duplicates.len(),
            expected: bits.map(|bits| chance::expected_collisions(with_key.len(), bits)),
            group_sizes: groups.sizes(),
            largest_groups: ids.examples(&groups)?,
        })
    }
}

/// The narrowest of the usual widths that holds this range, signed or unsigned.
fn bits_needed((lowest, highest): (i128, i128)) -> Option<u32> {
    [32, PART_BITS, 64].into_iter().find(|bits| {
        let start = if lowest < 0 { -(1 << (bits - 1)) } else { 0 };
        lowest >= start && highest < start + (1 << bits)
    })
}

/// The text of the string or number in one of the key's fields.
#[inline(always)]
fn value_of<'a>(field: usize, chunk: &'a [u8], body: &Body<'_>) -> Option<Cow<'a, str>> {
    match body {
        Body::Objects(objects) => {
            let member = objects.first()?.keys[field];
            if member.count != 1 {
                return None;
            }
            let json = str::from_utf8(&chunk[member.range()]).ok()?;
            match identity_of_valid_json(json) {
                Ok(text) => Some(text),
                Err(IdError::NotAnInteger) => Some(json.into()),
                Err(_) => None,
            }
        }
        Body::Row(row, columns) => {
            let cell = str::from_utf8(&chunk[row.cell(columns[field]?)]).ok()?;
            let unquoted = cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
            Some(unquoted.unwrap_or(cell)).filter(|text| !text.is_empty()).map(Cow::Borrowed)
        }
        Body::AfterId(_) => None,
    }
}
