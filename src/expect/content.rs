//! Makes the checks that read text: `contains`, `lacks`, `matches`, `equals`, `jq` and `tests`.

use regex::bytes::Regex;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::finding::{Finding, Observed};
use super::step_output::{CheckInput, StepOutput};
use super::totals;
use crate::config::{Expectation, compile_regex};
use crate::support::template::Syntax;
use crate::support::text::{Sample, Text};

/// The ways to write the escape character in a regular expression.
const ESCAPE_IN_PATTERN: [&str; 5] = ["\x1b", r"\x1b", r"\x{1b}", r"\u001b", r"\u{1b}"];

/// A check that compares a text with one value from the config.
#[derive(Clone, Copy)]
enum TextCheck {
    Contains,
    Lacks,
    Matches,
    Equals,
    Jq,
}

impl TextCheck {
    const ALL: [Self; 5] = [
        Self::Contains,
        Self::Lacks,
        Self::Matches,
        Self::Equals,
        Self::Jq,
    ];

    fn key(self) -> &'static str {
        match self {
            Self::Contains => "contains",
            Self::Lacks => "lacks",
            Self::Matches => "matches",
            Self::Equals => "equals",
            Self::Jq => "jq",
        }
    }

    /// The key's value in this expectation, if it is set.
    fn template(self, expected: &Expectation) -> Option<&str> {
        match self {
            Self::Contains => expected.contains.as_deref(),
            Self::Lacks => expected.lacks.as_deref(),
            Self::Matches => expected.matches.as_deref(),
            Self::Equals => expected.equals.as_deref(),
            Self::Jq => expected.jq.as_deref(),
        }
    }

    fn syntax(self) -> Syntax {
        match self {
            Self::Contains | Self::Lacks | Self::Equals => Syntax::Text,
            Self::Matches => Syntax::Regex,
            Self::Jq => Syntax::Jq,
        }
    }

    /// Says what the text is wanted to do, as in "contain `ok` exactly once".
    fn describe(self, value: &str, times: Option<usize>) -> String {
        let how_often = match times {
            Some(times) => format!(" exactly {}", occurrences(times)),
            None => String::new(),
        };
        match self {
            Self::Contains => format!("contain {value}{how_often}"),
            Self::Lacks => format!("lack {value}"),
            Self::Matches => format!("match {value}{how_often}"),
            Self::Equals => format!("equal {value}"),
            Self::Jq => format!("satisfy {value}"),
        }
    }

    /// Returns what the first input that fails shows, or else what the last one does.
    fn apply(
        self,
        template: &str,
        expected: &Expectation,
        inputs: &[CheckInput],
        output: &StepOutput,
    ) -> Result<Observed, Observed> {
        let value = output.render(self.syntax(), template)?;
        let mut observed = Observed::error("nothing to read");
        for input in inputs {
            observed = self
                .apply_to_input(&value, expected, input, output)
                .unwrap_or_else(|error| error);
            if observed.holds || !output.may_quote(input) {
                observed.sample = None;
            }
            if !observed.holds {
                if !output.discreet
                    && let Some(name) = input.name()
                {
                    observed.found = format!("{} in {name}", observed.found);
                }
                break;
            }
        }
        Ok(observed)
    }

    /// Whether the check looks for escape sequences themselves, which readable text never has.
    fn is_about_escapes(self, value: &str) -> bool {
        let value = value.to_lowercase();
        match self {
            Self::Contains | Self::Lacks | Self::Equals => value.contains('\x1b'),
            Self::Matches => ESCAPE_IN_PATTERN.iter().any(|form| value.contains(form)),
            Self::Jq => false,
        }
    }

    fn apply_to_input(
        self,
        value: &str,
        expected: &Expectation,
        input: &CheckInput,
        output: &StepOutput,
    ) -> Result<Observed, Observed> {
        let text = if self.is_about_escapes(value) {
            input.open_raw()?
        } else {
            input.open()?
        };
        match self {
            Self::Contains => contains(value, &text, expected.times),
            Self::Lacks => contains(value, &text, Some(0)),
            Self::Matches => matches(value, &text, expected.times),
            Self::Equals => equals(value, &text),
            Self::Jq => satisfies(value, &text, expected.slurp, output),
        }
    }
}

/// Returns a finding for each check of text that the expectation sets.
pub fn evaluate(
    expected: &Expectation,
    inputs: &[CheckInput],
    output: &StepOutput,
) -> Vec<Finding> {
    let subject = output.describe(expected.subject());
    let mut findings = Vec::new();
    for check in TextCheck::ALL {
        let Some(template) = check.template(expected) else {
            continue;
        };
        let value = output.shown(check.syntax(), template);
        let wanted = format!("{subject} to {}", check.describe(&value, expected.times));
        let observed = check.apply(template, expected, inputs, output);
        findings.push(Finding::new(check.key(), wanted, observed));
    }
    if let Some(tests) = &expected.tests {
        let wanted = format!("{} in {subject}", totals::describe(tests));
        let observed = totals::evaluate(tests, inputs, output);
        findings.push(Finding::new("tests", wanted, observed));
    }
    findings
}

