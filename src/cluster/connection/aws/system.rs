//! The environment, files, programs and HTTP through which `reqsign` finds credentials.

use std::{
    collections::HashMap,
    env, fs,
    path::PathBuf,
    process::{Command, Stdio},
    time::Duration,
};

use bytes::Bytes;
use reqsign_core::{
    CommandExecute, CommandOutput, Context, Env, Error, FileRead, HttpSend, Result,
};
use reqsign_crypto_rustcrypto::RustCryptoProvider;
use ureq::Agent;

use crate::cluster::connection::{environment::variable, proxy::Proxy, tls::TlsFiles};

const TIMEOUT: Duration = Duration::from_secs(30);

/// Away from AWS nothing answers at the metadata address, and that must not take long to find out.
const LOCAL_CONNECT_TIMEOUT: Duration = Duration::from_secs(2);

/// `region` is the one that requests are signed for. Roles are assumed there too, unless the
/// environment names another.
pub(super) fn context(region: Option<&str>) -> Context {
    Context::new()
        .with_env(Variables { region: region.map(str::to_owned) })
        .with_file_read(System)
        .with_command_execute(System)
        .with_http_send(System)
        .with_crypto(RustCryptoProvider::new())
}

#[derive(Debug)]
struct Variables {
    region: Option<String>,
}

impl Env for Variables {
    fn var(&self, name: &str) -> Option<String> {
        match name {
            "AWS_REGION" => variable(name).or_else(|| self.region.clone()),
            _ => variable(name),
        }
    }

    fn vars(&self) -> HashMap<String, String> {
        let names = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let names = names.chain(["AWS_REGION".to_owned()]);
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
    async fn http_send(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>> {
        let agent = agent_for(request.uri());
        let agent = agent.map_err(|error| Error::config_invalid(error.to_string()))?;
        send(&agent, request)
            .map_err(|error| Error::unexpected(error.to_string()).set_retryable(true))
    }
}

/// Credentials are fetched about once an hour, so no connection is kept.
fn agent_for(url: &http::Uri) -> crate::cluster::Result<Agent> {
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
