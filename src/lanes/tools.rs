//! What a lane's tools mean for it: which versions it supports, and which of them pretag chooses.

use super::env_names::env_name;
use super::lane::Lane;
use super::project_vars::ProjectVarCache;
use super::supported_range::SupportedRange;
use super::template_names::checked_variable_names;
use crate::config::{Config, ConfigSource, RANGE_REMEDY, ShortOrLong, Step, Tool};
use crate::support::error::Result;
use crate::support::template::{self, Variables};
use crate::support::version::{RangeSyntax, VersionRange};

/// Fills in the lane's `tracked_tools`, `chosen_tools` and `supported`.
pub fn resolve(
    lane: &mut Lane,
    config: &Config,
    source: &ConfigSource,
    project_vars: &mut ProjectVarCache,
) -> Result<()> {
    classify(lane, config);
    for name in lane.settings.tools.clone() {
        // An unknown tool is reported with the lane's other references.
        let Some(tool) = config.tools.get(&name) else {
            continue;
        };
        let Some(text) = &tool.supports else {
            continue;
        };
        // These values stay out of the lane's `project_vars`, so that no fingerprint covers them.
        let mut variables = lane.variables();
        let mut syntax = tool.range_syntax();
        for (var, definition) in &config.vars {
            if template::reads_field(text, "vars", var) {
                variables.insert(format!("vars.{var}"), project_vars.get(var)?);
                if let ShortOrLong::Long(part) = definition {
                    syntax = RangeSyntax::of_manifest(&part.file).unwrap_or(syntax);
                }
            }
        }
        let place = source.place(&["tools", &name, "supports"]);
        checked_variable_names(text, &variables, &place)?;
        let text = place.check(template::render(text, &variables))?;
        let Some(range) = VersionRange::parse_as(&text, syntax).filter(|_| !text.trim().is_empty())
        else {
            let message = format!(
                "for {} this is `{text}`, which is not a version range",
                lane.id
            );
            return Err(place.error(message).remedy(RANGE_REMEDY));
        };
        lane.supported.push(SupportedRange {
            tool: name,
            range,
            required: lane.required_range(tool, &Variables::new()),
            coverage: tool.coverage.unwrap_or_default(),
        });
    }
    Ok(())
}

/// Works out the lane's `tracked_tools` and `chosen_tools`.
pub fn classify(lane: &mut Lane, config: &Config) {
    let mut tracked = Vec::new();
    let mut chosen = Vec::new();
    for name in &lane.settings.tools {
        let Some(tool) = config.tools.get(name) else {
            continue;
        };
        if let Some(track) = tool.tracked_at() {
            tracked.push((name.clone(), track));
        }
        if tool.can_be_installed() || lane.has_step_that_installs(name) {
            chosen.push(name.clone());
        }
    }
    lane.tracked_tools = tracked;
    lane.chosen_tools = chosen;
}

/// The variable that holds the version of a tool that a run is to test.
pub fn version_variable(tool: &str) -> String {
    format!("versions.{tool}")
}

/// The variable that holds the folder into which pretag has installed a tool.
pub fn folder_variable(tool: &str) -> String {
    format!("tools.{tool}")
}

impl Lane {
    pub fn supported_range(&self, tool: &str) -> Option<&SupportedRange> {
        self.supported.iter().find(|range| range.tool == tool)
    }

    /// The tool's `require` for this lane, unless it reads what only the run will know.
    pub fn required_range(&self, tool: &Tool, set: &Variables) -> Option<VersionRange> {
        let mut variables = self.template_variables();
        variables.extend(set.clone());
        tool.parse_range(&template::render(tool.require.as_ref()?, &variables).ok()?)
    }

    pub fn has_step_that_installs(&self, tool: &str) -> bool {
        let mut installed = self.steps.iter().flat_map(|step| &step.installs);
        installed.any(|name| name == tool)
    }

    /// Whether a run is given a version of the tool even without `--with`. It is not if the lane's
    /// own step takes whatever is newest.
    pub fn is_given_version_of(&self, name: &str, tool: &Tool) -> bool {
        if !self.has_step_that_installs(name) {
            return tool.can_be_installed();
        }
        let variable = env_name(&version_variable(name));
        let mut scripts = self.steps.iter().filter_map(Step::script);
        let is_read = scripts.any(|script| script.contains(&variable))
            || self
                .templates()
                .any(|text| template::reads_field(text, "versions", name));
        tool.has_list() || (is_read && tool.latest.is_some())
    }

    /// The names of the variables that the lane's chosen tools give it.
    pub fn version_variables(&self) -> Vec<String> {
        let mut names = Vec::new();
        for tool in &self.chosen_tools {
            names.push(version_variable(tool));
            if !self.has_step_that_installs(tool) {
                names.push(folder_variable(tool));
            }
        }
        names
    }
}
