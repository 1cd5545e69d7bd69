//! Expands gates into lanes, and selects and orders them.

mod assignments;
mod env_names;
mod expand;
mod inheritance;
mod job;
mod job_templates;
mod lane;
mod load;
mod needs;
mod older_runbook;
mod plan;
mod planning_templates;
mod produced;
mod project_vars;
mod rules;
mod runbook;
mod script_variables;
mod secret_files;
mod select;
mod system;
mod template_names;

pub use assignments::Assignments;
pub use env_names::{env_name, is_runner_private};
pub use inheritance::{inherited_environment, is_credential};
pub use job::{JOB_VARIABLE, JobKeys, expressions_in};
pub use lane::Lane;
pub use needs::in_order;
pub use plan::{Need, Plan, PlanRequest, PlannedLane, UntestedVersion};
pub use produced::{PRODUCED_GIB_LIMIT, ProducedFile, needs_variable};
pub use project_vars::read_project_var;
pub use rules::check_templates;
pub use runbook::Runbook;
pub use secret_files::read_secret_file;
pub use template_names::checked_variable_names;
