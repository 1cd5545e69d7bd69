//! Gives the jobs of a generated workflow to GitHub's own runner, one at a time.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::message::job_message;
use super::service::Service;
use crate::act::WORKFLOW;
use crate::conditions::play;
use crate::standin::{REPOSITORY, StandIn};
use crate::support::{PRETAG, Ran, Sandbox, project_path};

/// Where `.ci/with-tools` installs the runner.
const INSTALLED: &str = "target/actions-runner/lib/actions-runner/bin";
const NEW_JOB: i32 = 1;
const CANCEL: i32 = 2;
const LONGEST_JOB: Duration = Duration::from_secs(180);

/// One run of the sandbox's workflow.
pub struct WorkflowRun<'a> {
    sandbox: &'a Sandbox,
    hub: &'a StandIn,
    service: Service,
    workflow: Value,
    /// The results and outputs of the jobs that have ended.
    needs: Value,
    pub inputs: Value,
    /// Every job gets all of these, which is the most that GitHub's documentation allows for.
    pub secrets: Vec<(String, String)>,
}

pub struct EndedJob {
    pub conclusion: String,
    pub log: String,
    pub summary: String,
}

impl EndedJob {
    #[track_caller]
    pub fn ends(self, conclusion: &str) -> Self {
        assert_eq!(self.conclusion, conclusion, "{}", self.log);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.log.contains(text), "no `{text}` in\n{}", self.log);
        self
    }
}

impl<'a> WorkflowRun<'a> {
    pub fn new(sandbox: &'a Sandbox, hub: &'a StandIn) -> Self {
        install_runner(sandbox);
        sandbox.write_script("../bin/pretag", &format!("exec '{PRETAG}' \"$@\""));
        fs::create_dir_all(sandbox.outside("artifacts")).unwrap();
        Self {
            service: Service::start(pack_actions(sandbox)),
            workflow: play(sandbox, &[WORKFLOW]).exits(0).json()["workflow"].take(),
            needs: json!({}),
            inputs: json!({ "attest": "none" }),
            secrets: Vec::new(),
            sandbox,
            hub,
        }
    }

    /// The matrix that the plan has given to a job.
    #[track_caller]
    pub fn legs(&self, id: &str) -> Vec<String> {
        let items = self.needs["plan"]["outputs"][id].as_str().expect(id);
        serde_json::from_str(&format!("[{items}]")).unwrap()
    }

    /// Runs a job, with the first leg of its matrix if it has one.
    pub fn job(&mut self, id: &str) -> EndedJob {
        let worker = self.start(id);
        self.finish(id, worker)
    }

    /// Presses "Cancel workflow" as soon as the job has made the file `sign`.
    pub fn cancelled_job(&mut self, id: &str, sign: &Path) -> EndedJob {
        let mut worker = self.start(id);
        wait_until(&mut worker, || sign.exists());
        send(&mut worker, CANCEL, "");
        self.finish(id, worker)
    }

    fn start(&self, id: &str) -> Child {
        let sandbox = self.sandbox;
        let mut contexts = json!({
            "github": {
                "repository": REPOSITORY, "repository_owner": "acme", "actor": "release-manager",
                "sha": sandbox.git(&["rev-parse", "HEAD"]),
                "ref": "refs/heads/main", "ref_name": "main", "ref_type": "branch",
                "event_name": "workflow_dispatch", "event": {}, "run_id": "1", "run_attempt": "1",
                "api_url": self.hub.api_url(), "server_url": self.hub.api_url(),
            },
            "inputs": self.inputs, "needs": self.needs, "matrix": null, "strategy": {}, "vars": {},
        });
        if self.workflow["jobs"][id].get("strategy").is_some() {
            contexts["matrix"] = json!({ "leg": self.legs(id)[0] });
        }
        let message = job_message(
            &self.workflow,
            id,
            &contexts,
            &self.secrets,
            self.service.url(),
        );

        // The worker reads its orders from one inherited pipe, and wants a second one to write to.
        let script = r#"exec "$0" spawnclient 3 4 3<&0 4>&1 </dev/null >&2"#;
        let path = format!(
            "{}:{}",
            sandbox.outside("bin").display(),
            std::env::var("PATH").unwrap()
        );
        let mut worker = sandbox
            .command("sh")
            .args(["-c", script])
            .arg(sandbox.outside("runner/bin/Runner.Worker"))
            .env("PATH", path)
            .env("NO_PROXY", "127.0.0.1")
            .env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1")
            .env(
                "DOTNET_SYSTEM_GLOBALIZATION_PREDEFINED_CULTURES_ONLY",
                "false",
            )
            .env("TEST_CHECKOUT", sandbox.path(""))
            .env("TEST_ARTIFACTS", sandbox.outside("artifacts"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        send(&mut worker, NEW_JOB, &message.to_string());
        worker
    }

    fn finish(&mut self, id: &str, mut worker: Child) -> EndedJob {
        wait_until(&mut worker, || false);
        let reported = self.service.take_reported();
        let conclusion = reported.completion["conclusion"]
            .as_str()
            .unwrap_or("unreported");
        let mut outputs = json!({});
        for (name, output) in reported.completion["outputs"]
            .as_object()
            .into_iter()
            .flatten()
        {
            outputs[name] = output["value"].clone();
        }
        let result = match conclusion {
            "succeeded" => "success",
            "canceled" => "cancelled",
            _ => "failure",
        };
        self.needs[id] = json!({ "result": result, "outputs": outputs });
        EndedJob {
            conclusion: conclusion.to_owned(),
            log: reported.log,
            summary: reported.summary,
        }
    }
}

/// Returns when the worker has ended, or `is_time` holds.
fn wait_until(worker: &mut Child, is_time: impl Fn() -> bool) {
    let started = Instant::now();
    while worker.try_wait().unwrap().is_none() && !is_time() {
        if started.elapsed() > LONGEST_JOB {
            worker.kill().unwrap();
            panic!("the job did not end");
        }
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// A message is its kind, its length, and its text in UTF-16.
fn send(worker: &mut Child, kind: i32, text: &str) {
    let body: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let length = i32::try_from(body.len()).unwrap();
    let message = [&kind.to_le_bytes(), &length.to_le_bytes(), &body[..]].concat();
    worker.stdin.as_mut().unwrap().write_all(&message).unwrap();
}

/// The runner works beside its own program, so each test has a copy.
fn install_runner(sandbox: &Sandbox) {
    let settings = json!({
        "agentId": 1, "agentName": "test", "workFolder": "_work",
        "serverUrl": "http://127.0.0.1:1/", "gitHubUrl": "http://127.0.0.1:1/acme/widget",
    });
    sandbox.write("../runner/.runner", settings.to_string());
    let mut copy = sandbox.command("cp");
    copy.arg("-R").arg(project_path(INSTALLED));
    Ran::of(copy.arg(sandbox.outside("runner"))).exits(0);
}

/// Packs each action as GitHub serves it, with one folder at the top. Returns where they are.
fn pack_actions(sandbox: &Sandbox) -> PathBuf {
    for file in ["action.yml", "Cargo.toml", ".github/action/install.sh"] {
        let content = fs::read(project_path(file)).unwrap();
        sandbox.write(&format!("../actions/pretag/{file}"), content);
    }
    let stand_ins = project_path("fixtures/act/plain");
    sandbox.shell(&format!(
        "cd ../actions; cp -R '{}'/* .; for name in *; do tar -czf $name.tar.gz $name; done",
        stand_ins.display()
    ));
    sandbox.outside("actions")
}
