//! What every source must do, judged against a plain list of its documents in order.

use std::cell::Cell;

use tiebreak::paging::{
    Batch, Binding, Error, Fetch, Hit, Page, PageIndex, Pager, Result, Seek, Source,
};

/// Counts what is asked of a source.
pub struct Watched<S> {
    source: S,
    stride: usize,
    pub requests: Cell<usize>,
    pub documents: Cell<usize>,
    pub positions: Cell<usize>,
}

impl<S> Watched<S> {
    pub fn new(source: S, stride: usize) -> Self {
        Self { source, stride, requests: 0.into(), documents: 0.into(), positions: 0.into() }
    }
}

impl<S: Source> Source for Watched<S> {
    fn binding(&self) -> Binding {
        self.source.binding()
    }

    fn fetch(&self, fetch: Fetch<'_>) -> Result<Batch> {
        let batch = self.source.fetch(fetch)?;
        self.requests.update(|requests| requests + 1);
        let read = if fetch.documents { &self.documents } else { &self.positions };
        read.update(|read| read + batch.hits.len());
        Ok(batch)
    }

    fn count(&self, context: &[u8]) -> Result<u64> {
        self.requests.update(|requests| requests + 1);
        self.source.count(context)
    }

    fn lasting_context(&self) -> Result<Option<Vec<u8>>> {
        self.source.lasting_context()
    }

    fn longest_stride(&self) -> usize {
        self.stride
    }
}

/// The `n` of each document, which the tests make unique.
pub fn numbers(hits: &[Hit]) -> Vec<u64> {
    let number = |hit: &Hit| {
        let source: serde_json::Value = serde_json::from_str(hit.source.as_ref()?.get()).ok()?;
        source["n"].as_u64()
    };
    hits.iter().map(|hit| number(hit).unwrap()).collect()
}

#[track_caller]
pub fn assert_fails<T: std::fmt::Debug>(result: Result<T>, expected: &Error) {
    assert_eq!(format!("{:?}", result.unwrap_err()), format!("{expected:?}"));
}

/// Steps from the first page to the last, and from the last to the first, by cursors as text.
pub fn check_steps(source: &impl Source, expected: &[u64], size: usize) {
    let pager = Pager::new(source, size).unwrap();
    for is_forward in [true, false] {
        let mut page = if is_forward { pager.first() } else { pager.last() }.unwrap();
        let mut pages = vec![numbers(&page.hits)];
        while let Some(cursor) = if is_forward { page.next } else { page.previous } {
            assert!(pages.len() <= expected.len(), "the walk does not end");
            page = pager.at(&cursor.to_string().parse().unwrap()).unwrap();
            pages.push(numbers(&page.hits));
        }
        if !is_forward {
            pages.reverse();
        }
        assert_eq!(pages.concat(), expected, "forward: {is_forward}");
    }
}

/// Reaches each page by its number, with and without an index, and by jumps from its neighbours.
pub fn check_numbers(source: &impl Source, expected: &[u64], size: usize, spacing: u64) {
    let source = Watched::new(source, spacing as usize);
    let pager = Pager::new(&source, size).unwrap();
    let pages: Vec<&[u64]> =
        if expected.is_empty() { vec![&[]] } else { expected.chunks(size).collect() };
    let count = pages.len() as u64;
    let built = PageIndex::build_with(&source, Some(spacing), |_| ()).unwrap();
    let index = PageIndex::from_bytes(&built.to_bytes()).unwrap();
    assert_eq!(
        (&index, index.documents(), source.documents.get()),
        (&built, expected.len() as u64, 0)
    );

    let check = |page: &Page, at: usize| {
        assert_eq!(numbers(&page.hits), pages[at], "page {}", at + 1);
        assert_eq!((page.previous.is_some(), page.next.is_some()), (at > 0, at + 1 < pages.len()));
    };
    for (at, number) in (1..=count).enumerate() {
        check(&pager.numbered(number).unwrap().page, at);
        source.requests.take();
        source.positions.take();
        let found = pager.indexed(&index, number).unwrap();
        assert!(source.requests.take() <= 2 && source.positions.take() as u64 <= spacing / 2);
        assert_eq!((found.number, found.pages), (number, Some(count)));
        check(&found.page, at);

        let nearby = pager.nearby(&found.page, 2).unwrap();
        let lengths = (nearby.before.len(), nearby.after.len());
        assert_eq!(lengths, (at.min(2), (pages.len() - 1 - at).min(2)));
        for (side, way) in [(&nearby.before, -1), (&nearby.after, 1)] {
            for (cursor, steps) in side.iter().zip(1..) {
                check(&pager.at(cursor).unwrap(), at.strict_add_signed(way * steps));
            }
            let Some(cursor) = side.first() else { continue };
            let from = at.strict_add_signed(way);
            for jump in [-3, -1, 2] {
                let landed = pager.jump(Seek::At(cursor), jump as i64);
                match from.checked_add_signed(jump).filter(|&to| to < pages.len()) {
                    Some(to) => check(&landed.unwrap(), to),
                    None => {
                        let possible = if jump < 0 { from } else { pages.len() - 1 - from } as u64;
                        let wanted = jump.unsigned_abs() as u64;
                        assert_fails(landed, &Error::TooFar { wanted, possible });
                    }
                }
            }
        }
    }
    for page in [count + 1, u64::MAX] {
        let past_end = Error::PastEnd { page, pages: count };
        assert_fails(pager.numbered(page), &past_end);
        assert_fails(pager.indexed(&index, page), &past_end);
    }
}
