//! Reads one `<testcase>`.

use super::super::case::{Case, Status};
use super::xml::Element;

pub const FAILURES: [&str; 4] = ["failure", "error", "rerunfailure", "rerunerror"];
/// Failed tries of a test that then passed, from Surefire, Gradle and nextest.
pub const FLAKES: [&str; 2] = ["flakyfailure", "flakyerror"];
pub const SKIPS: [&str; 6] = ["skipped", "skip", "ignored", "disabled", "pending", "todo"];
/// Children that say nothing about the outcome.
#[rustfmt::skip]
const DETAILS: [&str; 16] = [
    "system-out", "system-err", "stdout", "stderr", "output", "log", "properties", "property",
    "attachments", "attachment", "metadata", "description", "tags", "steps", "link", "links",
];

const STATUS_ATTRIBUTES: [&str; 2] = ["status", "result"];
/// The values of `status` and `result`, from GoogleTest, CTest, behave and others.
#[rustfmt::skip]
const WORDS: [(Status, &[&str]); 3] = [
    (Status::Passed, &["", "run", "completed", "pass", "passed", "success", "successful", "ok"]),
    (Status::Skipped, &[
        "skip", "skipped", "notrun", "disabled", "suppressed", "ignored", "pending", "todo",
        "untested",
    ]),
    (Status::Failed, &["fail", "failed", "failure", "error", "errored"]),
];

pub fn read(element: &Element) -> Case {
    let name = element.attribute("name").unwrap_or_default();
    let (status, message) = outcome(element);
    let body = element
        .find(&FAILURES)
        .map_or("", |failure| failure.text.trim());
    Case {
        details: if message.contains(body) {
            None
        } else {
            Some(body.to_owned())
        },
        group: element.attribute("classname").map(str::to_owned),
        was_retried: element.count_children(&FLAKES) > 0,
        ..Case::new(name, status, &message)
    }
}

/// Returns a failure's `message`, or else its text.
pub fn message(failure: &Element) -> &str {
    match failure.attribute("message") {
        Some(message) if !message.is_empty() => message,
        _ => &failure.text,
    }
}

/// Adds up an element's `failures` and `errors`.
pub fn claimed_failures(element: &Element) -> usize {
    claimed_count(element, "failures").saturating_add(claimed_count(element, "errors"))
}

/// A count that is no whole number is taken for 1, since it may stand for failures.
fn claimed_count(element: &Element, attribute: &str) -> usize {
    match element.attribute(attribute) {
        None | Some("" | "0.0") => 0,
        Some(count) => count.parse().unwrap_or(1),
    }
}

/// Whether the element's `status` or `result` says that it failed.
pub fn says_failed(element: &Element) -> bool {
    STATUS_ATTRIBUTES
        .iter()
        .filter_map(|key| element.attribute(key))
        .any(|word| status_for(word) == Some(Status::Failed))
}

fn status_for(word: &str) -> Option<Status> {
    WORDS
        .iter()
        .find(|(_, words)| words.iter().any(|known| known.eq_ignore_ascii_case(word)))
        .map(|(status, _)| *status)
}

/// Returns the case's status, and the message of its failure.
fn outcome(element: &Element) -> (Status, String) {
    let skip = element.find(&SKIPS);
    // Node writes both elements for a `todo` test that throws.
    let is_todo = skip.is_some_and(|skip| skip.attribute("type") == Some("todo"));
    if !is_todo && let Some(failure) = element.find(&FAILURES) {
        return (Status::Failed, message(failure).to_owned());
    }

    let mut status = match skip {
        Some(_) => Status::Skipped,
        None => Status::Passed,
    };
    for key in STATUS_ATTRIBUTES {
        if let Some(stated) = element.attribute(key).and_then(status_for) {
            status = status.max(stated);
        }
    }
    if status == Status::Passed
        && let Some(part) = unknown_part(element)
    {
        return (
            Status::Failed,
            format!("{part} is not known to mean a pass"),
        );
    }
    (status, String::new())
}

/// Describes a part of a case that may say that it did not pass.
fn unknown_part(element: &Element) -> Option<String> {
    for child in &element.children {
        if !child.is_one_of(&DETAILS) && !child.is_one_of(&FLAKES) {
            // The name is not quoted, since a secret in lower case would not be recognised.
            return Some(format!("the element on line {}", child.line));
        }
    }
    for key in STATUS_ATTRIBUTES {
        if let Some(word) = element.attribute(key)
            && status_for(word).is_none()
        {
            return Some(format!("{key}=\"{word}\""));
        }
    }
    if claimed_failures(element) > 0 {
        return Some("a count of failures".to_owned());
    }
    None
}
