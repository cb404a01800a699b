//! The identity of a document that is in an index.

use std::borrow::Cow;

use crate::{
    Scheme,
    cluster::{Error, Result},
    input::{DocumentReader, RecordError},
    key::composite_identity,
    search::reply::ReplyHit,
};

/// Finds a hit's identity, from its `_id`, from fields of its source, or from both.
pub(in crate::cluster) struct HitIdentity {
    /// One for each id field. `_id` needs none.
    readers: Vec<Option<DocumentReader>>,
}

impl HitIdentity {
    pub fn new(scheme: &Scheme, id_fields: &[String]) -> Result<Self> {
        let reader = |field: &String| {
            let one =
                Scheme::builder().id(field).field(&scheme.key_fields()[0]).layout(scheme.layout());
            let one = one.build().map_err(|error| Error::Settings(error.to_string()))?;
            Ok((field != "_id").then(|| DocumentReader::new(&one)))
        };
        Ok(Self { readers: id_fields.iter().map(reader).collect::<Result<_>>()? })
    }

    pub fn of<'a>(&self, hit: &'a ReplyHit<'_>) -> Result<Cow<'a, str>, RecordError> {
        let source = hit.source().unwrap_or("{}").as_bytes();
        let part = |reader: &Option<DocumentReader>| match reader {
            None => Ok(Cow::from(&*hit.id)),
            Some(reader) => {
                Ok(reader.read(source)?.identity(&mut String::new())?.to_owned().into())
            }
        };
        match &self.readers[..] {
            [only] => part(only),
            all => {
                Ok(composite_identity(&all.iter().map(part).collect::<Result<Vec<_>, _>>()?).into())
            }
        }
    }
}
