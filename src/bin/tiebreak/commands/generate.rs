//! `tiebreak generate`: prints seeded ids or documents.

use std::io;

use anyhow::{bail, ensure};
use bytesize::ByteSize;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tiebreak::datasets::{Documents, GenerateError, Generator, IdShape, Ids};

use crate::{Outcome, ui::terminal::stdout_error};

const DOCUMENTS: &str = "documents";
/// The most that a server takes in one request.
const LARGEST_DOCUMENT: ByteSize = ByteSize::mib(100);

/// Print seeded test data: distinct ids, or documents with tied timestamps
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    tiebreak generate uuid4 --count 500000 > ids.txt\n  \
    tiebreak generate documents --count 1000 --id-shape prefixed > orders.ndjson")]
pub struct Args {
    /// A shape of id, printed one a line, or documents, printed as NDJSON
    #[arg(value_parser = PossibleValuesParser::new(id_shape_names().chain([DOCUMENTS])))]
    shape: String,

    /// How many to print
    #[arg(long, value_name = "N")]
    count: u64,

    /// The same seed always gives the same bytes
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,

    #[command(flatten)]
    documents: DocumentFlags,
}

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Documents")]
struct DocumentFlags {
    /// The approximate size of a document, such as 60 or 20kB [default: 280]
    #[arg(long, value_name = "SIZE")]
    bytes: Option<ByteSize>,

    /// The shape of the field id [default: uuid4]
    #[arg(long, value_name = "SHAPE", value_parser = id_shape_parser())]
    id_shape: Option<IdShape>,

    /// Make id the last field instead of the first
    #[arg(long)]
    id_last: bool,
}

impl DocumentFlags {
    fn generator(&self, seed: u64) -> anyhow::Result<Documents> {
        let ids = Ids::new(self.id_shape.unwrap_or(IdShape::Uuid4)).seed(seed);
        let documents = Documents::new(ids).id_last(self.id_last);
        let Some(size) = self.bytes else { return Ok(documents) };
        ensure!(size <= LARGEST_DOCUMENT, "--bytes is {size}; the most is {LARGEST_DOCUMENT}");
        Ok(documents.bytes(size.as_u64().try_into()?))
    }
}

fn id_shape_names() -> impl Iterator<Item = &'static str> {
    IdShape::ALL.into_iter().map(IdShape::as_str)
}

fn id_shape_parser() -> impl TypedValueParser<Value = IdShape> {
    PossibleValuesParser::new(id_shape_names()).try_map(|name| name.parse::<IdShape>())
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let stdout = io::stdout().lock();
    let written = match args.shape.parse::<IdShape>().ok() {
        None => args.documents.generator(args.seed)?.write(args.count, stdout),
        Some(_) if args.documents != DocumentFlags::default() => bail!(
            "--bytes, --id-shape and --id-last apply to documents; \
             try `tiebreak generate {DOCUMENTS} --id-shape {}`",
            args.shape
        ),
        Some(shape) => Ids::new(shape).seed(args.seed).write(args.count, stdout),
    };
    match written {
        Ok(()) => Ok(Outcome::Fine),
        Err(GenerateError::Write(error)) => Err(stdout_error(error)),
        Err(error) => Err(anyhow::Error::new(error).context("--count is too high")),
    }
}
