//! One pass over a file's matching documents and their sort values, on all cores.

use std::{
    ops::Range,
    sync::{Arc, Mutex},
};

use super::{
    FileView,
    document::{Content, Document, cell},
    fields::{Fields, Values},
    filter::Filter,
    value,
};
use crate::{
    Inputs,
    input::{Body, Form, Record, RecordError, Shape, Sink, Totals, Worker},
    json,
    paging::{Error, Order, Result},
    parallel::lock,
};

/// What to make of the documents. It runs on all cores, a chunk at a time.
pub(crate) trait Gather: Sync {
    type Part: Default + Send;

    fn document(&self, part: &mut Self::Part, document: &Document<'_>);

    fn finish(&self, _part: &mut Self::Part) {}
}

/// What the records of the input being read are like.
#[derive(Default)]
enum Layout {
    #[default]
    Documents,
    Hits,
    Bulk,
    Table {
        names: Vec<String>,
        /// The column of each field.
        columns: Vec<Option<usize>>,
    },
}

struct Scan<'a, G> {
    gather: &'a G,
    /// The sort's fields come first.
    fields: Fields,
    orders: Vec<Order>,
    filter: Filter,
    layout: Mutex<Arc<Layout>>,
}

#[derive(Default)]
struct Scanned<Part> {
    part: Part,
    layout: Option<Arc<Layout>>,
    values: Values,
    sort_key: Vec<u8>,
    /// For each field of the sort, whether any document has it.
    is_present: Vec<bool>,
    /// The first record that cannot be put in order: its line, and why.
    fault: Option<(u64, String)>,
}

impl<G: Gather> Worker for Scan<'_, G> {
    type Batch = Scanned<G::Part>;
    const ASSUMES_LISTS: bool = false;

    fn record(
        &self,
        batch: &mut Self::Batch,
        chunk: &[u8],
        span: Range<usize>,
        record: &Record<'_>,
    ) -> Result<(), RecordError> {
        if let Err(reason) = self.add(batch, chunk, span, record) {
            batch.fault.get_or_insert((record.line, reason));
        }
        Ok(())
    }

    fn finish(&self, batch: &mut Self::Batch, _: &[u8]) {
        batch.layout = None;
        self.gather.finish(&mut batch.part);
    }
}

impl<G: Gather> Scan<'_, G> {
    fn add(
        &self,
        batch: &mut Scanned<G::Part>,
        chunk: &[u8],
        span: Range<usize>,
        record: &Record<'_>,
    ) -> Result<(), String> {
        let Scanned { part, layout, values, sort_key, is_present, .. } = batch;
        let layout = &**layout.get_or_insert_with(|| lock(&self.layout).clone());
        let (content, is_stamped) = content_of(layout, chunk, span, record)?;
        let mut document =
            Document { sort_key: &[], id: record.id.unwrap_or_default(), is_stamped, content };
        self.read_values(&document, layout, values);
        is_present.resize(self.orders.len(), false);
        sort_key.clear();
        for (field, &order) in self.orders.iter().enumerate() {
            let start = sort_key.len();
            let chosen = if order == Order::Ascending {
                values.of(field).min()
            } else {
                values.of(field).max()
            };
            sort_key.extend_from_slice(chosen.unwrap_or(&[value::MISSING]));
            if chosen.is_some() && order == Order::Descending {
                value::invert(&mut sort_key[start..]);
            }
            is_present[field] |= chosen.is_some();
        }
        let mut unfit = None;
        let matches = self.filter.matches(values, &mut unfit);
        if let Some(field) = unfit {
            return Err(format!(
                "{} and the bound of its range are not both numbers, both dates or both text; write the bound as the values are written",
                crate::text::quoted(&self.fields.names[field])
            ));
        }
        if !matches {
            return Ok(());
        }
        if let Some(&field) = values.objects.iter().find(|&&field| field < self.orders.len()) {
            let name = crate::text::quoted(&self.fields.names[field]);
            return Err(format!(
                "{name} is an object, which has no order; sort on a field inside it"
            ));
        }
        document.sort_key = sort_key;
        self.gather.document(part, &document);
        Ok(())
    }

    fn read_values(&self, document: &Document<'_>, layout: &Layout, values: &mut Values) {
        values.clear();
        values.spells_numbers = !matches!(&self.filter, Filter::All(filters) if filters.is_empty());
        if let Content::Json { object, .. } = document.content {
            self.fields.scan(object, values);
        }
        for (field, name) in self.fields.names.iter().enumerate() {
            match (name.as_str(), &document.content, layout) {
                ("_id", ..) => values.push(|bytes| value::push_text(bytes, document.id.as_bytes())),
                ("_index", _, Layout::Hits | Layout::Bulk) => {
                    if let [Some(index), _] = document.address() {
                        values.push(|bytes| value::push_text(bytes, index.as_bytes()));
                    }
                }
                (_, Content::Json { object, .. }, _) => self.fields.push(field, object, values),
                (_, Content::Row { chunk, row, .. }, Layout::Table { columns, .. }) => {
                    if let Some(text) = columns[field].and_then(|column| cell(chunk, row, column)) {
                        values.push_cell(&text);
                    }
                }
                _ => {}
            }
            values.end_field();
        }
    }
}

