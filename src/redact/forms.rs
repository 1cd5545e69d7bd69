//! The spellings of a secret that decoding does not undo, and which fragments of them count.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};

use super::escape::is_layout;
use super::parts::{self, SHORTEST};
use super::shells;
use super::view::View;

/// A fragment of this many characters is masked.
pub const FRAGMENT: usize = 16;
/// What must be left of a fragment, and of a whole value, once its layout is dropped.
const BARE_FRAGMENT: usize = 10;
const BARE_WHOLE: usize = 6;
/// A fragment with fewer different bytes is padding, and proves nothing.
const VARIETY: usize = 4;

pub struct Form {
    pub bytes: Vec<u8>,
    pub roles: Vec<Role>,
    /// If no fragment counts, how long a match from the start must be.
    pub whole: Option<usize>,
    /// Whether it is text, as opposed to base64, hex and the like.
    pub is_plain: bool,
}

impl Form {
    fn new(bytes: Vec<u8>, mut roles: Vec<Role>, whole: usize, is_plain: bool) -> Self {
        let whole = roles
            .iter()
            .all(|role| role.fragment().is_none())
            .then_some(whole);
        let mut covered = whole.unwrap_or(0);
        for (at, role) in roles.iter_mut().enumerate() {
            covered = covered.max(at + role.fragment().unwrap_or(0));
            role.0 |= if at + Role::GRAM <= covered {
                Role::INSIDE
            } else {
                0
            };
        }
        Self {
            bytes,
            roles,
            whole,
            is_plain,
        }
    }
}

/// What one byte of a form stands for. It takes one byte too, since forms are some twenty times
/// as long as their secret.
#[derive(Clone, Copy, PartialEq)]
pub struct Role(u8);

impl Role {
    const PUBLIC: u8 = 0x80;
    const INSIDE: u8 = 0x40;
    const LENGTH: u8 = 0x3f;
    /// No gram is shorter.
    const GRAM: usize = 5;

    #[inline(always)]
    fn new(fragment: Option<usize>, is_public: bool) -> Self {
        // Asking for less of a longer fragment only masks more.
        let length = fragment.map_or(0, |length| length.min(Self::LENGTH.into()) as u8);
        Self(length | if is_public { Self::PUBLIC } else { 0 })
    }

    /// The length of the fragment that starts here, if it counts.
    #[inline(always)]
    pub fn fragment(self) -> Option<usize> {
        let length = usize::from(self.0 & Self::LENGTH);
        (length > 0).then_some(length)
    }

    /// False if the gram that starts here lies inside no fragment that counts.
    #[inline(always)]
    pub fn is_inside(self) -> bool {
        self.0 & Self::INSIDE != 0
    }

    /// Whether it spells what many values share.
    #[inline(always)]
    pub fn is_public(self) -> bool {
        self.0 & Self::PUBLIC != 0
    }
}

/// Which forms an index is made of.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    All,
    /// What a screen needs besides: the plain forms with shorter fragments.
    Screen,
}

/// Hands out the forms one by one.
pub fn each(secret: &[u8], scope: Scope, take: &mut dyn FnMut(Form)) {
    let fragment = if scope == Scope::All {
        FRAGMENT
    } else {
        SHORTEST
    };
    let mut add = |form: Form| {
        if form.bytes.len() >= BARE_WHOLE {
            take(form);
        }
    };
    for part in parts::parts(secret) {
        let source = Source::new(&part.value);
        if part.plain {
            add_plain(&source, fragment, &mut add);
        }
        if part.encoded && scope == Scope::All {
            add_encoded(&source, &mut add);
        }
    }
}

fn add_plain(source: &Source, fragment: usize, add: &mut dyn FnMut(Form)) {
    let value = source.value;
    let decoded = |text: &[u8]| {
        let view = View::of(text);
        let starts: Vec<_> = view.starts().iter().map(|&start| start as usize).collect();
        source.text_form(view.bytes().to_vec(), &starts, fragment)
    };
    let form = decoded(value);
    let kept = form.bytes.len();
    let is_unchanged = form.bytes == value;
    add(form);
    if value.contains(&b' ') {
        let plus = |&byte| if byte == b' ' { b'+' } else { byte };
        add(decoded(&value.iter().map(plus).collect::<Vec<_>>()));
    }
    if !is_unchanged {
        // What looks like an escape in the value stays undecoded where a line break falls inside it.
        let (starts, bare): (Vec<_>, _) = (value.iter().copied().enumerate())
            .filter(|&(_, byte)| !is_layout(byte))
            .unzip();
        add(source.text_form(bare, &starts, fragment));
        if parts::lines(value).count() == 1 {
            add(source.text_form(value.to_vec(), &Vec::from_iter(0..value.len()), fragment));
        }
    }
    for quoted in shells::quoted(value, &shells::REWRITING) {
        let view = View::of(&quoted.bytes);
        let origins = view.starts().iter().map(|&at| quoted.origins[at as usize]);
        add(source.text_form(view.bytes().to_vec(), &Vec::from_iter(origins), fragment));
    }
    if kept < BARE_WHOLE {
        for quoted in shells::quoted(value, &shells::ESCAPING) {
            add(source.text_form(quoted.bytes, &quoted.origins, fragment));
        }
    }
}

