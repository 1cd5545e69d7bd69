//! Scans a long text in shares that fit the processor's cache, on all its cores.

use std::ops::Range;
use std::panic::resume_unwind;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use super::findings::{CONTEXT, Findings, LONG_REACH};

const SHARE: usize = 224 << 10;

static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

/// Gives what `scan` would find in the whole text, in no order and some of it twice.
pub fn scan_in_shares(text: &[u8], scan: impl Fn(&[u8]) -> Findings + Sync) -> Findings {
    let count = text.len().div_ceil(SHARE);
    if count < 2 {
        return scan(text);
    }
    let next = AtomicUsize::new(0);
    let work = || {
        let mut findings = Findings::default();
        loop {
            let number = next.fetch_add(1, Ordering::Relaxed);
            if number >= count {
                return findings;
            }
            let share = text.len() * number / count..text.len() * (number + 1) / count;
            findings.append(scan_share(text, share, &scan));
        }
    };
    thread::scope(|scope| {
        // If the system has no thread to spare, this one does all the work.
        let helpers: Vec<_> = (1..count.min(*CORES))
            .filter_map(|_| thread::Builder::new().spawn_scoped(scope, work).ok())
            .collect();
        let mut findings = work();
        for helper in helpers {
            findings.append(helper.join().unwrap_or_else(|panic| resume_unwind(panic)));
        }
        findings
    })
}

fn scan_share(text: &[u8], share: Range<usize>, scan: &impl Fn(&[u8]) -> Findings) -> Findings {
    let start = share.start.saturating_sub(CONTEXT);
    let mut end = text.len().min(share.end + CONTEXT);
    let mut findings = scan(&text[start..end]).shifted(start);
    let is_cut = findings
        .first_unfinished(share.start, end)
        .is_some_and(|start| start < share.end)
        || findings
            .spans
            .iter()
            .any(|span| span.range.start < share.end && span.range.end == end);
    if is_cut && end < text.len() {
        end = text.len().min(share.end + LONG_REACH);
        findings = scan(&text[start..end]).shifted(start);
    }
    // What starts in the context may only look like a match because the text was cut.
    findings
        .spans
        .retain(|span| span.range.start < share.end && span.range.end > share.start);
    if end < text.len() {
        findings.unfinished.clear();
    }
    findings
}
