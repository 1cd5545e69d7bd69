//! Adds labels, reviewers and auto-merge to the pull request. The records are safe by then, so a
//! refusal is only a warning.

use crate::config::RecordOptions;
use crate::github::api::{ApiError, GitHub, MergeMethod, Pull, RefusalReason};

const LABEL_REMEDY: &str = "check `labels` under [record], or add it by hand";
const REVIEWER_REMEDY: &str = "a reviewer needs access to the repository, and a team needs a token \
    that can read the organisation's teams";
const AUTO_MERGE_REMEDY: &str = "merge it by hand; auto-merge needs \"Allow auto-merge\" in the \
    repository's settings, a rule on the base that is not met yet, and no draft";

pub struct PullExtras<'a> {
    pub github: &'a GitHub,
    pub pull: &'a Pull,
    pub options: &'a RecordOptions,
    /// Whether this run gave reviewers something new to look at.
    pub has_news: bool,
    /// Whether a merge commit would bring back commits that the base has dropped.
    pub needs_squash: bool,
}

/// Labels or reviewers that GitHub would not add.
struct RefusedNames {
    /// The names, separated by commas.
    names: String,
    error: ApiError,
}

impl PullExtras<'_> {
    /// Adds whatever the config asks for and the pull request lacks, and returns the warnings.
    pub async fn apply(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for RefusedNames { names, error } in self.add_labels().await {
            let problem = format!("did not get the label {names}");
            warnings.push(self.warning(&problem, &error, LABEL_REMEDY));
        }
        for RefusedNames { names, error } in self.request_reviews().await {
            let problem = format!("did not get the reviewer {names}");
            warnings.push(self.warning(&problem, &error, REVIEWER_REMEDY));
        }
        if self.options.auto_merge
            && !self.pull.has_auto_merge()
            && let Err(error) = self.enable_auto_merge().await
        {
            warnings.push(self.warning("will not merge by itself", &error, AUTO_MERGE_REMEDY));
        }
        warnings
    }

    async fn add_labels(&self) -> Vec<RefusedNames> {
        let mut labels = self.options.labels.clone();
        labels.retain(|label| !self.pull.has_label(label));
        send_names(&labels, async |names| {
            self.github.add_labels(self.pull, names).await
        })
        .await
    }

    async fn request_reviews(&self) -> Vec<RefusedNames> {
        let pull = self.pull;
        let mut reviewers = self.options.reviewers.clone();
        reviewers.retain(|name| !pull.awaits_review_by(name) && !pull.is_opened_by(name));
        if reviewers.is_empty() {
            return Vec::new();
        }
        // GitHub forgets a request once it is answered. Do not ask again unless there is news.
        if !self.has_news && self.github.is_reviewed(pull).await.unwrap_or(false) {
            return Vec::new();
        }
        send_names(&reviewers, async |names| {
            self.github.request_reviews(pull, names).await
        })
        .await
    }

    /// Asks for a squash, else for a merge commit. A rebase would replay rejected commits.
    async fn enable_auto_merge(&self) -> Result<(), ApiError> {
        match self
            .github
            .enable_auto_merge(self.pull, MergeMethod::Squash)
            .await
        {
            Err(error)
                if error.has_reason(RefusalReason::SquashForbidden) && !self.needs_squash =>
            {
                self.github
                    .enable_auto_merge(self.pull, MergeMethod::Merge)
                    .await
            }
            result => result,
        }
    }

    fn warning(&self, problem: &str, error: &ApiError, remedy: &str) -> String {
        let number = self.pull.number;
        format!(
            "pull request #{number} {problem}: {}; {remedy}",
            error.cause()
        )
    }
}

/// Sends all names at once. GitHub refuses the whole list for one bad name, so after such a refusal
/// they are sent one by one.
async fn send_names(
    names: &[String],
    send: impl AsyncFn(&[String]) -> Result<(), ApiError>,
) -> Vec<RefusedNames> {
    let mut refusals = Vec::new();
    if names.is_empty() {
        return refusals;
    }
    match send(names).await {
        Ok(()) => {}
        Err(error) if error.is_invalid_request() && names.len() > 1 => {
            for name in names {
                if let Err(error) = send(std::slice::from_ref(name)).await {
                    refusals.push(RefusedNames {
                        names: name.clone(),
                        error,
                    });
                }
            }
        }
        Err(error) => refusals.push(RefusedNames {
            names: names.join(", "),
            error,
        }),
    }
    refusals
}
