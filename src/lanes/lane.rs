//! A lane, and the questions that the rest of pretag asks about its settings.

use std::collections::BTreeSet;
use std::time::Duration;

use indexmap::IndexSet;

use super::job::JobKeys;
use super::supported_range::SupportedRange;
use crate::config::{
    Config, ConfigPlace, ConfigSource, Cost, EvidenceRule, Expectation, Home, LaneSettings, Policy,
    Publish, SecretOptions, Step, Track, TrialRule, WaiverRule, When, Workdir,
};
use crate::support::template::{Syntax, Variables};

/// The variables that pretag gives every lane.
pub const BUILT_INS: [&str; 5] = ["id", "gate", "nonce", "repo", "scratch"];

const DEFAULT_TIMEOUT: Duration = Duration::from_hours(1);

/// One instance of a gate: one value for each of its axes, with the overrides applied.
#[derive(Debug, Clone, Default)]
pub struct Lane {
    /// The gate's name and the axis values, joined by `/`.
    pub id: String,
    pub gate: String,
    pub axes: Variables,
    /// The declared `vars` that have a default.
    pub vars: Variables,
    /// The top-level `[vars]` that the lane reads.
    pub project_vars: Variables,
    /// The lane's ids under the gate's earlier names.
    pub former_ids: Vec<String>,
    /// The lane's tools whose versions have separate results, in the order of `tools`.
    pub tracked_tools: Vec<(String, Track)>,
    /// The lane's tools that pretag or one of its steps installs, so that a run can be given a version.
    pub chosen_tools: Vec<String>,
    /// The range of each of the lane's tools that has `supports`.
    pub supported: Vec<SupportedRange>,
    /// The lane's secrets that have `hosts`.
    pub relayed_secrets: Vec<String>,
    /// Keys that planning reads are rendered; `env`, `collect`, `caveats`, `checklist` and
    /// `signals` are still templates, since they may use run-time values.
    pub settings: LaneSettings,
    /// Only the steps and expectations whose `where` fits.
    pub steps: Vec<Step>,
    /// The variables that planning has used, which `--set` therefore cannot change.
    pub fixed_variables: BTreeSet<String>,
    /// The lanes that must have passed first, as indexes into the runbook's lanes.
    pub needs: Vec<usize>,
    /// The needed gates whose files the lane gets.
    pub needed_producers: Vec<String>,
    pub job: JobKeys,
}

impl Lane {
    /// Whether this is the lane's id, now or under an earlier name of its gate.
    pub fn has_id(&self, id: &str) -> bool {
        self.id == id || self.former_ids.iter().any(|former| former == id)
    }

    pub fn policy(&self) -> Policy {
        self.settings.policy.unwrap_or_default()
    }

    pub fn evidence(&self) -> EvidenceRule {
        self.settings.evidence.unwrap_or_default()
    }

    pub fn waivers(&self) -> WaiverRule {
        let default = match self.evidence() {
            EvidenceRule::Any => WaiverRule::Any,
            EvidenceRule::Signed | EvidenceRule::Workflow => WaiverRule::Signed,
        };
        self.settings.waivers.unwrap_or(default)
    }

    /// The time limit of each trial.
    pub fn timeout(&self) -> Duration {
        self.settings
            .timeout
            .map_or(DEFAULT_TIMEOUT, |period| period.0)
    }

    pub fn is_paid(&self) -> bool {
        self.settings.cost == Some(Cost::Paid)
    }

    /// Whether the lane runs only when it is named.
    pub fn is_requested(&self) -> bool {
        self.settings.when == Some(When::Requested)
    }

    pub fn is_checklist(&self) -> bool {
        !self.settings.checklist.is_empty()
    }

    pub fn publishes_output(&self) -> bool {
        self.settings.publish != Some(Publish::Summary)
    }

    pub fn has_rubric(&self) -> bool {
        self.steps
            .iter()
            .flat_map(Step::expectations)
            .any(|expectation| !expectation.rubric.is_empty())
    }

    /// Whether the lane counts on a folder that lies outside any git work tree.
    pub fn is_isolated(&self) -> bool {
        self.settings.workdir == Some(Workdir::Scratch)
            || self.has_own_home()
            || self.settings.fixture.is_some()
    }

    /// Whether the settings ask for a scratch HOME. A lane also gets one when it runs with a
    /// secret that is delivered as a file.
    pub fn has_own_home(&self) -> bool {
        self.settings.home == Some(Home::Scratch)
            || self.settings.home_fixture.is_some()
            || self.has_sandbox()
    }

    pub fn has_sandbox(&self) -> bool {
        self.settings.sandbox_paths().is_some()
    }

    pub fn trials(&self) -> TrialRule {
        self.settings.trials.unwrap_or(TrialRule::ONCE)
    }

    pub fn reports_spend(&self) -> bool {
        let is_metered = self.is_paid() || self.settings.budget.is_some();
        (is_metered && !self.relayed_secrets.is_empty())
            || self.steps.iter().any(|step| step.spend.is_some())
    }

    /// Whether a budget can keep the lane from starting.
    pub fn may_spend(&self) -> bool {
        self.is_paid() || self.reports_spend()
    }

