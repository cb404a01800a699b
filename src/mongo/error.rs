//! What can go wrong with MongoDB.

use mongodb::error::ErrorKind;

use crate::{paging, text::quoted};

/// Why a collection cannot be read. It reaches callers inside [`paging::Error::Source`], and never
/// holds a password.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The connection string cannot be used.
    #[error("the MongoDB URL {0}")]
    BadUrl(String),
    /// No server answered in time.
    #[error(
        "cannot reach MongoDB: {0}; check the host, the port and tls=true, or wait longer with serverSelectionTimeoutMS in the URL"
    )]
    Unreachable(String),
    /// The server refused the credentials, or what they may do.
    #[error(
        "MongoDB refused access: {0}; check the user, the password and authSource. The role `read` is enough"
    )]
    Denied(String),
    /// The database has no such collection.
    #[error(
        "the database {} has no collection {}; check both names",
        quoted(database),
        quoted(name)
    )]
    NoSuchCollection {
        /// The database.
        database: String,
        /// The collection.
        name: String,
    },
    /// Nothing makes `_id` unique there, so no order is total.
    #[error(
        "{} is {kind}, where _id may repeat or be absent, so pages could skip documents; {advice}",
        quoted(name)
    )]
    NoUniqueId {
        /// The view or collection.
        name: String,
        /// What it is.
        kind: String,
        /// What to do.
        advice: &'static str,
    },
    /// A stored document is not valid BSON, as when a string is not UTF-8.
    #[error(
        "the document with _id {id} cannot be read: {reason}; repair it, or leave it out with a query"
    )]
    BadDocument {
        /// Its `_id`, as Extended JSON.
        id: String,
        /// What is wrong.
        reason: String,
    },
    /// The server answered with an error.
    #[error("MongoDB answered: {message} (code {code})")]
    Server {
        /// The server's error code.
        code: i32,
        /// Its message.
        message: String,
    },
    /// The connection or the driver failed.
    #[error("the MongoDB request failed: {0}")]
    Driver(String),
}

const UNAUTHORIZED: i32 = 13;

impl From<mongodb::error::Error> for Error {
    fn from(error: mongodb::error::Error) -> Self {
        match *error.kind {
            ErrorKind::ServerSelection { message, .. } => Self::Unreachable(failures_in(&message)),
            ErrorKind::Authentication { message, .. } => {
                Self::Denied(message.trim_end_matches('.').into())
            }
            ErrorKind::Command(error) if error.code == UNAUTHORIZED => Self::Denied(error.message),
            ErrorKind::Command(error) => Self::Server { code: error.code, message: error.message },
            kind => Self::Driver(kind.to_string()),
        }
    }
}

/// The driver describes the whole topology. Of that, users need each address and its error.
fn failures_in(topology: &str) -> String {
    let failures = topology.split("Address: ").skip(1).map(|server| {
        let address = server.split([',', ' ']).next().unwrap_or_default();
        let error = server.split_once("Kind: ").and_then(|(_, rest)| rest.split(", labels").next());
        format!("{address} ({})", error.unwrap_or("no suitable answer"))
    });
    Some(failures.collect::<Vec<_>>().join(", "))
        .filter(|failures| !failures.is_empty())
        .unwrap_or_else(|| topology.to_owned())
}

impl From<Error> for paging::Error {
    fn from(error: Error) -> Self {
        Self::Source(error.into())
    }
}

impl From<mongodb::error::Error> for paging::Error {
    fn from(error: mongodb::error::Error) -> Self {
        Error::from(error).into()
    }
}
