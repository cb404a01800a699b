//! What to do about an error, in terms of the command's flags.
//!
//! The library says what is wrong in its own terms and knows no flags. Each module here adds the
//! next step for the errors of one part of the library.

mod cluster;
mod diff;
mod export;
pub mod input;
mod keys;
mod load;
mod reading;

use std::error::Error;

/// The message for an error that ends a command: its causes, and then any advice.
pub fn explain(error: &anyhow::Error) -> String {
    match error.chain().find_map(advice) {
        Some(advice) => format!("{error:#}; {advice}"),
        None => format!("{error:#}"),
    }
}

/// An error that wraps another transparently hides it from the chain of causes, so the module
/// for the outer one calls this for the inner one.
fn advice(error: &(dyn Error + 'static)) -> Option<String> {
    [
        cluster::advice,
        diff::advice,
        export::advice,
        input::advice,
        keys::advice,
        load::advice,
        reading::advice,
    ]
    .iter()
    .find_map(|advice| advice(error))
}
