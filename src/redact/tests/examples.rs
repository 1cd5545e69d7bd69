//! Known secrets, providers' tokens and the user's patterns, one example at a time.

use super::*;

/// A made-up token body.
fn body(length: usize) -> String {
    "Q7zP4kW3xV".chars().cycle().take(length).collect()
}

#[test]
fn overlapping_secrets_are_both_masked_and_counted() {
    let secrets = [
        ("LEFT", &KEY[..24]),
        ("INNER", &KEY[4..14]),
        ("RIGHT", &KEY[20..]),
    ];
    let secrets = secrets.map(|(name, value)| Secret::new(name, value.into()));
    let redactor = Redactor::new(&secrets, &[]);
    assert_eq!(redact(&redactor, KEY), "[REDACTED:LEFT][REDACTED:RIGHT]");

    let mut stream = redactor.stream();
    stream.push(format!("{KEY} {}", &KEY[20..]).as_bytes());
    stream.finish();
    assert_eq!(
        stream.tally(),
        [("LEFT".into(), 1), ("RIGHT".into(), 2)].into()
    );
}

#[test]
fn a_wrapped_secret_keeps_its_lines() {
    let text = format!("│ key {} │\n│ {} end │\n", &KEY[..30], &KEY[30..]);
    assert_eq!(
        redact(&knowing(KEY), &text),
        "│ key [REDACTED:KEY] │\n│ [REDACTED:KEY] end │\n"
    );
}

#[test]
fn any_eight_characters_are_masked_and_seven_are_not() {
    for secret in [
        KEY,
        "p@s$w%r^d&!(x)+=~",
        "8cabe65f2ba0deabc288",
        "4829173506172839",
        "пароль-Секрет",
    ] {
        for start in 0..=secret.len() - 8 {
            let fragment = &secret.as_bytes()[start..start + 8];
            let output = knowing(secret)
                .stream()
                .redact(&[b"> ", fragment, b" <"].concat());
            assert_eq!(String::from_utf8_lossy(&output), "> [REDACTED:KEY] <");
        }
    }
    untouched(&knowing(KEY), &KEY[9..16]);
}

#[test]
fn a_short_secret_is_masked_whole() {
    becomes(
        "x7Kp2Qz",
        "pin=Ax7Kp2Qz9 eDdLcDJReg== 78374b7032517a0a0a",
        "pin=A@9 @== @0a0a",
    );
    becomes("4829", "4829, not 148290", "@, not 148290");
    becomes("test", "the latest test", "the latest @");
    assert_eq!(*knowing("pass").composed("outcome: pass"), "outcome: pass");
}

#[test]
fn a_json_secret_is_masked_by_its_leaves() {
    let document = |leaf: &str, password: &str| {
        format!(
            r#"{{"type": "service_account", "last_refresh_time": "2026-03-04T05:06:07Z",
                "tokens": [{{"access": "{leaf}"}}], "password": "{password}"}}"#
        )
    };
    let secret = document(KEY, "Qp4kZ9xV");
    let masked = document("[REDACTED:KEY]", "[REDACTED:KEY]");
    assert_eq!(redact(&knowing(&secret), &secret), masked);
}

#[test]
fn a_json_secret_without_a_long_leaf_is_masked_whole() {
    let secret = r#"{"u":"ci","p":"Zp4k"}"#;
    assert_eq!(redact(&knowing(secret), secret), "[REDACTED:KEY]");
}

#[test]
fn the_password_of_a_url_is_secret_and_its_host_is_not() {
    let url = "postgres://app:Qp4k%40Z9xV@database.example.invalid:5432/app";
    let redactor = knowing(url);
    assert_eq!(redact(&redactor, url), "[REDACTED:KEY]");
    assert_eq!(redact(&redactor, "bad Qp4k@Z9xV!"), "bad [REDACTED:KEY]!");
    untouched(&redactor, "cannot reach database.example.invalid:5432");
}

