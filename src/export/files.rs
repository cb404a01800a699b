//! Exporting the matches in files.

use super::{Chunk, Destination, Error, Event, Export, Exported, Lines, Output, Result, reconcile};
use crate::{
    Inputs,
    file::{Address, Document, Gather},
    paging::{FileView, Source},
};

impl Lines {
    fn add(self, part: &mut Option<Chunk>, address: &Address, source: &[u8]) {
        let Address { id, index, routing } = address;
        let chunk = part.get_or_insert_with(|| Chunk::new(self));
        let pushed = chunk.push(index.as_deref(), id, routing.as_deref(), Some(source));
        debug_assert!(pushed.is_ok(), "only a missing source is refused");
    }
}

impl Gather for Lines {
    type Part = Option<Chunk>;

    fn document(&self, part: &mut Option<Chunk>, document: &Document<'_>) {
        self.add(part, &document.address, document.source);
    }
}

impl Export<'_> {
    /// Exports the matches in files. Without a sort they keep their order, and stream through.
    pub fn files<'a>(
        &self,
        view: &FileView,
        inputs: impl Into<Inputs<'a>>,
        to: Destination<'_>,
    ) -> Result<Exported> {
        let mut output = Output::open(to, self)?;
        let write = |part: &mut Option<Chunk>| {
            if let Some(chunk) = part {
                output.write(chunk, 0, None)?;
                self.tell(Event::Written(chunk.documents));
                chunk.clear();
            }
            Ok::<(), Error>(())
        };
        let rejected = if view.sort.fields().is_empty() {
            view.scan(inputs.into(), &self.lines, write)?.rejected
        } else {
            let source = view.open(inputs)?;
            source.in_runs(|part, address, text| self.lines.add(part, address, text), write)?;
            let counted = source.count(&[])?;
            reconcile(output.documents, counted..=counted)?;
            source.rejected()
        };
        let documents = output.documents;
        output.commit()?;
        Ok(Exported { rejected, ..Exported::new("file", documents, documents) })
    }
}
