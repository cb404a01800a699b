//! One try of one request, over HTTP.

use std::{
    borrow::Cow,
    io::{self, Read},
    time::Duration,
};

use flate2::{Compression, bufread::GzEncoder};
use ureq::{Agent, http};

use super::{Address, Credentials, Reply, Request, sigv4::Signable, tls::TlsFiles};
use crate::cluster::{Error, NetworkFailure, Result, ServerError};

const LONGEST_CONNECT: Duration = Duration::from_secs(10);

/// Room for a reply is reserved at once, but the length that it announces is trusted only so far.
const LARGEST_RESERVATION: u64 = 64 << 20;

#[derive(Clone, Debug)]
pub(super) struct Transport {
    agent: Agent,
    address: Address,
    credentials: Option<Credentials>,
    pub timeout: Duration,
    compress: bool,
    /// The most bytes of a reply that are read, after decompression.
    pub reply_limit: u64,
}

impl Transport {
    pub fn new(
        address: Address,
        credentials: Option<Credentials>,
        tls: &TlsFiles,
        timeout: Duration,
        compress: bool,
    ) -> Result<Self> {
        let agent = Agent::config_builder()
            .tls_config(tls.config()?)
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
        Ok(Self { agent, address, credentials, timeout, compress, reply_limit: u64::MAX })
    }

    pub fn address(&self) -> &Address {
        &self.address
    }

    pub fn exchange(&self, request: &Request) -> Result<Reply> {
        let name = format!("{} {}{}", request.method(), self.address, request.path);
        let (status, body) =
            self.transmit(request).map_err(|error| self.unreachable(&name, &error))?;
        if body.len() as u64 >= self.reply_limit {
            return Err(Error::ReplyTooLarge { request: name, limit: self.reply_limit });
        }
        if (200..300).contains(&status) {
            return Ok(Reply { request: name, body });
        }
        let error = ServerError::from_body(status, &String::from_utf8_lossy(&body), |text| {
            self.redact(text)
        });
        Err(Error::Server { request: name, error })
    }

    fn transmit(&self, request: &Request) -> Result<(u16, Vec<u8>), ureq::Error> {
        let url = format!("{}{}", self.address, request.path_and_query());
        let mut head = http::Request::builder().method(request.method()).uri(url);
        let mut body = Cow::from(&request.body);
        if !body.is_empty() {
            head = head.header("content-type", request.content_type);
            if self.compress {
                let mut packed = Vec::new();
                GzEncoder::new(&*body, Compression::fast()).read_to_end(&mut packed)?;
                body = packed.into();
                head = head.header("content-encoding", "gzip");
            }
        }
        if let Some(credentials) = &self.credentials {
            let signable = Signable {
                method: request.method(),
                host: self.address.host(),
                path: &format!("{}{}", self.address.prefix(), request.path),
                query: &request.query,
                body: &body,
            };
            for (name, value) in credentials.headers(&signable) {
                head = head.header(name, value);
            }
        }
        let mut response = if body.is_empty() && request.method() == "GET" {
            self.run(head.body(())?)?
        } else {
            self.run(head.body(&*body)?)?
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

    fn unreachable(&self, request: &str, error: &ureq::Error) -> Error {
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
        Error::Unreachable { request: request.to_owned(), failure, reason: self.redact(&reason) }
    }

    fn redact(&self, text: &str) -> String {
        match &self.credentials {
            Some(credentials) => credentials.redact(text),
            None => text.to_owned(),
        }
    }
}
