//! Carries the traffic for hosts that no key may go to, without looking at it.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{HOST, PROXY_AUTHORIZATION};
use http::{Request, Response, StatusCode, Uri};
use http_body_util::Empty;
use hyper::body::Incoming;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use reqwest::Body;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::messages::{error_response, remove_connection_headers, root_cause};
use super::roots::TrustedRoots;
use crate::config::HostAddress;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

trait ByteStream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> ByteStream for T {}

/// Answers a CONNECT, and then copies bytes both ways until either side is done.
pub async fn open(
    request: Request<Incoming>,
    host: &HostAddress,
    proxies: &Matcher,
) -> Response<Body> {
    let connected = tokio::time::timeout(CONNECT_TIMEOUT, connect(host, proxies)).await;
    let mut far = match connected.unwrap_or_else(|elapsed| Err(elapsed.into())) {
        Ok(stream) => stream,
        Err(error) => {
            let message = format!("{host} could not be reached: {error}");
            return error_response(StatusCode::BAD_GATEWAY, &message);
        }
    };
    tokio::spawn(async move {
        if let Ok(near) = hyper::upgrade::on(request).await {
            // Both programs learn of an error by the closing of their connection.
            let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(near), &mut far).await;
        }
    });
    Response::default()
}

/// Passes on a request for an `http://` address, which some programs send to any proxy that they
/// know. It gets no key, whatever its host.
pub async fn pass_plain(request: Request<Incoming>, client: &reqwest::Client) -> Response<Body> {
    if request.uri().scheme_str() != Some("http") {
        return error_response(StatusCode::BAD_REQUEST, "ask for HTTPS with CONNECT");
    }
    let (mut head, body) = request.into_parts();
    remove_connection_headers(&mut head.headers);
    let outgoing = client
        .request(head.method, head.uri.to_string())
        .headers(head.headers)
        .body(Body::wrap(body));
    match outgoing.send().await {
        Ok(reply) => {
            let mut response = Response::from(reply);
            remove_connection_headers(response.headers_mut());
            response
        }
        Err(error) => error_response(StatusCode::BAD_GATEWAY, &root_cause(error)),
    }
}

async fn connect(host: &HostAddress, proxies: &Matcher) -> io::Result<Box<dyn ByteStream>> {
    let url: Uri = format!("https://{host}")
        .parse()
        .map_err(io::Error::other)?;
    match proxies.intercept(&url) {
        Some(proxy) => connect_through(&proxy, host).await,
        None => Ok(Box::new(connect_tcp(host.bare_name(), host.port).await?)),
    }
}

async fn connect_through(proxy: &Intercept, host: &HostAddress) -> io::Result<Box<dyn ByteStream>> {
    let stream = TokioIo::new(connect_to_proxy(proxy.uri()).await?);
    let (mut sender, connection) = hyper::client::conn::http1::handshake(stream)
        .await
        .map_err(io::Error::other)?;
    tokio::spawn(connection.with_upgrades());

    let target = format!("{}:{}", host.name, host.port);
    let mut request = Request::connect(&target).header(HOST, &target);
    if let Some(login) = proxy.basic_auth() {
        request = request.header(PROXY_AUTHORIZATION, login);
    }
    let request = request
        .body(Empty::<Bytes>::new())
        .map_err(io::Error::other)?;
    let response = sender
        .send_request(request)
        .await
        .map_err(io::Error::other)?;
    let status = response.status();
    if !status.is_success() {
        return Err(io::Error::other(format!("the proxy answered {status}")));
    }
    let tunnel = hyper::upgrade::on(response)
        .await
        .map_err(io::Error::other)?;
    Ok(Box::new(TokioIo::new(tunnel)))
}

async fn connect_to_proxy(proxy: &Uri) -> io::Result<Box<dyn ByteStream>> {
    let name = proxy.host().unwrap_or_default().trim_matches(['[', ']']);
    match proxy.scheme_str() {
        Some("http") => {
            let port = proxy.port_u16().unwrap_or(80);
            Ok(Box::new(connect_tcp(name, port).await?))
        }
        Some("https") => {
            let stream = connect_tcp(name, proxy.port_u16().unwrap_or(443)).await?;
            let name = ServerName::try_from(name.to_owned()).map_err(io::Error::other)?;
            let config = Arc::new(TrustedRoots::get()?.client_config.clone());
            let connector = TlsConnector::from(config);
            Ok(Box::new(connector.connect(name, stream).await?))
        }
        _ => Err(io::Error::other(
            "the relay can use only an http:// or https:// proxy",
        )),
    }
}

async fn connect_tcp(name: &str, port: u16) -> io::Result<TcpStream> {
    let stream = TcpStream::connect((name, port)).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}
