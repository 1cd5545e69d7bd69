//! Labels, reviewers and auto-merge. The records are safe by now, so a refusal is only a warning.

use crate::config::RecordOptions;
use crate::github::api::{ApiError, GitHub, MergeMethod, Pull};

pub struct Extras<'a> {
    pub github: &'a GitHub,
    pub pull: &'a Pull,
    pub options: &'a RecordOptions,
    /// Whether this run gave reviewers something new to look at.
    pub is_changed: bool,
    /// Whether a merge commit would bring back commits that the base has dropped.
    pub needs_squash: bool,
}

impl Extras<'_> {
    /// Returns the warnings.
    pub async fn apply(&self) -> Vec<String> {
        let github = self.github;
        let pull = self.pull;
        let mut warnings = Vec::new();
        let mut warn = |what: String, error: ApiError, remedy: &str| {
            let number = pull.number;
            let cause = error.cause();
            warnings.push(format!("pull request #{number} {what}: {cause}; {remedy}"));
        };
        let mut labels = self.options.labels.clone();
        labels.retain(|label| !pull.has_label(label));
        for (names, error) in
            each_refusal(&labels, async |it| github.label_pull(pull, it).await).await
        {
            warn(format!("did not get the label {names}"), error, LABELS);
        }
        let mut reviewers = self.options.reviewers.clone();
        reviewers.retain(|name| !pull.awaits(name) && !pull.is_by(name));
        // GitHub forgets a request once it is answered.
        if !reviewers.is_empty()
            && (self.is_changed || !github.is_reviewed(pull).await.unwrap_or(false))
        {
            for (names, error) in each_refusal(&reviewers, async |it| {
                github.request_reviews(pull, it).await
            })
            .await
            {
                warn(
                    format!("did not get the reviewer {names}"),
                    error,
                    REVIEWERS,
                );
            }
        }
        if self.options.auto_merge
            && !pull.merges_by_itself()
            && let Err(error) = self.auto_merge().await
        {
            warn("will not merge by itself".to_owned(), error, AUTO_MERGE);
        }
        warnings
    }

    /// Never a rebase, which would replay rejected commits.
    async fn auto_merge(&self) -> Result<(), ApiError> {
        let enable = |method| self.github.enable_auto_merge(self.pull, method);
        match enable(MergeMethod::Squash).await {
            Err(error) if error.says("squash") && !self.needs_squash => {
                enable(MergeMethod::Merge).await
            }
            done => done,
        }
    }
}

const LABELS: &str = "check `labels` under [record], or add it by hand";
const REVIEWERS: &str = "a reviewer needs access to the repository, and a team needs a token that \
    can read the organisation's teams";
const AUTO_MERGE: &str = "merge it by hand; auto-merge needs \"Allow auto-merge\" in the \
    repository's settings, a rule on the base that is not met yet, and no draft";

/// GitHub refuses a whole list for one bad name, so the names are then sent one by one.
async fn each_refusal(
    names: &[String],
    send: impl AsyncFn(&[String]) -> Result<(), ApiError>,
) -> Vec<(String, ApiError)> {
    let mut refusals = Vec::new();
    if names.is_empty() {
        return refusals;
    }
    match send(names).await {
        Ok(()) => {}
        Err(error) if error.status() == Some(422) && names.len() > 1 => {
            for name in names.chunks(1) {
                let refusal = send(name).await.err();
                refusals.extend(refusal.map(|error| (name.concat(), error)));
            }
        }
        Err(error) => refusals.push((names.join(", "), error)),
    }
    refusals
}
