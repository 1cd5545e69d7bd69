//! pretag runs manual release gates with secret credentials, keeps redacted evidence, and says
//! whether a commit may be tagged.
//!
//! The command line is the interface: this library exposes only its entry point.
#![cfg(unix)]

mod check;
mod cli;
mod config;
mod console;
mod cut;
mod environment;
mod error;
mod files;
mod git;
mod github;
mod helper;
mod http;
mod jq;
mod judge;
mod markdown;
mod plan;
mod receipt;
mod record;
mod redact;
mod report;
mod run;
mod targets;
mod template;
mod workflow;

pub use cli::main;
