//! One pass over a file's matching documents and their sort values, on all cores.

use std::{borrow::Cow, ops::Range};

use super::{
    document::{Address, Document},
    fields::{Fields, Values},
    filter::Filter,
    value,
    view::FileView,
};
use crate::{
    Inputs,
    input::{
        self, Action, InputError, InputInfo, Record, RecordError, RecordKind, Sink, Totals, Worker,
    },
    paging::{Error, Order, Result},
    text::quoted,
};

/// What to make of the documents. It runs on all cores, a chunk at a time.
pub(crate) trait Gather: Sync {
    type Part: Default + Send;

    /// Whether the job looks at more than sort values. If not, records need no id.
    const READS_DOCUMENTS: bool = true;

    fn document(&self, part: &mut Self::Part, document: &Document<'_>);

    fn finish(&self, _part: &mut Self::Part) {}
}

struct Scan<'a, G> {
    gather: &'a G,
    /// The sort's fields come first.
    fields: Fields,
    orders: Vec<Order>,
    filter: Filter,
    /// Whether the query or the sort looks at `_id` or `_index`.
    looks_at_address: bool,
}

/// What a scan makes of one chunk, and what it reuses from record to record.
#[derive(Default)]
struct Scanned<Part> {
    part: Part,
    /// In a table, the column of each field. It is worked out at the chunk's first row.
    columns: Option<Vec<Option<usize>>>,
    values: Values,
    sort_key: Vec<u8>,
    /// For each field of the sort, whether any document has it.
    is_present: Vec<bool>,
    /// The first record that ends the scan: its line, and why.
    failure: Option<(u64, String)>,
}

impl<G: Gather> Worker for Scan<'_, G> {
    type Batch = Scanned<G::Part>;
    const ASSUMES_LISTS: bool = false;
    const READS_DOCUMENTS: bool = G::READS_DOCUMENTS;

    fn needs_ids(&self) -> bool {
        G::READS_DOCUMENTS || self.fields.names.iter().any(|name| name == "_id")
    }

    fn record(
        &self,
        batch: &mut Self::Batch,
        chunk: &[u8],
        span: Range<usize>,
        record: &Record<'_>,
    ) -> Result<(), RecordError> {
        let document = input::Document::new(chunk, span, record);
        if matches!(document.action(), Action::Update | Action::Delete) {
            let reason =
                "only a server can apply an update or a delete; load the file, and use the index";
            batch.failure.get_or_insert((record.line, reason.to_owned()));
            return Ok(());
        }
        let mut address = self.looks_at_address.then(|| Address::of(&document)).transpose()?;
        self.read_values(batch, &document, address.as_ref())?;
        self.write_sort_key(batch);
        match self.matches(&batch.values) {
            Ok(true) => {}
            Ok(false) => return Ok(()),
            Err(reason) => {
                batch.failure.get_or_insert((record.line, reason));
                return Ok(());
            }
        }
        let mut source = Cow::default();
        if G::READS_DOCUMENTS {
            source = document.json()?;
            address = Some(address.map_or_else(|| Address::of(&document), Ok)?);
        }
        let matched = Document {
            sort_key: &batch.sort_key,
            is_stamped: document.is_stamped(),
            identity: record.id.unwrap_or_default(),
            address: address.unwrap_or_default(),
            source: &source,
            is_row: matches!(record.input.kind, RecordKind::Table(_)),
        };
        self.gather.document(&mut batch.part, &matched);
        Ok(())
    }

    fn finish(&self, batch: &mut Self::Batch, _: &[u8]) {
        batch.columns = None;
        self.gather.finish(&mut batch.part);
    }
}

impl<G: Gather> Scan<'_, G> {
    fn read_values(
        &self,
        Scanned { columns, values, .. }: &mut Scanned<G::Part>,
        document: &input::Document<'_>,
        address: Option<&Address>,
    ) -> Result<(), RecordError> {
        values.clear();
        values.keeps_number_text = !self.filter.matches_all();
        let mut json = Cow::default();
        if let RecordKind::Table(header) = &document.record.input.kind {
            let column = |field: &String| header.names.iter().position(|name| name == field);
            columns.get_or_insert_with(|| self.fields.names.iter().map(column).collect());
        } else {
            json = document.json()?;
            self.fields.scan(&json, values);
        }
        for (field, name) in self.fields.names.iter().enumerate() {
            match (name.as_str(), address, &columns) {
                ("_id", Some(address), _) => values.push_text(&address.id),
                ("_index", Some(Address { index: Some(index), .. }), _) => values.push_text(index),
                (_, _, Some(columns)) => {
                    if let Some(text) = columns[field].and_then(|column| document.cell(column)) {
                        values.push_cell(&text);
                    }
                }
                (_, _, None) => self.fields.push(field, &json, values),
            }
            values.end_field();
        }
        Ok(())
    }

    /// As on a server, a field with several values sorts by the one that comes first in its order.
    fn write_sort_key(&self, Scanned { values, sort_key, is_present, .. }: &mut Scanned<G::Part>) {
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
    }

    /// Whether the document matches the query, or why it cannot be filtered or put in order.
    fn matches(&self, values: &Values) -> Result<bool, String> {
        let name = |field: usize| quoted(&self.fields.names[field]);
        let mut incomparable = None;
        let matches = self.filter.matches(values, &mut incomparable);
        if let Some(field) = incomparable {
            return Err(format!(
                "{} and the bound of its range are not both numbers, both dates or both text; write the bound as the values are written",
                name(field)
            ));
        }
        if matches
            && let Some(&field) = values.objects.iter().find(|&&field| field < self.orders.len())
        {
            let name = name(field);
            return Err(format!(
                "{name} is an object, which has no order; sort on a field inside it"
            ));
        }
        Ok(matches)
    }
}

/// Hands the parts to the caller, in the order of the file.
struct Collector<F> {
    take: F,
    input: String,
    is_present: Vec<bool>,
}

impl<Part, E: From<Error> + Send, F> Sink<Scanned<Part>> for Collector<F>
where
    F: FnMut(&mut Part) -> Result<(), E> + Send,
{
    type Error = CallerError<E>;

    fn open(&mut self, input: &InputInfo) -> Result<(), CallerError<E>> {
        self.input.clone_from(&input.name);
        Ok(())
    }

    fn take(&mut self, batch: &mut Scanned<Part>) -> Result<(), CallerError<E>> {
        if let Some((line, reason)) = batch.failure.take() {
            let error = Error::Record { input: self.input.clone(), line, reason };
            return Err(CallerError(error.into()));
        }
        self.is_present.iter_mut().zip(&batch.is_present).for_each(|(all, here)| *all |= here);
        (self.take)(&mut batch.part).map_err(CallerError)
    }
}

/// Lets an input error become the caller's error, by way of the paging error.
struct CallerError<E>(E);

impl<E: From<Error>> From<InputError> for CallerError<E> {
    fn from(error: InputError) -> Self {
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
        let mut names: Vec<String> = sorted.iter().map(|field| field.name.clone()).collect();
        let filter = Filter::new(self.query.as_json(), &mut names)?;
        let orders = sorted.iter().map(|field| field.order).collect();
        let looks_at_address = names.iter().any(|name| name == "_id" || name == "_index");
        let scan = Scan { gather, fields: Fields::new(names), orders, filter, looks_at_address };
        let mut sink =
            Collector { take, input: String::new(), is_present: vec![false; sorted.len()] };
        let totals =
            inputs.drive(&self.scheme, &scan, &mut sink).map_err(|CallerError(error)| error)?;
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
