//! Writes to stderr on a thread of its own, so that a slow reader holds up no step.

use std::io::{self, Write};
use std::sync::OnceLock;
use std::sync::mpsc::{self, Sender};

use indicatif::MultiProgress;

/// Work for the writer thread. It is given the progress bars that are showing.
type StderrTask = Box<dyn FnOnce(&MultiProgress) + Send>;

/// The queue needs no bound, because `Echo` limits how much of each stream is shown.
static QUEUE: OnceLock<Sender<StderrTask>> = OnceLock::new();

/// Runs `task` on the writer thread, after all earlier tasks.
pub fn enqueue(task: impl FnOnce(&MultiProgress) + Send + 'static) {
    let queue = QUEUE.get_or_init(start_writer);
    if let Err(mpsc::SendError(task)) = queue.send(Box::new(task)) {
        task(&MultiProgress::new());
    }
}

fn start_writer() -> Sender<StderrTask> {
    let (queue, tasks) = mpsc::channel::<StderrTask>();
    // If the thread cannot start, the channel closes and `enqueue` runs each task itself.
    let _ = std::thread::Builder::new().spawn(move || {
        let bars = MultiProgress::new();
        for task in tasks {
            task(&bars);
        }
    });
    queue
}

pub fn write(bytes: Vec<u8>) {
    enqueue(move |bars| {
        // A closed stderr must not cost a running gate its receipt.
        let _ = bars.suspend(|| io::stderr().write_all(&bytes));
    });
}

/// Waits until all that was queued for stderr has been written.
pub fn flush() {
    if QUEUE.get().is_none() {
        return;
    }
    // The receiver wakes when the writer thread reaches this task and drops the sender.
    let (sender, receiver) = mpsc::channel::<()>();
    enqueue(move |_| drop(sender));
    let _ = receiver.recv();
}
