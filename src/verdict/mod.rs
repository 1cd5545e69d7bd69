//! Decides whether a commit may be tagged, which lanes still have to run, and what a seal holds.

mod advice;
mod assessment;
mod audit;
mod baseline;
mod changes;
mod contradictions;
mod cost;
mod decision;
mod disclosures;
mod due;
mod evidence;
mod explain;
mod forecast;
mod lane_verdict;
mod later;
mod own_line;
mod pending;
mod policy;
mod readiness;
mod release_zip;
mod rules;
mod scope;
mod sealed_records;
mod sealing;
mod select;
#[cfg(test)]
mod tests;
mod versions;
mod weakened;
mod workflow_context;

pub use advice::waiver_advice;
pub use audit::{Audit, AuditOutcome};
pub use baseline::baseline;
pub use decision::Verdict;
pub use evidence::{Evidence, WaitingPlace};
pub use forecast::{last_spends, spend_histories};
pub use lane_verdict::{LaneVerdict, NewerResult};
pub use later::SealedRelease;
pub use readiness::Doubt;
pub use release_zip::ReleaseZip;
pub use scope::Scope;
pub use sealed_records::records_named_by;
pub use sealing::{PreparedSeal, SealOptions};
pub use select::{SelectOptions, select};
pub use versions::{CurrentVersion, ToolVersions};
pub use workflow_context::WorkflowContext;
