//! The exit code of a command that went on after some errors.

use crate::support::error::{Error, Exit};

/// The highest exit code among the errors, if there are any.
pub fn worst_exit(errors: &[Error]) -> Option<Exit> {
    errors
        .iter()
        .map(Error::exit)
        .max_by_key(|exit| exit.code())
}

/// The exit code of two runs together. A fail outranks a lane without a result, as within one run.
pub fn graver_exit(first: Exit, second: Exit) -> Exit {
    match (first, second) {
        (Exit::Failed, Exit::Incomplete) | (Exit::Incomplete, Exit::Failed) => Exit::Failed,
        _ => std::cmp::max_by_key(first, second, |exit| exit.code()),
    }
}
