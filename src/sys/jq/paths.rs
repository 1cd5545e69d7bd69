//! Asks jq which values of a document some expressions select.

use serde_json::Value;

use super::query::JqQuery;
use crate::support::template::Variables;

/// Expressions share a process because starting one is slow. The cap keeps a large batch within
/// the process's limits on time and stack.
const EXPRESSIONS_PER_PROCESS: usize = 200;

/// The keys and indexes that lead from the root of a JSON document to one value.
pub type ValuePath = Vec<Value>;

/// Returns the jq text that defines `$name` for the expression that follows it.
pub fn binding(name: &str, value: &str) -> String {
    format!("{} as ${name} | ", Value::from(value))
}

/// Evaluates expressions of the form `[path(…)]`, and returns the paths of each, in order.
/// An error in one expression fails them all.
pub fn find_paths(expressions: &[&str], document: &str) -> Result<Vec<Vec<ValuePath>>, String> {
    let mut paths = Vec::new();
    for batch in expressions.chunks(EXPRESSIONS_PER_PROCESS) {
        let query = JqQuery {
            filter: batch.join(", "),
            variables: Variables::new(),
            slurp: false,
        };
        for output in query.run(document.as_bytes())? {
            paths.push(serde_json::from_value(output).unwrap_or_default());
        }
    }
    Ok(paths)
}
