//! The indices behind a name.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Index;
use crate::{
    cluster::{
        Client, Error, Refusal, Request, Result,
        error::{CLOSED, existing},
    },
    paging::source::USUAL_WINDOW,
    text::quoted,
};

/// An index, an alias, a pattern or a data stream, as it was when it was read.
pub(in crate::cluster) struct Target {
    pub name: String,
    /// In the order of their names, and never empty.
    pub indices: Vec<Index>,
}

impl Target {
    /// As [`get`](Self::get), but gives `None` if nothing has the name.
    pub fn find(client: &Client, name: &str) -> Result<Option<Self>> {
        match Self::get(client, name) {
            Err(Error::NoSuchIndex(_)) => Ok(None),
            target => target.map(Some),
        }
    }

    /// Fails if an index is closed, because a search of a pattern would leave it out with no error.
    pub fn get(client: &Client, name: &str) -> Result<Self> {
        let target = Self::including_closed(client, name)?;
        let closed = target.indices.iter().filter(|index| is_closed(client, index));
        let indices: Vec<_> = closed.map(|index| index.name.clone()).collect();
        if indices.is_empty() {
            Ok(target)
        } else {
            Err(Error::Closed { name: target.name, indices })
        }
    }

    /// As [`get`](Self::get), for work that reads no documents.
    pub fn including_closed(client: &Client, name: &str) -> Result<Self> {
        Self::read(client, name, Self::request(name)?)
    }

    /// Creates an index. Without a body, its template applies just as it would to a first write.
    pub fn create(client: &Client, name: &str, body: Option<&Value>) -> Result<()> {
        let request = Request::put(&[name]);
        let Err(refused) = client.change(&match body {
            Some(body) => request.json(body),
            None => request,
        }) else {
            return Ok(());
        };
        // A name whose template is for data streams can be nothing else.
        let may_be_stream = refused.is_kind("illegal_argument_exception");
        if may_be_stream && client.change(&Request::put(&["_data_stream", name])).is_ok() {
            return Ok(());
        }
        Err(refused)
    }

    /// Reads the settings alone, which is cheap enough to repeat before each batch.
    pub(super) fn without_mappings(client: &Client, name: &str) -> Result<Self> {
        Self::read(client, name, Self::request(name)?.parameter("filter_path", "*.settings"))
    }

    fn request(name: &str) -> Result<Request> {
        if name.is_empty() || name.starts_with('_') || name == "." || name == ".." {
            let message = format!("{} cannot be the name of an index", quoted(name));
            return Err(Error::Settings(message));
        }
        Ok(Request::get(&[name])
            .parameter("flat_settings", true)
            .parameter("expand_wildcards", "open,closed"))
    }

    fn read(client: &Client, name: &str, request: Request) -> Result<Self> {
        let by_name: BTreeMap<String, Index> = existing(client.send(&request), name)?.json()?;
        let mut indices = Vec::new();
        for (name, mut index) in by_name {
            index.name = name;
            indices.push(index);
        }
        let name = name.to_owned();
        if indices.is_empty() { Err(Error::NoSuchIndex(name)) } else { Ok(Self { name, indices }) }
    }

    pub fn index(&self, name: &str) -> Option<&Index> {
        let at = self.indices.binary_search_by(|index| index.name.as_str().cmp(name));
        at.ok().map(|at| &self.indices[at])
    }

    /// The most hits that one search may ask for: the least `index.max_result_window`.
    pub fn window(&self) -> usize {
        self.indices.iter().map(Index::window).min().unwrap_or(USUAL_WINDOW)
    }

    /// Whether the name is that of an index, so that no other can come to stand behind it.
    pub fn is_one_index(&self) -> bool {
        self.index(&self.name).is_some()
    }

    pub fn refuse(&self, reason: Refusal) -> Error {
        Error::Refused { index: self.name.clone(), reason }
    }
}

/// Closing an index leaves a setting behind, so only an index with that setting needs a request.
fn is_closed(client: &Client, index: &Index) -> bool {
    let count = || client.count(&index.name, &json!({"match_none": {}}));
    index.is_on("index.verified_before_close") && count().is_err_and(|error| error.is_kind(CLOSED))
}
