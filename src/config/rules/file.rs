//! Parses a config, and holds each of its sections against the rules.

use super::{gate, judge, record, secrets, target, trust, workflow};
use crate::config::{
    Config, ConfigPlace, ConfigSource, RANGE_REMEDY, ShortOrLong, Tool, compile_regex, is_range,
};
use crate::redact::Pattern;
use crate::support::error::Result;
use crate::support::template::is_template;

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
    for (name, tool) in &config.tools {
        check_tool(tool, &source.place(&["tools", name]))?;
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

fn check_tool(tool: &Tool, place: &ConfigPlace) -> Result<()> {
    let track = place.key("track", tool.track.is_some());
    place.key("latest", tool.latest.is_some()).needs(track)?;
    if let Some(range) = &tool.require {
        // A template is checked later, once each lane has filled it in.
        place.child("require").ensure(
            is_template(range) || is_range(range),
            "this is not a version range",
            RANGE_REMEDY,
        )?;
    }
    if let Some(pattern) = &tool.matches {
        place.child("matches").check(compile_regex(pattern))?;
    }
    Ok(())
}
