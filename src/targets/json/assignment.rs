//! Finds the values that a `json` target's paths select, and decides the text of each.

use indexmap::IndexMap;
use jsonc_parser::ast::Value as Node;
use serde_json::Value;

use super::editor::JsonEditor;
use crate::regions::parse_json;
use crate::support::error::{Error, Result};
use crate::support::template::Variables;
use crate::sys::jq::{self, ValuePath};
use crate::targets::claim::{Claim, winning_text};
use crate::targets::page::Page;

/// What one lane wants written at one jq path.
pub struct JsonAssignment {
    pub filter: String,
    /// The values of the `$names` in the filter.
    pub variables: Variables,
    /// Without a claim, the filter is only checked to compile.
    pub claim: Option<Claim>,
    /// Whether the path is that of one release or upstream version.
    pub is_versioned: bool,
}

impl JsonAssignment {
    /// Returns the jq expression that lists the selected paths.
    fn expression(&self) -> String {
        let bindings: String = self
            .variables
            .iter()
            .map(|(name, value)| jq::binding(name, value))
            .collect();
        // The newline ends any comment in the filter.
        let paths = format!("[path({}\n)]", self.filter);
        match self.claim {
            Some(_) => format!("({bindings}{paths})"),
            None => format!("({bindings}if false then {paths} else [] end)"),
        }
    }

    fn describe(&self) -> String {
        let mut description = format!("`{}`", self.filter);
        for (name, value) in &self.variables {
            description += &format!(" with ${name} = {value:?}");
        }
        description
    }
}

/// Writes the assignments into the page.
pub fn apply(page: &mut Page, assignments: &[JsonAssignment]) -> Result<()> {
    let root = parse_json(&page.text).map_err(|error| {
        page.error(error.offset, format!("not JSON: {}", error.message))
            .remedy("correct the file: it must hold one JSON value")
    })?;
    let mut editor = JsonEditor::new(page);
    editor.sorts_new_keys = assignments.iter().any(|assignment| assignment.is_versioned);
    for (path, claims) in claims_by_path(page, &root, assignments)? {
        let Some(text) = winning_text(&claims) else {
            continue;
        };
        if let Err(error) = editor.set(&root, &path, text) {
            let message = format!("cannot set {}: {}", Value::from(path), error.reason);
            return Err(page
                .error(error.offset, message)
                .remedy("make the path name one string, number, boolean or new key"));
        }
    }
    page.text = editor.finish();
    Ok(())
}

/// Asks jq what each assignment selects, and groups the claims by the value that they are for.
fn claims_by_path<'a>(
    page: &Page,
    root: &Node,
    assignments: &'a [JsonAssignment],
) -> Result<IndexMap<ValuePath, Vec<&'a Claim>>> {
    let mut by_expression: IndexMap<String, Vec<&JsonAssignment>> = IndexMap::new();
    for assignment in assignments {
        by_expression
            .entry(assignment.expression())
            .or_default()
            .push(assignment);
    }
    let expressions: Vec<_> = by_expression.keys().map(String::as_str).collect();
    let document = Value::from(root.clone()).to_string();
    let answers = jq::find_paths(&expressions, &document).map_err(|message| {
        Error::usage(message).at(page.path).remedy(
            "each key of `set` is a jq path, such as `.rows[] | select(.id == $id) | .status`",
        )
    })?;

    let mut answers = answers.into_iter();
    let mut by_path: IndexMap<ValuePath, Vec<&Claim>> = IndexMap::new();
    for group in by_expression.values() {
        let paths = answers.next().unwrap_or_default();
        let claims: Vec<_> = group
            .iter()
            .filter_map(|assignment| assignment.claim.as_ref())
            .collect();
        if paths.is_empty() && claims.iter().any(|claim| claim.text.is_some()) {
            return Err(
                Error::usage(format!("{} selects nothing", group[0].describe()))
                    .at(page.path)
                    .remedy(
                        "add that entry to the file, or narrow the target with `gates` or `where`",
                    ),
            );
        }
        for path in paths {
            by_path.entry(path).or_default().extend(&claims);
        }
    }
    Ok(by_path)
}
