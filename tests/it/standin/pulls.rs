//! Pull requests and their labels.

use super::shapes;
use super::state::{Answer, Call, Handled, State};

const MAX_BODY_CHARS: usize = 65_536;

#[derive(Debug, Clone)]
pub struct Pull {
    pub number: usize,
    pub head: String,
    pub base: String,
    pub title: String,
    pub body: String,
    pub draft: bool,
    pub labels: Vec<String>,
    /// Who has been asked and has not answered: logins, and teams as `acme/TEAM`.
    pub reviewers: Vec<String>,
    pub is_reviewed: bool,
    /// The merge method, once auto-merge is on.
    pub auto_merge: Option<String>,
    pub open: bool,
    pub merged: bool,
    /// Where the branch stood when the pull request was last open.
    pub head_sha: String,
}

fn body_of(call: &Call) -> Result<Option<String>, Answer> {
    match call.body["body"].as_str() {
        Some(body) if body.chars().count() > MAX_BODY_CHARS => Err(Answer::invalid(
            "body is too long (maximum is 65536 characters)",
        )),
        body => Ok(body.map(str::to_owned)),
    }
}

impl State {
    fn branch(&self, name: &str) -> Option<String> {
        self.tip(&format!("heads/{name}"))
    }

    /// Open pull requests follow their branch, which a person may have pushed to.
    fn follow_branches(&mut self) {
        for index in 0..self.pulls.len() {
            let pull = &self.pulls[index];
            if let Some(tip) = pull.open.then(|| self.branch(&pull.head)).flatten() {
                self.pulls[index].head_sha = tip;
            }
        }
    }

    fn shown(&self, pull: &Pull) -> serde_json::Value {
        let base_sha = self.branch(&pull.base).unwrap_or_default();
        shapes::pull(&self.site, pull, &base_sha)
    }

    fn pull_index(&self, number: &str) -> Result<usize, Answer> {
        let mut numbers = self.pulls.iter().map(|pull| pull.number.to_string());
        numbers
            .position(|known| known == number)
            .ok_or_else(Answer::not_found)
    }

    pub(super) fn list_pulls(&mut self, call: &Call) -> Handled {
        self.follow_branches();
        let wanted = |name: &str| call.query.get(name).map(String::as_str);
        // A head without its owner is silently ignored.
        let head = wanted("head").and_then(|head| head.strip_prefix("acme:"));
        let state = wanted("state").unwrap_or("open");
        let pulls = self.pulls.iter().rev().filter(|pull| {
            head.is_none_or(|head| head == pull.head)
                && wanted("base").is_none_or(|base| base == pull.base)
                && (state == "all" || pull.open == (state == "open"))
        });
        self.page(call, None, pulls.map(|pull| self.shown(pull)).collect())
    }

    pub(super) fn create_pull(&mut self, call: &Call) -> Handled {
        if self.forbids_pulls {
            let message = "GitHub Actions is not permitted to create or approve pull requests.";
            return Err(Answer::error(403, message));
        }
        let head = call.text("head")?;
        let base = call.text("base")?;
        let head = head.strip_prefix("acme:").unwrap_or(head);
        let tips = self.branch(head).zip(self.branch(base));
        let (head_sha, base_sha) =
            tips.ok_or_else(|| Answer::invalid("head or base is invalid"))?;
        let mut pulls = self.pulls.iter();
        if pulls.any(|pull| pull.open && pull.head == head && pull.base == base) {
            return Err(Answer::invalid(&format!(
                "A pull request already exists for acme:{head}."
            )));
        }
        if self.is_ancestor(&head_sha, &base_sha) {
            return Err(Answer::invalid(&format!(
                "No commits between {base} and {head}"
            )));
        }
        let pull = Pull {
            number: self.pulls.len() + 1,
            head: head.to_owned(),
            base: base.to_owned(),
            title: call.text("title")?.to_owned(),
            body: body_of(call)?.unwrap_or_default(),
            draft: call.body["draft"] == true,
            labels: Vec::new(),
            reviewers: Vec::new(),
            is_reviewed: false,
            auto_merge: None,
            open: true,
            merged: false,
            head_sha,
        };
        let answer = Answer::new(201, self.shown(&pull));
        self.pulls.push(pull);
        Ok(answer)
    }

