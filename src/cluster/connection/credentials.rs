//! The credentials that a client sends with each request.

use std::fmt;

use base64::prelude::*;
use ureq::http::HeaderValue;

use super::{AwsSigner, sigv4::Signable};
use crate::cluster::{Error, Result};

/// What a client presents with each request. Its `Debug` form shows no secret.
#[derive(Clone)]
pub struct Credentials {
    authentication: Authentication,
    /// Every form in which the secret could come back in a reply.
    secrets: Vec<String>,
}

#[derive(Clone)]
enum Authentication {
    Header(String),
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
        Self { secrets: signer.secrets(), authentication: Authentication::Signature(signer) }
    }

    fn header(scheme: &str, token: &str, secret: &str) -> Result<Self> {
        if token.is_empty() || HeaderValue::from_str(token).is_err() {
            let fault = "is empty or holds a control character";
            return Err(Error::Settings(format!("the {scheme} credential {fault}")));
        }
        let authentication = Authentication::Header(format!("{scheme} {token}"));
        Ok(Self { authentication, secrets: vec![token.to_owned(), secret.to_owned()] })
    }

    pub(super) fn headers(&self, request: &Signable<'_>) -> Vec<(&'static str, String)> {
        match &self.authentication {
            Authentication::Header(value) => vec![("authorization", value.clone())],
            Authentication::Signature(signer) => signer.sign(request, jiff::Timestamp::now()),
        }
    }

    /// `text` without the secrets, which some gateways repeat in their errors.
    pub(super) fn redact(&self, text: &str) -> String {
        let secrets = self.secrets.iter().filter(|secret| !secret.is_empty());
        secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials").finish_non_exhaustive()
    }
}
