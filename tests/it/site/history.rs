//! A long history of releases and results, made from the files of one real release.

use serde_json::{Value, json};

use crate::support::{Sandbox, files_under, read_json};

const CONFIG: &str = r#"
[releases]
supported = 2

[tools.cli]
version = "echo 0.1.0"
track = "minor"

[gates.live]
lanes = { mode = ["chat", "resume"] }
tools = ["cli"]
run = "true"
"#;

/// A project whose lanes `live/chat` and `live/resume` track the tool `cli`.
pub struct History {
    pub sandbox: Sandbox,
    record: Value,
    seal: Value,
    /// Each new file is dated one minute after the last.
    minutes: i64,
}

impl History {
    pub fn new() -> Self {
        let sandbox = Sandbox::new(CONFIG);
        sandbox.write("package.json", r#"{"name": "relay"}"#);
        sandbox.write(".gitignore", "site*\n");
        sandbox.git(&["config", "gc.auto", "0"]);
        sandbox.commit();
        sandbox.shell("pretag run; pretag record; git add -A; git commit -qm ran; pretag seal v0");
        let record = read_json(&files_under(&sandbox.path(".pretag/records"))[0]);
        let seal = read_json(&sandbox.path(".pretag/releases/v0.json"));
        sandbox.shell(
            "rm -r .pretag pretag-receipts .git/pretag; git add -A; git commit -q --amend -m ran",
        );
        Self {
            sandbox,
            record,
            seal,
            minutes: 0,
        }
    }

    fn next_time(&mut self) -> Value {
        self.minutes += 1;
        json!(chrono::DateTime::from_timestamp(
            1_700_000_000 + self.minutes * 60,
            0
        ))
    }

    /// Releases with the same `content` share their results.
    pub fn seal(&mut self, tag: &str, content: usize) {
        let mut seal = self.seal.clone();
        seal["tag"] = tag.into();
        seal["time"] = self.next_time();
        for lane in seal["lanes"].as_array_mut().unwrap() {
            lane["fingerprint"] = fingerprint(content);
            lane["v1"] = Value::Null;
        }
        self.sandbox.write(
            &format!(".pretag/releases/{tag}.json"),
            format!("{seal:#}\n"),
        );
    }

    /// Adds a result of one lane: a pass, or a fail with this message.
    pub fn result(&mut self, content: usize, mode: &str, version: &str, failure: Option<&str>) {
        let mut record = self.record.clone();
        record["lane"] = format!("live/{mode}").into();
        record["fingerprint"] = fingerprint(content);
        record["finished"] = self.next_time();
        record["tools"]["cli"] = version.into();
        record["receipt"]["id"] = format!("r{}", self.minutes).into();
        if let Some(message) = failure {
            record["outcome"] = "fail".into();
            record["reason"] = json!({ "kind": "exit", "message": message });
        }
        let path = format!(".pretag/records/r{}.json", self.minutes);
        self.sandbox.write(&path, format!("{record:#}\n"));
    }

    /// Adds a pass of `live/chat`, and a result of `live/resume`.
    pub fn test(&mut self, content: usize, version: &str, failure: Option<&str>) {
        self.result(content, "chat", version, None);
        self.result(content, "resume", version, failure);
    }

    /// Releases `v1.1.0` and up, each tested on `tested` minor versions, which start `step` above
    /// those of the release before. The last two fail, and the third was only partly tested.
    pub fn staircase(releases: usize, tested: usize, step: usize) -> Sandbox {
        let mut history = Self::new();
        for release in 1..=releases {
            history.seal(&format!("v1.{release}.0"), release);
            for number in 0..tested {
                let version = format!("0.{}.0", (release - 1) * step + number + 1);
                match number {
                    2 => history.result(release, "chat", &version, None),
                    _ if number + 2 >= tested => {
                        history.test(release, &version, Some("no such flag"))
                    }
                    _ => history.test(release, &version, None),
                }
            }
        }
        history.sandbox.commit();
        history.sandbox
    }
}

fn fingerprint(content: usize) -> Value {
    format!("v1:{content:064x}").into()
}
