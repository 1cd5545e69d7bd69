//! Picks what the page shows of a receipt's file.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;

/// The element that the style sheet puts a line's number in, where copying leaves it out.
pub const LINE_NUMBER: &str = "<i></i>";
/// The most bytes to show of one text file.
const TEXT_BYTES: usize = 128 << 10;
/// A longer text gets this much of its start shown, and the rest of [`TEXT_BYTES`] from its end.
const HEAD_BYTES: usize = TEXT_BYTES / 4;
const TAIL_BYTES: usize = TEXT_BYTES - HEAD_BYTES;
/// The largest image to show.
const IMAGE_BYTES: usize = 1 << 20;
/// The most bytes to show of all files together, so that a browser can still open the page.
const PAGE_BYTES: usize = 16 << 20;
/// A file is taken to be binary if it has a NUL among this many first bytes.
const SNIFFED_BYTES: usize = 1024;

/// A file's text or image, or the reason why the page has neither.
#[derive(Serialize, Default)]
pub struct Preview {
    /// The size of the whole file.
    size: String,
    /// The whole text, or its start if it is cut.
    head: String,
    /// How much is left out between `head` and `tail`.
    cut: Option<String>,
    tail: String,
    /// The number of the line in which `tail` starts.
    tail_line: usize,
    /// The image as a `data:` address.
    image: Option<String>,
    /// Why there is nothing to see.
    absent: Option<&'static str>,
}

/// The room that one page has left for previews.
pub struct PreviewBudget {
    bytes_left: usize,
}

impl PreviewBudget {
    pub fn new() -> Self {
        Self {
            bytes_left: PAGE_BYTES,
        }
    }

    /// Previews a file, and takes the room for that from the budget.
    pub fn preview(&mut self, content: &[u8]) -> Preview {
        let mut preview = Preview {
            size: format_size(content.len()),
            ..Preview::default()
        };
        let image_type = showable_image_type(content);
        let shown_bytes = match image_type {
            Some(_) => content.len(),
            None => content.len().min(TEXT_BYTES),
        };
        if image_type.is_none() && is_binary(content) {
            preview.absent = Some("Not text.");
            return preview;
        }
        if shown_bytes > self.bytes_left {
            preview.absent = Some("This page is full.");
            return preview;
        }
        self.bytes_left -= shown_bytes;

        if let Some(image_type) = image_type {
            preview.image = Some(format!(
                "data:image/{image_type};base64,{}",
                STANDARD.encode(content)
            ));
        } else if content.len() <= TEXT_BYTES {
            preview.head = String::from_utf8_lossy(content).into_owned();
        } else {
            // Each cut moves towards its end of the file, so that it can only shorten what is shown.
            let head_end =
                cut_point(content, (HEAD_BYTES / 2..=HEAD_BYTES).rev()).unwrap_or(HEAD_BYTES);
            let earliest_tail = content.len() - TAIL_BYTES;
            let tail_start = cut_point(content, earliest_tail..earliest_tail + TAIL_BYTES / 3)
                .unwrap_or(earliest_tail);
            preview.head = String::from_utf8_lossy(&content[..head_end]).into_owned();
            preview.cut = Some(describe_cut(&content[head_end..tail_start]));
            preview.tail_line = count_lines(&content[..tail_start]) + 1;
            preview.tail = String::from_utf8_lossy(&content[tail_start..]).into_owned();
        }
        let lines = count_lines(preview.head.as_bytes()) + count_lines(preview.tail.as_bytes());
        self.bytes_left = self.bytes_left.saturating_sub(lines * LINE_NUMBER.len());
        preview
    }
}

/// The first of these offsets that starts a line, or else the first that starts a character.
fn cut_point(content: &[u8], mut offsets: impl Iterator<Item = usize> + Clone) -> Option<usize> {
    let line_start = offsets.clone().find(|&offset| content[offset - 1] == b'\n');
    line_start.or_else(|| offsets.find(|&offset| !is_utf8_continuation(content[offset])))
}

fn is_utf8_continuation(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}

fn count_lines(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count()
}

fn describe_cut(left_out: &[u8]) -> String {
    let size = format_size(left_out.len());
    let lines = count_lines(left_out);
    if lines > 1 {
        format!("{lines} lines ({size})")
    } else {
        size
    }
}

fn showable_image_type(content: &[u8]) -> Option<&'static str> {
    if content.len() > IMAGE_BYTES {
        return None;
    }
    match content {
        [0x89, b'P', b'N', b'G', ..] => Some("png"),
        [0xff, 0xd8, 0xff, ..] => Some("jpeg"),
        _ => None,
    }
}

fn is_binary(content: &[u8]) -> bool {
    content.iter().take(SNIFFED_BYTES).any(|&byte| byte == 0)
}

fn format_size(bytes: usize) -> String {
    indicatif::BinaryBytes(bytes as u64).to_string()
}
