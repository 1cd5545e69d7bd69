//! Builds the lane and the results that the tests judge.

use serde_json::{Value, json};

use crate::config::{Policy, Track};
use crate::evidence::receipt::Outcome;
use crate::evidence::record::{Freshness, Record};
use crate::fingerprint::Fingerprint;
use crate::lanes::Lane;
use crate::verdict::assessment::Assessment;
use crate::verdict::evidence::Evidence;

const RECORD: &str = include_str!(
    "../../../fixtures/formats/v1/records/direct-one-20250304T100009Z-3a3c084a1127881c.json"
);

/// The fingerprint of the lane as it is now.
fn present_content() -> String {
    format!("v1:{}", "a".repeat(64))
}

/// The fields of a result that tested what the lane no longer is.
pub fn other_content() -> Value {
    json!({ "fingerprint": format!("v1:{}", "b".repeat(64)) })
}

/// The lane `live`, which tracks the minor versions of the tool `cli`.
pub fn lane(policy: Policy) -> Lane {
    let mut lane = Lane {
        id: "live".to_owned(),
        tracked_tools: vec![("cli".to_owned(), Track::Minor)],
        ..Lane::default()
    };
    lane.settings.policy = Some(policy);
    lane
}

/// A fresh result of `live` without a tool version, from this day of January 2025.
pub fn result(outcome: Outcome, day: u32) -> Record {
    result_with(outcome, day, json!({}))
}

/// Like [`result`], with these fields of the record replaced.
pub fn result_with(outcome: Outcome, day: u32, fields: Value) -> Record {
    let reason = match outcome {
        Outcome::Pass => Value::Null,
        _ => json!({ "kind": "exit", "message": "it broke", "step": "call" }),
    };
    let defaults = json!({
        "lane": "live",
        "outcome": outcome,
        "reason": reason,
        "fingerprint": present_content(),
        "finished": format!("2025-01-{day:02}T00:00:00Z"),
        "by": "ada",
        "tools": {},
        "set": {},
        "workflow": null,
        "receipt": { "id": format!("{day:012}"), "sha256": "" },
    });
    let mut record: Value = serde_json::from_str(RECORD).unwrap();
    for replacements in [defaults, fields] {
        for (name, value) in replacements.as_object().unwrap() {
            record[name] = value.clone();
        }
    }
    serde_json::from_value(record).unwrap()
}

pub fn recorded(records: impl IntoIterator<Item = Record>) -> Evidence {
    Evidence::new(records.into_iter().collect(), Vec::new())
}

pub fn assess<'a>(lane: &'a Lane, evidence: &'a Evidence) -> Assessment<'a> {
    let fingerprint = Fingerprint {
        v1: present_content(),
        missed: String::new(),
    };
    Assessment::new(
        lane,
        Freshness::new(lane, &fingerprint, &[], None),
        evidence,
    )
}
