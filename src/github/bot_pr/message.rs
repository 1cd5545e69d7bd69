//! The message of the bot's commit.

use super::description::tally;
use super::proposal::Proposal;

/// Up to the place of the bot's own trailers.
pub fn opening(proposal: &Proposal, base_name: &str) -> String {
    let project = &proposal.project;
    let results = tally(&proposal.update.added);
    // A template that cannot be rendered must cost no record.
    let written = project
        .vars()
        .and_then(|vars| project.runbook.commit_message(&vars, base_name, &results))
        .unwrap_or_else(|_| format!("Record {results}"));
    let tags = proposal.seals.iter().map(|seal| seal.tag.as_str());
    compose(&written, tags)
}

/// Git reads trailers only from the last paragraph, so a sign-off shares it with the bot's.
fn compose<'a>(written: &str, sealed: impl Iterator<Item = &'a str>) -> String {
    let lines: Vec<_> = written.trim().lines().map(str::trim_end).collect();
    let is_trailer = |line: &&&str| {
        let name = line.split_once(": ").map_or("", |(name, _)| name);
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    let count = lines.iter().skip(1).rev().take_while(is_trailer).count();
    let (text, trailers) = lines.split_at(lines.len() - count);
    let seals: String = sealed.map(|tag| format!("Seals {tag}\n")).collect();
    let paragraphs = [text.join("\n"), seals].into_iter();
    let paragraphs = paragraphs.filter(|text| !text.is_empty());
    let paragraphs = paragraphs.map(|text| format!("{}\n\n", text.trim_end()));
    (paragraphs.chain(trailers.iter().map(|line| format!("{line}\n")))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sign_off_comes_last_and_a_subject_is_never_taken_for_one() {
        let sealed = |written| compose(written, ["v1"].into_iter());
        assert_eq!(sealed("chore: record"), "chore: record\n\nSeals v1\n\n");
        for written in [
            "chore: record\n\nSigned-off-by: A\n",
            "\r\nchore: record \r\nSigned-off-by: A",
        ] {
            let expected = "chore: record\n\nSeals v1\n\nSigned-off-by: A\n";
            assert_eq!(sealed(written), expected);
        }
    }
}
