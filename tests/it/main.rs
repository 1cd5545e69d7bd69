//! Every test here drives the real binary, real git and loopback servers.

mod action;
mod attest;
mod bot_pr;
mod check;
mod config;
mod dispatch;
mod docs;
mod doctor;
mod examples;
mod judge;
mod model;
mod plan;
mod records;
mod redaction;
mod relay;
mod released;
mod releases;
mod report;
mod run;
mod standin;
mod structure;
mod support;
mod targets;
mod terminal;
mod trust;
mod workflow;
