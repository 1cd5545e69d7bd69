//! Gives each planned run its exact tool versions: those of `--with`, or else the defaults.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::tool_source::{CurrentVersion, ToolVersions, highest_allowed, no_such_version};
use crate::config::suggest_spelling;
use crate::fingerprint::Project;
use crate::lanes::{Lane, Plan, PlanRequest, PlannedLane};
use crate::support::error::{Error, Result};
use crate::support::template::Variables;
use crate::support::version::ListedVersion;

/// Chooses the versions of tools, by asking their commands.
pub struct VersionChooser<'a> {
    pub project: &'a Project,
    pub source: &'a mut dyn ToolVersions,
}

/// What `--with` has asked of each tool: versions, ranges or `latest`.
type AskedVersions<'a> = IndexMap<&'a str, IndexSet<&'a str>>;

impl VersionChooser<'_> {
    /// Gives the plan a run for each set of versions that the request or `with` wants, and each run
    /// the lists that its receipt stores. Without `gives_defaults`, other versions stay open.
    pub fn apply(
        &mut self,
        plan: &mut Plan,
        request: &PlanRequest,
        with: &[String],
        gives_defaults: bool,
    ) -> Result<()> {
        let asked = parse_with(with)?;
        for tool in asked.keys() {
            self.check_is_used(tool, plan, request)?;
        }
        let lanes = &self.project.runbook.lanes;
        let wanted: HashMap<_, _> = request
            .runs
            .iter()
            .map(|(&index, runs)| (&lanes[index].id, runs))
            .collect();
        let mut versions = Vec::new();
        for planned in &mut plan.lanes {
            let runs = match wanted.get(&planned.lane.id) {
                Some(runs) if !runs.is_empty() => runs.to_vec(),
                _ => vec![Variables::new()],
            };
            let mut runs = self.apply_with(planned, runs, &asked)?;
            // A lane that will be skipped anyway need not wait for a registry.
            if gives_defaults && planned.refusal.is_none() {
                self.add_defaults(planned, &mut runs)?;
                planned.upstream = self.stored_lists(planned.lane)?;
            }
            versions.push(without_repeats(runs));
        }
        plan.split_into_runs(versions);
        Ok(())
    }

    /// The exact version that `wish` stands for: a version, a range or `latest`.
    pub fn resolve(
        &mut self,
        lane: &Lane,
        tool: &str,
        wish: &str,
        set: &Variables,
    ) -> Result<ListedVersion> {
        if wish == "latest" {
            return self.latest(lane, tool, set);
        }
        let exact = ListedVersion::parse(wish);
        let Some(list) = self.source.existing(lane, tool)? else {
            return exact.ok_or_else(|| {
                Error::usage(format!("`{wish}` is not a version of {tool}"))
                    .remedy("give one such as 1.2.3, or `latest`")
            });
        };
        let definition = &self.project.runbook.config.tools[tool];
        let found = list.iter().find(|listed| listed.text == wish).or_else(|| {
            let range = definition.parse_range(wish)?;
            list.iter().rfind(|listed| range.contains(&listed.version))
        });
        let found = found.or_else(|| list.find(&exact?.version));
        found.cloned().ok_or_else(|| {
            no_such_version(tool, &format!("is `{wish}`"), &list)
                .remedy("give one that exists, a range, or `latest`")
        })
    }

    fn latest(&mut self, lane: &Lane, tool: &str, set: &Variables) -> Result<ListedVersion> {
        if !self.project.runbook.config.tools[tool].knows_latest() {
            return Err(
                Error::usage(format!("nothing says which version of {tool} to take"))
                    .at(&lane.id)
                    .remedy(format!(
                        "add `--with {tool}@VERSION`, or give `[tools.{tool}]` a `versions` command"
                    )),
            );
        }
        let cause = match self.source.current(lane, tool, set)? {
            CurrentVersion::Printed(text) => match ListedVersion::parse(&text) {
                Some(latest) => return Ok(latest),
                None => format!("its `latest` printed `{text}`, which is no version"),
            },
            CurrentVersion::Failed(cause) => cause,
            CurrentVersion::InstalledByLane => "only a run can tell".to_owned(),
        };
        Err(
            Error::usage(format!("the latest version of {tool} is unknown: {cause}"))
                .remedy(format!("correct `[tools.{tool}]`, or try again later")),
        )
    }

    /// With `--pending` the planned lanes change from run to run, and the same command must go on working.
    fn check_is_used(&self, tool: &str, plan: &Plan, request: &PlanRequest) -> Result<()> {
        let runbook = &self.project.runbook;
        let place = format!("--with {tool}");
        if !runbook.config.tools.contains_key(tool) {
            let known: Vec<_> = runbook.config.tools.keys().map(String::as_str).collect();
            let error = Error::usage(format!("unknown tool `{tool}`"));
            return Err(error.at(place).remedy(suggest_spelling(tool, &known)));
        }
        let mut users: Vec<&Lane> = plan.lanes.iter().map(|planned| planned.lane).collect();
        if request.pending.is_some() {
            users = runbook.lanes.iter().collect();
        }
        users.retain(|lane| lane.settings.tools.iter().any(|name| name == tool));
        if users.is_empty() {
            let error = Error::usage("no selected lane has this tool");
            return Err(error
                .at(place)
                .remedy("select a lane that lists it in `tools`"));
        }
        Ok(())
    }

    /// Gives each of `runs` every version that is asked of one of the lane's tools.
    fn apply_with(
        &mut self,
        planned: &PlannedLane,
        mut runs: Vec<Variables>,
        asked: &AskedVersions,
    ) -> Result<Vec<Variables>> {
        for tool in &planned.lane.settings.tools {
            let Some(wishes) = asked.get(tool.as_str()) else {
                continue;
            };
            let mut extended = Vec::new();
            for wish in wishes {
                let listed = self.resolve(planned.lane, tool, wish, &planned.assigned)?;
                for run in &runs {
                    let mut run = run.clone();
                    run.insert(tool.clone(), listed.text.clone());
                    extended.push(run);
                }
            }
            runs = extended;
        }
        Ok(runs)
    }

    fn add_defaults(&mut self, planned: &PlannedLane, runs: &mut [Variables]) -> Result<()> {
        let lane = planned.lane;
        for tool in &lane.chosen_tools {
            let is_given = lane.is_given_version_of(tool, &self.project.runbook.config.tools[tool]);
            if !is_given || runs.iter().all(|run| run.contains_key(tool)) {
                continue;
            }
            let default = match self.source.existing(lane, tool)? {
                Some(list) => {
                    highest_allowed(self.project, lane, tool, &list, &planned.assigned)?.clone()
                }
                None => self.latest(lane, tool, &planned.assigned)?,
            };
            for run in runs.iter_mut() {
                run.entry(tool.clone())
                    .or_insert_with(|| default.text.clone());
            }
        }
        Ok(())
    }

    fn stored_lists(&mut self, lane: &Lane) -> Result<Arc<Variables>> {
        let mut lists = Variables::new();
        for tool in &lane.settings.tools {
            if let Some(list) = self.source.existing(lane, tool)? {
                let range = lane.supported_range(tool).map(|supported| &supported.range);
                if range.is_some() {
                    // A range that no version meets is an error, whichever version runs.
                    highest_allowed(self.project, lane, tool, &list, &Variables::new())?;
                }
                lists.insert(tool.clone(), list.to_compact(range));
            }
        }
        Ok(Arc::new(lists))
    }
}

fn parse_with(arguments: &[String]) -> Result<AskedVersions<'_>> {
    let mut asked = AskedVersions::new();
    for argument in arguments {
        match argument.rsplit_once('@') {
            Some((tool, wish)) if !tool.is_empty() && !wish.trim().is_empty() => {
                asked.entry(tool).or_default().insert(wish.trim());
            }
            _ => {
                return Err(
                    Error::usage(format!("--with {argument}: not a tool and a version"))
                        .remedy("write it as --with NAME@VERSION, or --with NAME@latest"),
                );
            }
        }
    }
    Ok(asked)
}

fn without_repeats(mut runs: Vec<Variables>) -> Vec<Variables> {
    let mut seen = HashSet::new();
    runs.retain(|run| seen.insert(run.clone().into_iter().collect::<BTreeMap<_, _>>()));
    runs
}
