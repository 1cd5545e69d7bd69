//! pretag runs manual release gates with secret credentials, keeps redacted evidence, and says
//! whether a commit may be tagged.
//!
//! The command line is the interface: this library exposes only its entry point.

mod cli;
mod commands;
mod config;
mod evidence;
mod expect;
mod fingerprint;
mod github;
mod init;
mod lanes;
mod redact;
mod regions;
mod relay;
mod report;
mod run;
mod site;
mod support;
mod sys;
mod targets;
mod upstream;
mod verdict;

pub use cli::main;
