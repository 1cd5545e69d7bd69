//! Finds the table that a target means. Writing it and leaving it unwatched must agree on that.

use std::ops::Range;

use super::visible::{Heading, Outline, SeenRow, folded, seen, without_aside};
use super::wildcards::{self, Name};

/// A heading's Markdown in the form in which it is compared.
pub fn heading_key(markdown: &str) -> String {
    folded(&seen(markdown.trim_start_matches('#')))
}

fn bare(heading: &str) -> &str {
    without_aside(heading).trim_matches(|c: char| !c.is_alphanumeric() && !"+#".contains(c))
}

/// The titles that a target names, folded.
#[derive(Debug, Default)]
pub struct Columns {
    /// Those of `row`.
    pub keys: Vec<Name>,
    /// Those of `set`.
    pub set: Vec<Name>,
}

impl Columns {
    fn has(&self, rows: &[SeenRow], wanted: &[Name]) -> bool {
        let titles: Vec<_> = rows[0].cells.iter().map(|title| folded(title)).collect();
        let is_named = |title: &str| self.keys.iter().chain(&self.set).any(|n| n.fits(title));
        let fits = |name: &Name, title: &str| {
            name.fits(title) || (name.fits(without_aside(title)) && !is_named(title))
        };
        wanted
            .iter()
            .all(|name| titles.iter().any(|title| fits(name, title)))
    }
}

/// The part of a page under a heading, or all of it.
pub struct Section<'a> {
    outline: &'a Outline,
    /// From each heading that fits to the next of its rank.
    ranges: Vec<Range<usize>>,
    has_heading: bool,
}

impl<'a> Section<'a> {
    /// `heading` is a [`heading_key`]. `None` when the page lacks it.
    pub fn find(outline: &'a Outline, heading: Option<&str>) -> Option<Self> {
        let section = |ranges| Self {
            outline,
            ranges,
            has_heading: heading.is_some(),
        };
        let Some(wanted) = heading else {
            return Some(section(std::iter::once(0..usize::MAX).collect()));
        };
        let headings = &outline.headings;
        let range = |own: &Heading| {
            let next = headings
                .iter()
                .find(|h| h.start > own.start && h.level <= own.level);
            own.start..next.map_or(usize::MAX, |next| next.start)
        };
        let forms: [fn(&str) -> &str; 2] = [|text| text, bare];
        forms.into_iter().find_map(|form| {
            let fitting = headings
                .iter()
                .filter(|h| form(&folded(&h.text)) == form(wanted));
            let ranges: Vec<_> = fitting.map(range).collect();
            (!ranges.is_empty()).then(|| section(ranges))
        })
    }

    pub fn start(&self) -> usize {
        self.ranges[0].start
    }

    pub fn contains(&self, at: usize) -> bool {
        self.ranges.iter().any(|range| range.contains(&at))
    }

    pub fn tables(&self) -> impl Iterator<Item = &'a [SeenRow]> {
        let all = self.outline.tables.iter().map(Vec::as_slice);
        all.filter(|rows| self.contains(rows[0].range.start))
    }

    /// The tables with the key columns that fit best. More than one is ambiguous.
    pub fn best(&self, columns: &Columns) -> Vec<&'a [SeenRow]> {
        self.narrowed(columns, |rows| columns.has(rows, &columns.set))
    }

    fn narrowed(
        &self,
        columns: &Columns,
        has_all: impl Fn(&[SeenRow]) -> bool,
    ) -> Vec<&'a [SeenRow]> {
        let keyed = self.tables().filter(|r| columns.has(r, &columns.keys));
        let mut tables: Vec<_> = keyed.collect();
        let directly_under = |rows: &[SeenRow]| {
            let above = self
                .outline
                .headings
                .iter()
                .rfind(|h| h.start < rows[0].range.start);
            self.has_heading
                && above.is_some_and(|h| self.ranges.iter().any(|range| range.start == h.start))
        };
        for better in [&has_all as &dyn Fn(&[SeenRow]) -> bool, &directly_under] {
            if tables.iter().any(|rows| better(rows)) {
                tables.retain(|rows| better(rows));
            }
        }
        tables
    }

    /// The tables that the target writes, whatever its wildcards turn out to be.
    fn written(&self, columns: &Columns) -> Vec<&'a [SeenRow]> {
        let only = |tables: Vec<_>| if tables.len() == 1 { tables } else { vec![] };
        if !columns.set.iter().any(Name::is_open) {
            return only(self.best(columns));
        }
        // The column may be there already, or be added to the table that fits best without it.
        let fitting = self
            .tables()
            .filter(|rows| columns.has(rows, &columns.keys) && columns.has(rows, &columns.set));
        let otherwise = only(self.narrowed(columns, |_| false));
        fitting.chain(otherwise).collect()
    }
}

