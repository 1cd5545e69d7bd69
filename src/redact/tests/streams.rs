//! What a stream holds back, what it learns on the way, and texts that are scanned in parts.

use std::io::{self, Read};

use super::*;
use crate::redact::{Stopped, Stream, Tally};

fn push(stream: &mut Stream, text: &str) -> String {
    String::from_utf8(stream.push(text.as_bytes()).into_inner()).unwrap()
}

#[test]
fn a_finished_line_is_released_at_once() {
    let pattern = Pattern::new("OWN", r"own_\w+").unwrap();
    let mut stream = knowing(KEY).with(&[], &[pattern]).stream();
    for line in [
        "hello\n",
        "100%\n",
        "a \\\n",
        "CAN\n",
        "{\"text\":\"q7Z\"}\n",
        "sk-\r",
    ] {
        assert_eq!(push(&mut stream, line), line);
    }
    assert_eq!(push(&mut stream, &format!("{KEY}\n")), "[REDACTED:KEY]\n");
    assert_eq!(push(&mut stream, "own_1\n"), "[REDACTED:OWN]\n");
}

#[test]
fn a_line_that_may_start_a_secret_waits_for_the_next() {
    let mut stream = knowing(KEY).stream();
    assert_eq!(push(&mut stream, "so CANARY\n"), "so ");
    assert_eq!(
        push(&mut stream, "0040: q7Zp4kW9\n"),
        "[REDACTED:KEY]\n0040: [REDACTED:KEY]\n"
    );
    assert_eq!(push(&mut stream, "so CANARY\n"), "so ");
    assert_eq!(push(&mut stream, "no\nno\nno\n"), "CANARY\nno\nno\nno\n");
}

#[test]
fn nothing_is_held_back_without_bound() {
    for filler in [" ", "\\", "\x1b[0m", "%", "CANARY", "ghp_", "\"text\":\""] {
        let mut stream = knowing(KEY).stream();
        stream.push(b"{\"text\":\"CANARYq7%");
        stream.push(filler.repeat(60_000 / filler.len()).as_bytes());
        assert!(stream.finish().len() < 10_000, "{filler:?}");
    }
}

#[test]
fn an_announced_value_is_masked_from_then_on() {
    let mut stream = Redactor::default().stream();
    let source = "echo \"::add-mask::$token\"\n";
    assert_eq!(push(&mut stream, source), source);
    let traced = format!("+ echo ::add-mask::{KEY}\n");
    assert_eq!(
        push(&mut stream, &traced),
        "+ echo ::add-mask::[REDACTED:add-mask]\n"
    );
    assert_eq!(
        push(&mut stream, &traced[7..]),
        "::add-mask::[REDACTED:add-mask]\n"
    );
    assert_eq!(
        push(&mut stream, &format!("{} $token\n", &KEY[5..15])),
        "[REDACTED:add-mask] $token\n"
    );
}

#[test]
fn every_one_of_very_many_announced_values_is_masked() {
    let values: Vec<_> = (1..=3_000u64)
        .map(|number| {
            format!(
                "t0k{:032x}",
                u128::from(number).wrapping_mul(0x9e37_79b9_7f4a_7c15_c2b2_ae3d_27d4_eb4f)
            )
        })
        .collect();
    let log: String = values
        .iter()
        .map(|value| format!("::add-mask::{value}\ngot {value}\n"))
        .collect();
    let expected =
        "::add-mask::[REDACTED:add-mask]\ngot [REDACTED:add-mask]\n".repeat(values.len());
    assert!(in_pieces(&Redactor::default(), log.as_bytes(), &[65_536]) == expected.as_bytes());
}

#[test]
fn a_long_text_is_masked_wherever_it_is_divided() {
    let body = "TWFkZS11cCBrZXkgbWF0ZXJpYWw0\n".repeat(600);
    let section = |key: &str, body: &str| {
        let lines = format!("let a = &b; {key} é\n").repeat(900);
        format!("{lines}-----BEGIN PRIVATE KEY-----\n{body}-----END PRIVATE KEY-----\n")
    };
    let input = section(KEY, &body).repeat(40);
    let expected = section("[REDACTED:KEY]", "[REDACTED:private-key]\n").repeat(40);
    assert!(*knowing(KEY).text(&input) == expected);
    assert!(
        in_pieces(&knowing(KEY), input.as_bytes(), &[20_000, 1, 333_333]) == expected.as_bytes()
    );
}

#[test]
fn a_part_is_masked_as_the_whole_would_be() {
    let text = format!("one {KEY} two {KEY} three");
    let mut tally = Tally::new();
    let part = knowing(KEY).part(text.as_bytes(), 40..51, &mut tally);
    assert_eq!(*part, b"[REDACTED:KEY] two [REDACTED:KEY]");
    assert_eq!(tally["KEY"], 2);
}

#[test]
fn redactors_that_grew_apart_keep_their_own_secrets() {
    let common = knowing(KEY);
    let values = ["Vb7Tm3wLd2Zk", "Qp4kZ9xHs6Jf"];
    let both = values.map(|value| common.with(&[Secret::new("OWN", value.into())], &[]));
    let text = "Vb7Tm3wLd2Zk Qp4kZ9xHs6Jf";
    assert_eq!(*both[0].text(text), "[REDACTED:OWN] Qp4kZ9xHs6Jf");
    assert_eq!(*both[1].text(text), "Vb7Tm3wLd2Zk [REDACTED:OWN]");
    assert_eq!(*common.text(text), text);
}

struct Broken;

impl Read for Broken {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::ErrorKind::Other.into())
    }
}

#[test]
fn the_filter_stops_at_an_error_and_keeps_what_it_held_back() {
    let mut output = Vec::new();
    let result = knowing(KEY)
        .stream()
        .filter(b"one\nCANARYq".chain(Broken), |bytes| {
            output.extend_from_slice(bytes);
            Ok::<_, ()>(())
        });
    assert!(matches!(result, Err(Stopped::Reading(_))));
    assert_eq!(output, b"one\n");

    let endless = Redactor::default()
        .stream()
        .filter(io::repeat(b'\n'), |_| Err("full"));
    assert!(matches!(endless, Err(Stopped::Writing("full"))));
}
