//! Runs lanes and turns what happened into receipts.

mod attempt;
mod capture;
mod collect;
mod evidence;
mod expect;
mod files;
mod inheritance;
mod lane;
mod limit;
mod problem;
mod process;
mod progress;
mod provenance;
mod rubric;
mod scheduler;
mod scribe;
mod session;
mod signals;
mod stage;
mod step;
mod terminal;
mod text;
mod tools;
mod workspace;

pub use inheritance::inherited;
pub use lane::{Person, Testimony};
pub use process::{hide_memory, keeper};
pub use scheduler::run_plan;
pub use session::{Finished, Options, Session};
