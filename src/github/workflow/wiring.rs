//! Digests everything about the jobs that a workflow file fixes.
//!
//! The workflow hands this digest to its `plan` step, which so notices a config that the workflow
//! no longer fits. Users' files hold it, so it must come out the same in every release.

use serde_json::{Value, json};

use super::jobs::WorkflowJobs;
use crate::evidence::receipt::digest;
use crate::lanes::JobKeys;

impl WorkflowJobs {
    /// The wiring digest. It has a second part only if the config uses a feature which the first
    /// part does not cover.
    pub fn wiring_digest(&self) -> String {
        let basic = self.basic_digest();
        if self.use_only_basic_features() {
            format!("{basic:.16}")
        } else {
            format!("{basic:.16}-{:.8}", self.extended_digest())
        }
    }

    fn use_only_basic_features(&self) -> bool {
        self.signing.is_none()
            && !self.has_producers
            && !self.take_turns()
            && !self.tests_releases
            && !self.keeps_issues
            && self
                .gate_jobs
                .iter()
                .all(|job| job.placement.keys == JobKeys::default())
    }

    fn basic_digest(&self) -> String {
        let jobs: Value = self
            .gate_jobs
            .iter()
            .map(|job| {
                let placement = &job.placement;
                json!([
                    job.id,
                    placement.secrets,
                    placement.runs_on,
                    placement.environment,
                    placement.max_parallel,
                    placement.attended,
                    job.needs,
                    job.timeout_minutes
                ])
            })
            .collect();
        digest(jobs.to_string().as_bytes())
    }

    fn extended_digest(&self) -> String {
        let mut features: Value = self
            .gate_jobs
            .iter()
            .map(|job| json!([job.placement.keys, job.is_exclusive, job.rotating]))
            .collect();
        if let Some(signing) = &self.signing {
            features = json!([features, signing]);
        }
        if self.has_producers {
            features = json!([features, "produces"]);
        }
        if self.tests_releases || self.keeps_issues {
            features = json!([features, self.tests_releases, self.keeps_issues]);
        }
        features.sort_all_objects();
        digest(features.to_string().as_bytes())
    }
}
