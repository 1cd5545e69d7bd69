//! Secrets that a program has quoted, shortened, wrapped or encoded more than once.

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{KEY, becomes, knowing, redact, untouched};

#[test]
fn what_test_runners_leave_of_a_secret_is_masked() {
    for (text, expected) in [
        ("'CANARYq7Zp4k...s6Jf5Rn1Yc0Gu' == ''", "'@...@' == ''"),
        ("'Bearer CANARYq...c0Gu'", "'Bearer @...@'"),
        ("'CANARYq[27 chars]Yc0Gu' != ''", "'@[27 chars]@' != ''"),
        (
            "'CANARYq7Zp'... 29 more characters",
            "'@'... 29 more characters",
        ),
        ("'Basic Q0FOQVJZcTdacDRr...'", "'Basic @...'"),
    ] {
        becomes(KEY, text, expected);
    }
}

#[test]
fn the_last_four_are_masked_and_a_public_prefix_alone_is_not() {
    for prefix in [
        "sk-",
        "sk-proj-",
        "sk-ant-api03-",
        "ghp_",
        "sk_live_",
        "acme_production_",
    ] {
        let secret = format!("{prefix}{KEY}wxyz");
        becomes(&secret, &secret, "@");
        becomes(&secret, "key: ********wxyz.", "key: ********@.");
        untouched(
            &knowing(&secret),
            &format!("Keys look like {prefix}... or {prefix}****, or {prefix}…1234"),
        );
    }
}

#[test]
fn a_word_of_a_password_is_not_masked_by_itself() {
    for (secret, text) in [
        (
            "test-password-ok",
            "test ... ok\nrunning test...\n**test**\nwrong password",
        ),
        (
            "database-password-7",
            "Connecting to database... The database path is wrong",
        ),
        ("Production2026!", "Deploying to Production..."),
    ] {
        untouched(&knowing(secret), text);
        becomes(secret, secret, "@");
        becomes(secret, &secret[1..secret.len() - 1], "@");
    }
}

#[test]
fn short_pieces_count_together_across_other_text() {
    let secret = "Tr0ub4dorZ3x";
    becomes(secret, "12:00 a=Tr0ub4\n12:01 dorZ3x", "12:00 a=@\n12:01 @");
    becomes(
        secret,
        "| Tr0u | one |\n| b4do | two |\n| rZ3x | six |",
        "| @ | one |\n| @ | two |\n| @ | six |",
    );
    untouched(&knowing(secret), "Tr0ub4 and\nsomething else");
}

#[test]
fn each_side_of_a_diff_of_bytes_is_read_by_itself() {
    let diff: String = KEY
        .bytes()
        .map(|byte| format!("+   {byte},\n-   120,\n"))
        .collect();
    becomes(KEY, &diff, &"+   @,\n-   120,\n".repeat(KEY.len()));
}

#[test]
fn encodings_inside_encodings_are_searched_and_too_many_are_masked_unseen() {
    let mut text = format!("login:{KEY}");
    for depth in 1..=12 {
        text = if depth == 3 {
            hex::encode(&text)
        } else {
            STANDARD.encode(format!("a: {text}"))
        };
        let mask = if depth <= 9 {
            "[REDACTED:KEY]"
        } else {
            "[REDACTED:uninspected]"
        };
        let output = knowing(KEY).text(&text);
        assert!(output.contains(mask), "at depth {depth}: {output}");
    }
}

#[test]
fn a_gzip_stream_is_masked_if_it_holds_a_secret() {
    let packed = |content: &str| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
        encoder.write_all(content.as_bytes()).unwrap();
        format!(
            "body: {}",
            STANDARD
                .encode(encoder.finish().unwrap())
                .trim_end_matches('=')
        )
    };
    becomes(
        KEY,
        &packed(&format!("{0}{KEY}{0}", "word ".repeat(50))),
        "body: @",
    );
    untouched(&knowing(KEY), &packed(&"word ".repeat(50)));
}

/// Each line of `spellings` is how one shell writes the secret, without the quotes around it.
#[track_caller]
fn all_masked(secret: &str, spellings: &str) {
    for spelled in spellings.trim().lines().map(str::trim) {
        let output = redact(&knowing(secret), &format!("+ run {spelled} now"));
        assert_eq!(output, "+ run [REDACTED:KEY] now", "{spelled}");
    }
}

#[test]
fn signs_are_masked_in_every_shells_quoting() {
    all_masked(
        r#"Zp'4k"W$9`x^V&b%3!T\"m|8"#,
        r#"
        Zp'\''4k"W$9`x^V&b%3!T\"m|8
        Zp'"'"'4k"W$9`x^V&b%3!T\"m|8
        Zp\'4k\"W\$9\`x\^V\&b%3\!T\\\"m\|8
        Zp'4k\"W\$9\`x^V&b%3!T\\\"m|8
        Zp\'4k"W$9`x^V&b%3!T\\"m|8
        Zp'\''4k"W$9`x^V&b%3\!T\"m|8
        Zp''4k"W$9`x^V&b%3!T\"m|8
        Zp'4k`"W`$9``x^V&b%3!T\`"m|8
        Zp'4k""W$9`x^V&b%%3!T\""m|8
        Zp'4k^"W$9`x^^V^&b%%3^^!T\^"m^|8
        Zp'4k\^^^"W$9^^^`x^^^^V^^^&b^^^%3^^^!T\\\^^^"m^^^|8
        Zp'4k\"W$9`x^V&b%3!T\\\"m|8
        "#,
    );
}

#[test]
fn unprintable_characters_are_masked_in_every_shells_quoting() {
    all_masked(
        "Zp4\tkWé9xVb3",
        r"
        Zp4\tkW\303\2519xVb3
        Zp4$'\t'kW$'\303'$'\251'9xVb3
        Zp4'$'\t''kWé9xVb3
        Zp4\tkW\u[e9]9xVb3
        Zp4\tkWÃ©9xVb3
        ",
    );
}

#[test]
fn a_secret_that_is_mostly_quotes_is_masked_when_quoted() {
    all_masked(
        r#"a'b"c^d`e"#,
        r#"
        a'\''b"c^d`e
        a\'b\"c\^d\`e
        a''b"c^d`e
        a'b`"c^d``e
        a'b"c^^d`e
        "#,
    );
}
