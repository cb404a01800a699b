//! The flags that say how to reach a cluster.

use std::{
    env,
    path::PathBuf,
    sync::Mutex,
    time::{Duration, Instant},
};

use anyhow::{Context, bail, ensure};
use tiebreak::{
    cluster::{Address, AwsSigner, Client, ClientBuilder, Credentials, Server},
    text::quoted,
};

use crate::ui::terminal::inform;

const BETWEEN_RETRY_MESSAGES: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct ConnectionFlags {
    /// The user for Basic authentication [env: TIEBREAK_USER]
    #[arg(long, value_name = "NAME", group = "credentials")]
    user: Option<String>,

    /// The user's password; the environment keeps it out of process lists [env: TIEBREAK_PASSWORD]
    #[arg(long, allow_hyphen_values = true)]
    password: Option<String>,

    /// An API key, as issued or as ID:KEY [env: TIEBREAK_API_KEY]
    #[arg(long, value_name = "KEY", group = "credentials", allow_hyphen_values = true)]
    api_key: Option<String>,

    /// A bearer token [env: TIEBREAK_TOKEN]
    #[arg(long, group = "credentials", allow_hyphen_values = true)]
    token: Option<String>,

    /// Sign requests for AWS, with the keys in the environment, a profile or a role
    #[arg(long, group = "credentials")]
    aws_sigv4: bool,

    /// The AWS profile to sign with, even if the environment has keys
    #[arg(long, value_name = "NAME", requires = "aws_sigv4")]
    aws_profile: Option<String>,

    /// The region to sign for [default: AWS_REGION, AWS_DEFAULT_REGION, or the profile's]
    #[arg(long, value_name = "REGION", requires = "aws_sigv4")]
    aws_region: Option<String>,

    /// es for a domain, aoss for a serverless collection
    #[arg(long, value_name = "SERVICE", requires = "aws_sigv4", default_value = "es", value_parser = ["es", "aoss"])]
    aws_service: String,

    /// Send this header with every request; repeat it for more
    #[arg(
        long = "header",
        value_name = "NAME:VALUE",
        env = "TIEBREAK_HEADER",
        hide_env_values = true
    )]
    headers: Vec<String>,

    /// The URL of a cluster; INDEX can then be a plain name
    #[arg(long, env = "TIEBREAK_URL", hide_env_values = true)]
    url: Option<String>,

    /// An Elastic Cloud deployment; INDEX is then a plain name
    #[arg(long, value_name = "ID", env = "TIEBREAK_CLOUD_ID", hide_env_values = true)]
    cloud_id: Option<String>,

    /// Trust the authorities in this PEM file, in place of the system's
    #[arg(long, value_name = "FILE", env = "TIEBREAK_CA_CERT")]
    ca_cert: Option<PathBuf>,

    /// Present the client certificate in this PEM file
    #[arg(long, value_name = "FILE", env = "TIEBREAK_CLIENT_CERT")]
    client_cert: Option<PathBuf>,

    /// Its private key [default: in the certificate's file]
    #[arg(long, value_name = "FILE", env = "TIEBREAK_CLIENT_KEY", requires = "client_cert")]
    client_key: Option<PathBuf>,

    /// Name the server rather than ask it, as in elasticsearch:8.15 or opensearch:serverless
    #[arg(long, value_name = "PRODUCT:VERSION", env = "TIEBREAK_SERVER")]
    server: Option<Server>,

    /// The longest wait for one request
    #[arg(long, value_name = "SECONDS", default_value_t = ClientBuilder::TIMEOUT.as_secs(), value_parser = clap::value_parser!(u64).range(1..=86_400))]
    timeout: u64,

    /// How often in a row to try again, waiting from 0.1 up to 10 seconds
    #[arg(long, value_name = "N", default_value_t = ClientBuilder::RETRIES)]
    retries: u32,

    /// Compress requests and replies with gzip, for a slow link
    #[arg(long)]
    gzip: bool,

    /// What takes the place of `TIEBREAK_` in the variables of a command's second server.
    #[arg(skip)]
    pub(super) variable_prefix: Option<String>,
}

impl ConnectionFlags {
    /// Whether an argument can be the name of an index in the cluster of `--url` or `--cloud-id`.
    pub fn is_plain_name(&self, argument: &str) -> bool {
        (self.url.is_some() || self.cloud_id.is_some()) && !argument.contains(['/', '@', '\\'])
    }

    /// Connects to the cluster of an INDEX argument, and gives the index's name too.
    pub fn connect(&self, index: &str) -> anyhow::Result<(Client, String)> {
        let (address, name) = self.locate(index)?;
        let credentials = self.credentials(&address)?;
        let mut builder = Client::builder(address)
            .timeout(Duration::from_secs(self.timeout))
            .retries(self.retries)
            .compress(self.gzip)
            .on_retry(retry_reporter());
        if let Some(credentials) = credentials {
            builder = builder.credentials(credentials);
        }
        for header in &self.headers {
            // It is not quoted, because it may be a secret.
            let (name, value) = header.split_once(':').context("a header must be NAME:VALUE")?;
            let is_authorization = name.trim().eq_ignore_ascii_case("authorization");
            ensure!(
                !(is_authorization && self.aws_sigv4),
                "an Authorization header would replace the AWS signature; give only one of them"
            );
            builder = builder.header(name, value);
        }
        if let Some(path) = &self.ca_cert {
            builder = builder.ca_file(path);
        }
        if let Some(path) = &self.client_cert {
            builder = builder.client_certificate(path, self.client_key.as_ref().unwrap_or(path));
        }
        if let Some(server) = self.server {
            builder = builder.server(server);
        }
        Ok((builder.connect()?, name))
    }