/// The record's document, and whether it is stamped.
fn content_of<'a>(
    layout: &'a Layout,
    chunk: &'a [u8],
    span: Range<usize>,
    record: &Record<'a>,
) -> Result<(Content<'a>, bool), String> {
    let text = &chunk[span];
    let outer = || &text[memchr::memchr(b'{', text).unwrap_or(0)..];
    let not_a_document =
        || "only a server can apply an update or a delete; load the file, and use the index";
    match (&record.body, layout) {
        (Body::Objects([object]), _) => {
            let envelope = match layout {
                Layout::Hits => outer(),
                Layout::Bulk => match json::members(outer(), 0).next() {
                    Some((action, metadata)) if action != "update" => &outer()[metadata],
                    _ => return Err(not_a_document().to_owned()),
                },
                _ => &[],
            };
            Ok((
                Content::Json { object: &chunk[object.range.clone()], envelope },
                object.keys[0].count > 0,
            ))
        }
        (&Body::Row(row, [key, _]), Layout::Table { names, .. }) => Ok((
            Content::Row { chunk, row, names },
            key.is_some_and(|key| !row.cell(key).is_empty()),
        )),
        (Body::Objects(_), _) => Err(not_a_document().to_owned()),
        _ => Ok((Content::Json { object: b"{}", envelope: &[] }, false)),
    }
}

struct Collect<'a, G, F> {
    scan: &'a Scan<'a, G>,
    take: F,
    input: String,
    is_present: Vec<bool>,
}

impl<G: Gather, E: From<Error> + Send, F> Sink<Scanned<G::Part>> for Collect<'_, G, F>
where
    F: FnMut(&mut G::Part) -> Result<(), E> + Send,
{
    type Error = Stop<E>;

    fn open(&mut self, form: &Form) -> Result<(), Stop<E>> {
        self.input.clone_from(&form.name);
        *lock(&self.scan.layout) = Arc::new(match &form.shape {
            Shape::Documents(_) | Shape::List => Layout::Documents,
            Shape::Hits(_) => Layout::Hits,
            Shape::Bulk => Layout::Bulk,
            Shape::Table(header) => {
                let column = |field: &String| header.names.iter().position(|name| name == field);
                let columns = self.scan.fields.names.iter().map(column).collect();
                Layout::Table { names: header.names.clone(), columns }
            }
        });
        Ok(())
    }

    fn take(&mut self, batch: &mut Scanned<G::Part>) -> Result<(), Stop<E>> {
        if let Some((line, reason)) = batch.fault.take() {
            return Err(Stop(Error::Record { input: self.input.clone(), line, reason }.into()));
        }
        self.is_present.iter_mut().zip(&batch.is_present).for_each(|(all, here)| *all |= here);
        (self.take)(&mut batch.part).map_err(Stop)
    }
}

/// The caller's error, which need not know of input errors.
struct Stop<E>(E);

impl<E: From<Error>> From<crate::input::InputError> for Stop<E> {
    fn from(error: crate::input::InputError) -> Self {
        Self(Error::Input(error).into())
    }
}

impl FileView {
    /// Gathers the matching documents, and hands the parts to `take` in the order of the file.
    /// `take` leaves each part empty.
    pub(crate) fn scan<G: Gather, E: From<Error> + Send>(
        &self,
        inputs: Inputs<'_>,
        gather: &G,
        take: impl FnMut(&mut G::Part) -> Result<(), E> + Send,
    ) -> Result<Totals, E> {
        let sorted = self.sort.fields();
        let mut names = sorted.iter().map(|field| field.name.clone()).collect();
        let filter = Filter::new(self.query.as_json(), &mut names)?;
        let orders = sorted.iter().map(|field| field.order).collect();
        let scan =
            Scan { gather, fields: Fields::new(names), orders, filter, layout: Mutex::default() };
        let mut sink = Collect {
            scan: &scan,
            take,
            input: String::new(),
            is_present: vec![false; sorted.len()],
        };
        let totals = inputs.drive(&self.scheme, &scan, &mut sink).map_err(|Stop(error)| error)?;
        match sorted.iter().zip(sink.is_present).find(|(_, is_present)| !is_present) {
            Some((field, _)) if totals.accepted > 0 => Err(self.absent(&field.name).into()),
            _ => Ok(totals),
        }
    }

    fn absent(&self, field: &str) -> Error {
        let advice = if self.scheme.key_fields().iter().any(|key| key == field) {
            "stamp the file first"
        } else if field.ends_with(".keyword") {
            "a file has no subfields, so leave out .keyword"
        } else {
            "check its spelling"
        };
        Error::Unsortable {
            field: field.to_owned(),
            reason: format!("no document has a value there; {advice}"),
        }
    }
}
