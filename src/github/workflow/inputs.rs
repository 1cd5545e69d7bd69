//! The action's inputs, which reach pretag as `PRETAG_INPUT_…` variables and never as shell text.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use crate::config::Amount;
use crate::support::error::{Cause, Error, Remedy, Result};

const PREFIX: &str = "PRETAG_INPUT_";

/// Each input is taken once, so that those left over can be refused.
pub struct Inputs(BTreeMap<String, String>);

impl Inputs {
    pub fn from_env() -> Self {
        let given = std::env::vars_os().filter_map(|(name, value)| {
            let name = name.to_str()?.strip_prefix(PREFIX)?;
            let value = value.to_string_lossy().trim().to_owned();
            (!value.is_empty()).then(|| (name.to_lowercase().replace('_', "-"), value))
        });
        Self(given.collect())
    }

    pub fn text(&mut self, name: &str) -> Option<String> {
        self.0.remove(name)
    }

    /// Inputs are strings, so anything but the two words is a mistake, not a yes.
    pub fn flag(&mut self, name: &str) -> Result<bool> {
        Ok(self.choice(name, "false", &[("true", ())])?.is_some())
    }

    /// The value that goes with one of `words`; `None` when the input is empty or says `off`.
    pub fn choice<T: Copy>(
        &mut self,
        name: &str,
        off: &str,
        words: &[(&str, T)],
    ) -> Result<Option<T>> {
        let Some(given) = self
            .text(name)
            .filter(|given| !given.eq_ignore_ascii_case(off))
        else {
            return Ok(None);
        };
        let word = words
            .iter()
            .find(|(word, _)| given.eq_ignore_ascii_case(word));
        word.map(|(_, value)| Some(*value)).ok_or_else(|| {
            Error::usage(format!("the input {name} is `{given}`")).remedy(format!(
                "write {} or {off}",
                words
                    .iter()
                    .map(|(word, _)| *word)
                    .collect::<Vec<_>>()
                    .join(", ")
            ))
        })
    }

    /// Split at spaces and line ends, except inside quotes. Nothing is expanded.
    pub fn words(&mut self, name: &str) -> Result<Vec<String>> {
        let Some(text) = self.text(name) else {
            return Ok(Vec::new());
        };
        let remedy =
            "separate its items by spaces, and quote one that holds a space, a quote or `#`";
        let words = shell_words::split(&text.replace("\r\n", "\n"));
        let words = words
            .or_usage(|| format!("the input {name}"))
            .remedy(remedy)?;
        // No lanes would mean all lanes.
        if words.is_empty() {
            return Err(
                Error::usage(format!("the input {name} holds only a comment")).remedy(remedy),
            );
        }
        Ok(words)
    }

    pub fn count(&mut self, name: &str) -> Result<Option<NonZeroUsize>> {
        let parse = |given: String| {
            let number = given
                .parse()
                .or_usage(|| format!("the input {name} is `{given}`"));
            number.remedy("write a whole number above 0")
        };
        self.text(name).map(parse).transpose()
    }

    pub fn amount(&mut self, name: &str) -> Result<Option<Amount>> {
        let parse = |given: String| {
            given
                .parse()
                .map_err(|cause| Error::usage(cause).at(format!("the input {name}")))
        };
        self.text(name).map(parse).transpose()
    }

    /// Refuses an input that nothing has taken.
    pub fn finish(self, what: &str) -> Result<()> {
        match self.0.iter().find(|(_, value)| *value != "false") {
            Some((name, _)) => Err(
                Error::usage(format!("{what} has no use for the input {name}")).remedy(format!(
                    "remove it, or use a newer pretag than {}",
                    env!("CARGO_PKG_VERSION")
                )),
            ),
            None => Ok(()),
        }
    }
}
