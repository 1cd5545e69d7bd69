//! Unit tests of the verdict's decisions, which need no repository.

mod disclosures;
mod histories;
mod policy;
mod readiness;
mod rules;
mod samples;
