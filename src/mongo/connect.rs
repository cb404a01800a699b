//! From a connection string to a database.

use std::{path::PathBuf, time::Duration};

use mongodb::{
    options::{ClientOptions, ConnectionString, Tls, TlsOptions},
    sync::{Client, Database},
};

use super::{Error, runtime::outside_runtime};
use crate::paging::Result;

/// Shorter than the driver's default of 30 seconds, which looks like a hang.
const SERVER_SELECTION_TIMEOUT: Duration = Duration::from_secs(10);

const URL_FORM: &str = "mongodb://[USER:PASSWORD@]HOST[:PORT]/DATABASE[?OPTIONS]";

/// Credentials that are kept out of the URL. Each that is given replaces the URL's.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Login {
    /// The user's name.
    pub user: Option<String>,
    /// The password. It is used only if there is a user.
    pub password: Option<String>,
    /// The authorities to trust, in PEM. It turns TLS on.
    pub ca_file: Option<PathBuf>,
    /// A client certificate and its key, in PEM. It turns TLS on.
    pub certificate_file: Option<PathBuf>,
}

impl std::fmt::Debug for Login {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Login").finish_non_exhaustive()
    }
}

/// The database that a connection string names. The first request makes the connection.
///
/// A program that has a client of its own passes any [`Database`] of that instead.
pub fn connect(url: &str, login: Login) -> Result<Database> {
    let parsed = ConnectionString::parse(url).map_err(|_| bad_url())?;
    let name = parsed.default_database.clone();
    let name = name.ok_or_else(|| Error::BadUrl(format!("names no database; write {URL_FORM}")))?;
    let mut options = outside_runtime(|| ClientOptions::parse(parsed).run())?;
    options.server_selection_timeout.get_or_insert(SERVER_SELECTION_TIMEOUT);
    options.app_name.get_or_insert_with(|| "tiebreak".into());
    options.command_event_handler = super::command_log::handler();
    if let Some(user) = login.user {
        let credential = options.credential.get_or_insert_default();
        credential.username = Some(user);
        credential.source.get_or_insert_with(|| auth_source(url).unwrap_or(&name).into());
    }
    if let (Some(credential), Some(password)) = (&mut options.credential, login.password) {
        credential.password = Some(password);
    }
    if login.ca_file.is_some() || login.certificate_file.is_some() {
        let mut tls = match options.tls {
            Some(Tls::Enabled(tls)) => tls,
            _ => TlsOptions::default(),
        };
        tls.ca_file_path = login.ca_file.or(tls.ca_file_path);
        tls.cert_key_file_path = login.certificate_file.or(tls.cert_key_file_path);
        options.tls = Some(Tls::Enabled(tls));
    }
    Ok(outside_runtime(|| Client::with_options(options))?.database(&name))
}

/// The driver drops this option from a URL that has no user.
fn auth_source(url: &str) -> Option<&str> {
    let options = url.split_once('?')?.1.split('&').filter_map(|option| option.split_once('='));
    options
        .into_iter()
        .find(|(name, _)| name.eq_ignore_ascii_case("authSource"))
        .map(|(_, value)| value)
}

/// The driver quotes what it cannot read, and in a URL with a mistake any part may be a secret.
fn bad_url() -> Error {
    Error::BadUrl(format!(
        "cannot be read; write {URL_FORM}, check the options, and percent-encode any of : / ? # [ ] @ % in the user and the password"
    ))
}
