//! Finds the Markdown table that a target means. The code that writes the table and the code that
//! leaves it out of a fingerprint both ask here, because they must agree.

use std::collections::BTreeMap;
use std::ops::Range;

use super::visible::{
    PageOutline, VisibleHeading, VisibleTable, comparison_key, fold_case, without_aside,
};
use super::wildcards::{NamePattern, has_wildcard};

/// Returns the form in which a heading's Markdown is compared with a page's headings.
pub fn heading_key(markdown: &str) -> String {
    comparison_key(markdown.trim_start_matches('#'))
}

/// Removes a heading's aside and the emoji or punctuation around it. `C++` and `C#` stay whole.
fn without_decoration(heading: &str) -> &str {
    without_aside(heading).trim_matches(|c: char| !c.is_alphanumeric() && !"+#".contains(c))
}

/// The column titles that a target names, each as a [`comparison_key`].
#[derive(Debug, Default)]
pub struct TargetColumns {
    /// The columns of `row`, which identify a row.
    pub keys: Vec<NamePattern>,
    /// The columns of `set`, which the target writes in.
    pub set: Vec<NamePattern>,
}

impl TargetColumns {
    fn keys_are_in(&self, table: &VisibleTable) -> bool {
        self.keys.iter().all(|column| self.is_in(column, table))
    }

    fn set_is_in(&self, table: &VisibleTable) -> bool {
        self.set.iter().all(|column| self.is_in(column, table))
    }

    /// A title also fits without its aside, unless the target names that whole title too.
    fn is_in(&self, column: &NamePattern, table: &VisibleTable) -> bool {
        table.header.cells.iter().any(|title| {
            let title = fold_case(title);
            column.matches(&title) || (column.matches(without_aside(&title)) && !self.names(&title))
        })
    }

    fn names(&self, title: &str) -> bool {
        self.keys
            .iter()
            .chain(&self.set)
            .any(|column| column.matches(title))
    }
}

/// The part of a page under a heading, or the whole page.
pub struct PageSection<'a> {
    outline: &'a PageOutline,
    /// One range for each heading that fits, up to the next heading of the same or a higher rank.
    ranges: Vec<Range<usize>>,
    has_heading: bool,
}

impl<'a> PageSection<'a> {
    pub fn whole_page(outline: &'a PageOutline) -> Self {
        let everything = 0..usize::MAX;
        Self {
            outline,
            ranges: vec![everything],
            has_heading: false,
        }
    }

    /// Finds the section whose heading has this [`heading_key`]. An exact match wins over one
    /// without decoration.
    pub fn under_heading(outline: &'a PageOutline, key: &str) -> Option<Self> {
        Self::under_headings(outline, |text| text == key).or_else(|| {
            Self::under_headings(outline, |text| {
                without_decoration(text) == without_decoration(key)
            })
        })
    }

    fn under_headings(outline: &'a PageOutline, fits: impl Fn(&str) -> bool) -> Option<Self> {
        let ranges: Vec<_> = outline
            .headings
            .iter()
            .filter(|heading| fits(&fold_case(&heading.text)))
            .map(|heading| heading.start..section_end(outline, heading))
            .collect();
        if ranges.is_empty() {
            return None;
        }
        Some(Self {
            outline,
            ranges,
            has_heading: true,
        })
    }

    pub fn start(&self) -> usize {
        self.ranges[0].start
    }

    pub fn contains(&self, offset: usize) -> bool {
        self.ranges.iter().any(|range| range.contains(&offset))
    }

    pub fn tables(&self) -> impl Iterator<Item = &'a VisibleTable> {
        self.outline
            .tables
            .iter()
            .filter(|table| self.contains(table.start()))
    }

    /// Returns the tables with the key columns, preferring those that have the `set` columns too,
    /// and then those directly under the heading. More than one result is ambiguous.
    pub fn best_tables(&self, columns: &TargetColumns) -> Vec<&'a VisibleTable> {
        let mut tables = self.tables_with_keys(columns);
        prefer(&mut tables, |table| columns.set_is_in(table));
        prefer(&mut tables, |table| self.is_directly_under_heading(table));
        tables
    }

    fn tables_with_keys(&self, columns: &TargetColumns) -> Vec<&'a VisibleTable> {
        self.tables()
            .filter(|table| columns.keys_are_in(table))
            .collect()
    }

    fn is_directly_under_heading(&self, table: &VisibleTable) -> bool {
        let headings = &self.outline.headings;
        let Some(above) = headings
            .iter()
            .rfind(|heading| heading.start < table.start())
        else {
            return false;
        };
        self.has_heading && self.ranges.iter().any(|range| range.start == above.start)
    }

    /// Returns the tables that the target may write, whatever its wildcards turn out to be.
    fn written_tables(&self, columns: &TargetColumns) -> Vec<&'a VisibleTable> {
        if !columns.set.iter().any(NamePattern::has_wildcard) {
            return unless_ambiguous(self.best_tables(columns));
        }
        // The column may be in a table already, or be added to the one that fits best without it.
        let mut with_column = self.tables_with_keys(columns);
        let mut best_without = with_column.clone();
        with_column.retain(|table| columns.set_is_in(table));
        prefer(&mut best_without, |table| {
            self.is_directly_under_heading(table)
        });
        [with_column, unless_ambiguous(best_without)].concat()
    }
}

