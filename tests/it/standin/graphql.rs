//! The two mutations that pretag sends.

use serde_json::{Value, json};

use super::state::{Answer, Call, State};

impl State {
    pub(super) fn graphql(&mut self, call: &Call) -> Answer {
        let input = &call.body["variables"]["input"];
        let (field, done) = if call.body["query"].as_str().unwrap().contains("updateRefs(") {
            ("updateRefs", self.update_refs(&input["refUpdates"][0]))
        } else {
            ("enablePullRequestAutoMerge", self.enable_auto_merge(input))
        };
        let body = match done {
            Ok(()) => json!({"data": {field: {"clientMutationId": null}}}),
            Err(message) => json!({"data": {field: null}, "errors": [{"message": message}]}),
        };
        Answer::new(200, body)
    }

    fn update_refs(&self, update: &Value) -> Result<(), String> {
        if self.forbids_force {
            return Err("Cannot force-push to this branch".into());
        }
        let [name, new, old] =
            ["name", "afterOid", "beforeOid"].map(|it| update[it].as_str().unwrap());
        self.git(&["update-ref", name, new, old]).map(drop)
    }

    fn enable_auto_merge(&mut self, input: &Value) -> Result<(), String> {
        let method = input["mergeMethod"].as_str().unwrap();
        let mut pulls = self.pulls.iter_mut();
        let pull = pulls.find(|pull| input["pullRequestId"] == format!("P{}", pull.number));
        let pull = pull.ok_or("Could not resolve to a node")?;
        if self.auto_merges.is_empty() {
            return Err("Auto merge is not allowed for this repository".into());
        }
        if !self.auto_merges.contains(&method) {
            return Err(format!(
                "Merge method {} merging is not allowed",
                method.to_lowercase()
            ));
        }
        pull.auto_merge = Some(method.to_owned());
        Ok(())
    }
}
