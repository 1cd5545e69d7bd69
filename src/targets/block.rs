//! Replaces what lies between a pair of markers.

use std::ops::Range;
use std::rc::Rc;

use super::foreign;
use super::page::Page;
use crate::regions::markers::{self, MATRIX_HEADING, MATRIX_TITLE, has_extension, is_markdown};
use crate::support::error::{Error, Result};

/// What to do about a page that lacks a block's markers.
pub enum IfAbsent {
    Refuse,
    /// Add them at its end, below the matrix's heading.
    AddMatrix,
    /// Add them beside the blocks of the other releases. These are the names of all, newest first.
    AddRelease(Rc<[String]>),
}

pub fn replace(
    page: &mut Page,
    name: &str,
    content: &str,
    if_absent: &IfAbsent,
    hand_kept: bool,
) -> Result<()> {
    let (open, close) = if has_extension(page.path, &["mdx"]) {
        ("{/*", "*/}")
    } else {
        ("<!--", "-->")
    };
    let [open, close] = ["", "/"].map(|slash| format!("{open} {slash}pretag:{name} {close}"));
    if matches!(find(page, name), Ok(None)) {
        add_markers(page, name, &format!("{open}\n{close}"), if_absent);
    }
    let Some((marker, inside)) = find(page, name)? else {
        return Err(Error::usage(format!("there is no marker {open}"))
            .at(page.path)
            .remedy(format!("put {open} and {close} where the text belongs")));
    };
    if !hand_kept {
        foreign::refuse(page, marker)?;
    }

    let content = markers::defuse(content).replace("\r\n", "\n");
    let old = &page.text[inside.clone()];
    let new = match old.rsplit_once('\n') {
        None if !content.contains('\n') => content,
        last_line => {
            // The closing marker may stand behind `> ` in a quote, or `# ` in a script.
            let lead = last_line.map(|(_, lead)| lead);
            let lead = lead.filter(|lead| !lead.contains(char::is_alphanumeric));
            let end = if content.is_empty() || content.ends_with('\n') {
                ""
            } else {
                "\n"
            };
            let lines = format!("\n{content}{end}{}", lead.unwrap_or_default());
            lines.replace('\n', page.newline(marker))
        }
    };
    page.text.replace_range(inside.clone(), &new);
    match find(page, name) {
        Ok(Some((_, now))) if now == (inside.start..inside.start + new.len()) => Ok(()),
        _ => Err(page
            .error(marker, "the new text would hide the closing marker")
            .remedy("close every code fence and code span in `template`")),
    }
}

fn add_markers(page: &mut Page, name: &str, pair: &str, if_absent: &IfAbsent) {
    let end = page.text.len();
    let is_empty = page.text.is_empty();
    let gap = if page.text.ends_with('\n') {
        "\n"
    } else {
        "\n\n"
    };
    let (at, addition) = match if_absent {
        IfAbsent::Refuse => return,
        IfAbsent::AddMatrix if is_empty => (
            end,
            format!("{MATRIX_TITLE}\n\n{MATRIX_HEADING}\n\n{pair}\n"),
        ),
        IfAbsent::AddMatrix => (end, format!("{gap}{MATRIX_HEADING}\n\n{pair}\n")),
        IfAbsent::AddRelease(names) => match beside_neighbour(page, name, names) {
            // Even a line break between two blocks would change what gates watch.
            Some(at) => (at, pair.to_owned()),
            None if is_empty => (end, format!("{pair}\n")),
            None if is_markdown(page.path) => (end, format!("{gap}{pair}\n")),
            None => return,
        },
    };
    page.text
        .insert_str(at, &addition.replace('\n', page.newline(at)));
}

/// Behind the block of the next newer release, or else in front of that of the next older one.
fn beside_neighbour(page: &Page, name: &str, names: &[String]) -> Option<usize> {
    let all = markers::all(page.path, &page.text);
    let marker = |name: &String, closes| {
        let mut fitting = all.iter().filter(|marker| marker.closes == closes);
        fitting.find(|marker| marker.name.eq_ignore_ascii_case(name))
    };
    let (newer, older) = names.split_at(names.iter().position(|other| other == name)?);
    let behind = newer
        .iter()
        .rev()
        .find_map(|name| Some(marker(name, true)?.range.end));
    behind.or_else(|| {
        older
            .iter()
            .find_map(|name| Some(marker(name, false)?.range.start))
    })
}

/// Where the opening marker starts, and what lies between the two.
fn find(page: &Page, name: &str) -> Result<Option<(usize, Range<usize>)>> {
    let all = markers::all(page.path, &page.text).into_iter().enumerate();
    let own: Vec<_> = all
        .filter(|(_, m)| m.name.eq_ignore_ascii_case(name))
        .collect();
    match own.as_slice() {
        [] => Ok(None),
        [(first, open), (second, close)]
            if !open.closes && close.closes && first + 1 == *second =>
        {
            Ok(Some((open.range.start, open.range.end..close.range.start)))
        }
        [.., (_, last)] => {
            let unclear =
                format!("the markers `pretag:{name}` are unpaired, repeated or hold another block");
            let remedy = format!("keep one `pretag:{name}`, followed by one `/pretag:{name}`");
            Err(page.error(last.range.start, unclear).remedy(remedy))
        }
    }
}
