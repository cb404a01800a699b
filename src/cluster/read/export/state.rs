//! The state file of an export of changes. `docs/reference/formats.md` gives the layout.

use std::{
    collections::BTreeMap,
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::shards::Shard;
use crate::{
    OutputFile,
    cluster::index::Index,
    export::{
        Error, Result,
        reader::{Job, checksum},
    },
    text::quoted,
};

const VERSION: u64 = 1;

/// How far each shard has been exported.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct State {
    version: u64,
    job: Job,
    indices: BTreeMap<String, IndexState>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct IndexState {
    uuid: String,
    /// Milliseconds since 1970.
    created: u64,
    /// The `filter` and `search_routing` of the alias that is exported, which choose the documents.
    alias: Value,
    /// In the order of their numbers.
    shards: Vec<ShardState>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct ShardState {
    history_uuid: Option<String>,
    /// The last sequence number that has been exported.
    end: i64,
}

impl State {
    /// The state after an export of `name` up to the global checkpoints of `shards`.
    pub fn new(job: Job, name: &str, indices: &[Index], shards: &[Shard]) -> Self {
        let state_of = |index: &Index| {
            let alias = index.aliases.get(name).unwrap_or(&Value::Null);
            let shards = shards.iter().filter(|shard| shard.index == index.name);
            let shards = shards.map(|shard| ShardState {
                history_uuid: shard.history_uuid.clone(),
                end: shard.global_checkpoint,
            });
            IndexState {
                uuid: index.setting("index.uuid").unwrap_or_default().to_owned(),
                created: index.creation_date(),
                alias: json!([alias["filter"], alias["search_routing"]]),
                shards: shards.collect(),
            }
        };
        let indices = indices.iter().map(|index| (index.name.clone(), state_of(index)));
        Self { version: VERSION, job, indices: indices.collect() }
    }

    /// The last exported number of a shard, or -1 if its index is new.
    pub fn end_of(&self, shard: &Shard) -> i64 {
        self.shard(shard).map_or(-1, |state| state.end)
    }

    fn shard(&self, shard: &Shard) -> Option<&ShardState> {
        self.indices.get(&shard.index)?.shards.get(shard.number as usize)
    }

    pub fn indices_not_in<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a str> {
        self.indices.keys().filter(|name| !other.indices.contains_key(*name)).map(String::as_str)
    }

    /// Why the numbers of a shard no longer stand for the writes that were exported.
    fn rewritten_history(&self, shards: &[Shard]) -> Option<String> {
        shards.iter().find_map(|shard| {
            let index = self.indices.get(&shard.index)?;
            let is_continued = |state: &ShardState| {
                state.history_uuid == shard.history_uuid && state.end <= shard.max_seq_no
            };
            if index.uuid != shard.index_uuid {
                Some(format!("{} was replaced by another index", quoted(&shard.index)))
            } else if !self.shard(shard).is_some_and(is_continued) {
                Some(format!("{} was restored, or has lost writes", quoted(&shard.index)))
            } else {
                None
            }
        })
    }

    /// Why `next`, whose indices are `indices`, does not have the same documents behind its name.
    /// Old indices may expire, and new ones may join.
    fn other_documents(&self, next: &Self, indices: &[Index]) -> Option<String> {
        for (name, then) in &self.indices {
            let successor = indices.iter().find(|index| {
                !self.indices.contains_key(&index.name)
                    && index.setting("index.resize.source.uuid") == Some(&then.uuid)
            });
            let is_outlived = || {
                let mut staying =
                    self.indices.iter().filter(|(other, _)| next.indices.contains_key(*other));
                staying.any(|(_, other)| other.created >= then.created)
            };
            let change = match (next.indices.get(name), successor) {
                (_, Some(new)) => format!("was shrunk, split or cloned into {}", quoted(&new.name)),
                (Some(now), _) if now.alias != then.alias => {
                    "has another filter or routing in its alias".to_owned()
                }
                (None, _) if !is_outlived() => {
                    "was deleted or replaced, with whatever was last written to it".to_owned()
                }
                _ => continue,
            };
            return Some(format!("{} {change}", quoted(name)));
        }
        None
    }

    fn parse(text: &[u8]) -> Result<Self, &'static str> {
        const DAMAGED: &str = "it is damaged, or is not the state of an export";
        let mut json: Value = serde_json::from_slice(text).map_err(|_| DAMAGED)?;
        if json["version"].as_u64().is_some_and(|version| version > VERSION) {
            return Err("it is from a later release");
        }
        let stored = json.as_object_mut().and_then(|members| members.remove("checksum"));
        if stored.is_none_or(|stored| stored != checksum(&mut json)) {
            return Err(DAMAGED);
        }
        Self::deserialize(json).map_err(|_| DAMAGED)
    }

    fn to_line(&self) -> String {
        let mut json = json!(self);
        json["checksum"] = checksum(&mut json).into();
        json.sort_all_objects();
        format!("{json}\n")
    }
}

/// The file, and the state that it holds.
#[derive(Debug)]
pub(super) struct StateFile {
    path: PathBuf,
    state: Option<State>,
    /// The state file itself is replaced at each save, so another one carries the lock.
    _lock: File,
}

impl StateFile {
    pub fn open(path: &Path) -> Result<Self> {
        let failed = |cause| Error::StateFile { path: path.to_owned(), cause };
        let lock_path = path.with_added_extension("lock");
        let lock = File::options().append(true).create(true).open(lock_path).map_err(failed)?;
        // A file system without locks is no reason to refuse.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::Busy(path.to_owned()));
        }
        let text = match fs::read(path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Vec::new(),
            read => read.map_err(failed)?,
        };
        let mut file = Self { path: path.to_owned(), state: None, _lock: lock };
        if crate::output::is_compressed(path) {
            return Err(failed(io::Error::other("its name is that of a compressed file")));
        }
        if !text.is_empty() {
            file.state = Some(State::parse(&text).map_err(|reason| file.unusable(reason))?);
        }
        Ok(file)
    }

    /// The stored state, if there is one. It fails unless an export can lead from there to `next`.
    pub fn state_to_continue(
        &self,
        next: &State,
        indices: &[Index],
        shards: &[Shard],
    ) -> Result<Option<&State>> {
        let Some(state) = &self.state else { return Ok(None) };
        if state.job != next.job {
            return Err(self.unusable("it is for another index, query or choice of fields"));
        }
        self.check_history(state, shards)?;
        state.other_documents(next, indices).map_or(Ok(Some(state)), |why| Err(self.unusable(why)))
    }

    pub fn check_history(&self, state: &State, shards: &[Shard]) -> Result<()> {
        state.rewritten_history(shards).map_or(Ok(()), |why| Err(self.unusable(why)))
    }

    pub fn save(&mut self, state: State) -> Result<()> {
        if self.state.as_ref() == Some(&state) {
            return Ok(());
        }
        let write = || {
            let mut file = OutputFile::create(&self.path)?;
            file.write_all(state.to_line().as_bytes())?;
            file.commit()
        };
        write().map_err(|cause| Error::StateFile { path: self.path.clone(), cause })?;
        self.state = Some(state);
        Ok(())
    }

    fn unusable(&self, reason: impl Into<String>) -> Error {
        Error::State { path: self.path.clone(), reason: reason.into() }
    }
}

#[cfg(test)]
mod tests {
    use super::State;

    const VERSION_1: &str = concat!(
        r#"{"checksum":"0122c7ba993ff35d","indices":{"orders":{"alias":[null,null],"created":1700000000000,"#,
        r#""shards":[{"end":41,"history_uuid":"h0"},{"end":-1,"history_uuid":null}],"uuid":"u"}},"#,
        r#""job":"0123456789ab","version":1}"#,
        "\n"
    );

    #[test]
    fn version_1_is_read_and_written_as_it_was_and_damage_shows() {
        let state = State::parse(VERSION_1.as_bytes()).unwrap();
        assert_eq!(state.indices["orders"].shards[0].end, 41);
        assert_eq!(state.to_line(), VERSION_1);
        let fault = |from, to| State::parse(VERSION_1.replace(from, to).as_bytes()).unwrap_err();
        assert!(fault(":41", ":47").contains("damaged"));
        assert!(fault(r#""version":1"#, r#""version":2"#).contains("later release"));
    }
}
