//! `watch` follows links, and counts the submodules that it could reach into.

use std::os::unix::fs::symlink;

use super::fingerprint::fingerprint;
use crate::support::Sandbox;

/// For each config: whether the edit changes the fingerprint, and the fingerprint's version.
fn assert_notices(sandbox: &Sandbox, edit: impl Fn(), cases: &[(&str, bool, &str)]) {
    let fingerprints = || {
        cases
            .iter()
            .map(|(keys, ..)| {
                sandbox.write("pretag.toml", format!("[gates.a]\nrun = 'true'\n{keys}"));
                fingerprint(sandbox)
            })
            .collect::<Vec<_>>()
    };
    let before = fingerprints();
    edit();
    let uncommitted = fingerprints();
    sandbox.commit();
    assert_eq!(fingerprints(), uncommitted);
    for ((before, after), (keys, notices, version)) in before.iter().zip(uncommitted).zip(cases) {
        assert_eq!(
            (*before != after, &before[..2]),
            (*notices, *version),
            "{keys}"
        );
    }
}

#[test]
fn a_glob_that_could_match_inside_a_submodule_watches_its_commit() {
    let sandbox = Sandbox::new("");
    sandbox.add_submodule("vendor/lib", "lib.txt");
    symlink("../vendor/lib/lib.txt", sandbox.path("src/lib.h")).unwrap();
    sandbox.commit();
    let bump = || {
        sandbox.write("vendor/lib/lib.txt", "two");
        sandbox.commit_in("vendor/lib");
    };
    let cases = [
        ("watch = ['**/*.txt']", true, "v2"),
        ("watch = ['vendor/lib/**']", true, "v2"),
        ("watch = ['vendor/lib/lib.txt']", true, "v2"),
        ("watch = ['src/lib.h']", true, "v2"),
        ("watch = ['vendor']", true, "v1"),
        ("", true, "v1"),
        ("watch = ['src/*.txt']", false, "v1"),
        (
            "watch = ['**/*.txt']\nignore = ['vendor/lib/**']",
            false,
            "v1",
        ),
        ("watch = ['**/*.txt']\nignore = ['**/*.md']", true, "v2"),
    ];
    assert_notices(&sandbox, bump, &cases);
}

#[test]
fn a_glob_watches_what_it_would_find_through_links() {
    let sandbox = Sandbox::new("");
    for path in ["pkg/main.sh", "shared/lib.sh", "deep/real.sh"] {
        sandbox.write(path, "version 1\n");
    }
    for (link, target) in [
        ("pkg/shared", "../shared"),
        ("shared/next.sh", "../hop"),
        ("hop", "deep/real.sh"),
        ("shared/back", "../pkg"),
        ("src/outside", "../../elsewhere"),
        ("src/loop", "loop"),
        ("src/same", "app.txt"),
    ] {
        symlink(target, sandbox.path(link)).unwrap();
    }
    sandbox.commit();
    let cases = [
        ("watch = ['pkg']", true, "v2"),
        ("watch = ['pkg/**/*.sh']", true, "v2"),
        ("watch = ['pkg/shared/next.sh']", true, "v2"),
        ("watch = ['pkg/shared/lib.sh']", false, "v2"),
        ("watch = ['pkg/*.sh']", false, "v1"),
        ("watch = ['pkg']\nignore = ['pkg/shared']", false, "v1"),
        ("watch = ['pkg']\nignore = ['deep']", false, "v2"),
        (
            "watch = ['pkg']\nignore = [{ file = 'pkg/*/next.sh', matches = '\\d' }]",
            false,
            "v2",
        ),
        ("watch = ['src']", false, "v1"),
        ("", true, "v1"),
    ];
    let edit = || sandbox.write("deep/real.sh", "version 2\n");
    assert_notices(&sandbox, edit, &cases);

    let retarget = || {
        std::fs::remove_file(sandbox.path("hop")).unwrap();
        symlink("shared/lib.sh", sandbox.path("hop")).unwrap();
    };
    let cases = [("watch = ['shared/*.sh']", true, "v2")];
    assert_notices(&sandbox, retarget, &cases);
}

#[test]
fn a_web_of_links_is_followed_in_bounded_time() {
    let sandbox = Sandbox::new("[gates.a]\nrun = 'true'\nwatch = ['src/**/*.txt']");
    for n in 0..30 {
        symlink("..", sandbox.path(&format!("src/up{n}"))).unwrap();
    }
    sandbox.write("far.txt", "one");
    sandbox.commit();
    let before = fingerprint(&sandbox);
    sandbox.write("far.txt", "two");
    assert_ne!(fingerprint(&sandbox), before);
}
