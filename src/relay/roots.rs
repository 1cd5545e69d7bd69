//! The certificate authorities that pretag itself trusts.

use std::io;
use std::sync::{Arc, LazyLock};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rustls::crypto::CryptoProvider;
use rustls::{ClientConfig, RootCertStore};

const PEM_LINE_BYTES: usize = 48;

static TRUSTED_ROOTS: LazyLock<Result<TrustedRoots, String>> = LazyLock::new(TrustedRoots::load);

/// Those of `SSL_CERT_FILE` and `SSL_CERT_DIR`, or else the system's.
pub struct TrustedRoots {
    /// Verifies a server against them.
    pub client_config: ClientConfig,
    pub pem: String,
}

impl TrustedRoots {
    /// They are read once for all lanes.
    pub fn get() -> io::Result<&'static Self> {
        TRUSTED_ROOTS
            .as_ref()
            .map_err(|why| io::Error::other(why.clone()))
    }

    fn load() -> Result<Self, String> {
        let loaded = rustls_native_certs::load_native_certs();
        let mut pem = String::new();
        for certificate in &loaded.certs {
            pem += "-----BEGIN CERTIFICATE-----\n";
            for line in certificate.chunks(PEM_LINE_BYTES) {
                STANDARD.encode_string(line, &mut pem);
                pem.push('\n');
            }
            pem += "-----END CERTIFICATE-----\n";
        }

        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(loaded.certs);
        if store.is_empty() {
            let cause = match loaded.errors.first() {
                Some(error) => format!(" ({error})"),
                None => String::new(),
            };
            return Err(format!(
                "no certificate authority was found{cause}; install the system's, or name a file of them in SSL_CERT_FILE"
            ));
        }
        let client_config = ClientConfig::builder_with_provider(crypto_provider())
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .with_root_certificates(store)
            .with_no_client_auth();
        Ok(Self { client_config, pem })
    }
}

#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but builds anywhere"
)]
pub fn crypto_provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}
