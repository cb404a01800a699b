//! A collection as a side of a comparison.

use mongodb::bson::{Bson, Uuid, doc, oid::ObjectId};

use super::{CollectionSource, Filter};
use crate::{
    diff::{
        Side,
        source::{Collector, Kind, Source},
    },
    export::Result,
};

impl<'a> Side<'a> {
    /// The matches in a collection. Give the source no sort, which would only slow the reading.
    pub fn collection(source: &'a CollectionSource) -> Self {
        Self(Box::new(CollectionSide(source)))
    }
}

struct CollectionSide<'a>(&'a CollectionSource);

impl Source for CollectionSide<'_> {
    fn kind(&self) -> Kind {
        Kind::Collection
    }

    fn read(&mut self, to: &mut Collector<'_>) -> Result<u64> {
        to.add_export(|export, lines| export.collection(self.0, lines))?;
        Ok(0)
    }

    fn look_up(&self, ids: &[String], to: &mut Collector<'_>) -> Result<()> {
        let values: Vec<_> = ids.iter().flat_map(|id| values_written_as(id)).collect();
        let filter = Filter(self.0.filter.and(doc! {"_id": {"$in": values}}));
        let CollectionSource { database, collection, .. } = self.0;
        let matches =
            CollectionSource::open(database, collection.name(), filter, Default::default())?;
        to.add_export(|export, lines| export.collection(&matches, lines))
    }
}

/// Every `_id` that has this text: a string, an ObjectId, a UUID, or any other value as JSON.
fn values_written_as(id: &str) -> impl Iterator<Item = Bson> {
    // A server would take these for a pattern or an operator, and stores neither as an `_id`.
    let can_be_id = |value: &Bson| match value {
        Bson::RegularExpression(_) | Bson::Undefined => false,
        Bson::Document(members) => {
            members.keys().next().is_none_or(|name| name == "$ref" || !name.starts_with('$'))
        }
        _ => true,
    };
    let values = [
        Some(id.into()),
        ObjectId::parse_str(id).ok().map(Bson::from),
        Uuid::parse_str(id).ok().map(Bson::from),
        serde_json::from_str(id).ok().filter(can_be_id),
    ];
    values.into_iter().flatten()
}
