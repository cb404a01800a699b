//! The checkpoint of a resumable export. `docs/reference/formats.md` gives the layout.
//!
//! Its first members say which export it belongs to and how much of the working files is done. The
//! others are the reader's [`Progress`].

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use twox_hash::XxHash3_64;

use super::lines::Lines;
use crate::paging::Binding;

const NEWEST_VERSION: u64 = 2;

/// How far a reader has come, and what the source was like when the first run started.
pub(crate) trait Progress: Clone + Send + Serialize + DeserializeOwned {
    /// The version of the checkpoint format that first held it.
    const VERSION: u64 = 1;

    /// Whether the reader can meet a document again. It must then give its lines
    /// [identities](super::lines::Chunk::identify_last), and the last line of each is kept.
    const CAN_REPEAT: bool = false;

    /// The number of documents when the first run started, if they were counted.
    fn counted(&self) -> Option<u64>;

    /// Why an export that would start as `self` cannot go on from an earlier run of its job.
    fn obstacle_to_resuming(&self, earlier: &Self) -> Option<&'static str>;
}

/// For a reader that cannot be resumed.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct NoProgress {
    pub counted: Option<u64>,
}

impl Progress for NoProgress {
    fn counted(&self) -> Option<u64> {
        self.counted
    }

    fn obstacle_to_resuming(&self, _: &Self) -> Option<&'static str> {
        Some("this export cannot be resumed exactly")
    }
}

/// A digest of all that decides which lines an export has.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Job(String);

impl Job {
    pub fn new(parts: impl IntoIterator<Item = Vec<u8>>, lines: Lines) -> Self {
        let Binding(digest) = Binding::of(parts.into_iter().chain([lines.as_str().into()]));
        Self(hex(digest))
    }

    pub(super) fn with(self, parts: &[String]) -> Self {
        Self(hex(Binding::of([&self.0].into_iter().chain(parts).cloned()).0))
    }
}

pub(super) fn hex(digest: [u8; 6]) -> String {
    digest.map(|byte| format!("{byte:02x}")).concat()
}

#[derive(Serialize, Deserialize)]
pub(super) struct Checkpoint<P> {
    pub version: u64,
    pub job: Job,
    pub documents: u64,
    pub bytes: u64,
    pub xxh3: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ids_xxh3: Option<String>,
    #[serde(flatten)]
    pub progress: P,
}

impl<P: Serialize> Checkpoint<P> {
    pub fn to_line(&self) -> serde_json::Result<String> {
        let mut json = serde_json::to_value(self)?;
        json["checksum"] = checksum(&mut json).into();
        Ok(format!("{json}\n"))
    }
}

/// A damaged number or cursor can still be valid JSON, and would make the export skip documents.
pub(crate) fn checksum(members: &mut Value) -> String {
    members.sort_all_objects();
    format!("{:016x}", XxHash3_64::oneshot(members.to_string().as_bytes()))
}

impl<P: DeserializeOwned> Checkpoint<P> {
    /// The checkpoint in `text`, or why `job` cannot use it.
    pub fn parse(text: &[u8], job: &Job) -> Result<Self, &'static str> {
        const DAMAGED: &str = "the checkpoint is damaged";
        let mut json: Value = serde_json::from_slice(text).map_err(|_| DAMAGED)?;
        if json["version"].as_u64().is_some_and(|version| version > NEWEST_VERSION) {
            return Err("the checkpoint is from a later release");
        }
        if json["job"].as_str().is_some_and(|other| other != job.0) {
            return Err(
                "the checkpoint is for another source, query, sort, part, strategy or kind of line",
            );
        }
        // Release 0.1 wrote no checksum.
        let stored = json.as_object_mut().and_then(|members| members.remove("checksum"));
        if stored.is_some_and(|stored| stored != checksum(&mut json)) {
            return Err(DAMAGED);
        }
        Self::deserialize(json).map_err(|_| DAMAGED)
    }
}
