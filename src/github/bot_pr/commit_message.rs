//! Writes the message of the bot's commit.

use indexmap::IndexMap;

use super::proposal::Proposal;
use crate::evidence::record::Record;

/// The commit message, up to where the bot's own trailers go.
pub fn for_proposal(proposal: &Proposal, base_name: &str) -> String {
    let project = &proposal.project;
    let results = tally(&proposal.update.added);
    // A template that cannot be rendered must not stop the recording.
    let configured = project
        .vars()
        .and_then(|vars| project.runbook.commit_message(&vars, base_name, &results))
        .unwrap_or_else(|_| format!("Record {results}"));
    let sealed_tags: Vec<_> = proposal
        .proposed_seals
        .iter()
        .map(|seal| seal.tag.as_str())
        .collect();
    compose(&configured, &sealed_tags)
}

/// Counts records by outcome, as in `3 results: 1 fail, 2 pass`.
pub fn tally<'a>(records: impl IntoIterator<Item = &'a Record>) -> String {
    let mut counts: IndexMap<_, usize> = IndexMap::new();
    for record in records {
        *counts.entry(record.outcome).or_default() += 1;
    }
    let parts: Vec<_> = counts
        .iter()
        .map(|(outcome, count)| format!("{count} {outcome}"))
        .collect();
    let breakdown = parts.join(", ");
    match counts.values().sum::<usize>() {
        0 => "no new result".to_owned(),
        1 => format!("1 result: {breakdown}"),
        total => format!("{total} results: {breakdown}"),
    }
}

/// Puts the seals between the text of the `configured` message and its trailers. Git reads trailers
/// only from the last paragraph, so a sign-off has to share that paragraph with the bot's trailers.
fn compose(configured: &str, sealed_tags: &[&str]) -> String {
    let lines: Vec<_> = configured.trim().lines().map(str::trim_end).collect();
    // The subject is skipped, because one like `chore: record` looks like a trailer.
    let trailer_count = lines
        .iter()
        .skip(1)
        .rev()
        .take_while(|line| is_trailer(line))
        .count();
    let (text, trailers) = lines.split_at(lines.len() - trailer_count);
    let seals: String = sealed_tags
        .iter()
        .map(|tag| format!("Seals {tag}\n"))
        .collect();

    let mut message = String::new();
    for paragraph in [text.join("\n"), seals] {
        if !paragraph.is_empty() {
            message += &format!("{}\n\n", paragraph.trim_end());
        }
    }
    for trailer in trailers {
        message += &format!("{trailer}\n");
    }
    message
}

fn is_trailer(line: &str) -> bool {
    let Some((name, _)) = line.split_once(": ") else {
        return false;
    };
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sign_off_comes_last_and_a_subject_is_never_taken_for_one() {
        assert_eq!(
            compose("chore: record", &["v1"]),
            "chore: record\n\nSeals v1\n\n"
        );
        for configured in [
            "chore: record\n\nSigned-off-by: A\n",
            "\r\nchore: record \r\nSigned-off-by: A",
        ] {
            let expected = "chore: record\n\nSeals v1\n\nSigned-off-by: A\n";
            assert_eq!(compose(configured, &["v1"]), expected);
        }
    }
}
