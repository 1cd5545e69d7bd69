//! Reads a page of the manual: its code blocks, hidden test steps, links and headings.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::support::{files_under, project_path};

pub struct Page {
    /// The path from the project's root, with `/`.
    pub name: String,
    pub text: String,
}

/// A fenced code block. A comment such as `<!-- test: merge -->` is a block in the language `test`.
pub struct Block {
    pub language: String,
    pub text: String,
    pub line: usize,
}

impl Page {
    pub fn read(name: &str) -> Self {
        let text = std::fs::read_to_string(project_path(name));
        Self {
            name: name.to_owned(),
            text: text.unwrap_or_else(|error| panic!("{name}: {error}")),
        }
    }

    /// Every page that people write, which leaves out pretag's own matrix.
    pub fn all() -> Vec<Self> {
        let mut names = [
            "README.md",
            "CHANGELOG.md",
            "CONTRIBUTING.md",
            "SECURITY.md",
        ]
        .map(String::from)
        .to_vec();
        for path in files_under(&project_path("docs")) {
            names.push(name_of(&path));
        }
        names.retain(|name| name.ends_with(".md") && name != "docs/compatibility.md");
        names.iter().map(|name| Self::read(name)).collect()
    }

    /// Whether a newcomer reads this page from top to bottom, rather than looking things up in it.
    pub fn is_guide(&self) -> bool {
        let starts = [
            "docs/guides/",
            "docs/concepts/",
            "docs/installation.md",
            "docs/getting-started.md",
        ];
        starts.iter().any(|start| self.name.starts_with(start))
    }

    pub fn path(&self) -> PathBuf {
        project_path(&self.name)
    }

    fn events(&self) -> Parser<'_> {
        Parser::new_ext(&self.text, Options::ENABLE_TABLES)
    }

    pub fn blocks(&self) -> Vec<Block> {
        let mut blocks: Vec<Block> = Vec::new();
        let mut is_in_block = false;
        for (event, range) in self.events().into_offset_iter() {
            let (language, text) = match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
                    is_in_block = true;
                    (language.to_string(), "")
                }
                Event::Start(Tag::HtmlBlock) => match hidden_step(&self.text[range.clone()]) {
                    Some(step) => ("test".to_owned(), step),
                    None => continue,
                },
                Event::Text(text) if is_in_block => {
                    blocks.last_mut().unwrap().text.push_str(&text);
                    continue;
                }
                _ => {
                    is_in_block = false;
                    continue;
                }
            };
            blocks.push(Block {
                language,
                text: text.to_owned(),
                line: self.text[..range.start].matches('\n').count() + 1,
            });
        }
        blocks
    }

    pub fn links(&self) -> Vec<String> {
        let mut links = Vec::new();
        for event in self.events() {
            if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event {
                links.push(dest_url.into_string());
            }
        }
        links
    }

    /// The anchors that GitHub gives to the page's headings.
    pub fn anchors(&self) -> Vec<String> {
        let mut anchors = Vec::new();
        let mut uses = HashMap::new();
        let mut heading = String::new();
        for event in self.events() {
            match event {
                Event::Start(Tag::Heading { .. }) => heading.clear(),
                Event::Text(text) | Event::Code(text) => heading.push_str(&text),
                Event::End(TagEnd::Heading(_)) => {
                    let mut anchor = heading.to_lowercase().replace(' ', "-");
                    anchor.retain(|c| c.is_alphanumeric() || c == '-' || c == '_');
                    let earlier = uses.entry(anchor.clone()).or_insert(0);
                    anchors.push(match *earlier {
                        0 => anchor,
                        count => format!("{anchor}-{count}"),
                    });
                    *earlier += 1;
                }
                _ => {}
            }
        }
        anchors
    }
}

/// Returns a file's path from the project's root.
pub fn name_of(path: &Path) -> String {
    let root = project_path("").canonicalize().unwrap();
    let path = path.canonicalize().unwrap();
    let relative = path.strip_prefix(root).unwrap();
    relative.to_str().unwrap().replace('\\', "/")
}

fn hidden_step(html: &str) -> Option<&str> {
    let step = html
        .trim()
        .strip_prefix("<!-- test:")?
        .strip_suffix("-->")?;
    Some(step.trim())
}
