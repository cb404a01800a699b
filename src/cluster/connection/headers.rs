//! The headers that go with every request of a client.

use http::{
    HeaderMap, HeaderName, HeaderValue,
    header::{CONTENT_ENCODING, CONTENT_LENGTH, HOST, TRANSFER_ENCODING},
};

use super::secrets::Secrets;
use crate::cluster::{Error, Result};

/// The server shows this header in its task list and its slow logs.
pub(super) const OPAQUE_ID: HeaderName = HeaderName::from_static("x-opaque-id");

/// A shorter value is no credential, and hiding each `1` or `on` would garble the server's errors.
const SHORTEST_SECRET: usize = 4;

/// The caller's headers, with an `X-Opaque-Id` if they have none. Their values are added to
/// `secrets`, since any of them may be a credential.
pub(super) fn checked(given: &[(String, String)], secrets: &mut Secrets) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (name, text) in given {
        // A malformed name is not quoted, because it may be a misplaced value.
        let name = HeaderName::try_from(name.trim()).map_err(|_| {
            Error::Settings("a header's name is empty, or holds a space or a separator".into())
        })?;
        if [CONTENT_ENCODING, CONTENT_LENGTH, TRANSFER_ENCODING].contains(&name) {
            let reason = "describes each request's body, and cannot be set";
            return Err(Error::Settings(format!("the header {name} {reason}")));
        }
        let text = text.trim();
        let mut value = HeaderValue::from_str(text).map_err(|_| {
            Error::Settings(format!("the value of the header {name} holds a control character"))
        })?;
        if name != OPAQUE_ID && name != HOST {
            value.set_sensitive(true);
            // In `Bearer TOKEN` or `session=TOKEN`, the token may come back alone.
            let token = text.split_once([' ', '=']).map_or("", |(_, token)| token);
            for secret in [text, token] {
                if secret.len() >= SHORTEST_SECRET {
                    secrets.add(secret);
                }
            }
        }
        headers.append(name, value);
    }
    if !headers.contains_key(OPAQUE_ID) {
        let id = HeaderValue::try_from(format!("tiebreak-{}", std::process::id()));
        headers.insert(OPAQUE_ID, id.expect("letters and digits make a valid header"));
    }
    Ok(headers)
}
