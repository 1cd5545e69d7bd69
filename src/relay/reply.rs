//! Streams a provider's reply to the lane, with the real keys taken out.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, TRANSFER_ENCODING};
use http::{HeaderMap, Response, StatusCode};
use hyper::body::{Body as _, Frame};
use reqwest::Body;

use super::keys::swap_in_header;
use super::messages::{error_response, remove_connection_headers, root_cause};
use super::open_call::OpenCall;
use super::swap::{StreamSwapper, Swaps};

/// Builds a new response, so that nothing reaches the lane that was not searched for a key.
pub fn pass_on(reply: Response<Body>, mut call: OpenCall, to_stand_ins: Swaps) -> Response<Body> {
    let (head, body) = reply.into_parts();
    let mut headers = head.headers;
    call.begin_reply(head.status, &headers);
    if body.is_end_stream() {
        call.read_reply(&[], true);
    } else if is_compressed(&headers) {
        let message = "compressed its reply although it was asked not to";
        call.break_off(message.to_owned());
        return error_response(StatusCode::BAD_GATEWAY, &format!("the host {message}"));
    }

    let ends_by_closing =
        !headers.contains_key(CONTENT_LENGTH) && !headers.contains_key(TRANSFER_ENCODING);
    if headers.contains_key(TRANSFER_ENCODING) {
        headers.remove(CONTENT_LENGTH);
    }
    remove_connection_headers(&mut headers);
    for value in headers.values_mut() {
        swap_in_header(value, &to_stand_ins);
    }

    let mut response = Response::new(Body::wrap(ReplyBody {
        has_ended: body.is_end_stream(),
        body,
        call,
        swapper: StreamSwapper::new(to_stand_ins),
        ends_by_closing,
    }));
    *response.status_mut() = head.status;
    *response.headers_mut() = headers;
    response
}

fn is_compressed(headers: &HeaderMap) -> bool {
    let mut encodings = [CONTENT_ENCODING, TRANSFER_ENCODING]
        .into_iter()
        .flat_map(|name| headers.get_all(name));
    encodings.any(|encoding| {
        let name = encoding.as_bytes().to_ascii_lowercase();
        !matches!(&name[..], b"" | b"identity" | b"chunked")
    })
}

struct ReplyBody {
    body: Body,
    call: OpenCall,
    swapper: StreamSwapper,
    /// Whether only the closing of the connection marks the body's end.
    ends_by_closing: bool,
    has_ended: bool,
}

impl hyper::body::Body for ReplyBody {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        while !self.has_ended {
            let (chunk, is_last) = match ready!(Pin::new(&mut self.body).poll_frame(context)) {
                // A frame without data holds trailers, which are dropped.
                Some(Ok(frame)) => (
                    frame.into_data().unwrap_or_default(),
                    self.body.is_end_stream(),
                ),
                // Many servers close without the farewell that TLS asks for.
                Some(Err(_)) if self.ends_by_closing => (Bytes::new(), true),
                Some(Err(error)) => {
                    let message = format!("broke off its reply: {}", root_cause(error));
                    self.call.break_off(message.clone());
                    return Poll::Ready(Some(Err(io::Error::other(message))));
                }
                None => (Bytes::new(), true),
            };
            self.has_ended = is_last;
            let passed = self.swapper.push(&chunk, is_last);
            self.call.read_reply(&passed, is_last);
            if !passed.is_empty() {
                return Poll::Ready(Some(Ok(Frame::data(passed))));
            }
        }
        Poll::Ready(None)
    }

    fn is_end_stream(&self) -> bool {
        self.has_ended
    }
}
