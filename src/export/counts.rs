//! How many documents a complete export can have.

use std::ops::RangeInclusive;

use super::error::{Error, Result};

/// Fails unless the number written is one of those allowed.
pub(crate) fn check_count(written: u64, allowed: RangeInclusive<u64>) -> Result<()> {
    if allowed.contains(&written) {
        return Ok(());
    }
    let nearest = if written < *allowed.start() { allowed.start() } else { allowed.end() };
    Err(Error::Mismatch { written, counted_documents: *nearest })
}

/// What is known of a source that was read without a snapshot.
#[derive(Clone, Copy)]
pub(crate) struct Counts {
    pub before: u64,
    pub after: u64,
    /// At least as many as it took from before the first count until after the last, if known.
    pub writes: Option<u64>,
}

impl Counts {
    /// For a read in which no document changes its place. Beyond the change in the count, it takes
    /// two writes, a deletion and an addition, to make the read one document shorter or longer.
    pub fn allowed(self) -> RangeInclusive<u64> {
        self.allowed_with(2)
    }

    /// For a read in an order in which one update can move a document past the cursor.
    #[cfg(any(test, feature = "cluster"))]
    pub fn allowed_if_documents_move(self) -> RangeInclusive<u64> {
        self.allowed_with(1)
    }

    fn allowed_with(self, writes_per_document: u64) -> RangeInclusive<u64> {
        let (fewer, more) = (self.before.min(self.after), self.before.max(self.after));
        let Some(writes) = self.writes else { return fewer..=u64::MAX };
        // The matches changed with no write, as they do when an alias gets another filter. So
        // nothing excuses a difference from the present count.
        let Some(other_writes) = writes.checked_sub(more - fewer) else {
            return self.after..=self.after;
        };
        let slack = other_writes / writes_per_document;
        fewer.saturating_sub(slack)..=more.saturating_add(slack)
    }
}

#[cfg(test)]
mod tests {
    use super::Counts;

    #[test]
    fn only_writes_that_can_take_a_document_away_excuse_a_shortfall() {
        let counts = |before, after, writes| Counts { before, after, writes };
        assert_eq!(counts(100, 100, Some(0)).allowed(), 100..=100);
        assert_eq!(counts(100, 150, Some(50)).allowed(), 100..=150);
        assert_eq!(counts(100, 90, Some(10)).allowed(), 90..=100);
        assert_eq!(counts(100, 100, Some(6)).allowed(), 97..=103);
        assert_eq!(counts(100, 100, Some(6)).allowed_if_documents_move(), 94..=106);
        assert_eq!(counts(100, 150, Some(3)).allowed(), 150..=150);
        assert_eq!(counts(100, 90, None).allowed(), 90..=u64::MAX);
    }
}
