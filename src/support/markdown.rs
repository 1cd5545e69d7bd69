//! Writes text into Markdown or MDX so that it stays text: no markup, HTML, expression or mention.

/// Returns `text` as one line that is safe in a paragraph, a list item or a table cell.
pub fn text(text: &str) -> String {
    let line: Vec<char> = one_line(text).chars().collect();
    let mut escaped = String::new();
    for (index, &character) in line.iter().enumerate() {
        let before = &line[..index];
        let after = &line[index + 1..];
        match character {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            // Braces become entities, because a site generator's own templates know no backslash.
            '{' => escaped.push_str("&#123;"),
            '}' => escaped.push_str("&#125;"),
            // GitHub looks for mentions after it has decoded entities. A zero-width space stops it.
            '@' if !is_alphanumeric(before.last()) => escaped.push_str("@&#8203;"),
            _ if needs_backslash(before, character, after) => escaped.extend(['\\', character]),
            _ => escaped.push(character),
        }
    }
    // MDX runs a line that starts with one of these words as JavaScript.
    if escaped.starts_with("import ") || escaped.starts_with("export ") {
        let first_letter = escaped.remove(0);
        return format!("&#{};{escaped}", u32::from(first_letter));
    }
    escaped
}

/// Whether Markdown would read `character` as markup between these parts of its line.
fn needs_backslash(before: &[char], character: char, after: &[char]) -> bool {
    match character {
        '\\' | '`' | '*' | '[' | ']' | '|' | '~' | '$' => true,
        // An underscore within a word starts no emphasis.
        '_' => !(is_alphanumeric(before.last()) && is_alphanumeric(after.first())),
        // At the start of a line, these make a heading, a list item or a rule.
        '#' => before.is_empty(),
        '+' | '-' | '=' => before.is_empty() && !is_alphanumeric(after.first()),
        // `1.` and `1)` start a numbered list.
        '.' | ')' => {
            (1..=9).contains(&before.len())
                && before.iter().all(char::is_ascii_digit)
                && after.first().is_none_or(|next| *next == ' ')
        }
        _ => false,
    }
}

fn is_alphanumeric(neighbour: Option<&char>) -> bool {
    neighbour.is_some_and(|character| character.is_alphanumeric())
}

/// Escapes words for release notes. Those are also read as plain text, where an entity would look
/// wrong, so words that need one become inline code instead.
pub fn prose(words: &str) -> String {
    let escaped = text(words);
    if escaped.contains('&') {
        code(words)
    } else {
        escaped
    }
}

/// Returns inline code, in which GitHub links no issue either. In a table cell, use [`text`].
pub fn code(text: &str) -> String {
    let line = one_line(text);
    let ticks = "`".repeat(longest_backtick_run(&line) + 1);
    if line.contains('`') || line.is_empty() {
        format!("{ticks} {line} {ticks}")
    } else {
        format!("{ticks}{line}{ticks}")
    }
}

/// Returns a code block that the text cannot close, without a final newline.
pub fn fenced(text: &str) -> String {
    let text = printable(text);
    let fence = "`".repeat(longest_backtick_run(&text).max(2) + 1);
    format!("{fence}text\n{}\n{fence}", text.trim_end())
}

/// Returns a link, or just its label when the address is not a plain web address.
pub fn link(label: &str, address: &str) -> String {
    if is_web_address(address) {
        format!("[{}]({address})", text(label))
    } else {
        text(label)
    }
}

/// Whether `address` uses HTTP or HTTPS, and has no character that would need escaping.
pub fn is_web_address(address: &str) -> bool {
    let has_web_scheme = address.starts_with("https://") || address.starts_with("http://");
    has_web_scheme
        && address
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-._/:%?=#".contains(c))
}

/// Returns a table of cells that are Markdown already.
pub fn table(header: &[String], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = row(header);
    table.push_str(&row(&vec!["---".to_owned(); header.len()]));
    for cells in rows {
        table.push_str(&row(&cells));
    }
    table
}

pub fn row(cells: &[String]) -> String {
    format!("| {} |\n", cells.join(" | "))
}

/// Drops control characters, and turns each run of whitespace into one space. It escapes nothing.
pub fn one_line(text: &str) -> String {
    let text = printable(text);
    let words: Vec<_> = text.split_whitespace().collect();
    words.join(" ")
}

/// Drops colour codes and control characters, and turns CR and CRLF into LF.
fn printable(text: &str) -> String {
    let mut printable = String::new();
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            // A colour code is `ESC [`, then its parameters, and then one final character.
            '\x1b' if characters.next_if_eq(&'[').is_some() => {
                while characters.next_if(|c| matches!(c, ' '..='?')).is_some() {}
                characters.next_if(|c| matches!(c, '@'..='~'));
            }
            '\r' if characters.peek() != Some(&'\n') => printable.push('\n'),
            '\n' | '\t' => printable.push(character),
            _ if character.is_control() => {}
            _ => printable.push(character),
        }
    }
    printable
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use pulldown_cmark::{Event, Options, Parser};

    use super::*;

    /// Returns the text that a reader sees, and how many events of markup the parser found.
    fn parsed(page: &str) -> (String, usize) {
        let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_MATH;
        let mut visible = String::new();
        let mut markup = 0;
        for event in Parser::new_ext(page, options) {
            match event {
                Event::Text(text) | Event::Code(text) => visible += &text.replace('\u{200b}', ""),
                _ => markup += 1,
            }
        }
        (visible, markup)
    }

    #[test]
    fn ordinary_values_are_left_as_they_are() {
        for value in [
            "direct/claude",
            "2.1.358",
            "2026-01-02",
            "gpt_5 (beta)",
            "a@b.c",
        ] {
            assert_eq!(text(value), value);
        }
        assert_eq!(text("@all\n\x1b[31m{x}"), "@&#8203;all &#123;x&#125;");
        assert_eq!(link("run", "javascript:alert(1)"), "run");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn any_text_reads_back_as_itself(raw in r"[a1 \n\\`*_\[\]()<>!|~$&;#+=.@{}:-]{0,12}[a`\\-]") {
            prop_assert_eq!(parsed(&text(&raw)), (one_line(&raw), 2));
            prop_assert_eq!(parsed(&code(&raw)), (one_line(&raw), 2));
            prop_assert_eq!(parsed(&fenced(&raw)), (format!("{raw}\n"), 2));
            prop_assert_eq!(parsed(&table(&[text(&raw)], [])), (one_line(&raw), 6));
        }
    }
}
