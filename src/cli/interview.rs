//! Takes a person through a checklist on the terminal.

use crate::evidence::receipt::Outcome;
use crate::run::Answer;
use crate::support::console::{self, STRONG, paint};

/// Gives nothing if the input ends before the checklist does.
pub fn ask(lane: &str, texts: Vec<String>) -> Option<Vec<Answer>> {
    let count = texts.len();
    let ask_item = |(index, text): (usize, String)| {
        console::note(format!(
            "\n{} {text}",
            paint(STRONG, format!("{lane} {}/{count}:", index + 1))
        ));
        // No default: a held-down Enter must not pass a release.
        let outcome = loop {
            match answer("[p]ass, [f]ail or [b]locked?")?
                .to_lowercase()
                .as_str()
            {
                "p" | "pass" | "y" | "yes" => break Outcome::Pass,
                "f" | "fail" | "n" | "no" => break Outcome::Fail,
                "b" | "blocked" => break Outcome::Blocked,
                _ => {}
            }
        };
        let note = match outcome {
            Outcome::Pass => None,
            _ => Some(answer("What happened?")?).filter(|note| !note.is_empty()),
        };
        Some(Answer { outcome, note })
    };
    texts.into_iter().enumerate().map(ask_item).collect()
}

fn answer(question: &str) -> Option<String> {
    console::note(question);
    let line = std::io::stdin().lines().next()?.ok()?;
    Some(line.trim().to_owned())
}
