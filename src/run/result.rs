//! What happened in a lane, and the receipt that follows from it.

use chrono::{DateTime, Utc};

use super::problem::Problem;
use super::publisher::Publisher;
use super::runner::StepRunner;
use super::step::StepRun;
use super::values::Values;
use super::visibility::{END, Shown, Visibility};
use super::{Attested, Session, collect};
use crate::evidence::receipt::{
    Attestation, ChecklistItem, Draft, Host, Outcome, RECEIPT_VERSION, Reason, ReasonKind, Receipt,
    WorkflowRun, random_id,
};
use crate::lanes::Planned;
use crate::redact::Redactor;
use crate::run::tested::{CheckoutGuard, Tested};
use crate::support::console;
use crate::support::error::{Cause, Result};
use crate::support::template::Variables;

/// How many uncommitted files, or leaked processes, a receipt names.
const LISTED: usize = 20;

/// Raw: nothing here has been redacted yet.
pub struct LaneResult<'a> {
    session: &'a Session<'a>,
    pub planned: &'a Planned<'a>,
    started: DateTime<Utc>,
    tested: Tested,
    /// Versions, by tool.
    pub tools: Variables,
    pub attested: Option<Attested>,
    pub leaked: Vec<String>,
    /// The first thing that went wrong, and the step that it happened in.
    problem: Option<(Problem, Option<usize>)>,
}

impl<'a> LaneResult<'a> {
    pub fn new(session: &'a Session, planned: &'a Planned<'a>) -> Self {
        Self {
            session,
            planned,
            started: Utc::now(),
            tested: session.provenance.planned(planned.lane),
            tools: Variables::new(),
            attested: None,
            leaked: Vec::new(),
            problem: None,
        }
    }

    /// Call once none of the lane's processes is left.
    pub fn confirm_tested(&mut self, mut stay: CheckoutGuard) {
        if let Err(error) = stay.leave(!self.is_decided()) {
            self.decide(Problem::environment(error));
        }
        self.tested = stay.tested.clone();
    }

    pub fn decide(&mut self, problem: Problem) {
        if !self.is_decided() {
            self.problem = Some((problem, None));
        }
    }

    pub fn decide_by(&mut self, run: &StepRun) {
        if let Some(problem) = run.problem.as_ref().filter(|_| !self.is_decided()) {
            self.problem = Some((problem.clone(), Some(run.index)));
        }
    }

    /// Whether the lane can no longer pass.
    pub fn is_decided(&self) -> bool {
        self.problem.is_some()
            || self
                .attested
                .as_ref()
                .is_some_and(|said| said.outcome != Outcome::Pass)
    }

    /// The secrets that a provider refused, or whose quota is spent.
    pub fn refused(&self) -> Vec<String> {
        let problem = self.problem.iter().map(|(problem, _)| problem);
        let refusal = problem.filter(|p| matches!(p.kind, ReasonKind::Auth | ReasonKind::Quota));
        refusal
            .flat_map(|problem| problem.secrets.clone())
            .collect()
    }

    /// `runner` is absent when no step could start. All of the lane's secrets are known by now.
    pub fn draft(&self, runner: Option<&StepRunner>) -> Result<Draft> {
        let lane = self.planned.lane;
        let redactor = self.session.project.redactor();
        let given = lane
            .template_variables()
            .into_iter()
            .chain(self.planned.set.clone());
        let unstarted = Values {
            given: given.collect(),
            ..Values::default()
        };
        let launcher = runner.map(|runner| &runner.launcher);
        let visibility = launcher.map_or(
            Visibility {
                is_summary: !lane.publishes_output(),
                unlearnt: Vec::new(),
            },
            |launcher| launcher.visibility(),
        );
        for secret in &visibility.unlearnt {
            console::warn(format!(
                "{}: output is withheld, since {}",
                lane.id, secret.why
            ));
        }
        let values = launcher.map_or(&unstarted, |launcher| &launcher.values);
        let mut publisher = Publisher::new(
            Draft::new(self.heading(&redactor)),
            &redactor,
            &visibility,
            values,
        );

        if let Some(runner) = runner {
            let added = runner
                .runs
                .iter()
                .try_for_each(|run| publisher.add_step(run));
            added.or_internal(|| format!("cannot read the output of {}", lane.id))?;
            collect::files(&mut publisher, &runner.launcher);
            publisher.add_captures(values);
            let receipt = &mut publisher.draft.receipt;
            let spend = runner.spend();
            (receipt.spend, receipt.spend_incomplete) = (spend.known, spend.is_incomplete);
        }
        let caveats = lane
            .settings
            .caveats
            .iter()
            .map(|text| publisher.template(text));
        publisher.draft.receipt.caveats = caveats.collect();
        let leaked = self.leaked.iter().take(LISTED);
        let leaked = leaked.map(|name| {
            publisher.text(if visibility.shows(END) {
                name
            } else {
                "withheld"
            })
        });
        publisher.draft.receipt.leaked = leaked.collect();
        for (tool, version) in &self.tools {
            // A probe ran before the first step, and may have printed the same secret.
            let is_number = version.chars().all(|c| c.is_ascii_digit() || c == '.');
            if is_number || !matches!(visibility.of(0), Shown::Nothing(_)) {
                let version = publisher.text(version);
                publisher.draft.receipt.tools.insert(tool.clone(), version);
            }
        }
        if let Some(attested) = &self.attested {
            self.attest(attested, &mut publisher);
        }
        if let Some((problem, step)) = &self.problem {
            publisher.decide(problem, *step);
        }
        let receipt = &mut publisher.draft.receipt;
        receipt.finished = Utc::now();
        receipt.after = self.session.known.after(lane, receipt.finished);
        Ok(publisher.draft)
    }

