//! Fills in `use` from `[steps]`. It works on the TOML itself, where a key that is set to its
//! default still differs from one that is absent, and where each value keeps its place.

use std::ops::Range;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::nearest;

const DEPTH_LIMIT: usize = 20;
const SIZE_LIMIT: usize = 64 << 20;

pub struct Mistake {
    pub span: Range<usize>,
    pub message: String,
    pub remedy: String,
}

pub fn expand(root: &mut DeTable) -> Result<(), Mistake> {
    let shared = root
        .get("steps")
        .and_then(|steps| steps.get_ref().as_table());
    let shared = shared.cloned().unwrap_or_default();
    let mut room = SIZE_LIMIT;
    // Also those that no gate uses yet.
    for step in shared.values() {
        fill(&mut step.clone(), &shared, &mut room)?;
    }
    let Some(DeValue::Table(gates)) = root.get_mut("gates").map(Spanned::get_mut) else {
        return Ok(());
    };
    for (_, gate) in gates.iter_mut() {
        if let DeValue::Table(gate) = gate.get_mut()
            && let Some(DeValue::Array(steps)) = gate.get_mut("steps").map(Spanned::get_mut)
        {
            steps
                .iter_mut()
                .try_for_each(|step| fill(step, &shared, &mut room))?;
        }
    }
    Ok(())
}

/// A value of the wrong type is left for the typed reading to refuse.
fn fill<'i>(
    step: &mut Spanned<DeValue<'i>>,
    shared: &DeTable<'i>,
    room: &mut usize,
) -> Result<(), Mistake> {
    let DeValue::Table(keys) = step.get_mut() else {
        return Ok(());
    };
    let mut next = keys.get("use").cloned();
    let mut chain = Vec::new();
    while let Some(used) = next
        && let Some(name) = used.get_ref().as_str()
    {
        let refuse = |message: String, remedy: &str| Mistake {
            span: used.span(),
            message,
            remedy: remedy.to_owned(),
        };
        let is_circle = chain.iter().any(|earlier| earlier == name);
        chain.push(name.to_owned());
        if is_circle {
            let circle = format!("`use` goes in a circle: {}", chain.join(" → "));
            return Err(refuse(circle, "remove one `use`"));
        }
        let Some(definition) = shared.get(name) else {
            let known: Vec<_> = shared.keys().map(|key| &**key.get_ref()).collect();
            let remedy = if known.is_empty() {
                format!("define it as `[steps.{name}]`")
            } else {
                nearest(name, &known)
            };
            return Err(refuse(format!("unknown step `{name}`"), &remedy));
        };
        *room = room.saturating_sub(size(definition));
        if chain.len() > DEPTH_LIMIT || *room == 0 {
            let limit = format!(
                "`use` goes deeper than {DEPTH_LIMIT} steps, or copies more than {} MiB",
                SIZE_LIMIT >> 20
            );
            return Err(refuse(
                limit,
                "use fewer shared steps, and move long scripts into files",
            ));
        }
        for (key, value) in definition.get_ref().as_table().into_iter().flatten() {
            keys.entry(key.clone()).or_insert_with(|| value.clone());
        }
        next = definition.get_ref().get("use").cloned();
    }
    Ok(())
}

fn size(value: &Spanned<DeValue>) -> usize {
    size_of::<DeValue>()
        + match value.get_ref() {
            DeValue::String(text) => text.len(),
            DeValue::Array(items) => items.iter().map(size).sum(),
            DeValue::Table(keys) => keys
                .iter()
                .map(|(key, value)| key.get_ref().len() + size(value))
                .sum(),
            _ => 0,
        }
}
