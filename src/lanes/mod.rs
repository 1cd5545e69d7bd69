//! Expands gates into lanes, and selects and orders them.

mod assignments;
mod expand;
mod inheritance;
mod job;
mod lane;
mod needs;
mod rules;
mod runbook;
mod schedule;
mod secret_files;
mod select;
mod system;
mod validate;
mod vars;

pub use assignments::Assignments;
pub use expand::known_names;
pub use inheritance::{inherited, is_credential};
pub use job::{JOB_VARIABLE, JobKeys, expressions_in};
pub use lane::{Lane, env_name};
pub use rules::{is_env_name, is_runner_private};
pub use runbook::Runbook;
pub use schedule::{Need, Plan, Planned, Request, UntestedVersion};
pub use secret_files::read_secret_file;
pub use validate::validate;
pub use vars::var;
