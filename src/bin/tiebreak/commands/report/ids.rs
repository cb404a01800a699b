//! The ids in a source, as input for the analyser.

use std::{io, thread};

use anyhow::Context;
use tiebreak::{
    Format, Input, Inputs,
    export::{Destination, Export, Lines},
};

use crate::{
    commands::{export, export::PlanFlags},
    flags::source::{Opened, SourceFlags},
    ui::progress::Progress,
};

/// Runs `job` on the files, or on an export of any other source as it arrives. Where the id is
/// `_id`, the export has the documents only if the job `needs_documents`.
pub fn read<T>(
    opened: &Opened,
    flags: &SourceFlags,
    needs_documents: bool,
    job: impl FnOnce(Inputs<'_>) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    if let Opened::Files(_) = opened {
        return flags.input.read(job);
    }
    let name = flags.input.paths[0].to_string_lossy();
    let is_by_id = flags.id.fields.iter().all(|field| field == "_id");
    let export = Export::default().lines(if is_by_id && !needs_documents {
        Lines::Ids
    } else {
        Lines::Hits
    });
    let (reader, mut writer) = io::pipe().context("cannot make a pipe")?;
    thread::scope(|scope| {
        let exporter = scope.spawn(move || {
            export::write(
                opened,
                flags,
                &PlanFlags::default(),
                export,
                Destination::Writer(&mut writer),
            )
        });
        let input = Input::reader(name, reader);
        let result = flags
            .input
            .read_from(vec![input], Progress::never(), |inputs| job(inputs.format(Format::Export)));
        let exported = exporter.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        // An export that fails ends between lines, so the job takes it for a whole input.
        result.and_then(|result| exported.map(|_| result))
    })
}
