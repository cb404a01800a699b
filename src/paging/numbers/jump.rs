//! Page N, reached from the nearest known place: an end of the source, or an anchor.

use serde::Serialize;

use super::{
    PageIndex,
    index::{Route, pages_of},
};
use crate::paging::{Direction, Error, Page, Pager, Result, Source, Walk};

/// A page that was reached by its number. Its cursors are as exact as any others.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NumberedPage {
    /// The documents and cursors.
    #[serde(flatten)]
    pub page: Page,
    /// Its number, from 1.
    #[serde(rename = "page")]
    pub number: u64,
    /// The number of pages, unless the page was reached without counting them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pages: Option<u64>,
}

impl<S: Source> Pager<S> {
    /// Page `number`, from 1. It walks over sort values from the nearer end, so its cost grows with
    /// the distance. An empty source has one page.
    pub fn numbered(&self, number: u64) -> Result<NumberedPage> {
        let (source, size) = (self.source(), self.size() as u64);
        let before = number.checked_sub(1).ok_or(Error::PageZero)?.saturating_mul(size);
        let context = source.lasting_context()?.unwrap_or_default();
        let mut ends = PageIndex::of_ends(source.binding(), context, 0);
        if before > source.longest_stride() as u64 {
            ends.documents = source.count(&ends.context)?;
            return self.indexed(&ends, number);
        }
        // One request gets there, which is cheaper than a count.
        let mut walk = Walk::at(source, ends.start());
        let passed = walk.skip_documents(before)?;
        if walk.is_finished() {
            return Err(Error::PastEnd { page: number, pages: pages_of(passed, size) });
        }
        let page = walk.page(self.size())?.signed(self.signer.as_ref());
        Ok(NumberedPage { pages: page.next.is_none().then_some(number), page, number })
    }

    /// Page `number`, from 1, in at most two requests. One index serves every page size.
    ///
    /// After writes the page is still an unbroken run of documents with exact cursors, but its
    /// number is that of the time when the index was built: see [`PageIndex::accuracy`].
    pub fn indexed(&self, index: &PageIndex, number: u64) -> Result<NumberedPage> {
        index.check(self.source())?;
        let (size, pages) = (self.size() as u64, index.pages(self.size()));
        if number == 0 {
            return Err(Error::PageZero);
        } else if number > pages {
            return Err(Error::PastEnd { page: number, pages });
        }
        let start = (number - 1) * size;
        let end = start.saturating_add(size).min(index.documents());
        let Route { from, distance, reading } = index.route(start..end);
        let size = if reading == Direction::Forward { size } else { end - start };

        let mut walk = Walk::at(self.source(), from);
        let has_arrived = walk.skip_documents(distance)? == distance;
        walk.face(reading);
        let page = has_arrived.then(|| walk.page(size as usize)).transpose()?;
        match page.filter(|page| number == 1 || !page.hits.is_empty()) {
            Some(page) => {
                let page = page.signed(self.signer.as_ref());
                Ok(NumberedPage { page, number, pages: Some(pages) })
            }
            None => Err(Error::Vanished(number)),
        }
    }
}
