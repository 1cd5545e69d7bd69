//! Asks which versions of a lane's tools exist and which is current, without running the lane.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use super::launcher::Launcher;
use super::machine::Machine;
use super::probe;
use super::problem::Problem;
use super::tool_command::ToolCommand;
use crate::fingerprint::Project;
use crate::lanes::Lane;
use crate::support::error::{Error, Result};
use crate::support::template::Variables;
use crate::support::text::decode;
use crate::support::version::VersionList;
use crate::support::{ansi, cut};
use crate::sys::process::Limit;

const TIMEOUT: Duration = Duration::from_secs(120);
/// A package manager may first have to fetch its whole index.
const LIST_TIMEOUT: Duration = Duration::from_secs(600);
const MOST_LIST_BYTES: u64 = 8 << 20;

/// Probes tools for their current version, and runs each distinct probe only once.
pub struct UpstreamVersions<'a> {
    machine: Machine<'a>,
    answers: HashMap<ProbeKey, Result<String, String>>,
    /// The versions that exist, by tool.
    lists: HashMap<String, Arc<VersionList>>,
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
            lists: HashMap::new(),
        })
    }

    /// Returns what the tool's `versions` prints, if it has that command.
    pub fn existing_versions(
        &mut self,
        lane: &Lane,
        tool: &str,
    ) -> Result<Option<Arc<VersionList>>> {
        if let Some(list) = self.lists.get(tool) {
            return Ok(Some(Arc::clone(list)));
        }
        let machine = &self.machine;
        let Some(command) = machine.config().tools[tool].versions_command() else {
            return Ok(None);
        };
        let lister = ToolCommand {
            tool,
            key: "versions",
            command: &command,
            target: None,
        };
        let list = read_list(&lister, machine, lane).map_err(|problem| {
            Error::usage(describe(problem, machine))
                .at(&machine.project.runbook.source.name)
                .remedy("have it print one version on each line, or a JSON array of strings; if a registry is down, try again later")
        })?;
        let list = Arc::new(list);
        self.lists.insert(tool.to_owned(), Arc::clone(&list));
        Ok(Some(list))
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
        if machine.config().tools[tool].latest.is_none() && lane.has_step_that_installs(tool) {
            return None;
        }
        let key = probe_key(machine, lane, tool, set);
        let answer = self.answers.entry(key).or_insert_with(|| {
            probe_latest(machine, lane, tool, set).map_err(|problem| describe(problem, machine))
        });
        Some(answer.clone())
    }
}

fn read_list(lister: &ToolCommand, machine: &Machine, lane: &Lane) -> Result<VersionList, Problem> {
    let limit = Limit::new(&machine.cancel, "command", LIST_TIMEOUT);
    let [stdout, stderr] = lister.run(machine, lane, &limit)?;
    let parsed = if stdout.len() > MOST_LIST_BYTES {
        Err(format!("is over {} MiB", MOST_LIST_BYTES >> 20))
    } else {
        let bytes = stdout.read_whole().map_err(Problem::environment)?;
        VersionList::parse(&ansi::plain(&decode(&bytes)))
    };
    parsed.map_err(|cause| {
        let output = stdout.followed_by(&stderr);
        if output.is_empty() {
            return lister.problem("printed nothing, so no version is known");
        }
        // The cause may quote an entry, which is cut only once it is redacted.
        let cause = cut::head(&machine.redactor().text(&cause), 200);
        let sample = output.sample_from(0, false);
        lister
            .problem(&format!("printed a list that {cause}"))
            .with_sample(Some(sample))
    })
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
