//! Upstream versions: installing them, supported ranges, and bisect. The "registry" is a file in HOME.

mod bisect;
mod current;
mod install;
mod ranges;

use crate::support::{Ran, Sandbox};

/// A tool that fails on the versions in `~/broken`, and cannot be installed in those in `~/gone`.
const TOOL: &str = r#"
[tools.kit]
versions = 'cat "$HOME/versions"'
install = '''
echo "$TOOL_VERSION" >>"$HOME/installs"
mkdir "$TOOL_DIR/bin"
printf '#!/bin/sh\necho kit %s\n' "$TOOL_VERSION" >"$TOOL_DIR/bin/kit"
chmod +x "$TOOL_DIR/bin/kit"
if grep -qxF "$TOOL_VERSION" "$HOME/gone"; then echo 'not on the server' >&2; exit 1; fi
'''
"#;

const GATE: &str = r#"
[gates.live]
tools = ["kit"]
run = 'if kit | cut -c5- | grep -qxFf "$HOME/broken"; then exit 1; fi'
"#;

/// `tool_keys` go into the tool's table, and `gate_keys` into the gate's.
fn project(versions: &str, tool_keys: &str, gate_keys: &str) -> Sandbox {
    let sandbox = Sandbox::new(&format!("{TOOL}{tool_keys}\n{GATE}{gate_keys}\n"));
    set_list(&sandbox, "versions", versions);
    set_list(&sandbox, "broken", "");
    set_list(&sandbox, "gone", "");
    sandbox
}

fn set_list(sandbox: &Sandbox, name: &str, words: &str) {
    let lines: Vec<_> = words
        .split_whitespace()
        .map(|word| format!("{word}\n"))
        .collect();
    sandbox.write(&format!("../home/{name}"), lines.concat());
}

/// Each run's version and outcome, as in `1.0.0 pass, 2.0.0 fail`.
fn runs(ran: &Ran) -> String {
    let json = ran.json();
    let runs: Vec<_> = json["lanes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|lane| format!("{} {}", lane["tools"]["kit"], lane["outcome"]).replace('"', ""))
        .collect();
    runs.join(", ")
}

fn record(sandbox: &Sandbox) {
    sandbox.pretag(&["record"]).exits(0);
    sandbox.commit();
}

fn run_and_record(sandbox: &Sandbox, args: &[&str]) -> String {
    let ran = runs(&sandbox.run(args));
    record(sandbox);
    ran
}
