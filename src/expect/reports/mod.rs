//! Reads test reports. A test counts as passed only if its report positively says so.

mod case;
mod detect;
mod junit;
mod tap;

pub use case::{Case, Report, Status};
pub use detect::read;
