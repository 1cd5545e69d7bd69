//! Where a budget is checked, what it reserves, and how it charges an unknown amount.

use serde_json::json;

use crate::support::Sandbox;

/// Each call of `./pay` adds a line to the bill, and prints its argument as the cost.
fn paying(config: &str) -> Sandbox {
    let sandbox = Sandbox::new(config);
    sandbox.write_script("pay", "echo call >> ../bill; echo \"$1\"");
    sandbox.commit();
    sandbox.write("../bill", "");
    sandbox
}

fn calls(sandbox: &Sandbox) -> usize {
    sandbox.read("../bill").lines().count()
}

fn record(sandbox: &Sandbox) {
    sandbox.pretag(&["record"]).exits(0);
    sandbox.commit();
    sandbox.write("../bill", "");
}

#[test]
fn no_step_that_pays_starts_once_the_budget_is_spent_and_teardown_still_runs() {
    let teardown = "{ run = 'echo 0 | tee ../clean', spend = {}, always = true }";
    for payer in [
        "{ run = './pay 1', spend = {} }",
        "{ run = './pay 1 > $LANE_SCRATCH/N' }, { spend = { files = '{{ scratch }}/N' } }",
        "{ name = 'N', run = './pay 1', background = true }, { await = 'N', spend = {} }",
    ] {
        let steps = ["a", "b", "c"].map(|name| {
            payer
                .replace("/N", &format!("/{name}"))
                .replace("'N'", &format!("'{name}'"))
        });
        let steps = steps.join(", ");
        for (key, args) in [("budget = 2", &[][..]), ("", &["--budget", "2"])] {
            let sandbox = paying(&format!("[gates.a]\n{key}\nsteps = [{steps}, {teardown}]"));
            let ran = sandbox.run(args).exits(3).ends(&[("a", "skipped budget")]);
            ran.says("has spent 2.00 of its budget of 2.00");
            assert_eq!(calls(&sandbox), 2, "{payer}");
            assert_eq!(sandbox.read("../clean"), "0\n");
            sandbox.pretag(&["record"]).exits(0);
        }
    }
}

#[test]
fn a_lane_that_has_done_its_paying_gets_its_result() {
    for (check, end) in [("true", "pass"), ("false", "fail exit")] {
        let steps = format!("{{ run = './pay 5', spend = {{}} }}, {{ run = '{check}' }}");
        let sandbox = paying(&format!("[gates.a]\nbudget = 1\nsteps = [{steps}]"));
        sandbox.run(&[]).ends(&[("a", end)]);
    }
}

#[test]
fn a_step_stops_polling_at_the_budget() {
    for (cost, polls) in [("1", 3), ("nothing", 1)] {
        let step = format!("{{ run = './pay {cost}; false', poll = '10ms', spend = {{}} }}");
        let sandbox = paying(&format!("[gates.a]\nbudget = 3\nsteps = [{step}]"));
        sandbox.run(&[]).ends(&[("a", "skipped budget")]);
        assert_eq!(calls(&sandbox), polls);
    }
}

#[test]
fn no_line_is_sent_to_a_program_once_the_budget_is_spent() {
    let agent = "{ name = 'agent', run = 'while read -r _; do ./pay 1; done', background = true }";
    let turn =
        "{ send = { agent = 'go' }, listen = 'agent', expect = [{ contains = '1' }], spend = {} }";
    let steps = [agent, turn, turn, turn].join(", ");
    let sandbox = paying(&format!("[gates.a]\nbudget = 2\nsteps = [{steps}]"));
    sandbox.run(&[]).ends(&[("a", "skipped budget")]);
    assert_eq!(calls(&sandbox), 2);
}

#[test]
fn a_last_trial_that_is_cut_short_is_skipped() {
    let step = "{ run = './pay 1', spend = {} }";
    let keys = "budget = 3\ntrials = { run = 2, pass = 2 }";
    let sandbox = paying(&format!("[gates.a]\n{keys}\nsteps = [{step}, {step}]"));
    let ran = sandbox.run(&[]).ends(&[("a", "skipped budget")]);
    assert_eq!(ran.lane("a")["spend"], 3.0);
    sandbox.pretag(&["record"]).exits(0);
}

