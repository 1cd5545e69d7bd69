//! Debugging commands that cut a secret into rows, columns or numbers.

use std::io::{Read, Write};
use std::net::TcpListener;

use super::filtered;
use crate::support::KEY;

const SECRETS: [&str; 3] = [KEY, "Tr0ub4dorZ3xKq", "Zp4k&W9!x/Vb+3Tm=8w"];

/// Asserts that the output has a mask, and nothing that depends on the secret but a few characters
/// at its ends. A secret with another middle shows what does.
#[track_caller]
fn assert_hides_the_middle(secret: &str, script: &str) {
    let swap_case = |letter: char| {
        if letter.is_ascii_alphabetic() {
            char::from(letter as u8 ^ 0x20)
        } else {
            letter
        }
    };
    let middle = 3..secret.len() - 3;
    let other = secret.char_indices().map(|(at, letter)| {
        if middle.contains(&at) {
            swap_case(letter)
        } else {
            letter
        }
    });
    let output = filtered(secret, script).stdout;
    assert!(output.contains("[REDACTED:S]"), "{script}\n{output}");
    let shown = |output: &str| {
        output
            .replace("[REDACTED:S]", "")
            .replace(|sign: char| !sign.is_ascii_alphanumeric(), "")
    };
    let other_output = filtered(&other.collect::<String>(), script).stdout;
    assert!(
        shown(&output) == shown(&other_output),
        "{script}\n{output}\n{other_output}"
    );
}

#[test]
fn dumps_of_every_kind_hide_a_secret_wherever_their_rows_end() {
    for dump in [
        "xxd",
        "xxd -u -g1",
        "xxd -c 8",
        "xxd -p",
        "xxd -i",
        "xxd -b",
        "hexdump -C",
        "hexdump",
        "od",
        "od -c",
        "od -b",
        "od -x",
        "od -A x -t x1z",
        "od -An -tu1",
    ] {
        for secret in SECRETS {
            for indent in [0, 7, 10, 14] {
                assert_hides_the_middle(
                    secret,
                    &format!(r#"printf '%{indent}s=%s and more\n' x "$S" | {dump}"#),
                );
            }
        }
    }
}

#[test]
fn wrapped_cells_and_prefixed_lines_hide_a_secret() {
    for width in [4, 5, 7, 11] {
        for decorate in [
            "s/.*/| & | a cell |/",
            "s/^/12:00:01 app | /",
            "s/^/E       + /",
        ] {
            for secret in &SECRETS[..2] {
                assert_hides_the_middle(
                    secret,
                    &format!(r#"echo "$S" | fold -w {width} | sed '{decorate}'"#),
                );
            }
        }
    }
}

/// Answers every request on a port of the loopback interface.
fn serve() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut connection in listener.incoming().flatten() {
            connection
                .write_all(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")
                .unwrap();
            let _ = connection.read_to_end(&mut Vec::new());
        }
    });
    port
}

#[test]
fn curls_traces_hide_a_secret() {
    let port = serve();
    for trace in ["--trace", "--trace-ascii"] {
        for request in [
            r#"-d "pad=$(printf %050d 0)&s=$S""#,
            r#"-H "X-Thing: $S""#,
            r#"--data-urlencode "s=$S""#,
        ] {
            // The lines that start with `=` or `*` name the client's port, which varies.
            let script = format!(
                "curl -s --noproxy '*' {trace} - {request} http://127.0.0.1:{port}/ | grep -v '^[=*]'"
            );
            for secret in &SECRETS[..2] {
                assert_hides_the_middle(secret, &script);
            }
        }
    }
}
