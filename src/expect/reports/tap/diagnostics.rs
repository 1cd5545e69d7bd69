//! Reads what follows a test point: a block of YAML, or comments. The YAML of real runners is often not
//! valid, so it is read by its lines.

use std::iter::Peekable;

/// A line of TAP, whose text is trimmed.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub number: usize,
    pub indent: usize,
    pub text: &'a str,
}

#[derive(Default)]
pub struct Diagnostics<'a> {
    yaml: Vec<Line<'a>>,
    comments: Vec<&'a str>,
}

impl<'a> Diagnostics<'a> {
    /// Takes the YAML block that starts at the next line, if one does.
    pub fn take_yaml(lines: &mut Peekable<impl Iterator<Item = Line<'a>>>) -> Result<Self, String> {
        let mut diagnostics = Self::default();
        let Some(start) = lines.next_if(|line| line.text == "---" && line.indent > 0) else {
            return Ok(diagnostics);
        };
        // Vitest does not indent the further lines of a quoted message.
        let mut in_quotes = false;
        while let Some(line) = lines.next_if(|line| in_quotes || line.indent >= start.indent) {
            if (line.text, line.indent) == ("...", start.indent) {
                return Ok(diagnostics);
            }
            if in_quotes {
                in_quotes = !closes_quotes(line.text);
            } else if let Some((_key, value)) = line.text.split_once(": \"") {
                in_quotes = !closes_quotes(value);
            }
            diagnostics.yaml.push(line);
        }
        match lines.peek() {
            Some(_) => Ok(diagnostics),
            None => Err(format!(
                "line {}: the TAP ends inside a block of YAML; did the runner finish?",
                start.number
            )),
        }
    }

    pub fn add_comment(&mut self, text: &'a str) {
        self.comments
            .push(text.strip_prefix('#').unwrap_or(text).trim_start());
    }

    /// The value of a key at the top of the YAML.
    pub fn value(&self, key: &str) -> Option<&'a str> {
        let indent = self.yaml.first()?.indent;
        let mut top = self.yaml.iter().filter(|line| line.indent == indent);
        let value = top.find_map(|line| line.text.strip_prefix(key)?.strip_prefix(':'))?;
        Some(value.trim().trim_matches(['\'', '"']))
    }

    /// Returns the error's own message, or else all of the diagnostics.
    pub fn message(&self) -> String {
        let lines = match self.error_lines() {
            Some(lines) => lines,
            None if self.yaml.is_empty() => self.comments.clone(),
            None => self.yaml.iter().map(|line| line.text).collect(),
        };
        unquote(&lines.join("\n")).to_owned()
    }

    /// Returns the lines of the first `error` or `message` that has a text.
    fn error_lines(&self) -> Option<Vec<&'a str>> {
        let block_indent = self.yaml.first()?.indent;
        for (index, line) in self.yaml.iter().enumerate() {
            let Some(("error" | "message", value)) = line.text.split_once(": ") else {
                continue;
            };
            let mut lines = Vec::new();
            // These characters only announce a text of several lines.
            if !value.starts_with(['|', '>']) {
                lines.push(value);
            }
            let continuation = self.yaml[index + 1..]
                .iter()
                .take_while(|next| next.indent > line.indent || next.indent < block_indent);
            lines.extend(continuation.map(|next| next.text));
            return Some(lines);
        }
        None
    }

    pub fn reports_error(&self) -> bool {
        self.error_lines().is_some() || self.is_bats_failure()
    }

    /// Whether this is the place of a failure, as Bats writes it.
    pub fn is_bats_failure(&self) -> bool {
        let message = self.message();
        message.starts_with("(in test file ") || message.starts_with("(from function ")
    }
}

fn closes_quotes(text: &str) -> bool {
    text.ends_with('"') && !text.ends_with("\\\"")
}

fn unquote(text: &str) -> &str {
    for quote in ['"', '\''] {
        if let Some(rest) = text.strip_prefix(quote)
            && let Some(inner) = rest.strip_suffix(quote)
        {
            return inner;
        }
    }
    text
}
