//! What is published of a collected file, and what is withheld.

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::super::Tally;
use super::super::archive::{Budget, Format, Member, MemberKind};
use super::super::files::Inspected;
use super::{KEY, knowing};

fn pack(format: Format, members: &[(&str, &[u8])]) -> Vec<u8> {
    let members = members.iter().map(|&(name, content)| Member {
        name: name.into(),
        kind: MemberKind::File,
        mode: 0o644,
        content: Ok(content.into()),
    });
    format.pack(members.collect()).unwrap()
}

fn unpack(content: &[u8]) -> Vec<(String, Vec<u8>)> {
    let members = Format::detect(content)
        .unwrap()
        .unpack(content, &mut Budget(u64::MAX));
    let members = members.unwrap().into_iter();
    members
        .map(|member| (member.name, member.content.unwrap()))
        .collect()
}

fn inspect(path: &str, content: &[u8]) -> Inspected {
    knowing(KEY).file(path, content, &mut Tally::new())
}

#[track_caller]
fn withheld_because(path: &str, content: &[u8]) -> String {
    let inspected = inspect(path, content);
    assert!(inspected.content.is_none(), "{path} was published");
    let [(withheld, reason)] = &inspected.withheld[..] else {
        panic!("{:?}", inspected.withheld);
    };
    assert_eq!(withheld, path);
    reason.clone()
}

#[test]
fn nested_archives_are_redacted_by_content_with_their_names() {
    let name = format!("{}/{KEY}.txt", "deep".repeat(30));
    let tar = pack(
        Format::Tar,
        &[(&name, KEY.as_bytes()), ("home/.netrc", b"machine")],
    );
    let zip = pack(
        Format::Zip,
        &[("inner.bin", &pack(Format::Gzip, &[("", &tar)]))],
    );
    let redactor = knowing(KEY);
    assert_eq!(redactor.find_secret(&zip).as_deref(), Some("KEY"));

    let mut tally = Tally::new();
    let inspected = redactor.file("debug.dat", &zip, &mut tally);
    let published = inspected.content.unwrap();
    let tar = &unpack(&unpack(&published)[0].1)[0].1;
    assert_eq!(
        unpack(tar),
        [(
            name.replace(KEY, "[REDACTED:KEY]"),
            b"[REDACTED:KEY]".into()
        )]
    );
    assert_eq!(
        inspected.withheld,
        [(
            "debug.dat/inner.bin/home/.netrc".into(),
            "a credential file".into()
        )]
    );
    assert_eq!(tally["KEY"], 2);
    assert_eq!(redactor.find_secret(&published), None);
}

#[test]
fn names_with_the_same_mask_stay_apart() {
    let zip = pack(Format::Zip, &[(KEY, b"one"), (&KEY[..20], b"two")]);
    assert_eq!(unpack(&inspect("a.zip", &zip).content.unwrap()).len(), 2);
}

#[test]
fn what_cannot_be_inspected_is_withheld() {
    let zip = pack(Format::Zip, &[("a", KEY.as_bytes())]);
    let gzip = |content: &[u8]| pack(Format::Gzip, &[("", content)]);
    let deep = (0..7).fold(KEY.into(), |inner: Vec<u8>, _| gzip(&inner));
    for (content, reason) in [
        (&b"\xfd7zXZ\0data"[..], "xz"),
        (b"\x28\xb5\x2f\xfddata", "zstd"),
        (&gzip(b"BZh91AY&SY"), "bzip2"),
        (&zip[..zip.len() - 9], "cannot be read"),
        (&gzip(KEY.as_bytes())[..20], "cannot be read"),
        (&[b"#!/bin/sh\n", &zip[..]].concat(), "embedded zip"),
        (&deep, "more than 6 deep"),
        (
            &pack(Format::Tar, &[("a", b"")])[..512].repeat(66_000),
            "more than 256 MiB",
        ),
    ] {
        let given = withheld_because("out.txt", content);
        assert!(given.contains(reason), "{given}");
    }
}

#[test]
fn credential_files_are_withheld_by_name() {
    for path in [
        ".env",
        "app/.ENV.local",
        ".codex/auth.json",
        "home/.aws/credentials",
        "a.p12",
    ] {
        assert_eq!(withheld_because(path, b"x"), "a credential file");
    }
    assert!(withheld_because("repo/.git/config", b"x").contains(".git"));
    for path in [
        ".env.example",
        "oauth.json",
        ".github/ci.yml",
        "credentials/report.txt",
    ] {
        assert_eq!(*inspect(path, b"x\xff").content.unwrap(), b"x\xff");
    }
}

/// The ways in which a file can hold a zip, a gzip or a zlib stream with this content.
fn embeddings(content: &[u8]) -> Vec<Vec<u8>> {
    let zip = pack(Format::Zip, &[("report.json", content)]);
    let gzip = pack(Format::Gzip, &[("", content)]);
    let mut zlib =
        flate2::write::ZlibEncoder::new(b"\x89PNG\0".to_vec(), flate2::Compression::best());
    zlib.write_all(content).unwrap();
    let wrapped: Vec<_> = STANDARD
        .encode(&gzip)
        .as_bytes()
        .chunks(76)
        .map(|line| format!("    {}\n", String::from_utf8_lossy(line)))
        .collect();
    vec![
        format!(
            "<script>data:application/zip;base64,{}</script>",
            STANDARD.encode(&zip)
        )
        .into(),
        format!("body: !!binary |\n{}", wrapped.concat()).into(),
        format!("twice: {}", STANDARD.encode(STANDARD.encode(&zip))).into(),
        format!("hex: {}", hex::encode(&gzip)).into(),
        format!("b'{}'", gzip.escape_ascii()).into(),
        [b"HTTP/1.1 200 OK\r\n\r\n", &gzip[..]].concat(),
        zlib.finish().unwrap(),
    ]
}

#[test]
fn compressed_data_inside_a_file_is_published_only_without_a_secret() {
    let words = "some words ".repeat(30);
    for file in embeddings(format!("{words}{KEY}").as_bytes()) {
        assert_eq!(
            withheld_because("out", &file),
            "compressed data inside it holds KEY"
        );
    }
    for file in embeddings(words.as_bytes()) {
        assert_eq!(*inspect("out", &file).content.unwrap(), file);
    }
}

#[test]
fn nested_encodings_and_bombs_inside_a_file_are_withheld() {
    let nested = (0..12).fold(KEY.to_owned(), |inner, _| STANDARD.encode(inner));
    assert!(withheld_because("out", nested.as_bytes()).contains("more than 6 deep"));
    let empty = pack(Format::Gzip, &[("", b"")]);
    let many = [&b"head"[..], &empty.repeat(70_000)].concat();
    assert!(withheld_because("out", &many).contains("more than 256 MiB"));
}

#[test]
fn a_binary_file_is_never_patched() {
    let holding = [b"\0\x01", KEY.as_bytes()].concat();
    assert!(withheld_because("state.db", &holding).contains("a binary file that holds KEY"));
    assert_eq!(
        *inspect("state.db", b"\0\x01plain").content.unwrap(),
        b"\0\x01plain"
    );
    let grey = [&b"\0\x01"[..], &[0x33; 50_000]].concat();
    assert_eq!(*inspect("grey.bmp", &grey).content.unwrap(), grey);
    let latin1 = [b"caf\xe9 ", KEY.as_bytes()].concat();
    assert_eq!(
        *inspect("a.log", &latin1).content.unwrap(),
        b"caf\xe9 [REDACTED:KEY]"
    );
}
