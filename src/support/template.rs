//! Fills `{{ variables }}` into strings, and escapes each value for the language around it.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use indexmap::IndexMap;
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, UndefinedBehavior, Value};
use regex::{Captures, Regex};

/// The values that a template can read, by name.
pub type Variables = IndexMap<String, String>;

/// The limit on a template's work. It is enough for a loop over every record of a long history.
const FUEL: u64 = 20_000_000;

/// The language that a template's result is read in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Syntax {
    Text,
    Regex,
    Glob,
    /// A jq filter, in which values stand between the quotes of a string.
    Jq,
}

impl Syntax {
    /// Escapes `value` so that this language reads it as literal text.
    pub fn escape(self, value: &str) -> String {
        match self {
            Self::Text => value.to_owned(),
            Self::Regex => regex::escape(value),
            Self::Glob => globset::escape(value),
            Self::Jq => {
                let quoted = serde_json::Value::from(value).to_string();
                quoted[1..quoted.len() - 1].to_owned()
            }
        }
    }

    /// Renders `source`, and escapes each value unless the template marks it as `safe`.
    pub fn render(self, source: &str, variables: &Variables) -> Result<String, String> {
        if !is_template(source) {
            return Ok(source.to_owned());
        }
        let mut environment = environment();
        environment.set_formatter(move |out, _, value| {
            let syntax = if value.is_safe() { Self::Text } else { self };
            Ok(out.write_str(&syntax.escape(&value.to_string()))?)
        });
        environment
            .render_str(source, context(variables))
            .map_err(|error| describe(&error))
    }
}

/// Renders `source` without escaping any value.
pub fn render(source: &str, variables: &Variables) -> Result<String, String> {
    Syntax::Text.render(source, variables)
}

/// Builds what a template sees. A variable named `table.field` becomes a field of `table`.
fn context(variables: &Variables) -> Value {
    let mut tables: BTreeMap<&str, Vec<(String, &str)>> = BTreeMap::new();
    let mut top_level = Vec::new();
    for (name, value) in variables {
        if let Some((table, field)) = name.split_once('.') {
            // Both `table["load-order"]` and `table.load_order` must work.
            let fields = tables.entry(table).or_default();
            fields.push((field.to_owned(), value));
            fields.push((identifier(field), value));
        } else {
            top_level.push((identifier(name), Value::from(value.as_str())));
        }
    }
    let tables = tables
        .into_iter()
        .map(|(name, fields)| (name.to_owned(), Value::from_pairs(fields)));
    Value::from_pairs(tables.chain(top_level))
}

/// Whether a template reads this field of a table, or the table as a whole.
pub fn reads_field(source: &str, table: &str, field: &str) -> bool {
    if !is_template(source) || !source.contains(table) {
        return false;
    }
    let environment = environment();
    let source = with_slices_as_items(source);
    let Ok(template) = environment.template_from_str(&source) else {
        return false;
    };
    let field = identifier(field);
    let dotted_paths = template.undeclared_variables(true);
    dotted_paths.iter().any(|path| {
        let mut parts = path.split('.');
        parts.next() == Some(table) && parts.next().is_none_or(|part| part == field)
    })
}

/// Returns a template engine that refuses unknown names, bounds its work and keeps a final newline.
pub fn environment<'a>() -> Environment<'a> {
    static BASE: LazyLock<Environment> = LazyLock::new(|| {
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.set_fuel(Some(FUEL));
        let syntax = SyntaxConfig::builder()
            .keep_trailing_newline(true)
            // `{#` is ordinary text in shell (`${#list}`) and in Markdown (`{#anchor}`).
            .comment_delimiters("{{#", "#}}")
            .build();
        environment.set_syntax(syntax.expect("distinct delimiters"));
        environment
    });
    BASE.clone()
}

/// Returns the variables that a template reads, each as its [`identifier`].
pub fn names(source: &str) -> Result<BTreeSet<String>, String> {
    let mut names = names_outside_slices(source)?;
    if let Cow::Owned(source) = with_slices_as_items(source) {
        names.extend(names_outside_slices(&source).unwrap_or_default());
    }
    Ok(names)
}

/// Turns `text[a:b]` into `text[[a,b]]`, because the engine does not list what a slice is taken of.
fn with_slices_as_items(source: &str) -> Cow<'_, str> {
    static SLICE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\[([^\[\]{}:]*:[^\[\]{}]*)\]").expect("a valid pattern"));
    if !source.contains('[') {
        return source.into();
    }
    SLICE.replace_all(source, |slice: &Captures| {
        let mut bounds: Vec<_> = slice[1].split(':').collect();
        bounds.retain(|bound| !bound.trim().is_empty());
        format!("[[{}]]", bounds.join(","))
    })
}

/// Like [`names`], but without the variables that are read only to take a slice of them.
pub fn names_outside_slices(source: &str) -> Result<BTreeSet<String>, String> {
    if !is_template(source) {
        return Ok(BTreeSet::new());
    }
    let environment = environment();
    let template = environment
        .template_from_str(source)
        .map_err(|error| describe(&error))?;
    let mut names: BTreeSet<_> = template.undeclared_variables(false).into_iter().collect();
    // A built-in function such as `range` is listed too, but is no variable where it is called.
    for (function, _) in environment.globals() {
        if source.contains(&format!("{function}(")) {
            names.remove(function);
        }
    }
    Ok(names)
}

pub fn is_template(source: &str) -> bool {
    source.contains("{{") || source.contains("{%")
}

/// Returns a variable's spelling in a template or a jq filter: `load-order` becomes `load_order`.
pub fn identifier(name: &str) -> String {
    name.replace('-', "_")
}

/// Returns the error's message without its place, which the caller knows better.
pub fn describe(error: &minijinja::Error) -> String {
    match error.detail() {
        Some(detail) => format!("{}: {detail}", error.kind()),
        None => error.kind().to_string(),
    }
}
