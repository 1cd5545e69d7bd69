//! Reads TAP. Subtests stand indented before the point that sums them up, or in braces after it.

mod diagnostics;
mod level;
mod point;
#[cfg(test)]
mod tests;

use super::case::{Case, Report};
use diagnostics::{Diagnostics, Line};
use level::{Level, NO_PLAN};
use point::Point;

pub fn read(text: &str) -> Result<Report, String> {
    let lines = text.lines().zip(1..).map(|(line, number)| Line {
        number,
        indent: line.len() - line.trim_start().len(),
        text: line.trim(),
    });
    let mut lines = lines.filter(|line| !line.text.is_empty()).peekable();
    let mut reader = Reader::default();
    let mut last_line = 1;
    while let Some(line) = lines.next() {
        last_line = line.number;
        let start = line.text.get(..9).unwrap_or_default();
        if start.eq_ignore_ascii_case("bail out!") {
            return Err(format!("line {}: {}", line.number, line.text));
        } else if let Some(point) = Point::parse(line.text) {
            reader.point(point, Diagnostics::take_yaml(&mut lines)?, line)?;
        } else if let Some((tests, remark)) = plan(line.text) {
            reader.plan(tests, remark, line)?;
        } else {
            reader.other(line)?;
        }
    }
    Ok(Report {
        cases: reader.finish(last_line)?,
        unlisted_skips: 0,
    })
}

fn plan(text: &str) -> Option<(usize, &str)> {
    let rest = text.strip_prefix("1..")?;
    let (tests, remark) = rest.split_once([' ', '\t', '#']).unwrap_or((rest, ""));
    Some((tests.parse().ok()?, remark.trim_start_matches([' ', '#'])))
}

#[derive(Default)]
struct Reader<'a> {
    /// Outermost first.
    open: Vec<Open<'a>>,
    /// Whether a comment still belongs to the latest point.
    takes_comments: bool,
    /// The indentation of the first version line or `# Subtest`, which the outermost points share.
    outermost: Option<usize>,
}

struct Open<'a> {
    level: Level,
    /// The latest point, to which comments or subtests may yet be added.
    latest: Option<(Point, Diagnostics<'a>, Option<Vec<Case>>)>,
}

impl Open<'_> {
    fn settle(&mut self) -> &mut Level {
        if let Some((point, diagnostics, subtests)) = self.latest.take() {
            self.level.add(&point, &diagnostics, subtests);
        }
        &mut self.level
    }

    fn finish(mut self, line: usize) -> Result<Vec<Case>, String> {
        self.settle();
        self.level.finish(line)
    }
}

impl<'a> Reader<'a> {
    fn point(
        &mut self,
        point: Point,
        diagnostics: Diagnostics<'a>,
        line: Line,
    ) -> Result<(), String> {
        let subtests = self.take_subtests(line)?;
        self.takes_comments = true;
        let open = self.at(line.indent);
        open.settle().count(point.number, line.number)?;
        open.latest = Some((point, diagnostics, subtests));
        Ok(())
    }

    fn plan(&mut self, tests: usize, remark: &str, line: Line) -> Result<(), String> {
        if self.take_subtests(line)?.is_some() {
            return Err(orphans(line.number));
        }
        self.takes_comments = false;
        self.at(line.indent)
            .settle()
            .plan(tests, remark, line.number)
    }

    fn other(&mut self, line: Line<'a>) -> Result<(), String> {
        if ["TAP version ", "# Subtest"]
            .iter()
            .any(|start| line.text.starts_with(start))
        {
            self.outermost.get_or_insert(line.indent);
        }
        self.takes_comments &= !["# Subtest", "# tests "]
            .iter()
            .any(|start| line.text.starts_with(start));
        let own = self
            .open
            .iter()
            .rposition(|open| open.level.indent == line.indent);
        let latest = own.and_then(|at| self.open[at].latest.as_mut());
        match (line.text, own, latest) {
            ("{", _, Some((point, ..))) => point.opens_brace = true,
            ("}", Some(at), Some((point, _, None))) if point.opens_brace => {
                let inner = self.take_subtests(line)?;
                if let Some((point, _, subtests)) = &mut self.open[at].latest {
                    point.close_brace();
                    *subtests = Some(inner.unwrap_or_default());
                }
            }
            (text, Some(at), _) if text.starts_with("TAP version ") => {
                self.open[at].settle().begin_report(line.number)?;
            }
            (text, ..) => {
                if let Some(open) = self.open.last_mut()
                    && let Some((_, diagnostics, _)) = &mut open.latest
                    && self.takes_comments
                    && (text.starts_with('#') || line.indent > open.level.indent)
                {
                    diagnostics.add_comment(text);
                }
            }
        }
        Ok(())
    }

    /// The level at this indentation, once no deeper one is open.
    fn at(&mut self, indent: usize) -> &mut Open<'a> {
        if self
            .open
            .last()
            .is_none_or(|open| open.level.indent < indent)
        {
            let level = Level::new(indent);
            self.open.push(Open {
                level,
                latest: None,
            });
        }
        let last = self.open.len() - 1;
        &mut self.open[last]
    }

    fn take_subtests(&mut self, line: Line) -> Result<Option<Vec<Case>>, String> {
        let is_deeper = |open: &mut Open| open.level.indent > line.indent;
        let inner = self.open.pop_if(is_deeper);
        if self.open.last_mut().is_some_and(is_deeper) {
            return Err(orphans(line.number));
        }
        inner.map(|inner| inner.finish(line.number)).transpose()
    }

    fn finish(mut self, line: usize) -> Result<Vec<Case>, String> {
        match self.open.pop() {
            None => Err(NO_PLAN.to_owned()),
            Some(Open {
                latest: Some((point, _, None)),
                ..
            }) if point.is_timed && point.opens_brace => Err(orphans(line)),
            Some(top)
                if self
                    .outermost
                    .is_some_and(|indent| indent < top.level.indent) =>
            {
                Err(orphans(line))
            }
            Some(top) if self.open.is_empty() => top.finish(line),
            Some(_) => Err(orphans(line)),
        }
    }
}

fn orphans(line: usize) -> String {
    format!("line {line}: TAP subtests end without the result of their suite; was it cut short?")
}
