//! Seeded properties over secrets, spellings, surroundings and cuts.

use proptest::prelude::*;
use proptest::sample::select;

use super::spellings::{BREAKS, ESCAPES, Encoding, Escape, broken};
use super::{Pattern, Redactor, Secret, in_pieces, knowing};

const MASK: &str = "[REDACTED:KEY]";

fn secret() -> impl Strategy<Value = String> {
    prop_oneof![
        "[A-Za-z0-9]{8,70}",
        "[A-Za-z0-9+/_=-]{12,200}",
        "[A-Z]{2}([a-z0-9]{2}[ -~é€😀]){4,12}[G-Z]{2}",
    ]
}

fn escape() -> impl Strategy<Value = Escape> {
    prop_oneof![3 => select(&ESCAPES[..]), 1 => any::<u64>().prop_map(Escape::Mixed)]
}

fn encoding() -> impl Strategy<Value = Encoding> {
    prop_oneof![
        5 => Just(Encoding::Plain),
        1 => (0..4usize).prop_map(Encoding::Base64),
        1 => (0..4usize).prop_map(Encoding::Base64Url),
        1 => select(&["", " ", ":"][..]).prop_map(Encoding::Hex),
        1 => select(&[Encoding::UpperHex, Encoding::Bytes][..]),
    ]
}

fn sizes() -> impl Strategy<Value = Vec<usize>> {
    prop::collection::vec(prop_oneof![1..4usize, 1..90usize], 1..6)
}

/// Any bytes, ending in one that cannot join what follows.
fn surroundings() -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(any::<u8>(), 0..40)
        .prop_map(|bytes| [b"\nzzzz\xff", &bytes[..], b"\nzzzz\xff"].concat())
}

/// What is left between the surroundings, which must be untouched.
fn redact_within(secret: &str, text: &[u8], around: &[u8], sizes: &[usize]) -> Vec<u8> {
    let redactor = knowing(secret);
    let output = in_pieces(&redactor, &[around, text, around].concat(), sizes);
    assert_eq!(redactor.find_secret(&output), None);
    let inner = output
        .strip_prefix(around)
        .and_then(|rest| rest.strip_suffix(around));
    inner.expect("the surroundings changed").to_vec()
}

fn assert_no_survivor(spelled: &str, output: &str) {
    assert!(output.contains(MASK), "{output}");
    let spelled: Vec<_> = spelled.chars().collect();
    for run in spelled.windows(8).map(|run| run.iter().collect::<String>()) {
        // Nested escapes of a quote can be eight characters that say nothing.
        let telling = run.chars().filter(char::is_ascii_alphanumeric).count() > 0;
        assert!(
            !(telling && output.contains(&run)),
            "{run} survives in {output}"
        );
    }
}

/// Pieces of everything that the scanners react to.
fn troublesome() -> impl Strategy<Value = Vec<u8>> {
    #[rustfmt::skip]
    const PIECES: [&str; 60] = [
        "\\", "\\\\", "%", "&", "\x1b", "[", "m", "31", "u00", "4", "1", "x", "n", "#", ";", "amp",
        "\"", "\":\"", "\"text\":\"", "\"}\n", "\n", "\r", " ", "\0", "é", "│", "CANAR", "Yq7Zp4kW",
        "9xVb3Tm8", "wLd2Hs6J", "CANARYq7Zp4kW9xV", "short\\n%41", "pw", "[REDACTED:", "KEY]", "ghp_",
        "abcdefghijklmnopqrstuvwxyz0123456789", "sk-", "Authorization: ", "Bearer ", "own_",
        "-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----", "0000000000",
        "...", ".", "…", "****", "[12 chars]", "<", ">", "(", "Yc0Gu", "CANARYq7", "Rn1Yc0Gu", "^",
        "\":", ",", "]", "48291735",
    ];
    prop::collection::vec(select(&PIECES[..]), 0..200).prop_map(|pieces| pieces.concat().into())
}

