//! The credentials that a client sends with each request.

use std::fmt;

use base64::prelude::*;
use http::{HeaderMap, HeaderValue, Method, Uri, header::AUTHORIZATION};

use super::{AwsSigner, secrets::Secrets};
use crate::cluster::{Error, Result};

/// What a client presents with each request. Its `Debug` form shows no secret.
#[derive(Clone)]
pub struct Credentials(Authentication);

#[derive(Clone)]
enum Authentication {
    /// The secrets are the token in the header, and what it was made from.
    Header {
        value: HeaderValue,
        secrets: [String; 2],
    },
    Signature(AwsSigner),
}

impl Credentials {
    /// HTTP Basic authentication.
    pub fn basic(user: &str, password: &str) -> Result<Self> {
        if user.contains(':') {
            return Err(Error::Settings("a user name cannot hold a colon".into()));
        }
        let token = BASE64_STANDARD.encode(format!("{user}:{password}"));
        Self::header("Basic", &token, password)
    }

    /// An API key: either as it was issued, or as `id:key`.
    pub fn api_key(key: &str) -> Result<Self> {
        let key = key.trim();
        match key.split_once(':') {
            Some((_, secret)) => Self::header("ApiKey", &BASE64_STANDARD.encode(key), secret),
            None => Self::header("ApiKey", key, key),
        }
    }

    /// A bearer token.
    pub fn bearer(token: &str) -> Result<Self> {
        Self::header("Bearer", token.trim(), token.trim())
    }

    /// AWS Signature Version 4.
    pub fn aws(signer: AwsSigner) -> Self {
        Self(Authentication::Signature(signer))
    }

    fn header(scheme: &str, token: &str, secret: &str) -> Result<Self> {
        let value = HeaderValue::try_from(format!("{scheme} {token}"));
        let Some(mut value) = value.ok().filter(|_| !token.is_empty()) else {
            let fault = "is empty or holds a control character";
            return Err(Error::Settings(format!("the {scheme} credential {fault}")));
        };
        value.set_sensitive(true);
        Ok(Self(Authentication::Header { value, secrets: [token.to_owned(), secret.to_owned()] }))
    }

    /// Adds the credentials to a request's `headers`, and what must stay out of logs to `secrets`.
    pub(super) fn present(
        &self,
        request: (&Method, &Uri),
        headers: &mut HeaderMap,
        body: &[u8],
        secrets: &mut Secrets,
    ) -> Result<()> {
        match &self.0 {
            Authentication::Header { value, secrets: own } => {
                headers.insert(AUTHORIZATION, value.clone());
                own.iter().for_each(|secret| secrets.add(secret));
                Ok(())
            }
            Authentication::Signature(signer) => signer.sign(request, headers, body, secrets),
        }
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials").finish_non_exhaustive()
    }
}
