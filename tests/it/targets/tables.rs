//! Cells of a table that people keep.

use super::Results;
use crate::support::Sandbox;

/// Writes `e2e/a`'s pass into one cell.
fn one_cell(row: &str, column: &str) -> String {
    format!(
        "where = {{ name = 'a' }}\nrow = {{ {row} }}\nset = {{ '{column}' = '{{{{ status }}}}' }}\n"
    )
}

#[test]
fn a_cell_is_found_by_what_a_reader_sees_and_keeps_its_style() {
    let results = Results::new();
    let pages = [
        (
            "| Client | Status |\n|---|---|\n| one | @@ |\n",
            "old",
            "pass",
        ),
        (
            "|client|**STATUS** (as of v2)|\r\n|-|-|\r\n|[`One`](u) (added v2.3)|@@|",
            "",
            "pass",
        ),
        (
            "Client | Status\n-------|-------\none    | @@\ntwo    | x\n",
            "old",
            "pass",
        ),
        (
            "| Client | Status   |\n| ------ | -------- |\n| one    | @@ |\n",
            "⚠️ 不明 ",
            "pass    ",
        ),
        (
            "| Client | Status   |\n| ------ | -------: |\n| one    | @@ |\n",
            "       x",
            "    pass",
        ),
        (
            "> | Client | Status | N |\n> |-|-|-|\n> | _one_ | @@ | a \\| `b` |\n",
            "old",
            "pass",
        ),
        (
            "- item\n\n  | Client | Status |\n  |-|-|\n  | one |@@\n",
            "",
            " pass |",
        ),
        (
            "| Client | Status |\n|-|-|\n| one (beta) | old |\n| one | @@ |\n",
            "old",
            "pass",
        ),
        (
            "\u{feff}---\na: b\n---\n```\n| Client | Status |\n|-|-|\n```\n| Client | Status |\n|-|-|\n| one | @@ |\n",
            "old",
            "pass",
        ),
        (
            "<!-- prettier-ignore-start -->\n| Client | Status |\n|-|-|\n| one | @@ |\n<!-- prettier-ignore-end -->\n",
            "old",
            "pass",
        ),
    ];
    for (page, old, new) in pages {
        let rendered = results.rendered(
            "table",
            "a.md",
            &one_cell("Client = 'one'", "Status"),
            &page.replace("@@", old),
        );
        assert_eq!(rendered, page.replace("@@", new));
    }
}

#[test]
fn the_heading_and_the_columns_choose_the_table() {
    let results = Results::new();
    let table = |cell| format!("|  | Sub | S |\n|-|-|-|\n| x | y | ? |\n| x |  | {cell} |\n\n");
    let other = "| Key | S |\n|-|-|\n| x | ? |\n\n";
    let page = |cell| {
        format!(
            "# Old\n\n{}## ✅ *Support* (as of v2.3)\n\n{other}{}### Sub\n\n{0}",
            table("?"),
            table(cell)
        )
    };
    let keys = one_cell("'' = 'x', Sub = ''", "S") + "heading = 'support'";
    assert_eq!(
        results.rendered("table", "a.md", &keys, &page("?")),
        page("pass")
    );
}

#[test]
fn rows_and_columns_are_added_in_the_tables_own_style() {
    let results = Results::new();
    let cases = [
        (
            "| V | S |\n|---|---|\n| 1.0 | x |",
            "S",
            "",
            "| V | S |\n|---|---|\n| 1.0 | x |\n| 1.10 | pass |",
        ),
        (
            "|V|S|\r\n|-|-|\r\n|x|x|\r\n",
            "S",
            "add-rows = 'top'",
            "|V|S|\r\n|-|-|\r\n|1.10|pass|\r\n|x|x|\r\n",
        ),
        (
            "V      | S\n-------|--\n`1.9`  | x\n`1.8`  | x\n",
            "S",
            "",
            "V      | S\n-------|--\n`1.10` | pass\n`1.9`  | x\n`1.8`  | x\n",
        ),
        (
            "| V    |\n| ---- |\n| 1.9  |\n| 1.10 |\n",
            "Linux",
            "",
            "| V    | Linux |\n| ---- | ----- |\n| 1.9  |       |\n| 1.10 | pass  |\n",
        ),
        (
            "V | S\n--- | ---\n1.9 | x\n1.10 | y\n",
            "New",
            "",
            "V | S | New\n--- | --- | ---\n1.9 | x\n1.10 | y | pass\n",
        ),
    ];
    for (page, column, more, expected) in cases {
        assert_eq!(
            results.rendered(
                "table",
                "a.md",
                &(one_cell("V = '1.10'", column) + more),
                page
            ),
            expected
        );
    }
}

#[test]
fn a_cell_takes_only_fresh_passes_and_fails_unless_words_name_more() {
    let results = Results::new();
    let keys =
        "row = { Row = 'r' }\nset = { 'On {{ name }}' = '{{ status }}', All = '{{ status }}' }\n";
    let page = |cells| {
        format!("| Row | On a | On b | On c | On d | All |\n|-|-|-|-|-|-|\n| r | {cells} |\n")
    };
    let blank = page("? | ? | ? | ? | ?");
    assert_eq!(
        results.rendered("table", "a.md", keys, &blank),
        page("pass | fail | pass | ? | fail")
    );
    results.0.write("src/app.txt", "two");
    assert_eq!(results.rendered("table", "a.md", keys, &blank), blank);
    let words = format!("{keys}words = {{ stale = 'was | {{{{ by }}}}', missing = 'UNTESTED' }}");
    let was = "was \\| Test Maintainer";
    let expected = format!("{was} | {was} | {was} | UNTESTED | ?");
    assert_eq!(
        results.rendered("table", "a.md", &words, &blank),
        page(&expected)
    );
}

