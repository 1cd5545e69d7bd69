//! A throwaway certificate authority, whose key never leaves pretag's memory.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::{Arc, Mutex, PoisonError};

use chrono::{Datelike, Days, Utc};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, CidrSubnet, DnType,
    ExtendedKeyUsagePurpose, GeneralSubtree, IsCa, KeyPair, KeyUsagePurpose, NameConstraints,
};
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::TlsAcceptor;

use super::roots::crypto_provider;
use crate::config::{HostAddress, HostPattern};

/// Longer than any lane runs, and short enough for the clients that refuse long-lived certificates.
const VALID_FOR: Days = Days::new(90);
/// A `*.suffix` stands for any number of names, so only so many certificates are kept.
const KEPT_CERTIFICATES: usize = 256;

/// Signs the certificates with which the relay answers for its hosts.
pub struct CertificateAuthority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    acceptors: Mutex<HashMap<String, TlsAcceptor>>,
}

impl CertificateAuthority {
    /// Clients accept its signature only for these hosts and the names below them.
    pub fn new(hosts: &[&HostPattern]) -> io::Result<Self> {
        let mut params = certificate_params("pretag relay authority", Vec::new())?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        params.name_constraints = Some(name_constraints(hosts));
        let key = KeyPair::generate().map_err(io::Error::other)?;
        Ok(Self {
            issuer: CertifiedIssuer::self_signed(params, key).map_err(io::Error::other)?,
            acceptors: Mutex::default(),
        })
    }

    pub fn certificate_pem(&self) -> String {
        self.issuer.pem()
    }

    /// Returns what answers a TLS handshake as this host.
    pub fn acceptor_for(&self, host: &HostAddress) -> io::Result<TlsAcceptor> {
        let mut acceptors = self
            .acceptors
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some(acceptor) = acceptors.get(&host.name) {
            return Ok(acceptor.clone());
        }
        let acceptor = TlsAcceptor::from(Arc::new(self.server_config(host)?));
        if acceptors.len() < KEPT_CERTIFICATES {
            acceptors.insert(host.name.clone(), acceptor.clone());
        }
        Ok(acceptor)
    }

    fn server_config(&self, host: &HostAddress) -> io::Result<ServerConfig> {
        let mut params = certificate_params("pretag relay", vec![host.bare_name().to_owned()])?;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate().map_err(io::Error::other)?;
        let certificate = params
            .signed_by(&key, &self.issuer)
            .map_err(io::Error::other)?;

        let private_key = PrivatePkcs8KeyDer::from(key.serialize_der());
        let mut config = ServerConfig::builder_with_provider(crypto_provider())
            .with_safe_default_protocol_versions()
            .map_err(io::Error::other)?
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], private_key.into())
            .map_err(io::Error::other)?;
        config.alpn_protocols = vec![b"http/1.1".to_vec(), b"http/1.0".to_vec()];
        Ok(config)
    }
}

fn certificate_params(common_name: &str, hosts: Vec<String>) -> io::Result<CertificateParams> {
    let mut params = CertificateParams::new(hosts).map_err(io::Error::other)?;
    params
        .distinguished_name
        .push(DnType::CommonName, common_name);
    let today = Utc::now().date_naive();
    [params.not_before, params.not_after] = [today - Days::new(1), today + VALID_FOR]
        .map(|date| rcgen::date_time_ymd(date.year(), date.month() as u8, date.day() as u8));
    Ok(params)
}

/// A kind of name that the constraints do not mention is not limited at all, so they mention both
/// names and addresses.
fn name_constraints(hosts: &[&HostPattern]) -> NameConstraints {
    let mut permitted_subtrees = Vec::new();
    for host in hosts {
        permitted_subtrees.push(match host.address.ip() {
            Some(ip) => single_address(ip),
            None => GeneralSubtree::DnsName(host.address.name.clone()),
        });
    }
    if hosts.iter().all(|host| host.address.ip().is_some()) {
        permitted_subtrees.push(GeneralSubtree::DnsName("invalid".to_owned()));
    }
    let mut excluded_subtrees = Vec::new();
    if hosts.iter().all(|host| host.address.ip().is_none()) {
        for any in [Ipv4Addr::UNSPECIFIED.into(), Ipv6Addr::UNSPECIFIED.into()] {
            let every_address = CidrSubnet::from_addr_prefix(any, 0);
            excluded_subtrees.push(GeneralSubtree::IpAddress(every_address));
        }
    }
    NameConstraints {
        permitted_subtrees,
        excluded_subtrees,
    }
}

fn single_address(ip: IpAddr) -> GeneralSubtree {
    let bits = if ip.is_ipv4() { 32 } else { 128 };
    GeneralSubtree::IpAddress(CidrSubnet::from_addr_prefix(ip, bits))
}

#[cfg(test)]
mod tests {
    use rustls::{ClientConfig, RootCertStore};
    use tokio_rustls::TlsConnector;

    use super::*;

    /// Whether a client that trusts an authority for `pattern` accepts its certificate for `host`.
    async fn is_accepted(pattern: &str, host: &str) -> bool {
        let pattern = HostPattern::try_from(pattern.to_owned()).unwrap();
        let authority = CertificateAuthority::new(&[&pattern]).unwrap();
        let mut roots = RootCertStore::empty();
        roots.add(authority.issuer.der().clone()).unwrap();
        let config = ClientConfig::builder_with_provider(crypto_provider())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots)
            .with_no_client_auth();

        let (near, far) = tokio::io::duplex(1 << 16);
        let acceptor = authority.acceptor_for(&HostAddress::parse(host).unwrap());
        let connector = TlsConnector::from(Arc::new(config));
        let (connected, _) = tokio::join!(
            connector.connect(host.to_owned().try_into().unwrap(), near),
            acceptor.unwrap().accept(far)
        );
        connected.is_ok()
    }

    #[tokio::test]
    async fn the_authority_can_sign_only_for_its_hosts() {
        assert!(is_accepted("*.example.test", "api.example.test").await);
        assert!(is_accepted("127.0.0.1", "127.0.0.1").await);
        assert!(!is_accepted("api.example.test", "example.test").await);
        assert!(!is_accepted("api.example.test", "127.0.0.1").await);
        assert!(!is_accepted("127.0.0.1", "127.0.0.2").await);
        assert!(!is_accepted("127.0.0.1", "example.test").await);
    }
}
