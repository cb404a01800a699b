//! AWS Signature Version 4.

use std::{env, fmt};

use hmac::{Hmac, KeyInit, Mac};
use percent_encoding::utf8_percent_encode;
use sha2::{Digest, Sha256};

use crate::{
    cluster::{Error, Result},
    search::request::RESERVED,
};

/// A request exactly as it is sent.
pub(super) struct Signable<'a> {
    pub method: &'a str,
    pub host: &'a str,
    pub path: &'a str,
    pub query: &'a str,
    pub body: &'a [u8],
}

/// Signs requests for Amazon OpenSearch Service.
#[derive(Clone)]
pub struct AwsSigner {
    region: String,
    service: String,
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
}

impl AwsSigner {
    /// The service is `es` for a domain and `aoss` for a serverless collection.
    pub fn new(
        region: &str,
        service: &str,
        access_key_id: &str,
        secret_access_key: &str,
        session_token: Option<&str>,
    ) -> Self {
        Self {
            region: region.to_owned(),
            service: service.to_owned(),
            access_key_id: access_key_id.to_owned(),
            secret_access_key: secret_access_key.to_owned(),
            session_token: session_token.map(str::to_owned),
        }
    }

    /// Takes the keys from `AWS_ACCESS_KEY_ID`, `AWS_SECRET_ACCESS_KEY` and `AWS_SESSION_TOKEN`,
    /// and the region, unless it is given, from `AWS_REGION` or `AWS_DEFAULT_REGION`.
    pub fn from_env(region: Option<&str>, service: &str) -> Result<Self> {
        let optional = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let missing = |name| Error::Settings(format!("signing for AWS needs {name} to be set"));
        let required = |name| optional(name).ok_or_else(|| missing(name));
        let region = region.map(str::to_owned).or_else(|| optional("AWS_REGION"));
        let region = region.or_else(|| optional("AWS_DEFAULT_REGION"));
        Ok(Self::new(
            &region.ok_or_else(|| missing("AWS_REGION"))?,
            service,
            &required("AWS_ACCESS_KEY_ID")?,
            &required("AWS_SECRET_ACCESS_KEY")?,
            optional("AWS_SESSION_TOKEN").as_deref(),
        ))
    }

    pub(super) fn secrets(&self) -> Vec<String> {
        let keys = [&self.secret_access_key, &self.access_key_id];
        keys.into_iter().chain(&self.session_token).cloned().collect()
    }

    /// The headers to add to a request.
    pub(super) fn sign(
        &self,
        request: &Signable<'_>,
        now: jiff::Timestamp,
    ) -> Vec<(&'static str, String)> {
        let time = now.strftime("%Y%m%dT%H%M%SZ").to_string();
        let body_hash = hex(&Sha256::digest(request.body));
        // In the order of their names, as the signature requires.
        let mut headers = vec![
            ("host", request.host.to_owned()),
            ("x-amz-content-sha256", body_hash.clone()),
            ("x-amz-date", time.clone()),
        ];
        headers.extend(self.session_token.clone().map(|token| ("x-amz-security-token", token)));
        let names = headers.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(";");
        let lines: String =
            headers.iter().map(|(name, value)| format!("{name}:{value}\n")).collect();

        // The path is escaped a second time; the query is only sorted.
        let segments = request.path.split('/').map(|part| utf8_percent_encode(part, RESERVED));
        let path = segments.map(|part| part.to_string()).collect::<Vec<_>>().join("/");
        let mut parameters: Vec<_> = request.query.split('&').collect();
        parameters.sort_by_key(|parameter| parameter.split_once('='));
        let (method, query) = (request.method, parameters.join("&"));
        let canonical = format!("{method}\n{path}\n{query}\n{lines}\n{names}\n{body_hash}");

        let scope = [&time[..8], &self.region, &self.service, "aws4_request"];
        let secret = format!("AWS4{}", self.secret_access_key).into_bytes();
        let key = scope.iter().fold(secret, |key, part| hmac(&key, part));
        let (scope, digest) = (scope.join("/"), hex(&Sha256::digest(canonical)));
        let signature = hex(&hmac(&key, &format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{digest}")));
        let credential = format!("Credential={}/{scope}", self.access_key_id);
        headers.push((
            "authorization",
            format!("AWS4-HMAC-SHA256 {credential}, SignedHeaders={names}, Signature={signature}"),
        ));
        headers
    }
}

impl fmt::Debug for AwsSigner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AwsSigner").field("region", &self.region).finish_non_exhaustive()
    }
}

fn hmac(key: &[u8], text: &str) -> Vec<u8> {
    let mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    mac.chain_update(text).finalize().into_bytes().to_vec()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn authorization(service: &str, token: Option<&str>, request: &Signable<'_>) -> String {
        let signer =
            AwsSigner::new("eu-west-1", service, "AKIDEXAMPLE", "not-a-real-secret", token);
        signer.sign(request, "2024-02-29T23:59:01Z".parse().unwrap()).pop().unwrap().1
    }

    /// The expected values were computed with botocore.
    #[test]
    fn signatures_are_those_of_the_aws_sdk() {
        let host = "search.example.com:9243";
        let root = Signable { method: "GET", host, path: "/", query: "", body: b"" };
        assert_eq!(
            authorization("es", None, &root),
            "AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/20240229/eu-west-1/es/aws4_request, \
             SignedHeaders=host;x-amz-content-sha256;x-amz-date, \
             Signature=97164b85876648a769fd10f68fe51b5bad377f58adc950199697e74622685b26"
        );
        let bulk = Signable {
            method: "POST",
            host,
            path: "/proxy/caf%C3%A9-%2A%2Cb/_bulk",
            query: "pipeline=_none&filter_path=items.%2A.status%2Cerrors&a-b=1&a=2",
            body: b"{\"a\":1}\n",
        };
        assert_eq!(
            authorization("aoss", Some("session/token+1="), &bulk),
            "AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/20240229/eu-west-1/aoss/aws4_request, \
             SignedHeaders=host;x-amz-content-sha256;x-amz-date;x-amz-security-token, \
             Signature=0a5372ed4dacc329bc68eaee0a4608a8026e200a067e3cb5ef193503b8271500"
        );
    }
}
