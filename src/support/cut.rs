//! Shortens text and lists, and shows where something was left out.
//!
//! Redact a text before cutting it, because the redactor cannot recognise half a secret.

use std::borrow::Borrow;

/// Keeps at most the first `bytes` bytes, and marks a cut with `…`.
pub fn head(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let end = text.floor_char_boundary(bytes);
    format!("{}…", &text[..end])
}

/// Keeps at most the last `bytes` bytes, and marks a cut with `…`.
pub fn tail(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let start = text.ceil_char_boundary(text.len() - bytes);
    format!("…{}", &text[start..])
}

/// Names at most `limit` items and counts the rest, as in `a, b and 3 more`.
pub fn list(items: &[impl Borrow<str>], limit: usize) -> String {
    if items.len() <= limit {
        return items.join(", ");
    }
    let (named, rest) = items.split_at(limit);
    format!("{} and {} more", named.join(", "), rest.len())
}
