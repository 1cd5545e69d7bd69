//! A real npm tarball and a real wheel, each built once, tested by several lanes, and shipped.

#[allow(
    dead_code,
    unused_imports,
    reason = "shared with the other test targets"
)]
#[path = "it/support/mod.rs"]
mod support;

use support::{Sandbox, files_under, read_json};

const NPM: &str = r#"
[gates.build]
run = 'echo built >> ../builds; npm pack --pack-destination "$LANE_SCRATCH"'
produces = ["{{ scratch }}/*.tgz"]

[gates.try]
needs = ["build"]
lanes = { kind = ["commonjs", "module"] }
workdir = "scratch"
run = '''
npm install --prefix . "$LANE_NEEDS_BUILD"/*.tgz
node --input-type "$LANE_KIND" -e 'import("widget").then((widget) => process.exit(widget.answer - 42))'
'''
"#;

const PIP: &str = r#"
[gates.build]
run = '''
echo built >> ../builds
pip wheel --no-index --no-build-isolation --wheel-dir "$LANE_SCRATCH" .
'''
produces = ["{{ scratch }}/*.whl"]

[gates.try]
needs = ["build"]
lanes = { flag = ["-B", "-O"] }
workdir = "scratch"
run = '''
pip install --no-index --target . "$LANE_NEEDS_BUILD"/*.whl
python "$LANE_FLAG" -c 'import widget; exit(widget.answer - 42)'
'''
"#;

/// Releases the project, and checks that `package` is the one file that was built, tested and shipped.
fn release(sandbox: &Sandbox, package: &str) {
    sandbox.commit();
    // The second lane runs later, and after a clean.
    let first_lane = &sandbox.pretag(&["plan", "--format", "json"]).ids()[1];
    sandbox.run(&[first_lane]).exits(0);
    sandbox.shell("pretag record; git add -A; git commit -qm record; git clean -qxfd");
    sandbox.shell("pretag run --pending; pretag record; git add -A; git commit -qm record");
    sandbox.shell("pretag seal v1.0.0 --artifacts ../out; git tag v1.0.0");
    assert_eq!(sandbox.read("../builds"), "built\n");

    let shipped = format!("../out/{package}");
    let digest = sandbox.shell(&format!("sha256sum < {shipped}")).stdout;
    let records = files_under(&sandbox.path(".pretag/records"));
    assert_eq!(records.len(), 3);
    for record in records.iter().map(|path| read_json(path)) {
        let files = record.get("produced").unwrap_or(&record["needed"]);
        assert_eq!(files[0]["sha256"], digest[..64]);
    }
    let verify = ["verify", &shipped, "--release", "v1.0.0"];
    sandbox.pretag(&verify).exits(0);
    sandbox.shell(&format!("echo >> {shipped}"));
    sandbox.pretag(&verify).exits(1);
}

#[test]
fn an_npm_tarball() {
    let sandbox = Sandbox::empty();
    sandbox.write("pretag.toml", NPM);
    sandbox.write(
        "package.json",
        r#"{ "name": "widget", "version": "1.0.0", "files": ["index.js"] }"#,
    );
    sandbox.write("index.js", "exports.answer = 42;\n");
    sandbox.write(
        "../home/.npmrc",
        "offline=true\nupdate-notifier=false\naudit=false\n",
    );
    release(&sandbox, "widget-1.0.0.tgz");
}

#[test]
fn a_wheel() {
    let sandbox = Sandbox::empty();
    sandbox.write("pretag.toml", PIP);
    sandbox.write(
        "pyproject.toml",
        "build-system = { requires = ['flit_core'], build-backend = 'flit_core.buildapi' }\n\
         project = { name = 'widget', version = '1.0.0', description = 'Answers', requires-python = '>=3' }\n",
    );
    sandbox.write("widget.py", "answer = 42\n");
    release(&sandbox, "widget-1.0.0-py3-none-any.whl");
}
