//! Stores a seal in the checkout or in the bot's pull request, and decides about an earlier one.

use std::collections::HashSet;

use super::context::Context;
use super::exits::worst_exit;
use super::seal_advice::{note_displaced_releases, steps_in_checkout, tag_command};
use super::seal_request::SealRequest;
use crate::evidence::record::{Admitted, Records, Seal};
use crate::fingerprint::Project;
use crate::github::bot_pr::{BotPr, BotPrContents, BotPrOutcome};
use crate::support::console;
use crate::support::error::{Error, Exit, Result};
use crate::targets::RecordingUpdate;
use crate::verdict::{Verdict, records_named_by};

pub enum SealResult {
    /// The release has this seal, whether it is new or was there before.
    Sealed {
        seal: Box<Seal>,
        change: Box<BotPrOutcome>,
        /// What the user has left to do.
        next: Vec<String>,
    },
    /// The commit may not be tagged, because of this verdict.
    NotReady {
        verdict: Box<Verdict>,
        /// Whether an earlier call has left a seal.
        has_seal: bool,
        /// The command line that would waive the lanes that are in the way.
        waiver: Option<String>,
    },
}

impl SealResult {
    /// The release's seal, unless something has kept it from being stored.
    pub fn stored_seal(&self) -> Option<&Seal> {
        match self {
            Self::Sealed { seal, .. } if self.exit() == Exit::Done => Some(seal),
            _ => None,
        }
    }

    pub fn exit(&self) -> Exit {
        match self {
            Self::Sealed { change, .. } => worst_exit(&change.update.refused).unwrap_or(Exit::Done),
            Self::NotReady { .. } => Exit::Failed,
        }
    }
}

/// Where a seal is stored, and what is known there of its release.
pub(super) struct SealStore<'a> {
    checkout: &'a Project,
    /// The pull request that takes the seal in place of the checkout.
    bot: Option<BotPr<'a>>,
    pub is_tagged: bool,
    writes: bool,
}

impl<'a> SealStore<'a> {
    /// For `--pr`, this also returns what the pull request and its base hold.
    pub async fn open(
        request: &'a SealRequest,
        checkout: &'a Project,
        context: &'a Context,
    ) -> Result<(Self, Option<BotPrContents>)> {
        let writes = !request.dry_run;
        let mut store = Self {
            checkout,
            bot: None,
            is_tagged: checkout.repo.has_tag(&request.tag),
            writes,
        };
        if !request.through_pr {
            return Ok((store, None));
        }
        let bot = BotPr {
            writes,
            ..context.bot_pr(checkout, request.base.as_deref())
        };
        let contents = bot.contents().await?;
        store.is_tagged = store.is_tagged || bot.origin_has_tag(&request.tag)?;
        store.bot = Some(bot);
        Ok((store, Some(contents)))
    }

    /// Stores the `new` seal, unless an `existing` one is final or says the same. `is_a_baseline` is
    /// whether a later release was compared with that one.
    pub async fn settle(
        &self,
        existing: Option<Seal>,
        new: Seal,
        records: &[Admitted],
        is_a_baseline: bool,
    ) -> Result<SealResult> {
        let Some(old) = existing else {
            return self.add(new, records).await;
        };
        if self.is_tagged {
            console::note(
                "The release is tagged, so its seal keeps the options that it was made with.",
            );
            return self.complete(old).await;
        }
        if old.says_the_same_as(&new) && has_records_of(&old, records) {
            return self.add(old, records).await;
        }
        self.check_replaceable(&old, is_a_baseline)?;
        console::note("The verdict has changed, and there is no tag yet, so the seal is replaced.");
        self.add(new, records).await
    }

    /// Stores the seal and its records, and updates the pages.
    async fn add(&self, seal: Seal, records: &[Admitted]) -> Result<SealResult> {
        note_displaced_releases(&seal, self.checkout);
        let change = match &self.bot {
            Some(bot) => bot.record(records, Some(&seal)).await?,
            None => BotPrOutcome {
                update: RecordingUpdate::record_in_work_tree(
                    self.checkout,
                    records,
                    Some(&seal),
                    self.writes,
                )?,
                ..BotPrOutcome::default()
            },
        };
        let mut next = Vec::new();
        if self.writes && change.update.refused.is_empty() {
            next = match self.bot {
                Some(_) => tag_command(&seal, self.is_tagged).into_iter().collect(),
                None => steps_in_checkout(&seal, self.is_tagged, &change.update, self.checkout),
            };
        }
        Ok(SealResult::Sealed {
            seal: Box::new(seal),
            change: Box::new(change),
            next,
        })
    }

    /// Stores what an existing seal still lacks. It may not have reached the pages or the base branch.
    pub async fn complete(&self, seal: Seal) -> Result<SealResult> {
        let records = records_named_by(&seal, &Records::read(self.checkout)?);
        self.add(seal, &records).await
    }

    /// A seal is final if its release may have shipped, even though no tag is at hand.
    fn check_replaceable(&self, old: &Seal, is_a_baseline: bool) -> Result<()> {
        let (why, remedy) = if is_a_baseline {
            ("a later release builds on it", "release under another tag")
        } else if self.bot.is_none() && self.checkout.repo.is_shallow() {
            (
                "this shallow clone cannot tell whether it is tagged",
                "run `git fetch --unshallow --tags`, and seal again",
            )
        } else {
            return Ok(());
        };
        let message = format!("{} is sealed with another verdict, and {why}", old.tag);
        Err(Error::usage(message).at(old.path()).remedy(remedy))
    }
}

fn has_records_of(seal: &Seal, records: &[Admitted]) -> bool {
    let digests: HashSet<_> = records.iter().map(|new| new.record.sha256()).collect();
    seal.records().all(|link| digests.contains(&link.sha256))
}
