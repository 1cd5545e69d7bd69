//! Gathers many finished texts in one file, so that a long lane does not run out of descriptors.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use super::content::Text;
use crate::support::files;

/// A larger text is rare, and cheaper to leave in its own file than to copy.
const LARGEST_COPIED_TEXT: u64 = 16 << 20;

/// One unnamed file that holds many texts.
pub struct TextStore {
    folder: PathBuf,
    /// The file is made when the first text is stored.
    file: Option<Arc<File>>,
}

impl TextStore {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, file: None }
    }

    /// Returns a copy of `text` that lives in this store, or `text` itself if it was not copied.
    pub fn absorb(&mut self, text: Text) -> Text {
        if text.len() > LARGEST_COPIED_TEXT {
            return text;
        }
        self.append(&text).unwrap_or(text)
    }

    fn append(&mut self, text: &Text) -> io::Result<Text> {
        let file = self.open()?;
        let start = file.metadata()?.len();
        files::write_at(&file, &text.read(0..text.len())?, start)?;
        Ok(Text::in_file_range(file, start..start + text.len()))
    }

    fn open(&mut self) -> io::Result<Arc<File>> {
        if let Some(file) = &self.file {
            return Ok(Arc::clone(file));
        }
        let file = Arc::new(files::create_unnamed(&self.folder)?);
        self.file = Some(Arc::clone(&file));
        Ok(file)
    }
}
