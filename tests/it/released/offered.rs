//! A program, config or workflow that was written against a release keeps working.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::Value;

use super::{items, releases};
use crate::support::{PRETAG, Ran, Sandbox, project_path};

type Names = BTreeSet<String>;

#[track_caller]
fn assert_offers<'a>(now: &Names, then: impl Iterator<Item = &'a str>, place: &str) {
    let (kept, gone): (Vec<_>, Vec<_>) = then.partition(|name| now.contains(*name));
    assert!(gone.is_empty(), "gone from {place}: {gone:#?}");
    assert!(!kept.is_empty(), "nothing is listed for {place}");
}

#[test]
fn commands_and_flags_remain() {
    let sandbox = Sandbox::empty();
    let flags = Regex::new(r"(?m)^ {2,6}(?:(-\w)\b,? ?)?(--[\w-]+)?").unwrap();
    for release in releases() {
        let listed = release.text("commands.txt");
        let mut now = Names::new();
        for command in listed.lines().filter(|line| !line.contains(' ')) {
            let help = sandbox.pretag(&[command, "-h"]).exits(0).stdout;
            now.insert(command.to_owned());
            for found in flags.captures_iter(&help) {
                let spellings = found.iter().skip(1).flatten();
                now.extend(spellings.map(|flag| format!("{command} {}", flag.as_str())));
            }
        }
        assert_offers(&now, listed.lines(), "the command line");
    }
}

/// Each key as `.gates.*.steps[].run`, and each fixed value as `.gates.*.cost = paid`.
fn config_keys(schema: &Value, node: &Value, path: &str, found: &mut Names) {
    if !node.is_object() {
        return;
    }
    let each = |key: &str| node[key].as_array().into_iter().flatten();
    let values = each("enum").chain(node.get("const"));
    found.extend(values.filter_map(|value| Some(format!("{path} = {}", value.as_str()?))));
    let referred = node["$ref"]
        .as_str()
        .and_then(|to| schema.pointer(&to[1..]));
    let alternatives = ["anyOf", "oneOf", "allOf"].into_iter().flat_map(each);
    for inner in alternatives.chain(referred) {
        config_keys(schema, inner, path, found);
    }
    for (key, part) in [("items", "[]"), ("additionalProperties", ".*")] {
        config_keys(schema, &node[key], &format!("{path}{part}"), found);
    }
    for (key, inner) in node["properties"].as_object().into_iter().flatten() {
        let path = format!("{path}.{key}");
        config_keys(schema, inner, &path, found);
        found.insert(path);
    }
}

#[test]
fn config_keys_and_values_remain() {
    let schema = Sandbox::empty().pretag(&["schema"]).exits(0).json();
    let mut now = Names::new();
    config_keys(&schema, &schema, "", &mut now);
    for release in releases() {
        assert_offers(&now, release.text("config.txt").lines(), "the config");
    }
}

/// Each field with its type, and also without: a field that was null is listed that way.
fn json_fields(value: &Value, path: &str, found: &mut Names) {
    let kind = match value {
        Value::Object(fields) => {
            for (key, inner) in fields {
                json_fields(inner, &format!("{path}.{key}"), found);
            }
            "object"
        }
        Value::Array(items) => {
            for inner in items {
                json_fields(inner, &format!("{path}[]"), found);
            }
            "array"
        }
        Value::String(_) => "string",
        Value::Number(_) => "number",
        Value::Bool(_) => "boolean",
        Value::Null => "null",
    };
    found.extend([path.to_owned(), format!("{path}: {kind}")]);
}

#[test]
fn exit_codes_and_json_fields_remain() {
    for release in releases() {
        let sandbox = release.recorded();
        for then in items(&release.json("calls.json")) {
            let call = then["call"].as_str().unwrap();
            let args: Vec<_> = call.split(' ').chain(["--format", "json"]).collect();
            let exit = then["exit"].as_i64().unwrap().try_into().unwrap();
            let mut now = Names::new();
            json_fields(&sandbox.pretag(&args).exits(exit).json(), "", &mut now);
            let fields = items(&then["fields"]).iter();
            assert_offers(&now, fields.map(|field| field.as_str().unwrap()), call);
        }
    }
}

/// The action's `inputs.NAME` and `outputs.NAME`.
fn action_names() -> Names {
    let action = std::fs::read_to_string(project_path("action.yml")).unwrap();
    let key = Regex::new(r"(?m)^(  )?([\w-]+):").unwrap();
    let mut section = String::new();
    let mut names = Names::new();
    for found in key.captures_iter(&action) {
        if found.get(1).is_some() {
            names.insert(format!("{section}.{}", &found[2]));
        } else {
            section = found[2].to_owned();
        }
    }
    names
}

#[test]
fn action_inputs_and_outputs_remain() {
    for release in releases() {
        let listed = release.text("action.txt");
        assert_offers(&action_names(), listed.lines(), "action.yml");
    }
}

#[test]
fn the_generated_workflow_still_plans_every_job() {
    let all = |pattern: &str, text: &str| -> Vec<String> {
        let pattern = Regex::new(pattern).unwrap();
        let found = pattern.captures_iter(text);
        found.map(|found| found[1].to_owned()).collect()
    };
    for release in releases() {
        let workflow = release.text("tested/.github/workflows/pretag.yml");
        let passed = all(r"uses: \S+/pretag\n +with:\n((?: {10}.*\n)+)", &workflow).concat();
        let inputs = all(r"(?m)^ +([\w-]+):", &passed);
        let inputs: Vec<_> = inputs.iter().map(|name| format!("inputs.{name}")).collect();
        let inputs = inputs.iter().map(String::as_str);
        assert_offers(&action_names(), inputs, "action.yml");

        let sandbox = release.recorded();
        sandbox.write("../output", "");
        let mut plan = sandbox.command(PRETAG);
        plan.arg("action")
            .env("GITHUB_OUTPUT", sandbox.outside("output"))
            .env("PRETAG_INPUT_COMMAND", "plan")
            .env("PRETAG_INPUT_ATTEST", "none")
            .env("PRETAG_INPUT_ALLOW_PAID", "true")
            .env("PRETAG_INPUT_WIRING", &all("wiring: \"(.+)\"", &passed)[0]);
        if !workflow.contains("workflow_call:") {
            // The first release's workflow ignores `exclusive`, so it plans only without that key.
            Ran::of(&mut plan).exits(2).says("pretag workflow");
            let config = sandbox.read("pretag.toml");
            sandbox.write("pretag.toml", config.replace("exclusive = true", ""));
        }
        Ran::of(&mut plan).exits(0);

        // A lane dealt to a job that the stored workflow lacks would never run.
        let matrices = &all("matrices<<.*\n(.*)", &sandbox.read("../output"))[0];
        let matrices: Value = serde_json::from_str(matrices).unwrap();
        let dealt = Names::from_iter(matrices.as_object().unwrap().keys().cloned());
        let jobs = Names::from_iter(all(
            r"outputs\.(?:matrices|legs \|\| '\{\}')\)\.([\w-]+)",
            &workflow,
        ));
        assert_eq!(dealt, jobs);
        assert_eq!(matrices["gate-unit"], serde_json::json!(["unit"]));
    }
}
