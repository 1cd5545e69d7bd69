//! Records results through the bot PR, in as many rounds as it takes.
//!
//! Every round reads everything afresh. So a round that follows a lost race, a lost reply or a
//! killed process finishes what is left, and repeats nothing.

use std::time::Duration;

use super::branch::BotBranch;
use super::merged_verdict::verdict_after_merge;
use super::origin::OriginRemote;
use super::proposal::{Proposal, ProposalInputs};
use super::publish::{PublishError, PublishedPull, PullPublisher};
use crate::evidence::record::{Admitted, Record, Records, Seal};
use crate::github::api::{BRANCH_PREFIX, GitHub, Pull};
use crate::redact::Secrets;
use crate::support::console;
use crate::support::environment::variable;
use crate::support::error::{Error, Result};
use crate::sys::git::{Repo, Snapshot};
use crate::targets::RecordingUpdate;
use crate::verdict::Verdict;

/// Each lost race is another recorder's win, so this many recorders can work at once.
const MAX_ROUNDS: u32 = 100;
/// If this many rounds in a row find the branch unmoved, their errors do not come from a race.
const MAX_ROUNDS_ON_ONE_TIP: u32 = 3;

/// The bot's pull request into one base branch.
pub struct BotPr<'a> {
    pub checkout: &'a Repo,
    /// The config's path from the repository's root, if `--config` names one.
    pub config: Option<&'a str>,
    /// The base branch, if `--base` names one.
    pub base: Option<&'a str>,
    /// False for a dry run.
    pub writes: bool,
    pub secrets: &'a Secrets,
}

/// The result of recording through the bot PR.
#[derive(Default)]
pub struct BotPrOutcome {
    pub update: RecordingUpdate,
    /// The open pull request. A dry run opens none, and neither does a run with nothing to propose.
    pub pull: Option<Pull>,
    /// Whether the base is ready to tag once the pull request is merged.
    pub ready: Option<bool>,
    /// The problems that did not stop the recording. They have been printed already.
    pub warnings: Vec<String>,
}

/// What the open bot PR and its base branch hold between them.
#[derive(Default)]
pub struct BotPrContents {
    pub records: Vec<Record>,
    /// Where both have a seal for one tag, this is the pull request's.
    pub seals: Vec<Seal>,
}