#[test]
fn what_many_values_share_is_no_fragment() {
    let header = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9";
    untouched(
        &knowing(&format!("{header}.eyJ{KEY}.c2ln")),
        &format!("{header}.eyJvdGhlcg"),
    );
    let padded = format!("{}{KEY}", "0".repeat(30));
    untouched(&knowing(&padded), &"0".repeat(200));
    assert_eq!(redact(&knowing(&padded), &padded), "[REDACTED:KEY]");
    let certificate = format!("-----BEGIN CERTIFICATE-----\n{KEY}\n-----END CERTIFICATE-----");
    untouched(
        &knowing(&certificate),
        &certificate.replace(KEY, "MIIBother"),
    );
}

#[test]
fn a_secret_of_one_repeated_byte_is_still_masked() {
    assert_eq!(
        redact(&knowing(&"x".repeat(20)), &"x".repeat(300)),
        "[REDACTED:KEY]"
    );
}

#[test]
fn a_secret_is_found_after_what_looks_like_an_escape() {
    let text = r"C:\new-Qp4kZ9 50%ab-Qp4kZ9";
    assert_eq!(
        redact(&knowing("new-Qp4kZ9"), text),
        "C:[REDACTED:KEY] 50%ab-Qp4kZ9"
    );
    assert_eq!(
        redact(&knowing("ab-Qp4kZ9"), text),
        r"C:\new-Qp4kZ9 50%[REDACTED:KEY]"
    );
}

#[test]
fn a_mask_is_never_masked_again() {
    assert_eq!(
        redact(&knowing("REDACTED"), "a REDACTED b"),
        "a [REDACTED:KEY] b"
    );
    assert_eq!(redact(&matching("[A-Z]{8}"), "ABCDEFGH"), "[REDACTED:OWN]");
    let disguised = format!("[REDACTED:{KEY}]");
    assert_eq!(
        redact(&knowing(KEY), &disguised),
        "[REDACTED:[REDACTED:KEY]]"
    );
}

#[test]
fn tokens_are_masked_by_their_shape() {
    #[rustfmt::skip]
    let tokens = [
        ("github-token", format!("ghp_{}", body(36))),
        ("github-token", format!("ghs_1234567_{0}.{0}-_.{0}", body(170))),
        ("github-token", format!("github_pat_{}_{}", body(22), body(59))),
        ("anthropic-key", format!("sk-ant-api03-{}-_AA", body(91))),
        ("anthropic-key", format!("sk-ant-oat01-{}", body(60))),
        ("openai-key", format!("sk-proj-{0}T3BlbkFJ{0}", body(20))),
        ("api-key", format!("sk-{0}T3BlbkFJ{0}", body(20))),
        ("openrouter-key", format!("sk-or-v1-{}", "0a".repeat(32))),
        ("google-key", format!("AIza{}", body(35))),
        ("google-key", format!("AQ.{}", body(50))),
        ("google-token", format!("ya29.{}", body(80))),
        ("xai-key", format!("xai-{}", body(80))),
        ("groq-key", format!("gsk_{}", body(52))),
        ("huggingface-token", format!("hf_{}", body(34))),
        ("aws-key-id", format!("ASIA{}", body(16).to_uppercase())),
        ("aws-bedrock-key", format!("ABSK{}==", body(110))),
        ("slack-token", format!("xoxb-1234567890-1234567890-{}", body(24))),
        ("slack-webhook", format!("hooks.slack.com/services/T0000000/B0000000/{}", body(24))),
        ("npm-token", format!("npm_{}", body(36))),
        ("pypi-token", format!("pypi-AgEIcHlwaS5vcmc{}", body(70))),
        ("cargo-token", format!("cio{}", body(32))),
        ("cargo-token", format!("cio_tp_{}", body(32))),
    ];
    for (name, token) in tokens {
        for (before, after) in [
            ("", ""),
            (r"\n", ". "),
            ("\x1b[1m", "\x1b[0m"),
            ("%3D", "\""),
        ] {
            let output = redact(&Redactor::default(), &format!("{before}{token}{after}"));
            assert_eq!(output, format!("{before}[REDACTED:{name}]{after}"));
        }
    }
}

