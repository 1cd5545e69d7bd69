//! pretag on GitHub Actions: the generated workflow, and what passes between its jobs.

pub mod artifact;
mod demands;
mod download;
mod inputs;
mod jobs;
mod labels;
mod matrices;
mod pins;
mod reference;
mod render;
mod rules;
pub mod runner;
mod shares;
mod status;
mod terms;
mod yaml;

pub use demands::{Demands, NamedSecret, demands};
pub use download::receipts_of_run;
pub use inputs::Inputs;
pub use jobs::Jobs;
pub use matrices::matrices;
pub use reference::ActionReference;
pub use render::Workflow;
pub use status::post_status;
pub use terms::PlanHandoff;
