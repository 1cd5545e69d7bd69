//! Spreads work over the cores.

use std::num::NonZeroUsize;
use std::thread::{self, ScopedJoinHandle};

use crate::support::error::Result;

const MOST_THREADS: usize = 4;

/// What `work` adds to a list for `items`, in order. A thread's share has at least `least` of them.
pub fn in_shares<I: Sync, O: Send>(
    items: &[I],
    least: usize,
    work: impl Fn(&[I], &mut Vec<O>) -> Result<()> + Sync,
) -> Result<Vec<O>> {
    let threads = thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let mut shares = items.chunks(items.len().div_ceil(threads.min(MOST_THREADS)).max(least));
    let run = |share: &[I], room| {
        let mut made = Vec::with_capacity(room);
        work(share, &mut made).map(|()| made)
    };
    thread::scope(|scope| {
        let first = shares.next().unwrap_or_default();
        let others: Vec<_> = shares
            .map(|share| scope.spawn(|| run(share, share.len())))
            .collect();
        let mut all = run(first, items.len())?;
        for other in others {
            all.append(&mut joined(other)?);
        }
        Ok(all)
    })
}

/// What a thread gave. Its panic becomes this one's.
pub fn joined<T>(thread: ScopedJoinHandle<T>) -> T {
    thread
        .join()
        .unwrap_or_else(|bug| std::panic::resume_unwind(bug))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::error::Error;

    #[test]
    fn the_order_is_kept_and_one_error_fails_all() {
        for count in [0, 1, 9, 100] {
            let items = Vec::from_iter(0..count);
            let copied = in_shares(&items, 2, |share, made| {
                made.extend_from_slice(share);
                Ok(())
            });
            assert_eq!(copied.unwrap(), items);
            let failed = in_shares(&items, 2, |share, _: &mut Vec<()>| {
                if share.contains(&(count - 1)) {
                    Err(Error::usage("the last"))
                } else {
                    Ok(())
                }
            });
            assert_eq!(failed.is_err(), count > 0);
        }
    }
}