    /// A read is an update of no field.
    pub(super) fn update_pull(&mut self, number: &str, call: &Call) -> Handled {
        self.follow_branches();
        let index = self.pull_index(number)?;
        let pull = &mut self.pulls[index];
        if let Some(body) = body_of(call)? {
            pull.body = body;
        }
        if let Ok(title) = call.text("title") {
            pull.title = title.to_owned();
        }
        if let Ok(state) = call.text("state") {
            pull.open = state == "open";
        }
        Ok(Answer::new(200, self.shown(&self.pulls[index])))
    }

    pub(super) fn add_labels(&mut self, number: &str, call: &Call) -> Handled {
        let index = self.pull_index(number)?;
        let labels = &mut self.pulls[index].labels;
        for label in call.body["labels"].as_array().into_iter().flatten() {
            let label = label.as_str().unwrap().to_owned();
            if !labels.contains(&label) {
                labels.push(label);
            }
        }
        Ok(Answer::new(200, shapes::labels(&self.site, labels)))
    }

    /// Only `ann`, `bob` and the team `release` have access. One stranger spoils the whole request.
    pub(super) fn request_reviewers(&mut self, number: &str, call: &Call) -> Handled {
        let index = self.pull_index(number)?;
        let names = |field: &str, prefix: &'static str| {
            let names = call.body[field].as_array().into_iter().flatten();
            names.map(move |name| format!("{prefix}{}", name.as_str().unwrap().to_lowercase()))
        };
        let names: Vec<_> = names("reviewers", "")
            .chain(names("team_reviewers", "acme/"))
            .collect();
        if !names
            .iter()
            .all(|name| ["ann", "bob", "acme/release"].contains(&&**name))
        {
            return Err(Answer::error(
                422,
                "Reviews may only be requested from collaborators.",
            ));
        }
        let reviewers = &mut self.pulls[index].reviewers;
        reviewers.retain(|name| !names.contains(name));
        reviewers.extend(names);
        Ok(Answer::new(201, self.shown(&self.pulls[index])))
    }

    pub(super) fn list_reviews(&self, number: &str) -> Handled {
        let pull = &self.pulls[self.pull_index(number)?];
        let reviews = pull.is_reviewed.then(|| shapes::review(&self.site));
        Ok(Answer::new(200, reviews.into_iter().collect()))
    }

    pub(super) fn close(&mut self, number: usize) {
        self.follow_branches();
        let pull = &self.pulls[number - 1];
        let kept = format!("refs/pull/{number}/head");
        self.git(&["update-ref", &kept, &pull.head_sha]).unwrap();
        self.pulls[number - 1].open = false;
    }

    /// GitHub closes a pull request whose branch is deleted, or holds nothing new any more.
    pub(super) fn close_emptied(&mut self, reference: &str) {
        for pull in self.pulls.clone() {
            if pull.open && reference == format!("heads/{}", pull.head) {
                let tip = self.tip(reference);
                if tip.is_none_or(|tip| self.is_ancestor(&tip, &pull.base)) {
                    self.close(pull.number);
                }
            }
        }
    }

    #[track_caller]
    pub(super) fn land(&mut self, number: usize, squash: bool) {
        assert!(self.pulls[number - 1].open, "#{number} is not open");
        self.close(number);
        let Pull {
            base,
            head_sha,
            title,
            ..
        } = &self.pulls[number - 1];
        let tree = self.git(&["merge-tree", "--write-tree", base, head_sha]);
        let tree = tree.expect("the pull request merges without a conflict");
        let mut args = vec!["commit-tree", &tree, "-m", title, "-p", base];
        if !squash {
            args.extend(["-p", head_sha]);
        }
        let commit = self.git(&args).unwrap();
        let base = format!("refs/heads/{base}");
        self.git(&["update-ref", &base, &commit]).unwrap();
        self.pulls[number - 1].merged = true;
    }
}
