//! Ties and mixed types: what a plain `$gt` on the last sort value loses.

use mongodb::bson::{Document, RawBsonRef, RawDocumentBuf, doc, spec::ElementType};
use serde::Serialize;

use super::{
    CollectionSource,
    json::to_json,
    order::{sort_value, unreadable},
    runtime::outside_runtime,
};
use crate::{
    audit::{Audit, Auditor, Tally, TieGroups},
    paging::{Direction, Result},
};

/// What paging by a plain `$gt` or `$lt` on the sort's fields does to a collection.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CollectionAudit {
    /// The ties, and their loss. It is not safe if a sort field has mixed types, even with no ties.
    #[serde(flatten)]
    pub audit: Audit,
    /// The fields of the sort, and `_id`, whose values no single `$gt` covers: they are of several
    /// types, or some are null, missing or NaN. What that loses is not in [`Audit::lost`].
    pub mixed_fields: Vec<String>,
    /// The sort that has no ties.
    pub fix: Document,
}

impl CollectionAudit {
    /// The server groups the matches, as only it knows which values tie: `1` and `1.0` do, and a
    /// collation decides for strings.
    pub fn run(source: &CollectionSource, auditor: &Auditor<'_>) -> Result<Self> {
        outside_runtime(|| Self::of_groups(source, auditor))
    }

    fn of_groups(source: &CollectionSource, auditor: &Auditor<'_>) -> Result<Self> {
        let fields: Vec<_> =
            source.order.signs(Direction::Forward).take(source.order.given()).collect();
        let kinds = vec![Kinds::default(); fields.len()];
        let mut groups = CollectionGroups { source, fields: &fields, kinds };
        let mut audit = auditor.count_ties(&mut groups)?;
        let mixed = fields.iter().zip(groups.kinds).filter(|(_, kinds)| kinds.are_mixed);
        let mut mixed_fields: Vec<_> = mixed.map(|((name, _), _)| (*name).to_owned()).collect();
        audit.safe &= mixed_fields.is_empty();
        if fields.len() < source.order.names().count() && id_kinds(source)?.are_mixed {
            mixed_fields.push("_id".into());
        }
        Ok(Self { audit, mixed_fields, fix: source.order.keys(Direction::Forward) })
    }
}

struct CollectionGroups<'a> {
    source: &'a CollectionSource,
    /// The sort's fields, each with 1 or -1.
    fields: &'a [(&'a str, i32)],
    /// The kinds of value that each field was seen to have.
    kinds: Vec<Kinds>,
}

impl TieGroups for CollectionGroups<'_> {
    fn list(&mut self, tally: &mut Tally<'_>) -> Result<()> {
        let (mut values, mut sort) = (Document::new(), Document::new());
        for (at, (name, sign)) in self.fields.iter().enumerate() {
            values.insert(format!("v{at}"), sort_value(name));
            sort.insert(format!("_id.v{at}"), sign);
        }
        let mut stages = vec![
            doc! {"$match": &self.source.filter.0},
            doc! {"$group": {"_id": values, "documents": {"$sum": 1}}},
        ];
        stages.extend((!sort.is_empty()).then(|| doc! {"$sort": sort}));
        let aggregate = self.source.collection.aggregate(stages).allow_disk_use(true);
        let mut groups = aggregate.with_type::<RawDocumentBuf>().run()?;

        while groups.advance()? {
            let group = groups.current();
            let bad = |error| unreadable(group, error);
            let documents =
                group.get_i32("documents").map(i64::from).or_else(|_| group.get_i64("documents"));
            let documents = documents.map_err(bad)?.unsigned_abs();
            let values = group.get_document("_id").map_err(bad)?.iter().map(|member| Ok(member?.1));
            let values = values.collect::<Result<Vec<_>, _>>().map_err(bad)?;
            self.kinds.iter_mut().zip(&values).for_each(|(kinds, &value)| kinds.see(value));
            tally.add(documents, || {
                let texts =
                    values.iter().map(|&value| to_json(value).unwrap_or_default().to_string());
                format!("[{}]", texts.collect::<Vec<_>>().join(","))
            });
            tally.report_progress(documents);
        }
        Ok(())
    }
}

/// Types sort apart, so the lowest and the highest id tell.
fn id_kinds(source: &CollectionSource) -> Result<Kinds> {
    let mut kinds = Kinds::default();
    for sign in [1, -1] {
        let end = source.collection.find_one(source.filter.0.clone()).sort(doc! {"_id": sign});
        if let Some(end) = end.projection(doc! {"_id": 1}).run()? {
            end.get("_id").into_iter().flatten().for_each(|id| kinds.see(id));
        }
    }
    Ok(kinds)
}

/// Whether some values lie where a comparison with another cannot reach.
#[derive(Clone, Copy, Default)]
struct Kinds {
    first: Option<(ElementType, bool)>,
    are_mixed: bool,
}

impl Kinds {
    fn see(&mut self, value: RawBsonRef<'_>) {
        let kind = match value {
            RawBsonRef::Double(number) => (ElementType::Double, number.is_nan()),
            RawBsonRef::Decimal128(number) => {
                (ElementType::Double, number.to_string().ends_with("NaN"))
            }
            RawBsonRef::Int32(_) | RawBsonRef::Int64(_) => (ElementType::Double, false),
            RawBsonRef::Symbol(_) => (ElementType::String, false),
            other => (other.element_type(), false),
        };
        self.are_mixed |= *self.first.get_or_insert(kind) != kind;
    }
}
