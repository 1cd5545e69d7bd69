//! Steps and HOME files that gates share, and the mistakes in keys about chance, money and logins.

use super::refuses;
use crate::plan::fingerprint::fingerprint;
use crate::support::Sandbox;

#[test]
fn a_used_step_is_the_step_written_out() {
    let written = "[gates.a]\nsteps = [{ run = ['echo', '{{ id }}'], env = { A = 'b' }, expect = [{ equals = 'a' }] }]";
    let sandbox = Sandbox::new(written);
    let before = fingerprint(&sandbox);
    sandbox.write(
        "pretag.toml",
        "[steps.base]\nrun = ['echo', '{{ id }}']\nalways = true\nenv = { OLD = 'x' }
[steps.greet]\nuse = 'base'\nenv = { A = 'b' }
[gates.a]\nsteps = [{ use = 'greet', always = false, expect = [{ equals = 'a' }] }]",
    );
    assert_eq!(fingerprint(&sandbox), before);
    sandbox.run(&[]).exits(0);
    assert_eq!(sandbox.receipt("a")["steps"][0]["name"], "greet");
    sandbox.edit("pretag.toml", "'echo'", "'printf'");
    assert_ne!(fingerprint(&sandbox), before);
}

#[test]
fn a_home_fixture_is_copied_into_a_scratch_home_and_watched() {
    let gate = "watch = ['src']\nhome-fixture = 'e2e/{{ gate }}'\nrun = 'grep dark ~/.config/tool/theme; echo x > ~/.config/tool/theme'";
    let sandbox = Sandbox::new(&format!("[gates.a]\n{gate}"));
    sandbox
        .pretag(&["plan"])
        .exits(2)
        .says("`home-fixture` of a matches no file");
    sandbox.write("e2e/a/.config/tool/theme", "dark");
    sandbox.commit();
    sandbox.run(&[]).exits(0);
    assert!(!sandbox.outside("home/.config").exists());
    sandbox.pretag(&["record"]).exits(0);
    sandbox.pretag(&["check"]).exits(0);
    sandbox.write("e2e/a/.config/tool/theme", "darker");
    sandbox
        .pretag(&["check"])
        .exits(1)
        .says("e2e/a/.config/tool/theme");
}

#[test]
fn mistakes_get_their_place() {
    let deep = (0..30).map(|n| format!("[steps.s{n}]\nuse = 's{}'\n", n + 1));
    let deep = String::from_iter(deep) + "[steps.s30]\nrun = 'x'";
    refuses(&[
        (
            "[gates.a]\nrun = 'x'\ntrials = { run = 3, pass = 4 }",
            &[":3:21", "`pass` is 4, and `run` is 3"],
        ),
        (
            "[gates.a]\nrun = 'x'\ntrials = { run = 3, pass = 0 }",
            &[":3:21", "at least 1"],
        ),
        (
            "[gates.a]\nrun = 'x'\ntrials = { run = 101, pass = 1 }",
            &[":3:12", "from 1 to 100"],
        ),
        (
            "[gates.a]\nchecklist = ['x']\ntrials = { run = 1, pass = 1 }",
            &[":3:1", "`checklist`"],
        ),
        (
            "[gates.a]\nrun = 'x'\nbudget = -1",
            &[":3:10", "cannot be negative"],
        ),
        (
            "[gates.a]\nrun = 'x'\nbudget = '$2'",
            &[":3:10", "a number, such as 2.50"],
        ),
        (
            "[gates.a]\nrun = 'x'\nbudget = 2",
            &[":3:1", "without `spend`"],
        ),
        (
            "[[gates.a.steps]]\nrun = 'x'\nspend = -1",
            &[":3:9", "a table"],
        ),
        (
            "[[gates.a.steps]]\nrun = 'x'\nspend = { jq = '.[' }",
            &[":3:16"],
        ),
        (
            "[steps.install]\nrun = 'x'\n[gates.a]\nsteps = [{ use = 'instal' }]",
            &[":4:18", "`install`"],
        ),
        (
            "[steps.a]\nuse = 'b'\n[steps.b]\nuse = 'a'",
            &[":2:7", "circle: b → a → b"],
        ),
        (
            "[steps.s]\nrun = ['{{ nope }}']\n[gates.a]\nsteps = [{ use = 's' }]",
            &[":2:8", "`nope`"],
        ),
        (
            "[steps.unused]\nrnu = 'x'\n[gates.a]\nrun = 'x'",
            &[":2:1", "`run`"],
        ),
        (&deep, &["deeper than 20"]),
        (
            "[secrets.A]\nrotates = true\n[gates.a]\nrun = 'x'",
            &[":2:1", "without `file`"],
        ),
        (
            "[secrets.A]\nfile = 'f'\nwrite-back = { run = 'x' }\n[gates.a]\nrun = 'x'",
            &[":3:1", "without `rotates`"],
        ),
        (
            "[secrets.A]\nfile = 'f'\nrotates = true\nwrite-back = { run = 'x', secrets = ['P'] }\n[gates.a]\nrun = 'x'\nsecrets = ['P']",
            &[":4:38", "for `write-back` alone"],
        ),
    ]);
}
