//! Drives `less` and `vi` fifty times each, while every core is kept busy.

#[allow(
    dead_code,
    unused_imports,
    reason = "shared with the other test targets"
)]
#[path = "it/support/mod.rs"]
mod support;

use std::sync::atomic::{AtomicBool, Ordering};

use support::Sandbox;

const GATES: &str = r#"
[gates.less]
lanes = { round = ROUNDS }
workdir = "scratch"
home = "scratch"
timeout = "2m"
[[gates.less.steps]]
run = "seq -f 'line %g.' 200 > text; less -M text"
expect = [{ snapshot = "found", contains = "line 150.", lacks = "line 149." }]
terminal.script = [
  { wait = "lines 1-23" }, { press = "Down" }, { wait = "lines 2-24" },
  { type = "/line 150" }, { press = "Enter" }, { wait = "lines 150-172" }, { snapshot = "found" },
  { press = "q" },
]

[gates.vi]
lanes = { round = ROUNDS }
workdir = "scratch"
home = "scratch"
timeout = "2m"
[[gates.vi.steps]]
run = "echo first > note; vi note"
expect = [{ files = "note", equals = "first\n{{ nonce }}" }]
terminal.script = [
  { wait = "first" }, { type = "o{{ nonce }}" }, { wait = "{{ nonce }}" }, { press = "Esc" },
  { resize = { rows = 10, cols = 60 } }, { type = ":wq" }, { press = "Enter" },
]
"#;

#[test]
fn less_and_vi_never_flake_on_a_loaded_machine() {
    let sandbox = Sandbox::new(&GATES.replace("ROUNDS", &format!("{:?}", Vec::from_iter(1..=50))));
    let done = AtomicBool::new(false);
    let ran = std::thread::scope(|scope| {
        for _ in 0..2 * std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                while !done.load(Ordering::Relaxed) {
                    std::hint::spin_loop();
                }
            });
        }
        let ran = sandbox.run(&["--jobs", "4"]);
        done.store(true, Ordering::Relaxed);
        ran
    });
    assert_eq!(ran.exits(0).ids().len(), 100);
}
