//! The page index: the position of every so-manyth document.

use std::ops::Range;

use crate::paging::{
    Binding, Cursor, Direction,
    Direction::{Backward, Forward},
    Error, Position, Result, Source, Walk,
    counts::Mark,
};

/// Anchors from which [`Pager::indexed`](crate::paging::Pager::indexed) reaches any page in at most
/// two requests. It is a plain value: keep [its bytes](Self::to_bytes) in any file or cache.
///
/// ```
/// use tiebreak::{Input, paging::{FileView, PageIndex, Pager}};
///
/// let lines: String = (1..=5000).map(|id| format!("{{\"id\":{id}}}\n")).collect();
/// let source = FileView::new("ids", "id".parse()?).open(Input::reader("ids", lines.as_bytes()))?;
/// let cached = PageIndex::build(&source)?.to_bytes();
///
/// let index = PageIndex::from_bytes(&cached)?;
/// let found = Pager::new(&source, 20)?.indexed(&index, 123)?;
/// assert_eq!((found.page.hits[0].id.as_str(), found.pages), ("2441", Some(250)));
/// # Ok::<(), tiebreak::paging::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PageIndex {
    pub(super) binding: Binding,
    pub(super) documents: u64,
    pub(super) spacing: u64,
    /// The source's revision before the pass, if it has one.
    pub(super) mark: Option<Mark>,
    pub(super) context: Vec<u8>,
    /// The positions of documents `spacing`, `2 * spacing` and so on, counted from 1.
    pub(super) anchors: Vec<Position>,
}

impl PageIndex {
    /// The default number of documents from one anchor to the next.
    pub const SPACING: u64 = 1000;

    /// Makes one pass over the source's sort values. To refresh an index, build it again.
    pub fn build(source: &impl Source) -> Result<Self> {
        Self::build_with(source, None, |_| ())
    }

    /// As [`build`](Self::build), with an anchor every `spacing` documents if given. Closer anchors make
    /// pages faster and the index larger. `progress` is told of each further run of documents.
    pub fn build_with(
        source: &impl Source,
        spacing: Option<u64>,
        mut progress: impl FnMut(u64),
    ) -> Result<Self> {
        // No page is further than half the spacing from an anchor.
        let widest = (source.longest_stride() as u64).saturating_mul(2);
        let spacing = spacing.unwrap_or(Self::SPACING.min(widest));
        if !(1..=widest).contains(&spacing) {
            return Err(Error::BadSpacing(widest));
        }
        // Taken first, so that a write during the pass shows as staleness.
        let mark = source.revision()?.map(|revision| revision.mark);
        let context = source.lasting_context()?.ok_or(Error::Perishable)?;
        let empty = Self::of_ends(source.binding(), context, 0);
        let mut anchors = Vec::new();
        let documents =
            Walk::at(source, empty.start()).checked().pass(u64::MAX, |passed, position| {
                if passed.is_multiple_of(spacing) {
                    anchors.push(position.clone());
                    progress(spacing);
                }
            })?;
        Ok(Self { documents, spacing, mark, anchors, ..empty })
    }

    /// An index with no anchors, so that every page is reached from an end.
    pub(super) fn of_ends(binding: Binding, context: Vec<u8>, documents: u64) -> Self {
        Self { binding, documents, spacing: u64::MAX, mark: None, context, anchors: Vec::new() }
    }

    pub(super) fn start(&self) -> Cursor {
        Cursor { context: self.context.clone(), ..Cursor::start(self.binding, Forward) }
    }

    /// The number of documents when it was built.
    pub fn documents(&self) -> u64 {
        self.documents
    }

    /// The number of pages of `size` documents when it was built. No documents make one page.
    pub fn pages(&self, size: usize) -> u64 {
        pages_of(self.documents, size as u64)
    }

    /// The number of documents from one anchor to the next.
    pub fn spacing(&self) -> u64 {
        self.spacing
    }

    /// Fails unless it was built from this source, with this query and sort.
    pub fn check(&self, source: &impl Source) -> Result<()> {
        if self.binding == source.binding() { Ok(()) } else { Err(Error::ForeignIndex) }
    }

    /// The shortest way to the documents at `offsets`.
    pub(super) fn route(&self, offsets: Range<u64>) -> Route {
        let anchor = |number: u64| self.anchors.get(usize::try_from(number.checked_sub(1)?).ok()?);
        let route = |position: Option<&Position>, direction, distance, reading| Route {
            from: Cursor { direction, position: position.cloned(), ..self.start() },
            distance,
            reading,
        };
        let (behind, past) = (offsets.start / self.spacing, offsets.start % self.spacing);
        let onward = route(anchor(behind), Forward, past, Forward);
        let others = [
            Some(route(None, Backward, self.documents - offsets.end, Backward)),
            // It stops on the document before the page, and turns there.
            anchor(behind + 1)
                .map(|ahead| route(Some(ahead), Backward, self.spacing - past, Forward)),
        ];
        let shorter =
            |best: Route, other: Route| if other.distance < best.distance { other } else { best };
        others.into_iter().flatten().fold(onward, shorter)
    }
}

/// Pass `distance` documents, and then read a page in the direction of `reading`.
pub(super) struct Route {
    pub from: Cursor,
    pub distance: u64,
    pub reading: Direction,
}

pub(super) fn pages_of(documents: u64, size: u64) -> u64 {
    documents.div_ceil(size.max(1)).max(1)
}
