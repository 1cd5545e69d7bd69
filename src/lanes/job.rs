//! What a lane asks of its job in the generated workflow, with its axes filled in.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::config::{Access, Fragment, Place, Settings};
use crate::support::environment::variable;
use crate::support::error::Result;
use crate::support::template::{self, Variables};

/// Where a generated job says which values it was generated from.
pub const JOB_VARIABLE: &str = "PRETAG_JOB";

const SCOPES: &str = "actions artifact-metadata attestations checks contents deployments discussions \
    id-token issues models packages pages pull-requests repository-projects security-events statuses";
const CONTAINER_KEYS: &str = "image credentials env ports volumes options";
const SERVICE_KEYS: &str = "image credentials env ports volumes options command entrypoint";
const STEP_KEYS: &str =
    "name id if uses with run shell env working-directory continue-on-error timeout-minutes";
/// The keys whose text is read as a script, a command line or a condition.
const CODE_KEYS: &str = "run shell if uses image options command entrypoint script args";

/// GitHub's `${{ … }}`, which does not end inside one of its own strings.
static EXPRESSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)\$\{\{(?:'[^']*'|[^'])*?\}\}").expect("a valid pattern"));

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize)]
pub struct JobKeys {
    pub permissions: BTreeMap<String, Access>,
    pub container: Option<Value>,
    pub services: BTreeMap<String, Value>,
    pub setup: Vec<Value>,
    setup_reads_axis: bool,
}

impl JobKeys {
    /// `names` lists the variables that a template reads, and refuses one that is not an axis.
    pub(super) fn new(
        settings: &Settings,
        axes: &Variables,
        place: &Place,
        names: fn(&str, &Variables, &Place) -> Result<BTreeSet<String>>,
    ) -> Result<Self> {
        let mut filler = Filler {
            axes,
            names,
            has_read: false,
        };
        let mut keys = Self::default();
        for (index, Fragment(step)) in settings.setup.iter().enumerate() {
            let place = place.child("setup").child(&index.to_string());
            known_keys(step, STEP_KEYS, &place)?;
            place.requires(
                step["run"].is_string() != step["uses"].is_string(),
                "a step of `setup` has either `run` or `uses`",
                "write it like `{ run = \"make tools\" }`",
            )?;
            keys.setup.push(filler.value("", step, &place)?);
        }
        keys.setup_reads_axis = filler.has_read;
        if let Some(container) = &settings.container {
            keys.container =
                Some(filler.container(container, CONTAINER_KEYS, &place.child("container"))?);
        }
        for (name, service) in &settings.services {
            let place = place.child("services").child(name);
            place.requires(
                name.starts_with(|c: char| c.is_ascii_alphabetic())
                    && name
                        .chars()
                        .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)),
                &format!("`{name}` cannot be the name of a service"),
                "use ASCII letters, digits, `_` and `-`, starting with a letter",
            )?;
            keys.services.insert(
                name.clone(),
                filler.container(service, SERVICE_KEYS, &place)?,
            );
        }
        place.child("platform").requires(
            !keys.has_containers()
                || settings
                    .platform
                    .as_deref()
                    .is_none_or(|name| name == "linux"),
            "GitHub runs a `container` and `services` only on Linux",
            "give them only to the lanes for Linux, in an override",
        )?;
        for (scope, access) in &settings.permissions {
            permission(scope, *access, &place.child("permissions").child(scope))?;
            keys.permissions.insert(scope.clone(), *access);
        }
        keys.permissions.remove("contents");
        Ok(keys)
    }

    fn has_containers(&self) -> bool {
        self.container.is_some() || !self.services.is_empty()
    }

    /// A digest of the values that a result of the lane speaks for, and that only its job provides.
    pub fn mark(&self) -> Option<String> {
        let setup = self.setup_reads_axis.then_some(&self.setup);
        (self.has_containers() || setup.is_some()).then(|| {
            let values = canonical(&json!([self.container, self.services, setup]));
            format!("{:.16x}", Sha256::digest(values))
        })
    }

    /// Why the lane cannot run here, if that is so.
    pub fn obstacle(&self) -> Option<String> {
        let wanted = self.mark()?;
        let found = variable(JOB_VARIABLE);
        let key = match (&self.container, self.services.is_empty()) {
            (Some(_), _) => "container",
            (_, false) => "services",
            _ => "setup",
        };
        match found {
            Some(found) if found == wanted => None,
            Some(_) => Some(format!(
                "this job was generated from other values than the lane's `{key}`; run `pretag workflow` at the tested commit"
            )),
            None => Some(format!(
                "only its job in the generated workflow has the lane's `{key}`; start that with `pretag dispatch`"
            )),
        }
    }

    /// The container and each service, as the fingerprint covers them.
    pub fn definition(&self) -> (Option<String>, BTreeMap<&String, String>) {
        let services = self.services.iter();
        (
            self.container.as_ref().map(canonical),
            services.map(|(name, it)| (name, canonical(it))).collect(),
        )
    }
}

/// Every `${{ … }}` in these values.
pub fn expressions_in(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => EXPRESSION.find_iter(text).map(|it| it.as_str()).collect(),
        Value::Array(items) => items.iter().flat_map(expressions_in).collect(),
        Value::Object(table) => table.values().flat_map(expressions_in).collect(),
        _ => Vec::new(),
    }
}

