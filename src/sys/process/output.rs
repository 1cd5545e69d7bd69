//! Moves a process's output to a file as it comes, and echoes it redacted.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::system;
use crate::support::echo::Echo;
use crate::support::files;
use crate::support::text::{Text, TextStore};

/// For each stream. Past it the step is stopped, rather than fill the disk.
const SIZE_LIMIT: u64 = 16 << 30;
/// More than a pipe holds, so one drain gets all that a finished process wrote.
const DRAIN_LIMIT: usize = 2 << 20;

/// Where a stream goes.
pub struct Sink {
    pub folder: PathBuf,
    /// With `--keep`, the start of the file's name. Otherwise it has none, and so cannot outlive pretag.
    pub name: Option<String>,
    pub echo: Option<Echo>,
}

pub struct Output(Arc<Mutex<Spool>>);

struct Spool {
    source: Option<Arc<File>>,
    sink: Sink,
    file: Option<Arc<File>>,
    length: u64,
    /// In place of `file`, once the stream has been moved to a store.
    stored: Option<Text>,
    trouble: Option<io::Error>,
}

impl Output {
    pub fn start(source: File, sink: Sink) -> io::Result<Self> {
        let source = Arc::new(source);
        let spool = Spool {
            source: Some(Arc::clone(&source)),
            sink,
            file: None,
            length: 0,
            stored: None,
            trouble: None,
        };
        let spool = Arc::new(Mutex::new(spool));
        let shared = Arc::downgrade(&spool);
        std::thread::Builder::new().spawn(move || {
            loop {
                system::await_output(&source);
                if !shared.upgrade().is_some_and(|spool| lock(&spool).drain()) {
                    break;
                }
            }
        })?;
        Ok(Self(spool))
    }

    /// Everything written so far.
    pub fn text(&self) -> Text {
        let mut spool = lock(&self.0);
        spool.drain();
        spool.text()
    }

    /// Frees the stream's own file, if nothing can write to it any more.
    pub fn retire(&self, store: &mut TextStore) {
        let mut spool = lock(&self.0);
        if !spool.drain() && spool.file.is_some() {
            spool.stored = Some(store.take_in(spool.text()));
            spool.file = None;
        }
    }

    /// Why output has been lost, if it has.
    pub fn trouble(&self) -> Option<(io::ErrorKind, String)> {
        let spool = lock(&self.0);
        spool
            .trouble
            .as_ref()
            .map(|error| (error.kind(), error.to_string()))
    }
}

fn lock(spool: &Mutex<Spool>) -> MutexGuard<'_, Spool> {
    spool.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Spool {
    fn text(&self) -> Text {
        match &self.file {
            Some(file) => Text::in_file(Arc::clone(file), self.length),
            None => self.stored.clone().unwrap_or_default(),
        }
    }

    /// Takes what is waiting, and says whether more may come.
    fn drain(&mut self) -> bool {
        let mut buffer = [0; 64 << 10];
        let mut taken = 0;
        while let Some(source) = self.source.as_ref().filter(|_| taken < DRAIN_LIMIT) {
            match system::read_waiting(source, &mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                // A terminal reports its end as an error.
                Ok(0) | Err(_) => self.close(),
                Ok(count) => {
                    taken += count;
                    if let Err(error) = self.store(&buffer[..count]) {
                        self.trouble = Some(error);
                        self.close();
                    }
                }
            }
        }
        self.source.is_some()
    }

    fn store(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.length > SIZE_LIMIT {
            let message = format!("it went past the limit of {} GiB", SIZE_LIMIT >> 30);
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
        }
        let file = match (&self.file, &self.sink.name) {
            (Some(file), _) => Arc::clone(file),
            (None, None) => Arc::new(files::create_unnamed(&self.sink.folder)?),
            (None, Some(name)) => {
                let named = tempfile::Builder::new()
                    .prefix(name)
                    .tempfile_in(&self.sink.folder)?;
                Arc::new(named.keep()?.0)
            }
        };
        files::write_at(self.file.insert(file), bytes, self.length)?;
        self.length += bytes.len() as u64;
        if let Some(echo) = &mut self.sink.echo {
            echo.push(bytes);
        }
        Ok(())
    }

    fn close(&mut self) {
        self.source = None;
        if let Some(echo) = self.sink.echo.take() {
            echo.finish();
        }
    }
}
