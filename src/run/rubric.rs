//! Puts a rubric and redacted evidence to the judge.

use std::time::Duration;

use super::last_error::{ProgramEnd, SignalSearch};
use super::launcher::Launcher;
use super::problem::Problem;
use super::visibility::StepVisibility;
use crate::config::{Answerer, CommandLine, Expectation, Judge};
use crate::evidence::receipt::{JudgeUsage, Outcome, ReasonKind, random_id};
use crate::expect::judge::{self, Answer, Criterion, Dialect, Question, Unusable};
use crate::expect::{Finding, Observed, StepOutput};
use crate::redact::{Redacted, Redactor, Secret};
use crate::support::cut;
use crate::support::template::Syntax;
use crate::support::text::{Sample, decode};
use crate::sys::process::{Ending, FirstInput, Limit, TICK};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);
/// More evidence is refused and not cut, since a cut could hide the passage that fails a criterion.
const EVIDENCE_LIMIT: u64 = 256 << 10;

/// The name and the content of one piece of evidence.
type NamedEvidence = (Redacted<String>, Redacted<String>);

/// What came of one rubric.
pub struct RubricResult {
    pub finding: Finding,
    /// Why the rubric did not pass: a criterion is not met, or the judge gave no verdict.
    pub problem: Option<Problem>,
    /// The model that answered last.
    pub model: Option<String>,
    pub usage: Vec<JudgeUsage>,
}

/// Asks the judge whether the `output` of the step with index `step` meets the
/// expectation's rubric.
pub fn judge(
    expected: &Expectation,
    step: usize,
    output: &StepOutput,
    launcher: &Launcher,
) -> RubricResult {
    let subject = output.describe(expected.subject());
    let wanted = format!("a model to find that {subject} meets every criterion");
    let mut client = JudgeClient {
        launcher,
        model: None,
        usage: Vec::new(),
    };

    let (finding, problem) = match client.ask_for_verdict(expected, step, output) {
        Ok(mut criteria) => {
            // A filled-in criterion may hold a capture from output that is withheld later.
            if output.discreet {
                for (criterion, template) in criteria.iter_mut().zip(&expected.rubric) {
                    criterion.text = template.clone();
                }
            }
            let mut finding = Finding::new("rubric", wanted, Ok(summarise(&criteria)));
            finding.criteria = criteria;
            let problem = Problem::from_finding(&finding);
            (finding, problem)
        }
        Err(problem) => {
            let observed = Observed::error(&problem.message).showing(problem.sample.clone());
            let mut finding = Finding::new("rubric", wanted, Ok(observed));
            finding.outcome = problem.outcome();
            (finding, Some(problem))
        }
    };
    RubricResult {
        finding,
        problem,
        model: client.model,
        usage: client.usage,
    }
}

fn summarise(criteria: &[Criterion]) -> Observed {
    let unmet: Vec<_> = criteria
        .iter()
        .filter(|criterion| !criterion.met)
        .map(|criterion| format!("{} ({})", criterion.text, criterion.reason))
        .collect();
    let found = format!("{} of {} met", criteria.len() - unmet.len(), criteria.len());
    Observed::new(unmet.is_empty(), found).listing(&unmet)
}

/// Asks the judge, and remembers who answered and what it cost even if no verdict comes of it.
struct JudgeClient<'a> {
    launcher: &'a Launcher<'a>,
    model: Option<String>,
    usage: Vec<JudgeUsage>,
}

impl JudgeClient<'_> {
    /// Asks once for each of the config's `votes`, and returns what the answers agree on.
    fn ask_for_verdict(
        &mut self,
        expected: &Expectation,
        step: usize,
        output: &StepOutput,
    ) -> Result<Vec<Criterion>, Problem> {
        let launcher = self.launcher;
        let machine = launcher.machine;
        let settings = machine.config().judge.as_ref().ok_or_else(no_judge)?;
        let answerer = settings.answerer().map_err(|_| no_judge())?;
        let key = match &settings.secret {
            Some(name) => machine.credentials.get(name).unwrap_or(None),
            None => None,
        };
        let question = build_question(expected, step, output, launcher).map_err(|observed| {
            let message = format!("the judge was not asked: found {}", observed.found);
            Problem::new(ReasonKind::Judge, message).with_sample(observed.sample)
        })?;

        let timeout = settings.timeout.map_or(DEFAULT_TIMEOUT, |period| period.0);
        let mut votes = Vec::new();
        let mut dialect = Dialect::default();
        for _ in 0..settings.votes.map_or(1, Into::into) {
            let limit = Limit::new(&machine.cancel, "judge", timeout);
            let key = key.as_ref();
            let answer = match answerer {
                Answerer::Command(command) => {
                    ask_command(command, settings, key, &question, launcher, &limit)
                }
                Answerer::Model(model) => {
                    let request = judge::ask_provider(
                        model,
                        key,
                        &question,
                        timeout,
                        &mut dialect,
                        &mut self.usage,
                    );
                    block_on(request, launcher, &limit)
                        .and_then(|answer| answer.map_err(|why| no_verdict(why, settings)))
                }
            };
            let answer = answer.map_err(blame_judge)?;
            self.model = Some(answer.model);
            let vote = question.read(&answer.text);
            votes.push(vote.map_err(|why| no_verdict(why, settings))?);
        }
        judge::agree(votes).map_err(|why| no_verdict(why, settings))
    }
}

