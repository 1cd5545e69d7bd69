//! Finds every value that a secret capture matches, so that all of them can be masked.

use std::fmt;

use indexmap::IndexSet;

use super::capture::{VALUE_SIZE_LIMIT, find_values};
use crate::config::Capture;
use crate::expect::{CheckInput, StepOutput};
use crate::redact::Secret;
use crate::support::text::Text;

/// The most different values of one secret capture that are masked.
const VALUE_COUNT_LIMIT: usize = 100;
/// An expression that finds a value in this line would find one in almost any output.
const ORDINARY_LINE: &str = "An ordinary line, with 12345678 and a-long_word/0123456789abcdef.";

/// The values that a secret capture matched.
pub struct CapturedSecrets {
    pub secrets: Vec<Secret>,
    /// Why there may be a secret that `secrets` cannot mask.
    pub miss: Option<CaptureMiss>,
}

/// Why a secret capture may have missed a secret.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CaptureMiss {
    NoInput,
    NoMatch,
    Unreadable,
    CutShort,
    TooShort,
    TooLarge,
}

impl CaptureMiss {
    pub fn found_nothing(self) -> bool {
        matches!(self, Self::NoInput | Self::NoMatch)
    }
}

/// Completes a sentence whose subject is the capture.
impl fmt::Display for CaptureMiss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoInput | Self::NoMatch => f.write_str("found no value"),
            Self::Unreadable => f.write_str("could not read its input"),
            Self::CutShort => f.write_str("was cut short"),
            Self::TooShort => f.write_str("found a value that is too short to mask"),
            Self::TooLarge => write!(
                f,
                "found over {VALUE_COUNT_LIMIT} values, or one of over {} KiB",
                VALUE_SIZE_LIMIT >> 10
            ),
        }
    }
}

/// Finds every value that the capture matches in its own input, and not only the one that it keeps.
pub fn find_all(name: &str, capture: &Capture, output: &StepOutput) -> CapturedSecrets {
    let inputs = output
        .inputs_of_any_age(capture.subject())
        .unwrap_or_default();
    let mut texts: Vec<_> = inputs.iter().map(CheckInput::open).collect();
    // An earlier screen of a terminal step may show a value that is gone from the last one.
    if capture.matches.is_some() && capture.files.is_none() {
        for screen in output.outputs.snapshots.values() {
            texts.push(Ok(screen.as_str().into()));
        }
    }

    let mut values = IndexSet::new();
    let mut has_unreadable_text = false;
    for text in texts {
        // Asking for one value more than the limit shows whether the limit was passed.
        match text.and_then(|text| find_values(capture, output, &text, VALUE_COUNT_LIMIT + 1)) {
            Ok(found) => values.extend(found.into_iter().filter(|value| !value.is_empty())),
            Err(_) => has_unreadable_text = true,
        }
    }
    let found_count = values.len();
    let secrets: Vec<_> = as_secrets(name, values).take(VALUE_COUNT_LIMIT).collect();

    let miss = if has_unreadable_text {
        Some(CaptureMiss::Unreadable)
    } else if inputs.is_empty() {
        Some(CaptureMiss::NoInput)
    } else if found_count == 0 {
        Some(CaptureMiss::NoMatch)
    } else if secrets.len() < found_count {
        Some(CaptureMiss::TooLarge)
    } else if secrets.iter().any(Secret::is_too_short) {
        Some(CaptureMiss::TooShort)
    } else {
        None
    };
    CapturedSecrets { secrets, miss }
}

/// Finds what the capture's expression matches in other `texts`. The capture's own step may never
/// have started, or may not be the first to print the secret.
///
/// An expression that matches ordinary text finds nothing here, since it would mask
/// harmless output.
pub fn find_elsewhere(
    name: &str,
    capture: &Capture,
    context: &StepOutput,
    texts: &[Text],
) -> Vec<Secret> {
    if capture.matches.is_none() || !values_in(capture, context, &ORDINARY_LINE.into()).is_empty() {
        return Vec::new();
    }
    let values = texts
        .iter()
        .flat_map(|text| values_in(capture, context, text))
        .collect();
    as_secrets(name, values)
        .filter(|secret| !secret.is_too_short())
        .take(VALUE_COUNT_LIMIT)
        .collect()
}

fn values_in(capture: &Capture, context: &StepOutput, text: &Text) -> Vec<String> {
    find_values(capture, context, text, VALUE_COUNT_LIMIT).unwrap_or_default()
}

/// Makes a secret of each value that is within the size limit.
fn as_secrets(name: &str, values: IndexSet<String>) -> impl Iterator<Item = Secret> {
    values
        .into_iter()
        .filter(|value| value.len() <= VALUE_SIZE_LIMIT)
        .map(move |value| Secret::new(name, value.into_bytes()))
}
