//! Opening a MongoDB collection, and wording what is found there.

use anyhow::Context;
use tiebreak::{
    mongo::{self, CollectionAudit, CollectionSource, Filter},
    paging::Sort,
    text::quoted,
};

use super::audit::{shown, ties_under};
use crate::{cluster::connection::ConnectionFlags, terminal::say};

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
        say(format_args!(
            "no index fits, so each page reads every match{}",
            advice.unwrap_or_default()
        ));
    }
    Ok(source)
}

pub fn verdict(
    CollectionAudit { audit, mixed_fields, fix, .. }: &CollectionAudit,
    sort: &Sort,
) -> String {
    let mut text = match audit.safe || audit.tie_groups > 0 {
        true => ties_under("a plain $gt or $lt", audit, sort),
        false => "unsafe: no documents tie, but the sort's values are of mixed types\n".to_owned(),
    };
    if audit.safe {
        return text;
    }
    let fix = shown(&serde_json::to_string(fix).unwrap_or_default());
    if mixed_fields.is_empty() {
        return format!(
            "{text}\nfix: end the sort with _id, and compare that too\n  sort: {fix}\n"
        );
    }
    let fields: Vec<_> = mixed_fields.iter().map(|field| quoted(field)).collect();
    text += &format!(
        "\nmixed types, nulls or NaN in {}: $gt and $lt never leave one type, which can lose \
         more than is counted here\n",
        fields.join(" and ")
    );
    format!(
        "{text}\nfix: page along an index with min() and max(), as tiebreak page does\n  index: {fix}\n"
    )
}
