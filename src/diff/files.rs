//! Files as a side. Their entries are made on all cores, as the records are read.

use super::{
    options::Event,
    rules::{Document, Kind, Rules},
    side::{Collector, Side, Source},
};
use crate::{
    Inputs, export,
    file::{self, Gather},
    json::Canonical,
    paging::FileView,
};

impl<'a> Side<'a> {
    /// The records of `inputs` that match the view's query.
    pub fn files(view: &FileView, inputs: impl Into<Inputs<'a>>) -> Self {
        Self(Box::new(Files { view: view.clone(), inputs: Some(inputs.into()) }))
    }
}

struct Files<'a> {
    view: FileView,
    /// They can be read only once.
    inputs: Option<Inputs<'a>>,
}

impl Source for Files<'_> {
    fn kind(&self) -> Kind {
        Kind::Files
    }

    fn read(&mut self, to: &mut Collector<'_>) -> export::Result<u64> {
        let Some(inputs) = self.inputs.take() else { return Ok(0) };
        let mut view = self.view.clone();
        if view.scheme.id_fields().is_empty() || !to.id_fields().is_empty() {
            view = view.id_fields(&to.rules.file_id_fields);
        }
        let entries = Entries { rules: to.rules, keeps_json: to.keeps_json };
        let take = |part: &mut Part| -> export::Result<()> {
            (to.take)(&part.entries)?;
            to.diff.notify(Event::Read(std::mem::take(&mut part.documents)));
            part.entries.clear();
            Ok(())
        };
        Ok(view.scan(inputs, &entries, take)?.rejected)
    }
}

struct Entries<'a> {
    rules: &'a Rules,
    keeps_json: bool,
}

#[derive(Default)]
struct Part {
    entries: Vec<u8>,
    documents: u64,
    canonical: Canonical,
}

impl Gather for Entries<'_> {
    type Part = Part;

    fn document(&self, part: &mut Part, record: &file::Document<'_>) {
        let document = Document {
            id: &record.address.id,
            identity: Some(record.identity),
            index: record.address.index.as_deref(),
            routing: record.address.routing.as_deref(),
            json: record.source,
            is_row: record.is_row,
        };
        self.rules.write(&document, self.keeps_json, &mut part.canonical, &mut part.entries);
        part.documents += 1;
    }
}
