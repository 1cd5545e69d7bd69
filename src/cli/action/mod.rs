//! What action.yml runs: one request, made from the action's inputs, and then the step's outputs
//! and the job summary.

mod entry;
mod gate;
mod planning;
mod results;
mod shared_inputs;
mod upload;

pub use entry::{ROLE, serve};
