//! Runs lanes and turns what happened into receipts.
//!
//! One lane passes through these files, in this order:
//!
//! 1. [`session`] prepares what all lanes of a command share, before anything is spent.
//! 2. [`scheduler`] starts the lane on a thread once its needs are decided and there is room.
//! 3. [`lane`] checks that the lane can run here, starts its [`journaling`], has its trials run, and writes its receipt.
//! 4. [`trials`] repeats the lane as often as the config asks, and joins the results into one.
//! 5. [`single_trial`] decides what comes next in one trial: a probe, a step or the checklist.
//! 6. [`runner`] carries out each step, and [`wind_down`] stops whatever is left at the end.
//! 7. [`step`] holds what one step did, and checks it against the config.
//! 8. [`launcher`] gives every command its folders, environment and secrets, or through [`relaying`] their stand-ins.
//! 9. [`result`] gathers what happened in the trial, and hands it to the publisher.
//! 10. [`publisher`] fills the receipt, redacting or withholding each piece as [`visibility`] says.
//!
//! Everything is raw until it reaches the publisher. That happens only when the trial has ended,
//! because a capture or a refreshed login can reveal a secret late.
//!
//! A [`problem::Problem`] says why a lane did not pass, and ends up in its receipt. An `Error`
//! means that pretag could not write a receipt at all.

mod agent_event;
mod attested;
mod bash;
mod blocked_patterns;
mod budget;
mod call_diagnosis;
mod call_reporter;
mod call_window;
mod capture;
mod charges;
mod collect;
mod credentials;
mod diagnosis;
mod dialog;
mod environment;
mod failed_files;
mod install;
mod journaling;
mod lane;
mod lane_paths;
mod last_error;
mod launcher;
mod login_file;
mod login_saver;
mod login_watcher;
mod logins;
mod machine;
mod needed_files;
mod output_lines;
mod prepare;
mod probe;
mod problem;
mod produce;
mod progress;
mod publisher;
mod pwsh;
mod relaying;
mod result;
mod rotation;
mod rubric;
mod runner;
mod sandbox;
mod scheduler;
mod secret_capture;
mod session;
mod shared_globs;
mod single_trial;
mod slug;
mod spending;
mod step;
mod terminal;
mod tested;
mod text_filter;
mod tool_cache;
mod tool_command;
mod tools;
mod trials;
mod uncommitted_records;
mod unheard;
mod upstream;
mod variables;
mod visibility;
mod wind_down;
mod workspace;

pub use attested::{ChecklistAnswer, Interviewer, RawAttestation};
pub use lane::{FinishedLane, Performer};
pub use scheduler::run_plan;
pub use session::{Session, SessionOptions};
pub use upstream::UpstreamVersions;