#[test]
fn lanes_side_by_side_stay_within_the_budget() {
    let sandbox = paying(
        "[gates.a]\nlanes = { n = [1, 2, 3, 4] }\nsteps = [{ run = 'sleep 0.2; ./pay 1', spend = {} }]",
    );
    // The first time nothing is known, and the second time two of the lanes are on record.
    for _ in 0..2 {
        let ran = sandbox.run(&["--jobs", "4", "--budget", "2"]);
        ran.ends(&[("a/2", "pass"), ("a/3", "skipped budget")]);
        assert_eq!(calls(&sandbox), 2);
        record(&sandbox);
    }
}

#[test]
fn lanes_whose_reservations_fit_run_at_the_same_time() {
    let meet = "./pay 1; until [ $(wc -l < ../bill) = 2 ]; do sleep 0.05; done";
    let sandbox = paying(&format!(
        "[gates.a]\nbudget = 2\ntimeout = '30s'\nlanes = {{ n = [1, 2] }}\nsteps = [{{ run = '{meet}', spend = {{}} }}]"
    ));
    // They first reserve their gate's budget, and then what they last cost.
    for budget in ["4", "2"] {
        sandbox.run(&["--jobs", "2", "--budget", budget]).exits(0);
        record(&sandbox);
    }
}

#[test]
fn a_lane_that_turns_out_cheaper_makes_room_for_the_next() {
    let sandbox = paying(
        "[gates.a]\nbudget = 5\nlanes = { n = [1, 2, 3] }\nsteps = [{ run = './pay 1', spend = {} }]",
    );
    sandbox.run(&["--jobs", "3", "--budget", "5"]).exits(0);
}

#[test]
fn a_paid_lane_without_spend_takes_all_that_is_left() {
    let sandbox = paying(
        "[gates.a]\ncost = 'paid'\nlanes = { n = [1, 2] }\nsteps = [{ run = './pay' }, { run = './pay' }]",
    );
    let ran = sandbox.run(&["--allow-paid", "--jobs", "2", "--budget", "100"]);
    let ran = ran.ends(&[("a/1", "pass"), ("a/2", "skipped budget")]);
    assert_eq!(ran.lane("a/1")["spend_incomplete"], true);
    assert_eq!(calls(&sandbox), 2);
}

#[test]
fn an_unknown_amount_is_charged_as_the_costliest_trial_or_else_the_gates_budget() {
    let sandbox = paying(
        "[gates.a]\nbudget = 5\nsteps = [{ run = 'cat ../price', spend = {} }]
[gates.b]\nsteps = [{ run = './pay 1', spend = {} }]",
    );
    let expect_to_be_charged = |amount: &str| {
        sandbox.write("../price", "none");
        let ran = sandbox.run(&["--budget", amount]);
        ran.ends(&[("a", "pass"), ("b", "skipped budget")]);
        sandbox.run(&["--budget", &format!("{amount}.01")]).exits(0);
    };
    expect_to_be_charged("5");
    for price in ["3", "2"] {
        sandbox.write("../price", price);
        sandbox.run(&["a"]).exits(0);
    }
    record(&sandbox);
    expect_to_be_charged("3");
}

#[test]
fn an_attempt_that_was_cut_short_is_no_estimate() {
    let sandbox = paying(
        "[gates.a]\nsignals = [{ kind = 'quota', matches = '^empty' }]
steps = [{ run = '. ../script', spend = { matches = '\\d+' } }]",
    );
    for (script, exit) in [("echo 7", 0), ("echo 0; echo empty; false", 3)] {
        sandbox.write("../script", script);
        sandbox.run(&[]).exits(exit);
        record(&sandbox);
    }
    let plan = sandbox.pretag(&["plan", "--format", "json", "--budget", "6"]);
    assert_eq!(plan.exits(3).lane("a")["spend"], json!(7.0));
}
