//! Records through the bot PR. Every round reads everything afresh, so that one after a lost race,
//! a lost reply or a killed process finishes what is left and repeats nothing.

use std::time::Duration;

use super::branch::BotBranch;
use super::extras::Extras;
use super::origin::Origin;
use super::proposal::Proposal;
use super::ways::CandidateCommit;
use super::{description, message, outlook, push::push};
use crate::evidence::record::{Admitted, Record, Records, Seal};
use crate::github::api::{ApiError, GitHub};
use crate::github::api::{BRANCH_PREFIX, Pull};
use crate::redact::Secrets;
use crate::support::console;
use crate::support::environment::variable;
use crate::support::error::{Error, Result};
use crate::sys::git::{Repo, Snapshot};
use crate::targets::Update;
use crate::verdict::Verdict;

/// Each lost race is another recorder's win, so this many can work at once.
const ROUNDS: u32 = 100;
/// Failed rounds in a row in which nobody moved the branch.
const STALLS: u32 = 3;

pub struct BotPr<'a> {
    pub checkout: &'a Repo,
    /// From the repository's root, when `--config` names it.
    pub config: Option<&'a str>,
    pub base: Option<&'a str>,
    pub writes: bool,
    pub secrets: &'a Secrets,
}

#[derive(Default)]
pub struct Proposed {
    pub update: Update,
    /// `None` when there is nothing to propose, and in a dry run with none open.
    pub pull: Option<Pull>,
    /// Whether the base is ready once that is merged.
    pub ready: Option<bool>,
    /// What went wrong and cost no record. They have been printed.
    pub warnings: Vec<String>,
}

/// How a round ended, unless pretag itself refused.
enum Round {
    /// With warnings.
    Done(Option<Box<Pull>>, Vec<String>),
    /// Someone else changed the branch or its pull request meanwhile.
    Overtaken,
}

impl BotPr<'_> {
    /// The records of the base branch and of its open bot PR, which a seal in that PR will stand beside.
    pub async fn records(&self) -> Result<Vec<Record>> {
        let github = GitHub::connect(self.checkout.root(), self.secrets)?;
        let origin = Origin::new(self.checkout, &github)?;
        let base = self.base_branch(&origin)?;
        let pulls = github.bot_pulls(&base).await?;
        let branch = BotBranch::read(&origin, &base, &pulls)?;
        let open = branch
            .tip
            .iter()
            .filter(|_| pulls.iter().any(Pull::is_open));
        let mut records = Vec::new();
        for commit in open.map(|tip| &tip.commit).chain([&branch.base]) {
            records.extend(Records::stored_in(
                origin.repo(),
                &Snapshot::of_commit(origin.repo(), commit)?,
            )?);
        }
        Ok(records)
    }

    pub async fn record(&self, admitted: &[Admitted], seal: Option<&Seal>) -> Result<Proposed> {
        let github = GitHub::connect(self.checkout.root(), self.secrets)?;
        let origin = Origin::new(self.checkout, &github)?;
        let base = self.base_branch(&origin)?;
        let config = self.config.map(|name| origin.repo().root().join(name));
        let mut added = None;
        let mut last_tip = None;
        let mut stalls = 0;
        for round in 1..=ROUNDS {
            let pulls = github.bot_pulls(&base).await?;
            let branch = BotBranch::read(&origin, &base, &pulls)?;
            let mut proposal = Proposal::new(
                origin.repo(),
                self.checkout,
                config.as_deref(),
                &branch,
                admitted,
                seal,
                self.secrets,
            )?;
            let added = added.get_or_insert_with(|| proposal.update.added.clone());
            let open = pulls.into_iter().find(Pull::is_open);
            let verdict = outlook::verdict(&proposal, &branch, config.as_deref());
            let ended = if self.writes {
                publish(&github, &origin, &base, &branch, &proposal, &verdict, open).await?
            } else {
                let diff = origin
                    .repo()
                    .run(&["diff-tree", "-p", &branch.base, &proposal.tree])?;
                proposal.update.diff = String::from_utf8_lossy(&diff).into_owned();
                Ok(Round::Done(open.map(Box::new), Vec::new()))
            };
            let tip = Some(branch.tip.map(|tip| tip.commit));
            stalls = if tip == last_tip { stalls + 1 } else { 1 };
            last_tip = tip;
            match ended {
                Ok(Round::Done(pull, mut warnings)) => {
                    warnings.extend(proposal.rejected.iter().map(|place| {
                        format!("{place}: left out, as its record was rejected in an earlier pull request")
                    }));
                    let unjudged = verdict.as_ref().err();
                    warnings.extend(
                        unjudged.map(|error| {
                            format!("{base} could not be judged: {}", error.message())
                        }),
                    );
                    warnings.iter().for_each(console::warn);
                    let mut update = proposal.update;
                    update.added = std::mem::take(added);
                    return Ok(Proposed {
                        update,
                        pull: pull.map(|pull| *pull),
                        ready: Some(verdict.is_ok_and(|report| report.ready)),
                        warnings,
                    });
                }
                Err(error) if stalls >= STALLS || !may_be_race(&error) => return Err(error.into()),
                Ok(Round::Overtaken) | Err(_) => tokio::time::sleep(pause(round)).await,
            }
        }
        Err(Error::internal(format!(
            "{BRANCH_PREFIX}{base} kept moving for {ROUNDS} rounds"
        ))
        .remedy("run this again when fewer recorders are at work"))
    }

    /// `--base`, else the current branch, else the workflow's, else the default branch of `origin`.
    fn base_branch(&self, origin: &Origin) -> Result<String> {
        let current = || self.checkout.text(&["symbolic-ref", "-q", "HEAD"]).ok();
        let current = || {
            current()
                .or_else(|| variable("GITHUB_REF"))
                .filter(|name| name.starts_with("refs/heads/"))
        };
        let name = match self.base.map(str::to_owned).or_else(current) {
            Some(name) => name,
            None => origin.default_branch()?.unwrap_or_default(),
        };
        let name = name
            .trim_start_matches("refs/heads/")
            .trim_start_matches(BRANCH_PREFIX);
        match self
            .checkout
            .run(&["check-ref-format", &format!("refs/heads/{name}")])
        {
            Ok(_) => Ok(name.to_owned()),
            Err(_) => Err(Error::usage(format!("`{name}` cannot be a base branch"))
                .remedy("name one with --base")),
        }
    }
}

