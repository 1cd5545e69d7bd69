//! Decides which files the commands of a lane with `sandbox` may read and write.

mod git_logins;
mod lane_sandbox;
mod openings;
mod programs;

pub use lane_sandbox::Sandbox;
