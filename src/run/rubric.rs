//! Puts a rubric and redacted evidence to the judge.

use std::time::Duration;

use super::blocked_patterns::Examination;
use super::launcher::Launcher;
use super::problem::Problem;
use super::visibility::Shown;
use crate::config::{Answerer, Command, Expectation, Judge};
use crate::evidence::receipt::{JudgeUsage, Outcome, ReasonKind, random_id};
use crate::expect::judge::{self, Answer, Criterion, Dialect, Question, Unusable};
use crate::expect::{Finding, Observed, StepOutput};
use crate::redact::Secret;
use crate::support::cut;
use crate::support::template::Syntax;
use crate::support::text::Sample;
use crate::sys::process::Ending;
use crate::sys::process::{Limit, TICK};

const TIMEOUT: Duration = Duration::from_secs(300);
/// Cutting the evidence could hide the very passage that fails a criterion.
const EVIDENCE_LIMIT: u64 = 256 << 10;

pub struct RubricResult {
    pub finding: Finding,
    pub model: Option<String>,
    pub usage: Vec<JudgeUsage>,
    pub blocked: Option<Problem>,
}

pub fn judge(
    expected: &Expectation,
    step: usize,
    produced: &StepOutput,
    launcher: &Launcher,
) -> RubricResult {
    let subject = produced.describe(expected.subject());
    let wanted = format!("a model to find that {subject} meets every criterion");
    let mut model = None;
    let mut usage = Vec::new();
    let (observed, criteria, blocked) =
        match verdict(expected, step, produced, launcher, &mut model, &mut usage) {
            Ok(mut criteria) => {
                if produced.discreet {
                    criteria
                        .iter_mut()
                        .zip(&expected.rubric)
                        .for_each(|(c, written)| c.text.clone_from(written));
                }
                let unmet: Vec<_> = criteria.iter().filter(|criterion| !criterion.met).collect();
                let found = format!("{} of {} met", criteria.len() - unmet.len(), criteria.len());
                let reasons: Vec<_> = unmet
                    .iter()
                    .map(|c| format!("{} ({})", c.text, c.reason))
                    .collect();
                (
                    Observed::new(unmet.is_empty(), found).listing(&reasons),
                    criteria,
                    None,
                )
            }
            Err(problem) => (
                Observed::error(&problem.message).showing(problem.sample.clone()),
                Vec::new(),
                Some(problem),
            ),
        };
    let mut finding = Finding {
        criteria,
        ..Finding::new("rubric", wanted, Ok(observed))
    };
    finding.outcome = blocked.as_ref().map_or(finding.outcome, Problem::outcome);
    RubricResult {
        finding,
        model,
        usage,
        blocked,
    }
}

fn verdict(
    expected: &Expectation,
    step: usize,
    produced: &StepOutput,
    launcher: &Launcher,
    model: &mut Option<String>,
    usage: &mut Vec<JudgeUsage>,
) -> Result<Vec<Criterion>, Problem> {
    let options = launcher.machine.project.runbook.config.judge.as_ref();
    let lowered = options.and_then(|options| Some((options, options.answerer().ok()?)));
    let (options, answerer) =
        lowered.ok_or_else(|| Problem::new(ReasonKind::Judge, "the config has no judge"))?;
    let key = options
        .secret
        .as_deref()
        .and_then(|name| launcher.machine.credentials.get(name).ok()?);
    let question = question(expected, step, produced, launcher).map_err(|observed| {
        Problem::new(
            ReasonKind::Judge,
            format!("the judge was not asked: found {}", observed.found),
        )
        .showing(observed.sample)
    })?;
    let unusable = |unusable: Unusable| {
        let problem =
            Problem::new(unusable.kind, unusable.message).showing(Sample::of(&unusable.detail));
        Problem {
            secrets: options.secrets().cloned().collect(),
            ..problem
        }
    };
    let mut votes = Vec::new();
    let mut dialect = Dialect::default();
    for _ in 0..options.votes.map_or(1, Into::into) {
        let limit = Limit::new(
            &launcher.machine.cancel,
            "judge",
            options.timeout.map_or(TIMEOUT, |period| period.0),
        );
        let answer = match answerer {
            Answerer::Command(command) => {
                ask_command(command, options, key.as_ref(), &question, launcher, &limit)
            }
            Answerer::Model(model) => within(
                &limit,
                launcher,
                judge::ask_provider(model, key.as_ref(), &question, &mut dialect, usage),
            )
            .and_then(|a| a.map_err(unusable)),
        };
        let answer = answer.map_err(|problem| match problem.outcome() {
            // The judge's troubles say nothing about the product.
            Outcome::Fail => Problem {
                kind: ReasonKind::Judge,
                ..problem
            },
            _ => problem,
        })?;
        *model = Some(answer.model);
        votes.push(question.read(&answer.text).map_err(unusable)?);
    }
    judge::agree(votes).map_err(unusable)
}

