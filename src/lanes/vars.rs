//! The values of the top-level `[vars]`.

use crate::config::{Config, Form, Source, expression, first_match};
use crate::support::error::Result;

/// Gives a file of the repository, if there is one at this path.
pub type Read<'a> = &'a dyn Fn(&str) -> Result<Option<Vec<u8>>>;

/// `name` is one of the config's.
pub fn var(config: &Config, source: &Source, name: &str, read: Read) -> Result<String> {
    let part = match &config.vars[name] {
        Form::Short(value) => return Ok(value.0.clone()),
        Form::Long(part) => part,
    };
    let place = source.at(&["vars", name]);
    let content = read(part.file.trim_start_matches("./"))?.ok_or_else(|| {
        let absent = format!("the repository has no file {}", part.file);
        place
            .error(absent)
            .remedy("give its path from the repository's root")
    })?;
    let content = content
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(&content);
    let pattern = place.accepts(expression(&part.matches))?;
    first_match(&pattern, content).ok_or_else(|| {
        let unmatched = format!("nothing in {} matches", part.file);
        place.error(unmatched).remedy("correct `matches`")
    })
}
