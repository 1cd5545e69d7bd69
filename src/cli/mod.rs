//! Turns flags or the action's inputs into a request for `commands`, and prints the result.
//!
//! Each command has one file, with its flags and its text.

mod action;
mod attest;
mod bisect;
mod check;
mod completions;
mod demo;
mod dispatch;
mod doctor;
mod entry;
mod init;
mod interview;
mod lane_summary;
mod output;
mod plan;
mod record;
mod redact;
mod retract;
mod run;
mod runtime;
mod schema;
mod seal;
mod selection;
mod show;
mod site;
mod verdict_flags;
mod verify;
mod workflow;

pub use entry::main;
