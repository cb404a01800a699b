//! `tiebreak report`: its counts, its statistics and its advice.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::json;
use tiebreak::{
    Analyser, Builtin, Enricher, Hasher, Layout, Scheme,
    analyser::{
        Limits,
        chance::{expected_collisions, odds_of_any_collision, p_value},
    },
};

use crate::support::{Folder, Run, row};

fn report(ids: &str, flags: &[&str]) -> Run {
    Folder::with("ids.txt", ids).run(&[&["report", "ids.txt"], flags].concat())
}

/// The low bits of a sound hash, to have groups of every size among few ids.
#[derive(Clone, Copy)]
struct Narrow(u32);

impl Hasher for Narrow {
    fn name(&self) -> &str {
        "narrow"
    }
    fn bits(&self) -> u32 {
        self.0
    }
    fn hash(&self, id: &str) -> u128 {
        Builtin::Xxh64.hash(id) % (1 << self.0)
    }
}

#[test]
fn every_figure_agrees_with_a_plain_hash_map() {
    let mut random = fastrand::Rng::with_seed(1);
    // With few bits some hashes are very common, and with little memory the tables overflow.
    for (count, bits, memory) in [
        (1, 8, None),
        (300, 4, None),
        (40_000, 16, None),
        (100_000, 24, None),
        (60_000, 3, None),
        (60_000, 9, Some(1)),
        (20_000, 15, Some(1)),
    ] {
        let ids: Vec<String> = (0..count).map(|_| random.u32(..2 * count).to_string()).collect();
        let (mut seen, mut groups, mut so_far) = (HashSet::new(), HashMap::new(), vec![0]);
        for id in ids.iter().filter(|&id| seen.insert(id)) {
            groups.entry(Narrow(bits).hash(id)).or_insert_with(Vec::new).push(id.as_str());
            so_far.push((so_far.len() - groups.len()) as u64);
        }
        let mut sizes = BTreeMap::new();
        for group in groups.values().filter(|group| group.len() > 1) {
            *sizes.entry(group.len() as u64).or_insert(0) += 1;
        }

        let analyser = Analyser::default().limits(Limits::default().memory(memory));
        let report = analyser.hasher(Narrow(bits)).analyse_ids(&ids).unwrap();
        let row = &report.hashers[0];
        assert_eq!(report.distinct_ids, seen.len() as u64);
        assert_eq!(report.repeats, (ids.len() - seen.len()) as u64);
        assert_eq!(row.collisions, so_far[seen.len()]);
        let first = so_far.iter().position(|&collisions| collisions > 0);
        assert_eq!(row.ids_before_first_collision, first.map(|ids| ids as u64 - 1));
        assert!(row.curve.iter().all(|point| point.collisions == so_far[point.ids as usize]));
        let bars = row.group_sizes.iter().map(|bar| (bar.size, bar.groups));
        assert_eq!(bars.collect::<BTreeMap<_, _>>(), sizes);
        let largest = row.largest_groups.first().map(|group| group.size);
        assert_eq!(largest, sizes.keys().last().copied());
        for group in &row.largest_groups {
            let members = &groups[&Narrow(bits).hash(&group.ids[0].id)];
            assert!(group.ids.iter().map(|one| &one.id).eq(members.iter().take(4)));
        }
    }
}

/// A hasher that only works in batches.
struct Batched;

impl Hasher for Batched {
    fn name(&self) -> &str {
        "batched"
    }
    fn bits(&self) -> u32 {
        8
    }
    fn hash(&self, _: &str) -> u128 {
        panic!("an id was hashed alone")
    }
    fn hash_batch(&self, ids: &[&str], hashes: &mut [u128]) {
        assert_eq!(ids.len(), hashes.len());
        hashes.iter_mut().zip(ids).for_each(|(hash, id)| *hash = id.len() as u128);
    }
}

#[test]
fn the_analyser_and_the_enricher_hash_in_batches() {
    let analyser = Analyser::default().hasher(Batched).hasher(Batched);
    let report = analyser.analyse_ids(["a", "b", "cc"]).unwrap();
    assert_eq!([report.hashers[0].collisions, report.hashers[1].collisions], [1, 1]);

    let scheme = Scheme::builder().hasher(Batched).layout(Layout::Single).build().unwrap();
    let mut output = Vec::new();
    Enricher::new(scheme).stamp_stream(&b"{\"id\":\"abc\"}\n"[..], &mut output).unwrap();
    assert_eq!(output, b"{\"id\":\"abc\",\"tiebreak\":3}\n");
}

