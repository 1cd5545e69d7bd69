//! What a seal says that its release has cost.

use crate::support::{Sandbox, read_json};

const SEAL: &str = ".pretag/releases/v1.json";
const PRICED: &str = "[gates.a]\nwatch = ['src']\nsteps = [{ run = 'cat ../price', spend = {} }]\n";

fn run_at(sandbox: &Sandbox, price: &str) {
    sandbox.write("../price", price);
    sandbox.run_and_commit(&["--allow-paid"]);
}

#[test]
fn a_seal_adds_up_every_attempt_on_its_content() {
    let sandbox = Sandbox::new(PRICED);
    run_at(&sandbox, "100");
    sandbox.change_app("newer");
    run_at(&sandbox, "1.5");
    run_at(&sandbox, "2");
    sandbox.pretag(&["seal", "v1"]).exits(0);
    sandbox.commit();
    assert_eq!(read_json(&sandbox.path(SEAL))["spend"], 3.5);

    run_at(&sandbox, "8");
    let notes = sandbox.pretag(&["seal", "v1", "--notes"]);
    notes.exits(0).says("Testing it cost 3.50.");
    sandbox.pretag(&["seal", "v1", "--check"]).exits(0);

    sandbox.edit(SEAL, "\"spend\": 3.5", "\"spend\": 1.0");
    let checked = sandbox.pretag(&["seal", "v1", "--check"]);
    checked.exits(1).says("`spend` is less");
    // An earlier pretag wrote no cost.
    sandbox.edit(SEAL, "\"spend\": 1.0,", "");
    sandbox.pretag(&["seal", "v1", "--check"]).exits(0);
}

#[test]
fn a_paid_lane_that_nothing_measures_makes_the_cost_incomplete() {
    let sandbox = Sandbox::new(&format!("{PRICED}[gates.b]\ncost = 'paid'\nrun = 'true'"));
    run_at(&sandbox, "2");
    sandbox.pretag(&["seal", "v1"]).exits(0);
    assert_eq!(read_json(&sandbox.path(SEAL))["spend_incomplete"], true);
    let notes = sandbox.pretag(&["seal", "v1", "--notes"]);
    notes.says("cost at least 2.00.");
}
