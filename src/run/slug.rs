//! Turns the name of a step or a snapshot into part of a file name.

const LONGEST_SLUG: usize = 40;

/// Joins the name's ASCII words and numbers with hyphens, in lower case.
pub fn slug(name: &str) -> String {
    let words: Vec<&str> = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let slug = words.join("-").to_lowercase();
    slug.chars().take(LONGEST_SLUG).collect()
}
