//! XML as a tree. Its errors name lines, since a column or an offset could tell a secret's length.

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

/// The readers of the tree recurse.
const DEEPEST: usize = 100;

#[derive(Default)]
pub struct Element {
    /// In lower case, without a namespace.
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

    /// The first element below this one that has one of these names.
    pub fn find(&self, names: &[&str]) -> Option<&Self> {
        self.children.iter().find_map(|child| {
            if names.contains(&&*child.name) {
                Some(child)
            } else {
                child.find(names)
            }
        })
    }

    fn new(start: &BytesStart, line: usize) -> Option<Self> {
        let lower = |name: &[u8]| String::from_utf8_lossy(name).to_lowercase();
        let mut attributes = Vec::new();
        for attribute in start.attributes() {
            let attribute = attribute.ok()?;
            let value = unescaped(&String::from_utf8_lossy(&attribute.value));
            attributes.push((lower(attribute.key.as_ref()), value));
        }
        Some(Self {
            name: lower(start.local_name().as_ref()),
            line,
            attributes,
            ..Self::default()
        })
    }
}

/// An element without a name, which holds the document's roots.
pub fn parse(text: &str) -> Result<Element, String> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let mut current = Element::default();
    let mut parents = Vec::new();
    let mut line_ends = memchr::memchr_iter(b'\n', text.as_bytes()).peekable();
    let mut line = 1;
    loop {
        while (line_ends.next_if(|&end| (end as u64) < reader.buffer_position())).is_some() {
            line += 1;
        }
        let broken = || {
            format!("line {line}: the XML is broken; was it cut short, or mixed with other output?")
        };
        let lossy = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        match reader.read_event().map_err(|_| broken())? {
            Event::Start(_) if parents.len() == DEEPEST => {
                return Err(format!(
                    "line {line}: the XML is nested over {DEEPEST} deep"
                ));
            }
            Event::Start(start) => {
                let element = Element::new(&start, line).ok_or_else(broken)?;
                parents.push(std::mem::replace(&mut current, element));
            }
            Event::End(_) => {
                let child = std::mem::replace(&mut current, parents.pop().ok_or_else(broken)?);
                current.children.push(child);
            }
            Event::Text(text) => current.text += &lossy(&text),
            Event::CData(text) => current.text += &lossy(&text),
            Event::GeneralRef(name) => current.text += &unescaped(&format!("&{};", lossy(&name))),
            Event::Comment(text) => current.comments.push(lossy(&text)),
            Event::Eof if parents.is_empty() => return Ok(current),
            Event::Eof => return Err("the XML is cut short; did the runner finish?".to_owned()),
            _ => {}
        }
    }
}

/// Runners write references that XML forbids, such as `&#0;`. Those stay as they are.
fn unescaped(raw: &str) -> String {
    unescape(raw).map_or_else(|_| raw.to_owned(), Into::into)
}
