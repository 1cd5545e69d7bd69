//! The user's own pages, kept up to date from records.

mod blocks;
mod each;
mod json;
mod quoting;
mod regenerate;
mod releases;
pub mod shipping;
mod support;
mod tables;

use crate::support::{Ran, Sandbox};

/// `e2e/a` and `e2e/c` pass, and `e2e/b` fails with hostile output. `e2e/d` has never run.
const GATE: &str = r#"
[gates.e2e]
lanes = { name = ["a", "b", "c", "d"] }
watch = ["src/**"]
run = '[ $LANE_NAME != b ] || { printf "x | y\n\`\`\`\n<!-- /pretag:status --> <!-- /pretag:matrix -->\n@all <script> {1+1}\nimport z\n"; false; }'
"#;

/// Recorded results, on which one target after another can be tried.
struct Results(Sandbox);

impl Results {
    fn new() -> Self {
        let sandbox = Sandbox::new(GATE);
        sandbox.pretag(&["run", "e2e/a", "e2e/b", "e2e/c"]).exits(1);
        sandbox.pretag(&["record"]).exits(0);
        Self(sandbox)
    }

    fn render(&self, kind: &str, file: &str, keys: &str, page: &str) -> Ran {
        self.0.write(
            "pretag.toml",
            format!("{GATE}[[targets]]\nkind = '{kind}'\nfile = '{file}'\n{keys}"),
        );
        self.0.write(file, page);
        self.0.pretag(&["record"])
    }

    /// The page afterwards. Rendering it again must change nothing.
    #[track_caller]
    fn rendered(&self, kind: &str, file: &str, keys: &str, page: &str) -> String {
        self.render(kind, file, keys, page).exits(0);
        self.0.pretag(&["record", "--check"]).exits(0);
        self.0.read(file)
    }

    /// Both `record` and `plan` refuse, and the page stays as it was.
    #[track_caller]
    fn refuses(&self, kind: &str, file: &str, keys: &str, page: &str, complaint: &str) {
        self.render(kind, file, keys, page)
            .exits(2)
            .says(complaint)
            .says("help:");
        assert_eq!(self.0.read(file), page);
        self.0.pretag(&["plan"]).exits(2).says(complaint);
    }
}

#[test]
fn a_key_that_does_not_fit_is_an_error_with_its_place() {
    let cases = [
        (
            "kind = 'matrix'\nfile = 'a.md'\nheading = 'x'",
            "pretag.toml:6:1: `heading` means nothing to a `matrix`",
        ),
        (
            "kind = 'json'\nfile = 'a'\nrow = { a = 'b' }",
            "pretag.toml:6:1: `row` means nothing",
        ),
        (
            "kind = 'table'\nfile = 'a.md'\nrow = { a = 'b' }",
            "a `table` target needs `set`",
        ),
        (
            "kind = 'matrix'\nfile = 'a.md'\ngates = ['unt']",
            "did you mean `unit`",
        ),
        (
            "kind = 'matrix'\nfile = 'a.md'\nwords = { passs = 'x' }",
            "did you mean `pass`",
        ),
        (
            "kind = 'matrix'\nfile = 'a.md'\nwords = { fail = '{{ dat }}' }",
            "did you mean `date`",
        ),
        (
            "kind = 'matrix'\nfile = 'a.md'\nname = 'a -->'",
            "cannot be the name",
        ),
        (
            "kind = 'matrix'\nfile = '../a.md'",
            "pretag.toml:5:1: a target cannot write outside",
        ),
        (
            "kind = 'matrix'\nfile = '.git/config'",
            "cannot write outside",
        ),
        (
            "kind = 'matrix'\nfile = 'pretag.toml'",
            "pretag's own files",
        ),
        ("kind = 'matrix'\nfile = 'link/a.md'", "link is a link"),
        (
            "kind = 'block'\nfile = 'a.md'\nname = 'n'\ntemplate = '{% for r in records %}{{ r.nope }}{% endfor %}'",
            "pretag.toml:7:",
        ),
    ];
    let sandbox = Sandbox::new("");
    std::os::unix::fs::symlink(sandbox.outside("home"), sandbox.path("link")).unwrap();
    for (target, complaint) in cases {
        sandbox.write(
            "pretag.toml",
            format!("[gates.unit]\nrun = 'touch ../ran'\n[[targets]]\n{target}"),
        );
        sandbox.pretag(&["run"]).exits(2).says(complaint);
    }
    assert!(!sandbox.outside("ran").exists());
}

#[test]
fn a_refused_target_costs_none_of_the_others_and_check_finds_an_outdated_one() {
    let results = Results::new();
    let second =
        "row = { A = 'a' }\nset = { B = 'b' }\n[[targets]]\nkind = 'matrix'\nfile = 'matrix.md'";
    results
        .render("table", "page.md", second, "no table")
        .exits(2)
        .says("Updated matrix.md");

    let page = results.rendered("matrix", "page.md", "", "");
    results.0.write("page.md", page.replace("❌ fail", "fine"));
    results
        .0
        .pretag(&["record", "--check"])
        .exits(1)
        .says("Out of date: page.md")
        .says("-| e2e/b | fine");
}

#[test]
fn the_matrix_pivots_two_axes_and_bounds_its_history() {
    let sandbox = Sandbox::new(
        "[gates.g]\nlanes = { x = ['a', 'b'], y = [1, 2] }\nrun = '[ $LANE_X = b ]'\n\
         [[overrides]]\nwhere = { x = 'b', y = 2 }\nexclude = true\n\
         [[targets]]\nkind = 'matrix'\nfile = 'README.md'\nhistory = 2\nwords = { pass = '**OK**' }",
    );
    sandbox.write("README.md", "# Mine\r\n\r\nText");
    sandbox.commit();
    for lane in ["g/a/1", "g/b/1", "g/b/1", "g/b/1"] {
        sandbox.pretag(&["run", lane]);
    }
    sandbox.pretag(&["record"]).exits(0);
    let page = sandbox.read("README.md");
    assert!(page.starts_with("# Mine\r\n\r\nText\r\n\r\n## Release gates\r\n"));
    assert!(
        page.contains("| a | ❌ fail | not run |\r\n| b | **OK** | n/a |"),
        "{page}"
    );
    assert_eq!(page.matches("`g/b/1`").count(), 2);
    assert!(page.contains("`g/a/1`: ❌ fail") && page.contains("Older records, 1 in all"));
    assert!(!page.replace("\r\n", "").contains('\n'));
}
