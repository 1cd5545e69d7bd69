//! Gathers what happened in a trial, and hands it to the publisher when the trial has ended.

use chrono::{DateTime, Utc};
use indexmap::IndexMap;

use super::attested::RawAttestation;
use super::collect::collect_files;
use super::launcher::Launcher;
use super::problem::Problem;
use super::produce::Production;
use super::publisher::Publisher;
use super::runner::StepRunner;
use super::session::Session;
use super::step::StepRun;
use super::tested::{CheckoutGuard, DirtyPaths, Tested};
use super::variables::LaneVariables;
use super::visibility::Visibility;
use crate::evidence::receipt::{
    Host, Outcome, RECEIPT_VERSION, ReasonKind, Receipt, ReceiptDraft, WorkflowRun, random_id,
};
use crate::lanes::PlannedLane;
use crate::redact::{Redacted, Redactor};
use crate::support::console;
use crate::support::error::{ErrorContext, Result};
use crate::support::template::Variables;
use crate::sys::process::PrivateFolder;

/// The most uncommitted files, and the most leaked processes, that a receipt names.
const LIST_LIMIT: usize = 20;

/// The redacted result of one trial, or of all trials of a lane joined.
pub struct TrialResult {
    pub draft: ReceiptDraft,
    /// The secrets that a provider refused, or whose quota is spent.
    pub refused_secrets: Vec<String>,
    /// Whether the user saw the output as it came.
    pub was_shown_live: bool,
    /// The folder with the files that the receipt lists as produced.
    pub staged_set: Option<PrivateFolder>,
}

/// What has happened in a trial so far. Nothing in it is redacted.
pub struct RawResult<'a> {
    session: &'a Session<'a>,
    pub planned: &'a PlannedLane<'a>,
    started: DateTime<Utc>,
    tested: Tested,
    /// The version of each tool, by the tool's name.
    pub tool_versions: Variables,
    pub attested: Option<RawAttestation>,
    /// The names of the processes that outlived their step.
    pub leaked: Vec<String>,
    production: Production,
    /// The first thing that went wrong, which gives the trial its outcome.
    problem: Option<Problem>,
    /// The index of the step that `problem` happened in, if it happened in one.
    problem_step: Option<usize>,
}

impl<'a> RawResult<'a> {
    pub fn new(session: &'a Session, planned: &'a PlannedLane<'a>) -> Self {
        Self {
            session,
            planned,
            started: Utc::now(),
            tested: session.provenance.planned(planned.lane),
            tool_versions: Variables::new(),
            attested: None,
            leaked: Vec::new(),
            production: Production::default(),
            problem: None,
            problem_step: None,
        }
    }

    /// Whether nothing has gone wrong so far, and no person has said otherwise.
    pub fn can_pass(&self) -> bool {
        let attested = self.attested.as_ref();
        self.problem.is_none() && attested.is_none_or(|attested| attested.outcome == Outcome::Pass)
    }

    /// Lets `problem` decide the outcome, unless something else has decided it before.
    pub fn note_problem(&mut self, problem: Problem) {
        if self.can_pass() {
            let missing_files = &self.session.missing_files;
            self.problem = Some(missing_files.excuse(self.planned.lane, problem));
        }
    }

    /// Does the same with the step's problem, if it has one.
    pub fn note_step_problem(&mut self, run: &StepRun) {
        if self.can_pass()
            && let Some(problem) = &run.problem
        {
            self.note_problem(problem.clone());
            self.problem_step = Some(run.index);
        }
    }

    /// Why the trial has failed, if it has. A blocked or cancelled trial has not.
    pub fn failure_kind(&self) -> Option<ReasonKind> {
        match (&self.problem, &self.attested) {
            (Some(problem), _) if problem.outcome() == Outcome::Fail => Some(problem.kind),
            (None, Some(said)) if said.outcome == Outcome::Fail => Some(ReasonKind::Attested),
            _ => None,
        }
    }

    /// Notes which files the trial starts on.
    pub fn enter_checkout(&mut self, checkout: &CheckoutGuard) {
        self.tested = checkout.tested.clone();
    }

    /// Takes the files that the lane `produces`, unless the trial can no longer pass.
    pub fn take_produced_files(&mut self, launcher: &Launcher) {
        if !self.planned.lane.is_producer() || !self.can_pass() {
            return;
        }
        self.production = Production::take_from(launcher, &self.session.produced_store);
        if let Some(problem) = self.production.problem.take() {
            self.note_problem(problem);
        }
    }

    /// Notes which files the trial really tested. Call it once none of its processes is left.
    pub fn leave_checkout(&mut self, checkout: &mut CheckoutGuard) {
        if let Err(error) = checkout.end_trial(self.can_pass()) {
            self.note_problem(Problem::environment(error));
        }
        self.tested = checkout.tested.clone();
    }

