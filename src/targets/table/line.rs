//! Splits one line of a pipe table into its cells, keeping every byte.

/// One line of a pipe table, as it is typed.
#[derive(Clone)]
pub struct TableLine {
    /// Any indentation or `> `, and the first pipe if there is one.
    pub prefix: String,
    /// The cells, with their padding.
    pub cells: Vec<String>,
    /// The last pipe and any space after it, or nothing if the line has no such pipe.
    pub suffix: String,
    /// The line ending, which the last line of a file may lack.
    pub ending: String,
}

impl TableLine {
    /// `table_start` is the offset in the line at which the table's text starts.
    pub fn parse(line: &str, table_start: usize) -> Self {
        let body = line.trim_end_matches(['\r', '\n']);
        let table_text = body.get(table_start..).unwrap_or_default().trim_start();
        let mut cell_start = body.len() - table_text.len();
        if table_text.starts_with('|') && !body[..cell_start].ends_with('\\') {
            cell_start += 1;
        }
        let prefix = body[..cell_start].to_owned();

        let mut pipes: Vec<_> = body
            .match_indices('|')
            .map(|(offset, _)| offset)
            .filter(|&offset| offset >= cell_start && !body[..offset].ends_with('\\'))
            .collect();
        let closing_pipe = pipes.pop_if(|last| body[*last + 1..].trim().is_empty());
        let cells_end = closing_pipe.unwrap_or(body.len());
        let mut cells = Vec::new();
        for pipe in pipes {
            cells.push(body[cell_start..pipe].to_owned());
            cell_start = pipe + 1;
        }
        cells.push(body[cell_start..cells_end].to_owned());
        Self {
            prefix,
            cells,
            suffix: body[cells_end..].to_owned(),
            ending: line[body.len()..].to_owned(),
        }
    }

    pub fn has_opening_pipe(&self) -> bool {
        self.prefix.ends_with('|')
    }

    pub fn has_closing_pipe(&self) -> bool {
        !self.suffix.is_empty()
    }

    /// Returns a cell's Markdown without its padding. It is empty if the line leaves the cell out.
    pub fn text(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| cell.trim())
    }

    /// Appends a cell. If no pipe followed the last cell until now, that one gains `space` too.
    pub fn push(&mut self, cell: String, space: &str) {
        if !self.has_closing_pipe()
            && let Some(last) = self.cells.last_mut()
            && !last.ends_with(' ')
        {
            last.push_str(space);
        }
        self.cells.push(cell);
    }

    /// Rearranges the first cells. `order` has each of their indexes once.
    pub fn reorder_cells(&mut self, order: &[usize]) {
        let mut cells: Vec<_> = order
            .iter()
            .map(|&column| self.cells[column].clone())
            .collect();
        if !self.has_closing_pipe() {
            // Only the last cell goes without the space before a pipe, and that may be another now.
            for cell in &mut cells {
                if cell.starts_with(' ') && !cell.ends_with(' ') {
                    cell.push(' ');
                }
            }
            if let Some(last) = cells.last_mut() {
                last.truncate(last.trim_end().len());
            }
        }
        self.cells.splice(..order.len(), cells);
    }

    /// Returns the line without its ending.
    pub fn to_text(&self) -> String {
        let mut text = self.prefix.clone();
        // An empty first or last cell needs an outer pipe to count as a cell at all.
        if !self.has_opening_pipe()
            && self
                .cells
                .first()
                .is_some_and(|cell| cell.trim().is_empty())
        {
            text.push('|');
        }
        text += &self.cells.join("|");
        if !self.has_closing_pipe() && self.cells.last().is_some_and(|cell| cell.trim().is_empty())
        {
            text.push('|');
        }
        text + &self.suffix
    }
}
