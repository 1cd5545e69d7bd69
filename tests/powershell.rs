//! Steps under the real PowerShell.

#[allow(
    dead_code,
    unused_imports,
    reason = "shared with the other test targets"
)]
#[path = "it/support/mod.rs"]
mod support;

use support::{KEY, Sandbox, files_under, project_path};

/// Each script must end with its exit code, and without printing `reached`.
fn stop_with(cases: &[(&str, u8)]) {
    let gates = cases.iter().enumerate().map(|(index, (script, code))| {
        format!(
            "[[gates.g{index}.steps]]\nshell = 'pwsh'\nrun = '''\n{script}\n'reach' + 'ed'\n'''\nexit = {code}\nexpect = [{{ lacks = 'reached' }}]\n"
        )
    });
    let sandbox = Sandbox::new(&String::from_iter(gates));
    sandbox.write(
        "fails.ps1",
        "$PSNativeCommandUseErrorActionPreference = $false\nexit 3",
    );
    sandbox.write("no-mode.sh", "#!/bin/sh\n");
    sandbox.write_script("no-interpreter", "");
    sandbox.write("no-interpreter", "true\n");
    sandbox.commit();
    sandbox.run(&[]).exits(0);
}

#[test]
fn the_first_failing_command_ends_the_step_with_its_code() {
    stop_with(&[
        ("sh -c 'exit 7'", 7),
        ("sh -c 'exit 5' | cat", 5),
        ("function f { $a = sh -c 'exit 4' }; f", 4),
        ("Get-Item absent", 1),
        ("exit 9", 9),
        ("if (", 1),
        ("no-such-program", 127),
        ("$n = 0; function f { $script:n = 6 }; f; exit $n", 6),
    ]);
}

#[test]
fn so_does_a_file_that_fails_or_cannot_run() {
    stop_with(&[
        ("./fails.ps1 # with a comment", 3),
        ("foreach ($f in './fails.ps1') { $said = & $f }", 3),
        ("./fails.ps1 | cat", 3),
        ("function f { return ./fails.ps1 }; if (f) {}", 3),
        ("class A { [void] f() { ./fails.ps1 } }; [A]::new().f()", 3),
        ("/bin/sh --% -c true\ntrue && ./fails.ps1", 3),
        ("./no-mode.sh", 126),
        ("./no-interpreter", 126),
    ]);
}

#[test]
fn a_script_may_handle_a_failure_itself() {
    let sandbox = Sandbox::new(
        r#"
        [gates.a]
        shell = "pwsh"
        [[gates.a.steps]]
        run = '''
        try { sh -c 'exit 2' } catch { "caught $LASTEXITCODE" }
        $PSNativeCommandUseErrorActionPreference = $false
        ./fails.ps1
        if (-not $?) { "saw $LASTEXITCODE" }
        [pscustomobject]@{ last = 'table' }
        '''
        expect = [{ matches = '(?s)^caught 2\nsaw 3\n[^\x1b]*table' }]
        "#,
    );
    sandbox.write("fails.ps1", "exit 3");
    sandbox.commit();
    sandbox.run(&[]).ends(&[("a", "pass")]);
}

#[test]
fn values_stay_text_and_each_step_may_have_its_shell() {
    let sandbox = Sandbox::new(
        r#"
        [steps.say]
        shell = "pwsh"
        run = '"$env:LANE_WORDS {{ words }} é"'
        expect = [{ equals = "{{ words }} {{ '{{' }} words }} é" }]

        [gates.a]
        vars.words = "’; exit 3; ‘ ”; exit 4; “ '\" $(exit 5) `n"
        steps = [{ use = "say" }, { run = "[[ $BASH ]]" }]

        [gates.b]
        shell = "pwsh"
        steps = [
          { shell = "bash", run = "[[ $BASH ]]" },
          { run = ["true"] },
          { stdin = "a\nb", run = '@($input) -join "+"', expect = [{ equals = "a+b" }] },
          { stdin = "a", run = "cat", expect = [{ equals = "a" }] },
          { run = '"got " + (Read-Host name)', terminal.script = [{ wait = "name:" }, { type = "Ann" }, { press = "enter" }, { wait = "got Ann" }] },
        ]
        "#,
    );
    sandbox.run(&[]).ends(&[("a", "pass"), ("b", "pass")]);
}

#[test]
fn nothing_is_sent_shown_or_left_behind() {
    let sandbox = Sandbox::new(
        r#"
        [gates.a]
        shell = "pwsh"
        secrets = ["A_KEY"]
        [[gates.a.steps]]
        run = '''
        # WORDS-OF-THE-SCRIPT
        env
        Get-ChildItem env:A_KEY
        Get-ChildItem env:A_KEY | Format-List
        Write-Error ('word ' * 8 + $env:A_KEY) -ErrorAction Continue
        throw $env:A_KEY
        '''
        exit = 1
        expect = [
          { contains = "POWERSHELL_TELEMETRY_OPTOUT=1" },
          { contains = "POWERSHELL_UPDATECHECK=Off" },
          { lacks = "WORDS-OF" },
        ]
        "#,
    );
    let long = sandbox.outside(&format!("tmp/{}", "t".repeat(120)));
    std::fs::create_dir(&long).unwrap();
    let secret = format!("{KEY}{}", KEY.chars().rev().collect::<String>());
    let sandbox = sandbox
        .with_env("A_KEY", &secret)
        .with_env("TMPDIR", long.to_str().unwrap());
    let ran = sandbox.run(&[]).ends(&[("a", "pass")]);
    sandbox.keeps_secret(&ran, &secret[..20]);
    assert_eq!(std::fs::read_dir(&long).unwrap().count(), 0);
    for file in files_under(&sandbox.outside("home")) {
        let text = String::from_utf8_lossy(&std::fs::read(&file).unwrap()).replace('\0', "");
        assert!(
            !text.contains(KEY) && !text.contains("WORDS-OF"),
            "{file:?}"
        );
    }
}

#[test]
fn the_recipe_works_as_written() {
    let page = std::fs::read_to_string(project_path("docs/guides/recipes.md")).unwrap();
    let mut blocks = page.split("```");
    let recipe = blocks.find(|block| block.contains("[gates.validators]"));
    let sandbox = Sandbox::new(recipe.unwrap().trim_start_matches("toml"));
    sandbox.write_script("scripts/validate.sh", "echo 0 problems");
    for (ending, outcome) in [("exit 0", "pass"), ("exit 1", "fail exit")] {
        sandbox.write("scripts/validate.ps1", format!("'0 problems'; {ending}"));
        sandbox.commit();
        let ran = sandbox.run(&[]);
        ran.ends(&[("validators/bash", "pass"), ("validators/pwsh", outcome)]);
    }
}
