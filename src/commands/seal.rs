//! `pretag seal`: stores the verdict of a release, or reads a seal that is stored already.

use std::path::Path;

use chrono::Utc;

use super::audit::{SealAudit, audit};
use super::context::{Context, JudgedProject};
use super::exits::worst_exit;
use super::record::recordable_attempts;
use super::verdict_options::VerdictOptions;
use crate::evidence::record::{Records, Seal};
use crate::fingerprint::Project;
use crate::github::api::GitHub;
use crate::github::bot_pr::{BotPr, BotPrOutcome};
use crate::support::console;
use crate::support::error::{Error, Exit, Result};
use crate::sys::git::Repo;
use crate::targets::{RecordingUpdate, lock_recording};
use crate::verdict::{Evidence, PreparedSeal, SealOptions, Verdict, baseline, records_named_by};

const TAG_LIMIT: usize = 250;
const NOTE_LIMIT: usize = 4000;

#[derive(Debug, Default)]
pub struct SealRequest {
    pub tag: String,
    /// The release's commit, if not the tag's or `HEAD`.
    pub rev: Option<String>,
    pub options: VerdictOptions,
    /// Why the release ships although it may not be ready.
    pub unready: Option<String>,
    /// Whether the seal goes to the bot's pull request instead of the checkout.
    pub through_pr: bool,
    /// The branch that the pull request is for, if not the current one.
    pub base: Option<String>,
    pub dry_run: bool,
}

pub enum SealResult {
    /// The release has this seal, whether it is new or was there before.
    Sealed {
        seal: Box<Seal>,
        change: Box<BotPrOutcome>,
    },
    /// Nothing was sealed, because of this verdict.
    NotReady(Box<Verdict>),
}

impl SealResult {
    pub fn sealed(seal: Seal, change: BotPrOutcome) -> Self {
        Self::Sealed {
            seal: Box::new(seal),
            change: Box::new(change),
        }
    }

    pub fn exit(&self) -> Exit {
        match self {
            Self::Sealed { change, .. } => worst_exit(&change.update.refused).unwrap_or(Exit::Done),
            Self::NotReady(_) => Exit::Failed,
        }
    }
}

pub async fn seal(request: &SealRequest, context: &Context) -> Result<SealResult> {
    let writes = !request.dry_run;
    let _lock = if writes && !request.through_pr {
        Some(lock_recording(&Repo::discover()?)?)
    } else {
        None
    };
    let checkout = context.project()?;
    let existing = request.find_seal(&checkout)?;
    let commit = request.commit_to_seal(&checkout.repo)?;
    let bot = if request.through_pr {
        let reader = context.bot_pr(&checkout, request.base.as_deref());
        Some(BotPr { writes, ..reader })
    } else {
        None
    };

    if let Some(seal) = existing {
        seal.check_same_commit(&commit)?;
        let mut change = BotPrOutcome::default();
        // The checkout's seal may not have reached the base branch.
        if let Some(bot) = bot {
            let records = records_named_by(&seal, &Records::read(&checkout)?);
            change = bot.record(&records, Some(&seal)).await?;
        }
        return Ok(SealResult::sealed(seal, change));
    }

    let release = context.judged_project(Some(&commit), request.options.config_from.as_deref())?;
    let evidence = gather_evidence(request, &release, &checkout, bot.as_ref()).await?;
    let may_ship_unready = request.unready.is_some() && evidence.unreadable.is_empty();
    // This frees the evidence, because the update below reads the records again.
    let sealing = judge_release(request, release.project, evidence)?;
    if !sealing.verdict.ready && !may_ship_unready {
        return Ok(SealResult::NotReady(Box::new(sealing.verdict)));
    }
    if let Some(error) = sealing.unrecorded_fail {
        return Err(error);
    }
    let PreparedSeal { seal, records, .. } = sealing;
    if seal.ready && request.unready.is_some() {
        console::warn("the commit is ready, so the note of --unready is not stored");
    }
    let change = match bot {
        Some(bot) => bot.record(&records, Some(&seal)).await?,
        None => BotPrOutcome {
            update: RecordingUpdate::record_in_work_tree(&checkout, &records, Some(&seal), writes)?,
            ..BotPrOutcome::default()
        },
    };
    Ok(SealResult::sealed(seal, change))
}

/// A release's records usually follow its commit, so those of the checkout count too.
async fn gather_evidence(
    request: &SealRequest,
    release: &JudgedProject,
    checkout: &Project,
    bot: Option<&BotPr<'_>>,
) -> Result<Evidence> {
    let options = &request.options;
    let mut evidence = Evidence::gather_with_checkout(&release.project)?;
    evidence.use_as_recorded(&recordable_attempts(checkout)?);
    if let Some(bot) = bot {
        let records = bot.records().await?;
        evidence.add_records(records, "the base branch and its bot pull request");
    }
    let github = if options.remote {
        Some(GitHub::connect(
            checkout.repo.root(),
            &checkout.runbook.secrets,
        )?)
    } else {
        None
    };
    options
        .extend_evidence(&mut evidence, release, github.as_ref())
        .await?;
    Ok(evidence)
}