    /// A receipt with all that comes from the config and the command line.
    fn heading(&self, redactor: &Redactor) -> Receipt {
        let lane = self.planned.lane;
        let set = &self.planned.set;
        let composed = |(name, value): (&String, &String)| (name.clone(), redactor.composed(value));
        let text = |(name, value): (&String, &String)| (name.clone(), redactor.text(value));
        let uncommitted = self.tested.differences.paths().take(LISTED);
        Receipt {
            version: RECEIPT_VERSION,
            id: random_id(),
            lane: lane.id.clone(),
            outcome: Outcome::Pass,
            reason: None,
            failure: None,
            gate: lane.gate.clone(),
            axes: lane.axes.clone(),
            description: lane
                .settings
                .description
                .as_ref()
                .map(|text| redactor.composed(text)),
            policy: lane.policy(),
            publish: lane.settings.publish.unwrap_or_default(),
            caveats: Vec::new(),
            commit: self.tested.commit.clone(),
            fingerprint: self.tested.fingerprint.clone(),
            dirty: !self.tested.differences.is_empty(),
            uncommitted: uncommitted.map(|path| redactor.text(path)).collect(),
            started: self.started,
            finished: self.started,
            after: None,
            ran_from: self.session.ran_from.clone(),
            by: redactor.composed(&self.session.user),
            host: Host::current(),
            pretag: env!("CARGO_PKG_VERSION").to_owned(),
            workflow: WorkflowRun::current(redactor),
            tools: Default::default(),
            variables: lane
                .axes
                .iter()
                .map(composed)
                .chain(lane.vars.iter().chain(set).map(text))
                .collect(),
            set: set.iter().map(text).collect(),
            captures: Default::default(),
            vars: self.tested.vars.iter().map(composed).collect(),
            attestation: None,
            judge: None,
            judge_usage: None,
            trials: None,
            spend: None,
            spend_incomplete: false,
            steps: Vec::new(),
            leaked: Vec::new(),
            masked: Default::default(),
            withheld: Vec::new(),
            files: Default::default(),
        }
    }

    fn attest(&self, attested: &Attested, publisher: &mut Publisher) {
        for (index, (name, content)) in attested.attachments.iter().enumerate() {
            publisher.add_file("attachments", name, &format!("file-{}", index + 1), content);
        }
        let note = |note: &Option<String>| note.as_ref().map(|note| publisher.text(note));
        let checklist = self.planned.lane.settings.checklist.iter();
        let items = checklist
            .zip(&attested.answers)
            .map(|(text, answer)| ChecklistItem {
                text: publisher.template(text),
                outcome: Some(answer.outcome),
                note: note(&answer.note),
            });
        let attestation = Attestation {
            by: publisher.text(&attested.by),
            note: note(&attested.note),
            items: items.collect(),
        };
        let deciding = attestation
            .items
            .iter()
            .find(|item| item.outcome == Some(attested.outcome));
        let message = match (&attestation.note, deciding) {
            (Some(note), _) => note.to_string(),
            (
                _,
                Some(ChecklistItem {
                    text,
                    note: Some(note),
                    ..
                }),
            ) => format!("{text}: {note}"),
            (_, Some(item)) => item.text.to_string(),
            _ => format!("attested by {}", attestation.by),
        };
        let reason = Reason::new(ReasonKind::Attested, publisher.text(&message));
        let receipt = &mut publisher.draft.receipt;
        receipt.outcome = attested.outcome;
        receipt.reason = (attested.outcome != Outcome::Pass).then_some(reason);
        receipt.by.clone_from(&attestation.by);
        receipt.attestation = Some(attestation);
    }
}
