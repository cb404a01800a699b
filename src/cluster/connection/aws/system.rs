//! The environment, files, programs and HTTP through which `reqsign` finds credentials.

use std::{
    collections::HashMap,
    env, fs,
    path::PathBuf,
    process::{Command, Stdio},
    time::Duration,
};

use bytes::Bytes;
use http::{HeaderValue, Uri, header::HOST};
use reqsign_core::{
    CommandExecute, CommandOutput, Context, Env, Error, FileRead, HttpSend, Result,
};
use reqsign_crypto_rustcrypto::RustCryptoProvider;
use ureq::Agent;

use crate::cluster::connection::{environment::variable, proxy::Proxy, request_log, tls::TlsFiles};

const TIMEOUT: Duration = Duration::from_secs(30);

/// Away from AWS nothing answers at the metadata address, and that must not take long to find out.
const LOCAL_CONNECT_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) fn context(variables: Variables) -> Context {
    Context::new()
        .with_env(variables)
        .with_file_read(System)
        .with_command_execute(System)
        .with_http_send(System)
        .with_crypto(RustCryptoProvider::new())
}

/// The environment, with what the caller has chosen.
#[derive(Debug)]
pub(super) struct Variables {
    /// Requests are signed for it. Roles are assumed there too, unless the environment names another.
    pub region: Option<String>,
    pub profile: Option<String>,
}

impl Env for Variables {
    fn var(&self, name: &str) -> Option<String> {
        match name {
            "AWS_REGION" => variable(name).or_else(|| self.region.clone()),
            "AWS_PROFILE" => self.profile.clone().or_else(|| variable(name)),
            _ => variable(name),
        }
    }

    fn vars(&self) -> HashMap<String, String> {
        let names = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let names = names.chain(["AWS_REGION", "AWS_PROFILE"].map(str::to_owned));
        names.filter_map(|name| self.var(&name).map(|value| (name, value))).collect()
    }

    fn home_dir(&self) -> Option<PathBuf> {
        env::home_dir()
    }
}

#[derive(Debug)]
struct System;

impl FileRead for System {
    async fn file_read(&self, path: &str) -> Result<Vec<u8>> {
        fs::read(path)
            .map_err(|error| Error::config_invalid(format!("{path}: cannot read: {error}")))
    }
}

impl CommandExecute for System {
    /// The program gets no standard input, which may be the documents. It keeps standard error, on
    /// which it tells the user what to do.
    async fn command_execute(&self, program: &str, arguments: &[&str]) -> Result<CommandOutput> {
        let output = Command::new(program).args(arguments).stderr(Stdio::inherit()).output();
        let output = output
            .map_err(|error| Error::config_invalid(format!("cannot run {program}: {error}")))?;
        let status = output.status.code().unwrap_or(-1);
        Ok(CommandOutput { status, stdout: output.stdout, stderr: output.stderr })
    }
}

impl HttpSend for System {
    async fn http_send(&self, mut request: http::Request<Bytes>) -> Result<http::Response<Bytes>> {
        use_configured_sts(&mut request)?;
        let url = request.uri().clone();
        let agent = agent_for(&url).map_err(|error| Error::config_invalid(error.to_string()))?;
        let response = send(&agent, request);
        // The rest of the URL, and both bodies, may hold secrets.
        let host = url.host().unwrap_or_default();
        let outcome = match &response {
            Ok(response) => response.status().to_string(),
            Err(error) => error.to_string(),
        };
        request_log::note(format_args!("asked {host} for AWS credentials: {outcome}"));
        response.map_err(|_| Error::unexpected(outcome).set_retryable(true))
    }
}

/// For the role of a profile, `reqsign` ignores the variables that name a private endpoint of STS.
/// The request is signed by now, so it goes there with the host and the path that were signed.
fn use_configured_sts(request: &mut http::Request<Bytes>) -> Result<()> {
    let host = request.uri().host().unwrap_or_default();
    let is_public_sts = host.starts_with("sts.") && host.contains(".amazonaws.");
    let is_ignored = variable("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS")
        .is_some_and(|value| value.eq_ignore_ascii_case("true"));
    let endpoint = variable("AWS_ENDPOINT_URL_STS").or_else(|| variable("AWS_ENDPOINT_URL"));
    let Some(endpoint) = endpoint.filter(|_| is_public_sts && !is_ignored) else { return Ok(()) };

    let bad_url = || Error::config_invalid("the endpoint of STS is not a URL");
    let signed_host = HeaderValue::from_str(host).map_err(|_| bad_url())?;
    let mut url = endpoint.parse::<Uri>().map_err(|_| bad_url())?.into_parts();
    url.path_and_query = request.uri().path_and_query().cloned();
    *request.uri_mut() = Uri::from_parts(url).map_err(|_| bad_url())?;
    request.headers_mut().entry(HOST).or_insert(signed_host);
    Ok(())
}

/// Credentials are fetched about once an hour, so no connection is kept.
fn agent_for(url: &Uri) -> crate::cluster::Result<Agent> {
    let config = Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_global(Some(TIMEOUT));
    let config = if url.scheme_str() == Some("https") {
        let tls =
            TlsFiles { authorities: variable("AWS_CA_BUNDLE").map(Into::into), identity: None };
        config.tls_config(tls.config(true)?).proxy(Proxy::for_url(url)?.map(|proxy| proxy.settings))
    } else {
        // These are the services of the instance and the container. A proxy would answer with its
        // own role, and would see the keys.
        config.proxy(None).timeout_connect(Some(LOCAL_CONNECT_TIMEOUT))
    };
    Ok(config.build().new_agent())
}

fn send(
    agent: &Agent,
    request: http::Request<Bytes>,
) -> std::result::Result<http::Response<Bytes>, ureq::Error> {
    let (head, body) = request.into_parts();
    let response = if head.method == http::Method::GET {
        agent.run(http::Request::from_parts(head, ()))?
    } else {
        agent.run(http::Request::from_parts(head, &body[..]))?
    };
    let (head, mut body) = response.into_parts();
    Ok(http::Response::from_parts(head, body.read_to_vec()?.into()))
}
