//! What lanes spend, and the budgets that stop them.

use serde_json::json;

use crate::support::Sandbox;

const PAID: &str = "[gates.free]\nrun = 'true'\n[gates.a]\ncost = 'paid'\nlanes = { n = [1, 2, 3] }
steps = [{ run = 'cat ../price', spend = { jq = '.usd' } }]\n[gates.last]\nrun = 'true'";

fn priced(price: &str) -> Sandbox {
    let sandbox = Sandbox::new(PAID);
    sandbox.write("../price", price);
    sandbox
}

#[test]
fn a_reached_budget_starts_no_further_paid_lane() {
    let sandbox = priced(r#"{"usd": 0.1}"#);
    let ran = sandbox.run(&["--allow-paid", "--budget", "0.2"]).exits(3);
    let ran = ran.ends(&[("a/2", "pass"), ("a/3", "skipped budget"), ("last", "pass")]);
    assert_eq!(
        (&ran.json()["spend"], &ran.lane("a/3")["spend"]),
        (&json!(0.2), &json!(null))
    );
    sandbox
        .run(&["--allow-paid", "--budget", "0"])
        .ends(&[("a/1", "skipped budget")]);
    for odd in ["-1", "much", "NaN"] {
        sandbox.run(&["--budget", odd]).exits(2).says("--budget");
    }
}

#[test]
fn a_spend_that_cannot_be_read_fails_nothing_and_is_never_zero() {
    for price in [r#"{"usd": -1}"#, r#"{"usd": "free"}"#, "{}", "no JSON", ""] {
        let sandbox = priced(price);
        let ran = sandbox
            .run(&["--allow-paid"])
            .exits(0)
            .says("pretag.toml:6:34: the spend of a/1 is unknown");
        assert_eq!(
            (&ran.json()["spend"], &ran.json()["spend_incomplete"]),
            (&json!(null), &json!(true))
        );
        let ran = sandbox.run(&["--allow-paid", "--budget", "100"]).exits(3);
        ran.ends(&[("a/1", "pass"), ("a/2", "skipped budget")])
            .says("spend is unknown");
    }
}

#[test]
fn plan_adds_up_the_last_recorded_spends() {
    let sandbox = priced(r#"{"usd": 1.5}"#);
    let plan = |budget| {
        sandbox.pretag(&[
            "plan",
            "--allow-paid",
            "--format",
            "json",
            "--budget",
            budget,
        ])
    };
    assert_eq!(plan("0").exits(0).lane("a/1")["spend"], json!(null));
    sandbox.run(&["--allow-paid"]).exits(0);
    sandbox.run(&[]).exits(3);
    sandbox.pretag(&["record"]).exits(0);
    assert_eq!(plan("4.5").exits(0).lane("a/1")["spend"], 1.5);
    plan("4.49").exits(3).says("last spent 4.50");
    sandbox.pretag(&["plan", "--budget", "0"]).exits(0);
    sandbox.edit(
        "pretag.toml",
        "spend = { jq = '.usd' }",
        "spend = { jq = '.eur' }",
    );
    sandbox.pretag(&["check"]).exits(0);
}

#[test]
fn spend_is_counted_however_the_step_ends() {
    let cases = [
        ("{ run = 'echo 1; false', spend = {} }", 1),
        (
            "{ run = 'echo 2; sleep 600', timeout = '2s', spend = {} }",
            2,
        ),
        (
            "{ run = 'echo 1', spend = {} }, { run = 'echo 2', spend = {} }",
            3,
        ),
        (
            "{ run = 'echo 1', spend = {} }, { run = 'echo 4', spend = { cumulative = true } }",
            4,
        ),
        (
            "{ run = 'echo', spend = {} }, { run = 'echo 5', spend = { cumulative = true } }",
            5,
        ),
        (
            "{ run = 'echo 5', spend = {} }, { run = 'echo 1', spend = { cumulative = true } }",
            6,
        ),
        (
            "{ run = 'echo 7 > bill; false' }, { spend = { files = 'bill' } }",
            7,
        ),
        (
            "{ run = 'echo 8; sleep 600', background = true, ready = [{ contains = '8' }], spend = {} }",
            8,
        ),
        (
            "{ name = 'b', run = 'echo 9', background = true }, { await = 'b', spend = {} }",
            9,
        ),
    ];
    let gates =
        cases.map(|(steps, n)| format!("[gates.g{n}]\nworkdir = 'scratch'\nsteps = [{steps}]\n"));
    let ran = Sandbox::new(&gates.concat()).run(&["--jobs", "4"]);
    for (steps, n) in cases {
        let lane = ran.lane(&format!("g{n}"));
        assert_eq!(
            (&lane["spend"], &lane["spend_incomplete"]),
            (&json!(f64::from(n)), &json!(false)),
            "{steps}"
        );
    }
}

#[test]
fn a_numeric_secret_is_no_spend() {
    let config = "[gates.a]\nsecrets = ['PIN']\nsteps = [{ run = 'echo $PIN', spend = {} }]";
    let sandbox = Sandbox::new(config).with_env("PIN", "73920184");
    sandbox.keeps_secret(&sandbox.run(&[]).exits(0), "73920184");
}

#[test]
fn several_results_and_several_files_add_up() {
    let make = r#"printf '{"usd": 1}\n{}\n{"usd": 2}\n' | tee a.json; echo '{"usd": 4}' > b.json; echo '{}' > c.txt"#;
    for (source, spend, is_incomplete) in [
        ("jq = '.usd'", 3.0, false),
        ("jq = '.usd', files = '*.json'", 7.0, false),
        ("jq = '.usd', cumulative = true", 2.0, false),
        ("jq = '.usd', files = '*'", 7.0, true),
        (r#"jq = '.usd // "free"'"#, 3.0, true),
    ] {
        let sandbox = Sandbox::new(&format!(
            "[gates.a]\nworkdir = 'scratch'\nsteps = [{{ run = '''{make}''', spend = {{ {source} }} }}]"
        ));
        let lane = sandbox.run(&[]).exits(0).lane("a");
        assert_eq!(lane["spend"], spend, "{source}");
        assert_eq!(lane["spend_incomplete"], is_incomplete, "{source}");
    }
}

#[test]
fn an_expression_with_several_matches_is_warned_of() {
    let config = "[gates.a]\nsteps = [{ run = 'echo 1 2', spend = { matches = '\\d' } }]";
    let ran = Sandbox::new(config).run(&[]).says("is its first match");
    assert_eq!(ran.lane("a")["spend"], 1.0);
}

#[test]
fn the_warning_of_an_unknown_spend_gives_the_filters_error() {
    let ran = priced("Welcome back\n{\"usd\": 1}").run(&["a/1", "--allow-paid"]);
    ran.says("is unknown (an error: ").says("JSON");
}

#[test]
fn a_bill_that_is_left_over_is_no_spend() {
    let sandbox = Sandbox::new("[gates.a]\nsteps = [{ run = 'true', spend = { files = 'bill' } }]");
    sandbox.write(".gitignore", "bill\n");
    sandbox.commit();
    sandbox.write("bill", "3");
    let lane = sandbox.run(&[]).says("left over").lane("a");
    assert_eq!(lane["spend"], json!(null));
    assert_eq!(lane["spend_incomplete"], true);
}
