//! Suggests what a misspelt word should have been.

const MOST_CHOICES_LISTED: usize = 40;
/// Only the start of a word is compared, because the time to compare grows with its length.
const MOST_CHARACTERS_COMPARED: usize = 200;

/// Advice for a word that is none of `known`: the nearest spelling, or else a list of the choices.
pub fn suggest_spelling(word: &str, known: &[&str]) -> String {
    let word: String = word
        .to_lowercase()
        .chars()
        .take(MOST_CHARACTERS_COMPARED)
        .collect();
    let Some(closest) = known.iter().min_by_key(|choice| distance(&word, choice)) else {
        return "none is declared; add it first".to_owned();
    };
    let most_typos = (word.len() / 3).max(2);
    if distance(&word, closest) <= most_typos {
        format!("did you mean `{closest}`?")
    } else if known.len() > MOST_CHOICES_LISTED {
        format!(
            "use one of `{}`, …",
            known[..MOST_CHOICES_LISTED].join("`, `")
        )
    } else {
        format!("use one of `{}`", known.join("`, `"))
    }
}

fn distance(lowercase_word: &str, choice: &str) -> usize {
    strsim::damerau_levenshtein(lowercase_word, &choice.to_lowercase())
}
