//! What a lane does, as its fingerprint covers it. Stored in records by its digest, so no name or
//! spelling here may change. A new key is left out while it is unset.
//!
//! The config's types are taken apart without `..`, so that a new key needs a decision here.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};

use crate::config::{
    self, Action, Command, Config, Exits, Form, Home, Key, OnFailure, Provider, Scalar, Shell,
    Stream, TrialRule, Workdir,
};
use crate::lanes::Lane;
use crate::support::template::Variables;
use crate::sys::process::ProcessSignal;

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
    fixture: Option<&'a str>,
    home_fixture: Option<&'a str>,
    trials: Option<Value>,
    allow_leaks: bool,
    tools: Vec<(&'a str, Option<Value>)>,
    judge: Option<Value>,
    container: Option<String>,
    services: BTreeMap<&'a String, String>,
}

impl<'a> Definition<'a> {
    pub fn of(lane: &'a Lane, config: &'a Config) -> Self {
        let settings = &lane.settings;
        let tools = settings.tools.iter().map(String::as_str);
        let mut tools: Vec<_> = tools
            .map(|name| (name, config.tools.get(name).map(tool)))
            .collect();
        tools.sort_by_key(|(name, _)| Value::from(*name).to_string());
        let (container, services) = lane.job.definition();
        Self {
            container,
            services,
            axes: &lane.axes,
            vars: &lane.vars,
            project_vars: &lane.project_vars,
            steps: lane.steps.iter().map(step).collect(),
            checklist: &settings.checklist,
            env: texts(&settings.env),
            pass_env: settings.pass_env.iter().collect(),
            platform: settings.platform.as_deref(),
            scratch_workdir: settings.workdir == Some(Workdir::Scratch),
            checkout_workdir: settings.workdir == Some(Workdir::Checkout),
            scratch_home: settings.home == Some(Home::Scratch),
            fixture: settings.fixture.as_deref(),
            home_fixture: settings.home_fixture.as_deref(),
            trials: (settings.trials)
                .map(|TrialRule { run, pass }| json!({ "run": run, "pass": pass })),
            allow_leaks: settings.allow_leaks == Some(true),
            tools,
            judge: (config.judge.as_ref().filter(|_| lane.has_rubric())).map(judge),
        }
    }

    /// With sorted keys, and without those that are unset.
    pub fn to_json(&self) -> Value {
        let mut json = json!(self);
        drop_unset(&mut json);
        json.sort_all_objects();
        json
    }
}

fn step(step: &config::Step) -> Value {
    #[rustfmt::skip]
    let config::Step {
        name, run, shell, stdin, env, exit, capture: captures, expect, on_failure, always, after_checklist,
        background, ready, signal: signals, r#await, poll, terminal: screen, installs,
        secrets: _, r#where: _, timeout: _, position: _, r#use: _, spend: _,
    } = step;
    json!({
        "name": name,
        "run": run.as_ref().map(command),
        "shell": (*shell == Some(Shell::Pwsh)).then_some("pwsh"),
        "stdin": stdin,
        "env": texts(env),
        "exit": match exit {
            Some(Exits::Nonzero) => json!("nonzero"),
            Some(Exits::Codes(codes)) if codes != &[0] => json!({ "codes": codes }),
            _ => Value::Null,
        },
        "capture": Value::from_iter(captures.iter().map(|(name, it)| (name, capture(it)))),
        "expect": Value::from_iter(expect.iter().map(expectation)),
        "on-failure": (*on_failure == OnFailure::Blocked).then_some("blocked"),
        "always": always,
        "after-checklist": after_checklist,
        "background": background,
        "ready": Value::from_iter(ready.iter().map(expectation)),
        "signal": Value::from_iter(signals.iter().map(|(name, it)| (name, signal(*it)))),
        "await": r#await,
        "installs": BTreeSet::from_iter(installs),
        // The interval is a timing, like a timeout; that the step polls is part of what it proves.
        "poll": poll.is_some(),
        "terminal": screen.as_ref().map(terminal),
    })
}