fn no_judge() -> Problem {
    Problem::new(ReasonKind::Judge, "the config has no judge")
}

fn no_verdict(why: Unusable, settings: &Judge) -> Problem {
    Problem {
        sample: Sample::from_own_text(&why.detail),
        suspect_secrets: settings.secrets().cloned().collect(),
        ..Problem::new(why.kind, why.message)
    }
}

/// Turns a fail, such as a timeout, into a block: the judge's troubles say nothing of the product.
fn blame_judge(mut problem: Problem) -> Problem {
    if problem.outcome() == Outcome::Fail {
        problem.kind = ReasonKind::Judge;
    }
    problem
}

/// Builds the redacted question. The error says what was found that cannot be sent.
fn build_question(
    expected: &Expectation,
    step: usize,
    output: &StepOutput,
    launcher: &Launcher,
) -> Result<Question, Observed> {
    let redactor = launcher.machine.redactor();
    let visibility = launcher.visibility();
    if let StepVisibility::Withheld(why) = visibility.for_step(step) {
        return Err(Observed::error(format!("evidence that is withheld: {why}")));
    }
    let evidence = read_evidence(expected, output, &redactor)?;

    let masked = StepOutput {
        variables: launcher
            .variables
            .masked(&redactor, |step| !visibility.may_hold_unknown_secret(step)),
        ..output.clone()
    };
    let mut criteria = Vec::new();
    for template in &expected.rubric {
        criteria.push(redactor.text(&masked.render(Syntax::Text, template)?));
    }
    Ok(Question {
        criteria,
        evidence,
        boundary: random_id(),
    })
}

/// Reads each stream, screen or file that the rubric is about.
fn read_evidence(
    expected: &Expectation,
    output: &StepOutput,
    redactor: &Redactor,
) -> Result<Vec<NamedEvidence>, Observed> {
    let mut evidence = Vec::new();
    let mut total_size = 0;
    for input in output.inputs(expected.subject())? {
        let text = input.open()?;
        total_size += text.len();
        if total_size > EVIDENCE_LIMIT {
            return Err(Observed::error(format!(
                "more than {} KiB of evidence; give it less to read",
                EVIDENCE_LIMIT >> 10
            )));
        }
        let content = match String::from_utf8(text.read_whole()?) {
            Ok(content) if !content.contains('\0') => content,
            _ => return Err(Observed::error("evidence that is not UTF-8 text")),
        };
        let content = if output.may_quote(&input) {
            redactor.text(&content)
        } else {
            redactor.screen(&content, &mut Default::default())
        };
        let name = redactor.text(input.name().unwrap_or("output"));
        evidence.push((name, content));
    }
    Ok(evidence)
}

/// Waits for the request on this thread, and abandons it at the limit.
fn block_on<T>(
    request: impl Future<Output = T>,
    launcher: &Launcher,
    limit: &Limit,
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

/// Asks a judge that is a command. It reads the question on stdin and answers on stdout.
fn ask_command(
    command: &CommandLine,
    settings: &Judge,
    key: Option<&Secret>,
    question: &Question,
    launcher: &Launcher,
    limit: &Limit,
) -> Result<Answer, Problem> {
    let mut launch = launcher.judge_launch(command, key)?;
    let prompt = format!("{}\n\n{}", judge::INSTRUCTIONS, question.prompt());
    launch.stdin = Some(FirstInput::only(prompt));
    let mut process = launcher.spawn_unconfined(&launch, "judge")?;
    let ending = process.wait(limit)?;
    let stdout = process.stdout();
    let stderr = process.stderr();

    if ending != Ending::Code(0) {
        let tail = stdout.followed_by(&stderr).sample_tail();
        let search = SignalSearch::built_in_only();
        if let Some(block) = search.find_in_output(&[stdout, stderr], ProgramEnd::Other) {
            return Err(block);
        }
        let message = format!("the judge's command gave {ending}");
        return Err(Problem::new(ReasonKind::Judge, message).with_sample(tail));
    }

    let answer = stdout
        .read_whole()
        .map_err(|error| Problem::new(ReasonKind::Judge, format!("the judge's answer: {error}")))?;
    let model = match &settings.model {
        Some(model) => model.clone(),
        None => format!("command: {}", cut::head(&command.items().join(" "), 100)),
    };
    Ok(Answer {
        text: decode(&answer).into_owned(),
        model,
    })
}
