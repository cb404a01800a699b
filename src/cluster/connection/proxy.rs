//! Choosing a proxy from the environment, by curl's rules.
//!
//! ureq has rules of its own, which apply `HTTPS_PROXY` to `http://` too, and know no address
//! ranges or subdomains in `NO_PROXY`.

use std::{fmt, net::IpAddr};

use base64::prelude::*;
use http::Uri;
use ipnet::IpNet;
use ureq::ProxyProtocol;

use super::{environment::variable, secrets::Secrets};
use crate::cluster::{Error, Result};

/// curl's port for a proxy whose URL has none, unless the proxy speaks TLS.
const USUAL_PORT: u16 = 1080;

/// A proxy that a variable names. It prints without its user and password.
#[derive(Clone, Debug)]
pub(super) struct Proxy {
    pub settings: ureq::Proxy,
    variable: &'static str,
}

impl Proxy {
    /// The proxy for requests to `url`, if there is one.
    pub fn for_url(url: &Uri) -> Result<Option<Self>> {
        Self::choose(url, variable)
    }

    fn choose(url: &Uri, variable: impl Fn(&str) -> Option<String>) -> Result<Option<Self>> {
        let first_set =
            |names: &[&'static str]| names.iter().find_map(|&name| Some((name, variable(name)?)));
        if let Some((_, list)) = first_set(&["no_proxy", "NO_PROXY"])
            && is_excluded(url.host().unwrap_or_default(), &list)
        {
            return Ok(None);
        }
        let names: &[_] = if url.scheme_str() == Some("https") {
            &["https_proxy", "HTTPS_PROXY"]
        } else if variable("REQUEST_METHOD").is_some() {
            // In a CGI program, a visitor's Proxy header arrives as HTTP_PROXY.
            &["http_proxy"]
        } else {
            &["http_proxy", "HTTP_PROXY"]
        };
        let Some((name, value)) = first_set(names).or(first_set(&["all_proxy", "ALL_PROXY"]))
        else {
            return Ok(None);
        };
        // The value is not quoted, because it may hold a password.
        let settings = parse(value.trim()).ok_or_else(|| {
            Error::Settings(format!(
                "{name} is not the URL of a proxy; it should look like http://proxy:3128, with \
                 any of / ? # @ in a password percent-encoded"
            ))
        })?;
        Ok(Some(Self { settings, variable: name }))
    }

    pub fn speaks_tls(&self) -> bool {
        self.settings.protocol() == ProxyProtocol::Https
    }

    pub fn add_secrets(&self, secrets: &mut Secrets) {
        if let Some(user) = self.settings.username() {
            let password = self.settings.password().unwrap_or_default();
            secrets.add(password);
            secrets.add(&BASE64_STANDARD.encode(format!("{user}:{password}")));
        }
    }
}

impl fmt::Display for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { settings, variable } = self;
        write!(f, "the proxy {}:{} that {variable} names", settings.host(), settings.port())
    }
}

fn parse(url: &str) -> Option<ureq::Proxy> {
    let parsed = ureq::Proxy::new(url).ok()?;
    let (uri, authority) = (parsed.uri(), parsed.uri().authority()?.as_str());
    // With a / or a ? in the password, the user would be taken for the host.
    if url.matches('@').count() != authority.matches('@').count() {
        return None;
    }
    if uri.port().is_some() || parsed.protocol() == ProxyProtocol::Https {
        return Some(parsed);
    }
    let has_bad_port = !authority.ends_with(parsed.host());
    if has_bad_port {
        return None;
    }
    ureq::Proxy::new(&format!("{}://{authority}:{USUAL_PORT}", uri.scheme_str()?)).ok()
}

/// Whether `list`, the value of `NO_PROXY`, covers a host. A name covers its subdomains too.
fn is_excluded(host: &str, list: &str) -> bool {
    if list.trim() == "*" {
        return true;
    }
    let mut entries = list.split([',', ' ', '\t']).filter(|entry| !entry.is_empty());
    if let Ok(address) = host.trim_matches(['[', ']']).parse::<IpAddr>() {
        return entries.any(|entry| {
            entry.parse() == Ok(address)
                || entry.parse::<IpNet>().is_ok_and(|range| range.contains(&address))
        });
    }
    let dotted = |name: &str| format!(".{}", name.trim_matches('.').to_ascii_lowercase());
    entries.any(|entry| dotted(host).ends_with(&dotted(entry)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(url: &str, variables: &str) -> Result<Option<String>> {
        let variable = |name: &str| {
            let mut pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
            pairs.find(|pair| pair.0 == name).map(|pair| pair.1.to_owned())
        };
        let proxy = Proxy::choose(&url.parse().unwrap(), variable)?;
        Ok(proxy.map(|proxy| format!("{}:{}", proxy.settings.host(), proxy.settings.port())))
    }

    #[test]
    fn each_scheme_has_its_own_variable() {
        let cases = [
            ("http://h", "HTTPS_PROXY=s:1 https_proxy=s:1", None),
            ("https://h", "HTTP_PROXY=p:1 http_proxy=p:1", None),
            ("http://h", "ALL_PROXY=a:1 HTTP_PROXY=p:1 http_proxy=p:2", Some("p:2")),
            ("http://h", "ALL_PROXY=a:1 HTTP_PROXY=p:1", Some("p:1")),
            ("http://h", "HTTP_PROXY=p:1 REQUEST_METHOD=GET", None),
            ("https://h", "ALL_PROXY=a:1 HTTPS_PROXY=http://u:p@s/", Some("s:1080")),
            ("https://h", "https_proxy=https://s", Some("s:443")),
            ("https://h", "all_proxy=socks5h://a", Some("a:1080")),
            ("https://h", "all_proxy=a:1 no_proxy=g NO_PROXY=h", Some("a:1")),
            ("https://h:9200", "all_proxy=:: NO_PROXY=h", None),
        ];
        for (url, variables, proxy) in cases {
            assert_eq!(chosen(url, variables).unwrap().as_deref(), proxy, "{url} {variables}");
        }
    }

    #[test]
    fn a_malformed_proxy_is_refused_without_being_quoted() {
        for url in ["ftp://u:hunter2@p", "http://u:12/hunter2@p", "u:hunter2", "u:hunter2@p:99999"]
        {
            let error = chosen("http://h", &format!("http_proxy={url}")).unwrap_err().to_string();
            assert!(error.starts_with("http_proxy is not") && !error.contains("hunter2"), "{url}");
        }
    }

    #[test]
    fn exclusions_cover_subdomains_and_ranges() {
        let list = "Example.com, .corp.  10.0.0.0/8,127.0.0.1,::1,fd00::/8,,*";
        for host in ["example.com", "a.EXAMPLE.com.", "corp", "10.9.8.7", "[::1]", "[fd12::3]"] {
            assert!(is_excluded(host, list), "{host}");
        }
        for host in ["badexample.com", "example.com.au", "localhost", "127.0.0.10", "11.0.0.1"] {
            assert!(!is_excluded(host, list) && is_excluded(host, "*"), "{host}");
        }
    }
}
