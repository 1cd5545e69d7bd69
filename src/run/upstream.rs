//! Asks for the current versions of a lane's tracked tools, without running the lane.

use std::collections::HashMap;
use std::time::Duration;

use super::launcher::Launcher;
use super::machine::Machine;
use super::probe;
use super::problem::Problem;
use crate::fingerprint::Project;
use crate::lanes::Lane;
use crate::support::error::Result;
use crate::support::template::Variables;
use crate::sys::process::Limit;

const TIMEOUT: Duration = Duration::from_secs(120);

/// Probes tools for their current version, and runs each distinct probe only once.
pub struct UpstreamVersions<'a> {
    machine: Machine<'a>,
    answers: HashMap<ProbeKey, Result<String, String>>,
}

/// Two probes with the same key give the same answer.
#[derive(PartialEq, Eq, Hash)]
struct ProbeKey {
    tool: String,
    /// The lane's id, if the probe can read the lane's variables.
    lane_id: Option<String>,
    /// The debug text of all that the lane gives to the probe.
    inputs: String,
}

impl<'a> UpstreamVersions<'a> {
    pub fn new(project: &'a Project, lanes: &[&Lane]) -> Result<Self> {
        Ok(Self {
            machine: Machine::new(project, lanes, false)?,
            answers: HashMap::new(),
        })
    }

    /// Returns the tool's current version, or why its probe failed. Returns `None` for a tool that
    /// the lane's own steps install and that has no `latest`, since only a run can tell
    /// its version.
    pub fn current_version(
        &mut self,
        lane: &Lane,
        tool: &str,
        set: &Variables,
    ) -> Option<Result<String, String>> {
        let machine = &self.machine;
        let mut installed = lane.steps.iter().flat_map(|step| &step.installs);
        if machine.config().tools[tool].latest.is_none() && installed.any(|name| name == tool) {
            return None;
        }
        let key = probe_key(machine, lane, tool, set);
        let answer = self.answers.entry(key).or_insert_with(|| {
            probe_latest(machine, lane, tool, set).map_err(|problem| describe(problem, machine))
        });
        Some(answer.clone())
    }
}

fn probe_key(machine: &Machine, lane: &Lane, tool: &str, set: &Variables) -> ProbeKey {
    let settings = &lane.settings;
    let definition = format!("{:?}{:?}", machine.config().tools[tool], settings.env);
    let reads_variables = definition.contains("{{") || definition.contains("LANE_");
    let fixtures: Vec<_> = settings.fixtures().collect();
    let inputs = (
        &lane.axes,
        &lane.vars,
        set,
        &settings.env,
        &settings.pass_env,
        settings.home,
        &settings.sandbox,
        fixtures,
    );
    ProbeKey {
        tool: tool.to_owned(),
        lane_id: if reads_variables {
            Some(lane.id.clone())
        } else {
            None
        },
        inputs: format!("{inputs:?}"),
    }
}

fn probe_latest(
    machine: &Machine,
    lane: &Lane,
    tool: &str,
    set: &Variables,
) -> Result<String, Problem> {
    let snapshot = &machine.project.snapshot;
    let checkout = if snapshot.is_work_tree {
        None
    } else {
        Some(snapshot)
    };
    let launcher = Launcher::new(machine, lane, set, checkout)?;
    let limit = Limit::new(&machine.cancel, "probe", TIMEOUT);
    probe::latest_version(tool, &launcher, &limit)
}

fn describe(problem: Problem, machine: &Machine) -> String {
    match &problem.sample {
        Some(sample) => format!("{}: {}", problem.message, sample.show(&machine.redactor())),
        None => problem.message,
    }
}
