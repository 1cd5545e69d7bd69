//! The rules for the keys that shape a lane's job in the generated workflow.
//!
//! Each list of words in this file is one string, with a space between the words.

use serde_json::Value;

use crate::config::{Access, ConfigPlace, LaneSettings};
use crate::support::error::Result;
use crate::support::template::Variables;

pub const CONTAINER_KEYS: &str = "image credentials env ports volumes options";
pub const SERVICE_KEYS: &str = "image credentials env ports volumes options command entrypoint";
const STEP_KEYS: &str =
    "name id if uses with run shell env working-directory continue-on-error timeout-minutes";
/// The keys whose text is read as a script, a command line or a condition.
const CODE_KEYS: &str = "run shell if uses image options command entrypoint script args";
const PERMISSION_SCOPES: &str = "actions artifact-metadata attestations checks contents deployments \
    discussions id-token issues models packages pages pull-requests repository-projects \
    security-events statuses";

pub fn check_setup_step(step: &Value, place: &ConfigPlace) -> Result<()> {
    check_keys(step, STEP_KEYS, place)?;
    place.ensure(
        step["run"].is_string() != step["uses"].is_string(),
        "a step of `setup` has either `run` or `uses`",
        "write it like `{ run = \"make tools\" }`",
    )
}

/// Refuses a key of the table that is not in the list `allowed_keys`.
pub fn check_keys(table: &Value, allowed_keys: &str, place: &ConfigPlace) -> Result<()> {
    let Value::Object(table) = table else {
        return Ok(());
    };
    for key in table.keys() {
        if !is_listed(key, allowed_keys) {
            return Err(place
                .child(key)
                .unknown_name("key", key, allowed_keys.split(' ')));
        }
    }
    Ok(())
}

/// Refuses an empty image, with which GitHub would start the job without its container.
pub fn check_image(container: &Value, place: &ConfigPlace) -> Result<()> {
    let image = container["image"].as_str().unwrap_or_default();
    place.ensure(
        !image.trim().is_empty(),
        "a container needs an image",
        "write it like `{ image = \"postgres:17\" }`",
    )
}

pub fn check_service_name(name: &str, place: &ConfigPlace) -> Result<()> {
    let is_valid = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    place.ensure(
        is_valid,
        &format!("`{name}` cannot be the name of a service"),
        "use ASCII letters, digits, `_` and `-`, starting with a letter",
    )
}

pub fn check_platform_has_containers(
    settings: &LaneSettings,
    gate_place: &ConfigPlace,
) -> Result<()> {
    gate_place.child("platform").ensure(
        matches!(settings.platform.as_deref(), None | Some("linux")),
        "GitHub runs a `container` and `services` only on Linux",
        "give them only to the lanes for Linux, in an override",
    )
}

pub fn check_permission(scope: &str, access: Access, place: &ConfigPlace) -> Result<()> {
    if !is_listed(scope, PERMISSION_SCOPES) {
        return Err(place.unknown_name("permission", scope, PERMISSION_SCOPES.split(' ')));
    }
    let (message, remedy) = match access {
        Access::Read if scope == "id-token" => (
            "`id-token` is `write` or `none`",
            "write `write` to log in to a cloud",
        ),
        Access::None if scope == "contents" => {
            ("a gate's job must read the contents", "remove this")
        }
        Access::Write if scope != "id-token" => (
            "a gate's job runs other people's code, so it gets no write permission but `id-token`",
            "store a token with just the rights that the gate needs, and list it under `secrets`",
        ),
        _ => return Ok(()),
    };
    Err(place.error(message).remedy(remedy))
}

/// Refuses `${{ AXIS }}` and `${{ matrix.AXIS }}`, which are easy to write for `{{ AXIS }}`.
pub fn check_names_no_axis(expression: &str, axes: &Variables, place: &ConfigPlace) -> Result<()> {
    let inner = expression["${{".len()..expression.len() - "}}".len()].trim();
    let axis = inner.strip_prefix("matrix.").unwrap_or(inner);
    place.ensure(
        !axes.contains_key(axis),
        &format!("GitHub knows nothing of the axis `{axis}`"),
        &format!("write `{{{{ {axis} }}}}`, without `$`"),
    )
}

/// Refuses to fill an axis value into a key that holds code, if the value could alter that code.
pub fn check_value_is_not_code(
    key: &str,
    axis: &str,
    value: &str,
    place: &ConfigPlace,
) -> Result<()> {
    let is_harmless = value
        .chars()
        .all(|c| c.is_alphanumeric() || "-_./:@+=,%".contains(c));
    place.ensure(
        is_harmless || !is_listed(key, CODE_KEYS),
        &format!("the value `{value}` of `{axis}` would be code in `{key}`"),
        "hand it over in `env`",
    )
}

fn is_listed(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
