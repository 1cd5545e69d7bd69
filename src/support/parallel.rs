//! Spreads work over the cores.

use std::num::NonZeroUsize;
use std::thread::{self, ScopedJoinHandle};

use crate::support::error::Result;

const MAX_THREADS: usize = 4;

/// Splits `items` into chunks of at least `min_chunk_size`, and calls `work` for each chunk on a
/// thread of its own. `work` pushes its results onto a list, and the lists are joined in order.
pub fn map_chunks<I: Sync, O: Send>(
    items: &[I],
    min_chunk_size: usize,
    work: impl Fn(&[I], &mut Vec<O>) -> Result<()> + Sync,
) -> Result<Vec<O>> {
    let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let threads = cores.min(MAX_THREADS);
    let mut chunks = items.chunks(items.len().div_ceil(threads).max(min_chunk_size));
    // The calling thread takes the first chunk, so a short list needs no other thread.
    let first_chunk = chunks.next().unwrap_or_default();
    thread::scope(|scope| {
        let mut workers = Vec::new();
        for chunk in chunks {
            workers.push(scope.spawn(|| -> Result<Vec<O>> {
                let mut results = Vec::with_capacity(chunk.len());
                work(chunk, &mut results)?;
                Ok(results)
            }));
        }
        let mut results = Vec::with_capacity(items.len());
        work(first_chunk, &mut results)?;
        for worker in workers {
            results.extend(join_or_panic(worker)?);
        }
        Ok(results)
    })
}

/// Waits for a thread and returns its result. If the thread panicked, this one panics too.
pub fn join_or_panic<T>(thread: ScopedJoinHandle<T>) -> T {
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::error::Error;

    #[test]
    fn the_order_is_kept_and_one_error_fails_all() {
        for count in [0, 1, 9, 100] {
            let items: Vec<_> = (0..count).collect();
            let copied = map_chunks(&items, 2, |chunk, results| {
                results.extend_from_slice(chunk);
                Ok(())
            });
            assert_eq!(copied.unwrap(), items);
            let failed = map_chunks(&items, 2, |chunk, _: &mut Vec<()>| {
                if chunk.contains(&(count - 1)) {
                    Err(Error::usage("the last"))
                } else {
                    Ok(())
                }
            });
            assert_eq!(failed.is_err(), count > 0);
        }
    }
}
