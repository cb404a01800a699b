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
    Inputs,
    file::{Address, Document, Gather},
    input::Event,
    paging::{FileView, Source},
};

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
        let lines = output.export.lines;
        let write = |part: &mut Option<Chunk>| -> Result<()> {
            if let Some(chunk) = part {
                output.write(chunk, |_| {})?;
                chunk.clear();
            }
            Ok(())
        };
        if self.view.sort.fields().is_empty() {
            self.view.scan(inputs, &lines, write)?;
        } else {
            let source = self.view.open(inputs)?;
            source.in_runs(|part, address, text| lines.add(part, address, text), write)?;
            self.counted = Some(source.count(&[])?);
        }
        Ok(())
    }

    fn verify(&mut self, _: &NoProgress, documents: u64) -> Result<Findings> {
        if let Some(counted) = self.counted {
            check_count(documents, counted..=counted)?;
        }
        Ok(Findings::default())
    }
}

impl Lines {
    fn add(self, part: &mut Option<Chunk>, address: &Address, source: &[u8]) {
        let (index, routing) = (address.index.as_deref(), address.routing.as_deref());
        let line = Line { index, id: &*address.id, routing, source: Some(source) };
        part.get_or_insert_with(|| Chunk::new(self)).push(line, []);
    }
}

impl Gather for Lines {
    type Part = Option<Chunk>;

    fn document(&self, part: &mut Option<Chunk>, document: &Document<'_>) {
        self.add(part, &document.address, document.source);
    }
}
