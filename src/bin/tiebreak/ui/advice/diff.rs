//! Advice for the errors of comparing.

use tiebreak::diff::Error;

pub fn advice(error: &(dyn std::error::Error + 'static)) -> Option<String> {
    match error.downcast_ref()? {
        Error::Spill(inner) => super::advice(inner),
        Error::DeletesAfterRejects(_) => Some("or leave out --delete".to_owned()),
        _ => None,
    }
}
