//! The rules for one step as written.

use super::{Action, Capture, Expectation, Place, Step, Stream};
use crate::support::error::Result;

pub fn step(step: &Step, place: &Place) -> Result<()> {
    let runs = step.run.is_some();
    let awaits = step.r#await.is_some();
    place.requires(
        runs || awaits
            || step.spend.is_some()
            || !(step.signal.is_empty() && step.expect.is_empty() && step.capture.is_empty()),
        "this step does nothing",
        "give it `run`, `expect`, `capture`, `signal` or `await`",
    )?;
    let terminal = step.terminal.is_some();
    let polls = step.poll.is_some();
    let installs = !step.installs.is_empty();
    let needs = [
        ("stdin", step.stdin.is_some(), "run", runs),
        ("env", !step.env.is_empty(), "run", runs),
        ("secrets", step.secrets.is_some(), "run", runs),
        ("background", step.background, "run", runs),
        ("terminal", terminal, "run", runs),
        ("exit", step.exit.is_some(), "run", runs || awaits),
        (
            "ready",
            !step.ready.is_empty(),
            "background",
            step.background,
        ),
    ];
    place.pairs(&needs)?;
    place.child("shell").requires(
        step.shell.is_none() || step.has_script(),
        "only a `run` string has a shell",
        "write `run` as a string, or remove `shell`",
    )?;
    place.conflicts(&[
        ("await", awaits, "run", runs),
        ("installs", installs, "background", step.background),
        ("installs", installs, "always", step.always),
        ("poll", polls, "await", awaits),
        ("poll", polls, "background", step.background),
        ("always", step.always, "background", step.background),
        ("terminal", terminal, "background", step.background),
        ("terminal", terminal, "stdin", step.stdin.is_some()),
    ])
}

pub fn expectation(expected: &Expectation, step: &Step, place: &Place) -> Result<()> {
    let files = expected.files.is_some();
    let unchanged = expected.unchanged.is_some();
    let contains = expected.contains.is_some();
    let matches = expected.matches.is_some();
    place.requires(
        expected.reads_text() || files || unchanged,
        "this expectation checks nothing",
        "give it `contains`, `lacks`, `matches`, `equals`, `jq`, `tests`, `rubric`, `files` or `unchanged`",
    )?;
    place.pairs(&[
        ("count", expected.count.is_some(), "files", files),
        (
            "times",
            expected.times.is_some(),
            "contains` or `matches",
            contains || matches,
        ),
        ("slurp", expected.slurp, "jq", expected.jq.is_some()),
        (
            "except",
            !expected.except.is_empty(),
            "unchanged",
            unchanged,
        ),
        (
            "from",
            expected.from.is_some(),
            "contains",
            expected.reads_text(),
        ),
        (
            "snapshot",
            expected.snapshot.is_some(),
            "contains",
            expected.reads_text(),
        ),
    ])?;
    let no_files = expected.count == Some(0);
    place.requires(
        !(no_files && expected.reads_text()),
        "with `count = 0` there is no file to read",
        "remove `count`, or the checks of the content",
    )?;
    for (key, text) in [
        ("contains", &expected.contains),
        ("lacks", &expected.lacks),
        ("matches", &expected.matches),
    ] {
        let empty = text.as_deref() == Some("");
        let place = place.child(key);
        place.requires(
            !empty,
            "empty text is found everywhere",
            "give the text to look for",
        )?;
    }
    if expected.reads_text() {
        input(expected.from, &expected.snapshot, files, step, place)
    } else {
        Ok(())
    }
}

pub fn capture(capture: &Capture, step: &Step, place: &Place) -> Result<()> {
    let jq = capture.jq.is_some();
    place.pairs(&[("slurp", capture.slurp, "jq", jq)])?;
    place.conflicts(&[("jq", jq, "matches", capture.matches.is_some())])?;
    input(
        capture.from,
        &capture.snapshot,
        capture.files.is_some(),
        step,
        place,
    )
}

/// The step must really produce what is read.
fn input(
    from: Option<Stream>,
    snapshot: &Option<String>,
    files: bool,
    step: &Step,
    place: &Place,
) -> Result<()> {
    place.conflicts(&[
        ("from", from.is_some(), "files", files),
        ("snapshot", snapshot.is_some(), "files", files),
        ("snapshot", snapshot.is_some(), "from", from.is_some()),
    ])?;
    place.requires(
        files || step.run.is_some() || step.r#await.is_some(),
        "this step has no output to read",
        "read `files`, or give the step a `run`",
    )?;
    let (fits, remedy) = match step.terminal {
        Some(_) => (
            !matches!(from, Some(Stream::Stdout | Stream::Stderr)),
            "a terminal step has `screen` and `output`",
        ),
        None => (
            from != Some(Stream::Screen),
            "only a terminal step has a screen",
        ),
    };
    place
        .child("from")
        .requires(fits, "this step has no such output", remedy)?;
    let script = step.terminal.iter().flat_map(|terminal| &terminal.script);
    let taken = script.filter_map(|action| match action {
        Action::Snapshot(name) => Some(name),
        _ => None,
    });
    match snapshot {
        Some(name) if !taken.clone().any(|taken| taken == name) => {
            Err(place.child("snapshot").unknown("snapshot", name, taken))
        }
        _ => Ok(()),
    }
}
