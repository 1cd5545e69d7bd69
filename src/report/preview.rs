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
            preview.absent = Some("Not text. The file is in the receipt.");
            return preview;
        }
        let Some(room) = self.room.checked_sub(shown) else {
            preview.absent = Some("This page is full. The file is in the receipt.");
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
            preview.head = text(&content[..TEXT / 4]);
            preview.cut = Some(size(content.len() - TEXT));
            preview.tail = text(&content[content.len() - TEXT / 4 * 3..]);
        }
        preview
    }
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