#[test]
fn what_is_unclear_or_not_ours_is_refused_with_its_place() {
    let results = Results::new();
    let table = "| Client | Status |\n|-|-|\n| one | x |\n";
    let cases = [
        (
            format!("{table}| **ONE** | y |\n"),
            "",
            "a.md:1: ambiguous: the rows on lines 3, 4",
        ),
        (
            table.replace("one | x", "one (a) | x |\n| one (b) | y"),
            "",
            "ambiguous: the rows",
        ),
        (
            format!("{table}\n{table}"),
            "",
            "ambiguous: the tables on lines 1, 5",
        ),
        (
            "| Client | Status | status |\n|-|-|-|\n".into(),
            "",
            "several columns",
        ),
        (
            table.replace("Status", "Statuss"),
            "",
            "did you mean `Statuss`",
        ),
        (
            table.replace("Status", "Other"),
            "add-columns = false",
            "no column `Status`",
        ),
        (
            table.replace("one", "two"),
            "add-rows = 'never'",
            "no row `one`",
        ),
        (
            table.replace("Client", "Name"),
            "",
            "no table here has the column `Client`",
        ),
        (
            format!("# Suport\n{table}"),
            "heading = 'Support'",
            "did you mean `Suport`",
        ),
        (
            format!("# A\n\n<TABLE></TABLE>\n\n# B\n{table}"),
            "heading = 'A'",
            "a.md:3: this is an HTML table",
        ),
        (
            format!("<!-- x:start (by gen.js) -->\n## A\n{table}<!-- x:end -->\n"),
            "",
            "a.md:3: this lies in a generated block",
        ),
        (
            format!("<!-- This file is generated. -->\n\n# A\n{table}"),
            "",
            "generated",
        ),
        (
            format!("<!-- pretag:x -->\n{table}<!-- /pretag:x -->\n"),
            "",
            "generated block",
        ),
    ];
    for (page, more, complaint) in cases {
        results.refuses(
            "table",
            "a.md",
            &(one_cell("Client = 'one'", "Status") + more),
            &page,
            complaint,
        );
    }
}

#[test]
fn each_release_adds_its_own_row() {
    let sandbox = Sandbox::new(
        r#"
        vars.release = { file = "VERSION", matches = '.+' }
        tools.agent = { version = "echo 3.1.4" }
        gates.unit = { run = "grep -q one src/app.txt", watch = ["src"], tools = ["agent"] }
        [[targets]]
        kind = "table"
        file = "README.md"
        row = { Release = "{{ release }}", Agent = "{{ tools.agent }}" }
        set = { Status = "{{ status }} (ran for {{ tested.release }})" }
        "#,
    );
    sandbox.write("README.md", "| Release | Agent | Status |\n|---|---|---|\n");
    for (version, source) in [("1.0", "one\n"), ("1.1", "one\n"), ("2.0", "two\n")] {
        sandbox.write("VERSION", version);
        sandbox.write("src/app.txt", source);
        sandbox.commit();
        sandbox.pretag(&["run", "--pending"]);
        sandbox.pretag(&["record"]).exits(0);
    }
    let rows = "| 1.0 | 3.1.4 | pass (ran for 1.0) |\n| 1.1 | 3.1.4 | pass (ran for 1.0) |\n| 2.0 | 3.1.4 | fail (ran for 2.0) |\n";
    assert!(
        sandbox.read("README.md").ends_with(rows),
        "{}",
        sandbox.read("README.md")
    );
}

#[test]
fn layout_comments_are_no_generator_and_the_guess_can_be_overruled() {
    let cases = [
        ("start tab view", "stop tab view", "", 0),
        ("BEGIN list", "END list", "", 2),
        ("BEGIN list", "END list", "hand-kept = true", 0),
        (
            "start tabs, generated by a script",
            "end tabs, generated by a script",
            "",
            2,
        ),
    ];
    for (opening, closing, key, exit) in cases {
        let target = "[[targets]]\nkind = 'table'\nfile = 'page.md'\nrow = { Image = 'a' }\nset = { Works = '{{ status }}' }";
        let sandbox =
            crate::support::Sandbox::new(&format!("[gates.a]\nrun = 'true'\n{target}\n{key}"));
        sandbox.write(
            "page.md",
            format!("<!-- {opening} -->\n\n|Image|Works|\n|-|-|\n|a|no|\n\n<!-- {closing} -->\n"),
        );
        sandbox.pretag(&["plan"]).exits(exit);
    }
}

#[test]
fn a_row_or_column_is_found_beside_its_decoration() {
    let results = Results::new();
    let decorations = [
        "![icon](a.png) @@",
        "<img src='a.png' alt='icon'> **@@**",
        "<img src='a.png' alt='@@'>",
        "🧪 @@ (beta) ✨",
        ":rocket: @@",
        "@@<sup>[2](#notes)</sup>",
        "@@²",
        "@@[^old]",
        "@@<br><sub>since 2024</sub>",
    ];
    let keys = one_cell("Client = 'one'", "Status");
    for decoration in decorations {
        let title = decoration.replace("@@", "Status");
        let name = decoration.replace("@@", "one");
        let page = format!("| Client | {title} |\n|-|-|\n| one more | x |\n| {name} | old |\n");
        let rendered = results.rendered("table", "a.md", &keys, &page);
        assert_eq!(rendered, page.replace("| old", "| pass"));
    }

    let page = "| Client | Status |\n|-|-|\n| 3.1<sup>2</sup> | old |\n";
    let rendered = results.rendered(
        "table",
        "a.md",
        &one_cell("Client = '3.12'", "Status"),
        page,
    );
    assert_eq!(rendered, format!("{page}| 3.12 | pass |\n"));
}
