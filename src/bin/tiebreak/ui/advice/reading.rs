//! Advice for the errors of paging, auditing and exporting.

use std::error::Error;

use tiebreak::{export, paging};

pub fn advice(error: &(dyn Error + 'static)) -> Option<String> {
    if let Some(export::Error::Paging(inner)) = error.downcast_ref() {
        return super::advice(inner);
    }
    match error.downcast_ref()? {
        paging::Error::Input(inner) => super::advice(inner),
        paging::Error::Source(inner) => super::advice(&**inner),
        paging::Error::BadSignature => Some("check --cursor-secret".to_owned()),
        paging::Error::Unpageable(what) if what.starts_with("from:") => {
            Some("for a page by its number, use --page".to_owned())
        }
        paging::Error::BadBody(reason) if reason.contains("at line 1 column 1") => {
            Some("to read a file, write --body @FILE".to_owned())
        }
        _ => None,
    }
}
