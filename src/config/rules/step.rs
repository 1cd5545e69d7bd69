//! The rules for one step as it is written, with its expectations and captures.

use super::condition;
use crate::config::{Capture, ConfigPlace, Expectation, Gate, Step, StepStream, TerminalAction};
use crate::support::error::Result;

pub fn check(step: &Step, gate: &Gate, place: &ConfigPlace) -> Result<()> {
    condition::check(&step.r#where, &[gate], place)?;
    place.ensure(
        does_something(step),
        "this step does nothing",
        "give it `run`, `expect`, `capture`, `send`, `listen`, `signal` or `await`",
    )?;
    check_step_keys(step, place)?;
    for (key, expectations) in [("ready", &step.ready), ("expect", &step.expect)] {
        let is_checked_once = key == "expect" && step.poll.is_none();
        for (index, expectation) in expectations.iter().enumerate() {
            let place = place.child(key).item(index);
            condition::check(&expectation.r#where, &[gate], &place)?;
            check_expectation(expectation, step, &place)?;
            place.ensure(
                expectation.rubric.is_empty() || is_checked_once,
                "a rubric here would be put to the judge again and again",
                "move it to a later step",
            )?;
        }
    }
    if let Some(spend) = &step.spend {
        check_capture(&spend.as_capture(), step, &place.child("spend"))?;
    }
    for (name, capture) in &step.capture {
        check_capture(capture, step, &place.child("capture").child(name))?;
    }
    Ok(())
}

fn does_something(step: &Step) -> bool {
    has_output(step)
        || step.spend.is_some()
        || !step.send.is_empty()
        || !step.signal.is_empty()
        || !step.expect.is_empty()
        || !step.capture.is_empty()
}

fn has_output(step: &Step) -> bool {
    step.run.is_some() || step.r#await.is_some() || step.listen.is_some()
}

/// Checks that the keys of a step make sense together.
fn check_step_keys(step: &Step, place: &ConfigPlace) -> Result<()> {
    let run = place.key("run", step.run.is_some());
    let r#await = place.key("await", step.r#await.is_some());
    let listen = place.key("listen", step.listen.is_some());
    let stdin = place.key("stdin", step.stdin.is_some());
    let background = place.key("background", step.background);
    let terminal = place.key("terminal", step.terminal.is_some());
    let always = place.key("always", step.always);
    let poll = place.key("poll", step.poll.is_some());
    let installs = place.key("installs", !step.installs.is_empty());

    stdin.needs(run)?;
    place.key("env", !step.env.is_empty()).needs(run)?;
    place.key("secrets", step.secrets.is_some()).needs(run)?;
    background.needs(run)?;
    terminal.needs(run)?;
    if step.r#await.is_none() {
        place.key("exit", step.exit.is_some()).needs(run)?;
    }
    place
        .key("ready", !step.ready.is_empty())
        .needs(background)?;
    place.child("shell").ensure(
        step.shell.is_none() || step.has_script(),
        "only a `run` string has a shell",
        "write `run` as a string, or remove `shell`",
    )?;

    r#await.excludes(run)?;
    listen.excludes(run)?;
    listen.excludes(r#await)?;
    poll.excludes(listen)?;
    installs.excludes(background)?;
    installs.excludes(always)?;
    poll.excludes(r#await)?;
    poll.excludes(background)?;
    always.excludes(background)?;
    terminal.excludes(background)?;
    terminal.excludes(stdin)
}

fn check_expectation(expectation: &Expectation, step: &Step, place: &ConfigPlace) -> Result<()> {
    let reads_text = expectation.reads_text();
    place.ensure(
        reads_text || expectation.files.is_some() || expectation.unchanged.is_some(),
        "this expectation checks nothing",
        "give it `contains`, `lacks`, `matches`, `equals`, `jq`, `tests`, `rubric`, `files` or `unchanged`",
    )?;
    check_expectation_keys(expectation, place)?;
    if !reads_text {
        return Ok(());
    }
    place.ensure(
        expectation.count != Some(0),
        "with `count = 0` there is no file to read",
        "remove `count`, or the checks of the content",
    )?;
    for (key, text) in [
        ("contains", &expectation.contains),
        ("lacks", &expectation.lacks),
        ("matches", &expectation.matches),
    ] {
        place.child(key).ensure(
            text.as_deref() != Some(""),
            "empty text is found everywhere",
            "give the text to look for",
        )?;
    }
    let subject = SubjectKeys {
        from: expectation.from,
        snapshot: expectation.snapshot.as_deref(),
        files: expectation.files.as_deref(),
    };
    check_subject(&subject, step, place)
}

/// Checks that each key which only refines a check has that check beside it.
fn check_expectation_keys(expectation: &Expectation, place: &ConfigPlace) -> Result<()> {
    let searches = expectation.contains.is_some() || expectation.matches.is_some();
    // An error puts backticks around the whole name, which completes the two inside.
    let search = place.key("contains` or `matches", searches);
    // Any check of the text will do, and an error suggests the simplest.
    let text_check = place.key("contains", expectation.reads_text());
    let files = place.key("files", expectation.files.is_some());
    let jq = place.key("jq", expectation.jq.is_some());
    let unchanged = place.key("unchanged", expectation.unchanged.is_some());

    place
        .key("count", expectation.count.is_some())
        .needs(files)?;
    place
        .key("times", expectation.times.is_some())
        .needs(search)?;
    place.key("slurp", expectation.slurp).needs(jq)?;
    place
        .key("except", !expectation.except.is_empty())
        .needs(unchanged)?;
    place
        .key("from", expectation.from.is_some())
        .needs(text_check)?;
    place
        .key("snapshot", expectation.snapshot.is_some())
        .needs(text_check)
}

fn check_capture(capture: &Capture, step: &Step, place: &ConfigPlace) -> Result<()> {
    let jq = place.key("jq", capture.jq.is_some());
    place.key("slurp", capture.slurp).needs(jq)?;
    jq.excludes(place.key("matches", capture.matches.is_some()))?;
    let subject = SubjectKeys {
        from: capture.from,
        snapshot: capture.snapshot.as_deref(),
        files: capture.files.as_deref(),
    };
    check_subject(&subject, step, place)
}

/// The keys with which an expectation or a capture says what it reads.
struct SubjectKeys<'a> {
    from: Option<StepStream>,
    snapshot: Option<&'a str>,
    files: Option<&'a str>,
}

/// Checks that the keys name only one thing to read, and that the step really produces it.
fn check_subject(subject: &SubjectKeys, step: &Step, place: &ConfigPlace) -> Result<()> {
    let from = place.key("from", subject.from.is_some());
    let snapshot = place.key("snapshot", subject.snapshot.is_some());
    let files = place.key("files", subject.files.is_some());
    from.excludes(files)?;
    snapshot.excludes(files)?;
    snapshot.excludes(from)?;
    place.ensure(
        subject.files.is_some() || has_output(step),
        "this step has no output to read",
        "read `files`, or give the step a `run`",
    )?;
    if let Some(stream) = subject.from {
        check_stream(stream, step, &place.child("from"))?;
    }
    if let Some(name) = subject.snapshot {
        let snapshots = snapshot_names(step);
        if !snapshots.contains(&name) {
            return Err(place
                .child("snapshot")
                .unknown_name("snapshot", name, snapshots));
        }
    }
    Ok(())
}

fn check_stream(stream: StepStream, step: &Step, place: &ConfigPlace) -> Result<()> {
    let has_terminal = step.terminal.is_some();
    let remedy = match stream {
        StepStream::Stdout | StepStream::Stderr if has_terminal => {
            "a terminal step has `screen` and `output`"
        }
        StepStream::Screen if !has_terminal => "only a terminal step has a screen",
        _ => return Ok(()),
    };
    Err(place.error("this step has no such output").remedy(remedy))
}

fn snapshot_names(step: &Step) -> Vec<&str> {
    step.terminal_actions()
        .iter()
        .filter_map(|action| match action {
            TerminalAction::Snapshot(name) => Some(name.as_str()),
            _ => None,
        })
        .collect()
}