fn judge_release(
    request: &SealRequest,
    release: Project,
    evidence: Evidence,
) -> Result<PreparedSeal> {
    let scope = request.options.scope();
    let options = SealOptions {
        tag: &request.tag,
        time: Utc::now(),
        unready: request.unready.as_deref().map(str::trim),
        since: baseline(&release, &evidence.seals, &scope, Some(&request.tag)),
    };
    let mut sealing = PreparedSeal::new(&options, &release, &evidence, &scope)?;
    // Today's tool versions decide whether to seal, but they are no part of the seal, whose
    // verdict must be derivable later.
    if request.options.latest {
        sealing.verdict = request.options.verdict(&release, &evidence)?;
    }
    Ok(sealing)
}

/// The release's seal in the checkout, if it has one.
pub fn existing_seal(request: &SealRequest, context: &Context) -> Result<Option<Seal>> {
    request.find_seal_of_named_commit(&context.project()?)
}

/// The release's seal in the checkout, which must have one.
pub fn read_seal(request: &SealRequest, context: &Context) -> Result<Seal> {
    existing_seal(request, context)?.ok_or_else(|| request.not_sealed())
}

/// Derives the verdict of the release's seal again.
pub fn audit_seal(request: &SealRequest, context: &Context) -> Result<(Seal, SealAudit)> {
    let checkout = context.project()?;
    let Some(seal) = request.find_seal_of_named_commit(&checkout)? else {
        return Err(request.not_sealed());
    };
    let audit = audit(&seal, &request.options.records_from, &checkout, context)?;
    Ok((seal, audit))
}

/// Writes the release's evidence as a zip. If the seal does not hold, it writes nothing and exits
/// as `seal --check` does.
pub fn write_evidence_zip(request: &SealRequest, path: &Path, context: &Context) -> Result<Exit> {
    match audit_seal(request, context)?.1 {
        SealAudit::Holds(release) => {
            release.write_zip(path)?;
            Ok(Exit::Done)
        }
        SealAudit::Differs(differences) => {
            let error = Error::usage(format!(
                "the seal does not hold: {}",
                differences.join("; ")
            ))
            .at(path.display())
            .remedy("restore those files from git's history; the zip was not written");
            console::error(&error);
            Ok(Exit::Failed)
        }
    }
}

impl SealRequest {
    fn find_seal(&self, checkout: &Project) -> Result<Option<Seal>> {
        self.validate(checkout)?;
        let seals = Seal::read(checkout)?;
        Ok(seals.into_iter().find(|seal| *seal.tag == self.tag))
    }

    /// Refuses a seal of another commit than the one that the request or the tag names.
    fn find_seal_of_named_commit(&self, checkout: &Project) -> Result<Option<Seal>> {
        let seal = self.find_seal(checkout)?;
        if let Some(seal) = &seal
            && let Some(commit) = self.named_commit(&checkout.repo)?
        {
            seal.check_same_commit(&commit)?;
        }
        Ok(seal)
    }

    fn not_sealed(&self) -> Error {
        Error::usage(format!("{} is not sealed in this checkout", self.tag))
            .remedy("seal it first, or check out the branch that has its seal")
    }

    fn validate(&self, checkout: &Project) -> Result<()> {
        let tag = &self.tag;
        if tag.trim().is_empty() || tag.len() > TAG_LIMIT || tag.contains(char::is_control) {
            let error = Error::usage(format!("a tag is one line of at most {TAG_LIMIT} bytes"));
            return Err(error.remedy("give the release's name, such as v1.2.0"));
        }
        if *checkout.redactor().composed(tag) != *tag {
            let error = Error::usage("the tag holds a secret");
            return Err(error.remedy("give the release another name"));
        }
        if let Some(note) = self.unready.as_deref().map(str::trim)
            && (note.is_empty() || note.len() > NOTE_LIMIT)
        {
            let error = Error::usage(format!("--unready takes a note of 1 to {NOTE_LIMIT} bytes"));
            return Err(error.remedy("say why it ships anyway"));
        }
        if self.options.as_of.is_some_and(|time| time > Utc::now()) {
            let error = Error::usage("--as-of lies in the future");
            return Err(error.remedy("give a time that has passed"));
        }
        Ok(())
    }

    /// The commit that the request or an existing tag names. If both name one, they must agree.
    fn named_commit(&self, repo: &Repo) -> Result<Option<String>> {
        let tag = &self.tag;
        let named = self.rev.as_ref().map(|rev| repo.resolve(rev)).transpose()?;
        if !repo.has_tag(tag) {
            return Ok(named);
        }
        let tagged = repo.resolve(&format!("refs/tags/{tag}"))?;
        if let Some(named) = named
            && named != tagged
        {
            let message = format!("the tag {tag} points to {tagged:.12}, not to {named:.12}");
            return Err(Error::usage(message).remedy("leave out the commit, or correct the tag"));
        }
        Ok(Some(tagged))
    }

    fn commit_to_seal(&self, repo: &Repo) -> Result<String> {
        if let Some(commit) = self.named_commit(repo)? {
            return Ok(commit);
        }
        if repo.is_shallow() {
            let tag = &self.tag;
            let message =
                format!("this shallow clone has no tag {tag}, which may exist all the same");
            return Err(Error::usage(message).remedy(
                "name the commit after the tag, as in `pretag seal TAG HEAD`, or fetch the tag",
            ));
        }
        repo.resolve("HEAD")
    }
}
