//! `--set NAME=VALUE`: which lanes it reaches, and what it may not change.

use indexmap::IndexSet;

use super::lane::{BUILT_INS, env_name};
use super::{Lane, validate};
use crate::config::{Form, nearest};
use crate::error::{Error, Result};
use crate::template::{self, Variables};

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

    /// Every assignment must reach one of the lanes, and every required variable must be given.
    pub fn check(&self, lanes: &[&Lane]) -> Result<()> {
        for name in self.0.keys() {
            let refuse = |why: String| Err(Error::usage(why).at(format!("--set {name}")));
            if BUILT_INS.contains(&name.as_str()) {
                return refuse("a built-in variable cannot be changed".to_owned());
            }
            for lane in lanes {
                let why = if lane.axes.contains_key(name) {
                    "is an axis; select a lane by its id instead"
                } else if lane.fixed.contains(&template::identifier(name)) {
                    "decides what is watched, needed or given; change it in the config instead"
                } else if lane
                    .steps
                    .iter()
                    .any(|step| step.capture.contains_key(name))
                {
                    "is captured by a step; choose another name"
                } else {
                    continue;
                };
                return refuse(format!("in {}, `{name}` {why}", lane.id));
            }
            if !lanes.is_empty() && !lanes.iter().any(|lane| uses(lane, name)) {
                let known = lanes.iter().flat_map(|lane| lane.settings.vars.keys());
                let known: IndexSet<_> = known.map(String::as_str).collect();
                return refuse("no selected lane has this variable in its `vars`".to_owned())
                    .map_err(|error| error.remedy(nearest(name, &Vec::from_iter(known))));
            }
        }
        Ok(())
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
    let mut templates = validate::templates(lane).filter_map(|text| template::names(text).ok());
    lane.settings.vars.contains_key(name)
        || scripts.any(in_script)
        || templates.any(|names| names.contains(&template::identifier(name)))
}
