//! What a lane may not produce.

use std::io::{Cursor, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use zip::write::SimpleFileOptions;

use super::{kept_copies, sha256};
use crate::support::{KEY, Ran, Sandbox};

/// Runs one gate for each script, in an empty folder, and has it produce `out/*`.
fn run_each(sandbox: &Sandbox, keys: &str, scripts: &[&str]) -> Ran {
    let mut config = String::new();
    for (number, script) in scripts.iter().enumerate() {
        config += &format!(
            "[gates.case{number}]\nworkdir = 'scratch'\nproduces = ['out/*']\n{keys}\nrun = '''mkdir out; {script}\n'''\n"
        );
    }
    sandbox.write("pretag.toml", config);
    sandbox.commit();
    sandbox.run(&["--jobs", "4"])
}

#[track_caller]
fn assert_fails(ran: &Ran, number: usize, why: &str) {
    let lane = ran.lane(&format!("case{number}"));
    assert_eq!(lane["outcome"], "fail", "{lane:#}");
    let message = lane["reason"]["message"].as_str().unwrap();
    assert!(message.contains(why), "wanted `{why}` in: {message}");
}

fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

fn zip(content: &[u8]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    writer
        .start_file("member", SimpleFileOptions::default())
        .unwrap();
    writer.write_all(content).unwrap();
    writer.finish().unwrap().into_inner()
}

fn tar(content: &[u8]) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.set_size(content.len() as u64);
    let mut builder = tar::Builder::new(Vec::new());
    builder.append_data(&mut header, "member", content).unwrap();
    builder.into_inner().unwrap()
}

#[test]
fn bad_matches_fail_the_lane() {
    let sandbox = Sandbox::empty();
    sandbox.write("../home/private", "not the lane's");
    let cases = [
        ("true", "matches no file"),
        (
            r#"ln -s "$HOME/private" out/link"#,
            "a link that leads there",
        ),
        (
            r#"rmdir out; ln -s "$HOME" out; touch "$HOME/private""#,
            "a link that leads there",
        ),
        ("ln -s nowhere out/link", "cannot be read"),
        ("mkfifo out/pipe", "not a regular file"),
        ("touch out/a:b", "not every system"),
        ("touch out/.npmrc", "a credential file"),
        ("touch out/{1..501}", "more than 500 files"),
        (
            "dd if=/dev/null of=out/huge bs=1048576 seek=5000",
            "more than 4 GiB",
        ),
    ];
    let ran = run_each(&sandbox, "", &cases.map(|(script, _)| script)).exits(1);
    for (number, (_, why)) in cases.iter().enumerate() {
        assert_fails(&ran, number, why);
    }
    assert!(
        kept_copies(&sandbox, "link").is_empty() && kept_copies(&sandbox, "private").is_empty()
    );
}

#[test]
fn a_file_with_a_secret_fails_the_lane_and_no_file_is_kept() {
    let sandbox = Sandbox::empty().with_env("API_KEY", KEY);
    let text = format!("{}const key = '{KEY}';\n", "// padding\n".repeat(100));
    let across_blocks = [&[0; (256 << 10) - 4][..], &KEY.as_bytes()[..9]].concat();
    let files = [
        across_blocks,
        gzip(&tar(text.as_bytes())),
        zip(text.as_bytes()),
        gzip(&tar(&zip(&gzip(text.as_bytes())))),
        [&b"#!/bin/sh\n"[..], &zip(text.as_bytes())].concat(),
    ];
    let mut scripts = vec![r#"printf %s "$API_KEY" | base64 > out/bad"#.to_owned()];
    for (number, content) in files.iter().enumerate() {
        sandbox.write(&format!("../home/{number}"), content);
        scripts.push(format!(
            r#"echo fine > out/another; cp "$HOME/{number}" out/bad"#
        ));
    }
    scripts.push(r#"touch "out/$API_KEY""#.to_owned());
    let scripts: Vec<_> = scripts.iter().map(String::as_str).collect();
    let ran = run_each(&sandbox, "secrets = ['API_KEY']", &scripts).exits(1);

    for number in 0..=files.len() {
        assert_fails(&ran, number, "it holds API_KEY");
    }
    assert_fails(&ran, files.len() + 1, "its name holds a secret");
    assert_eq!(sandbox.receipt("case1")["withheld"][0]["path"], "bad");
    assert!(kept_copies(&sandbox, "bad").is_empty() && kept_copies(&sandbox, "another").is_empty());
    sandbox.keeps_secret(&ran, KEY);
}

#[test]
fn what_only_looks_like_a_credential_is_produced_unchanged() {
    let sandbox = Sandbox::empty().with_env("API_KEY", KEY);
    let package = gzip(&tar(b"connect('https://user:example-password@localhost')"));
    sandbox.write("../home/package", &package);
    let script = r#"cp "$HOME/package" real; ln -s ../real out/app.tgz"#;
    run_each(&sandbox, "secrets = ['API_KEY']", &[script]).exits(0);
    assert_eq!(
        sandbox.receipt("case0")["produced"][0]["sha256"],
        *sha256(&package)
    );
    let copy = sandbox.receipt_folder("case0").join("produced/app.tgz");
    assert_eq!(std::fs::read(copy).unwrap(), package);
}

#[test]
fn data_that_cannot_be_searched_is_withheld_only_from_a_lane_with_secrets() {
    let sandbox = Sandbox::empty().with_env("API_KEY", KEY);
    sandbox.write("../home/packed", tar(b"\xfd7zXZ\0 and so on"));
    let script = r#"cp "$HOME/packed" out/app.tar"#;
    let ran = run_each(&sandbox, "secrets = ['API_KEY']", &[script]);
    assert_fails(&ran, 0, "compressed data (xz)");
    sandbox.edit("pretag.toml", "secrets = ['API_KEY']", "");
    let other_gate = "[gates.other]\nsecrets = ['API_KEY']\nrun = 'true'\n";
    sandbox.write("pretag.toml", sandbox.read("pretag.toml") + other_gate);
    sandbox.run(&[]).exits(0);
}

#[test]
fn a_file_of_an_earlier_run_is_not_produced() {
    let sandbox = Sandbox::new(
        r#"
        [gates.pack]
        vars = { name = { required = true } }
        run = 'test "$LANE_NAME" = none || echo new > "dist/$LANE_NAME.tgz"'
        produces = ["dist/*.tgz"]
        "#,
    );
    sandbox.write(".gitignore", "dist\n");
    sandbox.write("dist/old.tgz", "old");
    sandbox.commit();
    sandbox
        .run(&["--set", "name=none"])
        .exits(1)
        .says("left over");
    sandbox.run(&["--set", "name=new"]).exits(0);
    let receipt = sandbox.receipt("pack");
    assert_eq!(receipt["produced"].as_array().unwrap().len(), 1);
    assert_eq!(receipt["produced"][0]["name"], "new.tgz");
    assert_eq!(receipt["withheld"][0]["path"], "dist/old.tgz");
}