fn section_end(outline: &PageOutline, heading: &VisibleHeading) -> usize {
    outline
        .headings
        .iter()
        .find(|next| next.start > heading.start && next.level <= heading.level)
        .map_or(usize::MAX, |next| next.start)
}

/// Keeps only the preferred tables, if there are any.
fn prefer(tables: &mut Vec<&VisibleTable>, is_preferred: impl Fn(&VisibleTable) -> bool) {
    if tables.iter().any(|table| is_preferred(table)) {
        tables.retain(|table| is_preferred(table));
    }
}

fn unless_ambiguous(tables: Vec<&VisibleTable>) -> Vec<&VisibleTable> {
    if tables.len() == 1 {
        tables
    } else {
        Vec::new()
    }
}

/// The heading and columns by which a target finds its table, for some of its lanes.
#[derive(Debug)]
pub struct TableAddress {
    /// The spellings of a [`heading_key`], which may hold wildcards. `None` means the whole page.
    pub heading: Option<Vec<String>>,
    pub columns: TargetColumns,
}

impl TableAddress {
    fn sections<'a>(&self, outline: &'a PageOutline) -> Vec<PageSection<'a>> {
        let Some(spellings) = &self.heading else {
            return vec![PageSection::whole_page(outline)];
        };
        let mut keys = Vec::new();
        let mut with_wildcards = Vec::new();
        for spelling in spellings {
            if has_wildcard(spelling) {
                with_wildcards.push(spelling.clone());
                with_wildcards.push(without_decoration(spelling).to_owned());
            } else {
                keys.push(spelling.clone());
            }
        }
        let pattern = NamePattern::new(with_wildcards);
        for heading in &outline.headings {
            let key = fold_case(&heading.text);
            if pattern.matches(&key) || pattern.matches(without_decoration(&key)) {
                keys.push(key);
            }
        }
        keys.iter()
            .filter_map(|key| PageSection::under_heading(outline, key))
            .collect()
    }
}

/// Removes the tables at these addresses. What is left is the same before and after pretag writes.
pub fn without_tables(page: &str, addresses: &[TableAddress]) -> String {
    let outline = PageOutline::parse(page);
    let mut tables_by_start = BTreeMap::new();
    for address in addresses {
        for section in address.sections(&outline) {
            for table in section.written_tables(&address.columns) {
                tables_by_start.insert(table.start(), table);
            }
        }
    }
    let mut rest = String::new();
    let mut from = 0;
    for (start, table) in tables_by_start {
        rest += page.get(from..start).unwrap_or_default();
        // The header and the rule below it take one line each.
        let lines = page[start..]
            .split_inclusive('\n')
            .take(table.rows.len() + 2);
        from = start + lines.map(str::len).sum::<usize>();
    }
    rest + &page[from..]
}

#[cfg(test)]
mod tests {
    use super::super::wildcards::ANY_VERSION;
    use super::*;

    fn without_table(page: &str, heading: Option<&str>, column: &str) -> String {
        let address = TableAddress {
            heading: heading.map(|text| vec![text.to_owned()]),
            columns: TargetColumns {
                keys: vec![NamePattern::exactly("client")],
                set: vec![NamePattern::new([column.to_owned()])],
            },
        };
        without_tables(page, &[address])
    }

    const PRICES: &str = "| Client | Price |\n|-|-|\n| a | 1 |\n";
    const RESULTS: &str = "| Client | Result |\n|-|-|\n| a | ? |\n";

    #[test]
    fn only_the_table_that_would_be_written_is_left_out() {
        let page = format!("## Ours\n\n{PRICES}\n{RESULTS}\nText\n\n## Theirs\n\n{RESULTS}");
        assert_eq!(
            without_table(&page, Some("ours"), "result"),
            format!("## Ours\n\n{PRICES}\n\nText\n\n## Theirs\n\n{RESULTS}")
        );
        assert_eq!(without_table(&page, None, "result"), page, "ambiguous");
        assert_eq!(without_table(&page, Some("absent"), "result"), page);
    }

    #[test]
    fn a_heading_with_a_version_stands_for_every_release() {
        let page =
            format!("## v2.0\n\n{RESULTS}\n## v1.9 (old)\n\n{RESULTS}\n## Vendors\n\n{RESULTS}");
        assert_eq!(
            without_table(&page, Some(&format!("v{ANY_VERSION}")), "result"),
            format!("## v2.0\n\n\n## v1.9 (old)\n\n\n## Vendors\n\n{RESULTS}")
        );
    }
}