    /// Whether the lane's steps pay, and nothing says how much.
    pub fn is_uncounted(&self) -> bool {
        self.is_paid() && !self.reports_spend() && !self.steps.is_empty()
    }

    /// Whether a budget can stop the lane at all. Even a free one may call a model through the relay.
    pub fn is_budgeted(&self) -> bool {
        self.may_spend() || !self.relayed_secrets.is_empty()
    }

    /// Whether a trial whose steps have started has cost something, even if it reports no amount.
    /// One that reports its spend and did not pass may have stopped before the step that pays.
    pub fn pays_once_started(&self, has_passed: bool) -> bool {
        (self.is_paid() && has_passed) || self.is_uncounted()
    }

    /// The lane's secrets that only one lane at a time may use, with their options.
    pub fn rotating_secrets<'a>(
        &'a self,
        config: &'a Config,
    ) -> impl Iterator<Item = (&'a String, &'a SecretOptions)> {
        self.settings
            .secrets
            .iter()
            .filter_map(|name| config.secrets.get_key_value(name))
            .filter(|(_, options)| options.rotates)
    }

    /// The lane's secrets, and the judge's when the lane has a rubric.
    pub fn secrets_with_judge<'a>(&'a self, config: &'a Config) -> IndexSet<&'a String> {
        let mut names: IndexSet<_> = self.settings.secrets.iter().collect();
        if let Some(judge) = &config.judge
            && self.has_rubric()
        {
            names.extend(judge.secrets());
        }
        names
    }

    /// The variables that are known without running: `id`, `gate`, the axes and the defaults of
    /// `vars`.
    pub fn variables(&self) -> Variables {
        let mut variables = Variables::new();
        variables.insert("id".to_owned(), self.id.clone());
        variables.insert("gate".to_owned(), self.gate.clone());
        variables.extend(self.axes.clone());
        variables.extend(self.vars.clone());
        variables
    }

    /// [`Self::variables`], and `vars.NAME` for each top-level variable that the lane reads. Those
    /// of its chosen tools are empty until a run gives them a value.
    pub fn template_variables(&self) -> Variables {
        let mut variables = self.variables();
        for (name, value) in &self.project_vars {
            variables.insert(format!("vars.{name}"), value.clone());
        }
        for name in self.version_variables() {
            variables.insert(name, String::new());
        }
        variables
    }

    /// Whether these values from `--set` replace one that the config declares.
    pub fn is_experiment(&self, assigned: &Variables) -> bool {
        assigned.iter().any(|(name, value)| {
            self.vars
                .get(name)
                .is_some_and(|declared| declared != value)
        })
    }

    /// The variables that have no value until `--set` gives one.
    pub fn required_variables(&self) -> impl Iterator<Item = &String> {
        self.settings
            .vars
            .keys()
            .filter(|name| !self.vars.contains_key(*name))
    }

    /// The variables that the lane's steps capture.
    pub fn capture_names(&self) -> impl Iterator<Item = &String> {
        self.steps.iter().flat_map(|step| step.capture.keys())
    }

    /// Every template that is filled in while the lane runs.
    pub fn templates(&self) -> impl Iterator<Item = &str> {
        let expectations = self.steps.iter().flat_map(|step| &step.expect);
        self.opening_templates()
            .chain(self.closing_templates())
            .chain(self.steps.iter().flat_map(Step::opening_templates))
            .chain(expectations.flat_map(Expectation::templates))
            .map(|(_, text)| text)
    }

    /// The templates outside steps that are filled in when the lane starts.
    pub fn opening_templates(&self) -> impl Iterator<Item = (Syntax, &str)> {
        let settings = &self.settings;
        let env = settings
            .env
            .values()
            .map(|value| (Syntax::Text, value.0.as_str()));
        let caveats = settings
            .caveats
            .iter()
            .map(|caveat| (Syntax::Text, caveat.as_str()));
        let signals = settings
            .signals
            .iter()
            .map(|signal| (Syntax::Regex, signal.matches.as_str()));
        env.chain(caveats).chain(signals)
    }

    /// The templates outside steps that are filled in late, and so may use captures.
    pub fn closing_templates(&self) -> impl Iterator<Item = (Syntax, &str)> {
        let settings = &self.settings;
        let checklist = settings
            .checklist
            .iter()
            .map(|item| (Syntax::Text, item.as_str()));
        let globs = settings
            .collect
            .iter()
            .chain(&settings.produces)
            .map(|glob| (Syntax::Glob, glob.as_str()));
        checklist.chain(globs)
    }

    /// The place of the lane's gate in the config.
    pub fn place<'a>(&self, source: &'a ConfigSource) -> ConfigPlace<'a> {
        source.place(&["gates", &self.gate])
    }
}

impl Step {
    /// The place of this step in the config, given that of its gate.
    pub fn place<'a>(&self, gate_place: &ConfigPlace<'a>) -> ConfigPlace<'a> {
        match self.position {
            Some(index) => gate_place.child("steps").item(index),
            None => gate_place.child("run"),
        }
    }
}
