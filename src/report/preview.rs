//! What the page shows of a receipt's file.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;

/// Of one text, a quarter from its start and the rest from its end.
const TEXT: usize = 128 << 10;
const IMAGE: usize = 1 << 20;
/// For all files together, so that a browser still opens the page.
const PAGE: usize = 16 << 20;

#[derive(Serialize, Default)]
pub struct Preview {
    size: String,
    head: String,
    /// How much lies between `head` and `tail`.
    cut: Option<String>,
    tail: String,
    /// A `data:` address.
    image: Option<String>,
    /// Why there is nothing to see.
    absent: Option<&'static str>,
}

pub struct Previews {
    room: usize,
}

impl Previews {
    pub fn new() -> Self {
        Self { room: PAGE }
    }

    pub fn of(&mut self, content: &[u8]) -> Preview {
        let mut preview = Preview {
            size: size(content.len()),
            ..Preview::default()
        };
        let image = image_type(content).filter(|_| content.len() <= IMAGE);
        let shown = content
            .len()
            .min(if image.is_some() { IMAGE } else { TEXT });
        if image.is_none() && content[..content.len().min(1024)].contains(&0) {
            preview.absent = Some("Not text.");
            return preview;
        }
        let Some(room) = self.room.checked_sub(shown) else {
            preview.absent = Some("This page is full.");
            return preview;
        };
        self.room = room;
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        if let Some(kind) = image {
            preview.image = Some(format!(
                "data:image/{kind};base64,{}",
                STANDARD.encode(content)
            ));
        } else if shown == content.len() {
            preview.head = text(content);
        } else {
            let (end, start) = middle(content);
            let lines = memchr::memchr_iter(b'\n', &content[end..start]).count();
            preview.cut = Some(match (lines, size(start - end)) {
                (0 | 1, size) => size,
                (lines, size) => format!("{lines} lines ({size})"),
            });
            (preview.head, preview.tail) = (text(&content[..end]), text(&content[start..]));
        }
        preview
    }
}

/// Where the part that is left out begins and ends: between lines, unless one is too long for that.
fn middle(content: &[u8]) -> (usize, usize) {
    let end = TEXT / 4;
    let start = content.len() - TEXT / 4 * 3;
    let after_break = |at: &usize| content[at - 1] == b'\n';
    let starts_character = |at: &usize| content[*at] & 0xc0 != 0x80;
    let before = (end / 2..=end).rev();
    let after = start..start + TEXT / 4;
    (
        (before.clone().find(after_break))
            .or(before.clone().find(starts_character))
            .unwrap_or(end),
        (after.clone().find(after_break))
            .or(after.clone().find(starts_character))
            .unwrap_or(start),
    )
}

fn image_type(content: &[u8]) -> Option<&'static str> {
    match content {
        [0x89, b'P', b'N', b'G', ..] => Some("png"),
        [0xff, 0xd8, 0xff, ..] => Some("jpeg"),
        _ => None,
    }
}

fn size(bytes: usize) -> String {
    indicatif::BinaryBytes(bytes as u64).to_string()
}
