//! Takes a person through a checklist on the terminal.

use crate::evidence::receipt::Outcome;
use crate::run::ChecklistAnswer;
use crate::support::console::{self, STRONG, paint};

/// Gives nothing if the input ends before the checklist does.
pub fn ask(lane: &str, items: &[String]) -> Option<Vec<ChecklistAnswer>> {
    let mut answers = Vec::new();
    for (index, item) in items.iter().enumerate() {
        let position = format!("{lane} {}/{}:", index + 1, items.len());
        console::note(format!("\n{} {item}", paint(STRONG, position)));
        let outcome = ask_outcome()?;
        let note = match outcome {
            Outcome::Pass => None,
            _ => Some(prompt("What happened?")?).filter(|note| !note.is_empty()),
        };
        answers.push(ChecklistAnswer { outcome, note });
    }
    Some(answers)
}

/// There is no default answer, because a held-down Enter must not pass a release.
fn ask_outcome() -> Option<Outcome> {
    loop {
        let reply = prompt("[p]ass, [f]ail or [b]locked?")?;
        match reply.to_lowercase().as_str() {
            "p" | "pass" | "y" | "yes" => return Some(Outcome::Pass),
            "f" | "fail" | "n" | "no" => return Some(Outcome::Fail),
            "b" | "blocked" => return Some(Outcome::Blocked),
            _ => {}
        }
    }
}

fn prompt(question: &str) -> Option<String> {
    console::note(question);
    let line = std::io::stdin().lines().next()?.ok()?;
    Some(line.trim().to_owned())
}
