//! One instance of a gate, with its overrides applied.

use std::collections::BTreeSet;
use std::time::Duration;

use indexmap::IndexSet;

use super::job::JobKeys;
use crate::config::{
    Config, Cost, EvidenceRule, Expectation, Home, Place, Policy, Publish, SecretOptions, Settings,
    Source, Step, Track, TrialRule, WaiverRule, When, Workdir,
};
use crate::support::template::{self, Syntax, Variables};

pub const BUILT_INS: [&str; 5] = ["id", "gate", "nonce", "repo", "scratch"];
pub const PLATFORMS: [&str; 3] = ["linux", "macos", "windows"];

#[derive(Debug, Clone, Default)]
pub struct Lane {
    pub id: String,
    pub gate: String,
    pub axes: Variables,
    /// The declared `vars` that have a default.
    pub vars: Variables,
    /// The top-level `[vars]` that its templates read.
    pub project_vars: Variables,
    /// Its ids under the gate's earlier names.
    pub former_ids: Vec<String>,
    /// Its tools whose versions have separate results, in the order of `tools`.
    pub tracked: Vec<(String, Track)>,
    /// Keys that planning reads are rendered; `env`, `collect`, `caveats`, `checklist` and
    /// `signals` are still templates, since they may use run-time values.
    pub settings: Settings,
    /// Only the steps and expectations whose `where` fits.
    pub steps: Vec<Step>,
    /// The variables that planning has used, which `--set` therefore cannot change.
    pub fixed: BTreeSet<String>,
    /// The lanes that must have passed first, as indexes into the runbook's lanes.
    pub needs: Vec<usize>,
    pub job: JobKeys,
}

impl Lane {
    pub fn is_called(&self, id: &str) -> bool {
        self.id == id || self.former_ids.iter().any(|former| former == id)
    }

    pub fn policy(&self) -> Policy {
        self.settings.policy.unwrap_or_default()
    }

    pub fn evidence(&self) -> EvidenceRule {
        self.settings.evidence.unwrap_or_default()
    }

    pub fn waivers(&self) -> WaiverRule {
        self.settings.waivers.unwrap_or(match self.evidence() {
            EvidenceRule::Any => WaiverRule::Any,
            _ => WaiverRule::Signed,
        })
    }

    /// For each trial.
    pub fn timeout(&self) -> Duration {
        let declared = self.settings.timeout.as_ref();
        declared.map_or(Duration::from_hours(1), |period| period.0)
    }

    pub fn is_paid(&self) -> bool {
        self.settings.cost == Some(Cost::Paid)
    }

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
        let mut expectations = self.steps.iter().flat_map(Step::expectations);
        expectations.any(|expectation| !expectation.rubric.is_empty())
    }

    /// Whether the lane counts on a folder that lies outside any git work tree.
    pub fn is_isolated(&self) -> bool {
        self.settings.workdir == Some(Workdir::Scratch)
            || self.has_own_home()
            || self.settings.fixture.is_some()
    }

    /// A secret's file gives it one too, when that secret is set.
    pub fn has_own_home(&self) -> bool {
        self.settings.home == Some(Home::Scratch) || self.settings.home_fixture.is_some()
    }

    pub fn trials(&self) -> TrialRule {
        self.settings.trials.unwrap_or(TrialRule::ONCE)
    }

    pub fn reports_spend(&self) -> bool {
        self.steps.iter().any(|step| step.spend.is_some())
    }

    /// Whether a budget can keep it from starting.
    pub fn may_spend(&self) -> bool {
        self.is_paid() || self.reports_spend()
    }

    /// Its secrets that only one lane at a time may use.
    pub fn rotating<'a>(
        &'a self,
        config: &'a Config,
    ) -> impl Iterator<Item = (&'a String, &'a SecretOptions)> {
        let declared = self
            .settings
            .secrets
            .iter()
            .filter_map(|name| config.secrets.get_key_value(name));
        declared.filter(|(_, options)| options.rotates)
    }

    /// Whether a file counts before git tracks it, as it does where `watch` or `fixture` names it.
    pub fn watches_untracked(&self) -> bool {
        !self.settings.watch.is_empty() || self.settings.fixtures().next().is_some()
    }

    /// What is known without running: `id`, `gate`, the axes and the defaults of `vars`.
    pub fn variables(&self) -> Variables {
        let names = [("id", &self.id), ("gate", &self.gate)];
        let names = names.map(|(name, value)| (name.to_owned(), value.clone()));
        (names
            .into_iter()
            .chain(self.axes.clone())
            .chain(self.vars.clone()))
        .collect()
    }

    /// Those, and `vars.NAME` for each top-level variable that it reads.
    pub fn template_variables(&self) -> Variables {
        let read = self
            .project_vars
            .iter()
            .map(|(name, value)| (format!("vars.{name}"), value.clone()));
        self.variables().into_iter().chain(read).collect()
    }

    /// The variables that have no value until `--set` gives one.
    pub fn required(&self) -> impl Iterator<Item = &String> {
        let names = self.settings.vars.keys();
        names.filter(|name| !self.vars.contains_key(*name))
    }

    /// The lane's secrets, and the judge's when the lane has a rubric.
    pub fn secrets_with_judge<'a>(&'a self, config: &'a Config) -> IndexSet<&'a String> {
        let judge = config.judge.as_ref().filter(|_| self.has_rubric());
        let keys = judge.into_iter().flat_map(|judge| judge.secrets());
        self.settings.secrets.iter().chain(keys).collect()
    }

    /// Every template that is filled in while the lane runs.
    pub fn templates(&self) -> impl Iterator<Item = &str> {
        let expectations = self.steps.iter().flat_map(|step| &step.expect);
        (self.opening_templates().chain(self.closing_templates()))
            .chain(self.steps.iter().flat_map(Step::opening_templates))
            .chain(expectations.flat_map(Expectation::templates))
            .map(|(_, text)| text)
    }

    /// The templates outside steps that are filled in when the lane starts.
    pub fn opening_templates(&self) -> impl Iterator<Item = (Syntax, &str)> {
        let settings = &self.settings;
        let env = settings.env.values().map(|value| &value.0);
        let signals = settings.signals.iter();
        (env.chain(&settings.caveats)
            .map(|text| (Syntax::Text, text.as_str())))
        .chain(signals.map(|signal| (Syntax::Regex, signal.matches.as_str())))
    }

    /// The templates outside steps that may also use captures.
    pub fn closing_templates(&self) -> impl Iterator<Item = (Syntax, &str)> {
        let checklist = self.settings.checklist.iter();
        let collect = self.settings.collect.iter();
        (checklist.map(|item| (Syntax::Text, item.as_str())))
            .chain(collect.map(|glob| (Syntax::Glob, glob.as_str())))
    }

    pub fn place<'a>(&self, source: &'a Source) -> Place<'a> {
        source.at(&["gates", &self.gate])
    }
}

impl Step {
    /// `gate` is the place of its gate.
    pub fn place<'a>(&self, gate: &Place<'a>) -> Place<'a> {
        match self.position {
            Some(index) => gate.child("steps").child(&index.to_string()),
            None => gate.child("run"),
        }
    }
}

/// The environment variable that carries a lane's variable.
pub fn env_name(variable: &str) -> String {
    format!(
        "LANE_{}",
        template::identifier(variable)
            .replace('.', "_")
            .to_uppercase()
    )
}
