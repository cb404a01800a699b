//! One try of one request, over HTTP.

use std::{
    borrow::Cow,
    io::{self, Read},
    time::Duration,
};

use flate2::{Compression, bufread::GzEncoder};
use ureq::{Agent, http};

use super::{Address, Credentials, Reply, Request, credentials::Signable, tls::TlsFiles};
use crate::cluster::{Error, Result, ServerError};

const LONGEST_CONNECT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug)]
pub(super) struct Transport {
    agent: Agent,
    address: Address,
    credentials: Option<Credentials>,
    timeout: Duration,
    compress: bool,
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
            .timeout_global(Some(timeout))
            .timeout_connect(Some(timeout.min(LONGEST_CONNECT)))
            .max_idle_connections(64)
            .max_idle_connections_per_host(64)
            .user_agent(concat!("tiebreak/", env!("CARGO_PKG_VERSION")))
            .accept("application/json")
            .accept_encoding(if compress { "gzip" } else { "identity" })
            .build()
            .new_agent();
        Ok(Self { agent, address, credentials, timeout, compress })
    }

    pub fn address(&self) -> &Address {
        &self.address
    }

    pub fn exchange(&self, request: &Request) -> Result<Reply> {
        let name = format!("{} {}{}", request.method, self.address, request.path);
        let (status, body) =
            self.transmit(request).map_err(|error| self.unreachable(&name, &error))?;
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
        let mut head = http::Request::builder().method(&request.method).uri(url);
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
                method: request.method.as_str(),
                host: self.address.host(),
                path: &format!("{}{}", self.address.prefix(), request.path),
                query: &request.query,
                body: &body,
            };
            for (name, value) in credentials.headers(&signable) {
                head = head.header(name, value);
            }
        }
        let mut response = if body.is_empty() && request.method == http::Method::GET {
            self.agent.run(head.body(())?)?
        } else {
            self.agent.run(head.body(&*body)?)?
        };
        Ok((response.status().as_u16(), response.body_mut().with_config().read_to_vec()?))
    }

    fn unreachable(&self, request: &str, error: &ureq::Error) -> Error {
        use ureq::Error::*;

        let tls = match error {
            Rustls(error) => Some(error),
            Io(error) => error.get_ref().and_then(|inner| inner.downcast_ref::<rustls::Error>()),
            _ => None,
        };
        let (reason, transient, maybe_delivered) = match (tls, error) {
            (Some(error @ rustls::Error::InvalidCertificate(_)), _) => {
                let advice = "for a cluster with an authority of its own, give --ca-cert";
                (format!("{error}; {advice}"), false, false)
            }
            (Some(error), _) => {
                let advice = "check that the port speaks TLS, and any client certificate";
                (format!("TLS failed: {error}; {advice}"), false, false)
            }
            (_, Io(error)) if error.kind() == io::ErrorKind::ConnectionRefused => {
                ("the connection was refused; check the host and the port".into(), true, false)
            }
            (_, Io(error)) => (format!("the connection failed: {error}"), true, true),
            (_, Timeout(_)) => {
                let seconds = self.timeout.as_secs_f64();
                (format!("no reply in time; --timeout is {seconds} seconds"), true, true)
            }
            (_, HostNotFound | ConnectionFailed | ConnectProxyFailed(_)) => {
                (error.to_string(), true, false)
            }
            (_, Protocol(_) | Decompress(..)) => (error.to_string(), true, true),
            _ => (error.to_string(), false, true),
        };
        let reason = self.redact(&reason);
        Error::Unreachable { request: request.to_owned(), reason, transient, maybe_delivered }
    }

    fn redact(&self, text: &str) -> String {
        self.credentials
            .as_ref()
            .map_or_else(|| text.to_owned(), |credentials| credentials.redact(text))
    }
}
