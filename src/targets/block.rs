//! Replaces the text between a pair of markers.

use std::ops::Range;
use std::rc::Rc;

use super::generated_text;
use super::page::Page;
use crate::redact::Redacted;
use crate::regions::markers::{self, MATRIX_HEADING, MATRIX_TITLE, has_extension, is_markdown};
use crate::support::error::{Error, Result};

/// The new content of one block.
pub struct BlockEdit {
    /// The name in the block's markers.
    pub name: String,
    pub content: Redacted<String>,
    pub if_absent: IfAbsent,
    /// Whether to write even where a comment makes the text look generated.
    pub hand_kept: bool,
}

/// What to do about a page that lacks a block's markers.
#[derive(Clone)]
pub enum IfAbsent {
    Refuse,
    /// Add the markers at the page's end, below the matrix's heading.
    AddMatrix,
    /// Add the markers at the end of a Markdown page.
    AddAtEnd,
    /// Add the markers beside those of another release. This holds the names of all releases'
    /// blocks, newest first.
    AddRelease(Rc<[String]>),
}

/// Where a block lies in a page.
struct BlockPosition {
    /// The start of the opening marker.
    start: usize,
    /// The text between the two markers.
    inside: Range<usize>,
}

impl BlockEdit {
    pub fn apply(&self, page: &mut Page) -> Result<()> {
        let open = marker_comment(page.path, &format!("pretag:{}", self.name));
        let close = marker_comment(page.path, &format!("/pretag:{}", self.name));
        if self.find(page)?.is_none() {
            self.add_markers(page, &format!("{open}\n{close}"));
        }
        let Some(block) = self.find(page)? else {
            return Err(Error::usage(format!("there is no marker {open}"))
                .at(page.path)
                .remedy(format!("put {open} and {close} where the text belongs")));
        };
        if !self.hand_kept {
            generated_text::refuse_if_generated(page, block.start)?;
        }

        let new_text = self.text_between_markers(page, &block);
        let new_inside = block.inside.start..block.inside.start + new_text.len();
        page.text.replace_range(block.inside, &new_text);
        match self.find(page) {
            Ok(Some(edited)) if edited.inside == new_inside => Ok(()),
            _ => Err(page
                .error(block.start, "the new text would hide the closing marker")
                .remedy("close every code fence and code span in `template`")),
        }
    }

    /// Lays out the content for this block. Markers on one line stay so, if the content fits there.
    fn text_between_markers(&self, page: &Page, block: &BlockPosition) -> String {
        let mut content = markers::escape(&self.content).replace("\r\n", "\n");
        let old_text = &page.text[block.inside.clone()];
        if !old_text.contains('\n') && !content.contains('\n') {
            return content;
        }
        if !content.is_empty() && !content.ends_with('\n') {
            content.push('\n');
        }
        // The closing marker may stand behind `> ` in a quote, or `# ` in a script.
        let prefix = match old_text.rsplit_once('\n') {
            Some((_, prefix)) if !prefix.contains(char::is_alphanumeric) => prefix,
            _ => "",
        };
        format!("\n{content}{prefix}").replace('\n', page.line_ending(block.start))
    }

    /// Adds the pair of markers, if [`IfAbsent`] allows that in this page.
    fn add_markers(&self, page: &mut Page, pair: &str) {
        let end = page.text.len();
        let is_empty = page.text.is_empty();
        let gap = if page.text.ends_with('\n') {
            "\n"
        } else {
            "\n\n"
        };
        let beside_neighbour = match &self.if_absent {
            IfAbsent::AddRelease(names) => self.offset_beside_neighbour(page, names),
            _ => None,
        };
        let (offset, addition) = match (&self.if_absent, beside_neighbour) {
            (IfAbsent::Refuse, _) => return,
            (IfAbsent::AddMatrix, _) if is_empty => (
                end,
                format!("{MATRIX_TITLE}\n\n{MATRIX_HEADING}\n\n{pair}\n"),
            ),
            (IfAbsent::AddMatrix, _) => (end, format!("{gap}{MATRIX_HEADING}\n\n{pair}\n")),
            // Even a line break between two blocks would change what gates watch.
            (_, Some(offset)) => (offset, pair.to_owned()),
            _ if is_empty => (end, format!("{pair}\n")),
            // A page without a final line break stays so, or its fingerprint would change.
            (IfAbsent::AddAtEnd, _) if is_markdown(page.path) && !page.text.ends_with('\n') => {
                (end, format!("{gap}{pair}"))
            }
            _ if is_markdown(page.path) => (end, format!("{gap}{pair}\n")),
            _ => return,
        };
        let addition = addition.replace('\n', page.line_ending(offset));
        page.text.insert_str(offset, &addition);
    }

    /// Returns the end of the next newer release's block, or else the start of the next older one's.
    fn offset_beside_neighbour(&self, page: &Page, names: &[String]) -> Option<usize> {
        let all = markers::find_all(page.path, &page.text);
        let position = names.iter().position(|name| *name == self.name)?;
        let (newer, older) = names.split_at(position);
        for name in newer.iter().rev() {
            if let Some(close) = all
                .iter()
                .find(|marker| marker.closes && marker.is_named(name))
            {
                return Some(close.range.end);
            }
        }
        for name in older {
            if let Some(open) = all
                .iter()
                .find(|marker| !marker.closes && marker.is_named(name))
            {
                return Some(open.range.start);
            }
        }
        None
    }

    /// Finds the block. It is an error if its markers are anything but one pair of neighbours.
    fn find(&self, page: &Page) -> Result<Option<BlockPosition>> {
        let name = &self.name;
        let named: Vec<_> = markers::find_all(page.path, &page.text)
            .into_iter()
            .enumerate()
            .filter(|(_, marker)| marker.is_named(name))
            .collect();
        match named.as_slice() {
            [] => Ok(None),
            [(open_index, open), (close_index, close)]
                if !open.closes && close.closes && open_index + 1 == *close_index =>
            {
                Ok(Some(BlockPosition {
                    start: open.range.start,
                    inside: open.range.end..close.range.start,
                }))
            }
            [.., (_, last)] => {
                let message = format!(
                    "the markers `pretag:{name}` are unpaired, repeated or hold another block"
                );
                let remedy = format!("keep one `pretag:{name}`, followed by one `/pretag:{name}`");
                Err(page.error(last.range.start, message).remedy(remedy))
            }
        }
    }
}

/// Wraps a marker's text in the kind of comment that the file takes.
fn marker_comment(path: &str, text: &str) -> String {
    if has_extension(path, &["mdx"]) {
        format!("{{/* {text} */}}")
    } else {
        format!("<!-- {text} -->")
    }
}
