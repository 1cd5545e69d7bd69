//! Runs pretag on GitHub Actions: generates the workflow, and passes data between its jobs.

pub mod artifact;
mod budget_shares;
mod download;
mod earlier_files;
mod handoff;
mod inputs;
mod job;
mod job_order;
pub mod job_outputs;
mod jobs;
mod leg;
mod matrices;
mod pins;
mod reference;
mod render;
mod requirements;
mod rules;
pub mod runner;
mod runner_labels;
mod status;
mod template;
mod warnings;
mod wiring;
mod yaml;

pub use download::receipts_of_run;
pub use earlier_files::fetch_produced_files;
pub use handoff::PlanHandoff;
pub use inputs::ActionInputs;
pub use jobs::WorkflowJobs;
pub use leg::Leg;
pub use matrices::{Matrices, matrices};
pub use reference::ActionReference;
pub use render::Workflow;
pub use requirements::{RequiredSecret, WorkflowRequirements, requirements};
pub use status::post_status;
