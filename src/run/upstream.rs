//! Asks for the current versions of a lane's tracked tools, without running the lane.

use std::collections::HashMap;
use std::time::Duration;

use super::launcher::Launcher;
use super::machine::Machine;
use super::problem::Problem;
use super::tools;
use crate::fingerprint::Project;
use crate::lanes::Lane;
use crate::support::error::Result;
use crate::support::template::Variables;
use crate::sys::process::Limit;

const TIMEOUT: Duration = Duration::from_secs(120);

pub struct Upstream<'a> {
    machine: Machine<'a>,
    /// By tool, and by all that a lane gives to its probe.
    asked: HashMap<(String, String), Result<String, String>>,
}

impl<'a> Upstream<'a> {
    pub fn new(project: &'a Project, lanes: &[&Lane]) -> Result<Self> {
        Ok(Self {
            machine: Machine::new(project, lanes, false)?,
            asked: HashMap::new(),
        })
    }

    /// The version, or why there is none. `None` for a tool that only the lane's own steps can tell.
    pub fn current(
        &mut self,
        lane: &Lane,
        tool: &str,
        set: &Variables,
    ) -> Option<Result<String, String>> {
        let machine = &self.machine;
        let settings = &lane.settings;
        let declared = &machine.project.runbook.config.tools[tool];
        let is_installed_later = lane
            .steps
            .iter()
            .any(|step| step.installs.iter().any(|name| name == tool));
        if declared.latest.is_none() && is_installed_later {
            return None;
        }
        let ask = || {
            let snapshot = &machine.project.snapshot;
            let launcher = Launcher::set_up(
                machine,
                lane,
                set,
                (!snapshot.is_work_tree).then_some(snapshot),
            )?;
            tools::current(
                tool,
                &launcher,
                &Limit::new(&machine.cancel, "probe", TIMEOUT),
            )
        };
        let describe = |problem: Problem| {
            let said = problem
                .sample
                .iter()
                .map(|sample| format!(": {}", sample.show(&machine.redactor())));
            problem.message + &String::from_iter(said)
        };
        // A command that names no variable gives one answer to the lanes that have the same.
        let written = format!("{declared:?}{:?}", settings.env);
        let own = (written.contains("{{") || written.contains("LANE_")).then_some(&lane.id);
        let given = format!(
            "{:?}",
            (
                own,
                &lane.axes,
                &lane.vars,
                set,
                &settings.env,
                &settings.pass_env,
                settings.home,
                Vec::from_iter(settings.fixtures())
            )
        );
        let asked = self.asked.entry((tool.to_owned(), given));
        Some(asked.or_insert_with(|| ask().map_err(describe)).clone())
    }
}
