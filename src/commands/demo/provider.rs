//! Plays the paid model's provider on loopback. It is the demo's `HTTPS_PROXY`, so no name is ever
//! looked up and nothing leaves the machine.

use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use http::{Request, Response, StatusCode};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::task::AbortHandle;
use tokio_rustls::TlsAcceptor;

use crate::config::HostPattern;
use crate::relay::CertificateAuthority;

/// The host that the demo's config names. Names under `.example` belong to nobody.
const HOST: &str = "api.provider.example";

pub struct DemoProvider {
    pub address: SocketAddr,
    /// The authority that a client must trust, as PEM.
    pub authority: String,
    task: AbortHandle,
}

impl DemoProvider {
    /// Starts to answer the calls that carry `key`, until it is dropped.
    pub async fn start(key: String) -> io::Result<Self> {
        let host = HostPattern::try_from(HOST.to_owned()).map_err(io::Error::other)?;
        let authority = CertificateAuthority::new(&[&host])?;
        let acceptor = authority.acceptor_for(&host.address)?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        Ok(Self {
            address: listener.local_addr()?,
            authority: authority.certificate_pem(),
            task: tokio::spawn(accept_all(listener, acceptor, key)).abort_handle(),
        })
    }
}

impl Drop for DemoProvider {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn accept_all(listener: TcpListener, acceptor: TlsAcceptor, key: String) {
    while let Ok((stream, _)) = listener.accept().await {
        let acceptor = acceptor.clone();
        let key = key.clone();
        let service = service_fn(move |connect| {
            tokio::spawn(serve_tunnel(connect, acceptor.clone(), key.clone()));
            async { Ok::<_, Infallible>(Response::new(String::new())) }
        });
        let connection = http1::Builder::new().serve_connection(TokioIo::new(stream), service);
        tokio::spawn(connection.with_upgrades());
    }
}

async fn serve_tunnel(
    connect: Request<Incoming>,
    acceptor: TlsAcceptor,
    key: String,
) -> io::Result<()> {
    let tunnel = hyper::upgrade::on(connect)
        .await
        .map_err(io::Error::other)?;
    let stream = acceptor.accept(TokioIo::new(tunnel)).await?;
    let service = service_fn(|request| {
        let response = answer(&request, &key);
        async { Ok::<_, Infallible>(response) }
    });
    http1::Builder::new()
        .serve_connection(TokioIo::new(stream), service)
        .await
        .map_err(io::Error::other)
}

fn answer(request: &Request<Incoming>, key: &str) -> Response<String> {
    let sent_key = request.headers().get("x-api-key");
    if sent_key.is_none_or(|sent| sent != key) {
        let mut refusal = Response::new(String::new());
        *refusal.status_mut() = StatusCode::UNAUTHORIZED;
        return refusal;
    }
    let message = json!({
        "type": "message",
        "model": "demo-model",
        "content": [{ "type": "text", "text": "Bonjour" }],
        "usage": { "input_tokens": 5000, "output_tokens": 1000 },
    });
    Response::new(message.to_string())
}
