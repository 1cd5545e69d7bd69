//! Fills the HTML and XML templates. Values are escaped, so nothing in a receipt becomes markup.

use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Value};
use serde::Serialize;

use super::preview::LINE_NUMBER;
use super::wording::{disclosure_as_html, message_as_html, message_as_text};
use crate::support::ansi;
use crate::support::error::{ErrorContext, Result};

static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| markup_environment(template_source));

/// Fills the template of this name. The fields of `context` are its variables.
pub fn render(template: &str, context: impl Serialize) -> Result<String> {
    render_markup(&ENVIRONMENT, template, context)
}

pub fn render_markup(
    environment: &Environment,
    template: &str,
    context: impl Serialize,
) -> Result<String> {
    environment
        .get_template(template)
        .and_then(|template| template.render(Value::from(Serde(context))))
        .or_internal(|| format!("cannot fill the template {template}"))
}

fn template_source(name: &str) -> Option<&'static str> {
    match name {
        "page.html" => Some(include_str!("templates/page.html")),
        "parts.html" => Some(include_str!("templates/parts.html")),
        "evidence.html" => Some(include_str!("templates/evidence.html")),
        "style.css" => Some(include_str!("templates/style.css")),
        "summary.html" => Some(include_str!("templates/summary.html")),
        "junit.xml" => Some(include_str!("templates/junit.xml")),
        _ => None,
    }
}

/// An engine that escapes every value, for the templates that `template_source` finds by name.
pub fn markup_environment(
    template_source: fn(&str) -> Option<&'static str>,
) -> Environment<'static> {
    let mut environment = Environment::new();
    let syntax = SyntaxConfig::builder()
        .trim_blocks(true)
        .lstrip_blocks(true)
        .keep_trailing_newline(true)
        .build()
        .expect("the default delimiters are valid");
    environment.set_syntax(syntax);
    environment.set_loader(move |name| Ok(template_source(name).map(String::from)));
    environment.set_formatter(|out, _, value| {
        match value.as_str() {
            Some(text) if value.is_safe() || ansi::needs_no_escapes(text) => out.write_str(text)?,
            _ if value.is_none() => {}
            _ => out.write_str(&ansi::escaped(&value.to_string()))?,
        }
        Ok(())
    });

    environment.add_filter("terminal_html", |output: &str| {
        Value::from_safe_string(ansi::coloured(output))
    });
    environment.add_filter("numbered_html", |output: &str| {
        Value::from_safe_string(numbered_html(output))
    });
    environment.add_filter("message_html", |message: &str| {
        Value::from_safe_string(message_as_html(message))
    });
    environment.add_filter("message_text", message_as_text);
    environment.add_filter("disclosure_html", |markdown: &str| {
        Value::from_safe_string(disclosure_as_html(markdown))
    });
    // In a job summary a blank line would end the HTML, and what follows would be read as Markdown.
    environment.add_filter("escape_newlines", |text: &str| {
        Value::from_safe_string(ansi::escaped(text).replace('\n', "&#10;"))
    });
    environment
}

/// Terminal output as HTML, with the place for a number at the start of each line of its file.
fn numbered_html(output: &str) -> String {
    // Unicode sets this character aside for a program's own use.
    const LINE_START: &str = "\u{fdd0}";

    let mut marked = String::new();
    for line in output.split_inclusive('\n') {
        marked += LINE_START;
        marked += &line.replace(LINE_START, "");
    }
    ansi::coloured(&marked).replace(LINE_START, LINE_NUMBER)
}
