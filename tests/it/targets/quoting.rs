//! Values in a block of a data file or script stay one value each.

use saphyr_parser::{Event, Parser};

use crate::support::Sandbox;

const NOTE: &str = r#"down, it's "late": a\b #1 $(touch ran) `touch ran`; [x] {y} | *"#;

fn waived_with_note() -> Sandbox {
    let sandbox = Sandbox::new("[gates.a]\nrun = 'true'\n");
    let waive = ["attest", "a", "--waive", "--note", NOTE];
    sandbox.pretag(&waive).exits(0);
    sandbox
}

/// The block that `template` gives in this file, where `NOTE` stands for the waiver's note.
fn block(sandbox: &Sandbox, file: &str, template: &str) -> String {
    let template = template.replace("NOTE", "{{ lanes[0].message }}");
    let target =
        format!("kind = 'block'\nfile = '{file}'\nname = 'n'\ntemplate = '''{template}\n'''");
    sandbox.write(
        "pretag.toml",
        format!("[gates.a]\nrun = 'true'\n[[targets]]\n{target}\n"),
    );
    sandbox.write(
        file,
        "#!/bin/sh\n# <!-- pretag:n -->\n# <!-- /pretag:n -->\n",
    );
    sandbox.pretag(&["record"]).exits(0);
    let text = sandbox.read(file);
    let lines: Vec<_> = text.lines().collect();
    lines[2..lines.len() - 1].join("\n") + "\n"
}

#[test]
fn a_value_stays_in_its_field_of_a_csv_file() {
    let sandbox = waived_with_note();
    let doubled = NOTE.replace('"', "\"\"");
    assert_eq!(
        block(
            &sandbox,
            "a.csv",
            "{{ lanes[0].id }},NOTE,\"NOTE\",see NOTE"
        ),
        format!("a,\"{doubled}\",\"{doubled}\",\"see {doubled}\"\n")
    );
    assert_eq!(
        block(&sandbox, "b.csv", "a;{{ 'b,c' }};{{ 'd;e' }}"),
        "a;b,c;\"d;e\"\n"
    );
    let formulas = "{{ '=A1' }},\"{{ '@SUM(A1)' }}\",{{ '@scope/a' }},{{ -1 }},=A2";
    assert_eq!(
        block(&sandbox, "c.csv", formulas),
        "'=A1,\"'@SUM(A1)\",@scope/a,-1,=A2\n"
    );
}

#[test]
fn yaml_reads_a_value_back_as_it_was() {
    let sandbox = waived_with_note();
    let template = "a: NOTE # NOTE\nb: \"NOTE\"\nc: 'NOTE'\nd: [NOTE, x]\ne:\n  - f: |-\n      NOTE\n    NOTE: see NOTE";
    let yaml = block(&sandbox, "a.yml", template);
    let scalars: Vec<_> = Parser::new_from_str(&yaml)
        .filter_map(|event| match event.unwrap().0 {
            Event::Scalar(text, ..) => Some(text.replace(NOTE, "NOTE")),
            _ => None,
        })
        .collect();
    assert_eq!(
        scalars.join("|"),
        "a|NOTE|b|NOTE|c|NOTE|d|NOTE|x|e|f|NOTE|NOTE|see NOTE"
    );
    let looks_typed =
        "{% for v in ['1.10', 'no', '', '1.2.0', '12', 'not run', true] %}- {{ v }}\n{% endfor %}#";
    assert_eq!(
        block(&sandbox, "a.yml", looks_typed),
        "- \"1.10\"\n- \"no\"\n- \"\"\n- 1.2.0\n- 12\n- not run\n- True\n#\n"
    );
}

#[test]
fn a_shell_runs_no_part_of_a_value() {
    let sandbox = waived_with_note();
    let template = "# it's NOTE\nprintf '%s\\n' NOTE \"NOTE\" 'NOTE' \"$(printf %s NOTE)\" \"`printf %s NOTE`\"\n\
                    cat <<END\nNOTE\nEND\ncat <<'END'\nNOTE\nEND\nx=NOTE; printf '%s\\n' \"$x\"";
    for file in ["a.sh", "script"] {
        block(&sandbox, file, template);
        let ran = sandbox.shell(&format!("sh {file}"));
        assert_eq!(ran.stdout, format!("{NOTE}\n").repeat(8));
        assert!(!sandbox.path("ran").exists());
    }
}

#[test]
fn toml_reads_a_value_back_as_it_was() {
    let sandbox = waived_with_note();
    let text = block(
        &sandbox,
        "a.toml",
        "# it's\na = NOTE\nb = \"NOTE\"\nc = 'NOTE' #",
    );
    let table: toml::Table = text.parse().unwrap();
    assert_eq!(table.len(), 3);
    assert!(
        table.values().all(|value| value.as_str() == Some(NOTE)),
        "{text}"
    );
}

#[test]
fn a_value_ends_neither_its_block_nor_its_here_document() {
    let sandbox = waived_with_note();
    let yaml = block(&sandbox, "a.yml", "{{ '<!-- /pretag:' ~ 'n -->' }}");
    let has_marker = Parser::new_from_str(&yaml).any(
        |event| matches!(event.unwrap().0, Event::Scalar(text, ..) if text == "<!-- /pretag:n -->"),
    );
    assert!(has_marker, "{yaml}");

    block(
        &sandbox,
        "a.sh",
        "cat <<END\n{{ 'END' }}\n{{ 'false' }}\nEND",
    );
    assert_eq!(sandbox.shell("sh a.sh").stdout, " END\nfalse\n");
}
