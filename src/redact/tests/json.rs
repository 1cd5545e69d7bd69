//! JSON stays valid when a number gets a mask.

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::{KEY, knowing, matching, redact};

const PIN: &str = "48291735";

#[test]
fn only_a_json_number_gets_quotes() {
    for (text, expected) in [
        (r#"{"pin":#}"#, r#"{"pin":"@"}"#),
        ("[#, -1#.5e3,null,##]", r#"["@", "-1@.5e3",null,"@@"]"#),
        (
            "12:00 got {\"a\" :\r\n #\r\n}",
            "12:00 got {\"a\" :\r\n \"@\"\r\n}",
        ),
        (r#""{\"pin\": #}""#, r#""{\"pin\": \"@\"}""#),
        (r#"{"a":"[#, #]","b\\":#}"#, r#"{"a":"[@, @]","b\\":"@"}"#),
        (
            "#\npin: #, or #\nid,pin\n1,#,2",
            "@\npin: @, or @\nid,pin\n1,@,2",
        ),
    ] {
        let output = redact(&knowing(PIN), &text.replace('#', PIN));
        assert_eq!(output, expected.replace('@', "[REDACTED:KEY]"));
    }
    let output = redact(&matching(r"\d{6}"), r#"{"code":123456}"#);
    assert_eq!(output, r#"{"code":"[REDACTED:OWN]"}"#);
}

#[test]
fn a_list_of_a_secrets_bytes_stays_json() {
    let buffer = json!({ "data": format!("a {KEY} b").as_bytes() });
    for text in [format!("{buffer}"), format!("{buffer:#}")] {
        let output: Value = serde_json::from_str(&redact(&knowing(KEY), &text)).unwrap();
        let items = output["data"].as_array().unwrap();
        assert!(
            items.iter().filter(|item| item.is_number()).count() <= 6,
            "{output}"
        );
    }
}

fn document() -> impl Strategy<Value = Value> {
    let text = || {
        let pieces = select(&[PIN, "\"", "\\", "\":", ",", "[", "]", " ", "\n", "a"][..]);
        prop::collection::vec(pieces, 0..6).prop_map(|pieces| pieces.concat())
    };
    let leaf = prop_oneof![
        3 => "-?[1-9]{0,2}48291735[0-9]?(\\.5)?".prop_map(|number| number.parse().unwrap()),
        1 => select(vec![json!(null), json!(true), json!(false), json!(7)]),
        2 => text().prop_map(Value::String),
    ];
    leaf.prop_recursive(4, 40, 6, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..6).prop_map(Value::Array),
            prop::collection::vec((text(), inner), 0..6).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(super::seeded())]

    #[test]
    fn json_with_a_numeric_secret_stays_json(document in document(), indent in 0..90usize) {
        let document = json!([document]);
        let pretty = format!("{document:#}").replace('\n', &format!("\r\n{:indent$}", ""));
        let output = redact(&knowing(PIN), &format!("{document}\n{pretty}\n{document}"));
        prop_assert!(!output.contains(PIN));
        let read = serde_json::Deserializer::from_str(&output).into_iter::<Value>();
        let read: Result<Vec<_>, _> = read.collect();
        prop_assert_eq!(read.map(|all| all.len()).ok(), Some(3), "{}", output);
    }
}
