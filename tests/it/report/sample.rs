//! A real run with a pass, a fail and a blocked lane, whose output tries to be markup.

use crate::support::{KEY, Sandbox};

const CONFIG: &str = r#"
[tools.agent]
version = "echo agent 2.1.7"

[gates.live]
description = "One real call through each backend"
lanes = { backend = ["good", "bad", "keyless"] }
secrets = ["API_KEY"]
tools = ["agent"]
workdir = "scratch"
collect = ["summary.json", ".env"]
caveats = ["Proves delivery, not quality"]

[[overrides]]
where = { backend = "keyless" }
secrets = ["OTHER_KEY"]

[[gates.live.steps]]
name = "set up"
run = 'echo {} > summary.json; echo A=1 > .env'

[[gates.live.steps]]
name = "call <b>"
run = 'printf "\033[32mgreen\033[0m key $API_KEY\n\n"; cat "$LANE_REPO/noise.txt"; echo "is $LANE_BACKEND"'
expect = [{ contains = "is good" }]
"#;

pub const MARKUP: &str = "</pre></details>]]><script>document.title='run'</script>\
                          <img src=/leak onerror=alert(1)><style>@import '/leak'</style>";

pub fn three_lanes() -> Sandbox {
    let sandbox = Sandbox::new(CONFIG).with_env("API_KEY", KEY);
    let link = "\x1b]8;;/leak\x1b\\link\x1b]8;;\x1b\\";
    let noise = format!(
        "{MARKUP}\n::error::forged ##[error]forged\x07\x01\n{link} {}\n",
        "w".repeat(300)
    );
    sandbox.write("noise.txt", noise);
    sandbox.commit();
    sandbox.pretag(&["run"]).exits(1);
    sandbox
}

/// So many lanes of one gate; `run` sees each one's number as `$LANE_N`.
pub fn many_lanes(count: usize, run: &str) -> Sandbox {
    let numbers: Vec<_> = (0..count).map(|number| format!("{number:03}")).collect();
    let sandbox = Sandbox::new(&format!(
        "[gates.many]\nlanes = {{ n = {numbers:?} }}\nrun = '{run}'\n"
    ));
    sandbox.pretag(&["run", "--jobs", "4"]);
    sandbox
}

const RELEASE: &str = r#"
[vars]
version = "1.4.0"

[tools.agent]
version = "echo agent 2.1.7"

[gates.audit]
policy = "advisory"
run = "echo 2 advisories; exit 1"

[gates.chain]
trials = { run = 3, pass = 2 }
[[gates.chain.steps]]
name = "relay"
run = 'echo {\"cost\": 0.25}; test -e ../tried || { touch ../tried; exit 1; }'
spend = { jq = ".cost" }

[gates.direct]
lanes = { backend = ["alpha", "beta", "gamma", "delta"] }
tools = ["agent"]
[[gates.direct.steps]]
name = "call"
run = 'seq -f "line %g of the reply" 20000; seq 300; [[ $LANE_BACKEND == beta ]] || echo status: done; echo the last line'
expect = [{ contains = "status: done" }]

[gates.hosted]
lanes = { region = ["eu", "us", "asia"] }
secrets = ["HOSTED_KEY"]
run = "true"

[gates.install]
lanes = { via = ["npm", "brew", "pip"] }
run = "true"

[gates.picker]
description = "The picker closes on Esc"
checklist = ["Esc closes it"]

[gates.suite]
[[gates.suite.steps]]
name = "test"
run = "cat results.xml"
expect = [{ tests = {} }]
"#;

const RESULTS: &str = r#"<testsuite><testcase name="starts"/>
<testcase name="resumes"><failure message="the session id was lost">at resume (session.js:41)</failure></testcase>
<testcase name="uploads"><skipped/></testcase></testsuite>"#;

/// Two fails, three blocked lanes, a waiver, an advisory fail, and a pass with a failed trial.
pub fn release() -> Sandbox {
    let sandbox = Sandbox::new(RELEASE);
    sandbox.git(&[
        "remote",
        "add",
        "origin",
        "git@example.invalid:acme/relay.git",
    ]);
    sandbox.write("results.xml", RESULTS);
    sandbox.commit();
    let gates = ["audit", "chain", "direct", "hosted", "install", "suite"];
    sandbox.pretag(&[&["run"][..], &gates].concat()).exits(1);
    let waiver = [
        "attest",
        "picker",
        "--waive",
        "--by",
        "Robin",
        "--note",
        "no display here",
    ];
    sandbox.pretag(&waiver).exits(0);
    sandbox
}

/// Three required lanes, of which `a` and `b` have passed.
pub fn two_of_three() -> Sandbox {
    let sandbox =
        Sandbox::new("[gates.live]\nlanes = { backend = ['a', 'b', 'c'] }\nrun = 'true'\n");
    sandbox.pretag(&["run", "live/a", "live/b"]).exits(0);
    sandbox
}
