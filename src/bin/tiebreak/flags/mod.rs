//! Flags that several commands share, so that they mean the same everywhere.

#[cfg(feature = "mongodb")]
mod collection;
pub mod connection;
pub mod input;
pub mod messages;
pub mod second_connection;
mod selection;
pub mod source;
pub mod write;

use std::path::PathBuf;

use bytesize::ByteSize;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tiebreak::{
    Builtin, Layout, Scheme, SchemeError,
    analyser::{Check, Limits},
};

/// An empty environment variable counts as unset, but clap would take it for the flag's value.
pub fn without_empty_variable(flag: clap::Arg) -> clap::Arg {
    let value = flag.get_env().and_then(std::env::var_os);
    if value.is_some_and(|value| value.is_empty()) { flag.env(None) } else { flag }
}

fn hasher_parser() -> impl TypedValueParser<Value = Builtin> {
    PossibleValuesParser::new(Builtin::ALL.map(Builtin::as_str))
        .try_map(|name| name.parse::<Builtin>())
}

#[derive(clap::Args)]
pub struct IdFlags {
    /// The id field; for a composite id, repeat it or put commas between the fields
    /// [default: _id, else id]
    #[arg(long = "id", value_name = "FIELD", value_delimiter = ',')]
    pub fields: Vec<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Key")]
pub struct KeyFlags {
    /// The hash function [default: sha256]
    #[arg(long, value_name = "NAME", value_parser = hasher_parser())]
    pub hash: Option<Builtin>,

    /// pair: 104 bits in two fields; single: one field, to match existing keys [default: pair]
    #[arg(long, value_name = "LAYOUT")]
    pub key: Option<Layout>,

    /// Name the key's fields NAME and NAME2 [default: tiebreak]
    #[arg(long, value_name = "NAME")]
    pub field: Option<String>,
}

impl KeyFlags {
    pub fn scheme(&self, id_fields: &[String]) -> Result<Scheme, SchemeError> {
        let builder = Scheme::builder()
            .ids(id_fields)
            .hasher(self.hash.unwrap_or_default())
            .layout(self.key.unwrap_or_default());
        match &self.field {
            Some(name) => builder.field(name).build(),
            None => builder.build(),
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Memory")]
pub struct MemoryFlags {
    /// The most memory for comparing ids or sorting a file, such as 512MB; the rest goes to temporary files
    /// [default: 2GB]
    #[arg(long, value_name = "SIZE")]
    memory: Option<ByteSize>,

    /// Where temporary files go [default: TMPDIR]
    #[arg(long, value_name = "DIR")]
    temp_dir: Option<PathBuf>,
}

impl MemoryFlags {
    pub fn limits(&self) -> Limits {
        Limits::default()
            .memory(self.memory.map(|size| size.as_u64()))
            .temp_dir(self.temp_dir.clone())
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Uniqueness check")]
pub struct CheckFlags {
    /// Do not check that keys are unique: for update streams and endless pipes
    #[arg(long)]
    no_check: bool,

    /// How many examples to name: repeated ids and collisions [default: 20]
    #[arg(long, value_name = "N")]
    examples: Option<usize>,

    #[command(flatten)]
    memory: MemoryFlags,
}

impl CheckFlags {
    pub fn check(&self) -> Option<Check> {
        if self.no_check {
            return None;
        }
        let check = Check::default().limits(self.memory.limits());
        Some(match self.examples {
            Some(count) => check.examples(count),
            None => check,
        })
    }
}
