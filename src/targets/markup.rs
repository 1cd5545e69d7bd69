//! Escapes the values that a template fills in, so that they stay text in the target's file.

use minijinja::{Environment, HtmlEscape, Value};

use crate::config::TargetKind;
use crate::regions::Placement;
use crate::regions::markers::{has_extension, is_markdown};
use crate::support::{markdown, template};

/// The language of the text around a value.
#[derive(Clone, Copy, PartialEq)]
pub enum Markup {
    Markdown,
    Html,
    /// Any other text, in which a value is only put on one line.
    Plain,
    /// Values stay as they are, because the JSON editor quotes them.
    Json,
}

impl Markup {
    pub fn for_placement(placement: &Placement) -> Self {
        const HTML_EXTENSIONS: &[&str] = &["html", "htm", "xml", "svg", "vue", "astro"];
        match placement.target.kind {
            TargetKind::Matrix | TargetKind::Table => Self::Markdown,
            TargetKind::Json => Self::Json,
            TargetKind::Block if has_extension(&placement.file, HTML_EXTENSIONS) => Self::Html,
            TargetKind::Block if is_markdown(&placement.file) => Self::Markdown,
            TargetKind::Block => Self::Plain,
        }
    }

    /// Returns a template environment that escapes every value which is not marked as safe.
    pub fn environment(self) -> Environment<'static> {
        let mut environment = template::environment();
        environment.set_formatter(move |out, _, value| {
            if value.is_safe() {
                Ok(out.write_str(&value.to_string())?)
            } else {
                Ok(out.write_str(&self.escape(&value.to_string()))?)
            }
        });
        if self == Self::Markdown {
            environment.add_filter("code", |text: String| {
                Value::from_safe_string(markdown::code(&text))
            });
            environment.add_filter("fenced", |text: String| {
                Value::from_safe_string(markdown::fenced(&text))
            });
        }
        environment
    }

    fn escape(self, text: &str) -> String {
        match self {
            Self::Markdown => markdown::text(text),
            // In Vue and Astro, a brace would start an expression.
            Self::Html => HtmlEscape(&markdown::one_line(text))
                .to_string()
                .replace('{', "&#123;"),
            Self::Plain => markdown::one_line(text),
            Self::Json => text.to_owned(),
        }
    }
}
