//! Running a job over every record of the inputs, on all cores and in order.

use super::{
    chunk_job::ChunkJob,
    error::{InputError, InputErrorKind},
    info::{ColumnRole, InputInfo, RecordKind},
    job::{Sink, Totals, Worker},
    made_ids::count_records,
    options::{Event, Inputs, Observer, Settings},
    parse::Parser,
    reader::ChunkReader,
    rejects::Rejects,
};
use crate::{
    Scheme,
    parallel::{self, Filled},
};

impl Inputs<'_> {
    /// Gives each chunk's records to `worker`, and its batches to `sink` in the order of the input.
    pub(crate) fn drive<W: Worker, S: Sink<W::Batch>>(
        self,
        scheme: &Scheme,
        worker: &W,
        sink: &mut S,
    ) -> Result<Totals, S::Error> {
        let Self { inputs, hints, mut rejects, observer } = self;
        let settings = Settings {
            hints,
            scheme,
            sets_aside: rejects.is_some(),
            assumes_lists: W::ASSUMES_LISTS,
            needs_ids: worker.needs_ids() || !scheme.id_fields().is_empty(),
            makes_ids: false,
        };
        let mut totals = Totals::default();
        for input in inputs {
            let (name, mut counted) = (input.name.clone(), Totals::default());
            if let Some((chunks, info)) = ChunkReader::open(input, &settings, &*observer)? {
                announce(&info, W::READS_DOCUMENTS, &*observer);
                let rejects = rejects.as_deref_mut();
                counted = read(chunks, &info, &settings, worker, sink, rejects, &*observer)?;
            }
            if counted == Totals::default() {
                observer(Event::Empty { input: &name });
            }
            totals.accepted += counted.accepted;
            totals.rejected += counted.rejected;
        }
        Ok(totals)
    }
}

fn announce(info: &InputInfo, reads_documents: bool, observer: &Observer<'_>) {
    let input = &info.name;
    observer(Event::Opened { input, form: &info.describe(), id_fields: &info.id_fields });
    if reads_documents && let RecordKind::Table(header) = &info.kind {
        let left_out = header.columns(ColumnRole::LeftOut);
        let columns: Vec<_> = left_out.map(|(column, name)| (column + 1, name)).collect();
        if !columns.is_empty() {
            observer(Event::ColumnsLeftOut { input, columns: &columns });
        }
    }
}

/// Runs the job over one input.
pub(super) fn read<W: Worker, S: Sink<W::Batch>>(
    mut chunks: ChunkReader<'_>,
    info: &InputInfo,
    settings: &Settings<'_>,
    worker: &W,
    sink: &mut S,
    mut rejects: Option<&mut Rejects<'_>>,
    observer: &Observer<'_>,
) -> Result<Totals, S::Error> {
    sink.open(info)?;
    let parser = Parser::new(info, settings.scheme.key_fields());
    let (mut counted, mut has_reported_padding) = (Totals::default(), false);
    let mut records_before = 0;
    let fill = |job: &mut ChunkJob<W::Batch>| {
        job.planned_read = chunks.plan_chunk(info);
        if job.planned_read.is_some() {
            return Ok(Filled::Job);
        }
        let filled = if !chunks.next_chunk(info, &mut job.chunk)? {
            Filled::Nothing
        } else if job.chunk.is_short_read || job.chunk.is_huge() {
            Filled::LoneJob
        } else {
            Filled::Job
        };
        job.records_before = records_before;
        records_before += count_records(info, job.chunk.bytes());
        Ok(filled)
    };
    let work = |job: &mut ChunkJob<W::Batch>| job.parse(&parser, info, settings, worker);
    let drain = |job: &mut ChunkJob<W::Batch>| {
        if let Some(cause) = job.read_error.take() {
            let line = Some(job.chunk.first_line);
            return Err(InputError::new(&info.name, line, InputErrorKind::Read(cause)).into());
        }
        sink.take(&mut job.batch)?;
        if let Some((line, id)) = job.padded_id.take()
            && !has_reported_padding
        {
            observer(Event::PaddedId { input: &info.name, line, id: &id });
            has_reported_padding = true;
        }
        job.set_aside_bad_records(info, &mut counted, rejects.as_deref_mut(), observer)?;
        if job.chunk.is_last {
            sink.close(&job.chunk.bytes()[job.records_end..])?;
        }
        if job.chunk.is_huge() {
            *job = ChunkJob::default();
        }
        Ok::<(), S::Error>(())
    };
    parallel::in_order(parallel::threads(), fill, work, drain)?;
    Ok(counted)
}
