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