async fn publish(
    github: &GitHub,
    origin: &Origin<'_>,
    base: &str,
    branch: &BotBranch,
    proposal: &Proposal,
    verdict: &Result<Verdict>,
    open: Option<Pull>,
) -> Result<Result<Round, ApiError>> {
    // Even with nothing to propose, an open pull request must not offer what the base has dropped.
    let lingers = branch
        .tip
        .iter()
        .any(|tip| !tip.lineage.lingering.is_empty());
    if proposal.differences.is_empty() && !(lingers && open.is_some()) {
        return Ok(Ok(Round::Done(open.map(Box::new), Vec::new())));
    }
    if let Some(other) = &branch.in_the_way {
        let name = &branch.name;
        let clash = format!(
            "`origin` has a branch `{other}`, so git cannot make the bot's branch `{name}`"
        );
        return Err(
            Error::usage(clash).remedy(format!("rename or delete `{other}`, then run this again"))
        );
    }
    let ways = CandidateCommit::all(branch, proposal)?;
    let redactor = github.redactor();
    let runbook = &proposal.project.runbook;
    // A `[vars]` that cannot be read has been reported with the targets, and must cost no record.
    let title = proposal
        .project
        .vars()
        .and_then(|vars| runbook.pull_request_title(&vars, base));
    let title =
        redactor.composed(&title.unwrap_or_else(|_| "Record release gate results".to_owned()));
    let opening = message::opening(proposal, base);
    let options = &runbook.config.record;
    let is_new = open.is_none();

    let requests = async {
        let (way, commit) = push(github, branch, proposal, &ways, &opening).await?;
        let body = description::describe(
            proposal,
            base,
            verdict,
            &way.cautions(branch),
            &way.left_out,
        );
        let body = redactor.composed(&body);
        let pull = match open {
            Some(pull) if way.done.is_some() && pull.body.as_ref() == Some(&*body) => pull,
            // After a push, the reply also says whether the pull request was still open for it.
            Some(pull) => github.describe_pull(&pull, &body).await?,
            None => {
                github
                    .create_pull(base, &title, &body, options.draft)
                    .await?
            }
        };
        Ok((way, commit, pull))
    };
    let (way, commit, pull) = match requests.await {
        Ok(done) => done,
        Err(error) => return Ok(Err(error)),
    };
    // If the branch has moved on, this description may have replaced a newer one.
    let name = format!("refs/heads/{}", branch.name);
    if !pull.is_open() || origin.refs(&[&name])?.get(&name) != Some(&commit) {
        return Ok(Ok(Round::Overtaken));
    }
    let extras = Extras {
        github,
        pull: &pull,
        options,
        is_changed: is_new || way.done.is_none(),
        needs_squash: way.keeps_dropped(branch),
    };
    let warnings = [way.cautions(branch), extras.apply().await].concat();
    Ok(Ok(Round::Done(Some(Box::new(pull)), warnings)))
}

fn may_be_race(error: &ApiError) -> bool {
    error.may_have_happened() || matches!(error.status(), Some(409 | 422))
}

/// Random, so that recorders that collided do not collide again.
fn pause(round: u32) -> Duration {
    let longest = 100 * u64::from(round.min(7)).pow(2);
    Duration::from_millis(getrandom::u64().unwrap_or(longest / 2) % longest)
}
