//! The rules for the config as it is written. `lanes::rules` has those that need the lanes.

mod condition;
mod file;
mod gate;
mod judge;
mod record;
mod secrets;
mod step;
mod target;
mod tool;
mod trust;
mod workflow;
