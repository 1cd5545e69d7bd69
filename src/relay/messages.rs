//! What the relay's requests and responses have in common.

use std::error::Error;

use http::header::{CONNECTION, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Response, StatusCode};
use reqwest::Body;
use serde_json::json;

/// The headers that describe one connection, and not the message.
const CONNECTION_HEADERS: [&str; 9] = [
    "connection",
    "expect",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

pub fn remove_connection_headers(headers: &mut HeaderMap) {
    for name in CONNECTION_HEADERS {
        headers.remove(name);
    }
}

/// An error of the relay's own, in a shape that the providers' clients can show.
pub fn error_response(status: StatusCode, message: &str) -> Response<Body> {
    let error = json!({
        "type": "error",
        "error": {
            "type": "relay_error",
            "code": status.as_u16(),
            "message": format!("pretag's relay: {message}"),
        },
    });
    let mut response = Response::new(Body::from(error.to_string()));
    *response.status_mut() = status;
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    // The request's body may be unread, so the connection cannot take another request.
    headers.insert(CONNECTION, HeaderValue::from_static("close"));
    response
}

/// The innermost cause of a failed request. The outer ones name the URL, which may hold a key.
pub fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut cause: &dyn Error = &error;
    while let Some(inner) = cause.source() {
        cause = inner;
    }
    cause.to_string()
}
