//! The tables and lists that a target's templates read.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

use indexmap::IndexSet;
use minijinja::Value;
use minijinja::value::{Enumerator, Object};

use crate::evidence::record::Record;
use crate::lanes::Lane;
use crate::support::template::{self, Variables, identifier};

/// A table in which both `tools.db_server` and `tools["db-server"]` find a value.
#[derive(Debug)]
pub struct NamedValues(BTreeMap<String, String>);

impl NamedValues {
    pub fn new(variables: &Variables) -> Self {
        let pairs = variables
            .iter()
            .map(|(name, value)| (identifier(name), value.clone()));
        Self(pairs.collect())
    }
}

impl Object for NamedValues {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let value = self.0.get(&identifier(key.as_str()?))?;
        Some(value.as_str().into())
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.0.keys().map(|name| name.as_str().into()).collect())
    }
}

/// The sums over all test reports that the record's steps read. Without any, each is `fallback`.
pub fn test_totals(record: Option<&Record>, fallback: &str) -> Value {
    const NAMES: [&str; 5] = ["passed", "failed", "skipped", "retried", "total"];

    let steps = record.iter().flat_map(|record| &record.steps);
    let reports: Vec<_> = steps.flat_map(|step| &step.tests).collect();
    if reports.is_empty() {
        // A rehearsal's fallback is a number, so that a template can do sums with it.
        let value = fallback.parse::<u64>().map_or(fallback.into(), Value::from);
        return Value::from_pairs(NAMES.map(|name| (name, value.clone())));
    }
    let mut sums = [0_usize; 4];
    for report in reports {
        let counts = [report.passed, report.failed, report.skipped, report.retried];
        for (sum, count) in sums.iter_mut().zip(counts) {
            *sum = sum.saturating_add(count);
        }
    }
    let [passed, failed, skipped, retried] = sums;
    let total = passed.saturating_add(failed).saturating_add(skipped);
    Value::from_pairs(
        NAMES
            .into_iter()
            .zip([passed, failed, skipped, retried, total]),
    )
}

/// Returns the lane's caveats and its record's. A caveat with a variable in it comes only from a
/// record, since its text is not known until the lane has run.
pub fn caveats<'a>(lane: &'a Lane, record: Option<&'a Record>) -> IndexSet<&'a String> {
    let mut caveats: IndexSet<_> = lane
        .settings
        .caveats
        .iter()
        .filter(|text| !template::is_template(text))
        .collect();
    if let Some(record) = record {
        caveats.extend(record.caveats.iter().map(Deref::deref));
    }
    caveats
}

/// Returns the lane's checklist. An item with a variable in it reads as it did when a person went
/// through the list, if one has.
pub fn checklist(lane: &Lane, record: Option<&Record>) -> Vec<String> {
    let attestation = record.and_then(|record| record.attestation.as_ref());
    let mut items = Vec::new();
    for (index, source) in lane.settings.checklist.iter().enumerate() {
        if template::is_template(source)
            && let Some(attestation) = attestation
            && let Some(item) = attestation.items.get(index)
        {
            items.push(item.text.to_string());
        } else {
            let rendered = template::render(source, &lane.template_variables());
            items.push(rendered.unwrap_or_else(|_| source.clone()));
        }
    }
    items
}
