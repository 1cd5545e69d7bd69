//! Finds the variables that a template reads, and refuses those that do not exist.

use std::collections::BTreeSet;

use crate::config::ConfigPlace;
use crate::support::error::{Remedy, Result};
use crate::support::template::{self, Variables};

/// The variables that a template reads. It is an error at `place` if one is not in `variables`.
pub fn checked_variable_names(
    text: &str,
    variables: &Variables,
    place: &ConfigPlace,
) -> Result<BTreeSet<String>> {
    let used = place
        .check(template::names(text))
        .remedy("correct the template; for a plain `{{`, write `{{ '{{' }}`")?;
    if used.is_empty() {
        return Ok(used);
    }
    let known: Vec<_> = variables.keys().map(|name| top_level_name(name)).collect();
    match used.iter().find(|name| !known.contains(name)) {
        None => Ok(used),
        Some(name) if name == "vars" => Err(place
            .error("this reads a variable that `[vars]` does not have")
            .remedy("declare it in the top-level `[vars]`")),
        Some(name) => Err(place.unknown_name("variable", name, known)),
    }
}

/// The name by which a template reaches a variable. For `table.field`, that is the table's.
fn top_level_name(variable: &str) -> String {
    template::identifier(variable.split('.').next().unwrap_or(variable))
}