fn add_encoded(source: &Source, add: &mut dyn FnMut(Form)) {
    let value = source.value;
    for offset in 0..3 {
        // The characters at either end also depend on the neighbours.
        let first = (offset * 8usize).div_ceil(6);
        let own = (offset + value.len()) * 8 / 6 - first;
        let padded = [&[0; 2][..offset], value].concat();
        let texts = [STANDARD, URL_SAFE]
            .map(|alphabet| alphabet.encode(&padded).into_bytes().split_off(first));
        source.add_evenly(texts, own, FRAGMENT, add);
    }
    for (separator, fragment) in [(&b""[..], FRAGMENT), (b":", SHORTEST * 3)] {
        let texts = [b"0123456789ABCDEF", b"0123456789abcdef"].map(|digits| {
            joined(value, separator, |byte, text| {
                text.extend([byte >> 4, byte & 15].map(|half| digits[usize::from(half)]));
            })
        });
        let own = texts[0].len();
        source.add_evenly(texts, own, fragment, add);
    }
    // A list of bytes, as Rust, Python and JavaScript print one.
    let list = joined(value, b",", |byte, text| {
        let digits = [byte / 100, byte / 10 % 10, byte % 10].map(|digit| b'0' + digit);
        text.extend(&digits[usize::from(byte < 100) + usize::from(byte < 10)..]);
    });
    let own = list.len();
    source.add_evenly([list], own, FRAGMENT * 2, add);
    // A view drops NUL bytes, which leaves nothing to add for ASCII in UTF-16.
    if let Ok(text) = str::from_utf8(value)
        && !text.is_ascii()
    {
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            let view = View::of(&text.encode_utf16().flat_map(order).collect::<Vec<_>>());
            source.add_evenly(
                [view.bytes().to_vec()],
                view.bytes().len(),
                FRAGMENT - 2,
                add,
            );
        }
    }
}

fn joined(value: &[u8], separator: &[u8], spell: impl Fn(u8, &mut Vec<u8>)) -> Vec<u8> {
    let mut text = Vec::with_capacity(4 * value.len());
    for &byte in value {
        spell(byte, &mut text);
        text.extend(separator);
    }
    text.truncate(text.len() - separator.len());
    text
}

struct Source<'a> {
    value: &'a [u8],
    public: Vec<bool>,
    /// From each byte on, how far the value must be read to tell it from other text.
    telling: Vec<usize>,
}

impl<'a> Source<'a> {
    fn new(value: &'a [u8]) -> Self {
        let public = parts::public(value);
        let mut telling = vec![usize::MAX; value.len()];
        // Where the nearest private byte ends, and the nearest few that differ.
        let mut private = usize::MAX;
        let mut different = [(None, usize::MAX); VARIETY];
        for (at, &byte) in value.iter().enumerate().rev() {
            if !public[at] {
                private = at + 1;
            }
            let mut moved = (Some(byte), at + 1);
            for slot in &mut different {
                moved = std::mem::replace(slot, moved);
                if moved.0 == Some(byte) {
                    break;
                }
            }
            telling[at] = private.max(different[VARIETY - 1].1);
        }
        Self {
            value,
            public,
            telling,
        }
    }

    /// `starts` says where each byte stands in the value.
    fn text_form(&self, bytes: Vec<u8>, starts: &[usize], fragment: usize) -> Form {
        let mut past = 0;
        let role = |index: usize| {
            // A fragment may begin with the layout before this byte.
            let start = index.checked_sub(1).map_or(0, |before| starts[before] + 1);
            let start = start.min(starts[index]);
            while starts
                .get(past)
                .is_some_and(|&other| other < start + fragment)
            {
                past += 1;
            }
            let end = past.max(index + BARE_FRAGMENT.min(fragment - 1));
            let counts = start + fragment <= self.value.len()
                && end <= starts.len()
                && self.telling[starts[index]] <= starts[end - 1] + 1;
            Role::new(counts.then_some(end - index), self.public[starts[index]])
        };
        Form::new(
            bytes,
            (0..starts.len()).map(role).collect(),
            starts.len(),
            true,
        )
    }

    /// The texts are equally long, and their first `own` bytes spell the value evenly.
    fn add_evenly<const N: usize>(
        &self,
        texts: [Vec<u8>; N],
        own: usize,
        fragment: usize,
        add: &mut dyn FnMut(Form),
    ) {
        let mut roles = vec![Role::new(None, true); texts[0].len()];
        let origin = |index: usize| Origin::of(index, self.value.len(), own.max(1));
        let mut start = origin(0);
        let mut end = origin(fragment);
        for (index, role) in roles[..own].iter_mut().enumerate() {
            let counts = index + fragment <= own && self.telling[start.at] <= end.at;
            *role = Role::new(counts.then_some(fragment), self.public[start.at]);
            start.advance();
            end.advance();
        }
        for text in texts {
            add(Form::new(text, roles.clone(), own, false));
        }
    }
}

/// Which of a value's bytes a byte of its spelling stands for, without a division at each step.
struct Origin {
    at: usize,
    remainder: usize,
    value: usize,
    spelling: usize,
}

impl Origin {
    fn of(index: usize, value: usize, spelling: usize) -> Self {
        Self {
            at: index * value / spelling,
            remainder: index * value % spelling,
            value,
            spelling,
        }
    }

    #[inline(always)]
    fn advance(&mut self) {
        self.remainder += self.value;
        while self.remainder >= self.spelling {
            self.remainder -= self.spelling;
            self.at += 1;
        }
    }
}
