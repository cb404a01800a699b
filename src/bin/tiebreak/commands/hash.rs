//! `tiebreak hash`: prints the hashes and the key of ids that are given as arguments.

use anyhow::ensure;
use serde::Serializer;
use serde_json::Value;
use tiebreak::{Builtin, Hasher, Scheme, key::composite_identity, text::quoted};

use crate::{Outcome, flags::KeyFlags, ui::terminal::print};

/// Print an id's hashes and its key
#[derive(clap::Args)]
#[command(after_help = "Example:\n  tiebreak hash order-1")]
pub struct Args {
    /// The ids, as plain text
    #[arg(required = true, value_name = "ID", allow_negative_numbers = true)]
    ids: Vec<String>,

    /// Take the arguments as the fields of one composite id
    #[arg(long)]
    composite: bool,

    /// Print one JSON object for each id
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    key: KeyFlags,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    ensure!(args.ids.iter().all(|id| !id.is_empty()), "an empty id has no key");
    let hashers = args.key.hash.map_or(Builtin::ALL.to_vec(), |hasher| vec![hasher]);
    let scheme = match args.key.scheme(&[]) {
        Ok(scheme) => Some(scheme),
        // A hash can be shown even where it makes no default key.
        Err(_) if args.key.key.is_none() && args.key.field.is_none() => None,
        Err(error) => return Err(error.into()),
    };
    let ids = if args.composite { vec![composite_identity(&args.ids)] } else { args.ids };
    for id in &ids {
        let values = values(id, &hashers, scheme.as_ref());
        if args.json {
            let mut line = Vec::new();
            let members = [("id", Value::from(id.as_str()))].into_iter().chain(values);
            serde_json::Serializer::new(&mut line).collect_map(members)?;
            print(String::from_utf8(line)?)?;
        } else {
            print(quoted(id))?;
            for (name, value) in values {
                let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                print(format_args!("  {:<16} {text}", name.escape_debug().to_string()))?;
            }
        }
    }
    Ok(Outcome::Fine)
}

/// Each hash, then each field of the key.
fn values<'a>(id: &str, hashers: &[Builtin], scheme: Option<&'a Scheme>) -> Vec<(&'a str, Value)> {
    let mut values = Vec::new();
    for hasher in hashers {
        let text = hasher.display(id);
        let number = text.parse::<i64>().ok().filter(|_| hasher.bits() <= 32);
        values.push((hasher.as_str(), number.map_or(Value::String(text), Value::from)));
    }
    if let Some(scheme) = scheme {
        let names = scheme.key_fields().iter().map(String::as_str);
        values.extend(names.zip(scheme.key(id).values().iter().map(|&value| value.into())));
    }
    values
}
