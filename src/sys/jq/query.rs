//! Hands a jq filter to a helper process, which bounds the filter's time and memory and has no
//! environment for it to read.

use std::io;
use std::process::Output;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::support::error::chain;
use crate::support::template::Variables;
use crate::sys::process::helper;

/// The argument that makes a copy of pretag act as the jq helper.
pub const ROLE: &str = "__jq";

pub(super) const TIME_LIMIT: Duration = Duration::from_secs(20);
pub(super) const MEMORY_LIMIT: u64 = 2 << 30;

/// A jq filter, with all that it needs apart from its input.
#[derive(Debug, Serialize, Deserialize)]
pub struct JqQuery {
    pub filter: String,
    /// The filter reads each of these as `$name`.
    pub variables: Variables,
    /// Whether the filter gets one array of all the input's values, instead of each in turn.
    pub slurp: bool,
}

impl JqQuery {
    /// Returns every output of the filter for `input`, which is JSON or JSON Lines. Empty input
    /// only checks that the filter compiles.
    pub fn run(&self, input: &[u8]) -> Result<Vec<Value>, String> {
        let output = self
            .ask_helper(input)
            .map_err(|error| format!("cannot run the filter: {}", chain(&error)))?;
        match output.status.code() {
            Some(0) => serde_json::Deserializer::from_slice(&output.stdout)
                .into_iter()
                .collect::<Result<_, _>>()
                .map_err(|error| format!("the filter's result is not JSON: {error}")),
            Some(1) => Err(String::from_utf8_lossy(&output.stdout).into_owned()),
            _ => Err(format!(
                "the filter went past its limit of {} s, {} GiB of memory or its stack",
                TIME_LIMIT.as_secs(),
                MEMORY_LIMIT >> 30
            )),
        }
    }

    fn ask_helper(&self, input: &[u8]) -> io::Result<Output> {
        let header = serde_json::to_string(self)?;
        helper::ask(ROLE, &[header.as_bytes(), b"\n", input])
    }
}
