//! The verdict as `check` prints it on a terminal.

use unicode_width::UnicodeWidthStr;

use super::first_steps::first_steps;
use super::notes::disclosure_list;
use crate::config::Policy;
use crate::evidence::record::State;
use crate::support::console::{BAD, FAINT, GOOD, STRONG, UNSURE, paint};
use crate::verdict::Verdict;

/// A line for each lane, then the disclosures, the answer and the command to run next.
pub fn check_text(verdict: &Verdict) -> String {
    let mut lines = lane_table(verdict);
    if !verdict.disclosures.is_empty() {
        lines.push(String::new());
        lines.push(paint(STRONG, "To disclose:"));
        lines.push(disclosure_list(&verdict.disclosures));
    }
    if let Some(sealed) = &verdict.sealed
        && !sealed.learned_later.is_empty()
    {
        lines.push(String::new());
        lines.push(paint(STRONG, "Learned later:"));
        for result in &sealed.learned_later {
            lines.push(format!("- {}", result.text));
        }
    }
    lines.push(String::new());
    lines.push(paint(
        FAINT,
        format!("Consulted: {}", verdict.consulted.join(", ")),
    ));

    lines.push(answer(verdict));
    if let Some(next) = &verdict.next {
        lines.extend(first_steps(verdict));
        lines.push(format!("Next: {}", paint(STRONG, next)));
    }
    lines.join("\n")
}

fn answer(verdict: &Verdict) -> String {
    let Verdict {
        commit, summary, ..
    } = verdict;
    let answer = if verdict.ready {
        paint(GOOD, "ready")
    } else {
        paint(BAD, "not ready")
    };
    if let Some(sealed) = &verdict.sealed {
        let date = sealed.time.date_naive();
        return format!(
            "{} was sealed at {commit:.7} on {date}, as {answer}: {summary}.",
            sealed.tag
        );
    }
    let subject = if verdict.work_tree {
        "The working tree at"
    } else {
        "Commit"
    };
    format!("{subject} {commit:.7} is {answer} to tag: {summary}.")
}

fn lane_table(verdict: &Verdict) -> Vec<String> {
    let lanes = &verdict.lanes;
    let state_width = lanes
        .iter()
        .map(|lane| lane.state.to_string().len())
        .max()
        .unwrap_or(0);
    let id_width = lanes
        .iter()
        .map(|lane| lane.lane.width())
        .max()
        .unwrap_or(0);
    let mut lines = Vec::new();
    for lane in lanes {
        let style = match lane.state {
            State::Pass => GOOD,
            State::NotRequired => FAINT,
            _ if lane.met => UNSURE,
            _ => BAD,
        };
        let state = paint(style, format!("{:state_width$}", lane.state.to_string()));
        // A format width counts characters, but an id may have some that fill two columns.
        let padding = " ".repeat(id_width - lane.lane.width());
        let policy = match lane.policy {
            Policy::MustPass => String::new(),
            unusual => format!("[{unusual}] "),
        };
        lines.push(format!(
            "{state}  {}{padding}  {policy}{}",
            lane.lane, lane.why
        ));
        if let Some(regression) = verdict.regression_of(lane) {
            lines.push(format!("{:state_width$}  {}", "", regression.sentence()));
        }
    }
    lines
}
