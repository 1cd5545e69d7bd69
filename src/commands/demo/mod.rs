//! `pretag demo`: tells one story with the real commands, in a small new repository.

mod provider;
mod stage;

use std::fs;
use std::path::PathBuf;

use unicode_width::UnicodeWidthStr;

use super::context::Context;
use crate::config::DEFAULT_MATRIX;
use crate::support::console::{self, STRONG, paint};
use crate::support::error::{Error, ErrorContext, Exit, Remedy, Result};
use stage::{DemoStage, LOG};

const CONFIG: &str = include_str!("../../../fixtures/examples/demo/pretag.toml");
/// The program that the demo releases.
const GREET: &str = include_str!("../../../fixtures/examples/demo/greet");

const REPORT: &str = "report.html";
const SITE: &str = "site";

/// Plays the demo in `folder`, or in a temporary one. Unlike other commands it prints as it goes,
/// because the story is its result.
pub async fn demo(folder: Option<PathBuf>, context: &Context) -> Result<()> {
    if context.config.is_some() {
        return Err(Error::usage("the demo brings its own config").remedy("leave out --config"));
    }
    let stage = DemoStage::set_up(empty_folder(folder)?).await?;
    stage.write(".gitignore", &format!("/{LOG}\n/{REPORT}\n/{SITE}\n"))?;
    stage.write("pretag.toml", CONFIG)?;
    stage.write("greet", GREET)?;
    stage.commit("Add the program and its gates")?;

    make_first_release(&stage)?;
    find_upstream_break(&stage)?;
    release_the_fix(&stage)?;
    show_pages(&stage)
}

fn empty_folder(wanted: Option<PathBuf>) -> Result<PathBuf> {
    const REMEDY: &str = "name a new or empty folder";

    let Some(folder) = wanted else {
        let temporary = tempfile::Builder::new()
            .prefix("pretag-demo-")
            .tempdir()
            .or_internal(|| "cannot make a temporary folder")?;
        return Ok(temporary.keep());
    };
    let mut entries = fs::create_dir_all(&folder)
        .and_then(|()| fs::read_dir(&folder))
        .or_usage(|| folder.display())
        .remedy(REMEDY)?;
    if entries.next().is_some() {
        let error = Error::usage("this folder is not empty").at(folder.display());
        return Err(error.remedy(REMEDY));
    }
    std::path::absolute(&folder).or_usage(|| folder.display())
}

fn make_first_release(stage: &DemoStage) -> Result<()> {
    stage.publish_lingo_up_to(3)?;
    console::out(paint(
        STRONG,
        "Our program calls a paid model through a tool, lingo. We test the versions that we support.",
    ))?;
    let run = stage.pretag("run --pending --allow-paid", Exit::Done)?;
    run.show(&["pass"])?;
    console::out(paint(
        STRONG,
        "The program prints its key, but that is only a stand-in. pretag's relay held the real one.",
    ))?;
    run.show_first_of_gate("debug:")?;

    tell("We record the results in git, and release.")?;
    release(stage, "v1.0.0")
}

fn find_upstream_break(stage: &DemoStage) -> Result<()> {
    stage.publish_lingo_up_to(11)?;
    tell("Eight new versions of lingo come out. Does the release that people use still work?")?;
    let run = stage.pretag("run --supported --pending --allow-paid", Exit::Failed)?;
    run.show(&["fail"])?;
    stage.pretag_unseen(&format!("show --html {REPORT}"), Exit::Done)?;

    tell("It does not. Which version broke it?")?;
    let search = stage.pretag("bisect live --at v1.0.0 --allow-paid", Exit::Done)?;
    search.show(&["pass", "fail", "lingo"])?;
    stage.pretag_unseen("record", Exit::Done)?;
    stage.commit("Record the break")
}

fn release_the_fix(stage: &DemoStage) -> Result<()> {
    stage.write("greet", &GREET.replace("--to", "--language"))?;
    stage.commit("Use lingo's newer option")?;
    tell("We mend the program, and release again.")?;
    let run = stage.pretag("run --pending --allow-paid", Exit::Done)?;
    run.show(&["pass"])?;
    release(stage, "v1.1.0")
}

fn release(stage: &DemoStage, tag: &str) -> Result<()> {
    stage.pretag("record", Exit::Done)?;
    stage.commit("Record the gates")?;
    let seal = stage.pretag(&format!("seal {tag}"), Exit::Done)?;
    seal.show(&["Sealed"])?;
    stage.git(&["tag", tag])?;
    stage.commit(&format!("Seal {tag}"))
}

fn show_pages(stage: &DemoStage) -> Result<()> {
    stage.pretag_unseen(&format!("site --out {SITE} --name greet"), Exit::Done)?;
    let page = fs::read_to_string(stage.path(DEFAULT_MATRIX)).or_internal(|| DEFAULT_MATRIX)?;
    tell(&format!(
        "{DEFAULT_MATRIX} now says what works († was learned after the release):"
    ))?;
    console::out(first_table(&page))?;
    console::out(format!(
        "\nThe site for users:       {}\nThe report of the break:  {}\nAll that pretag printed:  {}",
        stage.path(SITE).join("index.html").display(),
        stage.path(REPORT).display(),
        stage.path(LOG).display(),
    ))
}

fn tell(story: &str) -> Result<()> {
    console::out(format!("\n{}", paint(STRONG, story)))
}

/// Returns the first table of a Markdown page, with its columns lined up for a terminal.
fn first_table(page: &str) -> String {
    let lines = page.lines().skip_while(|line| !line.starts_with('|'));
    let mut rows = Vec::new();
    for line in lines.take_while(|line| line.starts_with('|')) {
        if !line.contains("---") {
            let cells = line.trim_matches('|').split('|');
            let cells: Vec<_> = cells
                .map(|cell| cell.trim().replace("<br />", "  "))
                .collect();
            rows.push(cells);
        }
    }

    let mut lines = vec![String::new(); rows.len()];
    for column in 0..rows.first().map_or(0, Vec::len) {
        let widest = lines.iter().map(|line| line.width()).max().unwrap_or(0);
        for (line, row) in lines.iter_mut().zip(&rows) {
            *line += &" ".repeat(widest - line.width() + 2);
            *line += row.get(column).map_or("", String::as_str);
        }
    }
    lines.join("\n")
}