fn expectation(expectation: &config::Expectation) -> Value {
    #[rustfmt::skip]
    let config::Expectation {
        from, snapshot, files, count, contains, lacks, matches, times, equals, jq, slurp, tests,
        unchanged, except, rubric,
        r#where: _,
    } = expectation;
    let tests = tests.as_ref().map(|config::Tests { min_passed, max_skipped, known_failures }| {
        json!({ "min-passed": min_passed, "max-skipped": max_skipped, "known-failures": known_failures })
    });
    json!({
        "from": stream(*from), "snapshot": snapshot, "files": files, "count": count,
        "contains": contains, "lacks": lacks, "matches": matches, "times": times, "equals": equals,
        "jq": jq, "slurp": slurp, "tests": tests, "unchanged": unchanged, "except": except,
        "rubric": rubric,
    })
}

fn capture(capture: &config::Capture) -> Value {
    #[rustfmt::skip]
    let config::Capture { from, snapshot, files, matches, jq, slurp, secret, optional } = capture;
    json!({
        "from": stream(*from), "snapshot": snapshot, "files": files, "matches": matches, "jq": jq,
        "slurp": slurp, "secret": secret, "optional": optional,
    })
}

fn terminal(config::Terminal { rows, cols, script }: &config::Terminal) -> Value {
    let sent = |key: &Key| String::from_utf8_lossy(&key.bytes(false)).into_owned();
    let script = script.iter().map(|action| match action {
        Action::Wait(text) => json!({ "wait": text }),
        Action::WaitMatches(pattern) => json!({ "wait-matches": pattern }),
        Action::WaitGone(text) => json!({ "wait-gone": text }),
        Action::Type(text) => json!({ "type": text }),
        Action::TypeSecret(name) => json!({ "type-secret": name }),
        Action::Press(Form::Short(key)) => json!({ "press": sent(key) }),
        Action::Press(Form::Long(keys)) => {
            json!({ "press": Value::from_iter(keys.iter().map(sent)) })
        }
        Action::Resize { rows, cols } => json!({ "resize": { "rows": rows.0, "cols": cols.0 } }),
        Action::Snapshot(name) => json!({ "snapshot": name }),
    });
    let [rows, cols] = [rows, cols].map(|cells| cells.map(|cells| cells.0));
    json!({ "rows": rows, "cols": cols, "script": Value::from_iter(script) })
}

fn tool(
    config::Tool {
        version,
        require,
        matches,
        track: _,
        latest: _,
    }: &config::Tool,
) -> Value {
    json!({ "version": version.as_ref().map(command), "require": require, "matches": matches })
}

fn judge(judge: &config::Judge) -> Value {
    let provider = judge.provider.map(|provider| match provider {
        Provider::Anthropic => "anthropic",
        Provider::Openai => "openai",
    });
    json!({ "provider": provider, "model": judge.model, "run": judge.run.as_ref().map(command) })
}

fn command(command: &Command) -> Value {
    match command {
        Form::Short(script) => json!(script),
        Form::Long(arguments) => json!(arguments),
    }
}

fn texts(values: &IndexMap<String, Scalar>) -> BTreeMap<&str, &str> {
    let pairs = values.iter().map(|(name, value)| (&**name, &*value.0));
    pairs.collect()
}

fn stream(stream: Option<Stream>) -> Option<&'static str> {
    match stream? {
        Stream::Stdout => None,
        Stream::Stderr => Some("stderr"),
        Stream::Output => Some("output"),
        Stream::Screen => Some("screen"),
    }
}

fn signal(signal: ProcessSignal) -> &'static str {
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

fn drop_unset(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_unset),
        Value::Object(keys) => keys.retain(|_, value| {
            // Judged before going down: `tests = {}` is set, though all of its own keys are not.
            let unset = match value {
                Value::Null | Value::Bool(false) => true,
                Value::Array(items) => items.is_empty(),
                Value::Object(keys) => keys.is_empty(),
                _ => false,
            };
            drop_unset(value);
            !unset
        }),
        _ => {}
    }
}
