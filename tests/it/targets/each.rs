//! The user's own tables, blocks and JSON values, for each release and each upstream version.

use super::shipping::{GATE, Shipping};

const TARGETS: &str = r#"
[[targets]]
kind = "table"
file = "README.md"
heading = "Releases"
each = "release"
row = { Release = "{{ tag }}" }
set = { "cli {{ tools.cli }}" = "{{ status }}" }

[[targets]]
kind = "json"
file = "compat.json"
each = "release"
set = { '.releases["{{ tag | replace("v", "") }}"]["{{ tools.cli }}"]' = "{{ status }}" }

[[targets]]
kind = "block"
file = "README.md"
each = "release"
name = "all"
template = "{{ tag }} is {{ release }}: {{ lanes[0].status }} in {{ records | length }}"

[[targets]]
kind = "block"
file = "README.md"
each = "release"
name = "notes-{{ tag }}"
template = "{{ lanes[0].status }}"

[[targets]]
kind = "block"
file = "docs/{{ release }}/{{ tag }}.md"
each = "release"
name = "gates"
template = "{{ tag }}: {{ lanes[0].status }}"
"#;
const README: &str = "## Releases\n\n| Release |\n|---|\n\n## Prices\n\n| Release | Price |\n|---|---|\n| any | 1 |\n\n<!-- pretag:all -->\n<!-- /pretag:all -->\n";
const DATA: &str =
    "{\n  \"releases\": {\n    \"0.1.0\": \"by hand\"\n  },\n  \"name\": \"app\"\n}\n";
const FILES: [(&str, &str); 2] = [("README.md", README), ("compat.json", DATA)];

#[test]
fn every_seal_is_rendered_in_version_order_whatever_the_order_of_recording() {
    let project = Shipping::new(TARGETS, &FILES);
    project.pretag(&["plan"]).exits(0).says("docs/*/*.md");
    project.run_on("2.0.0", &[]).exits(0);
    project.record();
    assert_eq!(FILES.map(|(path, _)| project.read(path)), [README, DATA]);

    project.develop("1.9.0", "breaks 2.10.0");
    project.ship("v1.9.0", "2.9.0");
    project.develop("1.10.0", "");
    project.ship("v1.10.0", "2.10.0");
    project.develop("1.9.1", "");
    project.ship("v1.9.1", "2.1.0");
    for (version, exit) in [("2.10.0", 1), ("2.1.0", 0)] {
        project.run_on(version, &["--at", "v1.9.0"]).exits(exit);
        project.record();
    }
    project.pretag(&["check", "HEAD"]).exits(0);
    project.shows(
        "README.md",
        "| Release | cli 2.1.0 | cli 2.9.0 | cli 2.10.0 |\n|---|---|---|---|\n\
         | v1.10.0 | | | pass |\n| v1.9.1 | pass | | |\n| v1.9.0 | pass | pass | fail |\n",
    );
    project.shows(
        "README.md",
        "v1.10.0 is 1.10.0: pass in 1\nv1.9.1 is 1.9.1: pass in 1\nv1.9.0 is 1.9.0: fail in 3\n",
    );
    project.shows(
        "README.md",
        "<!-- /pretag:notes-v1.9.1 --><!-- pretag:notes-v1.9.0 -->\nfail\n",
    );
    project.shows("docs/1.9.0/v1.9.0.md", "v1.9.0: fail");
    project.shows(
        "compat.json",
        r#"    "1.9.1": {"2.1.0":"pass"},
    "1.9.0": {"2.10.0":"fail","2.9.0":"pass","2.1.0":"pass"},
    "0.1.0": "by hand""#,
    );

    let step_by_step = FILES.map(|(path, _)| project.read(path));
    FILES
        .iter()
        .for_each(|(path, text)| project.write(path, text));
    project.record();
    assert_eq!(FILES.map(|(path, _)| project.read(path)), step_by_step);

    for (path, old, new) in [
        ("README.md", "| any | 1 |", "| any | 2 |"),
        ("compat.json", "by hand", "edited"),
        (
            "docs/1.9.0/v1.9.0.md",
            "<!-- pretag:gates",
            "Mine\n<!-- pretag:gates",
        ),
    ] {
        project.edit(path, old, new);
        project.commit();
        project.pretag(&["check", "HEAD"]).exits(1).says("stale");
        project.git(&["reset", "-q", "--hard", "HEAD~"]);
    }
}

