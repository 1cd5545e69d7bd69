//! What `pretag seal` is asked to do, and which commit that is about.

use chrono::Utc;

use super::verdict_options::VerdictOptions;
use crate::evidence::record::Seal;
use crate::fingerprint::Project;
use crate::support::error::{Error, Result};
use crate::sys::git::Repo;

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

impl SealRequest {
    pub(super) fn find_seal(&self, checkout: &Project) -> Result<Option<Seal>> {
        self.validate(checkout)?;
        let seals = Seal::read(checkout)?;
        Ok(seals.into_iter().find(|seal| *seal.tag == self.tag))
    }

    /// Refuses a seal of another commit than the one that the request or the tag names.
    pub(super) fn find_seal_of_named_commit(&self, checkout: &Project) -> Result<Option<Seal>> {
        let seal = self.find_seal(checkout)?;
        if let Some(seal) = &seal
            && let Some(commit) = self.named_commit(&checkout.repo)?
        {
            seal.check_same_commit(&commit)?;
        }
        Ok(seal)
    }

    pub(super) fn not_sealed(&self) -> Error {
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

    pub(super) fn commit_to_seal(&self, repo: &Repo) -> Result<String> {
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

    /// Whether the seal's own verdict is a yes to what this request asks.
    pub(super) fn is_granted_by(&self, seal: &Seal, repo: &Repo) -> bool {
        self.options.has_scope_of(seal, repo) && (seal.ready || self.unready.is_some())
    }

    /// The command line that makes this request again.
    pub(super) fn command_line(&self) -> String {
        let options = &self.options;
        let as_of = options.as_of.map(|time| time.to_rfc3339());
        let mut words = vec!["pretag", "seal", &self.tag];
        words.extend(self.rev.as_deref());
        for (flag, value) in [
            ("--profile", &options.profile),
            ("--config-from", &options.config_from),
            ("--as-of", &as_of),
            ("--unready", &self.unready),
            ("--base", &self.base),
        ] {
            if let Some(value) = value {
                words.extend([flag, value]);
            }
        }
        for lane in &options.require {
            words.extend(["--require", lane]);
        }
        for name in &options.records_from {
            words.extend(["--records-from", name]);
        }
        for (flag, is_given) in [
            ("--remote", options.remote),
            ("--latest", options.latest),
            ("--pr", self.through_pr),
            ("--dry-run", self.dry_run),
        ] {
            if is_given {
                words.push(flag);
            }
        }
        shell_words::join(words)
    }
}
