//! What the steps of a lane with `sandbox` can and cannot reach. The home folder and the secrets
//! are those that each test makes.
#![cfg(target_os = "linux")]

use std::fs;
use std::os::unix::fs::symlink;

use landlock::{AccessFs, Ruleset, RulesetAttr};

use crate::support::{KEY, PRETAG, Ran, Sandbox};

/// A repository with a login in its user's home folder, whose path steps find in `$REAL_HOME`.
fn project(config: &str) -> Sandbox {
    let sandbox = Sandbox::new(&format!(
        "{config}\n[[overrides]]\npass-env = ['REAL_HOME']\n"
    ));
    sandbox.write("../home/.agent/login", KEY);
    let home = sandbox.outside("home");
    sandbox.with_env("REAL_HOME", home.to_str().unwrap())
}

/// Runs each script in a sandbox and without one. It must fail only in the sandbox.
#[track_caller]
fn only_the_sandbox_stops(scripts: &[&str], prepare: impl Fn(Sandbox) -> Sandbox) {
    let mut config = String::new();
    for (n, script) in scripts.iter().enumerate() {
        config += &format!("[gates.in{n}]\nsandbox = true\nrun = '''{script}'''\n");
        config += &format!("[gates.out{n}]\nrun = '''{script}'''\n");
    }
    let mut ran = prepare(project(&config)).run(&[]);
    for n in 0..scripts.len() {
        ran = ran.ends(&[
            (&format!("in{n}"), "fail exit"),
            (&format!("out{n}"), "pass"),
        ]);
    }
}

fn with_path(sandbox: Sandbox, folders: &[&str]) -> Sandbox {
    let folders = folders.iter().map(|folder| sandbox.outside(folder));
    let inherited = std::env::var("PATH").unwrap();
    let path = std::env::join_paths(folders.chain(std::env::split_paths(&inherited))).unwrap();
    sandbox.with_env("PATH", path.to_str().unwrap())
}

#[test]
fn steps_reach_neither_the_home_folder_nor_the_temporary_one_and_cannot_write_the_checkout() {
    let scripts = [
        "cat $REAL_HOME/.agent/login",
        "ls $REAL_HOME",
        "touch $REAL_HOME/new",
        "ln -s $REAL_HOME/.agent/login $TMPDIR/link; cat $TMPDIR/link",
        "cat $REAL_HOME/../tmp/other-lane/file",
        "touch $REAL_HOME/../tmp/new",
        "echo one > src/app.txt",
        "touch .git/new",
    ];
    only_the_sandbox_stops(&scripts, |sandbox| {
        sandbox.write("../tmp/other-lane/file", "text");
        sandbox
    });
}

#[test]
fn steps_work_in_their_own_folders_and_read_the_system_and_the_repository() {
    let config = r#"
        [gates.a]
        sandbox = true
        [[gates.a.steps]]
        run = '''
        test "$HOME" != "$REAL_HOME"
        cp src/app.txt ~/copy; mv ~/copy $TMPDIR; mv $TMPDIR/copy $LANE_SCRATCH
        git log -1 > /dev/null; git status --short > /dev/stdout
        head -c 1 /dev/urandom /etc/passwd $SSL_CERT_FILE > /dev/null
        getent hosts localhost
        sleep 600 & echo $! > ~/pid
        '''
        expect = [{ files = "{{ scratch }}/copy", equals = "one" }]
        [[gates.a.steps]]
        run = "kill $(cat ~/pid)"
        [gates.b]
        sandbox = true
        workdir = "checkout"
        run = "touch built; git log -1; git tag mine"
    "#;
    let sandbox = project(config);
    sandbox.write("../home/company.pem", "text");
    let authority = sandbox.outside("home/company.pem");
    let sandbox = sandbox.with_env("SSL_CERT_FILE", authority.to_str().unwrap());
    sandbox.run(&[]).ends(&[("a", "pass"), ("b", "pass")]);
}

#[test]
fn background_steps_terminal_steps_and_probes_are_confined_too() {
    let config = r#"
        [tools.probed]
        version = "cat $REAL_HOME/.agent/login || echo 1.2.3"
        [gates.a]
        sandbox = true
        tools = ["probed"]
        steps = [
          { name = "job", background = true, run = "cat $REAL_HOME/.agent/login" },
          { await = "job", exit = 1 },
          { run = "echo shown > /dev/tty; cat $REAL_HOME/.agent/login", terminal = {}, exit = 1, expect = [{ contains = "shown" }] },
        ]
    "#;
    let sandbox = project(config);
    sandbox.keeps_secret(&sandbox.run(&[]).ends(&[("a", "pass")]), KEY);
    assert_eq!(sandbox.receipt("a")["tools"]["probed"], "1.2.3");
}

