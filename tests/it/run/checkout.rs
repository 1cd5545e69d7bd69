//! `workdir = "checkout"`: a private checkout of the commit.

use std::fs;

use serde_json::json;

use crate::support::Sandbox;

#[test]
fn the_lane_sees_the_commit_and_nothing_of_the_users_checkout() {
    let sandbox = Sandbox::new(
        r#"
        tools.own = { version = "cat src/app.txt" }
        [gates.a]
        workdir = "checkout"
        tools = ["own"]
        fixture = "src"
        env = { REPO = "{{ repo }}", SCRATCH = "{{ scratch }}" }
        collect = ["out"]
        rewrites = ["sparse"]
        run = '''
        test "$REPO" = "$PWD"; test -z "$(git status --short)"; test ! -e .git/hooks/post-checkout
        cat src/app.txt "$SCRATCH/app.txt" sparse/file > out; ls >> out; git describe --tags >> out
        echo edited > sparse/file; git tag -d v1; echo "$PWD"
        '''
        "#,
    );
    sandbox.write("sparse/file", "there\n");
    let commit = sandbox.commit();
    sandbox.git(&["tag", "v1"]);
    sandbox.git(&["sparse-checkout", "set", "src"]);
    sandbox.write_script("../hooks/post-checkout", "touch hooked");
    let hooks = sandbox.outside("hooks");
    sandbox.git(&[
        "config",
        "--global",
        "core.hooksPath",
        hooks.to_str().unwrap(),
    ]);
    sandbox.write("src/app.txt", "uncommitted\n");
    sandbox.write("src/untracked", "");
    sandbox
        .run(&[])
        .exits(0)
        .says("without your changes to src/app.txt");

    let seen = "one\none\nthere\nout\npretag.toml\nsparse\nsrc\nv1\n";
    assert_eq!(sandbox.published("a", "files/out"), seen);
    let receipt = sandbox.receipt("a");
    assert_eq!(
        (&receipt["commit"], &receipt["dirty"]),
        (&commit.into(), &false.into())
    );
    assert_eq!(receipt["tools"]["own"], "one");
    assert_eq!(sandbox.read("src/app.txt"), "uncommitted\n");
    assert!(!sandbox.path("sparse").exists());
    assert_eq!(sandbox.git(&["tag"]), "v1");
    assert_eq!(fs::read_dir(sandbox.outside("tmp")).unwrap().count(), 0);

    sandbox.pretag(&["record"]).exits(0);
    sandbox.pretag(&["check"]).exits(1);
    sandbox.git(&["add", "--sparse", ".pretag"]);
    sandbox.git(&["commit", "-qm", "record"]);
    sandbox.pretag(&["check", "HEAD"]).exits(0);
}

#[test]
fn lanes_that_edit_files_do_not_reach_each_other() {
    let script = "echo $LANE_ID > src/app.txt; touch $MEET/$LANE_N; \
                  until [ -e $MEET/1 -a -e $MEET/2 ]; do sleep 0.02; done; grep -x $LANE_ID src/app.txt";
    let sandbox = Sandbox::new(&format!(
        "[gates.shared]\nrun = 'until [ -e ../home/2 ]; do sleep 0.02; done; echo x > src/app.txt; git checkout src'\n\
         [gates.own]\nlanes = {{ n = [1, 2] }}\nworkdir = 'checkout'\nrewrites = ['src/*.txt']\nrun = 'MEET=$HOME; {script}'"
    ));
    sandbox.run(&["--jobs", "3"]).exits(0);
    sandbox.pretag(&["record"]).exits(0);
    sandbox.pretag(&["check"]).exits(0);
}

#[test]
fn submodules_come_from_this_machine_or_are_fetched_or_block_the_lane() {
    let sandbox = Sandbox::new(
        "[gates.a]\nworkdir = 'checkout'\nrun = 'grep two lib/file; test -e lib/inner/deep'",
    );
    sandbox.add_submodule("inner", "deep");
    sandbox.add_submodule("lib", "file");
    let inner = sandbox.outside("inner.origin");
    sandbox.git(&[
        "-C",
        "lib",
        "submodule",
        "-q",
        "add",
        inner.to_str().unwrap(),
        "inner",
    ]);
    sandbox.write("lib/file", "two");
    sandbox.commit_in("lib");
    sandbox.commit();
    sandbox.write("lib/file", "uncommitted");
    sandbox.run(&[]).exits(0);

    let origin = format!("file://{}", sandbox.path("").display());
    sandbox.git(&["clone", "-q", "--depth=1", &origin, "../clone"]);
    let unpushed = sandbox.run(&["-C", "../clone"]).exits(3);
    unpushed.says("cannot fetch the submodule lib");
    sandbox.git(&["-C", "lib", "push", "-q", "origin", "HEAD:refs/heads/new"]);
    sandbox.run(&["-C", "../clone"]).exits(0);
    assert!(!sandbox.outside("clone/lib/file").exists());
}

