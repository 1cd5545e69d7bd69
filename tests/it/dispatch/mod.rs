//! `dispatch` and `show --run` against the stand-in, and through them the GitHub client.

mod connection;
mod receipts;
mod starting;

use std::io::{Cursor, Write};
use std::path::Path;

use crate::standin::{Artifact, StandIn};
use crate::support::{Sandbox, files_under};
use crate::workflow::with_workflow;

const CONFIG: &str = r#"
[gates.unit]
run = "true"

[gates.live]
lanes = { backend = ["alpha", "beta one"] }
vars = { model = "small" }
run = 'test "$LANE_MODEL" != broken'
"#;

/// A pushed repository whose next dispatch succeeds with a pass of `unit`.
fn project() -> (Sandbox, StandIn) {
    project_at(CONFIG, "")
}

fn project_at(config: &str, prefix: &str) -> (Sandbox, StandIn) {
    let sandbox = with_workflow(config);
    let hub = StandIn::start_at(&sandbox, prefix);
    let sandbox = hub.connect(sandbox).with_env("PRETAG_GITHUB_TIMEOUT", "3s");
    hub.state().actions.next.artifacts = uploads(&sandbox, &["unit"]);
    (sandbox, hub)
}

/// Really runs these lanes, and packs each receipt as the action uploads it.
fn uploads(sandbox: &Sandbox, args: &[&str]) -> Vec<Artifact> {
    sandbox.pretag(&[&["run"], args].concat());
    let folders = sandbox.receipt_folders();
    let artifacts = folders.iter().map(|folder| {
        let name = folder.file_name().unwrap().to_string_lossy();
        Artifact::new(&format!("pretag-receipts-{name}"), zip_of(folder))
    });
    let artifacts = artifacts.collect();
    std::fs::remove_dir_all(sandbox.path("pretag-receipts")).unwrap();
    artifacts
}

pub fn zip_of(folder: &Path) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for file in files_under(folder) {
        let name = file.strip_prefix(folder.parent().unwrap()).unwrap();
        zip.start_file(name.to_str().unwrap(), stored).unwrap();
        zip.write_all(&std::fs::read(file).unwrap()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn count(hub: &StandIn, path: &str) -> usize {
    let requests = hub.requests();
    requests
        .iter()
        .filter(|request| request.path.ends_with(path))
        .count()
}

fn runs(hub: &StandIn) -> usize {
    hub.state().actions.runs.len()
}
