//! Exporting the matches in files.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{
    checkpoint::NoProgress,
    counts::check_count,
    driver::{Findings, Reader, Start},
    error::Result,
    lines::{Chunk, Line, Lines},
    options::{Destination, Export, Exported},
    output::Output,
};
use crate::{
    Inputs, Scheme,
    file::{Document, Gather},
    input::Event,
    paging::FileView,
    spill::{SortBatch, Sorter},
};

/// How many bytes of sorted lines are written at a time.
const WRITE_BYTES: usize = 256 << 10;

impl Export<'_> {
    /// Exports the matches in files. Without a sort they keep their order, and stream through.
    pub fn files<'a>(
        &self,
        view: &FileView,
        inputs: impl Into<Inputs<'a>>,
        to: Destination<'_>,
    ) -> Result<Exported> {
        // These are counted as they come, because a limit can end the reading at any point.
        let rejected = AtomicU64::new(0);
        let inputs: Inputs<'_> = inputs.into();
        let inputs = inputs.on_event(|event| {
            if let Event::Rejected(_) = event {
                rejected.fetch_add(1, Relaxed);
            }
        });
        let exported = self.run(FileReader { view, inputs: Some(inputs), counted: None }, to)?;
        Ok(Exported { rejected: rejected.into_inner(), ..exported })
    }
}

struct FileReader<'a, 'inputs> {
    view: &'a FileView,
    /// They can be read only once.
    inputs: Option<Inputs<'inputs>>,
    /// The matches that went into the sort, if there is one.
    counted: Option<u64>,
}

impl Reader for FileReader<'_, '_> {
    type Progress = NoProgress;

    fn start(&mut self) -> Result<Start<NoProgress>> {
        Ok(Start { strategy: "file", job: None, progress: NoProgress { counted: None } })
    }

    fn read(&mut self, output: &Output<'_, NoProgress>) -> Result<()> {
        let Some(inputs) = self.inputs.take() else { return Ok(()) };
        if !self.view.sort.fields().is_empty() {
            return self.read_sorted(inputs, output);
        }
        let write = |part: &mut Option<Chunk>| -> Result<()> {
            if let Some(chunk) = part {
                output.write(chunk, |_| {})?;
                chunk.clear();
            }
            Ok(())
        };
        self.view.scan(inputs, &output.export.lines, write)?;
        Ok(())
    }

    fn verify(&mut self, _: &NoProgress, documents: u64) -> Result<Findings> {
        if let Some(counted) = self.counted {
            check_count(documents, counted..=counted)?;
        }
        Ok(Findings::default())
    }
}

impl FileReader<'_, '_> {
    fn read_sorted(&mut self, inputs: Inputs<'_>, output: &Output<'_, NoProgress>) -> Result<()> {
        let lines = output.export.lines;
        let (mut sorter, mut counted) = (Sorter::new(&self.view.limits), 0);
        let ranked = RankedLines { lines, scheme: &self.view.scheme };
        self.view.scan(inputs, &ranked, |part| -> Result<()> {
            counted += std::mem::take(&mut part.documents);
            Ok(sorter.add(&mut part.batch)?)
        })?;
        self.counted = Some(counted);

        let mut chunk = Chunk::new(lines);
        sorter.finish()?.for_each(|_, line| -> Result<()> {
            chunk.bytes.extend_from_slice(line);
            chunk.documents += 1;
            if chunk.bytes.len() >= WRITE_BYTES {
                output.write(&chunk, |_| {})?;
                chunk.clear();
            }
            Ok(())
        })?;
        output.write(&chunk, |_| {})
    }
}

impl Gather for Lines {
    type Part = Option<Chunk>;

    fn document(&self, part: &mut Option<Chunk>, document: &Document<'_>) {
        let (address, source) = (&document.address, Some(document.source));
        let (index, routing) = (address.index.as_deref(), address.routing.as_deref());
        let line = Line { index, id: &*address.id, routing, source };
        part.get_or_insert_with(|| Chunk::new(*self)).push(line, []);
    }
}

/// Makes each document's line, with its rank as the key to sort it by.
struct RankedLines<'a> {
    lines: Lines,
    scheme: &'a Scheme,
}

#[derive(Default)]
struct RankedPart {
    batch: SortBatch,
    documents: u64,
    /// Room for one document's rank and line.
    rank: Vec<u8>,
    line: Option<Chunk>,
}

impl Gather for RankedLines<'_> {
    type Part = RankedPart;

    fn document(&self, part: &mut RankedPart, document: &Document<'_>) {
        part.rank.clear();
        document.push_rank(self.scheme, &mut part.rank);
        self.lines.document(&mut part.line, document);
        if let Some(line) = &mut part.line {
            part.batch.push(&part.rank, &line.bytes);
            line.clear();
        }
        part.documents += 1;
    }
}
