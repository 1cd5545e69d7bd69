//! Loads what a selection of lanes is to test: the working tree, one commit, or each supported release.

use super::context::Context;
use super::selection::LaneSelection;
use crate::config::Schedule;
use crate::evidence::record::{Seal, supported_releases};
use crate::fingerprint::Project;
use crate::lanes::Plan;
use crate::support::console;
use crate::support::error::{Error, Result};
use crate::verdict::PlannedRuns;

/// One content, and the lanes to run on it.
pub struct TestedContent {
    pub project: Project,
    /// The tag under which the content is sealed, if it is a release.
    pub release: Option<String>,
    /// It selects from this content alone.
    pub selection: LaneSelection,
}

impl TestedContent {
    /// The words that follow a lane's id to name the release. They are empty for other content.
    pub fn at_release(&self) -> String {
        let release = self.release.as_ref();
        release.map_or(String::new(), |tag| format!(" at {tag}"))
    }

    /// The release's tag, or else the start of the commit's id.
    pub fn name(&self) -> String {
        match &self.release {
            Some(tag) => tag.clone(),
            None => format!("{:.7}", self.project.snapshot.commit),
        }
    }
}

impl LaneSelection {
    /// Loads each content that the selection is about, newest first.
    pub fn contents(&self, context: &Context) -> Result<Vec<TestedContent>> {
        if let Some(cron) = &self.schedule {
            return self.scheduled_contents(cron, context);
        }
        if !self.supported {
            return Ok(vec![self.content(context)?]);
        }
        let today = context.project()?;
        let seals = Seal::read(&today)?;
        if seals.is_empty() {
            return Err(Error::usage("no release is sealed, so none is supported")
                .remedy("seal a release first, or leave out --supported"));
        }
        self.supported_contents(&seals, &today, context)
    }

    /// The working tree and, if the schedule asks for them, the supported releases.
    fn scheduled_contents(&self, cron: &str, context: &Context) -> Result<Vec<TestedContent>> {
        let today = context.project()?;
        let schedule = find_schedule(cron, &today)?;
        let mut selection = LaneSelection {
            profile: schedule.profile.clone(),
            allow_paid: schedule.allow_paid,
            budget: schedule.budget,
            pending: true,
            schedule: None,
            ..self.clone()
        };
        selection.workflow.schedule = Some(schedule.clone());
        let mut contents = Vec::new();
        if schedule.supported {
            contents = selection.supported_contents(&Seal::read(&today)?, &today, context)?;
        }
        let branch = TestedContent {
            project: today,
            release: None,
            selection,
        };
        contents.insert(0, branch);
        Ok(contents)
    }

    /// Loads the working tree, or the commit that `at` names.
    pub fn content(&self, context: &Context) -> Result<TestedContent> {
        let Some(rev) = &self.at else {
            return Ok(TestedContent {
                project: context.project()?,
                release: None,
                selection: self.clone(),
            });
        };
        // A commit can be tested from a checkout that has no valid config.
        let todays_commit = if self.workflow.has_older_files {
            Some("HEAD")
        } else {
            None
        };
        let Ok(today) = context.project_at(todays_commit) else {
            let project = context.older_project(rev, self.config_from.as_deref())?;
            return Ok(TestedContent {
                project,
                release: None,
                selection: self.clone(),
            });
        };
        let seals = Seal::read(&today)?;
        let commit = today.repo.resolve(rev)?;
        let seal = seals
            .iter()
            .filter(|seal| seal.commit == commit)
            .max_by_key(|seal| *seal.tag == *rev);
        self.content_of_commit(&commit, seal, &today, context)
    }

    fn supported_contents(
        &self,
        seals: &[Seal],
        today: &Project,
        context: &Context,
    ) -> Result<Vec<TestedContent>> {
        let mut contents = Vec::new();
        for seal in supported_releases(seals, &today.runbook.config) {
            let commit = today.repo.resolve(&seal.commit).map_err(|_| {
                Error::usage(format!("this clone lacks the commit of {}", seal.tag))
                    .remedy(format!("fetch it with `git fetch origin {}`", seal.commit))
            })?;
            let mut content = self
                .content_of_commit(&commit, Some(seal), today, context)
                .map_err(|error| error.at(&seal.tag))?;
            if let Some(name) = &self.profile {
                // A release from before the profile's gates has none of its lanes.
                today.runbook.profile(name)?;
                if content.project.runbook.profile(name).is_err() {
                    content.selection.profile = None;
                }
            } else if self.lanes.is_empty() {
                // The release of one package says nothing about the others.
                content.selection.profile.clone_from(&seal.profile);
            }
            contents.push(content);
        }
        self.drop_selectors_without_match(&mut contents, today)?;
        Ok(contents)
    }

