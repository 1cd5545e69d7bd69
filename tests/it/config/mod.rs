//! Mistakes in the config, and configs as editors really save them.

mod sharing;

use crate::support::{KEY, Sandbox};

#[track_caller]
fn refuses(cases: &[(&str, &[&str])]) {
    let sandbox = Sandbox::new("");
    for (config, wanted) in cases {
        sandbox.write("pretag.toml", config);
        let mut ran = sandbox.pretag(&["plan"]).exits(2);
        for text in *wanted {
            ran = ran.says(text);
        }
    }
}

#[test]
fn an_unknown_word_gets_its_place_and_the_nearest_spelling() {
    refuses(&[
        (
            "[gates.a]\nrun = 'true'\ntimout = '1s'",
            &["pretag.toml:3:1", "`timout`", "`timeout`"],
        ),
        (
            "[gates.a]\nRun = 'true'",
            &["pretag.toml:2:1", "did you mean `run`"],
        ),
        (
            "[gates.a]\nrun = 'true'\npolicy = 'advisry'",
            &[":3:10", "`advisory`"],
        ),
        (
            "[[gates.a.steps]]\nrun = 'x'\nexpect = [{ contians = 'x' }]",
            &[":3:13", "`contains`"],
        ),
        (
            "[gates.a]\nrun = 'x'\nignore = [{ fil = 'x' }]",
            &[":3:13", "`file`"],
        ),
        (
            "[gates.unit]\nrun = 'x'\n[gates.b]\nrun = 'x'\nneeds = ['unti']",
            &[":5:10", "`unit`"],
        ),
        (
            "[gates.a]\nvars = { model = 'm' }\nrun = ['x', '{{ modle }}']",
            &[":3:13", "`model`"],
        ),
        (
            "[gates.a]\nlanes = { os = ['x'] }\nrun = 'x'\nwatch = ['{{ so }}']",
            &[":4:10", "`os`"],
        ),
        (
            "[tools.claude]\n[gates.a]\nrun = 'x'\ntools = ['claud']",
            &[":4:10", "`claude`"],
        ),
        (
            "[gates.a]\nlanes = { b = ['codex'] }\nrun = 'x'\n[[overrides]]\nwhere = { b = 'codx' }",
            &[":5:15", "`codex`"],
        ),
        (
            "[gates.a]\nrun = 'x'\n[[overrides]]\nenv = { A = '{{ nonc }}' }",
            &[":4:13", "`nonce`"],
        ),
        (
            "[gates.a]\nrun = 'x'\n[profiles]\nall = ['b']",
            &[":4:8", "no lane matches `b`"],
        ),
    ]);
}

#[test]
fn a_value_that_could_be_misread_is_refused() {
    refuses(&[
        ("", &["no gate is declared"]),
        ("[gates.a]\nrun =\u{a0}'x'", &["U+00A0"]),
        ("```toml\n[gates.a]\nrun = 'x'\n```", &["code fence"]),
        (
            "[gates.a]\nrun = 'x'\nmax-parallel = '2'",
            &["a whole number above 0"],
        ),
        ("[gates.a]\nrun = 'x'\nneeds = 'b'", &["a list in [ ]"]),
        ("[gates.a\nrun = 'x'", &["pretag.toml:1:"]),
        (
            "[gates.a]\nrun = 'x'\nlanes = { python = [3.10] }",
            &[":3:20", "quoted string"],
        ),
        (
            "[gates.a]\nrun = 'x'\ntimeout = '10M'",
            &["minutes or months"],
        ),
        ("[gates.a]\nrun = 'x'\ntimeout = '10'", &["`90s`"]),
        (
            "[gates.a]\nrun = 'x'\nlanes = { a = ['x', 'x'] }",
            &["repeated"],
        ),
        (
            "[gates.a]\nrun = 'x'\nlanes = { id = ['x'] }",
            &["already a built-in"],
        ),
        ("[gates.'a/b']\nrun = 'x'", &["lane id"]),
        (
            "[tools.t]\nrequire = '>=2.1 <three'\n[gates.a]\nrun = 'x'",
            &[":2:1", "version range"],
        ),
        ("[[gates.a.steps]]\nrun = 'x'\nexit = 256", &["0 to 255"]),
        (
            "[secrets.A]\nfile = '../a'\n[gates.a]\nrun = 'x'",
            &["inside the scratch HOME"],
        ),
        (
            "[gates.a]\nrun = 'x'\nsecrets = ['GITHUB_TOKEN']",
            &["belongs to the runner"],
        ),
        (
            "[gates.a]\nrun = 'x'\npass-env = ['GITHUB_ENV']",
            &["belongs to the runner"],
        ),
        (
            "[secrets.K]\n[gates.a]\nrun = 'x'\npass-env = ['K']",
            &["is a secret"],
        ),
    ]);
}

