//! Gives every HTTP client the same TLS backend, timeouts and proxies from the environment.

use std::time::Duration;

use url::Url;

use crate::support::error::{Error, ErrorContext, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// Starts to build a client that gives up on a connection that stays silent for `timeout`.
pub fn client(timeout: Duration) -> reqwest::ClientBuilder {
    // Installing fails only when an earlier client has done it already.
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds anywhere"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder()
        .user_agent(concat!("pretag/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT.min(timeout))
        .read_timeout(timeout)
}

/// Parses an address that a credential will be sent to. It must use HTTPS, unless it is loopback.
pub fn credential_url(address: &str) -> Result<Url> {
    let url = Url::parse(address).or_usage(|| format!("`{address}` is not a URL"))?;
    let is_loopback = match url.host() {
        Some(url::Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(url::Host::Ipv4(ip)) => ip.is_loopback(),
        Some(url::Host::Ipv6(ip)) => ip.is_loopback(),
        None => false,
    };
    match url.scheme() {
        "https" => Ok(url),
        "http" if is_loopback => Ok(url),
        _ => Err(
            Error::usage(format!("`{address}` would carry a credential unencrypted"))
                .remedy("use an https:// address; http:// is accepted only on loopback"),
        ),
    }
}
