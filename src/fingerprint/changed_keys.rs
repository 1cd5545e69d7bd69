//! Names the config keys in which a lane has changed, to explain why its result is stale.

use std::collections::BTreeSet;

use serde_json::Value;

use super::definition::Definition;
use crate::lanes::{Lane, Runbook};

/// Returns keys such as `run`, `env.MODE`, `steps[1].expect` or `tools.node.require`. It returns
/// none for a lane that did not exist `then`.
pub fn changed_keys(then: &Runbook, now: &Runbook, lane: &Lane) -> Vec<String> {
    let Some(old_lane) = then.lanes.iter().find(|old| lane.has_id(&old.id)) else {
        return Vec::new();
    };
    let mut keys = BTreeSet::new();
    collect_differences(
        "",
        &definition_json(old_lane, then),
        &definition_json(lane, now),
        &mut keys,
    );
    if watched_globs(old_lane) != watched_globs(lane) {
        keys.insert("watch".to_owned());
    }
    if old_lane.settings.ignore != lane.settings.ignore {
        keys.insert("ignore".to_owned());
    }
    if keys.is_empty() {
        // These keys can change a fingerprint too, since they decide which files are pretag's own.
        if then.config.targets != now.config.targets {
            keys.insert("targets".to_owned());
        }
        if regenerated_globs(then) != regenerated_globs(now) {
            keys.insert("record.regenerate.writes".to_owned());
        }
    }
    keys.into_iter().collect()
}

fn watched_globs(lane: &Lane) -> BTreeSet<&String> {
    lane.settings.watch.iter().collect()
}

fn regenerated_globs(runbook: &Runbook) -> Option<&[String]> {
    Some(&runbook.config.record.regenerate.as_ref()?.writes)
}

/// Returns the lane's definition, rearranged into the shape that it has in the config.
fn definition_json(lane: &Lane, runbook: &Runbook) -> Value {
    let mut json = Definition::new(lane, &runbook.config).to_json();
    // The definition has a gate's `run` as its first step.
    if lane.settings.run.is_some()
        && let Some(steps) = json["steps"].as_array_mut()
        && !steps.is_empty()
    {
        let mut step = steps.remove(0);
        json["run"] = step["run"].take();
        json["shell"] = step["shell"].take();
    }
    // The definition has the tools as a list of names and tables.
    let mut tools = serde_json::Map::new();
    if let Some(pairs) = json["tools"].as_array() {
        for pair in pairs {
            if let Some(name) = pair[0].as_str() {
                tools.insert(name.to_owned(), pair[1].clone());
            }
        }
    }
    json["tools"] = tools.into();
    json
}

/// Adds the keys at or below `path` whose values differ.
fn collect_differences(path: &str, then: &Value, now: &Value, keys: &mut BTreeSet<String>) {
    if then == now {
        return;
    }
    if path == "steps"
        && let (Value::Array(then), Value::Array(now)) = (then, now)
        && then.len() == now.len()
    {
        for (index, (then, now)) in then.iter().zip(now).enumerate() {
            collect_differences(&format!("steps[{index}]"), then, now, keys);
        }
    } else if is_table(path, then) && is_table(path, now) {
        let inner_keys: BTreeSet<_> = [then, now]
            .into_iter()
            .filter_map(Value::as_object)
            .flat_map(|table| table.keys())
            .collect();
        for key in inner_keys {
            collect_differences(&config_path(path, key), &then[key], &now[key], keys);
        }
    } else {
        keys.insert(path.to_owned());
    }
}

/// Whether the config has a table at `path`. A missing top-level value counts as an empty table, so
/// that a first variable is reported as `env.A`. A step's `exit` is a table only in the definition.
fn is_table(path: &str, value: &Value) -> bool {
    let is_missing_at_top = value.is_null() && !path.contains('.');
    (value.is_object() || is_missing_at_top) && !path.ends_with(".exit")
}

/// Spells the definition's `key` below `parent` as the config does.
fn config_path(parent: &str, key: &str) -> String {
    if !parent.is_empty() {
        return format!("{parent}.{key}");
    }
    let config_key = match key {
        "scratch-workdir" | "checkout-workdir" => "workdir",
        "scratch-home" => "home",
        "project-vars" => "vars",
        "axes" => "lanes",
        other => other,
    };
    config_key.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::ConfigSource;

    fn runbook(keys: &str) -> Runbook {
        let text = format!("[tools.t]\n[gates.a]\n{keys}");
        let source = ConfigSource::new("pretag.toml".into(), text.into()).unwrap();
        Runbook::new(source, &Default::default()).unwrap()
    }

    #[test]
    fn a_key_is_named_as_the_config_spells_it() {
        let two_steps = "steps = [{ run = 'a' }, { run = 'b' }]";
        for (then, now, expected) in [
            ("run = 'a'", "run = 'b'\ntimeout = '1s'", "run"),
            (
                "run = 'a'",
                "run = 'a'\nenv = { A = 1 }\nhome = 'scratch'",
                "env.A home",
            ),
            (
                "run = 'a'",
                "run = 'a'\ntools = ['t']\nwatch = ['x']",
                "tools.t watch",
            ),
            (
                two_steps,
                "steps = [{ run = 'a' }, { run = 'b', exit = 1 }]",
                "steps[1].exit",
            ),
            (two_steps, "steps = [{ run = 'a' }]", "steps"),
            ("run = 'a'", "run = 'a'\nshell = 'pwsh'", "shell"),
            (two_steps, two_steps, ""),
        ] {
            let then = runbook(then);
            let now = runbook(now);
            assert_eq!(changed_keys(&then, &now, &now.lanes[0]).join(" "), expected);
        }
    }
}
