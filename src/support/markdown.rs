//! Writes text into Markdown or MDX so that it stays text: no markup, HTML, expression or mention.

/// One line that is safe in a paragraph, a list item or a table cell.
pub fn text(text: &str) -> String {
    let line: Vec<char> = one_line(text).chars().collect();
    let mut escaped = String::new();
    for (at, &c) in line.iter().enumerate() {
        let in_word = |at: Option<usize>| {
            let neighbour = at.and_then(|at| line.get(at));
            neighbour.is_some_and(|c| c.is_alphanumeric())
        };
        let after_word = in_word(at.checked_sub(1));
        let before_word = in_word(Some(at + 1));
        let numbers_a_list = || {
            let digits = (1..=9).contains(&at) && line[..at].iter().all(char::is_ascii_digit);
            digits && line.get(at + 1).is_none_or(|next| *next == ' ')
        };
        match c {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            // Entities, since a site generator's own templates know no backslash.
            '{' => escaped.push_str("&#123;"),
            '}' => escaped.push_str("&#125;"),
            // GitHub looks for mentions after it has decoded entities; a zero-width space stops it.
            '@' if !after_word => escaped.push_str("@&#8203;"),
            '_' if after_word && before_word => escaped.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => escaped.extend(['\\', c]),
            '#' | '+' | '-' | '=' if at == 0 && (c == '#' || !before_word) => {
                escaped.extend(['\\', c]);
            }
            '.' | ')' if numbers_a_list() => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    // At the start of a line, MDX runs these as JavaScript.
    if ["import ", "export "]
        .iter()
        .any(|w| escaped.starts_with(w))
    {
        format!("&#{};{}", escaped.as_bytes()[0], &escaped[1..])
    } else {
        escaped
    }
}

/// For release notes, which are also read as plain text: code stands in for what needs an entity.
pub fn prose(words: &str) -> String {
    match text(words) {
        escaped if escaped.contains('&') => code(words),
        escaped => escaped,
    }
}

/// Inline code, in which GitHub links no issue either. In a table cell, use [`text`].
pub fn code(text: &str) -> String {
    let line = one_line(text);
    let ticks = "`".repeat(longest_backticks(&line) + 1);
    let space = if ticks.len() > 1 || line.is_empty() {
        " "
    } else {
        ""
    };
    format!("{ticks}{space}{line}{space}{ticks}")
}

/// A code block that the text cannot close, without a final newline.
pub fn fenced(text: &str) -> String {
    let fence = "`".repeat(longest_backticks(text).max(2) + 1);
    format!("{fence}text\n{}\n{fence}", printable(text).trim_end())
}

/// A link, or just its label when the address is not a plain web address.
pub fn link(label: &str, address: &str) -> String {
    if is_web_address(address) {
        format!("[{}]({address})", text(label))
    } else {
        text(label)
    }
}

pub fn is_web_address(address: &str) -> bool {
    let plain = |c: char| c.is_ascii_alphanumeric() || "-._/:%?=#".contains(c);
    (address.starts_with("https://") || address.starts_with("http://"))
        && address.chars().all(plain)
}

/// A table of cells that are Markdown already.
pub fn table(header: &[String], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rule = vec!["---".to_owned(); header.len()];
    let lines = [header.to_vec(), rule].into_iter().chain(rows);
    lines.map(|cells| row(&cells)).collect()
}

pub fn row(cells: &[String]) -> String {
    format!("| {} |\n", cells.join(" | "))
}

pub fn one_line(text: &str) -> String {
    printable(text)
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

/// Without colour codes and control characters, and with LF between lines.
fn printable(text: &str) -> String {
    let mut printable = String::new();
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\x1b' if chars.next_if_eq(&'[').is_some() => {
                while chars.next_if(|c| matches!(c, ' '..='?')).is_some() {}
                chars.next_if(|c| matches!(c, '@'..='~'));
            }
            '\r' if chars.peek() != Some(&'\n') => printable.push('\n'),
            '\n' | '\t' => printable.push(c),
            _ if c.is_control() => {}
            _ => printable.push(c),
        }
    }
    printable
}

fn longest_backticks(text: &str) -> usize {
    let text = printable(text);
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use pulldown_cmark::{Event, Options, Parser};

    use super::*;

    /// The text that a reader sees, and how many other things the parser found.
    fn parsed(page: &str) -> (String, usize) {
        let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_MATH;
        let mut seen = String::new();
        let mut markup = 0;
        for event in Parser::new_ext(page, options) {
            match event {
                Event::Text(text) | Event::Code(text) => seen += &text.replace('\u{200b}', ""),
                _ => markup += 1,
            }
        }
        (seen, markup)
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
