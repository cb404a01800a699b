//! The client, which sends requests and tries them again, and its builder.

use std::{
    fmt,
    path::PathBuf,
    sync::{Arc, OnceLock},
    time::Duration,
};

use super::{
    Address, Backoff, Credentials, Reply, Request, Server,
    retry::RetryPolicy,
    tls::TlsFiles,
    transport::{Settings, Transport},
};
use crate::cluster::{Error, Result};

/// A server that has never answered is more likely mistyped than restarting.
const FIRST_CONTACT_RETRIES: u32 = 3;

/// Builds a [`Client`].
#[derive(Clone)]
#[must_use]
pub struct ClientBuilder {
    transport: Settings,
    server: Option<Server>,
    retry: RetryPolicy,
}

impl ClientBuilder {
    /// The default for [`timeout`](Self::timeout).
    pub const TIMEOUT: Duration = Duration::from_secs(120);
    /// The default for [`retries`](Self::retries), which outlasts about three minutes of failure.
    pub const RETRIES: u32 = 30;

    /// Sets the credentials, in place of any in the address.
    pub fn credentials(mut self, credentials: Credentials) -> Self {
        self.transport.credentials = Some(credentials);
        self
    }

    /// Sends a header with every request, in place of the client's own of that name. So
    /// `X-Opaque-Id` names the client's tasks, and `Authorization` replaces the credentials.
    ///
    /// The value is taken for a secret, and kept out of errors and logs.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.transport.headers.push((name.into(), value.into()));
        self
    }

    /// Trusts the authorities in a PEM file, in place of the system's.
    pub fn ca_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.transport.tls.authorities = Some(path.into());
        self
    }

    /// Presents a client certificate. Both files are PEM, and may be the same file.
    pub fn client_certificate(
        mut self,
        chain: impl Into<PathBuf>,
        key: impl Into<PathBuf>,
    ) -> Self {
        self.transport.tls.identity = Some((chain.into(), key.into()));
        self
    }

    /// Names the server, for credentials that may not ask it.
    pub fn server(mut self, server: Server) -> Self {
        self.server = Some(server);
        self
    }

    /// Limits the time for one try of one request.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.transport.timeout = timeout;
        self
    }

    /// Limits the tries that follow a failure which may pass.
    pub fn retries(mut self, retries: u32) -> Self {
        self.retry.retries = retries;
        self
    }

    /// Compresses requests and replies, which pays on a slow link and costs on a fast one.
    pub fn compress(mut self, compress: bool) -> Self {
        self.transport.compress = compress;
        self
    }

    /// Calls `observer` with each failure that is about to be tried again.
    pub fn on_retry(mut self, observer: impl Fn(&Error) + Send + Sync + 'static) -> Self {
        self.retry.observer = Some(Arc::new(observer));
        self
    }

    /// Makes the client, and asks the server what it is unless it was named.
    pub fn connect(self) -> Result<Client> {
        let Self { transport, server, retry } = self;
        let transport = Transport::new(transport)?;
        let server = match server {
            Some(named) => named,
            None => detect(&transport, &retry)?,
        };
        Ok(Client { transport, server, retry, whole_source: Arc::default() })
    }
}

fn detect(transport: &Transport, retry: &RetryPolicy) -> Result<Server> {
    let mut backoff = retry.backoff();
    loop {
        let error = match transport.exchange(&Request::get(&[])) {
            Ok(reply) => {
                let server = Server::from_greeting(&reply.json()?);
                return server.map_err(|error| Error::Settings(error.to_string()));
            }
            Err(error) => error,
        };
        match error.status() {
            Some(403 | 404) => return Err(Error::UnknownServer(Box::new(error))),
            None if backoff.failures() >= FIRST_CONTACT_RETRIES => return Err(error),
            _ => backoff.wait_after(error)?,
        }
    }
}

