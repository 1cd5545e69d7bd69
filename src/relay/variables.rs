//! The variables and files that lead unchanged programs through the relay.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::Path;
use std::{fs, io};

use super::roots::TrustedRoots;
use crate::config::HostPattern;
use crate::support::environment::Environment;

/// Each of these replaces the authorities that some program trusts.
const BUNDLE_VARIABLES: [&str; 4] = [
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "REQUESTS_CA_BUNDLE",
];
/// This one adds to them.
const NODE_VARIABLE: &str = "NODE_EXTRA_CA_CERTS";

/// Names the relay as the proxy for HTTPS. `inherited` is what the lane would have without it.
pub fn proxy_variables(
    relay: SocketAddr,
    hosts: &[&HostPattern],
    inherited: &Environment,
) -> Vec<(String, OsString)> {
    let mut variables = vec![("NODE_USE_ENV_PROXY".to_owned(), "1".into())];
    for name in ["https_proxy", "HTTPS_PROXY"] {
        variables.push((name.to_owned(), format!("http://{relay}").into()));
    }
    for name in ["no_proxy", "NO_PROXY"] {
        if let Some(list) = inherited.get(name) {
            let list = without_relayed_hosts(&list.to_string_lossy(), hosts);
            variables.push((name.to_owned(), list.into()));
        }
    }
    variables
}

/// Writes the relay's authority into `folder`, together with those that are trusted already.
pub fn trust_variables(
    authority_pem: &str,
    folder: &Path,
    inherited: &Environment,
) -> io::Result<Vec<(String, OsString)>> {
    fs::create_dir_all(folder)?;
    let bundle = folder.join("authorities.pem");
    fs::write(&bundle, [authority_pem, &TrustedRoots::get()?.pem].concat())?;

    let mut extra = authority_pem.as_bytes().to_vec();
    if let Some(path) = inherited.get(NODE_VARIABLE) {
        // Node too goes on without a file that it cannot read.
        extra.extend(fs::read(path).unwrap_or_default());
    }
    let extra_file = folder.join("extra-authorities.pem");
    fs::write(&extra_file, extra)?;

    let mut variables = vec![(NODE_VARIABLE.to_owned(), extra_file.into())];
    for name in BUNDLE_VARIABLES {
        variables.push((name.to_owned(), bundle.clone().into()));
    }
    Ok(variables)
}

/// Removes the entries of a `NO_PROXY` that could lead a call past the relay.
fn without_relayed_hosts(list: &str, hosts: &[&HostPattern]) -> String {
    let kept: Vec<&str> = list
        .split([',', ' '])
        .filter(|entry| !entry.is_empty() && !hosts.iter().any(|host| may_cover(entry, host)))
        .collect();
    kept.join(",")
}

/// Programs read `NO_PROXY` in different ways, so this takes the widest of them.
fn may_cover(entry: &str, host: &HostPattern) -> bool {
    let entry = entry.trim_start_matches(['*', '.']).to_ascii_lowercase();
    let name = host.address.bare_name();
    let is_range = entry.contains('/');
    let entry = match entry.split_once(':') {
        Some((name, port)) if port.parse::<u16>().is_ok() => name,
        _ => entry.trim_matches(['[', ']']),
    };
    name.ends_with(entry)
        || (host.is_suffix && entry.ends_with(name))
        || (is_range && host.address.ip().is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_loses_only_what_covers_a_relayed_host() {
        let hosts = ["api.example.com", "*.example.org"]
            .map(|host| HostPattern::try_from(host.to_owned()).unwrap());
        let list = "*, localhost,.example.com,API.example.com:443,a.example.org,10.0.0.0/8,::1";
        assert_eq!(
            without_relayed_hosts(list, &[&hosts[0], &hosts[1]]),
            "localhost,10.0.0.0/8,::1"
        );
    }
}
