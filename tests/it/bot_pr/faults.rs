//! Races, refusals, lost replies and killed recorders.

use std::process::Stdio;
use std::sync::mpsc;

use super::{BRANCH, CONFIG, World};
use crate::standin::Fault;
use crate::support::Ran;

#[test]
fn sixteen_recorders_at_once_leave_one_pull_request_with_every_record() {
    let names: Vec<_> = ('a'..='p').map(String::from).collect();
    let world = World::new(&CONFIG.replace(r#"["a", "b", "c"]"#, &format!("{names:?}")));
    names.iter().for_each(|name| world.run(name));
    let start = |name: &String| {
        world
            .recorder(name)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    for recorder in names.iter().map(start).collect::<Vec<_>>() {
        Ran::from(recorder.wait_with_output().unwrap()).exits(0);
    }
    let [pull] = &world.hub.pulls()[..] else {
        panic!("not one pull request")
    };
    assert!(
        pull.open && pull.body.contains("16 results"),
        "{}",
        pull.body
    );
    assert_eq!(world.records(BRANCH), names);
    world.assert_nothing_forced();
}

/// Spoils each request in turn: first those that open a pull request, then those that add to it.
/// `spoiled` runs the recorder with the fault at that request.
fn at_each_request(spoiled: impl Fn(&World, usize, &str)) {
    let world = World::new(&format!("[record]\nlabels = ['release']\n{CONFIG}"));
    world.run("a");
    world.run("b");
    let end_state = || {
        let [pull] = &world.hub.pulls()[..] else {
            panic!("not one pull request")
        };
        let commits = world.hub.git(&["log", "--format=%T %s", BRANCH]);
        (commits, pull.open, pull.body.clone(), pull.labels.clone())
    };
    for name in ["a", "b"] {
        let pulls = world.hub.pulls();
        let tip = world.hub.state().tip(&format!("heads/{BRANCH}"));
        let before = world.hub.requests().len();
        world.record(name).exits(0);
        let requests = world.hub.requests().len() - before;
        let expected = end_state();
        assert!(requests >= 5);
        for request in 1..=requests {
            world.hub.state().pulls.clone_from(&pulls);
            match &tip {
                Some(tip) => world.hub.git(&["branch", "-f", BRANCH, tip]),
                None => world.hub.git(&["branch", "-D", BRANCH]),
            };
            spoiled(&world, request, name);
            world.record(name).exits(0);
            assert_eq!(end_state(), expected, "request {request} for {name}");
        }
    }
    world.assert_nothing_forced();
}

fn survives(fault: fn() -> Fault) {
    at_each_request(|world, request, name| {
        world.hub.fault_at(request, fault());
        Ran::of(world.recorder(name).env("PRETAG_GITHUB_TIMEOUT", "3s")).exits(0);
    });
}

#[test]
fn a_server_error_at_any_request_is_outlived() {
    survives(|| Fault::Refuse(502, "Bad Gateway"));
}

#[test]
fn a_reply_lost_after_any_write_repeats_nothing() {
    survives(|| Fault::LoseReply);
}

#[test]
fn a_server_error_after_any_write_repeats_nothing() {
    survives(|| Fault::FailAfter(500));
}

#[test]
fn a_rate_limit_at_any_request_is_waited_for() {
    survives(|| Fault::RetryAfter(429, 0));
}

#[test]
fn a_refusal_of_any_request_is_finished_by_a_rerun() {
    at_each_request(|world, request, name| {
        let refusal = Fault::Refuse(403, "Resource not accessible by integration");
        world.hub.fault_at(request, refusal);
        let ran = world.record(name);
        let is_label = world
            .hub
            .requests()
            .pop()
            .unwrap()
            .path
            .ends_with("/labels");
        ran.exits(if is_label { 0 } else { 4 });
    });
}

#[test]
fn a_recorder_killed_at_any_request_is_finished_by_a_rerun() {
    at_each_request(|world, request, name| {
        let ((reached, on_reached), (killed, on_killed)) = (mpsc::channel(), mpsc::channel());
        let wait = move || {
            reached.send(()).unwrap();
            on_killed.recv().unwrap()
        };
        world.hub.fault_at(request, Fault::After(Box::new(wait)));
        let mut recorder = world.recorder(name).stdout(Stdio::null()).spawn().unwrap();
        on_reached
            .recv_timeout(std::time::Duration::from_secs(120))
            .unwrap();
        recorder.kill().unwrap();
        recorder.wait().unwrap();
        killed.send(()).unwrap();
    });
}

#[test]
fn a_hung_request_and_a_slow_new_pull_request_are_outlived() {
    let world = World::new(&format!("[record]\nlabels = ['release']\n{CONFIG}"));
    world.run("a");
    world.hub.fault_on("POST", "/pulls", Fault::Hang);
    world
        .hub
        .fault_on("POST", "/git/trees", Fault::QuotaSpent(0));
    world.hub.fault_on(
        "POST",
        "/labels",
        Fault::Refuse(422, "Could not resolve to a node"),
    );
    Ran::of(world.recorder("a").env("PRETAG_GITHUB_TIMEOUT", "2s")).exits(0);
    assert_eq!(world.hub.open_pulls()[0].labels, ["release"]);
}

#[test]
fn a_missing_setting_or_permission_is_named_and_a_rerun_finishes_the_job() {
    let world = World::new(CONFIG);
    world.propose("c");
    world.hub.close(1);
    world.run("a");
    world.hub.deny("contents");
    world.record("a").exits(4).says("contents: write");
    world.hub.state().denied = vec!["pull-requests"];
    world.record("a").exits(4).says("pull-requests: write");
    world.hub.state().denied.clear();
    world.hub.state().forbids_pulls = true;
    world
        .record("a")
        .exits(4)
        .says("Allow GitHub Actions to create and approve pull requests");
    world.hub.state().forbids_pulls = false;
    world.propose("b");
    assert_eq!(world.records(BRANCH), ["a", "b"]);
    assert_eq!(world.hub.open_pulls().len(), 1);
}

#[test]
fn a_refusal_that_is_no_race_is_reported_soon() {
    let world = World::new(CONFIG);
    world.run("a");
    for _ in 0..3 {
        world.hub.fault_on(
            "POST",
            "/git/refs",
            Fault::Refuse(422, "Repository rule violations found"),
        );
    }
    world
        .record("a")
        .exits(4)
        .says("Repository rule violations found");
}
