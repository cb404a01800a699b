//! How the sort's fields are mapped, and the sort options that follow from it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    cluster::{Client, Error as ClusterError, Request, error::existing},
    paging::{Error, Order, Result, Search, SortField},
    search::{is_built_in, last_long},
    text::quoted,
};

const WHOLE_NUMBERS: [&str; 4] = ["byte", "short", "integer", "long"];
const FRACTIONS: [&str; 4] = ["half_float", "float", "double", "scaled_float"];

/// The reply to `_field_caps`, which needs no more than the right to search.
#[derive(Clone, Debug, Deserialize)]
pub(in crate::cluster) struct FieldTypes {
    pub indices: Vec<String>,
    /// For each field, and each object on the way to it, the types that it has.
    fields: BTreeMap<String, BTreeMap<String, Capabilities>>,
}

#[derive(Clone, Debug, Deserialize)]
struct Capabilities {
    aggregatable: bool,
}

impl FieldTypes {
    pub(super) fn read(client: &Client, search: &Search) -> Result<Self> {
        let sort = search.sort.clone().ending_with(&search.tiebreaker);
        let names = sort.fields().iter().map(|field| format!("{0},{0}.keyword,", field.name));
        let request = Request::get(&[&search.name, "_field_caps"])
            .parameter("fields", names.collect::<String>() + "_index");
        let types = existing(client.send(&request), &search.name)?.json::<Self>()?;
        let types = Some(types).filter(|types| !types.indices.is_empty());
        Ok(types.ok_or_else(|| ClusterError::NoSuchIndex(search.name.clone()))?)
    }

    /// The field's types, in the order of their names.
    pub fn of(&self, field: &str) -> Vec<&str> {
        self.fields.get(field).into_iter().flat_map(BTreeMap::keys).map(String::as_str).collect()
    }

    fn has_doc_values(&self, field: &str) -> bool {
        self.fields.get(field).is_some_and(|types| types.values().all(|each| each.aggregatable))
    }

    pub(super) fn can_hold_key(&self, field: &str) -> bool {
        self.has_doc_values(field) && self.of(field).iter().all(|kind| WHOLE_NUMBERS.contains(kind))
    }

    /// The innermost `nested` object that the field is in.
    pub fn nested_path<'a>(&self, field: &'a str) -> Option<&'a str> {
        let mut parents = field.rmatch_indices('.').map(|(dot, _)| &field[..dot]);
        parents.find(|parent| self.of(parent).contains(&"nested"))
    }

    /// Gives each field the options that make it sort alike on every shard.
    pub(super) fn apply(&self, client: &Client, search: Search) -> Result<Search> {
        let is_one_index = self.indices == [search.name.as_str()];
        let mut search = search.one_index(is_one_index);
        let sort = search.sort.clone().ending_with(&search.tiebreaker);
        for field @ SortField { name, .. } in
            sort.fields().iter().filter(|field| !is_built_in(&field.name))
        {
            let unsortable = |reason| Error::Unsortable { field: name.clone(), reason };
            let options = match &self.of(name)[..] {
                [] if client.count(&search.name, &json!({"match_all": {}}))? == 0 => {
                    vec![("unmapped_type", "keyword".into())]
                }
                kinds => self.options(field, kinds, is_one_index).map_err(unsortable)?,
            };
            for (option, value) in options {
                search.sort_options.entry(name.clone()).or_default().entry(option).or_insert(value);
            }
        }
        if !is_one_index {
            // Before its first write, an index does not know even this field.
            let options = search.sort_options.entry("_index".into()).or_default();
            options.entry("unmapped_type").or_insert("keyword".into());
        }
        // The servers skip ahead on the leading field's indexed values, and for these types they
        // skip wrongly or fail. Only a count that visits every match stops the skipping.
        let leading = sort.fields().first().map(|field| self.of(&field.name)).unwrap_or_default();
        if leading.len() > 1 || matches!(leading[..], ["scaled_float" | "unsigned_long"]) {
            search.members.insert("track_total_hits".into(), true.into());
            search.members.entry("min_score").or_insert(0.into());
        }
        search.knows_types = true;
        Ok(search)
    }

    fn options(
        &self,
        SortField { name, order }: &SortField,
        kinds: &[&str],
        is_one_index: bool,
    ) -> Result<Vec<(&'static str, Value)>, String> {
        let all_in = |lists: &[&[&str]]| kinds.iter().all(|kind| lists.concat().contains(kind));
        let common = match kinds {
            [] => return Err("no index has such a field; check its spelling".to_owned()),
            _ if !self.has_doc_values(name) => return Err(self.without_doc_values(name, kinds)),
            ["scaled_float"] => "double",
            [only] => only,
            ["date", "date_nanos"] => "date_nanos",
            _ if all_in(&[&WHOLE_NUMBERS]) => "long",
            _ if all_in(&[&WHOLE_NUMBERS, &FRACTIONS]) => "double",
            _ => {
                let kinds = kinds.join(" and ");
                return Err(format!("the indices map it as {kinds}; name indices that agree"));
            }
        };
        let missing = match (common, order) {
            // OpenSearch fails, or never replies, when it has to format negative nanoseconds.
            ("date_nanos", Order::Descending) => Some("0"),
            ("date" | "date_nanos", _) => Some(last_long(*order)),
            _ => None,
        };
        let options = [
            ("missing", missing.map(Into::into)),
            ("unmapped_type", (!is_one_index).then(|| common.into())),
            ("numeric_type", (kinds.len() > 1 || common == "date_nanos").then(|| common.into())),
            ("nested", self.nested_path(name).map(|path| json!({"path": path}))),
        ];
        Ok(options.into_iter().filter_map(|(option, value)| Some((option, value?))).collect())
    }

    fn without_doc_values(&self, name: &str, kinds: &[&str]) -> String {
        let (kinds, keyword) = (kinds.join(" and "), format!("{name}.keyword"));
        let other = match self.has_doc_values(&keyword) {
            true => quoted(&keyword),
            false => "a keyword, a number or a date".to_owned(),
        };
        format!("it is mapped as {kinds}, without doc values; sort on {other}")
    }
}