fn canonical(value: &Value) -> String {
    let mut value = value.clone();
    value.sort_all_objects();
    value.to_string()
}

fn permission(scope: &str, access: Access, place: &Place) -> Result<()> {
    known("permission", scope, SCOPES, place)?;
    let (cause, remedy) = match (scope, access) {
        ("id-token", Access::Read) => (
            "`id-token` is `write` or `none`",
            "write `write` to log in to a cloud",
        ),
        ("contents", Access::None) => ("a gate's job must read the contents", "remove this"),
        (scope, Access::Write) if scope != "id-token" => (
            "a gate's job runs other people's code, so it gets no write permission but `id-token`",
            "store a token with just the rights that the gate needs, and list it under `secrets`",
        ),
        _ => return Ok(()),
    };
    Err(place.error(cause).remedy(remedy))
}

fn known(what: &str, name: &str, words: &str, place: &Place) -> Result<()> {
    if words.split(' ').any(|word| word == name) {
        Ok(())
    } else {
        Err(place.unknown(
            what,
            name,
            &words.split(' ').map(String::from).collect::<Vec<_>>(),
        ))
    }
}

fn known_keys(table: &Value, words: &str, place: &Place) -> Result<()> {
    let mut keys = table.as_object().into_iter().flat_map(|table| table.keys());
    keys.try_for_each(|key| known("key", key, words, &place.child(key)))
}

struct Filler<'a> {
    axes: &'a Variables,
    names: fn(&str, &Variables, &Place) -> Result<BTreeSet<String>>,
    has_read: bool,
}

impl Filler<'_> {
    /// In its long form, so that both spellings have one fingerprint.
    fn container(
        &mut self,
        Fragment(written): &Fragment,
        keys: &str,
        place: &Place,
    ) -> Result<Value> {
        let table = match written {
            Value::String(image) => json!({ "image": image }),
            table => table.clone(),
        };
        known_keys(&table, keys, place)?;
        let table = self.value("", &table, place)?;
        // GitHub starts the job without a container whose image is empty.
        place.requires(
            table["image"]
                .as_str()
                .is_some_and(|image| !image.trim().is_empty()),
            "a container needs an image",
            "write it like `{ image = \"postgres:17\" }`",
        )?;
        Ok(table)
    }

    fn value(&mut self, key: &str, value: &Value, place: &Place) -> Result<Value> {
        match value {
            Value::String(text) => self.text(key, text, place).map(Value::from),
            Value::Array(items) => items
                .iter()
                .map(|item| self.value(key, item, place))
                .collect(),
            Value::Object(table) => {
                let pairs = table.iter().map(|(key, value)| {
                    let place = place.child(key);
                    place.requires(
                        !key.contains("{{"),
                        "a key is no template",
                        "write its plain name",
                    )?;
                    Ok((key, self.value(key, value, &place)?))
                });
                pairs.collect()
            }
            other => Ok(other.clone()),
        }
    }

    /// Fills in the axes around the expressions, which must come out as they went in.
    fn text(&mut self, key: &str, text: &str, place: &Place) -> Result<String> {
        let written: Vec<_> = EXPRESSION.find_iter(text).map(|it| it.as_str()).collect();
        for expression in &written {
            let inner = expression[3..expression.len() - 2].trim();
            let axis = inner.strip_prefix("matrix.").unwrap_or(inner);
            place.requires(
                !self.axes.contains_key(axis),
                &format!("GitHub knows nothing of the axis `{axis}`"),
                &format!("write `{{{{ {axis} }}}}`, without `$`"),
            )?;
        }
        // Characters for private use stand in for them while the template is filled.
        let stand_in = |index: usize| format!("\u{e000}{index}\u{e001}");
        let mut indexes = 0..;
        let source = EXPRESSION.replace_all(text, |_: &regex::Captures| {
            stand_in(indexes.next().unwrap_or_default())
        });
        let read = (self.names)(&source, self.axes, place)?;
        self.has_read |= !read.is_empty();
        let is_code = CODE_KEYS.split(' ').any(|word| word == key);
        let is_plain = |c: char| c.is_alphanumeric() || "-_./:@+=,%".contains(c);
        for (axis, value) in self
            .axes
            .iter()
            .filter(|(axis, _)| read.contains(&template::identifier(axis)))
        {
            place.requires(
                !is_code || value.chars().all(is_plain),
                &format!("the value `{value}` of `{axis}` would be code in `{key}`"),
                "hand it over in `env`",
            )?;
        }
        let filled = place.accepts(template::render(&source, self.axes))?;
        let has_stand_in = |text: &str| text.contains(['\u{e000}', '\u{e001}']);
        place.requires(
            !filled.contains("${{")
                && !has_stand_in(text)
                && !self.axes.values().any(|value| has_stand_in(value)),
            "this would become an expression that the config does not spell out",
            "write each `${{ … }}` whole, and keep `${{` out of an axis",
        )?;
        let expressions = written.iter().enumerate();
        Ok(expressions.fold(filled, |text, (index, expression)| {
            text.replace(&stand_in(index), expression)
        }))
    }
}