fn question(
    expected: &Expectation,
    step: usize,
    produced: &StepOutput,
    launcher: &Launcher,
) -> Result<Question, Observed> {
    let redactor = launcher.machine.redactor();
    let visibility = launcher.visibility();
    if let Shown::Nothing(why) = visibility.of(step) {
        return Err(Observed::error(format!("evidence that is withheld: {why}")));
    }
    let mut evidence = Vec::new();
    let mut size = 0;
    for input in produced.inputs(expected.subject())? {
        let text = input.open()?;
        size += text.len();
        if size > EVIDENCE_LIMIT {
            return Err(Observed::error(format!(
                "more than {} KiB of evidence; give it less to read",
                EVIDENCE_LIMIT >> 10
            )));
        }
        let content = String::from_utf8(text.whole()?)
            .ok()
            .filter(|content| !content.contains('\0'));
        let content = content.ok_or_else(|| Observed::error("evidence that is not UTF-8 text"))?;
        let content = if produced.may_quote(&input) {
            redactor.text(&content)
        } else {
            redactor.screen(&content, &mut Default::default())
        };
        evidence.push((redactor.text(input.name().unwrap_or("output")), content));
    }
    let sendable = |step| !matches!(visibility.of(step), Shown::Nothing(_));
    let masked = StepOutput {
        variables: launcher.values.shown(&redactor, sendable),
        ..produced.clone()
    };
    let criteria = expected
        .rubric
        .iter()
        .map(|text| Ok(redactor.text(&masked.render(Syntax::Text, text)?)));
    Ok(Question {
        criteria: criteria.collect::<Result<_, Observed>>()?,
        evidence,
        boundary: random_id(),
    })
}

fn within<T>(
    limit: &Limit,
    launcher: &Launcher,
    request: impl Future<Output = T>,
) -> Result<T, Problem> {
    launcher.machine.runtime.block_on(async {
        let mut request = std::pin::pin!(request);
        loop {
            match tokio::time::timeout(TICK, &mut request).await {
                Ok(answer) => return Ok(answer),
                Err(_) => limit.check()?,
            }
        }
    })
}

fn ask_command(
    command: &Command,
    options: &Judge,
    key: Option<&Secret>,
    question: &Question,
    launcher: &Launcher,
    limit: &Limit,
) -> Result<Answer, Problem> {
    let mut launch = launcher.judge_launch(command, key)?;
    launch.stdin = Some(format!("{}\n\n{}", judge::INSTRUCTIONS, question.prompt()));
    let mut process = launcher.spawn(&launch, "judge", false)?;
    let ending = process.wait(limit)?;
    let stdout = process.stdout();
    let stderr = process.stderr();
    if ending != Ending::Code(0) {
        let failed = Problem::new(
            ReasonKind::Judge,
            format!("the judge's command gave {ending}"),
        );
        let failed = failed.showing(stdout.then(&stderr).tail());
        let examination = Examination {
            own: &[],
            built_in: true,
            timed_out: false,
            awaited: &[],
        };
        return Err(examination.of(&[stdout, stderr]).unwrap_or(failed));
    }
    let text = stdout
        .whole()
        .map_err(|error| Problem::new(ReasonKind::Judge, format!("the judge's answer: {error}")))?;
    Ok(Answer {
        text: String::from_utf8_lossy(&text).into_owned(),
        model: options.model.clone().unwrap_or(format!(
            "command: {}",
            cut::head(&command.items().join(" "), 100)
        )),
    })
}
