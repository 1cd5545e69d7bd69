//! Whether a commit may be tagged.

mod advice;
mod audit;
mod briefing;
mod disclosures;
mod evidence;
mod explain;
mod forecast;
mod lag;
mod outline;
mod policy;
mod report;
pub mod sealing;
mod select;
mod weakened;
mod zipped;

pub use audit::{Audit, Rederived, as_sealed};
pub use briefing::WorkflowContext;
pub use evidence::{Evidence, Waiting};
pub use forecast::last_spends;
pub use policy::Scope;
pub use report::Report;
pub use select::select;
pub use weakened::baseline;
pub use zipped::Zipped;