#[test]
fn a_partial_clone_fetches_what_it_lacks() {
    let sandbox = Sandbox::new("[gates.a]\nworkdir = 'checkout'\nrun = 'grep one src/app.txt'");
    sandbox.git(&["config", "uploadpack.allowFilter", "true"]);
    let origin = format!("file://{}", sandbox.path("").display());
    sandbox.git(&[
        "clone",
        "-q",
        "--sparse",
        "--filter=blob:none",
        &origin,
        "../clone",
    ]);
    sandbox.run(&["-C", "../clone"]).exits(0);
}

#[test]
fn an_lfs_pointer_without_content_blocks_the_lane() {
    let sandbox = Sandbox::new("[gates.a]\nworkdir = 'checkout'\nrun = 'true'");
    sandbox.write(".gitattributes", "*.bin filter=lfs -text");
    sandbox.write(
        "model.bin",
        format!("version 1\noid sha256:{:064}\nsize 9\n", 0),
    );
    sandbox.commit();
    sandbox
        .run(&[])
        .exits(3)
        .says("model.bin has no LFS content");
}

#[test]
fn a_pass_that_leaves_a_watched_file_changed_is_dirty() {
    let cases = [
        ("echo two > src/app.txt", json!(["src/app.txt"])),
        ("rm -r src", json!(["src/app.txt"])),
        ("chmod +x src/app.txt", json!(["src/app.txt"])),
        (
            "echo two > src/app.txt; git commit -qam mend",
            json!(["src/app.txt"]),
        ),
        (
            "echo two > src/app.txt; rm -rf .git",
            json!(["src/app.txt"]),
        ),
        ("echo two > lib/file", json!(["lib"])),
        ("echo other > manifest", json!(["manifest"])),
        ("echo version 2 > manifest", json!([])),
        ("echo two > src/app.txt; git checkout src", json!([])),
        ("touch lib/file src/new; rm -rf .git", json!([])),
        ("echo two | tee unwatched > listed.lock", json!([])),
    ];
    let mut config =
        "[[overrides]]\nwatch = ['src', 'lib', 'manifest', '*.lock']\nrewrites = ['*.lock']\n\
                      ignore = [{ file = 'manifest', matches = '[0-9]' }]\n"
            .to_owned();
    for (index, (script, _)) in cases.iter().enumerate() {
        config += &format!("[gates.g{index}]\nrun = '{script}'\n");
    }
    let sandbox = Sandbox::new(&config);
    for file in ["manifest", "unwatched", "listed.lock"] {
        sandbox.write(file, "version 1\n");
    }
    sandbox.add_submodule("lib", "file");
    sandbox
        .run(&["--at", "HEAD"])
        .exits(0)
        .says("list it under `rewrites`");
    for (index, (script, expected)) in cases.iter().enumerate() {
        let receipt = sandbox.receipt(&format!("g{index}"));
        assert_eq!(&receipt["uncommitted"], expected, "{script}");
    }
}

#[test]
fn rewrites_is_in_the_fingerprint_and_excuses_nothing_in_the_users_checkout() {
    let sandbox = Sandbox::new("[gates.a]\nrun = 'echo two > src/app.txt'");
    let fingerprint =
        || sandbox.pretag(&["plan", "--format", "json"]).lane("a")["fingerprint"].clone();
    let before = fingerprint();
    sandbox.edit("pretag.toml", "run", "rewrites = ['src/[']\nrun");
    sandbox.pretag(&["plan"]).exits(2).says("pretag.toml:2");
    sandbox.edit("pretag.toml", "src/[", "src");
    sandbox.commit();
    assert_ne!(fingerprint(), before);
    assert_eq!(sandbox.run(&["--at", "HEAD"]).lane("a")["dirty"], false);
    assert_eq!(sandbox.run(&[]).lane("a")["dirty"], true);
}

#[test]
fn the_git_settings_that_a_lane_leaves_in_its_checkout_are_not_used() {
    let sandbox = Sandbox::new(
        r#"
        [gates.a]
        workdir = "checkout"
        run = '''
        git config filter.undo.clean "touch $HOME/filtered; echo one"
        echo '*.txt filter=undo' > .gitattributes; echo two > src/app.txt
        '''
        "#,
    );
    sandbox.run(&[]).exits(0);
    assert_eq!(sandbox.receipt("a")["uncommitted"], json!(["src/app.txt"]));
    assert!(!sandbox.outside("home/filtered").exists());
}
