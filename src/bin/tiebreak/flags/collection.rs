//! Opening a MongoDB collection.

use anyhow::Context;
use tiebreak::{
    mongo::{self, CollectionSource, Filter},
    paging::Sort,
};

use crate::{flags::connection::ConnectionFlags, ui::terminal::inform};

pub fn open(
    url: &str,
    name: Option<&str>,
    query: Option<&str>,
    sort: Sort,
    flags: &ConnectionFlags,
) -> anyhow::Result<CollectionSource> {
    let name = name.context("a MongoDB source needs --collection NAME")?;
    let filter: Filter = query.map(str::parse).transpose()?.unwrap_or_default();
    let database = mongo::connect(url, flags.login_for(url)?)?;
    let source = CollectionSource::open(&database, name, filter, sort)?;
    if source.index_name().is_none() {
        let advice = source.missing_index().map(|missing| format!("; create one with {missing}"));
        inform(format_args!(
            "no index fits, so each page reads every match{}",
            advice.unwrap_or_default()
        ));
    }
    Ok(source)
}
