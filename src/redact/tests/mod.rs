//! Tests of the redactor alone. `tests/it/redaction` feeds it the output of real programs.

mod examples;
mod files;
mod json;
mod pieces;
mod positions;
mod properties;
mod spellings;
mod splitting;
mod streams;

use proptest::test_runner::{Config as ProptestConfig, RngSeed};

use super::{Pattern, Redactor, Secret};

const KEY: &str = "CANARYq7Zp4kW9xVb3Tm8wLd2Hs6Jf5Rn1Yc0Gu";

fn knowing(value: &str) -> Redactor {
    Redactor::new(&[Secret::new("KEY", value.into())], &[])
}

fn matching(regex: &str) -> Redactor {
    Redactor::new(&[], &[Pattern::new("OWN", regex).unwrap()])
}

fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Feeds the input in pieces of these sizes, over and over.
fn in_pieces(redactor: &Redactor, mut input: &[u8], sizes: &[usize]) -> Vec<u8> {
    let mut stream = redactor.stream();
    let mut output = Vec::new();
    for &size in sizes.iter().cycle() {
        let (piece, rest) = input.split_at(size.min(input.len()));
        output.extend(stream.push(piece).iter());
        input = rest;
        if input.is_empty() {
            break;
        }
    }
    output.extend(stream.finish().iter());
    output
}

/// The redacted text, which must not change a second time. A single line must also come out the
/// same however it is cut.
#[track_caller]
fn redact(redactor: &Redactor, input: &str) -> String {
    let output = redactor.text(input).into_inner();
    if input.lines().count() == 1 {
        for size in [1, 7, 1000] {
            let streamed = in_pieces(redactor, input.as_bytes(), &[size]);
            assert_eq!(str::from_utf8(&streamed), Ok(&*output), "pieces of {size}");
        }
    }
    assert_eq!(*redactor.text(&output), output, "redacted twice");
    output
}

/// `@` in `expected` stands for the secret's mask.
#[track_caller]
fn becomes(secret: &str, text: &str, expected: &str) {
    assert_eq!(
        redact(&knowing(secret), text),
        expected.replace('@', "[REDACTED:KEY]")
    );
}

#[track_caller]
fn untouched(redactor: &Redactor, text: &str) {
    assert_eq!(redact(redactor, text), text);
}