    fn content_of_commit(
        &self,
        commit: &str,
        seal: Option<&Seal>,
        today: &Project,
        context: &Context,
    ) -> Result<TestedContent> {
        // A release from before pretag has no gates but those that it was sealed with.
        let sealed_with = seal
            .and_then(|seal| seal.config_from.as_deref())
            .filter(|commit| today.repo.resolve(commit).is_ok());
        let config_from = self.config_from.as_deref().or(sealed_with);
        let mut project = context.older_project(commit, config_from)?;
        project.runbook.take_over_from(&today.runbook);
        let selection = LaneSelection {
            supported: false,
            at: Some(commit.to_owned()),
            config_from: project.config_from.clone(),
            ..self.clone()
        };
        Ok(TestedContent {
            project,
            release: seal.map(|seal| seal.tag.to_string()),
            selection,
        })
    }

    /// Leaves each release the selectors that match its own lanes, and drops a release that has
    /// none of the selected lanes.
    fn drop_selectors_without_match(
        &self,
        contents: &mut Vec<TestedContent>,
        today: &Project,
    ) -> Result<()> {
        for selector in &self.lanes {
            let mut runbooks = contents.iter().map(|content| &content.project.runbook);
            if !runbooks.any(|runbook| runbook.select(selector).is_ok()) {
                today.runbook.select(selector)?;
            }
        }
        let selects_all = self.lanes.is_empty() && self.profile.is_none();
        contents.retain_mut(|content| {
            let runbook = &content.project.runbook;
            let selection = &mut content.selection;
            selection.lanes = self
                .lanes
                .iter()
                .flat_map(|selector| runbook.selectors_like(selector, &today.runbook))
                .collect();
            let has_lanes =
                selects_all || !selection.lanes.is_empty() || selection.profile.is_some();
            if !has_lanes {
                let tag = content.release.as_deref().unwrap_or_default();
                console::note(format!("{tag} has none of these lanes"));
            }
            has_lanes
        });
        Ok(())
    }
}

/// Plans each content. What is pending on several contents with one fingerprint is planned once.
pub fn plan_contents(contents: &[TestedContent]) -> Result<Vec<Plan<'_>>> {
    let plans = plan_each(contents, false)?;
    // A search must not spend the budget with which a release would get its first result.
    let has_budget = contents
        .iter()
        .any(|content| content.selection.budget.is_some());
    let resumes = plans.iter().any(|plan| count_resumed_runs(plan) > 0);
    let mut of_releases = plans.iter().skip(1);
    if has_budget && resumes && of_releases.any(|plan| count_resumed_runs(plan) < plan.lanes.len())
    {
        return plan_each(contents, true);
    }
    Ok(plans)
}

fn plan_each(contents: &[TestedContent], postpones_follow_ups: bool) -> Result<Vec<Plan<'_>>> {
    let mut planned = PlannedRuns::default();
    let mut plans: Vec<Plan> = Vec::new();
    for (position, content) in contents.iter().enumerate() {
        let mut selection = content.selection.clone();
        selection.workflow.postpones_follow_ups = postpones_follow_ups;
        let Some(previous) = plans.last() else {
            plans.push(selection.plan(&content.project)?);
            continue;
        };
        planned.add(&contents[position - 1].project, previous)?;
        selection.workflow.planned_elsewhere = planned.clone();
        let plan = selection.plan(&content.project);
        plans.push(plan.map_err(|error| error.at(content.name()))?);
    }
    Ok(plans)
}

fn count_resumed_runs(plan: &Plan) -> usize {
    let Some(notes) = &plan.schedule_notes else {
        return 0;
    };
    let runs = plan.lanes.iter();
    runs.filter_map(|run| notes.follow_up(&run.lane.id, &run.versions))
        .filter(|follow_up| follow_up.is_resumed)
        .count()
}

fn find_schedule<'a>(cron: &str, project: &'a Project) -> Result<&'a Schedule> {
    let schedules = &project.runbook.config.workflow.schedule;
    let found = match &schedules[..] {
        [only] if cron.is_empty() => Some(only),
        _ => schedules.iter().find(|schedule| schedule.has_cron(cron)),
    };
    found.ok_or_else(|| match schedules.first() {
        Some(first) => Error::usage("--schedule names none of the config's schedules").remedy(
            format!("give the `cron` of one, as in --schedule '{}'", first.cron),
        ),
        None => {
            Error::usage("the config has no schedule").remedy("add a `schedule` under [workflow]")
        }
    })
}
