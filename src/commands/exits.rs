//! The exit code of a command that went on after some errors.

use crate::support::error::{Error, Exit};

/// The highest exit code among the errors, if there are any.
pub fn worst_exit(errors: &[Error]) -> Option<Exit> {
    errors
        .iter()
        .map(Error::exit)
        .max_by_key(|exit| exit.code())
}
