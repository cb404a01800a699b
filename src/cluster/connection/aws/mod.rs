//! AWS Signature Version 4, by the `reqsign` crates.
//!
//! [`AwsSigner`] has them sign each request. `chain` says where they look for credentials, and
//! `system` gives them the files, programs and HTTP with which to look. They are asynchronous but
//! need no runtime, so each call blocks its thread.

mod chain;
mod system;

use std::{
    error::Error as _,
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use http::{HeaderMap, Method, Uri, header::HOST};
use pollster::block_on;
use reqsign_aws_v4::{
    Credential, PayloadHash, PercentEncodingMode, RequestSigner, SharedConfig,
    StaticCredentialProvider,
};
use reqsign_core::{ErrorKind, ProvideCredential, Signer, hash::hex_sha256};
use reqsign_crypto_rustcrypto::RustCryptoProvider;

use self::{chain::Chain, system::Variables};
use super::secrets::Secrets;
use crate::cluster::{Error, NetworkFailure, Result};

/// Signs requests for Amazon OpenSearch Service. Clones share their credentials.
#[derive(Clone)]
pub struct AwsSigner {
    signer: Signer<Credential>,
    region: String,
    had_credentials: Arc<AtomicBool>,
}

impl AwsSigner {
    /// Signs with these keys. The service is `es` for a domain and `aoss` for a serverless
    /// collection.
    pub fn new(
        region: &str,
        service: &str,
        access_key_id: &str,
        secret_access_key: &str,
        session_token: Option<&str>,
    ) -> Self {
        let mut keys = StaticCredentialProvider::new(access_key_id, secret_access_key);
        if let Some(token) = session_token {
            keys = keys.with_session_token(token);
        }
        Self::with_provider(region, service, None, keys)
    }

    /// Finds credentials as AWS's own tools do: in the environment, in the profile that
    /// `AWS_PROFILE` selects, by web identity, or in the role of the container or the instance.
    /// They are fetched for the first request, and again before they expire.
    ///
    /// The region, unless it is given, is `AWS_REGION`, `AWS_DEFAULT_REGION` or the profile's.
    pub fn from_env(region: Option<&str>, service: &str) -> Result<Self> {
        Self::from_chain(None, region, service)
    }

    /// As [`from_env`](Self::from_env), with a profile that comes before any keys in the
    /// environment. So two clients can sign for different accounts.
    pub fn from_profile(profile: &str, region: Option<&str>, service: &str) -> Result<Self> {
        Self::from_chain(Some(profile.to_owned()), region, service)
    }

    fn from_chain(profile: Option<String>, region: Option<&str>, service: &str) -> Result<Self> {
        let context = system::context(Variables { region: None, profile: profile.clone() });
        let region = match region {
            Some(region) => Some(region.to_owned()),
            None => block_on(SharedConfig::new().resolve_region(&context))
                .map_err(|error| Error::Settings(explain(&error)))?,
        };
        let region = region.ok_or_else(|| {
            let message = "signing for AWS needs AWS_REGION to be set, or a region in the profile";
            Error::Settings(message.into())
        })?;
        Ok(Self::with_provider(&region, service, profile.clone(), Chain { profile }))
    }

    fn with_provider(
        region: &str,
        service: &str,
        profile: Option<String>,
        provider: impl ProvideCredential<Credential = Credential>,
    ) -> Self {
        let context = system::context(Variables { region: Some(region.to_owned()), profile });
        let signer = Signer::new(context, provider, request_signer(region, service));
        Self { signer, region: region.to_owned(), had_credentials: Arc::default() }
    }

    /// Adds the signature to `headers`, and what must stay out of logs to `secrets`.
    pub(super) fn sign(
        &self,
        (method, url): (&Method, &Uri),
        headers: &mut HeaderMap,
        body: &[u8],
        secrets: &mut Secrets,
    ) -> Result<()> {
        let failed = |error| self.failure(&error);
        let keys = block_on(self.signer.credential_for(None)).map_err(failed)?;
        self.had_credentials.store(true, Relaxed);
        secrets.add(&keys.access_key_id);
        secrets.add(&keys.secret_access_key);
        secrets.add(keys.session_token.as_deref().unwrap_or_default());

        let (mut head, ()) = http::Request::new(()).into_parts();
        (head.method, head.uri) = (method.clone(), url.clone());
        // AWS requires these to be signed. The rest are not, because a proxy may change them.
        for (name, value) in &*headers {
            if name == HOST || name.as_str().starts_with("x-amz-") {
                head.headers.append(name, value.clone());
            }
        }
        let hash = hex_sha256(&RustCryptoProvider::new(), body).and_then(PayloadHash::new);
        head.extensions.insert(hash.map_err(failed)?);
        block_on(self.signer.sign_with_credential(&mut head, &keys, None)).map_err(failed)?;
        let authorization = head.headers.get("authorization").and_then(|value| value.to_str().ok());
        secrets.add(authorization.and_then(|text| text.rsplit('=').next()).unwrap_or_default());
        headers.extend(head.headers);
        Ok(())
    }

    /// A long job outlasts a failure to refresh its credentials. At the start, the same failure
    /// more likely means that there are none, and is not tried again.
    fn failure(&self, error: &reqsign_core::Error) -> Error {
        let may_pass = error.is_retryable() || error.kind() == ErrorKind::Unexpected;
        if may_pass && self.had_credentials.load(Relaxed) {
            let request = "refreshing the AWS credentials".to_owned();
            Error::Unreachable { request, failure: NetworkFailure::Connect, reason: causes(error) }
        } else {
            Error::Settings(explain(error))
        }
    }
}

/// Every service but S3 wants the path escaped a second time.
fn request_signer(region: &str, service: &str) -> RequestSigner {
    RequestSigner::new(service, region).with_percent_encoding_mode(PercentEncodingMode::Double)
}

fn explain(error: &reqsign_core::Error) -> String {
    format!("cannot sign for AWS: {}", causes(error))
}

fn causes(error: &reqsign_core::Error) -> String {
    let sources = std::iter::successors(error.source(), |&cause| cause.source());
    sources.fold(error.to_string(), |text, cause| format!("{text}: {cause}"))
}

impl fmt::Debug for AwsSigner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AwsSigner").field("region", &self.region).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn authorization(service: &str, token: Option<&str>, line: &str, body: &[u8]) -> String {
        let mut aws =
            AwsSigner::new("eu-west-1", service, "AKIDEXAMPLE", "not-a-real-secret", token);
        let time = "2024-02-29T23:59:01Z".parse().unwrap();
        aws.signer =
            aws.signer.with_request_signer(request_signer("eu-west-1", service).with_time(time));
        let (method, path) = line.split_once(' ').unwrap();
        let url = format!("https://search.example.com:9243{path}").parse().unwrap();
        let mut headers = HeaderMap::new();
        aws.sign((&method.parse().unwrap(), &url), &mut headers, body, &mut Secrets::default())
            .unwrap();
        headers["authorization"].to_str().unwrap().to_owned()
    }

    /// The expected values were computed with botocore.
    #[test]
    fn signatures_are_those_of_the_aws_sdk() {
        assert_eq!(
            authorization("es", None, "GET /", b""),
            "AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/20240229/eu-west-1/es/aws4_request, \
             SignedHeaders=host;x-amz-content-sha256;x-amz-date, \
             Signature=97164b85876648a769fd10f68fe51b5bad377f58adc950199697e74622685b26"
        );
        let bulk = "POST /proxy/caf%C3%A9-%2A%2Cb/_bulk\
                    ?pipeline=_none&filter_path=items.%2A.status%2Cerrors&a-b=1&a=2";
        assert_eq!(
            authorization("aoss", Some("session/token+1="), bulk, b"{\"a\":1}\n"),
            "AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/20240229/eu-west-1/aoss/aws4_request, \
             SignedHeaders=host;x-amz-content-sha256;x-amz-date;x-amz-security-token, \
             Signature=0a5372ed4dacc329bc68eaee0a4608a8026e200a067e3cb5ef193503b8271500"
        );
    }
}
