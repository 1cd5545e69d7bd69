//! What a gate can see.

use std::path::Path;

use crate::support::{KEY, Sandbox, files_under};

#[test]
fn a_gate_gets_an_allowlist_its_own_secrets_and_nothing_of_the_runners() {
    let withheld = [
        "OTHER",
        "UNRELATED",
        "NODE_AUTH_TOKEN",
        "NODE_PAT",
        "GITHUB_TOKEN",
        "GH_TOKEN",
        "GITHUB_ENV",
        "GITHUB_OUTPUT",
        "ACTIONS_RUNTIME_TOKEN",
        "ACTIONS_RESULTS_URL",
        "LANE_MODEL",
    ];
    let mut sandbox = Sandbox::new(
        r#"
        [gates.a]
        secrets = ["KEY"]
        pass-env = ["NODE_*", "GITHUB_*", "ACTIONS_*", "OTH*", "NPM_TOKEN"]
        steps = [{ run = "env > first; echo $NPM_TOKEN" }, { run = "env > second", secrets = [] }]
        [gates.b]
        secrets = ["OTHER"]
        run = "true"
        "#,
    )
    .with_env("KEY", KEY)
    .with_env("NODE_OPTIONS", "--trace")
    .with_env("NODE_MIRROR", "https://me:pw@mirror.invalid")
    .with_env("NPM_TOKEN", "passed-by-exact-name");
    for name in withheld {
        sandbox = sandbox.with_env(name, "/dev/null/made-up");
    }
    sandbox.run(&["a"]).exits(0);
    let has = |file: &str, name: &str| {
        sandbox
            .read(file)
            .lines()
            .any(|line| line.starts_with(&format!("{name}=")))
    };
    for name in withheld.into_iter().chain(["NODE_MIRROR"]) {
        assert!(!has("first", name), "{name}");
    }
    assert!(
        ["KEY", "PATH", "NODE_OPTIONS", "LANE_NONCE"]
            .iter()
            .all(|name| has("first", name))
    );
    assert!(!has("second", "KEY"));
    assert_eq!(
        sandbox.published("a", "stdout.log"),
        "[REDACTED:NPM_TOKEN]\n"
    );
}

#[test]
fn scratch_is_fresh_outside_git_and_removed() {
    let sandbox = Sandbox::new(
        r#"
        [gates.a]
        lanes = { n = [1, 2] }
        workdir = "scratch"
        home = "scratch"
        fixture = "fixtures/seed"
        [[gates.a.steps]]
        run = '''
        ! git rev-parse --git-dir || exit 1
        test "$PWD" = "$LANE_SCRATCH" -a ! -e ~/.gitconfig -a -d "$XDG_CONFIG_HOME" -a ! -e left
        ./bin/tool
        echo "$LANE_NONCE" >> "$LANE_REPO/nonces"
        mkdir -p left/locked; touch left/locked/file ~/note; chmod 500 left/locked left
        '''
        expect = [{ files = "~/note" }]
        "#,
    );
    sandbox.write_script("fixtures/seed/bin/tool", "true");
    sandbox.commit();
    sandbox.run(&[]).exits(0);
    let nonces = sandbox.read("nonces");
    assert_ne!(nonces.lines().next(), nonces.lines().last());
    assert_eq!(sandbox.scratch_left(), 0);

    let inside = sandbox.path("src").display().to_string();
    sandbox
        .with_env("TMPDIR", &inside)
        .run(&[])
        .exits(2)
        .says("inside the git work tree");
}

#[test]
fn keep_says_where_the_raw_output_is() {
    let sandbox =
        Sandbox::new("[gates.a]\nsecrets = ['KEY']\nrun = 'echo $KEY'").with_env("KEY", KEY);
    let ran = sandbox.run(&["--keep"]).exits(0);
    let kept = ran
        .stderr
        .lines()
        .find_map(|line| line.split("unredacted, in ").nth(1))
        .unwrap();
    assert_eq!(
        std::fs::read_to_string(&files_under(Path::new(kept))[0])
            .unwrap()
            .trim(),
        KEY
    );
    sandbox.keeps_secret(&ran, KEY);
}