/// Where a target writes for some lanes.
#[derive(Debug)]
pub struct TableAddress {
    /// The spellings of a [`heading_key`], which may hold wildcards. `None` for the whole page.
    pub heading: Option<Vec<String>>,
    pub columns: Columns,
}

impl TableAddress {
    fn sections<'a>(&self, outline: &'a Outline) -> Vec<Section<'a>> {
        let Some(spellings) = &self.heading else {
            return Vec::from_iter(Section::find(outline, None));
        };
        let (open, exact): (Vec<_>, Vec<_>) =
            (spellings.iter().cloned()).partition(|text| wildcards::is_open(text));
        let loose = Name::new(
            open.iter()
                .flat_map(|text| [text, bare(text)])
                .map(Into::into),
        );
        let present = outline.headings.iter().map(|h| folded(&h.text));
        let fitting = present.filter(|text| loose.fits(text) || loose.fits(bare(text)));
        (fitting.chain(exact))
            .filter_map(|heading| Section::find(outline, Some(&heading)))
            .collect()
    }
}

/// The page without these tables. What is left is the same before and after pretag writes.
pub fn without_tables(page: &str, addresses: &[TableAddress]) -> String {
    let outline = Outline::of(page);
    let mut written = std::collections::BTreeMap::new();
    for address in addresses {
        for section in address.sections(&outline) {
            let tables = section.written(&address.columns);
            written.extend(tables.iter().map(|rows| (rows[0].range.start, rows.len())));
        }
    }
    let mut rest = String::new();
    let mut from = 0;
    for (start, rows) in written {
        let lines = page[start..].split_inclusive('\n').take(rows + 1);
        rest += page.get(from..start).unwrap_or_default();
        from = start + lines.map(str::len).sum::<usize>();
    }
    rest + &page[from..]
}

#[cfg(test)]
mod tests {
    use super::super::wildcards::VERSION;
    use super::*;

    fn rest(page: &str, heading: Option<&str>, column: &str) -> String {
        let address = TableAddress {
            heading: heading.map(|text| vec![text.to_owned()]),
            columns: Columns {
                keys: vec![Name::exactly("client")],
                set: vec![Name::new([column.to_owned()])],
            },
        };
        without_tables(page, &[address])
    }

    const PLAIN: &str = "| Client | Price |\n|-|-|\n| a | 1 |\n";
    const RESULTS: &str = "| Client | Result |\n|-|-|\n| a | ? |\n";

    #[test]
    fn only_the_table_that_would_be_written_is_left_out() {
        let page = format!("## Ours\n\n{PLAIN}\n{RESULTS}\nText\n\n## Theirs\n\n{RESULTS}");
        assert_eq!(
            rest(&page, Some("ours"), "result"),
            format!("## Ours\n\n{PLAIN}\n\nText\n\n## Theirs\n\n{RESULTS}")
        );
        assert_eq!(rest(&page, None, "result"), page, "ambiguous");
        assert_eq!(rest(&page, Some("absent"), "result"), page);
    }

    #[test]
    fn a_heading_with_a_version_stands_for_every_release() {
        let page =
            format!("## v2.0\n\n{RESULTS}\n## v1.9 (old)\n\n{RESULTS}\n## Vendors\n\n{RESULTS}");
        assert_eq!(
            rest(&page, Some(&format!("v{VERSION}")), "result"),
            format!("## v2.0\n\n\n## v1.9 (old)\n\n\n## Vendors\n\n{RESULTS}")
        );
    }
}
