//! Turns what a lane does into the JSON that its fingerprint covers. Records store the digest of
//! that JSON, so no name or spelling here may change. A new key is left out while it is unset.
//!
//! The config's types are destructured without `..`, so that a new key does not compile until
//! someone has decided here whether it counts.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};

use crate::config::{
    self, CommandLine, Config, Exits, Home, Keystroke, OnFailure, Provider, Scalar, Shell,
    ShortOrLong, StepStream, TerminalAction, TrialRule, Workdir,
};
use crate::lanes::Lane;
use crate::support::template::Variables;
use crate::sys::process::ProcessSignal;

/// The settings of a lane that count for its fingerprint.
#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Definition<'a> {
    axes: &'a Variables,
    vars: &'a Variables,
    project_vars: &'a Variables,
    steps: Vec<Value>,
    checklist: &'a [String],
    env: BTreeMap<&'a str, &'a str>,
    pass_env: BTreeSet<&'a String>,
    platform: Option<&'a str>,
    scratch_workdir: bool,
    checkout_workdir: bool,
    scratch_home: bool,
    sandbox: Option<Value>,
    fixture: Option<&'a str>,
    home_fixture: Option<&'a str>,
    rewrites: BTreeSet<&'a String>,
    produces: BTreeSet<&'a String>,
    trials: Option<Value>,
    allow_leaks: bool,
    tools: Vec<(&'a str, Option<Value>)>,
    judge: Option<Value>,
    container: Option<String>,
    services: BTreeMap<&'a String, String>,
}

impl<'a> Definition<'a> {
    pub fn new(lane: &'a Lane, config: &'a Config) -> Self {
        let settings = &lane.settings;
        let mut tools: Vec<_> = settings
            .tools
            .iter()
            .map(|name| (name.as_str(), config.tools.get(name).map(tool_json)))
            .collect();
        // Stored fingerprints have the tools in the order of their quoted names.
        tools.sort_by_key(|(name, _)| Value::from(*name).to_string());
        let judge = if lane.has_rubric() {
            config.judge.as_ref().map(judge_json)
        } else {
            None
        };
        let (container, services) = lane.job.definition();
        Self {
            container,
            services,
            axes: &lane.axes,
            vars: &lane.vars,
            project_vars: &lane.project_vars,
            steps: lane.steps.iter().map(step_json).collect(),
            checklist: &settings.checklist,
            env: sorted_env(&settings.env),
            pass_env: settings.pass_env.iter().collect(),
            platform: settings.platform.as_deref(),
            scratch_workdir: settings.workdir == Some(Workdir::Scratch),
            checkout_workdir: settings.workdir == Some(Workdir::Checkout),
            scratch_home: settings.home == Some(Home::Scratch) || lane.has_sandbox(),
            sandbox: settings.sandbox_paths().map(sandbox_json),
            fixture: settings.fixture.as_deref(),
            home_fixture: settings.home_fixture.as_deref(),
            rewrites: settings.rewrites.iter().collect(),
            produces: settings.produces.iter().collect(),
            trials: settings
                .trials
                .map(|TrialRule { run, pass }| json!({ "run": run, "pass": pass })),
            allow_leaks: settings.allow_leaks == Some(true),
            tools,
            judge,
        }
    }

    /// Returns the definition with sorted keys, and without the keys that are unset.
    pub fn to_json(&self) -> Value {
        let mut json = json!(self);
        drop_unset(&mut json);
        json.sort_all_objects();
        json
    }
}

fn sandbox_json(paths: config::SandboxPaths) -> Value {
    let config::SandboxPaths { read, write } = paths;
    json!({ "read": BTreeSet::from_iter(read), "write": BTreeSet::from_iter(write) })
}

fn step_json(step: &config::Step) -> Value {
    #[rustfmt::skip]
    let config::Step {
        name, run, shell, stdin, env, exit, capture, expect, on_failure, always, after_checklist,
        background, ready, signal, r#await, send, listen, poll, terminal, installs,
        secrets: _, r#where: _, timeout: _, position: _, r#use: _, spend: _,
    } = step;
    // A default is given as null, so that spelling it out in the config changes no fingerprint.
    let shell = match shell {
        Some(Shell::Pwsh) => Some("pwsh"),
        _ => None,
    };
    let on_failure = match on_failure {
        OnFailure::Blocked => Some("blocked"),
        _ => None,
    };
    let exit = match exit {
        Some(Exits::Nonzero) => json!("nonzero"),
        Some(Exits::Codes(codes)) if codes != &[0] => json!({ "codes": codes }),
        _ => Value::Null,
    };
    let captures: Value = capture
        .iter()
        .map(|(name, capture)| (name, capture_json(capture)))
        .collect();
    let signals: Value = signal
        .iter()
        .map(|(name, signal)| (name, signal_name(*signal)))
        .collect();
    let expect: Value = expect.iter().map(expectation_json).collect();
    let ready: Value = ready.iter().map(expectation_json).collect();
    let installs: BTreeSet<_> = installs.iter().collect();
    json!({
        "name": name,
        "run": run.as_ref().map(command_json),
        "shell": shell,
        "stdin": stdin,
        "env": sorted_env(env),
        "exit": exit,
        "capture": captures,
        "expect": expect,
        "on-failure": on_failure,
        "always": always,
        "after-checklist": after_checklist,
        "background": background,
        "ready": ready,
        "signal": signals,
        "await": r#await,
        "send": send,
        "listen": listen,
        "installs": installs,
        // That a step polls is part of what it proves. The interval is only a timing, like a timeout.
        "poll": poll.is_some(),
        "terminal": terminal.as_ref().map(terminal_json),
    })
}