#[test]
fn words_that_resemble_a_shape_are_untouched() {
    for text in [
        &format!("task-{0} disk-{0} precio{1} xAIza{0}", body(35), body(32)),
        "ghp_short npm_config_registry hf_hub_download ASIAN ACCALIMENTATIONSTUDIESDEPT",
        "Authorization: Bearer $TOKEN\nauthorization: Option<String>\nAuthorization: Basic realm",
        r#"const BEGIN = "-----BEGIN PRIVATE KEY-----", END = "-----END PRIVATE KEY-----";"#,
    ] {
        untouched(&Redactor::default(), text);
    }
}

#[test]
fn authorization_headers_keep_their_scheme() {
    for template in [
        "> Authorization: Bearer @\r\n",
        "proxy-authorization: basic @",
        r#"{\"Authorization\":[\"token @\"]}"#,
        "curl -H 'x-api-key: @' host",
        "\x1b[1mAUTHORIZATION\x1b[0m: @",
    ] {
        let text = template.replace('@', KEY);
        let by_shape = template.replace('@', "[REDACTED:authorization]");
        assert_eq!(redact(&Redactor::default(), &text), by_shape);
        assert_eq!(
            redact(&knowing(&KEY[3..]), &text),
            template.replace('@', "[REDACTED:KEY]")
        );
    }
}

#[test]
fn private_keys_are_masked_however_their_lines_are_parted() {
    for newline in ["\n", "\r\n", r"\n", " ", "\n  > "] {
        let block = |content: &str| {
            let lines = [
                "-----BEGIN RSA PRIVATE KEY-----",
                content,
                "-----END RSA PRIVATE KEY-----",
            ];
            format!("before {} after", lines.join(newline))
        };
        let key = block(&[&body(64), &body(64), "Zp4k=="].join(newline));
        assert_eq!(
            redact(&Redactor::default(), &key),
            block("[REDACTED:private-key]")
        );
    }
    let cut = format!("-----BEGIN PRIVATE KEY-----\n{}\nkilled\n", body(64));
    assert!(redact(&Redactor::default(), &cut).ends_with("-\n[REDACTED:private-key]\nkilled\n"));
}

#[test]
fn own_patterns_mask_a_match_or_its_secret_group() {
    assert_eq!(
        redact(&matching(r"sess_\d+$"), "sess_1 sess_22\r\n"),
        "sess_1 [REDACTED:OWN]\r\n"
    );
    assert_eq!(
        redact(&matching(r"pin=(?<secret>\S+)"), "pin=12 x"),
        "pin=[REDACTED:OWN] x"
    );
    assert_eq!(
        redact(&matching(r"(?s)<k>.*?</k>"), "<k>a\nb</k>!"),
        "[REDACTED:OWN]!"
    );
    let long = format!("own_{}!", body(100_000));
    assert_eq!(*matching(r"own_\w+").text(&long), "[REDACTED:OWN]!");
    assert!(
        Pattern::new("OWN", "a*")
            .unwrap_err()
            .contains("empty text")
    );
}

#[test]
fn json_keeps_digests_and_masks_keys_and_strings() {
    let redactor = knowing(KEY).with(&[], &[Pattern::new("HEX", "[0-9a-f]{40}").unwrap()]);
    let commit = "ab".repeat(20);
    let value = serde_json::json!({ "commit": commit, KEY: [format!("a\n{KEY}"), 1] });
    let written: serde_json::Value = serde_json::from_str(&redactor.json(&value).unwrap()).unwrap();
    let masked =
        serde_json::json!({ "commit": commit, "[REDACTED:KEY]": ["a\n[REDACTED:KEY]", 1] });
    assert_eq!(written, masked);
}
