//! Parses XML into a tree. Errors name only lines, since a column or an offset could tell a secret's length.

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

/// Nesting is limited because the readers of the tree recurse.
const DEPTH_LIMIT: usize = 100;

#[derive(Default)]
pub struct Element {
    /// The name is in lower case, and without a namespace.
    pub name: String,
    pub line: usize,
    attributes: Vec<(String, String)>,
    pub children: Vec<Element>,
    pub comments: Vec<String>,
    pub text: String,
}

impl Element {
    pub fn attribute(&self, name: &str) -> Option<&str> {
        let found = self.attributes.iter().find(|(key, _)| key == name);
        found.map(|(_, value)| value.trim())
    }

    pub fn number(&self, attribute: &str) -> Option<usize> {
        self.attribute(attribute)?.parse().ok()
    }

    pub fn is_one_of(&self, names: &[&str]) -> bool {
        names.contains(&self.name.as_str())
    }

    /// Counts the direct children that have one of these names.
    pub fn count_children(&self, names: &[&str]) -> usize {
        self.children
            .iter()
            .filter(|child| child.is_one_of(names))
            .count()
    }

    /// The first element below this one that has one of these names.
    pub fn find(&self, names: &[&str]) -> Option<&Self> {
        self.children.iter().find_map(|child| {
            if child.is_one_of(names) {
                Some(child)
            } else {
                child.find(names)
            }
        })
    }

    fn new(start: &BytesStart, line: usize) -> Option<Self> {
        let mut attributes = Vec::new();
        for attribute in start.attributes() {
            let attribute = attribute.ok()?;
            let value = unescaped(&to_text(&attribute.value));
            attributes.push((to_text(attribute.key.as_ref()).to_lowercase(), value));
        }
        Some(Self {
            name: to_text(start.local_name().as_ref()).to_lowercase(),
            line,
            attributes,
            ..Self::default()
        })
    }
}

/// Returns an element without a name, which holds the document's roots.
pub fn parse(text: &str) -> Result<Element, String> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let mut current = Element::default();
    let mut parents = Vec::new();
    let mut line_ends = memchr::memchr_iter(b'\n', text.as_bytes()).peekable();
    let mut line = 1;
    loop {
        let position = reader.buffer_position();
        while line_ends.next_if(|&end| (end as u64) < position).is_some() {
            line += 1;
        }
        match reader.read_event().map_err(|_| broken_at(line))? {
            Event::Start(_) if parents.len() == DEPTH_LIMIT => {
                return Err(format!(
                    "line {line}: the XML is nested over {DEPTH_LIMIT} deep"
                ));
            }
            Event::Start(start) => {
                let element = Element::new(&start, line).ok_or_else(|| broken_at(line))?;
                parents.push(std::mem::replace(&mut current, element));
            }
            Event::End(_) => {
                let child =
                    std::mem::replace(&mut current, parents.pop().ok_or_else(|| broken_at(line))?);
                current.children.push(child);
            }
            Event::Text(text) => current.text += &to_text(&text),
            Event::CData(text) => current.text += &to_text(&text),
            Event::GeneralRef(name) => current.text += &unescaped(&format!("&{};", to_text(&name))),
            Event::Comment(text) => current.comments.push(to_text(&text)),
            Event::Eof if parents.is_empty() => return Ok(current),
            Event::Eof => return Err("the XML is cut short; did the runner finish?".to_owned()),
            _ => {}
        }
    }
}

fn broken_at(line: usize) -> String {
    format!("line {line}: the XML is broken; was it cut short, or mixed with other output?")
}

fn to_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Runners write references that XML forbids, such as `&#0;`. Those stay as they are.
fn unescaped(raw: &str) -> String {
    unescape(raw).unwrap_or(raw.into()).into_owned()
}
