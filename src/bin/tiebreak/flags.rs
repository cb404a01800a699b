//! Flags that several commands share, so that they mean the same everywhere.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tiebreak::{Builtin, Layout, Scheme, SchemeError};

pub fn hasher_parser() -> impl TypedValueParser<Value = Builtin> {
    PossibleValuesParser::new(Builtin::ALL.map(Builtin::as_str))
        .try_map(|name| name.parse::<Builtin>())
}

#[derive(clap::Args)]
pub struct IdFlags {
    /// The id field; repeat it for a composite id [default: _id, else id]
    #[arg(long = "id", value_name = "FIELD")]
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
        self.field.iter().fold(builder, |builder, name| builder.field(name)).build()
    }
}