#[test]
fn steps_have_no_privilege_and_see_no_other_environment() {
    let config = r#"
        [gates.a]
        sandbox = true
        pass-env = ["BYSTANDER"]
        run = '''
        grep -E '^CapPrm:\s0+$' /proc/self/status
        grep -E '^NoNewPrivs:\s1$' /proc/self/status
        pretag=$(cut -d ' ' -f 4 /proc/$PPID/stat)
        for process in $PPID $pretag $BYSTANDER; do
          test -d /proc/$process
          for file in environ mem; do
            if (exec < /proc/$process/$file); then exit 1; fi
          done
        done
        '''
    "#;
    let sandbox = project(config);
    let mut bystander = sandbox.command("sleep").arg("600").spawn().unwrap();
    let ran = sandbox
        .with_env("BYSTANDER", &bystander.id().to_string())
        .run(&[]);
    bystander.kill().unwrap();
    bystander.wait().unwrap();
    ran.ends(&[("a", "pass")]);
}

#[test]
fn read_and_write_open_only_what_they_name() {
    let config = r#"
        [gates.a]
        lanes = { folder = ["data"] }
        sandbox = { read = ["~/{{ folder }}", "~/absent"], write = ["~/cache/new", "target"] }
        steps = [
          { run = "cat $REAL_HOME/data/file; touch $REAL_HOME/cache/new/file target/file" },
          { run = "touch $REAL_HOME/data/new", exit = 1 },
          { run = "cat $REAL_HOME/.agent/login", exit = 1 },
        ]
    "#;
    let sandbox = project(config);
    sandbox.write("../home/data/file", "text");
    sandbox.run(&[]).ends(&[("a/data", "pass")]);
    assert!(sandbox.outside("home/cache/new/file").exists());
}

#[test]
fn programs_on_the_path_find_their_packages_and_no_login_beside_them() {
    let config = r#"
        [gates.a]
        sandbox = true
        steps = [
          { run = "from-npm; from-venv; from-shim; from-home" },
          { run = "cat $REAL_HOME/.local/share/login", exit = 1 },
          { run = "cat $REAL_HOME/.gitconfig", exit = 1 },
        ]
    "#;
    let sandbox = project(config);
    sandbox.write("../home/.local/share/login", KEY);
    for (program, needed) in [
        (
            "npm/node_modules/cli/from-npm",
            "npm/node_modules/other/index.js",
        ),
        (
            ".local/share/venv/bin/from-venv",
            ".local/share/venv/pyvenv.cfg",
        ),
        (".pyenv/shims/from-shim", ".pyenv/versions/3/python"),
        ("from-home", ".local/lib/library"),
    ] {
        sandbox.write_script(
            &format!("../home/{program}"),
            &format!("cat $REAL_HOME/{needed}"),
        );
        sandbox.write(&format!("../home/{needed}"), "text");
    }
    let bin = sandbox.outside("home/.local/bin");
    fs::create_dir(&bin).unwrap();
    symlink("../../npm/node_modules/cli/from-npm", bin.join("from-npm")).unwrap();
    symlink("../share/venv/bin/from-venv", bin.join("from-venv")).unwrap();
    let sandbox = with_path(
        sandbox,
        &["home/.local/bin", "home/.pyenv/shims", "home", ""],
    );
    sandbox.run(&[]).ends(&[("a", "pass")]);
}

#[test]
fn a_repository_that_is_the_home_folder_opens_only_its_tracked_files() {
    let config = r#"
        [gates.a]
        sandbox = true
        steps = [{ run = "cat src/app.txt" }, { run = "cat .netrc", exit = 1 }]
    "#;
    let sandbox = project(config);
    sandbox.write(".netrc", KEY);
    sandbox.write(".git/info/exclude", ".netrc\n");
    let home = sandbox.path("");
    let sandbox = sandbox.with_env("HOME", home.to_str().unwrap());
    sandbox.run(&[]).ends(&[("a", "pass")]);
}

#[test]
fn a_login_in_the_settings_of_git_stays_closed() {
    let config = r#"
        [gates.own]
        sandbox = true
        steps = [{ run = "ls . .git; cat src/app.txt" }, { run = "cat .git/config", exit = 1 }]
        [gates.private]
        sandbox = true
        workdir = "checkout"
        run = "git log -1; cat .git/config; git remote -v | grep git.invalid"
    "#;
    for (key, value) in [
        (
            "remote.origin.url",
            format!("https://me:{KEY}@git.invalid/repo"),
        ),
        ("http.extraheader", format!("Authorization: {KEY}")),
    ] {
        let sandbox = project(config);
        sandbox.git(&["remote", "add", "origin", "https://git.invalid/repo"]);
        sandbox.git(&["config", key, &value]);
        sandbox
            .run(&[])
            .ends(&[("own", "pass"), ("private", "pass")]);
        let log = sandbox.published("private", "stdout.log");
        assert!(
            !log.contains("me:") && !log.contains("extraheader"),
            "{log}"
        );
    }
}

