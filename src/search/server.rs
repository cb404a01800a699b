//! Which server is at the other end.

use std::{fmt, str::FromStr};

use serde::Deserialize;

use crate::{
    paging::{Error, Result},
    text::quoted,
};

/// The two families of server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product {
    /// Elasticsearch, 7.10 or later.
    Elasticsearch,
    /// OpenSearch.
    OpenSearch,
}

/// A product and its version, which decide the dialect of some requests.
///
/// ```
/// use tiebreak::paging::{Product, Server};
///
/// let server: Server = "opensearch:2.19".parse()?;
/// assert!(server.is_at_least(Product::OpenSearch, 2, 4));
/// assert!(!server.is_at_least(Product::Elasticsearch, 7, 10));
/// # Ok::<(), tiebreak::paging::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Server {
    product: Product,
    /// None for a serverless service, which is always the newest.
    version: Option<(u32, u32)>,
}

/// The reply to `GET /`.
#[derive(Deserialize)]
pub(crate) struct Greeting {
    version: GreetingVersion,
    #[serde(default)]
    tagline: String,
}

#[derive(Deserialize)]
struct GreetingVersion {
    number: String,
    distribution: Option<String>,
    build_flavor: Option<String>,
}

impl Server {
    /// The family.
    pub fn product(&self) -> Product {
        self.product
    }

    /// Whether this is `product`, of the given version or a later one.
    pub fn is_at_least(&self, product: Product, major: u32, minor: u32) -> bool {
        self.product == product && self.version.is_none_or(|version| version >= (major, minor))
    }

    /// Whether this is exactly that release of `product`.
    pub(crate) fn is(&self, product: Product, version: (u32, u32)) -> bool {
        self.product == product && self.version == Some(version)
    }

    /// Whether it can sort a point in time on `_shard_doc`.
    pub(crate) fn has_shard_doc(&self) -> bool {
        self.is_at_least(Product::Elasticsearch, 7, 12)
            || self.is_at_least(Product::OpenSearch, 3, 3)
    }

    pub(crate) fn from_greeting(Greeting { version, tagline }: &Greeting) -> Result<Self> {
        match (version.distribution.as_deref(), version.build_flavor.as_deref()) {
            (Some("opensearch"), _) => Self::new(Product::OpenSearch, &version.number),
            // It poses as 7.10.2 for old clients and hides its version, so assume the oldest.
            (None, _) if tagline.contains("OpenSearch") => Self::new(Product::OpenSearch, "1.0"),
            (_, Some("serverless")) => Self::new(Product::Elasticsearch, "serverless"),
            _ => Self::new(Product::Elasticsearch, &version.number),
        }
    }

    fn new(product: Product, version: &str) -> Result<Self> {
        if version == "serverless" {
            return Ok(Self { product, version: None });
        }
        let mut numbers = version.split(['.', '-']).map(str::parse);
        let (Some(Ok(major)), Ok(minor)) = (numbers.next(), numbers.next().unwrap_or(Ok(0))) else {
            return Err(Error::UnknownServer(format!("{} is not a version", quoted(version))));
        };
        let server = Self { product, version: Some((major, minor)) };
        if product == Product::Elasticsearch && (major, minor) < (7, 10) {
            return Err(Error::UnknownServer(format!(
                "{server} is too old; 7.10 or later is needed"
            )));
        }
        Ok(server)
    }
}

impl FromStr for Server {
    type Err = Error;

    /// Reads `elasticsearch:VERSION` or `opensearch:VERSION`. The version may be `serverless`.
    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().split_once(':') {
            Some(("elasticsearch", version)) => Self::new(Product::Elasticsearch, version),
            Some(("opensearch", version)) => Self::new(Product::OpenSearch, version),
            _ => Err(Error::UnknownServer(
                "name a server as elasticsearch:8.15, opensearch:2.19 or opensearch:serverless"
                    .into(),
            )),
        }
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.version {
            Some((major, minor)) => write!(f, "{:?} {major}.{minor}", self.product),
            None => write!(f, "{:?} Serverless", self.product),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_greeting_names_its_server() {
        let (elastic, open) = ("You Know, for Search", "The OpenSearch Project");
        let cases = [
            (json!({"number": "7.10.2", "build_flavor": "oss"}), elastic, "Elasticsearch 7.10"),
            (json!({"number": "9.2.0-SNAPSHOT"}), elastic, "Elasticsearch 9.2"),
            (
                json!({"number": "8.11.0", "build_flavor": "serverless"}),
                elastic,
                "Elasticsearch Serverless",
            ),
            (json!({"number": "1.3.20", "distribution": "opensearch"}), "", "OpenSearch 1.3"),
            (json!({"number": "7.10.2"}), open, "OpenSearch 1.0"),
            (
                json!({"number": "6.8.23"}),
                elastic,
                "Elasticsearch 6.8 is too old; 7.10 or later is needed",
            ),
        ];
        for (version, tagline, name) in cases {
            let greeting = serde_json::from_value(json!({"version": version, "tagline": tagline}));
            let server = Server::from_greeting(&greeting.unwrap());
            assert_eq!(server.map_or_else(|error| error.to_string(), |s| s.to_string()), name);
        }
    }
}
