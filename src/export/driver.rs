//! The steps of every export, and the trait by which a source takes part in them.

use super::{
    checkpoint::{Job, Progress},
    error::{Error, Result},
    options::{Destination, Event, Export, Exported},
    output::Output,
};

/// One way of reading all of a source. The driver calls each method once, in this order.
pub(crate) trait Reader {
    /// How far it has come, as a checkpoint stores it.
    type Progress: Progress;

    /// Counts the documents, and takes note of what the source is like now.
    fn start(&mut self) -> Result<Start<Self::Progress>>;

    /// Writes the documents that lie beyond the output's progress, which may be an earlier run's.
    fn read(&mut self, output: &Output<'_, Self::Progress>) -> Result<()>;

    /// Fails unless a complete export can have this many documents.
    fn verify(&mut self, progress: &Self::Progress, documents: u64) -> Result<Findings>;
}

pub(crate) struct Start<P> {
    /// As in [`Exported::strategy`].
    pub strategy: &'static str,
    /// None if the export cannot be resumed.
    pub job: Option<Job>,
    /// That of an export which has read nothing.
    pub progress: P,
}

/// What is wrong with an export whose output is still worth keeping. See [`Exported`].
#[derive(Default)]
pub(crate) struct Findings {
    pub unsettled: bool,
}

impl Export<'_> {
    pub(crate) fn run(&self, mut reader: impl Reader, to: Destination<'_>) -> Result<Exported> {
        let Start { strategy, job, progress } = reader.start()?;
        let mut output = Output::open(self, to, job, progress)?;
        let (counted, resumed) = (output.progress().counted(), output.documents());
        if let Some(counted) = counted {
            self.notify(Event::Started { strategy, counted, resumed });
        }

        let (documents, Findings { unsettled }) = match read(&mut reader, &mut output) {
            Ok(outcome) => outcome,
            // Going on from these lines would only fail in the same way.
            Err(error @ (Error::Mismatch { .. } | Error::Replaced(_))) => {
                output.discard()?;
                return Err(error);
            }
            Err(error) => return Err(error),
        };
        if resumed == 0 && documents > 0 {
            output.note_missing_fields();
        }
        let limited = output.is_full();
        output.commit()?;
        let counted = counted.unwrap_or(documents);
        Ok(Exported { documents, counted, resumed, rejected: 0, strategy, unsettled, limited })
    }
}

/// Reads and verifies the documents, and gives their number.
fn read<R: Reader>(
    reader: &mut R,
    output: &mut Output<'_, R::Progress>,
) -> Result<(u64, Findings)> {
    // What was read before a failure is kept for the next run.
    let read = reader.read(output);
    if output.is_full() {
        return Ok((output.documents(), Findings::default()));
    }
    let saved = output.save();
    read.and(saved)?;
    let documents = output.drop_repeats()?;
    Ok((documents, reader.verify(&output.progress(), documents)?))
}
