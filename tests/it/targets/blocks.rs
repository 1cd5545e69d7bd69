//! Text between markers.

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::Results;

const OPEN: &str = "<!-- pretag:status -->";
const CLOSE: &str = "<!-- /pretag:status -->";

fn keys(template: &str) -> String {
    format!("name = 'status'\ntemplate = \"{template}\"")
}

#[test]
fn only_the_text_between_the_markers_changes() {
    let results = Results::new();
    let list =
        "{% for lane in lanes %}{{ lane.id }}: {{ lane.status }} {{ lane.fresh }}\\n{% endfor %}";
    let lines = "e2e/a: pass True\ne2e/b: fail True\ne2e/c: pass True\ne2e/d: not run False\n";
    let count = "{{ records | length }}";
    let cases = [
        (
            "a.md",
            list,
            format!("top\n{OPEN}\nold\n{CLOSE}"),
            lines.to_owned(),
            "old\n",
        ),
        (
            "a.md",
            list,
            format!("\u{feff}{OPEN}\r\nold\r\n{CLOSE}\r\n"),
            lines.replace('\n', "\r\n"),
            "old\r\n",
        ),
        (
            "a.md",
            count,
            format!("Runs: {OPEN}old{CLOSE}.\n"),
            "3".to_owned(),
            "old",
        ),
        (
            "a.md",
            count,
            format!("`{OPEN}`\n\n> {OPEN}\nold\n> {CLOSE}\n"),
            "3".to_owned(),
            "old",
        ),
        (
            "a.mdx",
            count,
            "{/* pretag:status */}\nold\n{/*/Pretag:status*/}\n".to_owned(),
            "3".to_owned(),
            "old",
        ),
        (
            "a.yml",
            count,
            format!("# {OPEN}\nold\n# {CLOSE}\n"),
            "3".to_owned(),
            "old",
        ),
    ];
    for (file, template, page, new, old) in cases {
        assert_eq!(
            results.rendered("block", file, &keys(template), &page),
            page.replace(old, &new)
        );
    }
}

#[test]
fn failure_text_stays_text() {
    let results = Results::new();
    let template = "| {{ lanes[1].failure }} |\\n|-|\\n\\n{{ lanes[1].failure | fenced }}\\n";
    let block = results.rendered(
        "block",
        "a.md",
        &keys(template),
        &format!("{OPEN}\n{CLOSE}\n"),
    );
    let matrix = results.rendered("matrix", "b.md", "", "");
    for page in [&block, &matrix] {
        let events = || Parser::new_ext(page, Options::ENABLE_TABLES);
        assert_eq!(
            events()
                .filter(|e| matches!(e, Event::Html(_) | Event::InlineHtml(_)))
                .count(),
            2
        );
        assert_eq!(
            events()
                .filter(|e| matches!(e, Event::Start(Tag::Table(_))))
                .count(),
            1
        );
        assert_eq!(page.matches("<!-- /pretag:").count(), 1);
        assert!(
            page.contains("\n@all <script> {1+1}\nimport z\n````\n"),
            "{page}"
        );
    }
    let row = block.lines().nth(1).unwrap();
    assert!(!row.contains(['<', '{']) && !row.contains("@all"), "{row}");
    let html = results.rendered(
        "block",
        "a.html",
        &keys("{{ lanes[1].failure }}"),
        &format!("{OPEN}{CLOSE}"),
    );
    assert!(html.contains("&lt;script&gt;"));
}

#[test]
fn unclear_markers_are_refused() {
    let results = Results::new();
    let cases = [
        ("text\n".to_owned(), "there is no marker"),
        (format!("\n{OPEN}\n"), "a.md:2: the markers"),
        (format!("{CLOSE}\n{OPEN}\n"), "unpaired"),
        (format!("{OPEN}\n{CLOSE}\n{OPEN}\n{CLOSE}\n"), "repeated"),
        (
            format!("<!-- BEGIN docs -->\n{OPEN}\n{CLOSE}\n<!-- END docs -->\n"),
            "generated block",
        ),
    ];
    for (page, complaint) in cases {
        results.refuses("block", "a.md", &keys("x"), &page, complaint);
    }
    results.refuses(
        "block",
        "a.md",
        &keys("```"),
        &format!("{OPEN}\n{CLOSE}\n"),
        "hide the closing marker",
    );
}

#[test]
fn a_template_reads_test_totals_and_names_with_hyphens() {
    let config = |template: &str| {
        format!(
            "[tools.my-db]\nversion = 'echo 4.2.0'\n[gates.plain]\nrun = 'true'\n\
             [gates.suite]\ntools = ['my-db']\n[[gates.suite.steps]]\n\
             run = 'printf \"1..3\\nok 1\\nok 2\\nok 3 # SKIP\\n\"'\nexpect = [{{ tests = {{}} }}]\n\
             [[targets]]\nkind = 'block'\nfile = 'a.md'\n{}",
            keys(template)
        )
    };
    let sandbox = crate::support::Sandbox::new(&config(
        "{{ lanes[1].tests.passed }}/{{ lanes[1].tests.total - lanes[1].tests.skipped }} \
         {{ lanes[0].tests.total }} {{ lanes[1].tools['my-db'] }} {{ lanes[1].tools.my_db }}",
    ));
    sandbox.write("a.md", format!("{OPEN}{CLOSE}"));
    sandbox.commit();
    sandbox.pretag(&["run"]).exits(0);
    sandbox.pretag(&["record"]).exits(0);
    assert_eq!(
        sandbox.read("a.md"),
        format!("{OPEN}2/2 unknown 4.2.0 4.2.0{CLOSE}")
    );

    sandbox.write("pretag.toml", config("{{ lanes[1].tools.my-db }}"));
    sandbox.pretag(&["plan"]).exits(2).says("write `my_db`");
}
