//! Reads the action's inputs. They reach pretag as `PRETAG_INPUT_…` variables, never as shell text.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use crate::config::Amount;
use crate::support::error::{Error, ErrorContext, Remedy, Result};

const VARIABLE_PREFIX: &str = "PRETAG_INPUT_";

/// The inputs that are not empty. Reading one removes it, so that [`Self::finish`] can refuse
/// those that the command had no use for.
pub struct ActionInputs(BTreeMap<String, String>);

impl ActionInputs {
    pub fn from_env() -> Self {
        let mut inputs = BTreeMap::new();
        for (variable, value) in std::env::vars_os() {
            let Some(name) = variable
                .to_str()
                .and_then(|name| name.strip_prefix(VARIABLE_PREFIX))
            else {
                continue;
            };
            let value = value.to_string_lossy().trim().to_owned();
            if !value.is_empty() {
                inputs.insert(name.to_lowercase().replace('_', "-"), value);
            }
        }
        Self(inputs)
    }

    pub fn text(&mut self, name: &str) -> Option<String> {
        self.0.remove(name)
    }

    /// Takes `true` or `false`. Any other text is a mistake, and must not be taken for a yes.
    pub fn flag(&mut self, name: &str) -> Result<bool> {
        let value = self.choice(name, "false", &[("true", true)])?;
        Ok(value.unwrap_or(false))
    }

    /// Takes one of the words in `choices`, and returns its value. An input that is empty or says
    /// `off_word` gives `None`.
    pub fn choice<T: Copy>(
        &mut self,
        name: &str,
        off_word: &str,
        choices: &[(&str, T)],
    ) -> Result<Option<T>> {
        let Some(given) = self.text(name) else {
            return Ok(None);
        };
        if given.eq_ignore_ascii_case(off_word) {
            return Ok(None);
        }
        for (word, value) in choices {
            if given.eq_ignore_ascii_case(word) {
                return Ok(Some(*value));
            }
        }
        let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
        Err(Error::usage(format!("the input {name} is `{given}`"))
            .remedy(format!("write {} or {off_word}", words.join(", "))))
    }

    /// Takes a list that is split at spaces and line ends, except in quotes. Nothing is expanded.
    pub fn words(&mut self, name: &str) -> Result<Vec<String>> {
        let Some(text) = self.text(name) else {
            return Ok(Vec::new());
        };
        let remedy =
            "separate its items by spaces, and quote one that holds a space, a quote or `#`";
        let words = shell_words::split(&text.replace("\r\n", "\n"))
            .or_usage(|| format!("the input {name}"))
            .remedy(remedy)?;
        // An empty list is refused, because an empty list of lanes would select all of them.
        if words.is_empty() {
            let error = Error::usage(format!("the input {name} holds only a comment"));
            return Err(error.remedy(remedy));
        }
        Ok(words)
    }

    pub fn count(&mut self, name: &str) -> Result<Option<NonZeroUsize>> {
        let Some(given) = self.text(name) else {
            return Ok(None);
        };
        let count = given
            .parse()
            .or_usage(|| format!("the input {name} is `{given}`"))
            .remedy("write a whole number above 0")?;
        Ok(Some(count))
    }

    pub fn amount(&mut self, name: &str) -> Result<Option<Amount>> {
        let Some(given) = self.text(name) else {
            return Ok(None);
        };
        match given.parse() {
            Ok(amount) => Ok(Some(amount)),
            Err(cause) => Err(Error::usage(cause).at(format!("the input {name}"))),
        }
    }

    /// Refuses any input that `command` has not taken, except a flag that is off.
    pub fn finish(self, command: &str) -> Result<()> {
        let Some((name, _)) = self.0.iter().find(|(_, value)| *value != "false") else {
            return Ok(());
        };
        let version = env!("CARGO_PKG_VERSION");
        Err(
            Error::usage(format!("{command} has no use for the input {name}"))
                .remedy(format!("remove it, or use a newer pretag than {version}")),
        )
    }
}
