//! The checks that read text.

use regex::bytes::Regex;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::step_output::Input;
use super::{Finding, Observed, StepOutput, totals};
use crate::config::{Expectation, compile_regex};
use crate::support::template::Syntax;
use crate::support::text::{Sample, Text};
use crate::sys::jq::JqQuery;

type Checked = Result<Observed, Observed>;

pub fn evaluate(expected: &Expectation, inputs: &[Input], produced: &StepOutput) -> Vec<Finding> {
    let subject = produced.describe(expected.subject());
    let times = expected.times;
    let often = times.map_or(String::new(), |times| {
        format!(" exactly {}", occurrences(times))
    });
    let mut findings = Vec::new();
    let mut check = |kind,
                     template: &Option<String>,
                     syntax,
                     verb: &str,
                     tail: &str,
                     test: &dyn Fn(&str, &Text) -> Checked| {
        let Some(template) = template else { return };
        let wanted = format!(
            "{subject} to {verb} {}{tail}",
            produced.shown(syntax, template)
        );
        let rendered = produced.render(syntax, template);
        let observed = rendered.and_then(|value| each(inputs, produced, |text| test(&value, text)));
        findings.push(Finding::new(kind, wanted, observed));
    };
    check(
        "contains",
        &expected.contains,
        Syntax::Text,
        "contain",
        &often,
        &|needle, text| contains(needle, text, times),
    );
    check(
        "lacks",
        &expected.lacks,
        Syntax::Text,
        "lack",
        "",
        &|needle, text| contains(needle, text, Some(0)),
    );
    check(
        "matches",
        &expected.matches,
        Syntax::Regex,
        "match",
        &often,
        &|pattern, text| {
            let pattern = compile(pattern)?;
            let whole = text.read_whole()?;
            let mut found = pattern
                .find_iter(&whole)
                .map(|found| found.start() as u64)
                .peekable();
            let first = found.peek().copied();
            Ok(counted(found.count(), first, times, text))
        },
    );
    check(
        "equals",
        &expected.equals,
        Syntax::Text,
        "equal",
        "",
        &equals,
    );
    check(
        "jq",
        &expected.jq,
        Syntax::Jq,
        "satisfy",
        "",
        &|filter, text| satisfies(filter, text, expected.slurp, produced),
    );
    if let Some(tests) = &expected.tests {
        let wanted = format!("{} in {subject}", totals::wanted(tests));
        findings.push(Finding::new(
            "tests",
            wanted,
            totals::evaluate(tests, inputs, produced),
        ));
    }
    findings
}

/// The first input that fails the test, else the last that passed.
fn each(inputs: &[Input], produced: &StepOutput, test: impl Fn(&Text) -> Checked) -> Checked {
    let mut last = Observed::error("nothing to read");
    for input in inputs {
        let (Ok(observed) | Err(observed)) = input.open().and_then(|text| test(&text));
        last = observed;
        last.sample = last
            .sample
            .filter(|_| !last.holds && produced.may_quote(input));
        if !last.holds {
            if let Some(name) = input.name().filter(|_| !produced.discreet) {
                last.found = format!("{} in {name}", last.found);
            }
            break;
        }
    }
    Ok(last)
}

pub fn compile(pattern: &str) -> Result<Regex, Observed> {
    compile_regex(pattern).map_err(|error| {
        Observed::error("an invalid expression").showing(Sample::from_own_text(&error))
    })
}

fn contains(needle: &str, text: &Text, times: Option<usize>) -> Checked {
    if needle.is_empty() {
        return Err(Observed::error("that the text to look for is empty"));
    }
    let (count, first) = text.find(needle)?;
    Ok(counted(count, first, times, text))
}

fn counted(count: usize, first: Option<u64>, times: Option<usize>, text: &Text) -> Observed {
    let holds = times.map_or(count > 0, |times| count == times);
    match first {
        Some(at) => Observed::new(holds, format!("it {}", occurrences(count)))
            .showing(text.sample_line_at(at)),
        None if text.is_empty() => Observed::new(holds, "no text at all"),
        None => Observed::new(holds, "it nowhere").showing(text.sample_tail()),
    }
}

fn occurrences(count: usize) -> String {
    match count {
        1 => "once".to_owned(),
        count => format!("{count} times"),
    }
}

fn equals(wanted: &str, text: &Text) -> Checked {
    let even = |text: &str| text.replace("\r\n", "\n").trim_end_matches('\n').to_owned();
    let holds =
        String::from_utf8(text.read_whole()?).is_ok_and(|found| even(&found) == even(wanted));
    Ok(match (holds, text.is_empty()) {
        (true, _) => Observed::new(true, "that text"),
        (false, true) => Observed::error("no text at all"),
        (false, false) => Observed::error("other text").showing(text.sample_tail()),
    })
}

fn satisfies(filter: &str, text: &Text, slurp: bool, produced: &StepOutput) -> Checked {
    let culprit = || (!slurp).then(|| first_untrue_event(filter, text, produced))?;
    let results = produced.query(filter, slurp, text)?;
    let untrue = results
        .iter()
        .position(|r| matches!(r, Value::Null | Value::Bool(false)));
    let observed = match (untrue, results.len()) {
        (_, 0) => Observed::error("no result"),
        (None, 1) => Observed::new(true, "a true result"),
        (None, all) => Observed::new(true, format!("{all} true results")),
        (Some(at), 1) => Observed::error(&results[at]),
        (Some(at), all) => {
            Observed::error(format!("{} as result {} of {all}", results[at], at + 1))
        }
    };
    Ok(observed.showing(
        untrue
            .and_then(|_| culprit())
            .or_else(|| text.sample_tail()),
    ))
}

/// The value of JSON Lines for which the filter first gives false or null.
fn first_untrue_event(filter: &str, text: &Text, produced: &StepOutput) -> Option<Sample> {
    // The line break ends a comment in the filter.
    let holds = produced.query(&format!("[{filter}\n] | all"), false, text);
    let holds = holds.ok().filter(|each| each.len() > 1)?;
    let earlier = holds.iter().position(|holds| holds == false)?;
    let whole = text.read_whole().ok()?;
    let mut events = serde_json::Deserializer::from_slice(&whole).into_iter::<IgnoredAny>();
    events.by_ref().take(earlier).for_each(drop);
    let rest = whole.get(events.byte_offset()..)?.trim_ascii_start();
    let start = text.len() - rest.len() as u64;
    let before = events.byte_offset();
    events.next()?.ok()?;
    let is_one_line = !whole
        .get(before..events.byte_offset())?
        .trim_ascii()
        .contains(&b'\n');
    Some(text.sample_from(start, is_one_line))
}

impl StepOutput {
    pub fn query(&self, filter: &str, slurp: bool, text: &Text) -> Result<Vec<Value>, Observed> {
        let query = JqQuery {
            filter: filter.to_owned(),
            variables: self.variables.clone(),
            slurp,
        };
        let results = query.run(&text.read_whole()?);
        results.map_err(|error| Observed::error("an error").showing(Sample::from_own_text(&error)))
    }
}
