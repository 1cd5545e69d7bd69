//! Escapes the values that a template fills in, so that they stay text in the target's file.

use minijinja::value::ValueKind;
use minijinja::{Environment, HtmlEscape, Value};

use super::edits::read_editable_file;
use super::quoting::{QuotedLanguage, mark_as_value};
use crate::config::TargetKind;
use crate::fingerprint::Project;
use crate::regions::Placement;
use crate::regions::markers::{has_extension, is_markdown};
use crate::support::{markdown, template};

/// The language of the text around a value.
#[derive(Clone, Copy, PartialEq)]
pub enum Markup {
    Markdown,
    Html,
    /// Values are only marked, and are quoted once the whole text is known.
    Quoted(QuotedLanguage),
    /// Any other text, in which a value is only put on one line.
    Plain,
    /// Values stay as they are, because the JSON editor quotes them.
    Json,
}

impl Markup {
    pub fn for_placement(placement: &Placement, project: &Project) -> Self {
        const HTML_EXTENSIONS: &[&str] = &["html", "htm", "xml", "svg", "vue", "astro"];
        match placement.target.kind {
            TargetKind::Matrix | TargetKind::Support | TargetKind::Table => Self::Markdown,
            TargetKind::Json => Self::Json,
            TargetKind::Block if has_extension(&placement.file, HTML_EXTENSIONS) => Self::Html,
            TargetKind::Block if is_markdown(&placement.file) => Self::Markdown,
            TargetKind::Block => {
                let first_line = first_line(project, &placement.file);
                QuotedLanguage::of_file(&placement.file, &first_line)
                    .map_or(Self::Plain, Self::Quoted)
            }
        }
    }

    /// Returns a template environment that escapes every value which is not marked as safe.
    pub fn environment(self) -> Environment<'static> {
        let mut environment = template::environment();
        environment.set_formatter(move |out, _, value| {
            if value.is_safe() || matches!(value.kind(), ValueKind::Bool | ValueKind::Number) {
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
            Self::Quoted(_) => mark_as_value(text),
            Self::Plain => markdown::one_line(text),
            Self::Json => text.to_owned(),
        }
    }
}

/// A file that cannot be read has no first line here. Writing the target reports that.
fn first_line(project: &Project, path: &str) -> String {
    let content = read_editable_file(project, path).ok().flatten();
    let text = String::from_utf8_lossy(content.as_deref().unwrap_or_default());
    text.lines().next().unwrap_or_default().to_owned()
}
