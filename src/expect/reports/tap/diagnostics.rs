//! What follows a test point: a block of YAML, or comments. The YAML of real runners is often not
//! valid, so it is read by its lines.

use std::iter::Peekable;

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
            let quoted = line.text.split_once(": \"").map(|(_, value)| value);
            if let Some(value) = if in_quotes { Some(line.text) } else { quoted } {
                in_quotes = !value.ends_with('"') || value.ends_with("\\\"");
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

    pub fn message(&self) -> String {
        let lines = self.error().unwrap_or_else(|| {
            if self.yaml.is_empty() {
                self.comments.clone()
            } else {
                self.yaml.iter().map(|line| line.text).collect()
            }
        });
        let message = lines.join("\n");
        let unquoted = |quote| message.strip_prefix(quote)?.strip_suffix(quote);
        unquoted('"')
            .or(unquoted('\''))
            .unwrap_or(&message)
            .to_owned()
    }

    /// The lines of the first `error` or `message` that has a text.
    fn error(&self) -> Option<Vec<&'a str>> {
        self.yaml.iter().enumerate().find_map(|(at, line)| {
            let (key, value) = line.text.split_once(": ")?;
            if !matches!(key, "error" | "message") {
                return None;
            }
            let first = Some(value).filter(|value| !value.starts_with(['|', '>']));
            let block = self.yaml[0].indent;
            let further = (self.yaml[at + 1..].iter())
                .take_while(|next| next.indent > line.indent || next.indent < block);
            Some(
                first
                    .into_iter()
                    .chain(further.map(|next| next.text))
                    .collect(),
            )
        })
    }

    pub fn reports_error(&self) -> bool {
        self.error().is_some() || self.is_bats_failure()
    }

    pub fn is_bats_failure(&self) -> bool {
        let message = self.message();
        message.starts_with("(in test file ") || message.starts_with("(from function ")
    }
}
