//! Names the keys of the config in which a lane differs from what it was.

use std::collections::BTreeSet;

use serde_json::Value;

use super::definition::Definition;
use crate::lanes::Lane;
use crate::lanes::Runbook;

/// Such as `run`, `env.MODE`, `steps[1].expect` or `tools.node.require`. Empty for a new lane.
pub fn changed_keys(then: &Runbook, now: &Runbook, lane: &Lane) -> Vec<String> {
    let Some(old) = then.lanes.iter().find(|old| lane.is_called(&old.id)) else {
        return Vec::new();
    };
    let mut keys = BTreeSet::new();
    compare(
        "",
        &as_written(old, then),
        &as_written(lane, now),
        &mut keys,
    );
    let old = &old.settings;
    let new = &lane.settings;
    let set = |globs: &[String]| globs.iter().cloned().collect::<BTreeSet<_>>();
    let others = [
        ("watch", set(&old.watch) != set(&new.watch)),
        ("ignore", old.ignore != new.ignore),
    ];
    let others = others.into_iter().filter(|(_, differs)| *differs);
    keys.extend(others.map(|(key, _)| key.to_owned()));
    if keys.is_empty() {
        // These decide which files are pretag's own.
        let writes = |runbook: &Runbook| {
            let regenerate = runbook.config.record.regenerate.as_ref();
            regenerate.map(|regenerate| regenerate.writes.clone())
        };
        keys.extend((then.config.targets != now.config.targets).then(|| "targets".to_owned()));
        keys.extend((writes(then) != writes(now)).then(|| "record.regenerate.writes".to_owned()));
    }
    keys.into_iter().collect()
}

/// The lane's definition under the names that the config has for its parts.
fn as_written(lane: &Lane, runbook: &Runbook) -> Value {
    let mut json = Definition::of(lane, &runbook.config).to_json();
    if lane.settings.run.is_some()
        && let Some(steps) = json["steps"].as_array_mut()
        && !steps.is_empty()
    {
        let mut step = steps.remove(0);
        json["run"] = step["run"].take();
        json["shell"] = step["shell"].take();
    }
    let tools = json["tools"].take();
    let tools = tools.as_array().into_iter().flatten();
    json["tools"] = tools
        .filter_map(|pair| Some((pair[0].as_str()?, pair[1].clone())))
        .collect();
    json
}

fn compare(path: &str, then: &Value, now: &Value, keys: &mut BTreeSet<String>) {
    let is_table = |value: &Value| value.is_object() || (value.is_null() && !path.contains('.'));
    match (then, now) {
        _ if then == now => {}
        (Value::Array(then), Value::Array(now)) if path == "steps" && then.len() == now.len() => {
            for (index, (then, now)) in then.iter().zip(now).enumerate() {
                compare(&format!("steps[{index}]"), then, now, keys);
            }
        }
        _ if is_table(then) && is_table(now) && !path.ends_with(".exit") => {
            let tables = [then, now].into_iter().filter_map(Value::as_object);
            for key in tables
                .flat_map(|table| table.keys())
                .collect::<BTreeSet<_>>()
            {
                let inner = match (path, key.as_str()) {
                    ("", "scratch-workdir" | "checkout-workdir") => "workdir".to_owned(),
                    ("", "scratch-home") => "home".to_owned(),
                    ("", "project-vars") => "vars".to_owned(),
                    ("", "axes") => "lanes".to_owned(),
                    ("", key) => key.to_owned(),
                    _ => format!("{path}.{key}"),
                };
                compare(&inner, &then[key], &now[key], keys);
            }
        }
        _ => drop(keys.insert(path.to_owned())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Source;

    #[test]
    fn a_key_is_named_as_the_config_spells_it() {
        let runbook = |keys: &str| {
            let text = format!("[tools.t]\n[gates.a]\n{keys}");
            let source = Source::new("pretag.toml".into(), text.into()).unwrap();
            Runbook::new(source, &Default::default()).unwrap()
        };
        let two = "steps = [{ run = 'a' }, { run = 'b' }]";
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
                two,
                "steps = [{ run = 'a' }, { run = 'b', exit = 1 }]",
                "steps[1].exit",
            ),
            (two, "steps = [{ run = 'a' }]", "steps"),
            ("run = 'a'", "run = 'a'\nshell = 'pwsh'", "shell"),
            (two, two, ""),
        ] {
            let then = runbook(then);
            let now = runbook(now);
            assert_eq!(changed_keys(&then, &now, &now.lanes[0]).join(" "), expected);
        }
    }
}