fn expectation_json(expectation: &config::Expectation) -> Value {
    #[rustfmt::skip]
    let config::Expectation {
        from, snapshot, files, count, contains, lacks, matches, times, equals, jq, slurp, tests,
        unchanged, except, rubric,
        r#where: _,
    } = expectation;
    let tests = tests.as_ref().map(tests_json);
    json!({
        "from": stream_name(*from), "snapshot": snapshot, "files": files, "count": count,
        "contains": contains, "lacks": lacks, "matches": matches, "times": times, "equals": equals,
        "jq": jq, "slurp": slurp, "tests": tests, "unchanged": unchanged, "except": except,
        "rubric": rubric,
    })
}

fn tests_json(tests: &config::Tests) -> Value {
    let config::Tests {
        min_passed,
        max_skipped,
        known_failures,
    } = tests;
    json!({ "min-passed": min_passed, "max-skipped": max_skipped, "known-failures": known_failures })
}

fn capture_json(capture: &config::Capture) -> Value {
    #[rustfmt::skip]
    let config::Capture { from, snapshot, files, matches, jq, slurp, secret, optional } = capture;
    json!({
        "from": stream_name(*from), "snapshot": snapshot, "files": files, "matches": matches, "jq": jq,
        "slurp": slurp, "secret": secret, "optional": optional,
    })
}

fn terminal_json(terminal: &config::Terminal) -> Value {
    let config::Terminal { rows, cols, script } = terminal;
    let script: Value = script.iter().map(action_json).collect();
    json!({
        "rows": rows.map(|cells| cells.0),
        "cols": cols.map(|cells| cells.0),
        "script": script,
    })
}

fn action_json(action: &TerminalAction) -> Value {
    match action {
        TerminalAction::Wait(text) => json!({ "wait": text }),
        TerminalAction::WaitMatches(pattern) => json!({ "wait-matches": pattern }),
        TerminalAction::WaitGone(text) => json!({ "wait-gone": text }),
        TerminalAction::Type(text) => json!({ "type": text }),
        TerminalAction::TypeSecret(name) => json!({ "type-secret": name }),
        TerminalAction::Press(ShortOrLong::Short(key)) => json!({ "press": key_text(key) }),
        TerminalAction::Press(ShortOrLong::Long(keys)) => {
            let keys: Vec<_> = keys.iter().map(key_text).collect();
            json!({ "press": keys })
        }
        TerminalAction::Resize { rows, cols } => {
            json!({ "resize": { "rows": rows.0, "cols": cols.0 } })
        }
        TerminalAction::Snapshot(name) => json!({ "snapshot": name }),
    }
}

/// A key counts by the bytes that it sends, not by its name.
fn key_text(key: &Keystroke) -> String {
    String::from_utf8_lossy(&key.bytes(false)).into_owned()
}

fn tool_json(tool: &config::Tool) -> Value {
    let config::Tool {
        version,
        require,
        matches,
        track: _,
        latest: _,
        package: _,
        versions: _,
        install: _,
        supports: _,
        coverage: _,
    } = tool;
    json!({ "version": version.as_ref().map(command_json), "require": require, "matches": matches })
}

fn judge_json(judge: &config::Judge) -> Value {
    let provider = judge.provider.map(|provider| match provider {
        Provider::Anthropic => "anthropic",
        Provider::Openai => "openai",
    });
    json!({ "provider": provider, "model": judge.model, "run": judge.run.as_ref().map(command_json) })
}

fn command_json(command: &CommandLine) -> Value {
    match command {
        ShortOrLong::Short(script) => json!(script),
        ShortOrLong::Long(arguments) => json!(arguments),
    }
}

fn sorted_env(values: &IndexMap<String, Scalar>) -> BTreeMap<&str, &str> {
    values
        .iter()
        .map(|(name, value)| (name.as_str(), &*value.0))
        .collect()
}

/// The default stream has no name, so that spelling it out changes no fingerprint.
fn stream_name(stream: Option<StepStream>) -> Option<&'static str> {
    match stream? {
        StepStream::Stdout => None,
        StepStream::Stderr => Some("stderr"),
        StepStream::Output => Some("output"),
        StepStream::Screen => Some("screen"),
        StepStream::Calls => Some("calls"),
    }
}

fn signal_name(signal: ProcessSignal) -> &'static str {
    match signal {
        ProcessSignal::Int => "INT",
        ProcessSignal::Term => "TERM",
        ProcessSignal::Hup => "HUP",
        ProcessSignal::Quit => "QUIT",
        ProcessSignal::Kill => "KILL",
        ProcessSignal::Usr1 => "USR1",
        ProcessSignal::Usr2 => "USR2",
    }
}

/// Removes every key whose value is unset, at any depth.
fn drop_unset(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_unset),
        Value::Object(object) => {
            // The outer keys go first, because `tests = {}` is set although none of its own keys is.
            object.retain(|_, value| !is_unset(value));
            object.values_mut().for_each(drop_unset);
        }
        _ => {}
    }
}

fn is_unset(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(object) => object.is_empty(),
        _ => false,
    }
}
