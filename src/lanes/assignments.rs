//! `--set NAME=VALUE`: which lanes it reaches, and what it may not change.

use indexmap::IndexSet;

use super::Lane;
use super::lane::{BUILT_INS, env_name};
use crate::config::{Form, nearest};
use crate::support::error::{Error, Result};
use crate::support::template::{self, Variables};

#[derive(Debug, Clone, Default)]
pub struct Assignments(Variables);

impl Assignments {
    pub fn parse(arguments: &[String]) -> Result<Self> {
        let parse = |argument: &String| match argument.split_once('=') {
            Some((name, value)) if !name.is_empty() => Ok((name.to_owned(), value.to_owned())),
            _ => Err(Error::usage(format!("--set {argument}: not an assignment"))
                .remedy("write it as --set NAME=VALUE")),
        };
        arguments.iter().map(parse).collect::<Result<_>>().map(Self)
    }

    /// The values for the variables that this lane declares or mentions.
    pub fn reaching(&self, lane: &Lane) -> Variables {
        let reaching = self.0.iter().filter(|(name, _)| uses(lane, name));
        reaching.map(|(k, v)| (k.clone(), v.clone())).collect()
    }

    /// Refuses to change what defines one of the lanes.
    pub fn check_fixed(&self, lanes: &[&Lane]) -> Result<()> {
        for (name, lane) in self
            .0
            .keys()
            .flat_map(|name| lanes.iter().map(move |lane| (name, lane)))
        {
            let (what, remedy) = if BUILT_INS.contains(&name.as_str()) {
                ("is built-in", "choose another name")
            } else if lane.axes.contains_key(name) {
                ("is an axis", "select a lane by its id instead")
            } else if lane.fixed.contains(&template::identifier(name)) {
                (
                    "decides what is watched, needed or given",
                    "change it in the config instead",
                )
            } else if lane
                .steps
                .iter()
                .any(|step| step.capture.contains_key(name))
            {
                ("is captured by a step", "choose another name")
            } else {
                continue;
            };
            let refusal = Error::usage(format!("in {}, `{name}` {what}", lane.id));
            return Err(refusal.at(format!("--set {name}")).remedy(remedy));
        }
        Ok(())
    }

    /// Refuses an assignment that would reach none of the lanes.
    pub fn check_used(&self, lanes: &[&Lane]) -> Result<()> {
        let is_unused =
            |name: &&String| !lanes.is_empty() && !lanes.iter().any(|lane| uses(lane, name));
        let Some(name) = self.0.keys().find(is_unused) else {
            return Ok(());
        };
        let known = lanes.iter().flat_map(|lane| lane.settings.vars.keys());
        let known: IndexSet<_> = known.map(String::as_str).collect();
        Err(
            Error::usage("no selected lane has this variable in its `vars`")
                .at(format!("--set {name}"))
                .remedy(nearest(name, &Vec::from_iter(known))),
        )
    }

    pub fn check_required(&self, lane: &Lane) -> Result<()> {
        match lane.required().find(|name| !self.0.contains_key(*name)) {
            Some(name) => Err(
                Error::usage(format!("the variable `{name}` has no default"))
                    .at(&lane.id)
                    .remedy(format!("give it with --set {name}=VALUE")),
            ),
            None => Ok(()),
        }
    }
}

fn uses(lane: &Lane, name: &str) -> bool {
    let in_script = |script: &String| {
        let mut words = script.split(|c: char| !c.is_alphanumeric() && c != '_');
        words.any(|word| word == env_name(name))
    };
    let mut scripts = lane.steps.iter().filter_map(|step| match &step.run {
        Some(Form::Short(script)) => Some(script),
        _ => None,
    });
    let mut templates = lane
        .templates()
        .filter_map(|text| template::names(text).ok());
    lane.settings.vars.contains_key(name)
        || scripts.any(in_script)
        || templates.any(|names| names.contains(&template::identifier(name)))
}
