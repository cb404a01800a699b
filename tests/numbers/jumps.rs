//! Jumps and page indexes, on a source that needs no server.

use tiebreak::{
    Input,
    paging::{Accuracy, Error, FileSource, FileView, PageIndex, Pager, Seek},
};

use crate::model::{Watched, assert_fails, check_numbers, numbers};

/// Documents that are sorted by their `n`.
pub fn file(numbers: impl IntoIterator<Item = u64>) -> FileSource {
    let lines: String =
        numbers.into_iter().map(|n| format!("{{\"id\":{n},\"n\":{n}}}\n")).collect();
    FileView::new("file", "n".parse().unwrap())
        .open(Input::reader("file", lines.as_bytes()))
        .unwrap()
}

#[test]
fn every_page_is_reached_at_every_alignment_of_size_and_spacing() {
    for documents in (0..=13).chain([24, 25]) {
        let (source, expected) = (file(0..documents), Vec::from_iter(0..documents));
        for size in [1, 2, 3, 4, 12, usize::MAX] {
            for spacing in [1, 2, 3, 5, 12, 100] {
                check_numbers(&source, &expected, size, spacing);
            }
        }
    }
}

#[test]
fn a_page_number_is_walked_to_from_the_nearer_end_by_sort_values() {
    let source = Watched::new(file(0..1005), 50);
    let pager = Pager::new(&source, 10).unwrap();
    for (number, positions, documents) in [(3, 20, 10), (40, 390, 10), (90, 105, 10), (101, 0, 5)] {
        assert_eq!(numbers(&pager.numbered(number).unwrap().page.hits)[0], (number - 1) * 10);
        assert_eq!((source.positions.take(), source.documents.take()), (positions, documents));
    }
}

#[test]
fn a_navigation_bar_takes_one_request_a_side() {
    let source = Watched::new(file(0..1000), 5000);
    let pager = Pager::new(&source, 10).unwrap();
    let page = pager.jump(Seek::First, 50).unwrap();
    source.requests.take();
    let nearby = pager.nearby(&page, 5).unwrap();
    assert_eq!((nearby.before.len(), nearby.after.len(), source.requests.take()), (5, 5, 2));
    assert_eq!(pager.nearby(&page, usize::MAX).unwrap().after.len(), 49);
    assert!(pager.nearby(&page, 0).unwrap().after.is_empty());
}

#[test]
fn impossible_numbers_are_errors() {
    let source = file(0..30);
    let pager = Pager::new(&source, 10).unwrap();
    assert_fails(pager.numbered(0), &Error::PageZero);
    for (seek, jump, possible) in
        [(Seek::First, -1, 0), (Seek::Last, 1, 0), (Seek::Last, i64::MIN, 2)]
    {
        let wanted = jump.unsigned_abs();
        assert_fails(pager.jump(seek, jump), &Error::TooFar { wanted, possible });
    }
    for spacing in [0, 10_001] {
        let built = PageIndex::build_with(&source, Some(spacing), |_| ());
        assert_fails(built, &Error::BadSpacing(10_000));
    }
}

#[test]
fn an_index_is_bound_to_its_sort() {
    let index = PageIndex::build(&file(0..3)).unwrap();
    let view = FileView::new("file", "n:desc".parse().unwrap());
    let other = view.open(Input::reader("file", &br#"{"id":1,"n":1}"#[..])).unwrap();
    assert_fails(index.accuracy(&other), &Error::ForeignIndex);
    assert_fails(Pager::new(other, 1).unwrap().indexed(&index, 1), &Error::ForeignIndex);
}

#[test]
fn a_stale_index_is_off_by_no_more_than_it_says_and_its_cursors_stay_exact() {
    let even = || (0..200).map(|n| n * 2);
    let index = PageIndex::build_with(&file(even()), Some(30), |_| ()).unwrap();
    assert_eq!(index.accuracy(&file(even())).unwrap(), Accuracy::Exact);

    let mut grown: Vec<_> = even().chain([1, 3, 101, 103, 105, 251, 399]).collect();
    grown.sort_unstable();
    let shrunk: Vec<_> = even().filter(|n| n % 100 != 4).collect();
    for (now, net_change) in [(grown, 7), (shrunk, -4)] {
        let pager = Pager::new(file(now.clone()), 10).unwrap();
        assert_eq!(index.accuracy(pager.source()).unwrap(), Accuracy::Stale { net_change });
        for number in 1..=20 {
            let mut page = pager.indexed(&index, number).unwrap().page;
            let mut seen = numbers(&page.hits);
            let offset = now.binary_search(&seen[0]).unwrap();
            assert!((offset as u64).abs_diff((number - 1) * 10) <= net_change.unsigned_abs());
            while let Some(next) = page.next {
                page = pager.at(&next).unwrap();
                seen.extend(numbers(&page.hits));
            }
            assert_eq!(seen, now[offset..]);
        }
    }

    let swapped = file(even().skip(1).chain([7]));
    assert_eq!(index.accuracy(&swapped).unwrap(), Accuracy::Stale { net_change: 0 });
    let emptied = Pager::new(file(0..5), 10).unwrap();
    assert_fails(emptied.indexed(&index, 11), &Error::Vanished(11));
}
