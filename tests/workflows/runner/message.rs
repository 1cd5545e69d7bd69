//! Writes a job of a workflow, as GitHub's parser read it, in the form in which a runner gets it.

use serde_json::{Value, json};

use crate::standin::TOKEN;

/// `contexts` holds the values that expressions can read, by the context's name.
pub fn job_message(
    workflow: &Value,
    id: &str,
    contexts: &Value,
    secrets: &[(String, String)],
    service: &str,
) -> Value {
    let job = &workflow["jobs"][id];
    let mut variables = json!({
        "system.github.job": { "value": id },
        "system.github.launch_endpoint": { "value": service },
        "system.github.results_endpoint": { "value": service },
        "system.github.token": { "value": TOKEN, "isSecret": true },
        "DistributedTask.NewActionMetadata": { "value": "true" },
    });
    for (name, value) in secrets {
        variables[name] = json!({ "value": value, "isSecret": true });
    }
    let steps: Vec<_> = job["steps"]
        .as_array()
        .unwrap()
        .iter()
        .enumerate()
        .map(step)
        .collect();
    let mut context_data = json!({});
    for (name, value) in contexts.as_object().unwrap() {
        context_data[name] = context_value(value);
    }
    let connection = json!({
        "name": "SystemVssConnection",
        "url": service,
        "authorization": { "scheme": "OAuth", "parameters": { "AccessToken": "made-up-runtime-token" } },
    });
    json!({
        "messageType": "RunnerJobRequest",
        "plan": { "planId": guid(1001), "scopeIdentifier": guid(1002), "planType": "actions", "version": 8 },
        "timeline": { "id": guid(1003) },
        "jobId": guid(1004),
        "jobName": id,
        "jobDisplayName": id,
        "requestId": 1,
        "resources": { "endpoints": [connection] },
        "workspace": {},
        "fileTable": ["pretag.yml"],
        "variables": variables,
        "contextData": context_data,
        "environmentVariables": [token(&workflow["env"])],
        "jobOutputs": token(job.get("outputs").unwrap_or(&json!({}))),
        "steps": steps,
    })
}

fn step((index, step): (usize, &Value)) -> Value {
    let (action, version) = step["uses"].as_str().unwrap().split_once('@').unwrap();
    let id = step
        .get("id")
        .cloned()
        .unwrap_or(format!("step{index}").into());
    let condition = step["if"].as_str().unwrap_or("true");
    let mut message = json!({
        "type": "action",
        "id": guid(index + 1),
        "name": id,
        "contextName": id,
        // No step that these tests run names a status function itself.
        "condition": format!("success() && ({condition})"),
        "reference": { "type": "repository", "repositoryType": "GitHub", "name": action, "ref": version },
    });
    for (key, field) in [
        ("with", "inputs"),
        ("env", "environment"),
        ("continue-on-error", "continueOnError"),
    ] {
        if let Some(value) = step.get(key) {
            message[field] = token(value);
        }
    }
    message
}

/// A piece of the workflow, whose expressions the runner evaluates.
fn token(value: &Value) -> Value {
    match value {
        Value::Object(fields) if fields.contains_key("expression") => {
            json!({ "type": 3, "expr": fields["expression"] })
        }
        Value::Object(fields) => {
            let pairs: Vec<_> = fields
                .iter()
                .map(|(key, value)| json!({ "Key": key, "Value": token(value) }))
                .collect();
            json!({ "type": 2, "map": pairs })
        }
        scalar => scalar.clone(),
    }
}

fn context_value(value: &Value) -> Value {
    let Value::Object(fields) = value else {
        return value.clone();
    };
    let pairs: Vec<_> = fields
        .iter()
        .map(|(key, value)| json!({ "k": key, "v": context_value(value) }))
        .collect();
    json!({ "t": 2, "d": pairs })
}

fn guid(number: usize) -> String {
    format!("00000000-0000-4000-8000-{number:012}")
}
