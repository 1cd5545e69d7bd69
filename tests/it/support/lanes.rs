//! Running lanes and asserting how they ended.

use std::path::Path;
use std::process::{Child, Stdio};

#[cfg(unix)]
use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use serde_json::Value;

use super::{PRETAG, Ran, Sandbox, eventually, files_under};

impl Sandbox {
    /// `pretag run` with JSON results.
    pub fn run(&self, args: &[&str]) -> Ran {
        self.pretag(&[&["run", "--format", "json"], args].concat())
    }

    /// `pretag run`, not waited for, once a gate has written the file `ready` in the repository.
    pub fn start_run(&self, args: &[&str], ready: &str) -> Child {
        let mut command = self.command(PRETAG);
        command.args(["run", "--format", "json"]).args(args);
        let child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        eventually(ready, || {
            self.path(ready).metadata().is_ok_and(|file| file.len() > 0)
        });
        child
    }

    /// The content of the first file of the lane's receipt whose path ends like this.
    #[track_caller]
    pub fn published(&self, lane: &str, ending: &str) -> String {
        let files = files_under(&self.receipt_folder(lane));
        let file = files
            .iter()
            .find(|file| file.to_string_lossy().ends_with(ending));
        std::fs::read_to_string(file.unwrap_or_else(|| panic!("no {ending} in {files:?}"))).unwrap()
    }

    /// Asserts that no 8 consecutive characters of the secret are in any receipt, record, page or
    /// export, or in the output, in any letter case.
    #[track_caller]
    pub fn keeps_secret(&self, ran: &Ran, secret: &str) {
        let mut files = files_under(&self.path("pretag-receipts"));
        assert!(files.len() > 1, "nothing was published");
        files.extend(
            [".pretag", "docs", "exports"]
                .iter()
                .flat_map(|folder| files_under(&self.path(folder))),
        );
        let read = |file: &Path| {
            format!(
                "{}\n{}",
                file.display(),
                String::from_utf8_lossy(&std::fs::read(file).unwrap())
            )
        };
        for text in files.iter().map(|file| read(file)).chain([ran.output()]) {
            let text = text.to_lowercase();
            let secret = secret.to_lowercase();
            for start in 0..=secret.len() - 8 {
                let piece = &secret[start..start + 8];
                assert!(!text.contains(piece), "found {piece} in:\n{text}");
            }
        }
    }

    /// Whether the process whose id a gate wrote to this file is still there.
    #[cfg(unix)]
    pub fn is_alive(&self, pid_file: &str) -> bool {
        let pid = Pid::from_raw(self.read(pid_file).trim().parse().unwrap()).unwrap();
        test_kill_process(pid).is_ok()
    }

    /// The scratch folders that pretag has left behind.
    pub fn scratch_left(&self) -> usize {
        std::fs::read_dir(self.outside("tmp")).unwrap().count()
    }
}

#[cfg(unix)]
pub fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

impl Ran {
    /// Asserts each lane's end: `pass`, or an outcome and a reason such as `fail exit`.
    #[track_caller]
    pub fn ends(self, wanted: &[(&str, &str)]) -> Self {
        for (id, end) in wanted {
            assert_eq!(ending(&self.lane(id)), *end, "{id}:\n{}", self.output());
        }
        self
    }

    /// The ids in `lanes`, in order.
    pub fn ids(&self) -> Vec<String> {
        let json = self.json();
        let lanes = json["lanes"].as_array().unwrap().iter();
        lanes
            .map(|lane| lane["lane"].as_str().unwrap().to_owned())
            .collect()
    }
}

fn ending(lane: &Value) -> String {
    let words = [&lane["outcome"], &lane["reason"]["kind"]].map(Value::as_str);
    words.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// Runs one gate for each case, given as the keys of its only step and how it must end.
#[track_caller]
pub fn step_cases(files: &[(&str, &str)], cases: &[(&str, &str)]) -> Ran {
    let gates = cases
        .iter()
        .enumerate()
        .map(|(n, (step, _))| format!("[[gates.case{n}.steps]]\n{step}\n"));
    let sandbox = Sandbox::new(&gates.collect::<String>());
    for (path, content) in files {
        sandbox.write(path, content);
    }
    if !files.is_empty() {
        sandbox.commit();
    }
    let ran = sandbox.run(&["--jobs", "4"]);
    for (n, (step, end)) in cases.iter().enumerate() {
        let lane = ran.lane(&format!("case{n}"));
        assert_eq!(ending(&lane), *end, "\n{step}\n{lane:#}");
    }
    ran
}
