//! Redacts all that a reader gives, on several threads. Each takes a piece through reading,
//! redacting and writing, so that the piece stays in one processor's cache.

use std::io::{self, Read};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::sync::{Arc, Mutex};
use std::thread;

use super::Redacted;
use super::stream::{RUN_UP, Stream, THREADS};

const PIECE: usize = 512 << 10;
/// Reading and writing take turns, so more threads would only wait.
const MOST_THREADS: usize = 8;

/// Why a filter ended before its input did.
pub enum Stopped<E> {
    Reading(io::Error),
    Writing(E),
}

/// The right to write, which passes from each piece to the next.
type Turn<W> = Box<(Stream, W)>;

struct Source<R, W> {
    reader: R,
    /// The end of what has been read.
    recent: Vec<u8>,
    /// Where the next piece gets its turn. `None` once the input has ended.
    turn: Option<Receiver<Turn<W>>>,
}

impl Stream {
    /// Redacts up to the end of the input. A read takes what is there, so nothing waits.
    pub fn filter<R, W, E>(self, reader: R, write: W) -> Result<(), Stopped<E>>
    where
        R: Read + Send + 'static,
        W: FnMut(&Redacted<Vec<u8>>) -> Result<(), E> + Send + 'static,
        E: Send + 'static,
    {
        let ((pass, turn), (end, ended)) = (mpsc::channel(), mpsc::channel());
        let source = Arc::new(Mutex::new(Source {
            reader,
            recent: Vec::new(),
            turn: Some(turn),
        }));
        let fresh = self.fresh();
        let _ = pass.send(Box::new((self, write)));
        for _ in 0..THREADS.min(MOST_THREADS) {
            let source = source.clone();
            let fresh = fresh.clone();
            let end = end.clone();
            // Not joined: it may wait for input that nobody wants any more.
            thread::spawn(move || {
                if let Some(result) =
                    catch_unwind(AssertUnwindSafe(|| work(&source, &fresh))).transpose()
                {
                    let _ = end.send(result);
                }
            });
        }
        drop(end);
        let result = ended
            .recv()
            .expect("the thread that has the last turn reports");
        result.unwrap_or_else(|panic| resume_unwind(panic))
    }
}

/// Gives `None` if another thread has ended the work.
fn work<R: Read, W, E>(
    source: &Mutex<Source<R, W>>,
    fresh: &Stream,
) -> Option<Result<(), Stopped<E>>>
where
    W: FnMut(&Redacted<Vec<u8>>) -> Result<(), E>,
{
    let mut buffer = vec![0; PIECE];
    loop {
        let (pass, next_turn) = mpsc::channel();
        let mut source = source.lock().ok()?;
        let turn = source.turn.take()?;
        let read = loop {
            match source.reader.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                read => break read,
            }
        };
        let own = &buffer[..*read.as_ref().unwrap_or(&0)];
        let recent = [
            last(&source.recent, RUN_UP.saturating_sub(own.len())),
            last(own, RUN_UP),
        ]
        .concat();
        let before = std::mem::replace(&mut source.recent, recent);
        source.turn = (!own.is_empty()).then_some(next_turn);
        drop(source);

        let (guess, mut turn) = match turn.try_recv() {
            Ok(turn) => (None, turn),
            Err(TryRecvError::Disconnected) => return None,
            Err(TryRecvError::Empty) => (
                (own.len() > RUN_UP).then(|| fresh.guess(&before, own)),
                turn.recv().ok()?,
            ),
        };
        let (stream, write) = &mut *turn;
        let output = match read {
            Err(error) => return Some(Err(Stopped::Reading(error))),
            Ok(0) => return Some(write(&stream.finish()).map_err(Stopped::Writing)),
            Ok(_) => stream.push_guessed(own, guess),
        };
        if let Err(error) = write(&output) {
            return Some(Err(Stopped::Writing(error)));
        }
        let _ = pass.send(turn);
    }
}

fn last(bytes: &[u8], count: usize) -> &[u8] {
    &bytes[bytes.len().saturating_sub(count)..]
}
