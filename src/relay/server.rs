//! Listens on loopback for one attempt, and decides what becomes of each connection.

use std::convert::Infallible;
use std::ffi::OsString;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use http::{Method, Request, Response, StatusCode};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::TokioIo;
use indexmap::IndexMap;
use reqwest::Body;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;

use super::authority::CertificateAuthority;
use super::call::Call;
use super::forward::Forwarder;
use super::keys::{RelayedKey, RelayedKeys};
use super::ledger::CallLedger;
use super::messages::error_response;
use super::refusal::CallRefusal;
use super::{tunnel, variables};
use crate::config::{HostAddress, ModelPrice, SignalKind};
use crate::support::environment::Environment;

/// A request whose headers are larger is refused with 431.
const HEADER_LIMIT: usize = 64 << 10;
/// How long to wait after a connection could not be accepted, as when no descriptor is free.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

pub struct RelayOptions {
    pub keys: Vec<RelayedKey>,
    pub prices: IndexMap<String, ModelPrice>,
    pub ledger: CallLedger,
}

/// A running relay. Dropping it closes every connection, and makes its stand-ins useless.
pub struct Relay {
    address: SocketAddr,
    state: Arc<RelayState>,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

struct RelayState {
    forwarder: Forwarder,
    authority: CertificateAuthority,
    /// pretag's own `HTTPS_PROXY` and `NO_PROXY`.
    proxies: Matcher,
}

impl Relay {
    pub fn start(options: RelayOptions) -> io::Result<Self> {
        let keys = RelayedKeys::new(options.keys);
        let state = Arc::new(RelayState {
            authority: CertificateAuthority::new(&keys.hosts())?,
            forwarder: Forwarder::new(keys, options.ledger, options.prices)?,
            proxies: Matcher::from_env(),
        });

        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        // With a runtime of its own, stopping the relay ends every task that it has started.
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_io()
            .enable_time()
            .build()?;
        let listener = {
            let _context = runtime.enter();
            TcpListener::from_std(listener)?
        };
        runtime.spawn(accept_all(listener, Arc::clone(&state)));
        // Reading the price list takes a moment, which the first call should not wait for.
        runtime.spawn_blocking(genai_prices::Calculator::bundled);

        let (stop, stopped) = oneshot::channel();
        let thread = thread::Builder::new().spawn(move || {
            let _ = runtime.block_on(stopped);
            // A name lookup may still hold a thread, which is not worth waiting for.
            runtime.shutdown_background();
        })?;
        Ok(Self {
            address,
            state,
            running: Some((stop, thread)),
        })
    }

    /// The variables that lead a program through the relay. Their files are written to `folder`.
    pub fn variables(
        &self,
        folder: &Path,
        inherited: &Environment,
    ) -> io::Result<Vec<(String, OsString)>> {
        let hosts = self.state.forwarder.keys.hosts();
        let authority = self.state.authority.certificate_pem();
        let mut all = variables::proxy_variables(self.address, &hosts, inherited);
        all.extend(variables::trust_variables(&authority, folder, inherited)?);
        Ok(all)
    }

    /// Replaces the real keys in `text` with their stand-ins, and returns whether there were any.
    pub fn hide_keys(&self, text: &mut [u8]) -> bool {
        self.state.forwarder.keys.to_stand_ins.apply(text)
    }

    /// Ends the calls that are still open, after which the ledger no longer changes.
    pub fn stop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.stop();
    }
}

async fn accept_all(listener: TcpListener, state: Arc<RelayState>) {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                tokio::spawn(serve_as_proxy(stream, Arc::clone(&state)));
            }
            Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
        }
    }
}

fn http_server() -> http1::Builder {
    let mut builder = http1::Builder::new();
    builder
        .max_header_size(HEADER_LIMIT)
        .auto_date_header(false);
    builder
}

async fn serve_as_proxy(stream: TcpStream, state: Arc<RelayState>) {
    // Otherwise a small event could wait for the next one.
    let _ = stream.set_nodelay(true);
    let service = service_fn(|request| async {
        Ok::<_, Infallible>(route(request, Arc::clone(&state)).await)
    });
    let connection = http_server().serve_connection(TokioIo::new(stream), service);
    if let Err(error) = connection.with_upgrades().await {
        tracing::debug!("a connection to the relay failed: {error}");
    }
}

async fn route(request: Request<Incoming>, state: Arc<RelayState>) -> Response<Body> {
    if request.method() != Method::CONNECT {
        return tunnel::pass_plain(request, &state.forwarder.client).await;
    }
    let target = request.uri().authority();
    let Some(host) = target.and_then(|target| HostAddress::parse(target.as_str())) else {
        return error_response(StatusCode::BAD_REQUEST, "this is not a host and a port");
    };
    if state.forwarder.keys.pattern_for(&host).is_none() {
        return tunnel::open(request, &host, &state.proxies).await;
    }
    tokio::spawn(async move {
        if let Err(error) = serve_as_host(request, &host, &state).await {
            tracing::debug!("a relayed connection to {host} failed: {error}");
        }
    });
    Response::default()
}

/// Ends the TLS that follows a CONNECT, and forwards the requests inside it.
async fn serve_as_host(
    connect: Request<Incoming>,
    host: &HostAddress,
    state: &RelayState,
) -> io::Result<()> {
    let tunnel = hyper::upgrade::on(connect)
        .await
        .map_err(io::Error::other)?;
    let acceptor = state.authority.acceptor_for(host)?;
    let handshake = state.forwarder.ledger.begin_handshake();
    let stream = acceptor
        .accept(TokioIo::new(tunnel))
        .await
        .inspect_err(|error| note_failed_handshake(error, host, &state.forwarder))?;
    drop(handshake);

    let service = service_fn(|request| async {
        Ok::<_, Infallible>(state.forwarder.forward(request, host).await)
    });
    http_server()
        .serve_connection(TokioIo::new(stream), service)
        .await
        .map_err(io::Error::other)
}

/// A program that cannot work with the relay says nothing about the product. One that merely hangs
/// up may have connected ahead of need.
fn note_failed_handshake(error: &io::Error, host: &HostAddress, forwarder: &Forwarder) {
    if error.kind() != io::ErrorKind::InvalidData {
        return;
    }
    let message = format!(
        "was not called, because the program's TLS handshake with the relay failed ({error}); have it trust the authorities in SSL_CERT_FILE, or remove `hosts`"
    );
    forwarder.ledger.add(Call {
        refusal: Some(CallRefusal::blocked(SignalKind::Environment, message)),
        ..forwarder.new_call(host, &Method::CONNECT, "")
    });
}
