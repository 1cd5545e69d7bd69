//! Decides which lanes a `--set NAME=VALUE` reaches, and what it may not change.

use indexmap::IndexSet;

use super::env_names::env_name;
use super::lane::{BUILT_INS, Lane};
use super::script_variables::check_script_variables;
use crate::config::{Step, suggest_spelling};
use crate::support::error::{Error, Result};
use crate::support::template::{self, Variables};

/// The values that were given with `--set`.
#[derive(Debug, Clone, Default)]
pub struct Assignments(Variables);

impl Assignments {
    /// Each argument is `NAME=VALUE`. The last value for a name wins.
    pub fn parse(arguments: &[String]) -> Result<Self> {
        let mut values = Variables::new();
        for argument in arguments {
            match argument.split_once('=') {
                Some((name, value)) if !name.is_empty() => {
                    values.insert(name.to_owned(), value.to_owned());
                }
                _ => {
                    return Err(Error::usage(format!("--set {argument}: not an assignment"))
                        .remedy("write it as --set NAME=VALUE"));
                }
            }
        }
        Ok(Self(values))
    }

    /// The values for the variables that this lane declares or mentions.
    pub fn for_lane(&self, lane: &Lane) -> Variables {
        self.0
            .iter()
            .filter(|(name, _)| uses_variable(lane, name))
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect()
    }

    /// Refuses an assignment that would change what defines one of the lanes.
    pub fn check_changeable(&self, lanes: &[&Lane]) -> Result<()> {
        for name in self.0.keys() {
            for lane in lanes {
                check_changeable_in(lane, name)?;
            }
        }
        Ok(())
    }

    /// Refuses an assignment that would reach none of the lanes, if there are any.
    pub fn check_used(&self, lanes: &[&Lane]) -> Result<()> {
        if lanes.is_empty() {
            return Ok(());
        }
        for name in self.0.keys() {
            if !lanes.iter().any(|lane| uses_variable(lane, name)) {
                return Err(
                    Error::usage("no selected lane has this variable in its `vars`")
                        .at(format!("--set {name}"))
                        .remedy(suggest_spelling(name, &declared_variables(lanes))),
                );
            }
        }
        Ok(())
    }

    /// Fails unless each of the lane's required variables is assigned, and each that its scripts
    /// read has a value.
    pub fn check_required(&self, lane: &Lane) -> Result<()> {
        if let Some(name) = lane
            .required_variables()
            .find(|name| !self.0.contains_key(*name))
        {
            return Err(
                Error::usage(format!("the variable `{name}` has no default"))
                    .at(&lane.id)
                    .remedy(format!("give it with --set {name}=VALUE")),
            );
        }
        check_script_variables(lane, &self.0)
    }
}

fn check_changeable_in(lane: &Lane, name: &str) -> Result<()> {
    let (reason, remedy) = if BUILT_INS.contains(&name) {
        ("is built-in", "choose another name")
    } else if lane.axes.contains_key(name) {
        ("is an axis", "select a lane by its id instead")
    } else if lane.fixed_variables.contains(&template::identifier(name)) {
        (
            "decides what is watched, needed or given",
            "change it in the config instead",
        )
    } else if lane.capture_names().any(|captured| captured == name) {
        ("is captured by a step", "choose another name")
    } else {
        return Ok(());
    };
    Err(Error::usage(format!("in {}, `{name}` {reason}", lane.id))
        .at(format!("--set {name}"))
        .remedy(remedy))
}

/// The names in the lanes' `vars`, each once.
fn declared_variables<'a>(lanes: &[&'a Lane]) -> Vec<&'a str> {
    let names: IndexSet<_> = lanes
        .iter()
        .flat_map(|lane| lane.settings.vars.keys())
        .collect();
    names.into_iter().map(String::as_str).collect()
}

fn uses_variable(lane: &Lane, name: &str) -> bool {
    lane.settings.vars.contains_key(name)
        || is_in_a_script(lane, name)
        || is_in_a_template(lane, name)
}

fn is_in_a_script(lane: &Lane, variable: &str) -> bool {
    let env_name = env_name(variable);
    lane.steps
        .iter()
        .filter_map(Step::script)
        .flat_map(|script| script.split(|c: char| !c.is_alphanumeric() && c != '_'))
        .any(|word| word == env_name)
}

fn is_in_a_template(lane: &Lane, variable: &str) -> bool {
    let identifier = template::identifier(variable);
    lane.templates()
        .filter_map(|text| template::names(text).ok())
        .any(|names| names.contains(&identifier))
}
