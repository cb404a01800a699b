//! The URL of a cluster, and the index name and credentials that it can hold.

use std::fmt;

use base64::prelude::*;
use percent_encoding::percent_decode_str;
use ureq::http::uri::Authority;

use super::Credentials;
use crate::cluster::{Error, Result};

/// The URL of a cluster. It prints without the user and password that it may have come with.
///
/// ```
/// use tiebreak::cluster::Address;
///
/// let (address, index) = Address::with_index("https://me:secret@example.com/search/orders")?;
/// assert_eq!(address.to_string(), "https://example.com/search");
/// assert_eq!(index, "orders");
/// # Ok::<(), tiebreak::cluster::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Address {
    scheme: &'static str,
    host: String,
    /// Empty, or a path that starts with a slash and does not end with one.
    prefix: String,
    user: Option<String>,
    /// Only if the URL had a password too.
    credentials: Option<Credentials>,
}

impl Address {
    /// Reads `http(s)://[user:password@]host[:port][/prefix]`.
    pub fn new(url: &str) -> Result<Self> {
        // No message quotes the URL: in a malformed one, nobody can tell which part is a password.
        let (scheme, rest) = match url.split_once("://") {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("https") => ("https", rest),
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("http") => ("http", rest),
            _ => return Err(malformed("does not start with http:// or https://")),
        };
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        if path.contains('@') {
            return Err(malformed(
                "has an @ after a /; write a / in a password as %2F, and an @ in a path as %40",
            ));
        }
        if path.contains(['?', '#']) {
            return Err(malformed("has a query or a fragment"));
        }
        let (user_info, host) = match authority.rsplit_once('@') {
            Some((user_info, host)) => (Some(user_info), host),
            None => (None, authority),
        };
        if !is_host_and_port(host) {
            return Err(malformed("has no valid host and port"));
        }
        // A signature covers the Host header, which leaves the usual port out.
        let host =
            host.strip_suffix(if scheme == "https" { ":443" } else { ":80" }).unwrap_or(host);
        let user = user_info.and_then(|user_info| user_info.split(':').next()).map(decoded);
        let credentials = user_info
            .and_then(|user_info| user_info.split_once(':'))
            .map(|(user, password)| Credentials::basic(&decoded(user)?, &decoded(password)?));
        Ok(Self {
            scheme,
            host: host.to_owned(),
            prefix: path.trim_end_matches('/').to_owned(),
            user: user.transpose()?,
            credentials: credentials.transpose()?,
        })
    }

    /// Reads a URL whose last segment names an index, an alias, a pattern or a data stream, and
    /// gives that name too.
    pub fn with_index(url: &str) -> Result<(Self, String)> {
        let mut address = Self::new(url)?;
        let slash = address.prefix.rfind('/').ok_or_else(|| malformed("names no index"))?;
        let index = decoded(&address.prefix.split_off(slash)[1..])?;
        Ok((address, index))
    }

    /// The address of the Elasticsearch in an Elastic Cloud deployment.
    pub fn from_cloud_id(cloud_id: &str) -> Result<Self> {
        let url = || {
            let encoded = cloud_id.trim().rsplit(':').next()?.trim_end_matches('=');
            let text = String::from_utf8(BASE64_STANDARD_NO_PAD.decode(encoded).ok()?).ok()?;
            let mut parts = text.split('$');
            let (domain, deployment) = (parts.next()?, parts.next()?);
            let (domain, port) = domain.split_once(':').unwrap_or((domain, "443"));
            let (deployment, port) = deployment.split_once(':').unwrap_or((deployment, port));
            let is_name = |name: &str| !name.is_empty() && !name.contains(['/', '@']);
            (is_name(domain) && is_name(deployment))
                .then(|| format!("https://{deployment}.{domain}:{port}"))
        };
        url().and_then(|url| Self::new(&url).ok()).ok_or_else(|| {
            Error::Settings("the Cloud id is damaged; copy it again from the deployment".into())
        })
    }

    /// The user in the URL.
    pub fn user(&self) -> Option<&str> {
        self.user.as_deref()
    }

    /// The user and the password in the URL, if it had both.
    pub fn credentials(&self) -> Option<&Credentials> {
        self.credentials.as_ref()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}{}", self.scheme, self.host, self.prefix)
    }
}

fn is_host_and_port(text: &str) -> bool {
    let Ok(authority) = text.parse::<Authority>() else { return false };
    let has_no_port = authority.host() == text;
    !authority.host().is_empty() && (has_no_port || authority.port_u16().is_some())
}

fn decoded(text: &str) -> Result<String> {
    let text = percent_decode_str(text).decode_utf8();
    text.map(String::from).map_err(|_| malformed("has a % escape that is not UTF-8"))
}

fn malformed(fault: &str) -> Error {
    Error::Settings(format!("the URL {fault}; it should look like https://localhost:9200/orders"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_segment_is_the_index() {
        let cases = [
            ("http://localhost:9200/a", "http://localhost:9200", "a"),
            ("HTTPS://u:p@ss#?@h:443/x/y/logs-*/", "https://h/x/y", "logs-*"),
            ("http://[::1]:9200/caf%C3%A9%40", "http://[::1]:9200", "café@"),
        ];
        for (url, cluster, name) in cases {
            let (address, index) = Address::with_index(url).unwrap();
            assert_eq!((address.to_string().as_str(), index.as_str()), (cluster, name));
        }
    }

    #[test]
    fn a_malformed_url_is_refused_without_being_quoted() {
        let urls = [
            "u:hunter2@h/a",
            "ftp://u:hunter2@h/a",
            "http://u:hunter2@h",
            "http://u:hunter2@/a",
            "http://u:hunter2/a",
            "http://u:12/hunter2@h/a",
            "http://u:hunter2@h:99999/a",
            "http://h/a?password=hunter2",
        ];
        for url in urls {
            let error = Address::with_index(url).unwrap_err();
            assert!(!format!("{error} {error:?}").contains("hunter2"), "{url}");
        }
    }

    #[test]
    fn a_cloud_id_gives_the_deployment_and_its_port() {
        let url = |text| {
            let cloud_id = format!("my:name:{}", BASE64_STANDARD.encode(text));
            Address::from_cloud_id(&cloud_id).map(|address| address.to_string()).ok()
        };
        assert_eq!(url("example.com$es$kb").unwrap(), "https://es.example.com");
        assert_eq!(url("example.com:9243$es$kb").unwrap(), "https://es.example.com:9243");
        assert_eq!(url("example.com:1$es:2").unwrap(), "https://es.example.com:2");
        assert_eq!([url("example.com"), url("example.com$$kb"), url("a$b@c")], [None, None, None]);
    }
}
