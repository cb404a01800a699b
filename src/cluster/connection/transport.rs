//! One try of one request, over HTTP.

use std::{
    borrow::Cow,
    io::{self, Read},
    time::{Duration, Instant},
};

use flate2::{Compression, bufread::GzEncoder};
use http::{HeaderMap, HeaderValue, Uri, header};
use ureq::Agent;

use super::{
    Address, Credentials, Reply, Request, headers, proxy::Proxy, request_log, secrets::Secrets,
    tls::TlsFiles,
};
use crate::cluster::{Error, NetworkFailure, Result, ServerError};

const LONGEST_CONNECT: Duration = Duration::from_secs(10);

/// Room for a reply is reserved at once, but the length that it announces is trusted only so far.
const LARGEST_RESERVATION: u64 = 64 << 20;

/// What a transport is made from. It has no `Debug` form, since the headers may be secret.
#[derive(Clone)]
pub(super) struct Settings {
    pub address: Address,
    pub credentials: Option<Credentials>,
    pub headers: Vec<(String, String)>,
    pub tls: TlsFiles,
    pub timeout: Duration,
    pub compress: bool,
}

#[derive(Clone)]
pub(super) struct Transport {
    agent: Agent,
    address: Address,
    proxy: Option<Proxy>,
    credentials: Option<Credentials>,
    headers: HeaderMap,
    /// Those of the headers and the proxy. The credentials add theirs for each request.
    secrets: Secrets,
    pub timeout: Duration,
    compress: bool,
    /// The most bytes of a reply that are read, after decompression.
    pub reply_limit: u64,
}

