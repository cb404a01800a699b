//! Advice for the errors of a load.

use std::error::Error;

use tiebreak::cluster::LoadError;

pub fn advice(error: &(dyn Error + 'static)) -> Option<String> {
    match error.downcast_ref()? {
        LoadError::Input(inner) => super::advice(inner),
        LoadError::NoGoodRecord => Some("check --id and --format".to_owned()),
        _ => None,
    }
}
