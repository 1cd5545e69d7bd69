//! Turns the claims of a target's lanes into edits of table cells or of JSON values.

use indexmap::IndexMap;

use super::json::JsonAssignment;
use super::order::RowOrder;
use super::setter::{ClaimInContext, SetEntry, Setter};
use super::table::{CellEdit, TableEdit};
use super::template_inputs::{TemplateInputs, jq_variable_names};
use super::templates::{TemplateContext, UNKNOWN};
use crate::lanes::Lane;
use crate::support::error::Result;
use crate::support::template::{self, Syntax, Variables};

/// The edits of one file's tables, by each table's heading and key columns.
pub type TableEdits = IndexMap<(Option<String>, Vec<String>), TableEdit>;

impl Setter<'_, '_> {
    /// Adds the cells that a `table` target wants written.
    pub fn add_cells(&self, tables: &mut TableEdits) -> Result<()> {
        for lane in &self.placement.lanes {
            for entry in &self.entries {
                for claim in self.claims(lane, entry)? {
                    self.add_cell(tables, lane, entry, claim)?;
                }
            }
        }
        Ok(())
    }

    fn add_cell(
        &self,
        tables: &mut TableEdits,
        lane: &Lane,
        entry: &SetEntry,
        ClaimInContext { claim, context }: ClaimInContext,
    ) -> Result<()> {
        let target = &self.placement.target;
        let heading = match &target.heading {
            Some(source) => Some(self.render("heading", source, &context)?),
            None => None,
        };
        let key_columns = self.render_row(target.row.keys(), &context)?;
        let cell = CellEdit {
            row: self.render_row(target.row.values(), &context)?,
            column: self.render("set", entry.key, &context)?,
            is_column_literal: !template::is_template(entry.key),
            is_column_versioned: self.is_versioned(lane, &entry.key_inputs),
            claim,
        };

        let is_table_known = self.is_known(lane, &self.heading_inputs, &context)
            && self.is_known(lane, &self.key_column_inputs, &context);
        // A heading such as `{{ tools.claude }}` means nothing until the lane has run.
        let awaits_run = cell.claim.text.is_none()
            && heading.as_ref().is_some_and(|text| text.contains(UNKNOWN));
        if !is_table_known || awaits_run {
            return Ok(());
        }
        // The table is looked up even if the cell is not known, so that a rehearsal checks it.
        let table = tables
            .entry((heading.clone(), key_columns.clone()))
            .or_insert_with(|| TableEdit {
                heading,
                key_columns,
                cells: Vec::new(),
                add_rows: target.add_rows.unwrap_or_default(),
                row_order: self.row_order(),
                add_columns: target.add_columns.unwrap_or(true),
                hand_kept: target.hand_kept,
            });
        let mut cell_inputs = self.row_inputs.iter().chain([&entry.key_inputs]);
        if cell_inputs.all(|inputs| self.is_known(lane, inputs, &context)) {
            table.cells.push(cell);
        }
        Ok(())
    }

    fn render(&self, key: &str, source: &str, context: &TemplateContext) -> Result<String> {
        Ok(self.templates.render(key, source, context)?.into_inner())
    }

    fn render_row<'t>(
        &self,
        sources: impl Iterator<Item = &'t String>,
        context: &TemplateContext,
    ) -> Result<Vec<String>> {
        sources
            .map(|source| self.render("row", source, context))
            .collect()
    }

    fn row_order(&self) -> RowOrder {
        let versioned_keys: Vec<_> = self
            .row_inputs
            .iter()
            .map(|inputs| self.is_versioned_for_any_lane(inputs))
            .collect();
        let mut other_inputs = self
            .entries
            .iter()
            .map(|entry| &entry.key_inputs)
            .chain([&self.heading_inputs, &self.file_inputs]);
        if versioned_keys.contains(&true)
            || other_inputs.any(|inputs| self.is_versioned_for_any_lane(inputs))
        {
            return RowOrder::Sorted { versioned_keys };
        }
        match self
            .row_inputs
            .iter()
            .position(|inputs| self.names_vars_for_any_lane(inputs))
        {
            Some(key) => RowOrder::AsFound { key },
            None => RowOrder::AsAdded,
        }
    }

    fn is_versioned_for_any_lane(&self, inputs: &TemplateInputs) -> bool {
        self.placement
            .lanes
            .iter()
            .any(|lane| self.is_versioned(lane, inputs))
    }

    fn names_vars_for_any_lane(&self, inputs: &TemplateInputs) -> bool {
        let vars = &self.data.vars;
        self.placement
            .lanes
            .iter()
            .any(|lane| !inputs.named_vars(lane, vars).is_empty())
    }

    /// Adds the values that a `json` target wants written.
    pub fn add_assignments(&self, assignments: &mut Vec<JsonAssignment>) -> Result<()> {
        for lane in &self.placement.lanes {
            for entry in &self.entries {
                let place = self.placement.place.child("set").child(entry.key);
                for ClaimInContext { claim, context } in self.claims(lane, entry)? {
                    let filter = Syntax::Jq.render(entry.key, &as_strings(&context));
                    let is_known = self.is_known(lane, &entry.key_inputs, &context);
                    assignments.push(JsonAssignment {
                        filter: place.check(filter)?,
                        variables: jq_variables(entry.key, &context),
                        claim: if is_known { Some(claim) } else { None },
                        is_versioned: self.is_versioned(lane, &entry.key_inputs),
                    });
                }
            }
        }
        Ok(())
    }
}

/// Returns the value of each `$name` in a jq path that the context has a string for.
fn jq_variables(path: &str, context: &TemplateContext) -> Variables {
    jq_variable_names(path)
        .filter_map(|name| Some((name.to_owned(), context.get(name)?.as_str()?.to_owned())))
        .collect()
}

/// Returns what the template of a jq path sees: the context's strings, and the fields of its tables
/// as `table.field`.
fn as_strings(context: &TemplateContext) -> Variables {
    let mut strings = Variables::new();
    for (name, value) in context {
        if let Some(text) = value.as_str() {
            strings.insert(name.clone(), text.to_owned());
        }
        let Some(fields) = value.as_object().and_then(|table| table.try_iter_pairs()) else {
            continue;
        };
        for (field, value) in fields {
            if let Some(field) = field.as_str() {
                strings.insert(format!("{name}.{field}"), value.to_string());
            }
        }
    }
    strings
}
