//! Finds the values of the top-level `[vars]`, which are written out or read from a file.

use crate::config::{Config, ConfigSource, ShortOrLong, compile_regex, first_match};
use crate::support::error::Result;
use crate::support::template::Variables;
use crate::support::text::decode;

/// Returns the content of a file of the repository, or `None` if there is none at that path.
pub type ReadFile<'a> = &'a dyn Fn(&str) -> Result<Option<Vec<u8>>>;

/// The value of one variable. `name` must be a key of the config's `[vars]`.
pub fn read_project_var(
    config: &Config,
    source: &ConfigSource,
    name: &str,
    read_file: ReadFile,
) -> Result<String> {
    let part = match &config.vars[name] {
        ShortOrLong::Short(value) => return Ok(value.0.clone()),
        ShortOrLong::Long(part) => part,
    };
    let place = source.place(&["vars", name]);
    let Some(content) = read_file(part.file.trim_start_matches("./"))? else {
        return Err(place
            .error(format!("the repository has no file {}", part.file))
            .remedy("give its path from the repository's root"));
    };
    let pattern = place.check(compile_regex(&part.matches))?;
    first_match(&pattern, decode(&content).as_bytes()).ok_or_else(|| {
        place
            .error(format!("nothing in {} matches", part.file))
            .remedy("correct `matches`")
    })
}

/// Reads each variable at most once, and only when a lane asks for it.
pub struct ProjectVarCache<'a> {
    config: &'a Config,
    source: &'a ConfigSource,
    read_file: ReadFile<'a>,
    values: Variables,
}

impl<'a> ProjectVarCache<'a> {
    pub fn new(config: &'a Config, source: &'a ConfigSource, read_file: ReadFile<'a>) -> Self {
        Self {
            config,
            source,
            read_file,
            values: Variables::new(),
        }
    }

    pub fn get(&mut self, name: &str) -> Result<String> {
        if let Some(value) = self.values.get(name) {
            return Ok(value.clone());
        }
        let value = read_project_var(self.config, self.source, name, self.read_file)?;
        self.values.insert(name.to_owned(), value.clone());
        Ok(value)
    }
}