#[test]
fn a_secret_file_is_private_narrowed_and_read_again_before_publishing() {
    let refreshed = "Wq4xT9bKp2Lm7Zr5Vn8Yd3Gh";
    let config = r#"
        [secrets.AUTH]
        file = ".tool/auth.json"
        optional = true
        [gates.a]
        secrets = ["AUTH"]
        collect = ["~/**"]
        [[gates.a.steps]]
        run = '''
        test -z "$AUTH" -a "$AUTH_FILE" = ~/.tool/auth.json
        ls -l ~/.tool/auth.json; cat ~/.tool/auth.json ../new-token
        printf '{"token": "%s"}' "$(cat ../new-token)" > ~/.tool/auth.json
        '''
        expect = [{ contains = "-rw-------" }]
        [[gates.a.steps]]
        run = "test ! -e ~/.tool/auth.json"
        secrets = []
        [[gates.a.steps]]
        run = "grep -F -f ../new-token ~/.tool/auth.json"
        [gates.laptop]
        secrets = ["AUTH"]
        run = "test -e ~/.gitconfig"
        "#;
    let sandbox = Sandbox::new(config);
    sandbox.run(&["laptop"]).exits(0);
    sandbox.write("../new-token", refreshed);
    let sandbox = sandbox.with_env("AUTH", &format!("{{\"token\": \"{KEY}\"}}"));
    let ran = sandbox.run(&["a"]).exits(0);
    sandbox.keeps_secret(&ran, KEY);
    sandbox.keeps_secret(&ran, refreshed);
    assert_eq!(
        sandbox.receipt("a")["withheld"][0]["path"],
        "home/.tool/auth.json"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_gate_cannot_read_pretags_environment_or_memory() {
    use std::os::unix::fs::PermissionsExt;
    use std::os::unix::process::CommandExt;

    use crate::support::{PRETAG, Ran};

    // Not in TMPDIR, which may be closed to other users, as it is inside a gate.
    let sandbox = Sandbox::empty_in(Path::new("/tmp"));
    sandbox.write(
        "pretag.toml",
        r#"
        [gates.a]
        run = '''
        pretag=$(cut -d' ' -f4 /proc/$PPID/stat)
        cat /proc/$$/environ > /dev/null
        for file in /proc/{$PPID,$pretag}/{environ,mem}; do
          test -e $file
          if (: < $file); then exit 1; fi
        done
        '''
        "#,
    );
    sandbox.commit();
    // Root may read anything, and an ordinary user may not reach the build folder.
    let program = sandbox.outside("pretag");
    Ran::of(sandbox.command("cp").arg(PRETAG).arg(&program)).exits(0);
    let mut command = sandbox.command(&program);
    if rustix::process::geteuid().is_root() {
        Ran::of(sandbox.command("chown").args(["-R", "65534", ".."])).exits(0);
        std::fs::set_permissions(sandbox.outside(""), std::fs::Permissions::from_mode(0o755))
            .unwrap();
        command
            .uid(65534)
            .gid(65534)
            .env("PATH", "/usr/local/bin:/usr/bin:/bin");
    }
    Ran::of(command.arg("run")).exits(0);
}

#[test]
fn a_step_may_list_secrets_that_only_some_lanes_have() {
    let sandbox = Sandbox::new(
        r#"
        [gates.a]
        lanes = { to = ["one", "two"] }
        secrets = ["{{ to | upper }}", "SHARED"]
        steps = [{ run = 'echo ${ONE+one}${TWO+two}${SHARED+shared}', secrets = ["ONE", "TWO"], expect = [{ equals = "{{ to }}" }] }]
        "#,
    );
    let sandbox = ["ONE", "TWO", "SHARED"]
        .iter()
        .fold(sandbox, |sandbox, name| sandbox.with_env(name, KEY));
    sandbox.run(&[]).exits(0);
}

#[test]
fn a_lane_gets_the_library_path_of_a_setup_action_but_no_file_that_names_attested_artifacts() {
    let sandbox = Sandbox::new(
        r#"
        [gates.sees]
        pass-env = ["GITHUB_*"]
        run = 'test "$LD_LIBRARY_PATH/${GITHUB_ARTIFACTS-}${GITHUB_ARTIFACTS_LIST-}" = /opt/python/lib/'

        [gates.interpreter]
        run = 'echo "/opt/bin/python3.12: error while loading shared libraries: libpython3.12.so.1.0: cannot open shared object file" >&2; exit 127'

        [gates.product]
        run = 'echo "./app: error while loading shared libraries: libapp.so: cannot open shared object file" >&2; exit 127'
        "#,
    )
    .with_env("LD_LIBRARY_PATH", "/opt/python/lib")
    .with_env("GITHUB_ARTIFACTS", "subjects")
    .with_env("GITHUB_ARTIFACTS_LIST", "list");
    sandbox.run(&[]).ends(&[
        ("sees", "pass"),
        ("interpreter", "blocked environment"),
        ("product", "fail exit"),
    ]);
}
