//! A real `npm pack` on its way through the jobs of several runs, to the job that publishes it.

use std::fs;

use crate::act::{Act, WORKFLOW};
use crate::generated::{merge, publish};
use crate::lint::lint_file;
use crate::standin::{Artifact, Run, StandIn};
use crate::support::{Sandbox, project_path};

const PUBLISH: &str = ".github/workflows/publish.yml";

/// No two builds give the same bytes. The builds and the tests leave their traces in `OUT`.
const CONFIG: &str = r#"
[gates.pack]
workdir = "checkout"
run = '''
echo "exports.build = '$LANE_NONCE';" > index.js
echo "$LANE_NONCE" >> OUT/built
npm pack --pack-destination "$LANE_SCRATCH"
'''
produces = ["{{ scratch }}/*.tgz"]

[gates.load]
needs = ["pack"]
lanes = { n = [1, 2] }
workdir = "scratch"
run = '''
npm install --prefix . "$LANE_NEEDS_PACK"/*.tgz
node -p 'require("widget").build' >> OUT/tested
'''

[[overrides]]
env = { npm_config_offline = "true", npm_config_update_notifier = "false", npm_config_audit = "false" }
"#;

/// Lets the API serve what a run under act has uploaded.
fn keep_artifacts(act: &Act, hub: &StandIn) {
    let artifacts = act.artifacts().into_iter().map(|zip| {
        let name = zip.file_stem().unwrap().to_string_lossy();
        Artifact::new(&name, fs::read(&zip).unwrap())
    });
    hub.state().actions.runs.push(Run {
        artifacts: artifacts.collect(),
        ..Run::default()
    });
}

#[test]
fn one_tarball_is_tested_in_two_runs_and_published() {
    let sandbox = Sandbox::empty();
    let out = sandbox.outside("home").display().to_string();
    sandbox.write("pretag.toml", CONFIG.replace("OUT", &out));
    sandbox.write(
        "package.json",
        r#"{ "name": "widget", "version": "1.0.0", "files": ["index.js"] }"#,
    );
    sandbox.write(".gitignore", "index.js\n");
    let page = fs::read_to_string(project_path("docs/reference/produced-files.md")).unwrap();
    let (_, workflow) = page.split_once("```yaml\n").unwrap();
    sandbox.write(PUBLISH, workflow.split("```").next().unwrap());
    let hub = publish(&sandbox);
    lint_file(&sandbox, PUBLISH);

    let first = Act::new(&sandbox, &hub, 1).input("lanes", "load/1");
    first.dispatch(WORKFLOW).exits(0);
    keep_artifacts(&first, &hub);

    // The first run's records still wait in the pull request.
    Act::new(&sandbox, &hub, 2)
        .program("gh", &format!("cp dist/* '{out}'"))
        .input("tag", "v1.0.0")
        .dispatch(PUBLISH)
        .exits(0);
    let built = sandbox.read("../home/built");
    assert_eq!(built.lines().count(), 1);
    assert_eq!(sandbox.read("../home/tested"), built.repeat(2));

    merge(&sandbox, &hub);
    sandbox
        .pretag(&["verify", "../home/widget-1.0.0.tgz", "--release", "v1.0.0"])
        .exits(0);
}
