//! Takes a named value from a step.

use indexmap::IndexSet;
use serde_json::Value;

use crate::config::{Capture, Pick, matches};
use crate::expect::{Finding, Input, Observed, StepOutput, compile};
use crate::redact::Secret;
use crate::support::template::Syntax;
use crate::support::text::Text;

/// A value travels in the environment and stays in the record.
const SIZE_LIMIT: usize = 16 << 10;
/// How many different values of one secret capture are masked.
const COUNT_LIMIT: usize = 100;

/// The value, unless it is unknown, and what the receipt says about it.
pub fn capture(name: &str, wanted: &Capture, produced: &StepOutput) -> (Option<String>, Finding) {
    let subject = produced.describe(wanted.subject());
    let how = match wanted.pick() {
        Pick::Match(pattern) => format!(" by {}", produced.shown(Syntax::Regex, pattern)),
        Pick::Jq(filter) => format!(" by {}", produced.shown(Syntax::Jq, filter)),
        Pick::Whole => String::new(),
    };
    let value = read(wanted, produced);
    let observed = match &value {
        Ok(_) => Observed::new(true, "a value"),
        Err(missing) if wanted.optional => {
            Observed::new(true, format!("unknown ({})", missing.found))
        }
        // What was not recognised may be the very secret, so it is not quoted.
        Err(missing) if wanted.secret => Observed::error(&missing.found),
        Err(missing) => missing.clone(),
    };
    let finding = Finding::new(
        "capture",
        format!("`{name}` from {subject}{how}"),
        Ok(observed),
    );
    (value.ok(), finding)
}

fn read(wanted: &Capture, produced: &StepOutput) -> Result<String, Observed> {
    let inputs = produced.inputs(wanted.subject())?;
    let [input] = &inputs[..] else {
        return Err(Observed::error(format!(
            "{} files instead of one",
            inputs.len()
        )));
    };
    let text = input.open()?;
    let mut all = candidates(wanted, produced, &text, 1)?;
    match all.pop().filter(|value| !value.is_empty()) {
        None => {
            Err(Observed::error("no value")
                .showing(text.tail().filter(|_| produced.may_quote(input))))
        }
        Some(value) if value.len() > SIZE_LIMIT || value.contains('\0') => Err(Observed::error(
            format!("a value with a NUL byte, or over {} KiB", SIZE_LIMIT >> 10),
        )),
        Some(value) => Ok(value),
    }
}

/// What the expression finds, up to `most` different values, or the filter's results.
fn candidates(
    wanted: &Capture,
    produced: &StepOutput,
    text: &Text,
    most: usize,
) -> Result<Vec<String>, Observed> {
    Ok(match wanted.pick() {
        Pick::Match(pattern) => {
            let pattern = compile(&produced.render(Syntax::Regex, pattern)?)?;
            let whole = text.whole()?;
            let mut seen = IndexSet::new();
            let found = matches(&pattern, &whole).filter(|value| seen.insert(value.clone()));
            found.take(most).collect()
        }
        Pick::Jq(filter) => {
            let results =
                produced.query(&produced.render(Syntax::Jq, filter)?, wanted.slurp, text)?;
            let as_text = |result| match result {
                Value::Null => None,
                Value::String(text) => Some(text),
                other => Some(other.to_string()),
            };
            results.into_iter().filter_map(as_text).collect()
        }
        Pick::Whole => vec![String::from_utf8_lossy(&text.whole()?).trim().to_owned()],
    })
}

/// Why not all that a secret capture stands for is known.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Miss {
    NoInput,
    NoMatch,
    Unreadable,
    CutShort,
    TooShort,
    TooLarge,
}

impl Miss {
    pub fn describe(self) -> String {
        match self {
            Self::NoInput | Self::NoMatch => "found no value".to_owned(),
            Self::Unreadable => "could not read its input".to_owned(),
            Self::CutShort => "was cut short".to_owned(),
            Self::TooShort => "found a value that is too short to mask".to_owned(),
            Self::TooLarge => format!(
                "found over {COUNT_LIMIT} values, or one of over {} KiB",
                SIZE_LIMIT >> 10
            ),
        }
    }
}

/// Every value that a secret capture matches, not only the one that it keeps.
pub fn secret_values(
    name: &str,
    wanted: &Capture,
    produced: &StepOutput,
) -> (Vec<Secret>, Option<Miss>) {
    let texts = |inputs: Vec<_>| inputs.iter().map(Input::open).collect::<Vec<_>>();
    let mut texts = produced.inputs(wanted.subject()).map_or(Vec::new(), texts);
    let mut miss = texts.is_empty().then_some(Miss::NoInput);
    if wanted.matches.is_some() && wanted.files.is_none() {
        let screens = produced.outputs.snapshots.values();
        texts.extend(screens.map(|screen| Ok(screen.as_str().into())));
    }
    let mut values = IndexSet::new();
    for text in texts {
        match text.and_then(|text| candidates(wanted, produced, &text, COUNT_LIMIT + 1)) {
            Ok(found) => values.extend(found.into_iter().filter(|value| !value.is_empty())),
            Err(_) => miss = Some(Miss::Unreadable),
        }
    }
    let count = values.len();
    let fitting = values
        .into_iter()
        .filter(|value| value.len() <= SIZE_LIMIT)
        .take(COUNT_LIMIT);
    let secrets: Vec<_> = fitting
        .map(|value| Secret::new(name, value.into_bytes()))
        .collect();
    let miss = miss.or(match count {
        0 => Some(Miss::NoMatch),
        _ if secrets.len() < count => Some(Miss::TooLarge),
        _ => secrets
            .iter()
            .any(Secret::is_too_short)
            .then_some(Miss::TooShort),
    });
    (secrets, miss)
}

/// What a secret capture's expression finds in other output: its own step may never have come, or
/// not be the first to print it. Nothing for an expression that finds a value in any text.
pub fn strays(name: &str, wanted: &Capture, produced: &StepOutput, texts: &[Text]) -> Vec<Secret> {
    const ORDINARY: &str = "An ordinary line, with 12345678 and a-long_word/0123456789abcdef.";
    let found = |text: &Text| candidates(wanted, produced, text, COUNT_LIMIT).unwrap_or_default();
    if wanted.matches.is_none() || !found(&ORDINARY.into()).is_empty() {
        return Vec::new();
    }
    let values = IndexSet::<String>::from_iter(texts.iter().flat_map(found));
    let fitting = values.into_iter().filter(|value| value.len() <= SIZE_LIMIT);
    let secrets = fitting.map(|value| Secret::new(name, value.into_bytes()));
    secrets
        .filter(|secret| !secret.is_too_short())
        .take(COUNT_LIMIT)
        .collect()
}
