//! Makes the random value that a lane gets in place of a key.

use std::io;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use regex::bytes::Regex;

/// A stand-in with fewer random characters could be guessed, or turn up in a request by chance.
const FEWEST_RANDOM_CHARACTERS: usize = 8;
/// A prefix is kept only if so many characters follow, because in a short key it is no mere label.
const SHORTEST_REST: usize = 16;

/// The labels by which programs tell kinds of keys apart, such as `sk-ant-api03-` and `ghp_`.
static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(AIza|github_pat_|[prs]k[-_]([a-z]{1,7}[0-9]{0,2}[-_]){0,2}|[a-z]{2,5}[-_])")
        .expect("the expression is valid")
});

/// Returns a value with the key's length, label and punctuation. Any encoding of the two therefore
/// has one length too.
pub fn make_stand_in(key: &[u8]) -> io::Result<Vec<u8>> {
    let prefix_length = match PREFIX.find(key) {
        Some(prefix) if key.len() - prefix.len() >= SHORTEST_REST => prefix.len(),
        _ => 0,
    };
    let mut stand_in = key.to_vec();
    let rest = &mut stand_in[prefix_length..];
    if !rest.iter().all(|byte| (b' '..=b'~').contains(byte)) {
        return Err(io::Error::other("it is not one line of ASCII text"));
    }
    let alphabet = alphabet_of(rest);
    let random_places: Vec<&mut u8> = rest
        .iter_mut()
        .filter(|byte| byte.is_ascii_alphanumeric())
        .collect();
    if random_places.len() < FEWEST_RANDOM_CHARACTERS {
        return Err(io::Error::other(format!(
            "it has fewer than {FEWEST_RANDOM_CHARACTERS} letters and digits"
        )));
    }
    for place in random_places {
        let number = getrandom::u32().map_err(|error| io::Error::other(error.to_string()))?;
        *place = alphabet[number as usize % alphabet.len()];
    }
    Ok(stand_in)
}

/// All characters of the classes that the text uses.
fn alphabet_of(text: &[u8]) -> Vec<u8> {
    let is_hex = text
        .iter()
        .all(|byte| byte.is_ascii_hexdigit() || !byte.is_ascii_alphabetic());
    let classes: [RangeInclusive<u8>; 3] = if is_hex {
        [b'0'..=b'9', b'a'..=b'f', b'A'..=b'F']
    } else {
        [b'0'..=b'9', b'a'..=b'z', b'A'..=b'Z']
    };
    classes
        .into_iter()
        .filter(|class| text.iter().any(|byte| class.contains(byte)))
        .flatten()
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stand_in_has_the_shape_of_its_key_and_none_of_its_content() {
        let cases = [
            (
                "sk-ant-api03-Qw3rTy7uIo9pAs2d_Fg5hJk8l",
                r"^sk-ant-api03-[[:alnum:]]{16}_[[:alnum:]]{8}$",
            ),
            ("0f3a9c1e-77b2d4e6a8c0", r"^[0-9a-f]{8}-[0-9a-f]{12}$"),
            ("correct-horse-battery", r"^[a-z]{7}-[a-z]{5}-[a-z]{7}$"),
        ];
        for (key, shape) in cases {
            let stand_in = make_stand_in(key.as_bytes()).unwrap();
            assert!(Regex::new(shape).unwrap().is_match(&stand_in), "{key}");
            assert!(!stand_in.ends_with(&key.as_bytes()[key.len() - 8..]));
            assert!(!stand_in.starts_with(b"correct"));
        }
    }

    #[test]
    fn what_cannot_travel_in_a_header_has_no_stand_in() {
        assert!(make_stand_in(b"short").is_err());
        assert!(make_stand_in(b"the first line\nthe second line").is_err());
    }
}
