//! Fills in a target's addresses without a record, so that they fit whatever it may ever write.

use std::sync::Arc;

use minijinja::Value;
use minijinja::value::Object;
use regex::Regex;

use crate::config::Each;
use crate::lanes::Lane;
use crate::support::template::{self, Variables, identifier};

/// Stands for what only a run knows. A plain word, so that it survives Markdown, jq and filters.
pub const ANY: &str = "pretaganyvalue";
/// Stands for a top-level variable with a digit in it, as earlier and later releases have it.
pub const VERSION: &str = "pretaganyversion";

/// Stands for a tag while a template is filled in, since it survives the removal of its `v`.
pub const SOME_TAG: &str = "v90817263544536271809";

/// What a record gives to a template, beside captures.
const FROM_RECORD: [&str; 11] = [
    "by", "commit", "date", "failure", "judge", "message", "outcome", "reason", "sha", "status",
    "url",
];

/// A top-level variable as any release may have it. A seal can hold a value that has since changed.
pub fn in_any_release(value: &str, each: Option<Each>) -> &str {
    match value {
        _ if value.contains(|c: char| c.is_ascii_digit()) => VERSION,
        _ if each.is_some() => ANY,
        _ => value,
    }
}

/// The text with a wildcard for what is left of [`SOME_TAG`].
pub fn with_any_tag(text: &str) -> String {
    let spellings = [SOME_TAG, &SOME_TAG.to_uppercase(), &SOME_TAG[1..]];
    spellings
        .iter()
        .fold(text.to_owned(), |text, tag| text.replace(tag, ANY))
}

/// What a lane's addresses see: once with the top-level variables as they are, once with any version.
pub fn readings(lane: &Lane, vars: &Variables, each: Option<Each>) -> [Variables; 2] {
    let any_version = vars
        .iter()
        .map(|(name, value)| (name, in_any_release(value, each)));
    let as_they_are = vars.iter().map(|(name, value)| (name, value.as_str()));
    [Vec::from_iter(as_they_are), Vec::from_iter(any_version)].map(|vars| {
        let mut values = Variables::new();
        let mut set = |name: &str, value: &str| values.insert(identifier(name), value.to_owned());
        for (name, value) in vars {
            set(name, value);
            set(&format!("vars.{name}"), value);
        }
        if each.is_some() {
            set("tag", ANY);
        }
        let captures = lane.steps.iter().flat_map(|step| step.capture.keys());
        for name in FROM_RECORD.into_iter().chain(captures.map(String::as_str)) {
            set(name, ANY);
        }
        set("lane", &lane.id);
        set("policy", &lane.policy().to_string());
        let description = lane.settings.description.as_deref();
        set("description", description.unwrap_or_default());
        for (name, value) in &lane.axes {
            set(&format!("axes.{name}"), value);
        }
        for (name, value) in lane.variables() {
            set(&name, &value);
        }
        // `--set` may give these any value.
        for name in lane.settings.vars.keys() {
            if !lane.fixed.contains(&identifier(name)) {
                set(name, ANY);
            }
        }
        values
    })
}

/// `None` for a template that cannot do without the real values.
pub fn fill(source: &str, values: &Variables, escape: fn(&str) -> String) -> Option<String> {
    if !template::is_template(source) {
        return Some(source.to_owned());
    }
    let mut environment = template::environment();
    environment.add_filter("code", |text: String| text);
    environment.set_formatter(move |out, _, value| {
        if value.is_safe() {
            Ok(out.write_str(&value.to_string())?)
        } else {
            Ok(out.write_str(&escape(&value.to_string()))?)
        }
    });
    let value = |name: &str| match name {
        "tag" if values.get(name).is_some_and(|tag| tag == ANY) => SOME_TAG.into(),
        _ if values.contains_key(name) => values[name].as_str().into(),
        "vars" | "axes" => Value::from_pairs(values.iter().filter_map(|(key, value)| {
            Some((key.strip_prefix(name)?.strip_prefix('.')?, value.as_str()))
        })),
        "tools" | "captures" | "tested" | "set" => Value::from_object(AnyField),
        _ => ANY.into(),
    };
    let names = template::names(source).ok()?;
    let context = Value::from_pairs(names.iter().map(|name| (name.as_str(), value(name))));
    Some(with_any_tag(&environment.render_str(source, context).ok()?))
}

#[derive(Debug)]
struct AnyField;

impl Object for AnyField {
    fn get_value(self: &Arc<Self>, _: &Value) -> Option<Value> {
        Some(ANY.into())
    }
}

pub fn is_open(text: &str) -> bool {
    let text = text.to_lowercase();
    text.contains(ANY) || text.contains(VERSION)
}

/// A name in its spellings, each of which may hold wildcards.
#[derive(Debug, Clone, Default)]
pub struct Name {
    exact: Vec<String>,
    open: Vec<Regex>,
}

impl Name {
    pub fn exactly(text: &str) -> Self {
        Self {
            exact: vec![text.to_owned()],
            open: Vec::new(),
        }
    }

    pub fn new(spellings: impl IntoIterator<Item = String>) -> Self {
        let (open, exact): (Vec<_>, _) = spellings.into_iter().partition(|text| is_open(text));
        let compile = |text: &String| {
            let pattern = regex::escape(&text.to_lowercase());
            let pattern = pattern.replace(ANY, ".*").replace(VERSION, ".*[0-9].*");
            Regex::new(&format!("(?is)^{pattern}$")).ok()
        };
        Self {
            exact,
            open: open.iter().filter_map(compile).collect(),
        }
    }

    pub fn is_open(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn fits(&self, text: &str) -> bool {
        self.exact.iter().any(|exact| exact == text) || self.open.iter().any(|o| o.is_match(text))
    }
}