    /// Drafts the receipt. Call it only when all of the trial's secrets are known. There is no
    /// `runner` if no step could start.
    pub fn redact(&mut self, runner: Option<&StepRunner>) -> Result<TrialResult> {
        let lane = self.planned.lane;
        let redactor = self.session.project.redactor();
        let (visibility, variables) = match runner {
            Some(runner) => (runner.launcher.visibility(), &runner.launcher.variables),
            None => (
                Visibility::new(lane, Vec::new()),
                &LaneVariables::new(lane, &self.planned.given_variables()),
            ),
        };
        for secret in &visibility.unknown_secrets {
            console::warn(format!(
                "{}: output is withheld, since {}",
                lane.id, secret.why
            ));
        }

        let receipt = self.initial_receipt(&redactor);
        let mut publisher = Publisher::new(receipt, &redactor, &visibility, variables);
        if let Some(runner) = runner {
            for run in &runner.runs {
                publisher
                    .add_step(run)
                    .or_internal(|| format!("cannot read the output of {}", lane.id))?;
            }
            collect_files(&mut publisher, &runner.launcher);
            publisher.add_captures(variables);
            publisher.set_spend(runner.total_spend());
            if let Some(relay) = &runner.launcher.relay {
                publisher.set_calls(&relay.ledger.all());
            }
        }
        publisher.set_produced(&self.production.files);
        for (name, reason) in &self.production.withheld {
            publisher.withhold_file(name, "a file that `produces` matches", reason);
        }
        publisher.set_caveats(&lane.settings.caveats);
        publisher.set_leaked(self.leaked.iter().take(LIST_LIMIT));
        publisher.add_tool_versions(&self.tool_versions);
        if let Some(attested) = &self.attested {
            publisher.set_attestation(attested, &lane.settings.checklist);
        }
        if let Some(problem) = &self.problem {
            publisher.set_problem(problem, self.problem_step);
        }

        let finished = Utc::now();
        let after = self.session.latest_results.after(lane, finished);
        Ok(TrialResult {
            draft: publisher.finish(finished, after),
            refused_secrets: self.refused_secrets(),
            was_shown_live: runner.is_some_and(|runner| runner.launcher.shows_output_live),
            staged_set: self.production.staged_set.take(),
        })
    }

    fn refused_secrets(&self) -> Vec<String> {
        match &self.problem {
            Some(problem) if matches!(problem.kind, ReasonKind::Auth | ReasonKind::Quota) => {
                problem.suspect_secrets.clone()
            }
            _ => Vec::new(),
        }
    }

    /// A passing receipt with what comes from the config, the command line and the checkout.
    /// The publisher adds all that the gate or a person produced.
    pub fn initial_receipt(&self, redactor: &Redactor) -> Receipt {
        let lane = self.planned.lane;
        let tested = &self.tested;
        let axes = redact_values(&lane.axes, |value| redactor.composed(value));
        let vars = redact_values(&lane.vars, |value| redactor.text(value));
        let set = redact_values(&self.planned.assigned, |value| redactor.text(value));
        let description = lane.settings.description.as_ref();
        Receipt {
            version: RECEIPT_VERSION,
            id: random_id(),
            lane: lane.id.clone(),
            outcome: Outcome::Pass,
            reason: None,
            failure: None,
            gate: lane.gate.clone(),
            axes: lane.axes.clone(),
            description: description.map(|text| redactor.composed(text)),
            policy: lane.policy(),
            publish: lane.settings.publish.unwrap_or_default(),
            caveats: Vec::new(),
            commit: tested.commit.clone(),
            fingerprint: tested.fingerprint.clone(),
            dirty: !tested.dirty_paths.is_empty(),
            uncommitted: listed_paths(&tested.dirty_paths, redactor),
            started: self.started,
            finished: self.started,
            after: None,
            ran_from: self.session.ran_from.clone(),
            config_from: self.session.project.config_from.clone(),
            by: redactor.composed(&self.session.user),
            host: Host::current(),
            pretag: env!("CARGO_PKG_VERSION").to_owned(),
            workflow: WorkflowRun::current(redactor),
            tools: redact_values(&self.planned.versions, |version| redactor.text(version)),
            upstream: redact_values(&self.planned.upstream, |list| redactor.text(list)),
            variables: axes.into_iter().chain(vars).chain(set.clone()).collect(),
            set,
            experiment: lane.is_experiment(&self.planned.assigned),
            captures: Default::default(),
            vars: redact_values(&tested.vars, |value| redactor.composed(value)),
            attestation: None,
            judge: None,
            judge_usage: None,
            trials: None,
            spend: None,
            spend_incomplete: false,
            models: Vec::new(),
            calls: Vec::new(),
            produced: Vec::new(),
            needed: self.planned.needed_files.clone(),
            steps: Vec::new(),
            leaked: Vec::new(),
            masked: Default::default(),
            withheld: Vec::new(),
            files: Default::default(),
        }
    }
}

/// Returns the dirty paths that a receipt names.
pub fn listed_paths(dirty: &DirtyPaths, redactor: &Redactor) -> Vec<Redacted<String>> {
    let paths = dirty.paths().take(LIST_LIMIT);
    paths.map(|path| redactor.text(path)).collect()
}

fn redact_values<T>(variables: &Variables, redact: impl Fn(&str) -> T) -> IndexMap<String, T> {
    variables
        .iter()
        .map(|(name, value)| (name.clone(), redact(value)))
        .collect()
}