proptest! {
    #![proptest_config(super::seeded())]

    #[test]
    fn escaped_secrets_leave_no_survivor(
        secret in secret(),
        encoding in encoding(),
        escapes in prop::collection::vec(escape(), 0..3),
        around in surroundings(),
        sizes in sizes(),
    ) {
        let encoded = encoding.apply(&secret);
        // A plus for a space is undone only in the value itself.
        prop_assume!(!escapes.iter().any(|escape| matches!(escape, Escape::Form))
            || !encoded.contains(' ') || escapes.len() == 1 && encoded == secret);
        // A backslash before another escape reads as the start of a longer one.
        prop_assume!(!matches!(escapes[..], [_, Escape::Backslashes | Escape::Mixed(_)]));
        let spelled = escapes.iter().fold(encoded.clone(), |text, escape| escape.apply(&text));
        let output = redact_within(&secret, spelled.as_bytes(), &around, &sizes);
        let output = String::from_utf8(output).unwrap();
        assert_no_survivor(&encoded, &output);
        if encoded == secret {
            // A backslash that quotes the first character may stay.
            let backslash = escapes.iter().skip(1).fold("\\".into(), |text: String, e| e.apply(&text));
            prop_assert_eq!(output.trim_start_matches(&backslash), MASK);
        }
    }

    #[test]
    fn broken_secrets_leave_no_survivor(
        secret in secret(),
        encoding in encoding(),
        width in 1..40usize,
        (before, after) in select(&BREAKS[..]),
        around in surroundings(),
        sizes in sizes(),
    ) {
        let encoded = encoding.apply(&secret);
        let text = broken(&encoded, width, (before, after));
        // Live, half of an encoded byte is shown before its other half arrives.
        let sizes = if encoded == secret { sizes } else { vec![usize::MAX] };
        let output = redact_within(&secret, text.as_bytes(), &around, &sizes);
        let joined = String::from_utf8(output).unwrap().replace(&format!("{after}{before}"), "");
        // The first characters of base64 spell what stands before the secret.
        let is_base64 = matches!(encoding, Encoding::Base64(_) | Encoding::Base64Url(_));
        assert_no_survivor(&encoded[if is_base64 { 3 } else { 0 }..], &joined);
    }

    #[test]
    fn utf16_leaves_no_survivor(secret in secret(), big in any::<bool>(), sizes in sizes()) {
        let order = if big { u16::to_be_bytes } else { u16::to_le_bytes };
        let text: Vec<_> = secret.encode_utf16().flat_map(order).collect();
        let mut output = redact_within(&secret, &text, b"\n\xff\n", &sizes);
        output.retain(|&byte| byte != 0);
        prop_assert_eq!(String::from_utf8_lossy(&output), MASK);
    }

    #[test]
    fn any_fragment_of_eight_is_masked(
        secret in "[A-Z]{2}([a-z0-9]{2}[ -~é]){8,12}[G-Z]{2}",
        start in 0..12usize,
        around in surroundings(),
        sizes in sizes(),
    ) {
        let fragment: String = secret.chars().skip(start).take(8).collect();
        let output = redact_within(&secret, fragment.as_bytes(), &around, &sizes);
        assert_no_survivor(&fragment, &String::from_utf8(output).unwrap());
    }

    #[test]
    fn json_stays_json(
        secret in secret(),
        before in "[\\\\\"\n\x1bénu0/]{0,3}",
        after in "[\\\\\"\n\x1bénu0/]{0,3}",
        layers in prop::collection::vec(select(&ESCAPES[2..5]), 1..4),
    ) {
        let text = format!("{before}{secret}{after}");
        let document = layers.iter().fold(text, |text, layer| format!("\"{}\"", layer.apply(&text)));
        let output = super::redact(&knowing(&secret), &document);
        assert_no_survivor(&secret, &serde_json::from_str::<String>(&output).unwrap());
    }

    #[test]
    fn innocent_bytes_are_untouched(
        secret in secret(),
        bytes in prop::collection::vec(any::<u8>(), 0..600),
        sizes in sizes(),
    ) {
        prop_assert_eq!(in_pieces(&knowing(&secret), &bytes, &sizes), bytes);
    }

    #[test]
    fn no_fragment_is_left_in_troublesome_text(input in troublesome(), sizes in sizes()) {
        static REDACTOR: std::sync::LazyLock<Redactor> = std::sync::LazyLock::new(|| {
            let values = [super::KEY, "short\\n%41pw", "CANARYq7Zp4kW\nwLd2Hs6J0000000000é", "48291735", "41(x.[m..<pw41"];
            let secrets: Vec<_> = (["KEY", "SHORT", "LINES", "PIN", "SIGNS"].iter().zip(values))
                .map(|(name, value)| Secret::new(name, value.into()))
                .collect();
            Redactor::new(&secrets, &[Pattern::new("OWN", r"\bown_\w{4,}|pw\s(?<secret>\S+)$").unwrap()])
        });
        let output = in_pieces(&REDACTOR, &input, &sizes);
        for fragment in super::KEY.as_bytes().windows(8) {
            prop_assert!(memchr::memmem::find(&output, fragment).is_none());
        }
    }
}