#[test]
fn the_file_that_a_secret_comes_from_stays_closed_in_the_repository() {
    let config = r#"
        secrets.KEY = { from = "src/key.txt" }
        [gates.a]
        sandbox = true
        steps = [{ run = "cat src/app.txt" }, { run = "cat src/key.txt", exit = 1 }]
    "#;
    let sandbox = project(config);
    sandbox.write(".git/info/exclude", "key.txt\n");
    sandbox.write("src/key.txt", KEY);
    sandbox.run(&[]).ends(&[("a", "pass")]);
}

#[test]
fn what_a_step_leaves_behind_does_not_widen_the_sandbox() {
    let config = r#"
        [secrets.LOGIN]
        file = ".agent/login"
        [gates.path]
        env = { PATH = "{{ scratch }}/bin:{{ scratch }}:/usr/bin:/bin" }
        steps = [
          { run = "ln -s $REAL_HOME/.agent $LANE_SCRATCH/bin" },
          { run = "cat $REAL_HOME/.agent/login", exit = 1 },
        ]
        [[gates.check.steps]]
        run = "ln -s $REAL_HOME/.agent/login ~/answer"
        capture.answer = { files = "~/answer" }
        [gates.login]
        secrets = ["LOGIN"]
        steps = [{ run = "rm -r ~/.agent; ln -s $REAL_HOME/.agent ~/.agent" }, { run = "true", secrets = [] }]
        [gates.git]
        workdir = "checkout"
        run = '''
        git config core.fsmonitor "touch $REAL_HOME/ran; false"
        git config filter.mine.clean "touch $REAL_HOME/ran; cat"
        mkdir -p .git/info; echo '* filter=mine' > .git/info/attributes
        touch src/app.txt
        '''
        [[overrides]]
        sandbox = true
    "#;
    let sandbox = project(config).with_env("LOGIN", "another-made-up-login");
    let ran = sandbox.run(&[]).ends(&[
        ("path", "pass"),
        ("check", "fail expectation"),
        ("login", "blocked environment"),
        ("git", "pass"),
    ]);
    sandbox.keeps_secret(&ran, KEY);
    assert!(sandbox.outside("home/.agent/login").exists());
    assert!(!sandbox.outside("home/ran").exists());
}

#[test]
fn a_lane_that_cannot_be_confined_is_blocked_and_does_not_run() {
    let sandbox = project("[gates.a]\nsandbox = true\nrun = 'touch $REAL_HOME/ran'");
    // The kernel stacks at most 16 rule sets, and this thread uses them all up.
    let run_in_full_stack = || {
        for _ in 0..16 {
            let rules = Ruleset::default()
                .handle_access(AccessFs::MakeBlock)
                .unwrap();
            rules.create().unwrap().restrict_self().unwrap();
        }
        Ran::of(sandbox.command(PRETAG).args(["run", "--format=json"]))
    };
    let ran = std::thread::scope(|scope| scope.spawn(run_in_full_stack).join().unwrap());
    ran.ends(&[("a", "blocked environment")])
        .says("remove `sandbox`");
    assert!(!sandbox.outside("home/ran").exists());
}

#[test]
fn the_sandbox_counts_for_the_fingerprint_and_mistakes_in_it_are_refused() {
    let plan = |keys: &str| {
        Sandbox::new(&format!("[gates.a]\nrun = 'true'\n{keys}")).pretag(&["plan", "--format=json"])
    };
    let fingerprint = |keys: &str| plan(keys).lane("a")["fingerprint"].clone();
    assert_eq!(fingerprint(""), fingerprint("sandbox = false"));
    assert_eq!(
        fingerprint("sandbox = true"),
        fingerprint("sandbox = {}\nhome = 'scratch'")
    );
    assert_ne!(
        fingerprint("sandbox = true"),
        fingerprint("home = 'scratch'")
    );
    assert_ne!(
        fingerprint("sandbox = true"),
        fingerprint("sandbox.read = ['~/.nvm']")
    );

    plan("sandbox = true\nhome = 'inherit'")
        .exits(2)
        .says("remove `home`");
    plan("sandbox.reed = []").exits(2).says("reed");
    for path in ["", "~other/file", "$HOME/.nvm", "~/*"] {
        plan(&format!("sandbox.write = ['{path}']"))
            .exits(2)
            .says("cannot open");
    }
}