/// Compiles a regular expression whose variables have been filled in.
pub fn compile(pattern: &str) -> Result<Regex, Observed> {
    compile_regex(pattern).map_err(|error| {
        Observed::error("an invalid expression").showing(Sample::from_own_text(&error))
    })
}

fn contains(needle: &str, text: &Text, times: Option<usize>) -> Result<Observed, Observed> {
    if needle.is_empty() {
        return Err(Observed::error("that the text to look for is empty"));
    }
    let (count, first_offset) = text.find(needle)?;
    Ok(check_count(count, first_offset, times, text))
}

fn matches(pattern: &str, text: &Text, times: Option<usize>) -> Result<Observed, Observed> {
    let regex = compile(pattern)?;
    let bytes = text.read_whole()?;
    let count = regex.find_iter(&bytes).count();
    let first_offset = regex.find(&bytes).map(|found| found.start() as u64);
    Ok(check_count(count, first_offset, times, text))
}

/// Holds if something was found exactly `times` times, or without `times` at least once.
fn check_count(
    count: usize,
    first_offset: Option<u64>,
    times: Option<usize>,
    text: &Text,
) -> Observed {
    let holds = match times {
        Some(times) => count == times,
        None => count > 0,
    };
    match first_offset {
        Some(offset) => Observed::new(holds, format!("it {}", occurrences(count)))
            .showing(text.sample_line_at(offset)),
        None if text.is_empty() => Observed::new(holds, "no text at all"),
        None => Observed::new(holds, "no match").showing(text.sample_tail()),
    }
}

fn occurrences(count: usize) -> String {
    match count {
        1 => "once".to_owned(),
        count => format!("{count} times"),
    }
}

fn equals(wanted: &str, text: &Text) -> Result<Observed, Observed> {
    if let Ok(found) = String::from_utf8(text.read_whole()?)
        && normalise_line_ends(&found) == normalise_line_ends(wanted)
    {
        return Ok(Observed::new(true, "that text"));
    }
    if text.is_empty() {
        return Ok(Observed::error("no text at all"));
    }
    Ok(Observed::error("other text").showing(text.sample_tail()))
}

/// Turns CRLF into LF, and drops the line breaks at the end.
fn normalise_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n").trim_end_matches('\n').to_owned()
}

fn satisfies(
    filter: &str,
    text: &Text,
    slurp: bool,
    output: &StepOutput,
) -> Result<Observed, Observed> {
    let results = output.query(filter, slurp, text)?;
    let total = results.len();
    let first_untrue = results
        .iter()
        .position(|result| matches!(result, Value::Null | Value::Bool(false)));
    let observed = match first_untrue {
        None if total == 0 => Observed::error("no result"),
        None if total == 1 => Observed::new(true, "a true result"),
        None => Observed::new(true, format!("{total} true results")),
        Some(index) if total == 1 => Observed::error(&results[index]),
        Some(index) => Observed::error(format!(
            "{} as result {} of {total}",
            results[index],
            index + 1
        )),
    };
    if first_untrue.is_some()
        && !slurp
        && let Some(sample) = sample_first_untrue_value(filter, text, output)
    {
        return Ok(observed.showing(Some(sample)));
    }
    Ok(observed.showing(text.sample_tail()))
}

/// In a text of several JSON values, samples the first for which the filter gives false or null.
fn sample_first_untrue_value(filter: &str, text: &Text, output: &StepOutput) -> Option<Sample> {
    // The line break ends a comment in the filter.
    let filter_per_value = format!("[{filter}\n] | all");
    let verdicts = output.query(&filter_per_value, false, text).ok()?;
    if verdicts.len() < 2 {
        return None;
    }
    let index = verdicts.iter().position(|verdict| verdict == false)?;

    let bytes = text.read_whole().ok()?;
    let mut values = serde_json::Deserializer::from_slice(&bytes).into_iter::<IgnoredAny>();
    values.by_ref().take(index).for_each(drop);
    let start = values.byte_offset();
    values.next()?.ok()?;
    let value = bytes.get(start..values.byte_offset())?.trim_ascii();

    let from_value_on = bytes.get(start..)?.trim_ascii_start();
    let offset = text.len() - from_value_on.len() as u64;
    Some(text.sample_from(offset, !value.contains(&b'\n')))
}