#[test]
fn an_odd_tag_stays_inside_its_file_name_and_its_cell() {
    let project = Shipping::new(TARGETS, &FILES);
    project.run_on("2.0.0", &[]).exits(0);
    project.record();
    project.pretag(&["seal", "../a|\"b"]).exits(0);
    project.commit();
    project.shows("docs/0.0.0/-.-a--b.md", "../a\\|\"b: pass");
    project.shows("README.md", "| ../a\\|\"b | pass |");
    project.shows("compat.json", r#""../a|\"b": {"2.0.0":"pass"}"#);
    project.pretag(&["check", "HEAD"]).exits(0);
}

#[test]
fn a_mistake_shows_before_there_is_a_seal() {
    let project = Shipping::new("", &FILES);
    for (old, new, complaint) in [
        (
            "Release = \"{{ tag }}",
            "Release = \"{{ tga }}",
            "did you mean `tag`",
        ),
        ("\"Releases\"", "\"Absent\"", "there is no heading"),
        ("{{ tag }}: {{", "{{ nope }}: {{", "nope"),
        (
            "kind = \"json\"",
            "kind = \"matrix\"",
            "`each` means nothing to a `matrix`",
        ),
        ("each = \"release\"\nrow", "row", "tag"),
    ] {
        project.write(
            "pretag.toml",
            format!("{GATE}{}", TARGETS.replace(old, new)),
        );
        project.pretag(&["plan"]).exits(2).says(complaint);
    }
}

fn table(row: &str, page: &str) -> Shipping {
    let target = format!(
        "[[targets]]\nkind = 'table'\nfile = 'a.md'\nrow = {{ Key = '{row}' }}\nset = {{ Result = '{{{{ status }}}}' }}"
    );
    Shipping::new(
        &target,
        &[("a.md", &format!("| Key | Result |\n|---|---|\n{page}"))],
    )
}

#[test]
fn versions_that_are_recorded_together_get_a_row_each() {
    let project = table("{{ tools.cli }}", "");
    project.develop("1.0.0", "breaks 2.1.9");
    for version in ["2.1.9", "2.2.0", "2.1.10"] {
        project.run_on(version, &[]);
    }
    project.record();
    project.shows(
        "a.md",
        "|\n| 2.2.0 | pass |\n| 2.1.10 | pass |\n| 2.1.9 | fail |\n",
    );
    project.pretag(&["check", "HEAD"]).exits(0);
}

#[test]
fn a_shipped_row_takes_only_its_own_releases_records() {
    let project = table("{{ release }}", "| 2.0.0 | old |\n| 0.9.0 | old |\n");
    project.develop("1.0.0", "breaks 2.2.0");
    project.ship("v1.0.0", "2.1.0");
    project.develop("1.0.0", "breaks 2.1.0");
    project.run_on("2.1.0", &[]).exits(1);
    project.record();
    project.shows(
        "a.md",
        "| 2.0.0 | old |\n| 1.0.0 | pass |\n| 0.9.0 | old |\n",
    );

    project.run_on("2.2.0", &["--at", "v1.0.0"]).exits(1);
    project.record();
    project.shows("a.md", "| 1.0.0 | fail |");
    project.develop("1.1.0", "");
    project.run_on("2.2.0", &[]).exits(0);
    project.record();
    project.shows("a.md", "| 1.1.0 | pass |\n| 1.0.0 | fail |");
}

#[test]
fn a_part_of_a_version_names_a_column_for_every_result() {
    let target = "[[targets]]\nkind = 'table'\nfile = 'a.md'\neach = 'release'\n\
                  row = { Release = '{{ tag[1:] }}' }\n\
                  set = { \"{{ tools['cli'][:3] }}\" = '{{ status }}' }\n";
    let project = Shipping::new(target, &[("a.md", "| Release |\n|-|\n")]);
    project.develop("1.0.0", "breaks 2.1.0");
    project.run_on("2.0.0", &[]).exits(0);
    project.run_on("2.1.0", &[]).exits(1);
    project.ship("v1.0.0", "2.2.0");
    project.shows("a.md", "| Release | 2.0 | 2.1 | 2.2 |");
    project.shows("a.md", "| 1.0.0 | pass | fail | pass |");
}

#[test]
fn a_new_release_goes_beside_the_others_and_not_beyond_main() {
    let target = "[[targets]]\nkind = 'table'\nfile = 'a.md'\n\
                  row = { R = '{{ release }}' }\nset = { S = '{{ status }}' }\n";
    let project = Shipping::new(target, &[("a.md", "| R | S |\n|-|-|\n")]);
    project.develop("2.0.0", "");
    project.run_on("1.0.0", &[]).exits(0);
    for wanted in [
        "1.0.0 1.1.0 2.0.0 main",
        "1.0.0 2.0.0 main",
        "main 2.0.0 1.0.0",
        "main 3.0.0 2.0.0 1.0.0 older",
        "1.1.0 0.9.0 1.2.0 2.0.0 main",
    ] {
        let rows: String = wanted
            .split(' ')
            .map(|name| format!("| {name} | pass |\n"))
            .collect();
        let page = format!("| R | S |\n|-|-|\n{rows}");
        project.write("a.md", page.replace("| 2.0.0 | pass |\n", ""));
        project.pretag(&["record"]).exits(0);
        assert_eq!(project.read("a.md"), page);
    }
}
