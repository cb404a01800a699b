//! Random data, sorts and page sizes, against a plain sort in memory. The seeds are fixed.

use fastrand::Rng;
use tiebreak::{
    Input,
    audit::Auditor,
    cluster::IndexAudit,
    paging::{FileView, Query, TieOrder},
};

use crate::{
    model::{self, Document, Sort},
    support::{Site, each_server},
    walking::{both_ways, create, named, numbers, open, put, search},
};

/// In several refreshes, so that each shard has several segments.
fn index(site: &Site, documents: &[Document], has_keys: bool) {
    create(site, "", 3, model::TYPES);
    for some in documents.chunks(40) {
        put(site, "", some.iter().map(|document| named(document.n, &document.text, has_keys)));
    }
}

fn file(documents: &[Document]) -> Input<'static> {
    let text: String = documents.iter().map(|document| format!("{}\n", document.text)).collect();
    Input::reader("random", std::io::Cursor::new(text))
}

fn view(sort: &Sort) -> FileView {
    FileView::new("random", sort.text().parse().unwrap()).id_fields(["n"])
}

fn walks_on_a_server(seed: u64, has_keys: bool, order: TieOrder, rounds: usize) {
    each_server(|site| {
        let mut random = Rng::with_seed(seed);
        let documents = model::documents(&mut random, 110, 3);
        index(site, &documents, has_keys);
        for _ in 0..rounds {
            let (sort, (query, matches)) = (Sort::random(&mut random), model::query(&mut random));
            let size = random.usize(5..40);
            println!("{} at {size} a page, {query}", sort.text());
            let search = search(site, &sort.text()).query(Query::new(query).unwrap());
            let expected = sort.apply(documents.iter().filter(|document| matches(document)));
            for hits in both_ways(open(site, search.tie_order(order.clone())), size) {
                let mut found = numbers(&hits);
                if !has_keys {
                    // Ties may come in any order, so each run of them is put in the model's.
                    let rank = |n: &u64| sort.rank(&documents[*n as usize]);
                    for run in found.chunk_by_mut(|one, other| rank(one) == rank(other)) {
                        run.sort_by_key(|n| expected.iter().position(|each| each == n));
                    }
                }
                assert_eq!(found, expected);
            }
        }
    });
}

#[test]
fn a_stamped_index_pages_as_a_sort_in_memory_does() {
    walks_on_a_server(1, true, TieOrder::Fields, 12);
}

#[test]
fn an_unstamped_index_pages_as_a_sort_in_memory_does() {
    walks_on_a_server(2, false, TieOrder::Fields, 10);
}

#[test]
fn the_script_alone_pages_as_a_sort_in_memory_does() {
    walks_on_a_server(3, false, TieOrder::Identity, 4);
}

#[test]
fn a_file_pages_as_a_sort_in_memory_does() {
    let mut random = Rng::with_seed(4);
    for _ in 0..100 {
        let count = random.u64(30..150);
        let documents = model::documents(&mut random, count, 3);
        let (sort, (query, matches)) = (Sort::random(&mut random), model::query(&mut random));
        let source = view(&sort).query(Query::new(query).unwrap()).open(file(&documents)).unwrap();
        let expected = sort.apply(documents.iter().filter(|document| matches(document)));
        for hits in both_ways(source, random.usize(1..40)) {
            assert_eq!(numbers(&hits), expected, "{}", sort.text());
        }
    }
}

#[test]
fn the_audit_of_a_file_loses_what_a_plain_walk_does() {
    let mut random = Rng::with_seed(5);
    for _ in 0..100 {
        let documents = model::documents(&mut random, 150, 3);
        let (sort, size) = (Sort::random(&mut random), random.usize(1..40));
        let found =
            Auditor::new(size as u64).unwrap().files(&view(&sort), file(&documents)).unwrap();
        assert_eq!(found.audit.lost, sort.loss(&documents, size), "{} at {size}", sort.text());
    }
}

#[test]
fn the_audit_of_an_index_loses_what_a_plain_walk_does_by_either_method() {
    for most_values in [1, 3] {
        each_server(|site| {
            let mut random = Rng::with_seed(6);
            let documents = model::documents(&mut random, 150, most_values);
            index(site, &documents, false);
            for _ in 0..8 {
                let (sort, size) = (Sort::random(&mut random), random.usize(1..40));
                let (source, auditor) =
                    (open(site, search(site, &sort.text())), Auditor::new(size as u64));
                let found = IndexAudit::run(&source, &auditor.unwrap(), &[]).unwrap();
                assert_eq!(
                    found.audit.lost,
                    sort.loss(&documents, size),
                    "{} at {size}",
                    sort.text()
                );
                assert_eq!(found.walked_because.is_some(), most_values > 1, "{found:?}");
            }
        });
    }
}
