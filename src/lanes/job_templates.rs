//! Fills a lane's axes into the keys that shape its job, leaving GitHub's `${{ … }}` as written.

use serde_json::{Map, Value, json};

use super::job::{GITHUB_EXPRESSION, JobKeys, expressions_in_text};
use super::rules;
use super::template_names::checked_variable_names;
use crate::config::{ConfigPlace, Fragment, LaneSettings};
use crate::support::error::Result;
use crate::support::template::{self, Variables};

/// Unicode's first two characters for private use. They enclose the number of a `${{ … }}` while
/// the text around it is rendered, so that the template engine never sees the expression.
const PLACEHOLDER_START: char = '\u{e000}';
const PLACEHOLDER_END: char = '\u{e001}';

/// Renders and checks the lane's `setup`, `container`, `services` and `permissions`.
pub fn render(
    settings: &LaneSettings,
    axes: &Variables,
    gate_place: &ConfigPlace,
) -> Result<JobKeys> {
    let mut renderer = AxisRenderer {
        axes,
        has_read_axis: false,
    };
    let mut job = JobKeys::default();
    for (index, Fragment(step)) in settings.setup.iter().enumerate() {
        let place = gate_place.child("setup").item(index);
        rules::job::check_setup_step(step, &place)?;
        job.setup.push(renderer.render_value("", step, &place)?);
    }
    job.setup_reads_axis = renderer.has_read_axis;

    if let Some(container) = &settings.container {
        let place = gate_place.child("container");
        let container = renderer.render_container(container, rules::job::CONTAINER_KEYS, &place)?;
        job.container = Some(container);
    }
    for (name, service) in &settings.services {
        let place = gate_place.child("services").child(name);
        rules::job::check_service_name(name, &place)?;
        let service = renderer.render_container(service, rules::job::SERVICE_KEYS, &place)?;
        job.services.insert(name.clone(), service);
    }
    if job.has_containers() {
        rules::job::check_platform_has_containers(settings, gate_place)?;
    }

    for (scope, &access) in &settings.permissions {
        let place = gate_place.child("permissions").child(scope);
        rules::job::check_permission(scope, access, &place)?;
        // Every job may read the contents anyway.
        if scope != "contents" {
            job.permissions.insert(scope.clone(), access);
        }
    }
    Ok(job)
}

struct AxisRenderer<'a> {
    axes: &'a Variables,
    /// Whether any text so far has read an axis.
    has_read_axis: bool,
}

impl AxisRenderer<'_> {
    /// Returns a table even for a bare image name, so that both spellings have one fingerprint.
    fn render_container(
        &mut self,
        container: &Fragment,
        allowed_keys: &str,
        place: &ConfigPlace,
    ) -> Result<Value> {
        let table = match &container.0 {
            Value::String(image) => json!({ "image": image }),
            table => table.clone(),
        };
        rules::job::check_keys(&table, allowed_keys, place)?;
        let rendered = self.render_value("", &table, place)?;
        rules::job::check_image(&rendered, place)?;
        Ok(rendered)
    }

    /// Renders each string in the value. `key` is the key that holds the value, or "" at the top.
    fn render_value(&mut self, key: &str, value: &Value, place: &ConfigPlace) -> Result<Value> {
        match value {
            Value::String(text) => self.render_text(key, text, place).map(Value::String),
            Value::Array(items) => items
                .iter()
                .map(|item| self.render_value(key, item, place))
                .collect(),
            Value::Object(table) => {
                let mut rendered = Map::new();
                for (key, value) in table {
                    let place = place.child(key);
                    place.ensure(
                        !key.contains("{{"),
                        "a key is no template",
                        "write its plain name",
                    )?;
                    rendered.insert(key.clone(), self.render_value(key, value, &place)?);
                }
                Ok(Value::Object(rendered))
            }
            other => Ok(other.clone()),
        }
    }

    /// Fills in the axes around GitHub's expressions, which must come out as they went in.
    fn render_text(&mut self, key: &str, text: &str, place: &ConfigPlace) -> Result<String> {
        let expressions = expressions_in_text(text);
        for expression in &expressions {
            rules::job::check_names_no_axis(expression, self.axes, place)?;
        }
        let source = with_placeholders(text);
        let used_names = checked_variable_names(&source, self.axes, place)?;
        for (axis, value) in self.axes {
            if used_names.contains(&template::identifier(axis)) {
                rules::job::check_value_is_not_code(key, axis, value, place)?;
            }
        }
        self.has_read_axis |= !used_names.is_empty();

        let mut rendered = place.check(template::render(&source, self.axes))?;
        let could_forge_placeholder = has_placeholder_character(text)
            || self
                .axes
                .values()
                .any(|value| has_placeholder_character(value));
        place.ensure(
            !rendered.contains("${{") && !could_forge_placeholder,
            "this would become an expression that the config does not spell out",
            "write each `${{ … }}` whole, and keep `${{` out of an axis",
        )?;
        for (index, expression) in expressions.iter().enumerate() {
            rendered = rendered.replace(&placeholder(index), expression);
        }
        Ok(rendered)
    }
}

/// Replaces each `${{ … }}` with a placeholder, numbered from 0.
fn with_placeholders(text: &str) -> String {
    let mut replaced = String::new();
    for (index, between) in GITHUB_EXPRESSION.split(text).enumerate() {
        if index > 0 {
            replaced.push_str(&placeholder(index - 1));
        }
        replaced.push_str(between);
    }
    replaced
}

fn placeholder(index: usize) -> String {
    format!("{PLACEHOLDER_START}{index}{PLACEHOLDER_END}")
}

fn has_placeholder_character(text: &str) -> bool {
    text.contains([PLACEHOLDER_START, PLACEHOLDER_END])
}
