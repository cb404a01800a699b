//! The library's errors as the exceptions of `tiebreak.errors`.

use std::fmt::Display;

use pyo3::{PyErr, import_exception};
use tiebreak::{input::RecordError, paging};

import_exception!(tiebreak.errors, BadDocumentError);
import_exception!(tiebreak.errors, BadIdError);
import_exception!(tiebreak.errors, BadOptionError);
import_exception!(tiebreak.errors, BadSearchError);
import_exception!(tiebreak.errors, CursorError);
import_exception!(tiebreak.errors, Error);
import_exception!(tiebreak.errors, ExpiredError);
import_exception!(tiebreak.errors, IncompleteError);
import_exception!(tiebreak.errors, KeyDiffersError);
import_exception!(tiebreak.errors, ServerError);

pub fn bad_option(error: impl Display) -> PyErr {
    BadOptionError::new_err(error.to_string())
}

pub fn other(error: impl Display) -> PyErr {
    Error::new_err(error.to_string())
}

/// `problem` goes on from "the id", as the library's `IdError` does.
pub fn bad_id(problem: impl Display, row: Option<usize>) -> PyErr {
    BadIdError::new_err((
        format!("the id {problem}; an id is a non-empty string or an integer"),
        row,
    ))
}

pub fn from_record(error: &RecordError, row: Option<usize>) -> PyErr {
    match error {
        RecordError::MissingId { .. } => {
            BadIdError::new_err((format!("{error}; name the id's field with id="), row))
        }
        RecordError::BadId { .. } => BadIdError::new_err((error.to_string(), row)),
        RecordError::KeyDiffers { .. } => {
            KeyDiffersError::new_err((format!("{error}; pass restamp=True to overwrite it"), row))
        }
        _ => BadDocumentError::new_err((error.to_string(), row)),
    }
}

pub fn from_paging(error: paging::Error) -> PyErr {
    use paging::Error::*;

    let message = error.to_string();
    match error {
        BadSort(_) | BadQuery(_) | BadBody(_) | Unpageable(_) | Unsortable { .. } => {
            BadSearchError::new_err(message)
        }
        NoSuchIndex(_) | Closed(_) => BadSearchError::new_err(message),
        ZeroSize | WeakSecret(_) => BadOptionError::new_err(message),
        DamagedCursor | NewerCursor(_) | ForeignCursor | BadSignature => {
            CursorError::new_err(message)
        }
        Expired | OrderChanged(_) => ExpiredError::new_err(message),
        Mismatch { .. } | Incomplete(_) | Stuck | Tie(_) => IncompleteError::new_err(message),
        Source(cause) => {
            if let Some(refusal) = cause.downcast_ref::<paging::ServerError>() {
                return ServerError::new_err((message, refusal.status, refusal.kind.clone()));
            }
            // What the user's client raised comes back as it was.
            cause.downcast::<PyErr>().map_or_else(other, |raised| *raised)
        }
        _ => Error::new_err(message),
    }
}
