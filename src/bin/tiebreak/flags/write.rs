//! Flags that the cluster commands share.

use std::num::NonZeroUsize;

use bytesize::ByteSize;
use tiebreak::{
    Scheme,
    cluster::{Batching, TemplateUse},
};

use crate::flags::KeyFlags;

/// The scheme that the flags give, with each that was left out taken from the index's record.
pub fn scheme(
    key: &KeyFlags,
    id_fields: &[String],
    recorded: Option<&Scheme>,
) -> anyhow::Result<Scheme> {
    let Some(recorded) = recorded else { return Ok(key.scheme(id_fields)?) };
    let hash = match key.hash {
        Some(given) => given,
        None => recorded.hasher().name().parse()?,
    };
    let merged = KeyFlags {
        hash: Some(hash),
        key: key.key.or(Some(recorded.layout())),
        field: key.field.clone().or_else(|| recorded.key_fields().first().cloned()),
    };
    // A key made from `_id` suits any input, because `load` makes its id the `_id`.
    let inherits = id_fields.is_empty() && recorded.id_fields() != ["_id"];
    Ok(merged.scheme(if inherits { recorded.id_fields() } else { id_fields })?)
}

#[derive(clap::Args)]
#[command(next_help_heading = "Batches")]
pub struct BatchFlags {
    /// The most documents in a request [default: 5000]
    #[arg(long, value_name = "N")]
    batch_size: Option<NonZeroUsize>,

    /// The size at which a request takes no more documents [default: 5MiB]
    #[arg(long, value_name = "SIZE")]
    batch_bytes: Option<ByteSize>,

    /// The most requests in flight [default: 4]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=64))]
    workers: Option<u8>,
}

impl BatchFlags {
    pub fn batching(&self) -> Batching {
        let usual = Batching::default();
        Batching {
            documents: self.batch_size.map_or(usual.documents, NonZeroUsize::get),
            bytes: self
                .batch_bytes
                .map_or(usual.bytes, |size| size.as_u64().try_into().unwrap_or(usize::MAX)),
            workers: self.workers.map_or(usual.workers, usize::from),
        }
    }
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum TemplateFlag {
    /// Change it, unless it also serves indices that were not named
    #[default]
    Own,
    /// Change it, whatever else it serves
    Shared,
    /// Leave it
    None,
}

impl From<TemplateFlag> for TemplateUse {
    fn from(flag: TemplateFlag) -> Self {
        match flag {
            TemplateFlag::Own => Self::Own,
            TemplateFlag::Shared => Self::Shared,
            TemplateFlag::None => Self::None,
        }
    }
}
