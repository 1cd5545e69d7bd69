//! Markdown to paste into release notes.

use crate::evidence::produced::lay_out;
use crate::evidence::record::{Disclosure, Seal};
use crate::support::markdown::code;

const MOST_LISTED_FILES: usize = 50;

/// The disclosures as a Markdown list.
pub fn disclosure_list(disclosures: &[Disclosure]) -> String {
    let items: Vec<_> = disclosures
        .iter()
        .map(|disclosure| format!("- {}", disclosure.markdown))
        .collect();
    items.join("\n")
}

/// A section that gives a sealed verdict, its cost and its disclosures.
pub fn release_notes(seal: &Seal) -> String {
    let tag = code(&seal.tag);
    let commit = code(&format!("{:.7}", seal.commit));
    let answer = if seal.ready { "ready" } else { "**not ready**" };
    let date = seal.judged_at().format("%Y-%m-%d");
    let lanes = match &seal.profile {
        Some(profile) => format!("Lanes of the profile {}", code(profile)),
        None => "Lanes".to_owned(),
    };
    let cost = match seal.spent() {
        spend if spend.is_reported() => format!(" Testing it cost {spend}."),
        _ => String::new(),
    };
    let notes = format!(
        "### Release gates\n\n{tag} ({commit}) was {answer} on {date}. {lanes}: {}.{cost}\n\n{}",
        count_states(seal),
        disclosure_list(&seal.disclosures)
    );
    notes.trim_end().to_owned() + &file_list(seal)
}

/// The files that the release ships, for readers who want to check a download.
fn file_list(seal: &Seal) -> String {
    if seal.produced.is_empty() {
        return String::new();
    }
    let mut list = "\n\nThe gates tested the files with these SHA-256 digests:\n".to_owned();
    let by_path = lay_out(&seal.produced.iter().collect::<Vec<_>>());
    for (path, file) in by_path.iter().take(MOST_LISTED_FILES) {
        list += &format!("\n- {}: {}", code(path), code(&file.sha256));
    }
    if by_path.len() > MOST_LISTED_FILES {
        list += &format!("\n- and more, which {} lists", code(&seal.path()));
    }
    list
}

/// Such as `3 pass, 1 waived`, in the order in which the states are declared.
fn count_states(seal: &Seal) -> String {
    if seal.lanes.is_empty() {
        return "none".to_owned();
    }
    let mut states: Vec<_> = seal.lanes.iter().map(|lane| lane.state).collect();
    states.sort_by_key(|&state| state as u8);
    let counts: Vec<_> = states
        .chunk_by(|a, b| a == b)
        .map(|same| format!("{} {}", same.len(), same[0]))
        .collect();
    counts.join(", ")
}
