//! Advice for the errors of schemes, of the analyser and of the uniqueness check.

use std::error::Error;

use tiebreak::{
    SchemeError,
    analyser::{AnalyseError, SpillError},
    cluster::LoadError,
    enricher::StampError,
    paging,
};

pub fn advice(error: &(dyn Error + 'static)) -> Option<String> {
    if is_spill_error(error) {
        return Some("make room there, pick another --temp-dir or allow more --memory".to_owned());
    }
    let advice = match error.downcast_ref()? {
        SchemeError::NotPortable(_) => "use sha256",
        SchemeError::TooNarrow { .. } => {
            "use sha256, or --key single to match keys that already exist"
        }
        SchemeError::KeyFieldName(_) | SchemeError::KeyOverwritesId(_) => "choose another --field",
        SchemeError::EmptyIdField => "give --id the name of a field",
        _ => return None,
    };
    Some(advice.to_owned())
}

fn is_spill_error(error: &(dyn Error + 'static)) -> bool {
    error.is::<SpillError>()
        || matches!(error.downcast_ref(), Some(AnalyseError::Spill(_)))
        || matches!(error.downcast_ref(), Some(StampError::Spill(_)))
        || matches!(error.downcast_ref(), Some(LoadError::Spill(_)))
        || matches!(error.downcast_ref(), Some(paging::Error::Spill(_)))
}
