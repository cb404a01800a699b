//! Random documents and sorts, and their order by a plain sort in memory.

use std::cmp::Ordering;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::key;

pub const TYPES: &str = "n:long word:keyword big:long small:integer real:double flag:boolean";

/// Few values each, so that ties abound. They are in ascending order, so their places compare as
/// they do.
const FIELDS: [(&str, &[&str]); 5] = [
    ("word", &[r#""""#, r#""A""#, r#""a""#, r#""a b""#, r#""é\"""#, r#""\uffee""#, r#""😀""#]),
    (
        "big",
        &[
            "-9223372036854775807",
            "0",
            "9007199254740992",
            "9007199254740993",
            "9223372036854775806",
        ],
    ),
    ("small", &["-1", "0", "7"]),
    ("real", &["-1e300", "-0.5", "0.1", "0.30000000000000004", "0.3000000000000001", "2"]),
    ("flag", &["false", "true"]),
];

pub struct Document {
    pub n: u64,
    pub text: String,
    /// For each field, the places of its values.
    places: Vec<Vec<usize>>,
}

pub fn documents(random: &mut Rng, count: u64, most_values: usize) -> Vec<Document> {
    let document = |n| {
        let (mut text, mut places) = (format!(r#"{{"n":{n}"#), Vec::new());
        for (name, values) in FIELDS {
            let how_many = [0, 1, 1, 1, most_values][random.usize(..5)];
            let chosen: Vec<_> = (0..how_many).map(|_| random.usize(..values.len())).collect();
            let list = chosen.iter().map(|&place| values[place]).collect::<Vec<_>>().join(",");
            text += &match (how_many, random.usize(..3)) {
                (0, 0) => String::new(),
                (0, 1) => format!(r#","{name}":null"#),
                (1, 0 | 1) => format!(r#","{name}":{list}"#),
                _ => format!(r#","{name}":[{list}]"#),
            };
            places.push(chosen);
        }
        Document { n, text: text + "}", places }
    };
    (0..count).map(document).collect()
}

/// Fields by number, and whether each descends.
pub struct Sort(Vec<(usize, bool)>);

impl Sort {
    pub fn random(random: &mut Rng) -> Self {
        let mut fields: Vec<_> = (0..FIELDS.len()).map(|field| (field, random.bool())).collect();
        random.shuffle(&mut fields);
        fields.truncate(random.usize(1..=3));
        Self(fields)
    }

    pub fn text(&self) -> String {
        let part = |&(field, descends): &(usize, bool)| {
            format!("{}:{}", FIELDS[field].0, if descends { "desc" } else { "asc" })
        };
        self.0.iter().map(part).collect::<Vec<_>>().join(",")
    }

    /// The lowest value counts ascending and the highest descending. Missing is last in both.
    pub fn rank(&self, document: &Document) -> Vec<i64> {
        let rank = |&(field, descends): &(usize, bool)| {
            let places = document.places[field].iter().map(|&place| place as i64);
            places.map(|place| if descends { -place } else { place }).min().unwrap_or(i64::MAX)
        };
        self.0.iter().map(rank).collect()
    }

    /// The `n`s in this order, with ties in the order of their keys.
    pub fn apply<'a>(&self, documents: impl IntoIterator<Item = &'a Document>) -> Vec<u64> {
        let mut sorted: Vec<_> = documents.into_iter().collect();
        sorted.sort_by_cached_key(|each| (self.rank(each), key(&each.n.to_string())[0].as_i64()));
        sorted.iter().map(|document| document.n).collect()
    }

    /// How many documents a walk by plain `search_after` never sees.
    pub fn loss(&self, documents: &[Document], size: usize) -> u64 {
        let mut left: Vec<_> = documents.iter().map(|document| self.rank(document)).collect();
        left.sort();
        let mut seen = 0;
        while let Some(last) = left.iter().take(size).next_back().cloned() {
            seen += left.len().min(size);
            left.retain(|rank| rank.cmp(&last) == Ordering::Greater);
        }
        (documents.len() - seen) as u64
    }
}

/// A query, and whether a document matches it.
pub fn query(random: &mut Rng) -> (Value, fn(&Document) -> bool) {
    match random.usize(..4) {
        0 => (json!({"range": {"n": {"gte": 20}}}), |document| document.n >= 20),
        1 => (json!({"bool": {"must_not": {"term": {"small": 7}}}}), |document| {
            !document.places[2].contains(&2)
        }),
        _ => (json!({"match_all": {}}), |_| true),
    }
}
