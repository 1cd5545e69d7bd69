//! What `pretag seal` tells the user once a release is sealed.

use crate::config::{SEALS_FOLDER, TargetKind};
use crate::evidence::record::{Seal, supported_releases};
use crate::fingerprint::Project;
use crate::github::api::BRANCH_PREFIX;
use crate::support::console;
use crate::support::version::Version;
use crate::targets::RecordingUpdate;

/// The command names the commit, because `HEAD` moves on when the seal is committed.
pub fn tag_command(seal: &Seal, is_tagged: bool) -> Option<String> {
    if is_tagged {
        return None;
    }
    let tag = shell_words::quote(&seal.tag);
    Some(format!("git tag {tag} {:.12}", seal.commit))
}

/// What is left to do about a seal that has been written into the checkout.
pub fn steps_in_checkout(
    seal: &Seal,
    is_tagged: bool,
    update: &RecordingUpdate,
    checkout: &Project,
) -> Vec<String> {
    let tag = tag_command(seal, is_tagged);
    let status = ["status", "--porcelain", "-uall", "--", SEALS_FOLDER];
    let is_committed = update.files.is_empty()
        && checkout
            .repo
            .run(&status)
            .is_ok_and(|lines| lines.is_empty());
    if is_committed {
        return tag.into_iter().collect();
    }
    let message = format!("Seal {}", seal.tag);
    let commit = format!(
        "git add -A && git commit -m {}",
        shell_words::quote(&message)
    );
    let mut steps = vec![match tag {
        Some(tag) => format!("{tag}; {commit}"),
        None => commit,
    }];
    if has_bot_branch(checkout) {
        steps.push(
            "git push && pretag record --pr  # The bot's pull request changes the same pages, and conflicts until then."
                .to_owned(),
        );
    }
    steps
}

/// Whether this clone has fetched the branch of a bot pull request into the current branch.
fn has_bot_branch(checkout: &Project) -> bool {
    let repo = &checkout.repo;
    let Ok(branch) = repo.run_for_text(&["symbolic-ref", "--short", "-q", "HEAD"]) else {
        return false;
    };
    repo.resolve(&format!("refs/remotes/origin/{BRANCH_PREFIX}{branch}"))
        .is_ok_and(|tip| !repo.is_ancestor(&tip, "HEAD"))
}

/// Warns if the tag and the commit's `release` variable name different versions. That is no error,
/// because many projects write the version into their files only after they have tagged.
pub fn warn_of_other_version(seal: &Seal) {
    let Some(name) = seal.vars.get("release").or(seal.vars.get("version")) else {
        return;
    };
    if let (Some(tagged), Some(declared)) = (Version::parse(&seal.tag), Version::parse(name))
        && tagged != declared
    {
        console::warn(format!(
            "the release is called {}, but `[vars]` says that its commit is version {name}; if the name is a mistake, do not tag, but delete {} and run `pretag record`",
            seal.tag,
            seal.path()
        ));
    }
}

/// Says which releases the new seal takes out of the support table, if the project keeps one.
pub fn note_displaced_releases(seal: &Seal, checkout: &Project) {
    let config = &checkout.runbook.config;
    if !config
        .targets
        .iter()
        .any(|target| target.kind == TargetKind::Support)
    {
        return;
    }
    let Ok(before) = Seal::read(checkout) else {
        return;
    };
    let mut after = before.clone();
    after.retain(|other| other.tag != seal.tag);
    after.push(seal.clone());
    Seal::sort(&mut after);
    let still_supported = supported_releases(&after, config);
    for old in supported_releases(&before, config) {
        if !still_supported
            .iter()
            .any(|supported| supported.tag == old.tag)
        {
            console::note(format!(
                "{} leaves the support table, which has the newest release of each supported minor line; `supported` under `[releases]` is the number of lines",
                old.tag
            ));
        }
    }
}
