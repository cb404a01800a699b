//! One document of a page.

use serde::{Deserialize, Serialize, Serializer, ser::SerializeMap};
use serde_json::value::RawValue;

use super::Position;

/// A document. It serializes as the servers write a hit.
#[derive(Clone, Debug)]
pub struct Hit {
    /// Its index, if it has one.
    pub index: Option<String>,
    /// Its id.
    pub id: String,
    /// Its id as Extended JSON, which is written in place of `id`: for a whole MongoDB document
    /// whose `_id` is not a string. There `1` and `"1"` are two ids with the same text.
    pub typed_id: Option<Box<RawValue>>,
    /// Its custom routing.
    pub routing: Option<String>,
    /// The document, byte for byte, if it was asked for and is stored.
    pub source: Option<Box<RawValue>>,
    /// The other members that a server gave it, such as `_score`, `highlight`, `fields` and `sort`.
    pub others: Vec<(String, Box<RawValue>)>,
    /// Its place in the order.
    pub position: Position,
}

impl Hit {
    /// The document as a type of your own. A hit without one reads as `null`.
    ///
    /// ```
    /// use tiebreak::{Input, paging::{FileView, Seek}};
    ///
    /// #[derive(serde::Deserialize)]
    /// struct Order {
    ///     total: u32,
    /// }
    ///
    /// let input = Input::reader("orders", &br#"{"id":1,"total":5}"#[..]);
    /// let page = FileView::new("orders", "total".parse()?).page(input, Seek::First, 10)?;
    /// assert_eq!(page.hits[0].source_as::<Order>()?.total, 5);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn source_as<'a, T: Deserialize<'a>>(&'a self) -> serde_json::Result<T> {
        serde_json::from_str(self.source.as_deref().map_or("null", RawValue::get))
    }

    /// One of the [other members](Self::others), such as `highlight`.
    pub fn member(&self, name: &str) -> Option<&RawValue> {
        self.others.iter().find(|(each, _)| each == name).map(|(_, value)| &**value)
    }
}

impl Serialize for Hit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut hit = serializer.serialize_map(None)?;
        self.index.iter().try_for_each(|index| hit.serialize_entry("_index", index))?;
        match &self.typed_id {
            Some(id) => hit.serialize_entry("_id", id)?,
            None => hit.serialize_entry("_id", &self.id)?,
        }
        self.routing.iter().try_for_each(|routing| hit.serialize_entry("_routing", routing))?;
        self.source.iter().try_for_each(|source| hit.serialize_entry("_source", source))?;
        self.others.iter().try_for_each(|(name, value)| hit.serialize_entry(name, value))?;
        hit.end()
    }
}
