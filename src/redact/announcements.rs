//! Reads the lines with which a step asks GitHub Actions to hide a value.

use memchr::memmem;

use super::secret::Secret;

const COMMAND: &[u8] = b"::add-mask::";
/// The name in the masks of such values.
pub const ANNOUNCED: &str = "add-mask";
/// Of a longer line, only the start is read.
const LONGEST_LINE: usize = 1 << 20;

/// Finds the announced values in output that arrives in pieces.
#[derive(Default)]
pub struct Announcements {
    unfinished_line: Vec<u8>,
}

impl Announcements {
    /// The values in the lines that these bytes finish.
    pub fn read(&mut self, bytes: &[u8]) -> Vec<Secret> {
        let mut secrets = Vec::new();
        let mut rest = bytes;
        if let Some(first) = memchr::memchr2(b'\n', b'\r', bytes)
            && let Some(last) = memchr::memrchr2(b'\n', b'\r', bytes)
        {
            self.unfinished_line.extend_from_slice(&bytes[..first]);
            secrets.extend(announced_in(&std::mem::take(&mut self.unfinished_line)));
            if memmem::find(&bytes[first..last], COMMAND).is_some() {
                let lines = bytes[first..last].split(|byte| matches!(byte, b'\n' | b'\r'));
                secrets.extend(lines.filter_map(announced_in));
            }
            rest = &bytes[last + 1..];
        }
        let room = LONGEST_LINE - self.unfinished_line.len();
        self.unfinished_line
            .extend_from_slice(&rest[..rest.len().min(room)]);
        secrets
    }
}

/// As on GitHub, the command must begin its line. So a script's source, as in
/// `echo "::add-mask::$token"`, announces nothing.
fn announced_in(line: &[u8]) -> Option<Secret> {
    let value = line.trim_ascii().strip_prefix(COMMAND)?;
    Some(Secret::new(ANNOUNCED, value.to_vec()))
}
