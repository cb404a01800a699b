//! Exporting the matches in files.

use super::{Chunk, Destination, Error, Event, Export, Exported, Lines, Output, Result, reconcile};
use crate::{
    Inputs,
    paging::{
        Cursor, Direction, FileView, Source,
        file::{Document, Gather},
    },
};

impl Gather for Lines {
    type Part = Option<Chunk>;

    fn document(&self, part: &mut Option<Chunk>, document: &Document<'_>) {
        let ([index, routing], source) = (document.address(), document.source());
        let chunk = part.get_or_insert_with(|| Chunk::new(*self));
        let pushed = chunk.push(index.as_deref(), document.id, routing.as_deref(), Some(&source));
        debug_assert!(pushed.is_ok(), "only a missing source is refused");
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
        let rejected = if view.sort.fields().is_empty() {
            view.scan(inputs.into(), &self.lines, |part| {
                if let Some(chunk) = part {
                    output.write(chunk, 0, None)?;
                    self.tell(Event::Written(chunk.documents));
                    chunk.clear();
                }
                Ok::<(), Error>(())
            })?
            .rejected
        } else {
            let source = view.open(inputs)?;
            let lane = self.lane(&source, Cursor::start(source.binding(), Direction::Forward))?;
            self.pump(vec![(0, lane)], &mut output)?;
            let counted = source.count(&[])?;
            reconcile(output.documents, counted..=counted)?;
            source.rejected()
        };
        let documents = output.documents;
        output.commit()?;
        Ok(Exported { documents, counted: documents, resumed: 0, rejected, strategy: "file" })
    }
}