/// The answers are from Python's `decimal` module, at 120 digits.
#[test]
fn the_statistics_keep_their_digits_however_small() {
    let cases = [
        (expected_collisions(2, 128), 2.93873588e-39),
        (expected_collisions(500_000, 32), 2.91026429e1),
        (expected_collisions(1_000_000, 104), 2.46518786e-20),
        (expected_collisions(10_000_000_000, 32), 6.12362307e9),
        (expected_collisions(2_000_000_000, 32), 4.01068994e8),
        (expected_collisions(1_000_000_000_000, 104), 2.46519033e-8),
        (odds_of_any_collision(2, 128), 2.93873588e-39),
        (odds_of_any_collision(77_163, 32), 4.99999891e-1),
        (odds_of_any_collision(1_000_000, 104), 2.46518786e-20),
        (odds_of_any_collision(1_000_000_000, 64), 2.67410089e-2),
        (odds_of_any_collision(1_000_000_000_000, 104), 2.46519030e-8),
        (p_value(1, 1e-20), 1.00000000e-20),
        (p_value(1, 1e-30), 1.00000000e-30),
        (p_value(2, 1e-17), 5.00000000e-35),
        (p_value(28, 29.1), 6.05674707e-1),
        (p_value(50, 29.1), 2.67960569e-4),
        (p_value(372, 29.1), 3.95007888e-265),
    ];
    for (index, (computed, exact)) in cases.into_iter().enumerate() {
        assert!((computed / exact - 1.0).abs() < 1e-6, "case {index}: {computed:e}, not {exact:e}");
    }
}

#[test]
fn the_report_has_every_hasher_and_both_layouts() {
    let found = report("Aa\nBB\nlonger\nAa\n", &["--json"]).succeeds().json();
    assert_eq!([&found["records"], &found["distinct_ids"], &found["repeats"]], [4, 3, 1]);
    assert_eq!(found["id_bytes"], json!({"min": 2, "median": 2, "mean": 3.0, "max": 6}));
    assert_eq!(found["repeat_examples"][0]["locations"][1], json!({"input": "ids.txt", "line": 4}));
    assert_eq!(found["hashers"].as_array().unwrap().len(), 12);
    assert_eq!([&row(&found, "pair")["bits"], &row(&found, "single")["bits"]], [104, 52]);
    assert_eq!(row(&found, "java")["verdict"], "worse_than_chance");
    assert_eq!(row(&found, "xxh32")["verdict"], "as_chance_predicts");
    assert_eq!(found["advice"]["next"], "make_ids_unique");
}

#[test]
fn having_no_collision_yet_makes_no_hasher_safe() {
    let found = report("1\n2\n3\n", &["--json"]).succeeds().json();
    let safe = found["hashers"].as_array().unwrap().iter().filter(|row| row["safe"] == true);
    let safe: Vec<_> = safe.map(|row| &row["name"]).collect();
    assert_eq!(safe, ["xxh64", "murmur3-128", "xxh3-128", "sha256", "pair"]);
}

#[test]
fn a_projection_gives_the_odds_and_the_advice_follows_them() {
    let found = report("1\n", &["--json", "--project", "1e12"]).succeeds().json();
    let odds = row(&found, "pair")["projected"]["odds_of_any"].as_f64().unwrap();
    assert_eq!(format!("{odds:.2e}"), "2.47e-8");
    assert!(found["advice"]["text"].as_str().unwrap().contains("Use the default key"));
    assert!(report("1\n", &["--project", "1e19"]).text().contains("Even the default key"));
}

#[test]
fn only_check_turns_a_finding_into_exit_1() {
    report("Aa\nBB\n", &[]).succeeds();
    report("Aa\nBB\n", &["--check"]).ends(1, &[]);
    report("Aa\nBB\n", &["--check", "--hash", "pair,xxh32"]).succeeds();
    report("Aa\nAa\n", &["--check", "--hash", "pair"]).ends(1, &[]);
    report("a\nb\0\n", &["--check", "--rejects", "bad"]).ends(1, &[]);
}

#[test]
fn the_suggested_command_runs_whatever_the_names_hold() {
    let (name, field) = ("it's $(touch x) \u{1b}.csv", "-order `id`");
    let folder = Folder::with(name, format!("{field};n\n1;2\n"));
    let found = folder.run(&["report", name, &format!("--id={field}"), "--json"]).succeeds().json();
    let command = found["next_command"].as_str().unwrap().replacen("tiebreak", "\"$0\"", 1);
    folder.shell(&command).ends(0, &["1 stamped"]);
    assert_eq!(folder.names(), [name.to_owned(), format!("stamped-{name}")]);
}
