//! The pages around a page: a jump of several, and the cursors of a navigation bar.

use serde::Serialize;

use crate::paging::{Cursor, Direction, Error, Page, Pager, Result, Seek, Source, Walk};

/// The cursors of a navigation bar, from [`Pager::nearby`]. Each leads to a page that exists.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Nearby {
    /// The pages before, nearest first.
    pub before: Vec<Cursor>,
    /// The pages after, nearest first.
    pub after: Vec<Cursor>,
}

impl<S: Source> Pager<S> {
    /// The page that lies `pages` after the one at `seek`, or before it if `pages` is negative:
    /// the same page as that many steps by `next` or `previous`, without reading those between.
    ///
    /// ```
    /// use tiebreak::{Input, paging::{FileView, Pager, Seek}};
    ///
    /// let input = Input::reader("ids", &br#"{"id":1} {"id":2} {"id":3} {"id":4}"#[..]);
    /// let pager = Pager::new(FileView::new("ids", "id".parse()?).open(input)?, 1)?;
    /// assert_eq!(pager.jump(Seek::Last, -2)?.hits[0].id, "2");
    /// # Ok::<(), tiebreak::paging::Error>(())
    /// ```
    pub fn jump(&self, seek: Seek<'_>, pages: i64) -> Result<Page> {
        if pages == 0 {
            return self.page(seek);
        }
        let (size, wanted) = (self.size() as u64, pages.unsigned_abs());
        let direction = if pages > 0 { Direction::Forward } else { Direction::Backward };
        let too_far = |possible| Err(Error::TooFar { wanted, possible });

        let start = self.cursor(seek)?;
        let turns = start.direction != direction;
        if turns && start.position.is_none() {
            return too_far(0);
        }
        let mut walk = Walk::at(self.source(), start);
        if turns {
            walk.turn()?;
        }
        let passed = walk.skip_documents((wanted - u64::from(turns)).saturating_mul(size))?;
        if walk.is_finished() {
            return too_far(passed.div_ceil(size).saturating_sub(u64::from(!turns)));
        }
        let page = walk.page(self.size())?;
        if page.hits.is_empty() {
            too_far(wanted - 1)
        } else {
            Ok(page.signed(self.signer.as_ref()))
        }
    }

    /// The cursors of up to `reach` pages on each side of `page`. It takes one request a side,
    /// for sort values only, unless they are more than one reply can hold.
    pub fn nearby(&self, page: &Page, reach: usize) -> Result<Nearby> {
        let side = |first: &Option<Cursor>| match first {
            Some(first) if reach > 0 => self.cursors_from(first, reach),
            _ => Ok(Vec::new()),
        };
        Ok(Nearby { before: side(&page.previous)?, after: side(&page.next)? })
    }

    fn cursors_from(&self, first: &Cursor, count: usize) -> Result<Vec<Cursor>> {
        let size = self.size() as u64;
        let mut positions = Vec::new();
        let mut walk = Walk::at(self.source(), self.cursor(Seek::At(first))?);
        let passed = walk.pass((count as u64 - 1).saturating_mul(size), |passed, position| {
            if passed.is_multiple_of(size) {
                positions.push(position.clone());
            }
        })?;
        let mut cursors = vec![first.clone()];
        for position in positions {
            let mut cursor = first.moved_to(Some(position), walk.context().to_vec());
            if let Some(signer) = &self.signer {
                signer.sign(&mut cursor);
            }
            cursors.push(cursor);
        }
        if walk.is_finished() {
            cursors.truncate(passed.div_ceil(size) as usize);
        }
        Ok(cursors)
    }
}
