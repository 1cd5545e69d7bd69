//! Holds the verdict's pure decisions to the model that `tests/it/model/results` holds the binary to.

#[path = "../../../tests/it/model/results/oracle.rs"]
mod oracle;

use chrono::{DateTime, TimeDelta, Utc};
use serde_json::json;

use super::samples::{recorded, result_with};
use crate::config::{Period, TrialRule};
use crate::evidence::receipt::{Outcome, Trial, Trials};
use crate::evidence::record::{Freshness, Record, Retraction};
use crate::evidence::trust::Signature;
use crate::fingerprint::Fingerprint;
use crate::lanes::Lane;
use crate::redact::Redacted;
use crate::verdict::assessment::Assessment;
use crate::verdict::evidence::WaitingPlace;
use oracle::{Attempt, Ending, Gate, Storage, World, history};

fn fingerprint(content: usize) -> String {
    format!("v1:{content:064}")
}

/// `sample` is any record, and `number` gives the attempt its time and its id.
fn record_of(attempt: &Attempt, number: usize, sample: &Record) -> Record {
    let mut record = sample.clone();
    record.lane = format!("{:?}", attempt.gate);
    record.fingerprint = fingerprint(attempt.content);
    record.finished += TimeDelta::seconds(number as i64);
    record.receipt.id = number.to_string();
    record.experiment = attempt.ending == Ending::Experiment;
    record.outcome = match (attempt.ending, attempt.gate) {
        (Ending::Pass | Ending::Experiment | Ending::DirtyPass, _) => Outcome::Pass,
        (Ending::Fail, _) | (Ending::Killed, Gate::Extra) => Outcome::Fail,
        _ => Outcome::Cancelled,
    };
    if record.outcome == Outcome::Cancelled {
        let failed = Trial {
            outcome: Outcome::Fail,
            reason: None,
            spend: None,
        };
        record.trials = Some(Trials::new(TrialRule { run: 3, pass: 2 }, vec![failed]));
    }
    if attempt.is_retracted {
        let text = Redacted::fixed("false");
        let retraction = Retraction::new(&record, text.clone(), text, record.finished);
        record.signatures.add([Signature {
            path: retraction.path(),
            content: serde_json::to_vec(&retraction).unwrap().into(),
        }]);
    }
    record
}

/// Whether the world is ready at each of these times.
fn is_ready_at(world: &World, sample: &Record, times: [DateTime<Utc>; 2]) -> [bool; 2] {
    let mut committed = Vec::new();
    let mut deleted = Vec::new();
    let mut unrecorded = Vec::new();
    for (number, attempt) in world.attempts.iter().enumerate() {
        let record = record_of(attempt, number, sample);
        match attempt.storage {
            _ if attempt.ending == Ending::DirtyPass => {}
            Storage::Committed(_) => committed.push(record),
            Storage::Deleted => deleted.push(record),
            Storage::Unrecorded => unrecorded.push(record),
            Storage::Lost => {}
        }
    }
    let mut evidence = recorded(committed);
    evidence.add_unrecorded(WaitingPlace::Deleted, deleted);
    evidence.add_unrecorded(WaitingPlace::Receipts, unrecorded);

    let content = Fingerprint {
        v1: fingerprint(world.content),
        missed: String::new(),
    };
    let [live, mut extra] = ["Live", "Extra"].map(|id| Lane {
        id: id.to_owned(),
        ..Lane::default()
    });
    extra.settings.max_age = Some(Period(std::time::Duration::from_secs(3600)));
    times.map(|now| {
        let [live, mut extra] = [&live, &extra].map(|lane| {
            Assessment::new(
                lane,
                Freshness::new(lane, &content, &[], Some(now)),
                &evidence,
            )
        });
        extra.count_if_tried(evidence.records.of_lane("Extra"));
        live.is_met() && extra.is_met()
    })
}

#[test]
fn no_history_loses_a_fail_or_makes_a_false_pass() {
    let histories =
        std::env::var("PRETAG_MODEL_HISTORIES").map_or(200, |count| count.parse().unwrap());
    let sample = result_with(Outcome::Pass, 1, json!({ "steps": [] }));
    let times = [TimeDelta::minutes(5), TimeDelta::days(1)].map(|age| sample.finished + age);
    let mut verdicts = [0, 0];
    for seed in 0..histories {
        let moves = history(seed, 20);
        let mut world = World::default();
        for (index, &next) in moves.iter().enumerate() {
            world.play(next);
            let [now, later] = is_ready_at(&world, &sample, times);
            let played = &moves[..=index];
            assert_ne!(
                world.is_ready(),
                Some(!now),
                "seed {seed}, after {played:#?}"
            );
            assert!(
                now || !later,
                "time made it ready: seed {seed}, after {played:#?}"
            );
            verdicts[usize::from(now)] += 1;
        }
    }
    assert!(
        verdicts.iter().all(|&count| count > histories),
        "one-sided: {verdicts:?}"
    );
}
