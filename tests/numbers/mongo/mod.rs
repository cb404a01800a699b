//! Collections on a real MongoDB.

mod access;
mod commands;
mod diff;
mod export;
mod indexes;
mod live;
mod types;

use std::sync::atomic::{AtomicUsize, Ordering};

use tiebreak::{
    mongo::{
        CollectionSource,
        driver::{
            bson::{Bson, Document, doc},
            sync::{Client, Collection, Database},
        },
    },
    paging::Result,
};

use crate::support::{Run, provided, tiebreak};

/// A database of one test's own, with the collection `c`.
pub struct Shop {
    pub url: String,
    pub database: Database,
    pub collection: Collection<Document>,
}

impl Shop {
    pub fn new() -> Option<Self> {
        static SHOPS: AtomicUsize = AtomicUsize::new(0);
        let server = provided("TIEBREAK_TEST_MONGODB")?;
        let name = format!(
            "tiebreak-test-{}-{}",
            std::process::id(),
            SHOPS.fetch_add(1, Ordering::Relaxed)
        );
        let database = Client::with_uri_str(&server).unwrap().database(&name);
        let url = format!("{}/{name}", server.trim_end_matches('/'));
        Some(Self { url, collection: database.collection("c"), database })
    }

    pub fn with(documents: impl IntoIterator<Item = Document>) -> Option<Self> {
        Self::new().inspect(|shop| shop.insert(documents))
    }

    /// The `_id` is the `n`, and `a` ties heavily.
    pub fn numbered(count: i32) -> Option<Self> {
        Self::with((0..count).map(|n| doc! {"_id": n, "n": n, "a": n % 3, "even": n % 2 == 0}))
    }

    pub fn insert(&self, documents: impl IntoIterator<Item = Document>) {
        self.collection.insert_many(documents).run().unwrap();
    }

    #[track_caller]
    pub fn run(&self, command: Document) -> Document {
        self.database.run_command(command).run().unwrap()
    }

    pub fn index(&self, name: &str, keys: Document, mut options: Document) {
        options.extend(doc! {"name": name, "key": keys});
        self.run(doc! {"createIndexes": "c", "indexes": [options]});
    }

    pub fn try_open(&self, name: &str, filter: Document, sort: &str) -> Result<CollectionSource> {
        CollectionSource::open(&self.database, name, filter.into(), sort.parse().unwrap())
    }

    #[track_caller]
    pub fn open(&self, filter: Document, sort: &str) -> CollectionSource {
        self.try_open("c", filter, sort).unwrap()
    }

    /// The `n`s, as the server sorts them in memory in one request.
    pub fn sorted(&self, filter: Document, sort: Document) -> Vec<u64> {
        let stages = [
            doc! {"$match": filter},
            doc! {"$_internalInhibitOptimization": {}},
            doc! {"$sort": sort},
        ];
        let found = self.collection.aggregate(stages).run().unwrap();
        found
            .map(|document| document.unwrap().get("n").and_then(Bson::as_i32).unwrap() as u64)
            .collect()
    }

    pub fn tiebreak(&self, command: &str, flags: &[&str]) -> Run {
        tiebreak(&[&[command, &self.url, "--collection", "c"], flags].concat())
    }
}

impl Drop for Shop {
    fn drop(&mut self) {
        let _ = self.database.run_command(doc! {"dropAllUsersFromDatabase": 1}).run();
        let _ = self.database.drop().run();
    }
}

#[track_caller]
pub fn assert_fails<T: std::fmt::Debug>(result: Result<T>, saying: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(saying), "{message}");
}
