//! What a step is given, and what is kept from it and from other users.

use std::path::Path;

use crate::guest::{Guest, is_windows};
use crate::support::{KEY, Ran};

#[test]
fn a_step_has_what_the_system_needs_and_no_secret_under_another_spelling() {
    let guest = Guest::new(
        r#"
[gates.a]
home = "scratch"
pass-env = ["wanted_*", "plain_*"]
steps = [{ run = ["actor", "env"], env.Lang = "own" }]

[gates.other]
secrets = ["PLAIN_WORD"]
run = ["actor", "say"]
"#,
    );
    let mut command = guest.command(&["run", "a"]);
    let given = [
        ("Wanted_One", "1"),
        ("UNWANTED", "1"),
        ("LANG", "C"),
        ("PLAIN_WORD", KEY),
    ];
    Ran::of(command.envs(given)).exits(0);
    let log = guest.published("a", "stdout.log");
    let values = |name: &str| {
        let pairs = log.lines().filter_map(|line| line.split_once('='));
        let named = pairs.filter(|(own, _)| own.eq_ignore_ascii_case(name));
        named.map(|(_, value)| value).collect::<Vec<_>>()
    };
    for name in ["UNWANTED", "PLAIN_WORD", "API_KEY"] {
        assert!(values(name).is_empty(), "{name} in {log}");
    }
    if !is_windows() {
        return assert_eq!(
            (values("LANG"), values("WANTED_ONE")),
            (vec!["C", "own"], vec![])
        );
    }
    assert_eq!(
        (values("LANG"), values("WANTED_ONE")),
        (vec!["own"], vec!["1"])
    );
    for name in ["SystemRoot", "ComSpec", "PATHEXT", "Path"] {
        assert_eq!(values(name).len(), 1, "{name} in {log}");
    }
    let home = values("HOME")[0];
    let lane = home.strip_suffix(r"\home").unwrap();
    assert_eq!(values("USERPROFILE"), [home]);
    assert_eq!(
        [values("HOMEDRIVE"), values("HOMEPATH")].concat().concat(),
        home
    );
    assert_eq!(values("APPDATA"), [format!(r"{home}\AppData\Roaming")]);
    assert_eq!(values("LOCALAPPDATA"), [format!(r"{home}\AppData\Local")]);
    for name in ["TEMP", "TMP"] {
        assert_eq!(values(name), [format!(r"{lane}\tmp")]);
    }
}

/// Wine turns an access list into a mode, in which the user's group counts as the user.
#[cfg(unix)]
fn is_private(path: &Path) -> bool {
    let others = if is_windows() { 0o007 } else { 0o077 };
    std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & others == 0
}

#[cfg(windows)]
fn is_private(path: &Path) -> bool {
    let list = Ran::of(
        std::process::Command::new("icacls").arg(path.components().collect::<std::path::PathBuf>()),
    )
    .exits(0);
    list.stdout.matches(":(").count() == 1 && !list.stdout.contains("(I)")
}

#[test]
fn a_secrets_file_is_private_and_is_never_collected() {
    let guest = Guest::new(
        r#"
[secrets.API_KEY]
file = ".tool/key"

[gates.a]
secrets = ["API_KEY"]
env.TEST_ADDRESS = "TEST_ADDRESS_VALUE"
collect = ["~/.tool/*"]
steps = [{ run = ["actor", "linger"] }, { run = ["actor", "cat", "$API_KEY_FILE"] }]
"#,
    );
    let run = guest.start_run(&[]);
    let mut lingerer = guest.lingerer();
    let home = lingerer.home();
    let lane = home.parent().unwrap();
    assert!(is_private(&home.join(".tool/key")) && is_private(lane));
    drop(lingerer);
    let ran = Ran::from(run.wait_with_output().unwrap()).ends(&[("a", "pass")]);
    guest.keeps_secret(&ran, KEY);
    assert!(
        guest.receipt("a")["withheld"]
            .to_string()
            .contains("a secret's file")
    );
    assert!(!lane.exists());
}

#[test]
fn two_commands_take_turns_with_a_login_that_rotates() {
    let guest = Guest::new(
        r#"
[secrets.LOGIN]
file = ".tool/login"
from = "../login"
rotates = true

[gates.a]
lanes = { n = [1, 2] }
secrets = ["LOGIN"]
run = ["actor", "append", "$LOGIN_FILE", "+"]
"#,
    );
    guest.write("../login", KEY);
    for run in [guest.start_run(&[]), guest.start_run(&[])] {
        Ran::from(run.wait_with_output().unwrap()).exits(0);
    }
    assert_eq!(guest.read("../login"), format!("{KEY}++++"));
    assert!(is_private(&guest.outside("login")));
}
