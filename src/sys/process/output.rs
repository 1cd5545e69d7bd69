//! Copies a process's output to a file as it comes, and echoes it redacted.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::stop::Stop;
use super::system;
use crate::support::echo::Echo;
use crate::support::files;
use crate::support::text::{Text, TextStore};

/// When one stream grows past this size, its step is stopped before it fills the disk.
const SIZE_LIMIT: u64 = 16 << 30;
/// The most bytes that one drain takes. That is more than a pipe holds, so one drain gets all that
/// a finished process wrote.
const DRAIN_LIMIT: usize = 2 << 20;

/// Where a stream of output goes.
pub struct Sink {
    pub folder: PathBuf,
    /// With `--keep`, the start of the file's name. A file without a name cannot outlive pretag.
    pub name: Option<String>,
    pub echo: Option<Echo>,
}

impl Sink {
    fn create_file(&self) -> io::Result<File> {
        let Some(name) = &self.name else {
            return files::create_unnamed(&self.folder);
        };
        let named = tempfile::Builder::new()
            .prefix(name)
            .tempfile_in(&self.folder)?;
        let (file, _path) = named.keep()?;
        Ok(file)
    }
}

/// Collects one stream, such as stdout. A thread drains it until it ends or this value is dropped.
pub struct OutputCollector(Arc<Mutex<CollectedOutput>>);

impl OutputCollector {
    pub fn start(source: File, sink: Sink) -> io::Result<Self> {
        let source = Arc::new(source);
        let output = Arc::new(Mutex::new(CollectedOutput {
            source: Some(Arc::clone(&source)),
            sink,
            file: None,
            length: 0,
            moved_to_store: None,
            write_error: None,
        }));
        let weak_output = Arc::downgrade(&output);
        std::thread::Builder::new().spawn(move || {
            loop {
                system::wait_for_output(&source);
                let Some(output) = weak_output.upgrade() else {
                    break;
                };
                if lock_and_drain(&output).has_ended() {
                    break;
                }
            }
        })?;
        Ok(Self(output))
    }

    /// Returns everything that has been written so far.
    pub fn text(&self) -> Text {
        lock_and_drain(&self.0).text()
    }

    /// Moves the output into `store` and closes its own file, if the stream has ended.
    pub fn move_to_store(&self, store: &mut TextStore) {
        let mut output = lock_and_drain(&self.0);
        if output.has_ended() && output.file.is_some() {
            output.moved_to_store = Some(store.absorb(output.text()));
            output.file = None;
        }
    }

    /// Fails if some output could not be kept.
    pub fn check(&self) -> Result<(), Stop> {
        let output = lock_and_drain(&self.0);
        let Some(error) = &output.write_error else {
            return Ok(());
        };
        let cause = format!("cannot keep the output: {error}");
        match error.kind() {
            io::ErrorKind::FileTooLarge => Err(Stop::TooMuchOutput(cause)),
            _ => Err(Stop::Machine(cause)),
        }
    }
}

/// Drains first, so that the caller also sees what the thread has not yet picked up.
fn lock_and_drain(output: &Mutex<CollectedOutput>) -> MutexGuard<'_, CollectedOutput> {
    let mut output = output.lock().unwrap_or_else(PoisonError::into_inner);
    output.drain();
    output
}

struct CollectedOutput {
    /// The pipe or the terminal to read. It becomes `None` when the stream has ended.
    source: Option<Arc<File>>,
    sink: Sink,
    /// The file is made when the first output arrives.
    file: Option<Arc<File>>,
    length: u64,
    /// This takes the place of `file` once the output has been moved to a store.
    moved_to_store: Option<Text>,
    write_error: Option<io::Error>,
}

impl CollectedOutput {
    fn has_ended(&self) -> bool {
        self.source.is_none()
    }

    fn text(&self) -> Text {
        match &self.file {
            Some(file) => Text::in_file(Arc::clone(file), self.length),
            None => self.moved_to_store.clone().unwrap_or_default(),
        }
    }

    /// Takes the output that is waiting, without blocking.
    fn drain(&mut self) {
        let mut buffer = [0; 64 << 10];
        let mut drained = 0;
        while drained < DRAIN_LIMIT
            && let Some(source) = &self.source
        {
            match system::read_without_blocking(source, &mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                // A terminal reports its end as an error.
                Ok(0) | Err(_) => self.close(),
                Ok(count) => {
                    drained += count;
                    if let Err(error) = self.append(&buffer[..count]) {
                        self.write_error = Some(error);
                        self.close();
                    }
                }
            }
        }
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.length > SIZE_LIMIT {
            let message = format!("it went past the limit of {} GiB", SIZE_LIMIT >> 30);
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
        }
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(Arc::new(self.sink.create_file()?)),
        };
        files::write_at(file, bytes, self.length)?;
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