/// A connection to Elasticsearch or OpenSearch. Clones share it, and threads may share one.
///
/// TLS is always verified, against the system's certificate store, and no redirect is followed.
/// `http_proxy`, `https_proxy` and `no_proxy` apply as they do to curl. Each request has the header
/// `X-Opaque-Id: tiebreak-PID`.
///
/// Requests and retries go to the `log` facade at the debug level, and bodies at the trace level,
/// with the target `tiebreak::requests` and without credentials.
///
/// ```no_run
/// use tiebreak::cluster::{Address, Client, Credentials};
///
/// let client = Client::builder(Address::new("https://localhost:9200")?)
///     .credentials(Credentials::api_key("id:key")?)
///     .ca_file("http_ca.crt")
///     .connect()?;
/// println!("{}", client.server());
/// # Ok::<(), tiebreak::cluster::Error>(())
/// ```
#[derive(Clone)]
pub struct Client {
    transport: Transport,
    server: Server,
    retry: RetryPolicy,
    /// The `_source` option that gives whole documents, once the server has been tried.
    pub(in crate::cluster) whole_source: Arc<OnceLock<serde_json::Value>>,
}

impl Client {
    /// Starts from the defaults, and the credentials in the address if it has any.
    pub fn builder(address: Address) -> ClientBuilder {
        let transport = Settings {
            credentials: address.credentials().cloned(),
            address,
            headers: Vec::new(),
            tls: TlsFiles::default(),
            timeout: ClientBuilder::TIMEOUT,
            compress: false,
        };
        ClientBuilder { transport, server: None, retry: RetryPolicy::new(ClientBuilder::RETRIES) }
    }

    /// The server at the other end.
    pub fn server(&self) -> Server {
        self.server
    }

    /// Sends a request that is safe to repeat, and tries again after failures that may pass.
    pub fn send(&self, request: &Request) -> Result<Reply> {
        self.send_and(request, Ok)
    }

    /// Sends a request exactly once, even after [`interrupt`](Self::interrupt): for what must not
    /// be repeated, and for cleaning up.
    pub fn send_once(&self, request: &Request) -> Result<Reply> {
        self.transport.exchange(request)
    }

    /// Makes the work of this client and its clones end soon, with [`Error::Interrupted`].
    pub fn interrupt(&self) {
        self.retry.interrupt();
    }

    /// As [`send`](Self::send), and also tries again when `read` finds the reply incomplete.
    pub(in crate::cluster) fn send_and<T>(
        &self,
        request: &Request,
        read: impl Fn(Reply) -> Result<T>,
    ) -> Result<T> {
        let mut backoff = self.backoff();
        loop {
            self.check_interruption()?;
            match self.send_once(request).and_then(&read) {
                Err(error) => backoff.wait_after(error)?,
                done => return done,
            }
        }
    }

    /// Sends a change to the cluster's state, and waits until every node has it.
    pub(in crate::cluster) fn change(&self, request: &Request) -> Result<()> {
        let changed = self.send_and(request, |reply| {
            let answer: serde_json::Value = reply.json()?;
            if answer["acknowledged"] == false {
                return Err(reply.partial("not every node acknowledged it"));
            }
            Ok(())
        });
        match changed {
            // Both errors mean that an earlier try made the change, and its reply was lost.
            Err(error) if error.is_kind("resource_already_exists_exception") => Ok(()),
            Err(error) if error.status() == Some(404) && request.method() == "DELETE" => Ok(()),
            changed => changed,
        }
    }

    /// A clone that waits no longer than this for a reply.
    pub(in crate::cluster) fn with_timeout_at_most(&self, timeout: Duration) -> Self {
        let mut client = self.clone();
        client.transport.timeout = self.transport.timeout.min(timeout);
        client
    }

    /// A clone that tries a request again no more often than this.
    pub(in crate::cluster) fn with_retries_at_most(&self, retries: u32) -> Self {
        let mut client = self.clone();
        client.retry.retries = self.retry.retries.min(retries);
        client
    }

    /// A clone that stops reading a reply at this size, and gives [`Error::ReplyTooLarge`]. A search
    /// can be limited only in hits, and this keeps unexpectedly large ones from filling the memory.
    pub(in crate::cluster) fn with_reply_limit(&self, bytes: usize) -> Self {
        let mut client = self.clone();
        client.transport.reply_limit = bytes as u64;
        client
    }

    pub(in crate::cluster) fn check_interruption(&self) -> Result<()> {
        self.sleep(Duration::ZERO)
    }

    pub(in crate::cluster) fn sleep(&self, duration: Duration) -> Result<()> {
        self.retry.sleep(duration)
    }

    pub(in crate::cluster) fn backoff(&self) -> Backoff<'_> {
        self.retry.backoff()
    }
}

impl fmt::Debug for ClientBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientBuilder")
            .field("address", &self.transport.address)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Client");
        fields.field("address", self.transport.address()).field("server", &self.server).finish()
    }
}
