//! Renders a target's templates without a record, so that a heading, column or path fits whatever
//! the target may ever write. Wildcards take the place of the values that are not known yet.

use std::sync::Arc;

use minijinja::Value;
use minijinja::value::Object;
use regex::Regex;

use crate::config::Each;
use crate::lanes::Lane;
use crate::support::template::{self, Variables, identifier};

/// The wildcard for a value that only a run knows. It is a plain word, so that it survives
/// Markdown, jq and template filters.
pub const ANY_TEXT: &str = "pretaganyvalue";
/// The wildcard for a top-level variable with a digit in it, which other releases will change.
pub const ANY_VERSION: &str = "pretaganyversion";

/// Stands for a tag while a template is rendered. It stays recognisable if the template removes
/// its `v`, which would damage a wildcard.
pub const PLACEHOLDER_TAG: &str = "v90817263544536271809";

/// The names that a record gives to a template, apart from captures.
const RECORD_FIELDS: [&str; 11] = [
    "by", "commit", "date", "failure", "judge", "message", "outcome", "reason", "sha", "status",
    "url",
];

pub fn has_wildcard(text: &str) -> bool {
    let text = text.to_lowercase();
    text.contains(ANY_TEXT) || text.contains(ANY_VERSION)
}

/// Generalises a top-level variable's value to what any release may have. Under `each`, even a
/// value without a digit may differ, because a seal can hold one that has since changed.
pub fn in_any_release(value: &str, each: Option<Each>) -> &str {
    if value.contains(|c: char| c.is_ascii_digit()) {
        ANY_VERSION
    } else if each.is_some() {
        ANY_TEXT
    } else {
        value
    }
}

/// Replaces what a template has left of [`PLACEHOLDER_TAG`] with a wildcard.
pub fn with_any_tag(text: &str) -> String {
    text.replace(PLACEHOLDER_TAG, ANY_TEXT)
        .replace(&PLACEHOLDER_TAG.to_uppercase(), ANY_TEXT)
        .replace(PLACEHOLDER_TAG.trim_start_matches('v'), ANY_TEXT)
}

/// Returns the two sets of values that a lane's templates are rendered with: one with the
/// top-level variables as they are, and one with those of any release.
pub fn value_sets(lane: &Lane, vars: &Variables, each: Option<Each>) -> [Variables; 2] {
    let vars_of_any_release = vars
        .iter()
        .map(|(name, value)| (name.clone(), in_any_release(value, each).to_owned()))
        .collect();
    [
        lane_values(lane, vars, each),
        lane_values(lane, &vars_of_any_release, each),
    ]
}

/// Where two values have one name, the later one wins, as it does when a target is written.
fn lane_values(lane: &Lane, vars: &Variables, each: Option<Each>) -> Variables {
    let mut values = Variables::new();
    for (name, value) in vars {
        set(&mut values, name, value);
        set(&mut values, &format!("vars.{name}"), value);
    }
    if each.is_some() {
        set(&mut values, "tag", ANY_TEXT);
    }
    for name in RECORD_FIELDS {
        set(&mut values, name, ANY_TEXT);
    }
    for name in lane.steps.iter().flat_map(|step| step.capture.keys()) {
        set(&mut values, name, ANY_TEXT);
    }
    set(&mut values, "lane", &lane.id);
    set(&mut values, "policy", &lane.policy().to_string());
    let description = lane.settings.description.as_deref().unwrap_or_default();
    set(&mut values, "description", description);
    for (name, value) in &lane.axes {
        set(&mut values, &format!("axes.{name}"), value);
    }
    for (name, value) in lane.variables() {
        set(&mut values, &name, &value);
    }
    // `--set` may give any value to a variable that the lane does not fix.
    for name in lane.settings.vars.keys() {
        if !lane.fixed_variables.contains(&identifier(name)) {
            set(&mut values, name, ANY_TEXT);
        }
    }
    values
}

fn set(values: &mut Variables, name: &str, value: &str) {
    values.insert(identifier(name), value.to_owned());
}

/// Renders a template, with a wildcard for each name that `values` lacks. Returns `None` for a
/// template that cannot do without the real values.
pub fn render(source: &str, values: &Variables, escape: fn(&str) -> String) -> Option<String> {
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
    // A slice of a wildcard would be no wildcard, so such a template gets no value to slice.
    let names = template::names_outside_slices(source).ok()?;
    let context = names
        .iter()
        .map(|name| (name.as_str(), template_value(name, values)));
    let rendered = environment
        .render_str(source, Value::from_pairs(context))
        .ok()?;
    Some(with_any_tag(&rendered))
}

fn template_value(name: &str, values: &Variables) -> Value {
    match (name, values.get(name)) {
        ("tag", Some(tag)) if tag == ANY_TEXT => PLACEHOLDER_TAG.into(),
        (_, Some(value)) => value.as_str().into(),
        ("vars" | "axes", None) => {
            let prefix = format!("{name}.");
            let fields = values
                .iter()
                .filter_map(|(key, value)| Some((key.strip_prefix(&prefix)?, value.as_str())));
            Value::from_pairs(fields)
        }
        ("tools" | "captures" | "tested" | "set", None) => Value::from_object(WildcardTable),
        _ => ANY_TEXT.into(),
    }
}

/// A template table whose every field is a wildcard.
#[derive(Debug)]
struct WildcardTable;

impl Object for WildcardTable {
    fn get_value(self: &Arc<Self>, _: &Value) -> Option<Value> {
        Some(ANY_TEXT.into())
    }
}

/// Matches any spelling of a name. A spelling may hold wildcards.
#[derive(Debug, Clone, Default)]
pub struct NamePattern {
    exact: Vec<String>,
    with_wildcards: Vec<Regex>,
}

impl NamePattern {
    /// Matches only this text, even if it looks like a wildcard.
    pub fn exactly(text: &str) -> Self {
        Self {
            exact: vec![text.to_owned()],
            with_wildcards: Vec::new(),
        }
    }

    pub fn new(spellings: impl IntoIterator<Item = String>) -> Self {
        let mut pattern = Self::default();
        for spelling in spellings {
            if !has_wildcard(&spelling) {
                pattern.exact.push(spelling);
            } else if let Ok(regex) = to_regex(&spelling) {
                pattern.with_wildcards.push(regex);
            }
        }
        pattern
    }

    pub fn has_wildcard(&self) -> bool {
        !self.with_wildcards.is_empty()
    }

    pub fn matches(&self, text: &str) -> bool {
        self.exact.iter().any(|exact| exact == text)
            || self.with_wildcards.iter().any(|regex| regex.is_match(text))
    }
}

fn to_regex(spelling: &str) -> Result<Regex, regex::Error> {
    let pattern = regex::escape(&spelling.to_lowercase())
        .replace(ANY_TEXT, ".*")
        .replace(ANY_VERSION, ".*[0-9].*");
    Regex::new(&format!("(?is)^{pattern}$"))
}
