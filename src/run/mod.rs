//! Runs lanes and turns what happened into receipts.

mod attested;
mod blocked_patterns;
mod budget;
mod capture;
mod collect;
mod credentials;
mod failed_files;
mod lane;
mod launcher;
mod logins;
mod machine;
mod problem;
mod progress;
mod publisher;
mod pwsh;
mod result;
mod rotation;
mod rubric;
mod runner;
mod scheduler;
mod session;
mod spending;
mod step;
mod terminal;
mod tested;
mod tools;
mod trials;
mod upstream;
mod values;
mod visibility;
mod workspace;

pub use attested::{Answer, Attested, Person};
pub use lane::Performer;
pub use scheduler::run_plan;
pub use session::{Finished, Options, Session};
pub use upstream::Upstream;