impl Transport {
    pub fn new(settings: Settings) -> Result<Self> {
        let Settings { address, credentials, headers, tls, timeout, compress } = settings;
        let mut secrets = Secrets::default();
        let headers = headers::checked(&headers, &mut secrets)?;
        let credentials = credentials.filter(|_| !headers.contains_key(header::AUTHORIZATION));
        let url = parse_url(&address.to_string())?;
        let proxy = Proxy::for_url(&url)?;
        if let Some(proxy) = &proxy {
            proxy.add_secrets(&mut secrets);
            request_log::note(format_args!("{address}: requests go through {proxy}"));
        }
        let opaque_id = String::from_utf8_lossy(headers[headers::OPAQUE_ID].as_bytes());
        request_log::note(format_args!("{address}: requests have X-Opaque-Id {opaque_id}"));

        let needs_tls =
            url.scheme_str() == Some("https") || proxy.as_ref().is_some_and(Proxy::speaks_tls);
        let agent = Agent::config_builder()
            .tls_config(tls.config(needs_tls)?)
            .proxy(proxy.as_ref().map(|proxy| proxy.settings.clone()))
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(timeout.min(LONGEST_CONNECT)))
            .max_idle_connections(64)
            .max_idle_connections_per_host(64)
            .user_agent(concat!("tiebreak/", env!("CARGO_PKG_VERSION")))
            .accept("application/json")
            .accept_encoding(if compress { "gzip" } else { "identity" })
            .build()
            .new_agent();
        let reply_limit = u64::MAX;
        Ok(Self {
            agent,
            address,
            proxy,
            credentials,
            headers,
            secrets,
            timeout,
            compress,
            reply_limit,
        })
    }

    pub fn address(&self) -> &Address {
        &self.address
    }

    pub fn exchange(&self, request: &Request) -> Result<Reply> {
        let name = format!("{} {}{}", request.method(), self.address, request.path);
        let url = format!("{}{}", self.address, request.path_and_query());
        let mut secrets = self.secrets.clone();
        let prepared = self.prepare(request, &url, &mut secrets)?;
        let started = Instant::now();
        let reply = self.transmit(prepared);
        request_log::exchange(
            format_args!("{} {url}", request.method()),
            &request.body,
            reply.as_ref().ok().map(|(status, body)| (*status, &body[..])),
            started.elapsed(),
            &secrets,
        );
        let (status, body) = reply.map_err(|error| self.unreachable(&name, &error, &secrets))?;
        if body.len() as u64 >= self.reply_limit {
            return Err(Error::ReplyTooLarge { request: name, limit: self.reply_limit });
        }
        if (200..300).contains(&status) {
            return Ok(Reply { request: name, body });
        }
        let error = ServerError::from_body(status, &String::from_utf8_lossy(&body), |text| {
            secrets.redact(text)
        });
        Err(Error::Server { request: name, error })
    }

    /// The request as it is sent: compressed, with its headers, and signed.
    fn prepare<'a>(
        &self,
        request: &'a Request,
        url: &str,
        secrets: &mut Secrets,
    ) -> Result<http::Request<Cow<'a, [u8]>>> {
        let (mut head, ()) = http::Request::new(()).into_parts();
        head.method = request.method().parse().expect("a request has a standard method");
        (head.uri, head.headers) = (parse_url(url)?, self.headers.clone());
        let mut body = Cow::from(&request.body);
        if !body.is_empty() {
            let content_type = HeaderValue::from_static(request.content_type);
            head.headers.entry(header::CONTENT_TYPE).or_insert(content_type);
            if self.compress {
                let mut packed = Vec::new();
                let read = GzEncoder::new(&*body, Compression::fast()).read_to_end(&mut packed);
                read.expect("compressing from memory to memory does not fail");
                body = packed.into();
                head.headers.insert(header::CONTENT_ENCODING, HeaderValue::from_static("gzip"));
            }
        }
        if let Some(credentials) = &self.credentials {
            credentials.present((&head.method, &head.uri), &mut head.headers, &body, secrets)?;
        }
        Ok(http::Request::from_parts(head, body))
    }

    fn transmit(
        &self,
        request: http::Request<Cow<'_, [u8]>>,
    ) -> Result<(u16, Vec<u8>), ureq::Error> {
        let (head, body) = request.into_parts();
        let mut response = if body.is_empty() && head.method == http::Method::GET {
            self.run(http::Request::from_parts(head, ()))?
        } else {
            self.run(http::Request::from_parts(head, &*body))?
        };
        let announced = response.body().content_length().unwrap_or(0);
        let capacity = announced.min(self.reply_limit).min(LARGEST_RESERVATION);
        let mut reply = Vec::with_capacity(capacity as usize);
        response.body_mut().as_reader().take(self.reply_limit).read_to_end(&mut reply)?;
        Ok((response.status().as_u16(), reply))
    }

    fn run(
        &self,
        request: http::Request<impl ureq::AsSendBody>,
    ) -> Result<http::Response<ureq::Body>, ureq::Error> {
        let request = self.agent.configure_request(request).timeout_global(Some(self.timeout));
        self.agent.run(request.build())
    }

    fn unreachable(&self, request: &str, error: &ureq::Error, secrets: &Secrets) -> Error {
        use ureq::Error::*;

        let tls = match error {
            Rustls(error) => Some(error),
            Io(error) => error.get_ref().and_then(|inner| inner.downcast_ref::<rustls::Error>()),
            _ => None,
        };
        let (failure, reason) = match (tls, error) {
            (Some(error @ rustls::Error::InvalidCertificate(_)), _) => {
                (NetworkFailure::Certificate, error.to_string())
            }
            (Some(error), _) => {
                let advice = "check that the port speaks TLS, and any client certificate";
                (NetworkFailure::Tls, format!("TLS failed: {error}; {advice}"))
            }
            (_, Io(error)) if error.kind() == io::ErrorKind::ConnectionRefused => {
                let reason = "the connection was refused; check the host and the port";
                (NetworkFailure::Connect, reason.to_owned())
            }
            (_, Io(error)) => (NetworkFailure::Lost, format!("the connection failed: {error}")),
            (_, Timeout(_)) => {
                let seconds = self.timeout.as_secs_f64();
                (NetworkFailure::Timeout, format!("no reply in time, within {seconds} seconds"))
            }
            (_, HostNotFound | ConnectionFailed | ConnectProxyFailed(_)) => {
                (NetworkFailure::Connect, error.to_string())
            }
            (_, Protocol(_) | Decompress(..)) => (NetworkFailure::Lost, error.to_string()),
            _ => (NetworkFailure::Other, error.to_string()),
        };
        let request = match &self.proxy {
            Some(proxy) => format!("{request}, through {proxy}"),
            None => request.to_owned(),
        };
        Error::Unreachable { request, failure, reason: secrets.redact(&reason) }
    }
}

fn parse_url(url: &str) -> Result<Uri> {
    url.parse().map_err(|error| Error::Settings(format!("the URL cannot be used: {error}")))
}
