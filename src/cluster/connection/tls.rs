//! TLS settings: the trusted authorities, and the client certificate.

use std::{
    env,
    fmt::Display,
    path::{Path, PathBuf},
    sync::Arc,
};

use rustls::{
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::CertifiedKey,
};
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};

use super::environment::variable;
use crate::{
    cluster::{Error, Result},
    text::quoted,
};

/// PEM files.
#[derive(Clone, Debug, Default)]
pub(super) struct TlsFiles {
    pub authorities: Option<PathBuf>,
    /// A certificate chain and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
}

impl TlsFiles {
    /// The files are always checked, but the system's store is read only if it `is_needed`.
    pub fn config(&self, is_needed: bool) -> Result<TlsConfig> {
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds anywhere")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let mut config = TlsConfig::builder().unversioned_rustls_crypto_provider(provider.clone());
        if let Some(path) = &self.authorities {
            config = config.root_certs(RootCerts::new_with_certs(&for_ureq(&certificates(path)?)));
        } else if is_needed {
            config = config.root_certs(system_authorities()?);
        }
        if let Some((chain_path, key_path)) = &self.identity {
            let chain = certificates(chain_path)?;
            let pem = std::fs::read(key_path).map_err(|error| unusable(key_path, error))?;
            let (Ok(key), Ok(to_check)) =
                (PrivateKey::from_pem(&pem), PrivateKeyDer::from_pem_slice(&pem))
            else {
                return Err(unusable(key_path, "it holds no unencrypted PEM private key"));
            };
            config = config.client_cert(Some(ClientCert::new_with_certs(&for_ureq(&chain), key)));
            // ureq panics if the key does not belong to the certificate, so that is checked here.
            CertifiedKey::from_der(chain, to_check, &provider).map_err(|error| {
                unusable(key_path, format_args!("it does not fit the client certificate ({error})"))
            })?;
        }
        Ok(config.build())
    }
}

/// The system's store, or what `SSL_CERT_FILE` and `SSL_CERT_DIR` put in its place. A system with
/// none, such as an empty container, gets the built-in copy of Mozilla's list.
fn system_authorities() -> Result<RootCerts> {
    let mut found = rustls_native_certs::load_native_certs();
    if found.certs.is_empty() {
        if let Some(path) = variable("SSL_CERT_FILE").or_else(|| variable("SSL_CERT_DIR")) {
            let reason = "SSL_CERT_FILE or SSL_CERT_DIR names it, and no certificate is there";
            return Err(unusable(path.as_ref(), reason));
        }
        // The crate takes an empty variable for the name of a file, and then looks nowhere else.
        if env::var_os("SSL_CERT_FILE").is_some() {
            found =
                rustls_native_certs::load_certs_from_paths(None, Some("/etc/ssl/certs".as_ref()));
        }
    }
    if found.certs.is_empty() {
        return Ok(RootCerts::WebPki);
    }
    Ok(RootCerts::new_with_certs(&for_ureq(&found.certs)))
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let pem = std::fs::read(path).map_err(|error| unusable(path, error))?;
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&pem).collect();
    all.ok()
        .filter(|all| !all.is_empty())
        .ok_or_else(|| unusable(path, "it holds no PEM certificate"))
}

fn for_ureq(certificates: &[CertificateDer<'_>]) -> Vec<Certificate<'static>> {
    certificates.iter().map(|der| Certificate::from_der(der).to_owned()).collect()
}

fn unusable(path: &Path, reason: impl Display) -> Error {
    Error::Settings(format!("cannot use {}: {reason}", quoted(&path.to_string_lossy())))
}
