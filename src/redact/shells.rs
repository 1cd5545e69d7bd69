//! How shells quote a value, where a view does not undo that by dropping quotes, backslashes,
//! carets and backticks.

/// A value as a shell writes it.
#[derive(Default)]
pub struct Quoted {
    pub bytes: Vec<u8>,
    /// Where each byte stands in the value.
    pub origins: Vec<usize>,
}

/// What a shell writes for a character, given the one before it. `None` leaves it as it is.
type Quoting = fn(char, char) -> Option<String>;

/// Quotings that add or change what a view keeps.
pub const REWRITING: [Quoting; 13] = [
    // A batch file.
    |c, _| (c == '%').then(|| "%%".into()),
    |c, _| powershell(c),
    |c, _| powershell(c).or_else(|| (!c.is_ascii()).then(|| format!("`u{{{:x}}}", u32::from(c)))),
    // zsh gives each unprintable byte a `$'…'`, and GNU's tools each run of them.
    |c, _| c.is_control().then(|| dollar_bytes(c, "$'", "'")),
    |c, _| is_unprintable(c).then(|| dollar_bytes(c, "$'", "'")),
    |c, before| c.is_control().then(|| dollar_run(c, before.is_control())),
    |c, before| is_unprintable(c).then(|| dollar_run(c, is_unprintable(before))),
    // Between `$'` and `'`, in bash, ksh and zsh.
    |c, _| named_control(c),
    |c, _| c.is_ascii_control().then(|| zsh_key(c as u8)),
    |c, _| is_unprintable(c).then(|| c.to_string().bytes().map(zsh_key).collect()),
    // tcsh, and fish.
    |c, _| is_nameless(c).then(|| format!("^{}", char::from(c as u8 ^ 0x40))),
    |c, _| (is_nameless(c) && c < '\x1b').then(|| format!("\\c{}", char::from(c as u8 + 0x60))),
    // A shell that takes UTF-8 for Latin-1.
    |c, _| (!c.is_ascii()).then(|| c.to_string().bytes().map(char::from).collect()),
];

/// Quotings that a view undoes. They matter for a value of which a view keeps too little.
pub const ESCAPING: [Quoting; 10] = [
    |c, _| (c == '\'').then(|| r"'\''".into()),
    |c, _| (c == '\'').then(|| r#"'"'"'"#.into()),
    |c, _| (c == '\'').then(|| "''".into()),
    |c, _| (c == '"').then(|| "\"\"".into()),
    |c, _| escaped('\\', c, "\"\\"),
    |c, _| escaped('\\', c, "'\\"),
    |c, _| escaped('\\', c, "\"\\$`"),
    |c, _| escaped('\\', c, " !\"$&'()*,;<>?[\\]^`{|}"),
    |c, _| escaped('`', c, "\"$`"),
    |c, _| escaped('^', c, "&|<>^"),
];

/// Each spelling of the value that differs from it.
pub fn quoted(value: &[u8], quotings: &[Quoting]) -> impl Iterator<Item = Quoted> {
    // Most secrets are tokens that no shell quotes.
    let is_token = value
        .iter()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-_+/=.".contains(byte));
    let (text, quotings) = match str::from_utf8(value) {
        Ok(text) if !is_token => (text, quotings),
        _ => ("", &[][..]),
    };
    let apply = move |quoting: &Quoting| {
        let mut quoted = Quoted::default();
        let mut before = ' ';
        for (at, character) in text.char_indices() {
            match quoting(character, before) {
                Some(spelled) => quoted.bytes.extend(spelled.bytes()),
                None => quoted.bytes.extend(&value[at..at + character.len_utf8()]),
            }
            quoted.origins.resize(quoted.bytes.len(), at);
            before = character;
        }
        quoted
    };
    let all = quotings.iter().map(apply);
    all.filter(move |quoted| quoted.bytes != value)
}

fn escaped(escape: char, character: char, special: &str) -> Option<String> {
    (special.contains(character)).then(|| format!("{escape}{character}"))
}

fn is_unprintable(character: char) -> bool {
    !matches!(character, ' '..='~')
}

fn is_nameless(character: char) -> bool {
    character.is_ascii_control() && !matches!(character, '\t' | '\n' | '\r')
}

fn control_letter(character: char) -> Option<char> {
    let at = "\x07\x08\t\n\x0b\x0c\r\x1b".find(character)?;
    "abtnvfre".chars().nth(at)
}

fn named_control(character: char) -> Option<String> {
    matches!(character, '\x07' | '\x0b')
        .then(|| control_letter(character).map(|letter| format!("\\{letter}")))?
}

fn powershell(character: char) -> Option<String> {
    match character {
        // It takes typographic quotes for quotes, so they are doubled too.
        '‘'..='‛' => Some(format!("{character}{character}")),
        _ => control_letter(character).map(|letter| format!("`{letter}")),
    }
}

fn dollar_bytes(character: char, open: &str, close: &str) -> String {
    let octal = |byte| format!("{open}\\{byte:03o}{close}");
    let named = named_control(character).map(|name| format!("{open}{name}{close}"));
    named.unwrap_or_else(|| character.to_string().bytes().map(octal).collect())
}

fn dollar_run(character: char, continues: bool) -> String {
    let open = if continues { "" } else { "$'" };
    open.to_owned() + &dollar_bytes(character, "", "")
}

/// zsh names a byte by the keys that type it.
fn zsh_key(byte: u8) -> String {
    let meta = if byte.is_ascii() { "" } else { "\\M-" };
    match byte & 0x7f {
        b'\n' => format!("{meta}\\n"),
        b'\t' => format!("{meta}\\t"),
        low @ (..b' ' | 0x7f) => format!("{meta}\\C-{}", char::from(low ^ 0x40)),
        low => format!("{meta}{}", char::from(low)),
    }
}
