//! What `tiebreak load` says when it has finished.

use tiebreak::{
    Scheme,
    cluster::Loaded,
    text::{counted, grouped, quoted},
};

use super::load_copy;
use crate::ui::{
    findings,
    terminal::{conclude, inform, say},
};

/// How many columns a message names.
const LISTED_COLUMNS: usize = 40;

pub fn tell(loaded: &Loaded, index: &str, scheme: &Scheme) {
    if !loaded.left_out_settings.is_empty() {
        let settings = loaded.left_out_settings.join(", ");
        say(format_args!("note: {} was created without the settings {settings}", quoted(index)));
    }
    say_column_types(loaded);
    findings::tell(loaded.uniqueness.as_ref(), scheme);
    let summary = if loaded.dry_run { dry_run_summary(loaded, index) } else { summary(loaded) };
    conclude(loaded.has_findings(), summary);
    if let Some(verified) = &loaded.verified {
        load_copy::tell(verified);
    }
}

fn say_column_types(loaded: &Loaded) {
    let list = |items: Vec<String>| {
        findings::first_of(items.len() as u64, items.into_iter().take(LISTED_COLUMNS), ", ")
    };
    let typed = |column: &String| {
        let kind = loaded.mapping[column]["type"].as_str().unwrap_or_default();
        format!("{} as {kind}", quoted(column))
    };
    if !loaded.inferred_columns.is_empty() {
        inform(format_args!(
            "{} by their cells: {}; --map chooses another type",
            if loaded.dry_run { "columns to be mapped" } else { "columns mapped" },
            list(loaded.inferred_columns.iter().map(typed).collect())
        ));
    }
    if !loaded.unmapped_columns.is_empty() {
        say(format_args!(
            "note: the index had no mapping for {}; these cells are sent as text, and --map gives them a type in a new index",
            list(loaded.unmapped_columns.iter().map(|column| quoted(column)).collect())
        ));
    }
}

fn dry_run_summary(loaded: &Loaded, index: &str) -> String {
    let creation = if loaded.created {
        format!("; {} would be created", quoted(index))
    } else {
        String::new()
    };
    format!(
        "dry run, nothing written: read {}: {} would be sent, {} rejected{creation}",
        counted(loaded.read, "record"),
        grouped(loaded.read - loaded.rejected),
        grouped(loaded.rejected),
    )
}

fn summary(loaded: &Loaded) -> String {
    let already = match loaded.already_there {
        0 => String::new(),
        count => format!(" ({} there already)", grouped(count)),
    };
    let replaced = match loaded.replaced {
        0 => String::new(),
        count => format!("; {} replaced an earlier record with the same id", grouped(count)),
    };
    let (indexed, rejected) = (grouped(loaded.indexed), grouped(loaded.rejected));
    format!(
        "read {}: {indexed} indexed{already}, {rejected} rejected{replaced}",
        counted(loaded.read, "record")
    )
}
