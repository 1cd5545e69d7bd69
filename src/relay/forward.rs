//! Sends one request to a relayed host, with the real key in it.

use std::io;
use std::sync::Arc;

use http::header::{ACCEPT_ENCODING, HOST, UPGRADE};
use http::request::Parts;
use http::{HeaderValue, Method, Request, Response, StatusCode};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use indexmap::IndexMap;
use reqwest::Body;
use rustls::CertificateError;

use super::call::Call;
use super::keys::RelayedKeys;
use super::ledger::CallLedger;
use super::messages::{error_response, remove_connection_headers, root_cause};
use super::open_call::OpenCall;
use super::refusal::{CallRefusal, RefusalCause};
use super::reply;
use super::roots::TrustedRoots;
use super::tunnel::CONNECT_TIMEOUT;
use super::usage::is_model_path;
use crate::config::{HostAddress, ModelPrice};

/// A longer text is left out of the ledger. Cutting it could halve a secret, which the
/// redactor would then miss.
const LONGEST_LISTED_TEXT: usize = 512;

/// What all calls of one attempt share.
pub struct Forwarder {
    pub keys: RelayedKeys,
    pub ledger: CallLedger,
    /// Verifies certificates, obeys pretag's own proxy, and follows no redirect.
    pub client: reqwest::Client,
    prices: Arc<IndexMap<String, ModelPrice>>,
}

impl Forwarder {
    pub fn new(
        keys: RelayedKeys,
        ledger: CallLedger,
        prices: IndexMap<String, ModelPrice>,
    ) -> io::Result<Self> {
        let client = reqwest::Client::builder()
            .tls_backend_preconfigured(TrustedRoots::get()?.client_config.clone())
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .connect_timeout(CONNECT_TIMEOUT)
            .build()
            .map_err(|error| io::Error::other(root_cause(error)))?;
        Ok(Self {
            keys,
            ledger,
            client,
            prices: Arc::new(prices),
        })
    }

    /// Answers a request that came through a tunnel to `host`.
    pub async fn forward(&self, request: Request<Incoming>, host: &HostAddress) -> Response<Body> {
        let (mut head, body) = request.into_parts();
        if !is_addressed_to(&head, host) {
            let message = format!("this connection is for {host}, and the request is not");
            return error_response(StatusCode::MISDIRECTED_REQUEST, &message);
        }
        if head.headers.get(UPGRADE).is_some_and(is_websocket) {
            // This status makes a client that has the choice go on with plain requests.
            let message = "a WebSocket cannot be relayed";
            return error_response(StatusCode::UPGRADE_REQUIRED, message);
        }

        let path = head.uri.path();
        let mut call = self.new_call(host, &head.method, path);
        if let Err(why) = self.ledger.admit(&call) {
            return self.refuse_over_budget(call, why);
        }

        remove_connection_headers(&mut head.headers);
        // The reply must be readable, to meter it and to take the key out of it.
        let identity = HeaderValue::from_static("identity");
        head.headers.insert(ACCEPT_ENCODING, identity);
        let mut query = match head.uri.query() {
            Some(query) => format!("?{query}").into_bytes(),
            None => Vec::new(),
        };
        let inserted = self.keys.insert(host, &mut head.headers, &mut query);
        call.secrets = inserted.names;

        let call = OpenCall::new(call, self.ledger.clone(), Arc::clone(&self.prices));
        let url = format!("https://{host}{path}{}", String::from_utf8_lossy(&query));
        let outgoing = self
            .client
            .request(head.method, url)
            .headers(head.headers)
            .body(watched_body(body, &call));
        match outgoing.send().await {
            Ok(reply) => reply::pass_on(reply.into(), call, inserted.to_stand_ins),
            Err(error) => report_failure(error, call, host),
        }
    }

    pub fn new_call(&self, host: &HostAddress, method: &Method, path: &str) -> Call {
        let pattern = self.keys.pattern_for(host);
        Call {
            host: listed(&host.to_string()),
            configured_host: pattern.map(ToString::to_string).unwrap_or_default(),
            method: listed(method.as_str()),
            path: listed(path),
            is_to_model: method == Method::POST && is_model_path(path),
            ..Call::default()
        }
    }

    fn refuse_over_budget(&self, call: Call, message: String) -> Response<Body> {
        // Clients retry a 429, but not a 403.
        let status = StatusCode::FORBIDDEN;
        let response = error_response(status, &message);
        let cause = RefusalCause::Budget;
        self.ledger.add(Call {
            status: Some(status.as_u16()),
            refusal: Some(CallRefusal { cause, message }),
            ..call
        });
        response
    }
}

/// Whether every host that the request names is `host`. A server that serves many hosts goes by
/// those names, and could hand the key to another customer.
fn is_addressed_to(head: &Parts, host: &HostAddress) -> bool {
    let in_headers = head.headers.get_all(HOST).into_iter();
    let in_target = head.uri.authority().map(|authority| authority.as_str());
    let mut names = in_headers
        .map(|value| value.to_str().unwrap_or_default())
        .chain(in_target);
    head.uri.path().starts_with('/')
        && names.all(|name| HostAddress::parse(name).as_ref() == Some(host))
}

fn is_websocket(protocol: &HeaderValue) -> bool {
    protocol.as_bytes().eq_ignore_ascii_case(b"websocket")
}

fn listed(text: &str) -> String {
    if text.len() > LONGEST_LISTED_TEXT {
        return "(too long)".to_owned();
    }
    text.to_owned()
}

/// The request's body, unchanged. The call learns from it which model is asked.
fn watched_body(body: Incoming, call: &OpenCall) -> Body {
    let Some(mut reader) = call.request_reader() else {
        return Body::wrap(body);
    };
    Body::wrap(body.map_frame(move |frame| {
        if let Some(chunk) = frame.data_ref() {
            reader.push(chunk);
        }
        frame
    }))
}

fn report_failure(error: reqwest::Error, mut call: OpenCall, host: &HostAddress) -> Response<Body> {
    let was_never_sent = error.is_connect() || error.is_builder();
    let is_lanes_fault = is_caused_by_request_body(&error);
    let cause = if has_untrusted_certificate(&error) {
        "its certificate is not trusted; if the server is your own, name its authority in SSL_CERT_FILE".to_owned()
    } else {
        root_cause(error)
    };
    if was_never_sent {
        call.fail_to_connect(&cause);
    } else if !is_lanes_fault {
        call.break_off(format!("gave no answer: {cause}"));
    }
    let message = format!("the call to {host} failed: {cause}");
    error_response(StatusCode::BAD_GATEWAY, &message)
}

fn has_untrusted_certificate(error: &(dyn std::error::Error + 'static)) -> bool {
    if let Some(rustls::Error::InvalidCertificate(flaw)) = error.downcast_ref() {
        // The library's own words explain these two.
        return !matches!(
            flaw,
            CertificateError::NotValidForNameContext { .. }
                | CertificateError::ExpiredContext { .. }
        );
    }
    // The `source` of an I/O error skips the error that it wraps.
    match error.downcast_ref().and_then(io::Error::get_ref) {
        Some(wrapped) => has_untrusted_certificate(wrapped),
        None => error.source().is_some_and(has_untrusted_certificate),
    }
}

/// Whether the lane's program broke off its own request, which says nothing about the host.
fn is_caused_by_request_body(error: &reqwest::Error) -> bool {
    let mut causes =
        std::iter::successors(std::error::Error::source(error), |cause| cause.source());
    causes.any(|cause| cause.downcast_ref().is_some_and(hyper::Error::is_user))
}
