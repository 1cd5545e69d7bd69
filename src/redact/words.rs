//! Tells what people write, such as words, host names and paths, from what a generator made up.

/// Whether these letters could be a word: they have one case, and can be pronounced.
pub fn is_word(letters: &[u8]) -> bool {
    let [first, rest @ ..] = letters else {
        return false;
    };
    let has_one_case = first.is_ascii_alphabetic() && rest.iter().all(u8::is_ascii_lowercase)
        || letters.iter().all(u8::is_ascii_uppercase);
    let can_be_spoken = letters.len() <= 5
        || letters.len() <= 20
            && letters
                .split(is_vowel)
                .all(|consonants| consonants.len() <= 4);
    has_one_case && can_be_spoken
}

fn is_vowel(letter: &u8) -> bool {
    b"aeiouy".contains(&letter.to_ascii_lowercase())
}

/// The runs of letters in a text.
pub fn letter_runs(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !byte.is_ascii_alphabetic())
        .filter(|run| !run.is_empty())
}

/// Whether a text looks generated: over a fifth of its letters belong to no word.
pub fn is_random(text: &[u8]) -> bool {
    let mut letters = 0;
    let mut in_words = 0;
    for name in text.split(|byte| !byte.is_ascii_alphanumeric()) {
        letters += name
            .iter()
            .filter(|byte| byte.is_ascii_alphabetic())
            .count();
        in_words += letters_in_words(name);
    }
    // One odd letter is a unit or a version, as in `10s` or `v2`.
    let odd = letters - in_words;
    odd >= 2 && odd * 5 > letters
}

/// How many letters of a name such as `db`, `oauth2` or `refreshToken` belong to words.
fn letters_in_words(name: &[u8]) -> usize {
    if is_word(name) {
        return name.len();
    }
    // Short runs, and runs of a-f, arise by chance among digits and changes of case.
    let is_hex = name.iter().all(u8::is_ascii_hexdigit);
    letter_runs(name)
        .flat_map(|run| {
            run.chunk_by(|left, right| left.is_ascii_uppercase() || right.is_ascii_lowercase())
        })
        .filter(|part| part.len() >= 4 && is_word(part) && !is_hex)
        .map(<[u8]>::len)
        .sum()
}

/// Whether a text is a host name or a mail address, such as `db-x7k2.example.com`.
pub fn is_host(text: &[u8]) -> bool {
    let Some(dot) = memchr::memrchr(b'.', text) else {
        return false;
    };
    let domain = &text[dot + 1..];
    text.iter().all(fits_host) && (2..=9).contains(&domain.len()) && is_word(domain)
}

fn fits_host(byte: &u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.' | b'@')
}

/// Whether a text is the path of a file. A key in base64 may start with `/` too, but not with `/home/`.
pub fn is_path(text: &[u8]) -> bool {
    if text.contains(&b'\n') {
        return false;
    }
    match text {
        [b'~' | b'.', b'/', ..] | [b'.', b'.', b'/', ..] => true,
        [b'A'..=b'Z', b':', b'\\' | b'/', ..] => true,
        [b'/', rest @ ..] => memchr::memchr(b'/', rest).is_some_and(|end| {
            let folder = &rest[..end];
            folder.len() >= 3 && letter_runs(folder).all(is_word) && !is_random(folder)
        }),
        _ => false,
    }
}

/// Whether there are at least so many different bytes.
pub fn has_variety(bytes: &[u8], least: usize) -> bool {
    let mut is_seen = [false; 256];
    let mut first_sightings = bytes
        .iter()
        .filter(|&&byte| !std::mem::replace(&mut is_seen[usize::from(byte)], true));
    first_sightings.nth(least - 1).is_some()
}
