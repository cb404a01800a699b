//! Counting ties on the cluster, with a composite aggregation, where that is exact.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use crate::{
    audit::{Audit, Auditor},
    cluster::{
        IndexSource,
        read::source::{Snapshot, status_of},
    },
    paging::{Error, Result, SortField},
    search::reply::SearchReply,
    text::quoted,
};

const BUCKETS: usize = 10_000;

/// The types whose buckets are just their sort values. `date_nanos` is grouped by the millisecond.
const EXACT_TYPES: [&str; 9] =
    ["boolean", "byte", "date", "double", "float", "integer", "keyword", "long", "short"];

/// What a sort puts for a missing number. A document that really has one ties with those.
const STAND_INS: [&str; 4] =
    ["2147483647", "-2147483648", "9223372036854775807", "-9223372036854775808"];

/// A result, or why the cluster cannot give an exact one.
type Exact<T> = Result<Result<T, String>>;

pub(super) fn count(source: &IndexSource, auditor: &Auditor<'_>) -> Exact<Audit> {
    let fields = source.search.sort.fields();
    let is_exact = |SortField { name, .. }: &SortField| {
        matches!(source.types.of(name)[..], [kind] if EXACT_TYPES.contains(&kind))
            && source.types.nested_path(name).is_none()
    };
    if let Some(field) = fields.iter().find(|field| !is_exact(field)) {
        return Ok(Err(format!(
            "the server does not group {} as it sorts it",
            quoted(&field.name)
        )));
    }
    // Without a snapshot, a write shows as groups that do not add up.
    let snapshot = Snapshot::open(source)?.ok();
    match (Counting { source, fields, snapshot: snapshot.as_ref().map(Snapshot::id) }).run(auditor)
    {
        Err(error) if status_of(&error).is_some() => {
            Ok(Err(format!("the server refused to group the values ({error})")))
        }
        counted => counted,
    }
}

struct Counting<'a> {
    source: &'a IndexSource,
    fields: &'a [SortField],
    snapshot: Option<&'a str>,
}

#[derive(Deserialize)]
struct Aggregations<'a> {
    #[serde(borrow)]
    groups: Groups<'a>,
}

#[derive(Deserialize)]
struct Groups<'a> {
    after_key: Option<Box<RawValue>>,
    #[serde(borrow)]
    buckets: Vec<Bucket<'a>>,
}

#[derive(Deserialize)]
struct Bucket<'a> {
    /// By the field's place in the sort.
    #[serde(borrow)]
    key: BTreeMap<usize, &'a RawValue>,
    doc_count: u64,
}

impl Counting<'_> {
    fn run(&self, auditor: &Auditor<'_>) -> Exact<Audit> {
        let (documents, has_missing) = match self.survey()? {
            Ok(survey) => survey,
            Err(reason) => return Ok(Err(reason)),
        };
        let (mut tally, mut after, mut has_stand_in) = (auditor.tally(), None, false);
        loop {
            let next = self.source.send(
                &self.body(after.as_deref()),
                self.snapshot.is_some(),
                |reply| {
                    let Aggregations { groups } = SearchReply::parse(reply)?.aggregations()?;
                    for Bucket { key, doc_count } in &groups.buckets {
                        let tokens = || key.values().map(|value| value.get());
                        has_stand_in |= tokens()
                            .zip(&has_missing)
                            .any(|(token, &has_missing)| has_missing && STAND_INS.contains(&token));
                        tally.add(*doc_count, || {
                            format!("[{}]", tokens().collect::<Vec<_>>().join(","))
                        });
                    }
                    auditor.advance(groups.buckets.iter().map(|bucket| bucket.doc_count).sum());
                    Ok(groups.after_key.filter(|_| groups.buckets.len() >= BUCKETS))
                },
            )?;
            match next.map(|key| key.get().to_owned()) {
                None => break,
                next if next == after => return Err(Error::Stuck),
                next => after = next,
            }
        }
        let audit = tally.finish();
        Ok(if has_stand_in {
            Err("a value sorts just as a missing one does".to_owned())
        } else if audit.documents != documents {
            Err("the groups do not add up to the documents".to_owned())
        } else {
            Ok(audit)
        })
    }

    /// The number of documents, and for each field whether any lacks it.
    fn survey(&self) -> Exact<(u64, Vec<bool>)> {
        let mut body = json!({"size": 0, "track_total_hits": true, "query": self.source.search.query_clause()});
        for (place, SortField { name, .. }) in self.fields.iter().enumerate() {
            body["aggs"][format!("values{place}")] = json!({"value_count": {"field": name}});
            body["aggs"][format!("missing{place}")] = json!({"missing": {"field": name}});
        }
        let (documents, counts): (u64, Value) = self
            .source
            .ask(body, self.snapshot, |reply| Ok((reply.total()?, reply.aggregations()?)))?;
        let has_missing = self.fields.iter().enumerate().map(|(place, field)| {
            let values = counts[format!("values{place}")]["value"].as_u64();
            match values.zip(counts[format!("missing{place}")]["doc_count"].as_u64()) {
                Some((values, missing)) if values.checked_add(missing) == Some(documents) => {
                    Ok(missing > 0)
                }
                _ => Err(format!("{} has several values in a document", quoted(&field.name))),
            }
        });
        Ok(has_missing.collect::<Result<_, _>>().map(|has_missing| (documents, has_missing)))
    }

    /// `after` goes back token for token, so it is spliced in as text.
    fn body(&self, after: Option<&str>) -> String {
        let sources = self.fields.iter().enumerate().map(|(place, SortField { name, order })| {
            let order = order.as_str();
            let terms = json!({"field": name, "order": order, "missing_bucket": true, "missing_order": "last"});
            json!({place.to_string(): {"terms": terms}})
        });
        let (search, sources) = (&self.source.search, sources.collect::<Value>());
        let after = after.map(|key| format!(r#","after":{key}"#)).unwrap_or_default();
        let pit = self.snapshot.map(|id| format!(r#","pit":{}"#, search.point_in_time_clause(id)));
        format!(
            r#"{{"size":0,"track_total_hits":false,"query":{}{},"aggs":{{"groups":{{"composite":{{"size":{BUCKETS},"sources":{sources}{after}}}}}}}}}"#,
            search.query_clause(),
            pit.unwrap_or_default(),
        )
    }
}
