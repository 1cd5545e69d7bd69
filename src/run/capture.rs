//! Takes a named value from a step's output or from a file.

use indexmap::IndexSet;
use serde_json::Value;

use crate::config::{Capture, CaptureMethod, all_matches};
use crate::expect::{Finding, Observed, StepOutput, compile};
use crate::support::template::Syntax;
use crate::support::text::Text;

/// A value must be small, because it travels in the environment and stays in the record.
pub const VALUE_SIZE_LIMIT: usize = 16 << 10;

/// Returns the captured value, if there is one, and the finding that the receipt shows for it.
pub fn take_capture(
    name: &str,
    capture: &Capture,
    output: &StepOutput,
) -> (Option<String>, Finding) {
    let wanted = describe_capture(name, capture, output);
    let value = read_value(capture, output);
    let observed = match &value {
        Ok(_) => Observed::new(true, "a value"),
        Err(missing) if capture.optional => {
            Observed::new(true, format!("unknown ({})", missing.found))
        }
        // The text that did not match may be the very secret, so it is not quoted.
        Err(missing) if capture.secret => Observed::error(&missing.found),
        Err(missing) => missing.clone(),
    };
    (value.ok(), Finding::new("capture", wanted, Ok(observed)))
}

/// Says what the capture reads, and how.
pub fn describe_capture(name: &str, capture: &Capture, output: &StepOutput) -> String {
    let subject = output.describe(capture.subject());
    let method = match capture.method() {
        CaptureMethod::Match(pattern) => format!(" by {}", output.shown(Syntax::Regex, pattern)),
        CaptureMethod::Jq(filter) => format!(" by {}", output.shown(Syntax::Jq, filter)),
        CaptureMethod::Whole => String::new(),
    };
    format!("`{name}` from {subject}{method}")
}

/// Reads an expression's first match or a filter's last result. The error says what was
/// found instead.
fn read_value(capture: &Capture, output: &StepOutput) -> Result<String, Observed> {
    let inputs = output.inputs_of_any_age(capture.subject())?;
    let [input] = inputs.as_slice() else {
        let count = inputs.len();
        return Err(Observed::error(format!("{count} files instead of one")));
    };
    let text = input.open()?;
    let value = find_values(capture, output, &text, 1)?
        .pop()
        .unwrap_or_default();

    if value.is_empty() {
        let mut missing = Observed::error("no value");
        if output.may_quote(input) {
            missing = missing.showing(text.sample_tail());
        }
        return Err(missing);
    }
    if value.len() > VALUE_SIZE_LIMIT || value.contains('\0') {
        return Err(Observed::error(format!(
            "a value with a NUL byte, or over {} KiB",
            VALUE_SIZE_LIMIT >> 10
        )));
    }
    Ok(value)
}

/// Returns the values that the capture picks from `text`: up to `match_limit` different matches of
/// its expression, all results of its filter, or the whole text.
pub fn find_values(
    capture: &Capture,
    output: &StepOutput,
    text: &Text,
    match_limit: usize,
) -> Result<Vec<String>, Observed> {
    match capture.method() {
        CaptureMethod::Match(pattern) => {
            let regex = compile(&output.render(Syntax::Regex, pattern)?)?;
            let content = text.read_whole()?;
            let mut values = IndexSet::new();
            for value in all_matches(&regex, &content) {
                values.insert(value);
                if values.len() >= match_limit {
                    break;
                }
            }
            Ok(values.into_iter().collect())
        }
        CaptureMethod::Jq(filter) => {
            let filter = output.render(Syntax::Jq, filter)?;
            let results = output.query(&filter, capture.slurp, text)?;
            Ok(results.into_iter().filter_map(json_as_text).collect())
        }
        CaptureMethod::Whole => {
            let content = text.read_whole()?;
            Ok(vec![String::from_utf8_lossy(&content).trim().to_owned()])
        }
    }
}

fn json_as_text(value: Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text),
        other => Some(other.to_string()),
    }
}
