//! Recognises text that a generator would overwrite.

use std::sync::LazyLock;

use regex::Regex;

use super::page::Page;
use crate::regions::markers;
use crate::support::error::Result;
use crate::support::markdown::one_line;

fn pattern(regex: &str) -> Regex {
    Regex::new(regex).expect("a valid pattern")
}

static COMMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?s)<!--(.*?)-->|\{/\*(.*?)\*/\}|\[//\]: # [("]([^\n]*)[)"]"#));
static OPENS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)(^|[^a-z])(start|begin|beginning)s?($|[^a-z])|\[\[\[cog"));
static CLOSES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^/|(^|[^a-z])(end|stop)s?($|[^a-z])|tocstop"));
static GENERATED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)(auto|machine).?generated|generated (by|from|with|file)|@generated|(is|was) generated|(do not|don't|never) (\w+ )?(edit|modify)",
    )
});
/// Regions that linters and includes mark, which nothing rewrites.
static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)prettier|lint|spell|vale|dprint|mdformat|region|8<|release-please|pretag($|[^:])")
});

/// Comments that lay out a page, unless they also speak of a generator.
static LAYOUT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)(^|[^a-z])(tabs?|tabbed|columns?|layout|grid|accordion|collapse|collapsible|details|zone|moniker)($|[^a-z])",
    )
});

/// Refuses to write at `at` if that lies in a generated block or file.
pub fn refuse(page: &Page, at: usize) -> Result<()> {
    let Some((start, comment)) = generator(page, at) else {
        return Ok(());
    };
    let comment: String = one_line(comment).chars().take(160).collect();
    let owned = format!(
        "this lies in a generated block, which line {} marks with `{comment}`",
        page.line(start)
    );
    Err(page.error(at, owned).remedy(
        "write to the generator's data with a `json` target, and run it with `[record] regenerate`; or, if nothing generates it, give the target `hand-kept = true`",
    ))
}

/// The comment that claims this byte, and where it starts.
fn generator<'a>(page: &'a Page, at: usize) -> Option<(usize, &'a str)> {
    let text = &page.text;
    let code = markers::is_markdown(page.path).then(|| markers::code(text));
    let code = code.unwrap_or_default();
    let mut open: Vec<(usize, &str)> = Vec::new();
    for found in COMMENT.captures_iter(text) {
        let whole = found.get(0)?.range();
        let comment = found.iter().skip(1).flatten().next()?.as_str().trim();
        if markers::is_within(&code, whole.start)
            || HARMLESS.is_match(comment)
            || (LAYOUT.is_match(comment) && !GENERATED.is_match(comment))
        {
            continue;
        }
        let claim = (whole.start, comment);
        // A sentence that happens to hold "start" or "end" is no marker.
        let head = comment
            .split_whitespace()
            .take(6)
            .collect::<Vec<_>>()
            .join(" ");
        let named = open.iter().rposition(|(_, name)| {
            let closed = comment.strip_prefix('/').map(str::split_whitespace);
            closed.is_some_and(|mut words| words.next() == name.split_whitespace().next())
        });
        let is_opener = |comment: &str| OPENS.is_match(comment) || GENERATED.is_match(comment);
        let closes = CLOSES.find(&head).map(|found| found.start());
        let opens = OPENS.find(&head).map(|found| found.start());
        if closes.is_some_and(|closes| opens.is_none_or(|opens| closes < opens)) {
            let opener = named.or(open.iter().rposition(|(_, comment)| is_opener(comment)));
            let opener = opener.map(|index| open.remove(index));
            if opener.is_some_and(|(start, _)| start < at && at < whole.start) {
                return opener;
            }
        } else {
            open.push(claim);
        }
    }
    // With no end marker, a warning speaks for the file that it heads, or for the section it is in.
    let section = text[..at].rfind("\n#").unwrap_or(0);
    open.into_iter().find(|(start, comment)| {
        let heads_file = !text[..*start].contains("\n#") && comment.to_lowercase().contains("file");
        let first = text[..*start].trim().is_empty();
        *start < at && GENERATED.is_match(comment) && (first || heads_file || *start >= section)
    })
}
