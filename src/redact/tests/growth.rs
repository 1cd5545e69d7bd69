//! What is done for speed changes no output.

use std::io::{self, Read};
use std::sync::mpsc;

use super::super::Stopped;
use super::{KEY, Redactor, Secret, knowing};

#[test]
fn secrets_that_come_one_by_one_are_all_masked_by_few_parts() {
    let value = |number: u64| {
        format!(
            "Q{:x}z{:X}",
            (2 * number + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15),
            (2 * number + 1).wrapping_mul(0xc2b2_ae3d_27d4_eb4f)
        )
    };
    let mut redactor = Redactor::default();
    for number in 1..=150 {
        let earlier = redactor.clone();
        redactor = redactor.with(
            &[Secret::new(&format!("S{number}"), value(number).into())],
            &[],
        );
        assert_eq!(*earlier.text(&value(number)), value(number));
    }
    assert!((2..=5).contains(&redactor.index().unwrap().parts()));
    for (number, value) in (1..=150).map(|number| (number, value(number))) {
        let mask = format!("[REDACTED:S{number}]");
        let shortened = format!("{}...{}", &value[..5], &value[value.len() - 5..]);
        for text in [&value, &hex::encode(&value), &shortened] {
            assert_eq!(*redactor.text(text), mask);
        }
        assert_eq!(
            *redactor.screen(&value[3..12], &mut Default::default()),
            mask
        );
    }
}

#[test]
fn redactors_that_grew_apart_keep_their_own_secrets() {
    let common = knowing(&KEY.repeat(20));
    let values = ["Vb7Tm3wLd2Zk", "Qp4kZ9xHs6Jf"];
    let both = values.map(|value| common.with(&[Secret::new("OWN", value.into())], &[]));
    let text = values.join(" ");
    assert_eq!(*both[0].text(&text), "[REDACTED:OWN] Qp4kZ9xHs6Jf");
    assert_eq!(*both[1].text(&text), "Vb7Tm3wLd2Zk [REDACTED:OWN]");
    assert_eq!(*common.text(&text), text);
}

/// Gives its bytes in reads of changing sizes, and then the error, if it has one.
struct Uneven(io::Cursor<Vec<u8>>, usize, Option<io::ErrorKind>);

impl Read for Uneven {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1 += 1;
        let most = [20_000, 1, 9_000, 33_333, 700, 0][self.1 % 6];
        match (most, self.0.read(&mut buffer[..most])?, self.2) {
            (0, ..) => Err(io::ErrorKind::Interrupted.into()),
            (_, 0, Some(kind)) => Err(kind.into()),
            (_, length, _) => Ok(length),
        }
    }
}

fn filtered(input: &str, error: Option<io::ErrorKind>) -> (Result<(), Stopped<()>>, String) {
    let (send, written) = mpsc::channel();
    let reader = Uneven(io::Cursor::new(input.into()), 0, error);
    let result = (knowing(KEY).stream())
        .filter(reader, move |bytes| send.send(bytes.to_vec()).map_err(drop));
    (
        result,
        String::from_utf8(written.try_iter().flatten().collect()).unwrap(),
    )
}

#[test]
fn the_filter_gives_what_one_pass_gives() {
    // The key's start lies further back than a thread looks.
    let pem = format!(
        "-----BEGIN PRIVATE KEY-----\n{}-----END PRIVATE KEY-----\n",
        "TWFkZS11cCBrZXkgbWF0ZXJpYWw0\n".repeat(1000)
    );
    let input = (format!("let a = &b; {KEY} é\n").repeat(900) + &pem).repeat(4) + &KEY[..10];
    let (result, output) = filtered(&input, None);
    assert!(result.is_ok());
    assert!(output == *knowing(KEY).text(&input));
    assert!(!output.contains("TWFk") && !output.contains(&KEY[..16]));
}

#[test]
fn the_filter_stops_at_an_error_and_keeps_what_it_held_back() {
    let (result, output) = filtered(&format!("one\n{}", &KEY[..12]), Some(io::ErrorKind::Other));
    assert!(matches!(result, Err(Stopped::Reading(_))));
    assert_eq!(output, "one\n");

    let endless = Redactor::default()
        .stream()
        .filter(io::repeat(b'\n'), |_| Err("full"));
    assert!(matches!(endless, Err(Stopped::Writing("full"))));
}

#[test]
fn escapes_are_read_alike_wherever_they_fall_in_a_vector() {
    let secret = "Zp4k&W9…é<xVb3Tm8w";
    let redactor = knowing(secret);
    for spelled in [
        secret,
        "Zp4k&amp;W9\\u2026&eacute;&lt;xVb3Tm8w",
        "Zp4k&&#87;9\u{2502}…\\u00e9&l&#116;;xVb3Tm8w",
    ] {
        for indent in 0..70 {
            let before = "-".repeat(indent);
            let after = " &self && ✓".repeat(8);
            let output = redactor.text(&format!("{before}{spelled}{after}"));
            assert_eq!(*output, format!("{before}[REDACTED:KEY]{after}"));
        }
    }
}
