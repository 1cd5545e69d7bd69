//! Copies the keys of a shared step from `[steps]` into each step that names it with `use`.
//!
//! This works on the TOML itself, not on a `Config`. There, a key that is set to its default still
//! differs from one that is absent, and each value keeps its span for errors.

use std::ops::Range;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::suggest_spelling;

/// The longest chain of steps that use one another.
const DEPTH_LIMIT: usize = 20;
/// The most bytes to copy in all, since a small config could otherwise fill the memory.
const SIZE_LIMIT: usize = 64 << 20;

/// A `use` that cannot be filled in.
pub struct UseError {
    pub span: Range<usize>,
    pub message: String,
    pub remedy: String,
}

/// Fills in every `use`. A value of the wrong type is skipped, and serde refuses it afterwards.
pub fn expand(root: &mut DeTable) -> Result<(), UseError> {
    let shared = match root.get("steps").map(Spanned::get_ref) {
        Some(DeValue::Table(steps)) => steps.clone(),
        _ => DeTable::default(),
    };
    let mut bytes_left = SIZE_LIMIT;
    // Filling in a copy of each shared step finds the mistakes in those that no gate uses yet.
    for step in shared.values() {
        expand_step(&mut step.clone(), &shared, &mut bytes_left)?;
    }
    let Some(DeValue::Table(gates)) = root.get_mut("gates").map(Spanned::get_mut) else {
        return Ok(());
    };
    for (_, gate) in gates.iter_mut() {
        if let DeValue::Table(gate) = gate.get_mut()
            && let Some(DeValue::Array(steps)) = gate.get_mut("steps").map(Spanned::get_mut)
        {
            for step in steps.iter_mut() {
                expand_step(step, &shared, &mut bytes_left)?;
            }
        }
    }
    Ok(())
}

/// Follows the step's chain of `use`, and adds each key that the step does not have yet.
fn expand_step<'i>(
    step: &mut Spanned<DeValue<'i>>,
    shared: &DeTable<'i>,
    bytes_left: &mut usize,
) -> Result<(), UseError> {
    let DeValue::Table(keys) = step.get_mut() else {
        return Ok(());
    };
    let mut next_use = keys.get("use").cloned();
    let mut chain = Vec::new();
    while let Some(used) = next_use
        && let Some(name) = used.get_ref().as_str()
    {
        let is_circle = chain.iter().any(|earlier| earlier == name);
        chain.push(name.to_owned());
        if is_circle {
            return Err(UseError::circle(used.span(), &chain));
        }
        let Some(definition) = shared.get(name) else {
            return Err(UseError::unknown_step(used.span(), name, shared));
        };
        *bytes_left = bytes_left.saturating_sub(size_in_memory(definition));
        if chain.len() > DEPTH_LIMIT || *bytes_left == 0 {
            return Err(UseError::past_limit(used.span()));
        }
        if let DeValue::Table(shared_keys) = definition.get_ref() {
            for (key, value) in shared_keys {
                keys.entry(key.clone()).or_insert_with(|| value.clone());
            }
        }
        next_use = definition.get_ref().get("use").cloned();
    }
    Ok(())
}

fn size_in_memory(value: &Spanned<DeValue>) -> usize {
    let content = match value.get_ref() {
        DeValue::String(text) => text.len(),
        DeValue::Array(items) => items.iter().map(size_in_memory).sum(),
        DeValue::Table(keys) => keys
            .iter()
            .map(|(key, value)| key.get_ref().len() + size_in_memory(value))
            .sum(),
        _ => 0,
    };
    size_of::<DeValue>() + content
}

impl UseError {
    fn circle(span: Range<usize>, chain: &[String]) -> Self {
        Self {
            span,
            message: format!("`use` goes in a circle: {}", chain.join(" → ")),
            remedy: "remove one `use`".to_owned(),
        }
    }

    fn unknown_step(span: Range<usize>, name: &str, shared: &DeTable) -> Self {
        let known: Vec<&str> = shared.keys().map(|key| key.get_ref().as_ref()).collect();
        let remedy = if known.is_empty() {
            format!("define it as `[steps.{name}]`")
        } else {
            suggest_spelling(name, &known)
        };
        Self {
            span,
            message: format!("unknown step `{name}`"),
            remedy,
        }
    }

    fn past_limit(span: Range<usize>) -> Self {
        Self {
            span,
            message: format!(
                "`use` goes deeper than {DEPTH_LIMIT} steps, or copies more than {} MiB",
                SIZE_LIMIT >> 20
            ),
            remedy: "use fewer shared steps, and move long scripts into files".to_owned(),
        }
    }
}