    fn locate(&self, index: &str) -> anyhow::Result<(Address, String)> {
        let url_variable = self.variable_name("TIEBREAK_URL");
        if !self.is_plain_name(index) {
            ensure!(
                index.contains(['/', ':', '@']),
                "{} is no URL, which starts with http:// or https://; for a plain name, set {url_variable}",
                quoted(index)
            );
            return Ok(Address::with_index(index)?);
        }
        ensure!(!index.is_empty(), "the name of the index is empty");
        let (mut url, mut cloud_id) = (self.url.as_deref(), self.cloud_id.as_deref());
        // A flag comes before a variable.
        if url.is_some() && cloud_id.is_some() {
            url = url.filter(|&url| self.variable("TIEBREAK_URL").as_deref() != Some(url));
            cloud_id =
                cloud_id.filter(|&id| self.variable("TIEBREAK_CLOUD_ID").as_deref() != Some(id));
        }
        let address = match (url, cloud_id) {
            (Some(url), None) => Address::new(url.trim())
                .with_context(|| format!("cannot use the cluster's address ({url_variable})"))?,
            (None, Some(cloud_id)) => Address::from_cloud_id(cloud_id)?,
            _ => bail!("both {url_variable} and a Cloud id name a cluster; give only one of them"),
        };
        Ok((address, index.to_owned()))
    }

    /// What a MongoDB URL is to take from flags or the environment.
    #[cfg(feature = "mongodb")]
    pub fn login_for(&self, url: &str) -> anyhow::Result<tiebreak::mongo::Login> {
        ensure!(
            self.api_key.is_none() && self.token.is_none() && !self.aws_sigv4,
            "MongoDB takes --user and --password, or credentials in its URL"
        );
        ensure!(self.client_key.is_none(), "MongoDB takes the key in the file of --client-cert");
        let in_url = url.split_once("://").and_then(|(_, rest)| Some(rest.split_once('@')?.0));
        let user = self
            .user
            .clone()
            .or_else(|| self.variable("TIEBREAK_USER").filter(|_| in_url.is_none()));
        let has_password = self.user.is_none() && in_url.is_some_and(|login| login.contains(':'));
        let password = self
            .password
            .clone()
            .or_else(|| self.variable("TIEBREAK_PASSWORD").filter(|_| !has_password));
        ensure!(
            user.is_some() || in_url.is_some() || self.password.is_none(),
            "--password needs --user"
        );
        let mut login = tiebreak::mongo::Login::default();
        (login.user, login.password) = match user.as_deref().and_then(|user| user.split_once(':')) {
            Some((user, password)) => (Some(user.into()), Some(password.into())),
            None => (user, password),
        };
        (login.ca_file, login.certificate_file) = (self.ca_cert.clone(), self.client_cert.clone());
        Ok(login)
    }

    /// Flags come first, then the URL, then the environment.
    fn credentials(&self, address: &Address) -> anyhow::Result<Option<Credentials>> {
        let password = self.password.clone().or_else(|| self.variable("TIEBREAK_PASSWORD"));
        if self.aws_sigv4 {
            let (region, service) = (self.aws_region.as_deref(), &self.aws_service);
            let signer = match &self.aws_profile {
                Some(profile) => AwsSigner::from_profile(profile, region, service)?,
                None => AwsSigner::from_env(region, service)?,
            };
            return Ok(Some(Credentials::aws(signer)));
        }
        let (mut user, mut api_key, mut token) =
            (self.user.clone(), self.api_key.clone(), self.token.clone());
        if user.is_none() && api_key.is_none() && token.is_none() {
            if address.credentials().is_some() && self.password.is_none() {
                return Ok(address.credentials().cloned());
            }
            user = address.user().map(str::to_owned);
            if user.is_none() {
                user = self.variable("TIEBREAK_USER");
                api_key = self.variable("TIEBREAK_API_KEY");
                token = self.variable("TIEBREAK_TOKEN");
            }
        }
        ensure!(user.is_some() || self.password.is_none(), "--password needs --user");
        let credentials = match (user, api_key, token) {
            (None, None, None) => return Ok(None),
            (Some(user), None, None) => match user.split_once(':') {
                Some((user, password)) => Credentials::basic(user, password)?,
                None => {
                    let password =
                        password.context("the user has no password; set TIEBREAK_PASSWORD")?;
                    Credentials::basic(&user, &password)?
                }
            },
            (None, Some(key), None) => Credentials::api_key(&key)?,
            (None, None, Some(token)) => Credentials::bearer(&token)?,
            _ => bail!("set only one of TIEBREAK_USER, TIEBREAK_API_KEY and TIEBREAK_TOKEN"),
        };
        Ok(Some(credentials))
    }

    /// An empty variable counts as unset.
    fn variable(&self, name: &str) -> Option<String> {
        env::var(self.variable_name(name)).ok().filter(|value| !value.is_empty())
    }

    fn variable_name(&self, name: &str) -> String {
        name.replace("TIEBREAK_", self.variable_prefix.as_deref().unwrap_or("TIEBREAK_"))
    }
}

/// Says why the command is waiting, but not for every retry.
fn retry_reporter() -> impl Fn(&tiebreak::cluster::Error) + Send + Sync {
    let last = Mutex::new(None::<Instant>);
    move |error| {
        if let Ok(mut last) = last.lock()
            && last.is_none_or(|last| last.elapsed() >= BETWEEN_RETRY_MESSAGES)
        {
            *last = Some(Instant::now());
            inform(format_args!("trying again after {error}"));
        }
    }
}