#[test]
fn a_gate_that_could_not_fail_is_refused() {
    let step = |keys: &str| format!("[[gates.a.steps]]\nrun = 'true'\n{keys}");
    refuses(&[
        ("[gates.a]", &["nothing to do"]),
        ("[gates.a]\nrun = ' '", &["empty command"]),
        ("[gates.a]\nrun = []", &["empty command"]),
        (&step("always = true"), &["nothing to do"]),
        (&step("expect = [{}]"), &["checks nothing"]),
        (&step("expect = [{ contains = '' }]"), &["found everywhere"]),
        (
            &step("expect = [{ lacks = 'x', times = 2 }]"),
            &["`times` means nothing"],
        ),
        (
            &step("expect = [{ files = 'x', count = 0, contains = 'y' }]"),
            &["no file to read"],
        ),
        (
            &step("expect = [{ from = 'screen', lacks = 'x' }]"),
            &["only a terminal step"],
        ),
        (
            "[[gates.a.steps]]\nexpect = [{ lacks = 'x' }]",
            &["no output to read"],
        ),
        (
            "[gates.a]\nrun = 'x'\nwatch = ['src', 'scr/**']",
            &[":3:17", "matches no file"],
        ),
        (
            "[gates.a]\nrun = 'x'\nwatch = ['src']\nignore = ['src/*']",
            &["is ignored"],
        ),
        (
            "[gates.a]\nrun = 'x'\n[[overrides]]\nexclude = true",
            &["exclude every lane"],
        ),
    ]);
}

#[test]
fn what_would_fail_after_a_paid_call_fails_in_the_plan() {
    let step = |keys: &str| format!("[[gates.a.steps]]\nrun = 'true'\n{keys}");
    refuses(&[
        (
            &step("expect = [{ matches = '(' }]"),
            &[":3:23", "unclosed group"],
        ),
        (
            &step("expect = [{ jq = '.a ==' }]"),
            &[":3:18", "jq expected"],
        ),
        (
            &step("expect = [{ jq = '$nope' }]"),
            &["does not know `$nope`"],
        ),
        (&step("expect = [{ files = 'a[' }]"), &["glob"]),
        (
            &step("stdin = '{{ late }}'\ncapture = { late = {} }"),
            &["unknown variable `late`"],
        ),
        (&step("secrets = ['OTHER']"), &["not a secret of a"]),
        (
            "[[gates.a.steps]]\nawait = 'server'",
            &["background step `server`"],
        ),
        (
            "[gates.a]\nrun = 'x'\nneeds = ['b']\n[gates.b]\nrun = 'x'\nneeds = ['a']",
            &["cycle"],
        ),
        (
            "[gates.a]\nrun = 'x'\nlanes = { b = ['1'] }\n[gates.c]\nrun = 'x'\nlanes = { b = ['2'] }\nneeds = ['a']",
            &["no lane of `a` can meet the need of c/2"],
        ),
    ]);
}

#[test]
fn input_past_a_limit_is_refused() {
    let values = format!("{:?}", Vec::from_iter(0..100));
    refuses(&[
        (
            &format!(
                "[gates.a]\nrun = 'x'\nlanes = {{ a = {values}, b = {values}, c = {values} }}"
            ),
            &["10000 lanes"],
        ),
        (&"# padding\n".repeat(500_000), &["larger than 4 MiB"]),
        (&format!("a = {}", "[".repeat(5000)), &["pretag.toml:1:"]),
        (
            &format!("[gates.a]\nrun = ['x', '{{{{ {} }}}}']", "(".repeat(5000)),
            &["pretag.toml:2:"],
        ),
    ]);
}

#[test]
fn line_endings_and_a_byte_order_mark_change_nothing() {
    let config = "[gates.a]\nrun = '''\necho one\ntest 1 = 1\n'''\n";
    let sandbox = Sandbox::new(config);
    let clean = sandbox
        .pretag(&["plan", "--format", "json"])
        .exits(0)
        .json();
    sandbox.write(
        "pretag.toml",
        format!("\u{feff}{}", config.replace('\n', "\r\n")),
    );
    assert_eq!(sandbox.pretag(&["plan", "--format", "json"]).json(), clean);
    sandbox.run(&[]).exits(0);

    let utf16 = format!("\u{feff}{config}");
    sandbox.write(
        "pretag.toml",
        utf16
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    sandbox.pretag(&["plan"]).exits(0);
    sandbox.write(
        "pretag.toml",
        b"# Latin-1: caf\xe9\n[gates.a]\nrun = 'true'\n",
    );
    sandbox
        .pretag(&["plan"])
        .exits(2)
        .says("save the file as UTF-8");
}

#[test]
fn the_config_is_found_from_anywhere_in_the_repository() {
    let sandbox = Sandbox::empty();
    sandbox.pretag(&["plan"]).exits(2).says("pretag init");
    sandbox.write(".github/pretag.toml", "[gates.usual]\nrun = 'test -d src'");
    sandbox.write("src/other.toml", "[gates.other]\nrun = 'true'");
    sandbox.pretag(&["plan"]).exits(2).says("no commit yet");
    sandbox.commit();
    assert_eq!(sandbox.run(&["-C", "src"]).exits(0).ids(), ["usual"]);
    assert_eq!(
        sandbox.run(&["-C", "src", "--config", "other.toml"]).ids(),
        ["other"]
    );
    sandbox
        .pretag(&["plan", "--config", "absent.toml"])
        .exits(2)
        .says("absent.toml");
    sandbox
        .pretag(&["plan", "-C", "../home"])
        .exits(2)
        .says("git init");
}

#[test]
fn an_error_does_not_quote_a_secret_that_was_pasted_into_the_config() {
    let sandbox = Sandbox::new(&format!("[gates.a]\nsecrets = ['API_KEY']\nrun = {KEY}"))
        .with_env("API_KEY", KEY);
    sandbox
        .pretag(&["plan"])
        .exits(2)
        .says("run = [REDACTED:API_KEY]")
        .never_says("CANARY");
}
