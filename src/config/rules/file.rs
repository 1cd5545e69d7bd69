//! Parses a config, and holds each of its sections against the rules.

use super::{gate, judge, record, secrets, target, tool, trust, workflow};
use crate::config::{Config, ConfigSource, ShortOrLong, compile_regex};
use crate::redact::Pattern;
use crate::support::error::Result;

impl ConfigSource {
    /// Reads the text as a config that keeps every rule, or reports its first mistake.
    pub fn parse(&self) -> Result<Config> {
        let config = self.deserialize()?;
        check_sections(&config, self)?;
        Ok(config)
    }
}

fn check_sections(config: &Config, source: &ConfigSource) -> Result<()> {
    source.place(&[]).ensure(
        !config.gates.is_empty(),
        "no gate is declared",
        "add one, such as `[gates.unit]` with `run = \"make test\"` on the next line",
    )?;
    for (name, value) in &config.vars {
        if let ShortOrLong::Long(part) = value {
            let place = source.place(&["vars", name, "matches"]);
            place.check(compile_regex(&part.matches))?;
        }
    }
    for (name, options) in &config.secrets {
        secrets::check(options, &source.place(&["secrets", name]))?;
    }
    for (name, definition) in &config.tools {
        tool::check(name, definition, &source.place(&["tools", name]))?;
    }
    for (name, pattern) in &config.redact.patterns {
        let place = source.place(&["redact", "patterns", name]);
        place.check(Pattern::new(name, pattern))?;
    }
    workflow::check(config, &source.place(&["workflow"]))?;
    if let Some(options) = &config.judge {
        judge::check(options, &source.place(&["judge"]))?;
    }
    gate::check_all(config, &source.place(&["gates"]))?;
    for (index, change) in config.overrides.iter().enumerate() {
        gate::check_override(change, config, &source.place(&["overrides"]).item(index))?;
    }
    for (index, declared) in config.targets.iter().enumerate() {
        target::check(declared, config, &source.place(&["targets"]).item(index))?;
    }
    trust::check(&config.trust, &source.place(&["trust"]))?;
    record::check(&config.record, &source.place(&["record"]))
}
