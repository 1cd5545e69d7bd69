//! Finds the table that an edit means, and puts the edited table back into its page.

use std::collections::HashSet;

use super::edit::TableEdit;
use super::editor::{TableEditor, list_lines, suggest};
use crate::regions::NamePattern;
use crate::regions::tables::{PageSection, TargetColumns, heading_key};
use crate::regions::visible::{PageOutline, VisibleTable, comparison_key};
use crate::support::error::{Error, Result};
use crate::targets::generated_text;
use crate::targets::page::Page;

impl TableEdit {
    pub fn apply(&self, page: &mut Page) -> Result<()> {
        let edits = self.edits_by_cell();
        let key_titles: Vec<_> = self
            .key_columns
            .iter()
            .map(|title| comparison_key(title))
            .collect();
        let set_titles: HashSet<_> = edits.keys().map(|cell| &cell.column).collect();
        let columns = TargetColumns {
            keys: key_titles
                .iter()
                .map(|title| NamePattern::exactly(title))
                .collect(),
            set: set_titles
                .iter()
                .map(|title| NamePattern::exactly(title))
                .collect(),
        };
        let outline = PageOutline::parse(&page.text);
        let table = self.find_table(page, &outline, &columns)?;
        if !self.hand_kept {
            generated_text::refuse_if_generated(page, table.start())?;
        }

        let grid = TableEditor::new(self, page, table, &key_titles, &edits)?.write_cells(&edits)?;
        page.text.replace_range(grid.range.clone(), &grid.to_text());

        // In a table without outer pipes, a cell that starts a line could start a list or heading.
        let is_intact = PageOutline::parse(&page.text)
            .tables
            .iter()
            .any(|edited| edited.start() == table.start() && edited.rows.len() == grid.row_count());
        if !is_intact {
            return Err(page
                .error(table.start(), "the new text would break this table")
                .remedy("give the table outer pipes, or start its cells with ordinary text"));
        }
        Ok(())
    }

    /// Finds the one table under the heading that has the key columns.
    fn find_table<'a>(
        &self,
        page: &Page,
        outline: &'a PageOutline,
        columns: &TargetColumns,
    ) -> Result<&'a VisibleTable> {
        let section = self.find_section(page, outline)?;
        let key_columns = self.key_columns.join("`, `");
        let tables = section.best_tables(columns);
        if let [table] = tables[..] {
            return Ok(table);
        }
        if let Some(first) = tables.first() {
            let lines = list_lines(page, tables.iter().map(|table| table.start()));
            let message =
                format!("ambiguous: the tables on lines {lines} all have `{key_columns}`");
            return Err(page
                .error(first.start(), message)
                .remedy("name a `heading` that has only one of them"));
        }
        if let Some(&start) = outline
            .html_tables
            .iter()
            .find(|&&start| section.contains(start))
        {
            let message = "this is an HTML table, and only Markdown pipe tables can be edited";
            return Err(page
                .error(start, message)
                .remedy("rewrite it as a pipe table, or generate it with a `block` target"));
        }
        if let Some(other) = section.tables().next() {
            let message = format!("no table here has the column `{key_columns}`");
            return Err(page
                .error(other.start(), message)
                .remedy(suggest(&self.key_columns[0], &other.header.cells)));
        }
        Err(page
            .error(section.start(), "there is no Markdown table here")
            .remedy("write the table's header row and the rule below it"))
    }

    fn find_section<'a>(&self, page: &Page, outline: &'a PageOutline) -> Result<PageSection<'a>> {
        let Some(heading) = &self.heading else {
            return Ok(PageSection::whole_page(outline));
        };
        PageSection::under_heading(outline, &heading_key(heading)).ok_or_else(|| {
            let present: Vec<_> = outline
                .headings
                .iter()
                .map(|heading| heading.text.clone())
                .collect();
            Error::usage(format!("there is no heading `{heading}`"))
                .at(page.path)
                .remedy(suggest(heading, &present))
        })
    }
}
