//! Advice for the errors of exporting.

use tiebreak::export::Error;

pub fn advice(error: &(dyn std::error::Error + 'static)) -> Option<String> {
    let advice = match error.downcast_ref()? {
        Error::Unstamped(_) => "run tiebreak backfill first",
        Error::NotResumable => "give -o FILE and --resume",
        Error::State { .. } => "to export everything again, give --since a new file",
        _ => return None,
    };
    Some(advice.to_owned())
}
