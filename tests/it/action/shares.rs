//! How the shares of a workflow's budget treat amounts that are unknown.

use super::planning::connected;
use super::step;

#[test]
fn a_paid_lane_without_spend_leaves_nothing_for_later_lanes() {
    let (sandbox, _hub) =
        connected("[gates.a]\ncost = 'paid'\nlanes = { n = [1, 2, 3] }\nrun = 'true'");
    let inputs = [("allow-paid", "true"), ("budget", "9")];
    let planned = step(&sandbox, "plan", &inputs).exits(0);
    assert!(planned.outputs["terms"].contains(r#""a/1":9.0,"a/2":0.0,"a/3":0.0"#));
}

#[test]
fn a_rerun_is_charged_the_gates_budget_for_each_unknown_amount() {
    let (sandbox, _hub) =
        connected("[gates.a]\nbudget = 2\nsteps = [{ run = 'false', spend = {} }]");
    let planned = step(&sandbox, "plan", &[("budget", "4")]).exits(0);
    for (attempt, exit) in [1, 1, 3].into_iter().enumerate() {
        let receipts = format!("../uploads/{attempt}");
        let inputs = [
            ("lanes", "a"),
            ("terms", planned.outputs["terms"].as_str()),
            ("needs-from", "../uploads"),
            ("receipts", &receipts),
        ];
        step(&sandbox, "run", &inputs).exits(exit);
    }
}
