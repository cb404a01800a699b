//! Counting the ties in an index: on the cluster where that is exact, and otherwise by a walk.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use crate::{
    audit::{Audit, Auditor, Tally, TieGroups},
    cluster::{
        IndexSource,
        read::source::{Snapshot, cluster_error},
    },
    paging::{Cursor, Direction, Error, Result, Source, Walk},
    search::{clause::SortClause, object::JsonObject, reply::sort_tokens},
    text::quoted,
};

const BUCKETS: usize = 10_000;

/// The types whose buckets are just their sort values. `date_nanos` is grouped by the millisecond.
const EXACT_TYPES: [&str; 9] =
    ["boolean", "byte", "date", "double", "float", "integer", "keyword", "long", "short"];

/// What a sort puts for a missing number. A document that really has one ties with those.
const STAND_INS: [&str; 4] =
    ["2147483647", "-2147483648", "9223372036854775807", "-9223372036854775808"];

/// The ties, and why the sort values had to be walked, if they were.
pub(super) fn count(
    source: &IndexSource,
    snapshot: Option<&Snapshot<'_>>,
    auditor: &Auditor<'_>,
) -> Result<(Audit, Option<String>)> {
    let mut composite = Composite { source, snapshot: snapshot.map(Snapshot::id), inexact: None };
    let reason = match (auditor.count_ties(&mut composite), composite.inexact) {
        (Ok(audit), None) => return Ok((audit, None)),
        (Ok(_), Some(reason)) => reason,
        (Err(error), _) if cluster_error(&error).is_some_and(|each| each.status().is_some()) => {
            format!("the server refused to group the values ({error})")
        }
        (Err(error), _) => return Err(error),
    };
    let start = match snapshot {
        Some(snapshot) => snapshot.start(source),
        None => Cursor::start(source.binding(), Direction::Forward),
    };
    Ok((auditor.count_ties(&mut Walked { source, start })?, Some(reason)))
}

/// The groups that the sort values of a safe walk form.
struct Walked<'a> {
    source: &'a IndexSource,
    start: Cursor,
}

impl TieGroups for Walked<'_> {
    fn list(&mut self, tally: &mut Tally<'_>) -> Result<()> {
        let width = self.source.plan.sort.len();
        let (mut group, mut documents) = (String::new(), 0);
        for hits in Walk::at(self.source, self.start.clone()).checked().positions_only() {
            let hits = hits?;
            for hit in &hits {
                let tokens = sort_tokens(&hit.position.0).unwrap_or_default();
                let values = format!("[{}]", tokens[..width.min(tokens.len())].join(","));
                if values != group {
                    tally.add(documents, || group.clone());
                    (group, documents) = (values, 0);
                }
                documents += 1;
            }
            tally.report_progress(hits.len() as u64);
        }
        tally.add(documents, || group);
        Ok(())
    }
}

/// The buckets of a composite aggregation.
struct Composite<'a> {
    source: &'a IndexSource,
    snapshot: Option<&'a str>,
    /// Why the buckets turned out not to be the groups of ties.
    inexact: Option<String>,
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

/// How often a field of the sort is given.
struct FieldCounts {
    values: u64,
    missing: u64,
}

impl TieGroups for Composite<'_> {
    fn list(&mut self, tally: &mut Tally<'_>) -> Result<()> {
        let sort = self.source.plan.written_sort();
        if let Some(clause) = sort.iter().find(|clause| !self.groups_as_it_sorts(clause)) {
            let name = quoted(&clause.name);
            self.inexact = Some(format!("the server does not group {name} as it sorts it"));
            return Ok(());
        }
        let (documents, fields) = self.count_fields(&sort)?;
        let is_single =
            |field: &FieldCounts| field.values.checked_add(field.missing) == Some(documents);
        if let Some(place) = fields.iter().position(|field| !is_single(field)) {
            let name = quoted(&sort[place].name);
            self.inexact = Some(format!("{name} has several values in a document"));
            return Ok(());
        }

        let (mut after, mut grouped, mut has_stand_in) = (None::<Box<RawValue>>, 0u64, false);
        loop {
            let next =
                self.source.ask(self.body(&sort, after.as_deref()), self.snapshot, |reply| {
                    let Aggregations { groups } = reply.aggregations()?;
                    for Bucket { key, doc_count } in &groups.buckets {
                        let tokens = || key.values().map(|value| value.get());
                        has_stand_in |= (tokens().zip(&fields))
                            .any(|(token, field)| field.missing > 0 && STAND_INS.contains(&token));
                        tally.add(*doc_count, || {
                            format!("[{}]", tokens().collect::<Vec<_>>().join(","))
                        });
                    }
                    let documents = groups.buckets.iter().map(|bucket| bucket.doc_count).sum();
                    grouped = grouped.saturating_add(documents);
                    tally.report_progress(documents);
                    Ok(groups.after_key.filter(|_| groups.buckets.len() >= BUCKETS))
                })?;
            match (&next, &after) {
                (None, _) => break,
                (Some(next), Some(after)) if next.get() == after.get() => return Err(Error::Stuck),
                _ => after = next,
            }
        }
        if has_stand_in {
            self.inexact = Some("a value sorts just as a missing one does".to_owned());
        } else if grouped != documents {
            // Without a snapshot, a write shows in this way.
            self.inexact = Some("the groups do not add up to the documents".to_owned());
        }
        Ok(())
    }
}

impl Composite<'_> {
    fn groups_as_it_sorts(&self, clause: &SortClause) -> bool {
        let plan = &self.source.plan;
        clause.is_field()
            && clause.has_default_options()
            && !plan.search.computes(&clause.name)
            && matches!(plan.mapping.types_of(&clause.name)[..], [only] if EXACT_TYPES.contains(&only))
            && plan.mapping.nested_path(&clause.name).is_none()
    }

    /// The number of documents, and the counts for each clause's field.
    fn count_fields(&self, sort: &[SortClause]) -> Result<(u64, Vec<FieldCounts>)> {
        let mut aggregations = json!({});
        for (place, SortClause { name, .. }) in sort.iter().enumerate() {
            aggregations[format!("values{place}")] = json!({"value_count": {"field": name}});
            aggregations[format!("missing{place}")] = json!({"missing": {"field": name}});
        }
        let body = self.source.plan.count_body().with("aggs", aggregations);
        self.source.ask(body, self.snapshot, |reply| {
            let counts: Value = reply.aggregations()?;
            let field = |place| FieldCounts {
                values: counts[format!("values{place}")]["value"].as_u64().unwrap_or(0),
                missing: counts[format!("missing{place}")]["doc_count"].as_u64().unwrap_or(0),
            };
            Ok((reply.total()?, (0..sort.len()).map(field).collect()))
        })
    }

    fn body(&self, sort: &[SortClause], after: Option<&RawValue>) -> JsonObject {
        let sources = sort.iter().enumerate().map(|(place, SortClause { name, order, .. })| {
            let order = order.as_str();
            let terms = json!({"field": name, "order": order, "missing_bucket": true, "missing_order": "last"});
            json!({place.to_string(): {"terms": terms}})
        });
        let object = |name: &str, member: JsonObject| JsonObject::default().with(name, member);
        let mut composite =
            JsonObject::default().with("size", BUCKETS).with("sources", sources.collect::<Value>());
        if let Some(after) = after {
            composite.set("after", after);
        }
        let body = self.source.plan.count_body().with("track_total_hits", false);
        body.with("aggs", object("groups", object("composite", composite)))
    }
}
