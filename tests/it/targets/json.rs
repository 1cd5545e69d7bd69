//! Values in a JSON file.

use super::Results;

#[test]
fn only_the_named_values_change() {
    let results = Results::new();
    let rows = "set = { '.rows[] | select(.id == $name) | .cells[-1]' = '{{ status }}' }";
    let page = "\u{feff}{ // mine\r\n\t\"n\": 1.50, \"rows\": [\r\n{\"id\":\"a\", \"cells\":[\"\\u00e9\", \"A\"]},\r\n\
        {\"id\":\"b\",\"cells\":[null]}, {\"id\":\"c\",\"cells\":[\"pass\"]}, {\"id\":\"d\",\"cells\":[\"D\"]},]}";
    let expected = page
        .replace("\"A\"", "\"pass\"")
        .replace("null", "\"fail\"");
    assert_eq!(results.rendered("json", "a.json", rows, page), expected);

    let typed = "where = { name = 'b' }\nwords = { fail = 'false' }\nset = { '.ok' = '{{ status }}', '.why' = '{{ failure }}' }";
    let written = results.rendered("json", "a.json", typed, r#"{"ok": true, "why": ""}"#);
    let written: serde_json::Value = serde_json::from_str(&written).unwrap();
    assert_eq!(written["ok"], false);
    assert!(written["why"].as_str().unwrap().starts_with("x | y\n```"));
}

#[test]
fn new_keys_are_spaced_like_their_neighbours() {
    let results = Results::new();
    let keys = "where = { name = ['a', 'b'] }\nset = { '.lanes[\"{{ name }}\"]' = '{{ status }}' }";
    let cases = [
        (
            "{\"lanes\": {\n  \"z\": 1\n}}",
            "{\"lanes\": {\n  \"z\": 1,\n  \"a\": \"pass\",\n  \"b\": \"fail\"\n}}",
        ),
        (
            r#"{"lanes":{"z":1}}"#,
            r#"{"lanes":{"z":1,"a":"pass","b":"fail"}}"#,
        ),
        ("{}", r#"{"lanes": {"a":"pass","b":"fail"}}"#),
    ];
    for (page, expected) in cases {
        assert_eq!(results.rendered("json", "a.json", keys, page), expected);
    }
}

#[test]
fn a_shared_value_takes_any_fail_or_all_passes() {
    let results = Results::new();
    for (names, expected) in [
        ("'a', 'c'", "pass"),
        ("'a', 'b', 'd'", "fail"),
        ("'a', 'd'", "old"),
    ] {
        let keys =
            format!("where = {{ name = [{names}] }}\nset = {{ '.[0]' = '{{{{ status }}}}' }}");
        assert_eq!(
            results.rendered("json", "a.json", &keys, r#"["old"]"#),
            format!("[\"{expected}\"]")
        );
    }
}

#[test]
fn a_path_that_names_no_single_value_is_refused() {
    let results = Results::new();
    let cases = [
        (
            ".[] | select(. == $name)",
            "[]",
            "with $name = \"a\" selects nothing",
        ),
        (".a", "{\"a\": []}", "an object or an array"),
        (
            ".a",
            "{\"a\": 1,\n\"a\": 2}",
            "a.json:2: cannot set [\"a\"]: ambiguous",
        ),
        (".[3]", "[]", "no such element"),
        (".a", "{\"a\": 1}\n{", "a.json:2: not JSON"),
        (".[$nam]", "{}", "$nam"),
    ];
    for (path, page, complaint) in cases {
        results.refuses(
            "json",
            "a.json",
            &format!("set = {{ '{path}' = 'x' }}"),
            page,
            complaint,
        );
    }
}
