//! Follows TAP line by line. Subtests stand indented before the point that sums them up, or in
//! braces after it.

use super::super::case::{Case, Report};
use super::diagnostics::{Diagnostics, Line};
use super::level::{Level, NO_PLAN};
use super::point::Point;

pub fn read(text: &str) -> Result<Report, String> {
    let lines = text.lines().zip(1..).map(|(line, number)| Line {
        number,
        indent: line.len() - line.trim_start().len(),
        text: line.trim(),
    });
    let mut lines = lines.filter(|line| !line.text.is_empty()).peekable();
    let mut reader = TapReader::default();
    let mut last_line = 1;
    while let Some(line) = lines.next() {
        last_line = line.number;
        let start = line.text.get(..9).unwrap_or_default();
        if start.eq_ignore_ascii_case("bail out!") {
            return Err(format!("line {}: {}", line.number, line.text));
        } else if let Some(point) = Point::parse(line.text) {
            reader.add_point(point, Diagnostics::take_yaml(&mut lines)?, line)?;
        } else if let Some((tests, remark)) = parse_plan(line.text) {
            reader.add_plan(tests, remark, line)?;
        } else {
            reader.add_other_line(line)?;
        }
    }
    Ok(Report {
        cases: reader.finish(last_line)?,
        unlisted_skips: 0,
    })
}

/// Whether the line is a version, a plan or a test point.
pub fn is_protocol_line(text: &str) -> bool {
    text.starts_with("TAP version ") || parse_plan(text).is_some() || Point::parse(text).is_some()
}

/// Reads a line such as `1..5 # remark` into its number of tests and its remark.
fn parse_plan(text: &str) -> Option<(usize, &str)> {
    let rest = text.strip_prefix("1..")?;
    let (tests, remark) = rest.split_once([' ', '\t', '#']).unwrap_or((rest, ""));
    Some((tests.parse().ok()?, remark.trim_start_matches([' ', '#'])))
}

#[derive(Default)]
struct TapReader<'a> {
    /// The levels that have not ended yet, outermost first.
    open: Vec<OpenLevel<'a>>,
    /// Whether a comment still belongs to the latest point.
    takes_comments: bool,
    /// The indentation of the first version line or `# Subtest`, which the outermost points share.
    outermost_indent: Option<usize>,
}

struct OpenLevel<'a> {
    level: Level,
    latest: Option<OpenPoint<'a>>,
}

/// A point to which comments or subtests may yet be added.
struct OpenPoint<'a> {
    point: Point,
    diagnostics: Diagnostics<'a>,
    subtests: Option<Vec<Case>>,
}

impl OpenPoint<'_> {
    fn awaits_closing_brace(&self) -> bool {
        self.point.opens_brace && self.subtests.is_none()
    }
}

impl OpenLevel<'_> {
    fn close_latest_point(&mut self) {
        if let Some(latest) = self.latest.take() {
            self.level
                .add(&latest.point, &latest.diagnostics, latest.subtests);
        }
    }

    fn finish(mut self, line: usize) -> Result<Vec<Case>, String> {
        self.close_latest_point();
        self.level.finish(line)
    }
}

impl<'a> TapReader<'a> {
    fn add_point(
        &mut self,
        point: Point,
        diagnostics: Diagnostics<'a>,
        line: Line,
    ) -> Result<(), String> {
        let subtests = self.take_subtests(line)?;
        self.takes_comments = true;
        let open = self.level_at(line.indent);
        open.close_latest_point();
        open.level.add_number(point.number, line.number)?;
        open.latest = Some(OpenPoint {
            point,
            diagnostics,
            subtests,
        });
        Ok(())
    }

    fn add_plan(&mut self, tests: usize, remark: &str, line: Line) -> Result<(), String> {
        if self.take_subtests(line)?.is_some() {
            return Err(unfinished_suite(line.number));
        }
        self.takes_comments = false;
        let open = self.level_at(line.indent);
        open.close_latest_point();
        open.level.set_plan(tests, remark, line.number)
    }

    /// Reads a brace, a version line, a comment or a program's stray output.
    fn add_other_line(&mut self, line: Line<'a>) -> Result<(), String> {
        let is_version = line.text.starts_with("TAP version ");
        let starts_subtest = line.text.starts_with("# Subtest");
        if is_version || starts_subtest {
            self.outermost_indent.get_or_insert(line.indent);
        }
        if starts_subtest || line.text.starts_with("# tests ") {
            self.takes_comments = false;
        }

        let same_indent = self
            .open
            .iter()
            .rposition(|open| open.level.indent == line.indent);
        if let Some(index) = same_indent {
            let open = &mut self.open[index];
            if is_version {
                open.close_latest_point();
                return open.level.begin_report(line.number);
            }
            if let Some(latest) = &mut open.latest {
                if line.text == "{" {
                    latest.point.opens_brace = true;
                    return Ok(());
                }
                if line.text == "}" && latest.awaits_closing_brace() {
                    return self.close_brace(index, line);
                }
            }
        }
        if self.takes_comments
            && let Some(open) = self.open.last_mut()
            && let Some(latest) = &mut open.latest
            && (line.text.starts_with('#') || line.indent > open.level.indent)
        {
            latest.diagnostics.add_comment(line.text);
        }
        Ok(())
    }

    /// Gives the tests in braces to the latest point of the level with this index.
    fn close_brace(&mut self, index: usize, line: Line) -> Result<(), String> {
        let subtests = self.take_subtests(line)?;
        if let Some(latest) = &mut self.open[index].latest {
            latest.point.remove_brace();
            latest.subtests = Some(subtests.unwrap_or_default());
        }
        Ok(())
    }

    /// Returns the level at this indentation, and opens it if need be. No deeper one may be open.
    fn level_at(&mut self, indent: usize) -> &mut OpenLevel<'a> {
        if self
            .open
            .last()
            .is_none_or(|open| open.level.indent < indent)
        {
            self.open.push(OpenLevel {
                level: Level::new(indent),
                latest: None,
            });
        }
        let last = self.open.len() - 1;
        &mut self.open[last]
    }

    /// Ends the level that is indented deeper than this line, if there is one, and returns its tests.
    fn take_subtests(&mut self, line: Line) -> Result<Option<Vec<Case>>, String> {
        let Some(inner) = self.open.pop_if(|open| open.level.indent > line.indent) else {
            return Ok(None);
        };
        if self
            .open
            .last()
            .is_some_and(|open| open.level.indent > line.indent)
        {
            return Err(unfinished_suite(line.number));
        }
        inner.finish(line.number).map(Some)
    }

    fn finish(mut self, line: usize) -> Result<Vec<Case>, String> {
        let Some(last) = self.open.pop() else {
            return Err(NO_PLAN.to_owned());
        };
        let is_nested = !self.open.is_empty()
            || self
                .outermost_indent
                .is_some_and(|indent| indent < last.level.indent);
        // Only after a time is a brace surely no part of the test's name.
        let is_in_braces = last
            .latest
            .as_ref()
            .is_some_and(|latest| latest.point.is_timed && latest.awaits_closing_brace());
        if is_nested || is_in_braces {
            return Err(unfinished_suite(line));
        }
        last.finish(line)
    }
}

fn unfinished_suite(line: usize) -> String {
    format!("line {line}: TAP subtests end without the result of their suite; was it cut short?")
}