impl BotPr<'_> {
    /// The records of the open bot PR and of the base branch.
    pub async fn records(&self) -> Result<Vec<Record>> {
        Ok(self.contents().await?.records)
    }

    /// All that a new seal in the open bot PR can rest on.
    pub async fn contents(&self) -> Result<BotPrContents> {
        let github = GitHub::connect(self.checkout.root(), self.secrets)?;
        let origin = OriginRemote::new(self.checkout, &github)?;
        let base_name = self.base_branch(&origin)?;
        let pulls = github.bot_pulls(&base_name).await?;
        let branch = BotBranch::read(&origin, &base_name, &pulls)?;
        let mut contents = BotPrContents::default();
        if let Some(tip) = &branch.tip
            && pulls.iter().any(Pull::is_open)
        {
            contents.add_commit(origin.repo(), &tip.commit)?;
        }
        contents.add_commit(origin.repo(), &branch.base_commit)?;
        Ok(contents)
    }

    /// Asks `origin`, since a job's clone has no tags.
    pub fn origin_has_tag(&self, tag: &str) -> Result<bool> {
        let github = GitHub::connect(self.checkout.root(), self.secrets)?;
        let name = format!("refs/tags/{tag}");
        let refs = OriginRemote::new(self.checkout, &github)?.refs(&[&name])?;
        Ok(refs.contains_key(&name))
    }

    /// Proposes these records, and the seal if there is one.
    pub async fn record(&self, admitted: &[Admitted], seal: Option<&Seal>) -> Result<BotPrOutcome> {
        let github = GitHub::connect(self.checkout.root(), self.secrets)?;
        let origin = OriginRemote::new(self.checkout, &github)?;
        let base_name = self.base_branch(&origin)?;
        let config = self.config.map(|path| origin.repo().root().join(path));
        let inputs = ProposalInputs {
            checkout: self.checkout,
            config: config.as_deref(),
            admitted,
            seal,
            secrets: self.secrets,
        };
        // A later round may find this run's records on the branch, and no longer count them as new.
        let mut added_in_first_round = Vec::new();
        let mut progress = BranchProgress::default();
        for round in 1..=MAX_ROUNDS {
            let pulls = github.bot_pulls(&base_name).await?;
            let branch = BotBranch::read(&origin, &base_name, &pulls)?;
            progress.observe(&branch);
            let mut proposal = Proposal::new(origin.repo(), &branch, &inputs)?;
            if round == 1 {
                added_in_first_round = proposal.update.added.clone();
            }
            let verdict = verdict_after_merge(&proposal, &branch, inputs.config);
            let open_pull = pulls.into_iter().find(Pull::is_open);
            let published = if self.writes {
                let publisher = PullPublisher {
                    github: &github,
                    origin: &origin,
                    branch: &branch,
                    proposal: &proposal,
                    verdict: &verdict,
                };
                publisher.publish(open_pull).await
            } else {
                proposal.update.diff = proposal.diff(&branch)?;
                Ok(PublishedPull::unchanged(open_pull))
            };
            match published {
                Ok(published) => {
                    proposal.update.added = added_in_first_round;
                    return Ok(conclude(proposal, published, &verdict, &base_name));
                }
                Err(PublishError::Overtaken) => {}
                Err(PublishError::Api(error)) if error.may_be_race() && !progress.is_stalled() => {}
                Err(PublishError::Api(error)) => return Err(error.into()),
                Err(PublishError::Other(error)) => return Err(error),
            }
            tokio::time::sleep(pause_after(round)).await;
        }
        let cause = format!("{BRANCH_PREFIX}{base_name} kept moving for {MAX_ROUNDS} rounds");
        Err(Error::internal(cause)
            .remedy("run this again when the other `record` commands have finished"))
    }

    /// The name of the base: `--base`, else the current branch, else `origin`'s default branch.
    fn base_branch(&self, origin: &OriginRemote) -> Result<String> {
        let name = if let Some(name) = self.base {
            name.to_owned()
        } else if let Some(name) = self.current_branch() {
            name
        } else {
            origin.default_branch()?.unwrap_or_default()
        };
        // A run on the bot's own branch records for that branch's base.
        let name = name
            .trim_start_matches("refs/heads/")
            .trim_start_matches(BRANCH_PREFIX);
        let full_name = format!("refs/heads/{name}");
        if self
            .checkout
            .run(&["check-ref-format", &full_name])
            .is_err()
        {
            let error = Error::usage(format!("`{name}` cannot be a base branch"));
            return Err(error.remedy("name one with --base"));
        }
        Ok(name.to_owned())
    }

    /// The full name of the checked-out branch or, with a detached HEAD, of the workflow's branch.
    fn current_branch(&self) -> Option<String> {
        let checked_out = self
            .checkout
            .run_for_text(&["symbolic-ref", "-q", "HEAD"])
            .ok();
        checked_out
            .or_else(|| variable("GITHUB_REF"))
            .filter(|name| name.starts_with("refs/heads/"))
    }
}

/// Counts the rounds in a row that have found the bot's branch at the same commit.
#[derive(Default)]
struct BranchProgress {
    tip: Option<String>,
    rounds_on_tip: u32,
}

impl BranchProgress {
    fn observe(&mut self, branch: &BotBranch) {
        let tip = branch.tip.as_ref().map(|tip| tip.commit.clone());
        if tip != self.tip {
            self.tip = tip;
            self.rounds_on_tip = 0;
        }
        self.rounds_on_tip += 1;
    }

    fn is_stalled(&self) -> bool {
        self.rounds_on_tip >= MAX_ROUNDS_ON_ONE_TIP
    }
}

impl BotPrContents {
    fn add_commit(&mut self, repo: &Repo, commit: &str) -> Result<()> {
        let snapshot = Snapshot::of_commit(repo, commit)?;
        self.records.extend(Records::stored_in(repo, &snapshot)?);
        for seal in Seal::stored_in(repo, &snapshot)? {
            if self.seals.iter().all(|known| known.tag != seal.tag) {
                self.seals.push(seal);
            }
        }
        Ok(())
    }
}

/// Prints the warnings of the last round, and puts its result together.
fn conclude(
    proposal: Proposal,
    published: PublishedPull,
    verdict: &Result<Verdict>,
    base_name: &str,
) -> BotPrOutcome {
    let mut warnings = published.warnings;
    for place in &proposal.rejected_receipts {
        warnings.push(format!(
            "{place}: left out, as its record was rejected in an earlier pull request"
        ));
    }
    if let Err(error) = verdict {
        warnings.push(format!(
            "{base_name} could not be judged: {}",
            error.message()
        ));
    }
    warnings.iter().for_each(console::warn);
    BotPrOutcome {
        update: proposal.update,
        pull: published.pull,
        ready: Some(verdict.as_ref().is_ok_and(|verdict| verdict.ready)),
        warnings,
    }
}

/// A pause of random length, so that recorders that collided do not collide again.
fn pause_after(round: u32) -> Duration {
    let max_millis = 100 * u64::from(round.min(7)).pow(2);
    Duration::from_millis(getrandom::u64().unwrap_or(max_millis / 2) % max_millis)
}
