//! The redactor never panics, and leaves no fragment of a secret however the input is cut.
#![no_main]
#![allow(dead_code, unused_imports)]

#[path = "../src/redact/mod.rs"]
mod redact;

use std::sync::LazyLock;

use redact::{Pattern, Redactor, Secret, Secrets, Tally};

const SECRETS: [&str; 6] = [
    "CANARYq7Zp4kW9xVb3Tm8wLd2Hs6Jf5Rn1Yc0Gu",
    "n7\"p@ss'w/%41&<é> \\x",
    "Zp4kW9xV",
    "48291735",
    "first-Qp4kZ9x\n0000000000000000000-second",
    r#"{"url": "https://ci:Vb7Tm3wLd2@host.invalid/a"}"#,
];

static FIXED: LazyLock<Redactor> = LazyLock::new(|| {
    let secrets = SECRETS.map(|value| Secret::new(&format!("S{}", value.len()), value.into()));
    let pattern = Pattern::new("OWN", r"\bown_\w{4,}|pin=(?<secret>\S+)$").unwrap();
    let known = Secrets::default();
    known.learn(secrets);
    known.learn_patterns(&[pattern]);
    known.redactor()
});

/// Bytes from 0xf8 up stand for pieces of the secrets, which the fuzzer would be slow to guess.
fn expand(data: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    let mut bytes = data.iter().map(|&byte| usize::from(byte));
    while let Some(byte) = bytes.next() {
        match byte
            .checked_sub(0xf8)
            .and_then(|number| SECRETS.get(number))
        {
            Some(secret) => {
                let skip = bytes.next().unwrap_or(0);
                let take = bytes.next().unwrap_or(63);
                text.extend(secret.bytes().skip(skip % 32).take(take % 64));
            }
            None if byte == 0xff => text.extend([b' '; 1400]),
            None => text.push(byte as u8),
        }
    }
    text
}

fn in_pieces(redactor: &Redactor, text: &[u8], size: usize) -> Vec<u8> {
    let mut stream = redactor.stream();
    let mut output = Vec::new();
    for piece in text.chunks(size) {
        output.extend(stream.push(piece).iter());
    }
    output.extend(stream.finish().iter());
    output
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [mode, size, data @ ..] = data else {
        return;
    };
    let (redactor, text) = match mode % 8 {
        // The input is the secret too.
        0 => {
            let secret = Secret::new("ANY", data[..data.len().min(200)].into());
            let known = Secrets::default();
            known.learn([secret]);
            (known.redactor(), data.to_vec())
        }
        1 => {
            FIXED.file("collected", data, &mut Tally::new());
            return;
        }
        _ => (FIXED.clone(), expand(data)),
    };
    let size = 1 + usize::from(*size) + text.len() / 20;
    for size in [size, usize::MAX] {
        let output = in_pieces(&redactor, &text, size);
        if mode % 8 == 0 {
            continue;
        }
        let fragments = [SECRETS[0], SECRETS[2], SECRETS[3], "Vb7Tm3wLd2"]
            .map(|secret| secret.as_bytes().windows(8));
        for fragment in fragments.into_iter().flatten() {
            assert!(
                memchr::memmem::find(&output, fragment).is_none(),
                "{}",
                fragment.escape_ascii()
            );
        }
    }
});
