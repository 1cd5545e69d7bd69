//! The tables of values that a target's templates read fields from.

use std::collections::BTreeMap;
use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Enumerator, Object};

use crate::evidence::record::Record;
use crate::support::template::{Variables, identifier};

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
