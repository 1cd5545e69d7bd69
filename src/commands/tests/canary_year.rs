//! A year of a nightly canary on a branch and two supported releases.
//!
//! The decisions are the real ones: what is due, what follows a fail, where a bisection looks next,
//! and what becomes of the issues. Only running a lane, and GitHub, are played by this file.

use std::collections::HashMap;
use std::sync::Arc;

use chrono::{DateTime, TimeDelta};
use serde_json::json;

use crate::evidence::receipt::Outcome;
use crate::evidence::record::{Freshness, Record};
use crate::fingerprint::{Fingerprint, Project};
use crate::github::api::{Issue, IssueState};
use crate::github::issues::{IssueScope, issue_changes};
use crate::lanes::{FollowUp, Lane};
use crate::redact::Secrets;
use crate::support::error::Result;
use crate::support::template::Variables;
use crate::support::version::{ListedVersion, VersionList};
use crate::sys::git::Repo;
use crate::upstream::{BisectStep, Bisection};
use crate::verdict::{ContentHistory, CurrentVersion, LaneSchedule, ToolVersions, VersionCheck};

const CONFIG: &str = r#"
tools.cli = { versions = "false", install = "false", track = "patch" }
gates.live = { tools = ["cli"], cost = "paid", run = "false" }
releases.supported = 2

[[workflow.schedule]]
cron = "0 0 * * *"
allow-paid = true
supported = true
new-versions-only = true
confirm = true
bisect = true
"#;
const RECORD: &str = include_str!(
    "../../../fixtures/formats/v1/records/direct-one-20250304T100009Z-3a3c084a1127881c.json"
);
/// The first bad version of each break, and the version that mends it. Version `n` is `1.0.n`.
const BREAKS: [(usize, usize); 4] = [(5, 9), (25, 26), (45, 53), (70, 78)];
/// The first try on this version fails by chance.
const FLAKY_VERSION: usize = 40;

/// Upstream publishes every eighth day, and every fourth time five versions at once.
fn versions_published_on(day: usize) -> usize {
    match (day % 8, day % 32) {
        (_, 16) => 5,
        (0, _) => 1,
        _ => 0,
    }
}

fn is_broken(version: usize) -> bool {
    BREAKS
        .iter()
        .any(|&(first_bad, fix)| (first_bad..fix).contains(&version))
}

fn listed(version: usize) -> ListedVersion {
    ListedVersion::parse(&format!("1.0.{version}")).unwrap()
}

fn number_of(version: &str) -> usize {
    version.rsplit('.').next().unwrap().parse().unwrap()
}

/// It has the versions from 0 to this one.
struct Upstream(usize);

impl ToolVersions for Upstream {
    fn current(&mut self, _: &Lane, _: &str, _: &Variables) -> Result<CurrentVersion> {
        Ok(CurrentVersion::Printed(listed(self.0).text))
    }

    fn existing(&mut self, _: &Lane, _: &str) -> Result<Option<Arc<VersionList>>> {
        // No night of this year leaves a search open, so only the top of the list matters.
        Ok(Some(Arc::new([listed(self.0)].into_iter().collect())))
    }
}

/// The branch on one day, or a release.
#[derive(Clone)]
struct SimulatedContent {
    tag: Option<String>,
    /// It grows with each edit.
    revision: usize,
}

#[derive(Default)]
struct SimulatedYear {
    records: Vec<Record>,
    issues: Vec<Issue>,
    /// How often the canary has paid, by the release's tag and the version, without `confirm`.
    bill: HashMap<(Option<String>, usize), usize>,
    confirmations: usize,
}

impl SimulatedContent {
    fn fingerprint(&self) -> String {
        format!("v1:{:064}", self.revision)
    }

    fn freshness(&self, lane: &Lane) -> Freshness {
        let fingerprint = Fingerprint {
            v1: self.fingerprint(),
            missed: String::new(),
        };
        Freshness::new(lane, &fingerprint, &[], None)
    }

    fn history<'a>(&'a self, lane: &'a Lane, records: &'a [Record]) -> ContentHistory<'a> {
        match &self.tag {
            Some(tag) => ContentHistory::of_release(lane, tag, records, &self.freshness(lane)),
            None => ContentHistory::of_branch(lane, records, &self.freshness(lane)),
        }
    }
}

impl SimulatedYear {
    /// Runs the lane, records the result, and says whether it passed.
    fn run(&mut self, content: &SimulatedContent, version: usize) -> bool {
        let text = listed(version).text;
        let is_first_try = !self
            .records
            .iter()
            .any(|record| *record.tools["cli"] == text);
        let is_flake = version == FLAKY_VERSION && is_first_try;
        let passes = !is_broken(version) && !is_flake;
        let mut record: Record = serde_json::from_str(RECORD).unwrap();
        record.lane = "live".to_owned();
        record.outcome = if passes { Outcome::Pass } else { Outcome::Fail };
        record.fingerprint = content.fingerprint();
        record.ran_from = content.tag.as_ref().map(|_| record.commit.clone());
        record.tools = serde_json::from_value(json!({ "cli": text })).unwrap();
        record.finished = DateTime::UNIX_EPOCH + TimeDelta::hours(self.records.len() as i64);
        record.receipt.id = self.records.len().to_string();
        self.records.push(record);
        passes
    }

    fn pay(&mut self, content: &SimulatedContent, version: usize) -> bool {
        *self.bill.entry((content.tag.clone(), version)).or_default() += 1;
        self.run(content, version)
    }

    /// Does one content's part of a night, and says whether that is green.
    fn run_schedule(
        &mut self,
        project: &Project,
        content: &SimulatedContent,
        newest: usize,
    ) -> bool {
        let config = &project.runbook.config;
        let lane = &project.runbook.lanes[0];
        let scheduled = LaneSchedule {
            schedule: &config.workflow.schedule[0],
            config,
            history: content.history(lane, &self.records),
            freshness: content.freshness(lane),
            postpones_follow_ups: false,
        };
        let due = scheduled.due(&mut VersionCheck::new(project, &mut Upstream(newest)));
        let runs = due.unwrap().map_or(Vec::new(), |due| due.follow_ups);
        let versions: Vec<_> = runs.iter().map(|run| run.versions.clone()).collect();
        let mut is_green = scheduled.standing_fail(&versions).is_none();
        for run in &runs {
            is_green &= self.run_and_follow_up(content, run);
        }
        is_green
    }

    fn run_and_follow_up(&mut self, content: &SimulatedContent, run: &FollowUp) -> bool {
        let version = number_of(&run.versions["cli"]);
        let mut passes = self.pay(content, version);
        if !passes && run.confirms {
            self.confirmations += 1;
            passes = self.run(content, version);
        }
        if !passes && let Some(good) = &run.bisects_from {
            let good = number_of(&good["cli"]);
            let mut bisection = Bisection::new((good..=version).map(listed).collect());
            bisection.note(&listed(good).version, Some(true));
            bisection.note(&listed(version).version, Some(false));
            while let BisectStep::Try(next) = bisection.next_step() {
                let has_passed = self.pay(content, number_of(&next.text));
                bisection.note(&next.version, Some(has_passed));
            }
        }
        passes
    }

    fn keep_issues(&mut self, lane: &Lane, contents: &[SimulatedContent]) {
        let histories: Vec<_> = contents
            .iter()
            .map(|content| content.history(lane, &self.records))
            .collect();
        let scope = IssueScope {
            config_name: "pretag.toml",
            branch: "main",
        };
        let before = self.issues.clone();
        for change in issue_changes(&histories, &before, &scope) {
            let number = change
                .issue
                .map_or(self.issues.len() as u64, |issue| issue.number);
            self.issues.retain(|issue| issue.number != number);
            let issue = json!({
                "number": number, "html_url": "", "state": change.state,
                "title": change.title, "body": change.body,
            });
            self.issues.push(serde_json::from_value(issue).unwrap());
        }
    }

    fn has_result(&self, content: &SimulatedContent, version: usize) -> bool {
        let text = listed(version).text;
        let mut records = self.records.iter();
        records.any(|record| {
            record.fingerprint == content.fingerprint() && *record.tools["cli"] == text
        })
    }

    fn titles(&self, state: IssueState) -> Vec<String> {
        let issues = self.issues.iter().filter(|issue| issue.state == state);
        issues.map(|issue| issue.title.clone()).collect()
    }
}

fn load_project(folder: &std::path::Path) -> Project {
    std::fs::write(folder.join("pretag.toml"), CONFIG).unwrap();
    let repo = Repo::at(folder);
    repo.run(&["init", "-q"]).unwrap();
    let identity = [
        "-c",
        "user.name=Tester",
        "-c",
        "user.email=tester@example.invalid",
    ];
    let commit = [
        "commit",
        "-q",
        "--allow-empty",
        "--no-gpg-sign",
        "-m",
        "Start",
    ];
    repo.run(&[&identity[..], &commit].concat()).unwrap();
    Project::in_work_tree(repo, None, &Secrets::default()).unwrap()
}

fn title_of(first_bad: usize) -> String {
    format!("cli 1.0.{first_bad} breaks live")
}

#[test]
fn a_year_of_nights_finds_each_break_and_pays_for_nothing_twice() {
    let folder = tempfile::tempdir().unwrap();
    let project = load_project(folder.path());
    let lane = &project.runbook.lanes[0];
    let mut year = SimulatedYear::default();
    let mut newest = 0;
    let mut releases: Vec<SimulatedContent> = Vec::new();
    let mut red_nights = 0;

    for day in 0..365 {
        newest += versions_published_on(day);
        let branch = SimulatedContent {
            tag: None,
            revision: day / 3,
        };
        // The maintainer tests and ships about once a month, but not while upstream is broken.
        if day >= 30 * releases.len() && !is_broken(newest) && year.run(&branch, newest) {
            let tag = Some(format!("v1.{}.0", releases.len()));
            releases.insert(
                0,
                SimulatedContent {
                    tag,
                    ..branch.clone()
                },
            );
        }
        let supported = &releases[..releases.len().min(2)];
        let contents = [&[branch], supported].concat();

        let mut is_green = true;
        for content in &contents {
            is_green &= year.run_schedule(&project, content, newest);
        }
        year.keep_issues(lane, &contents);

        assert!(
            supported
                .iter()
                .all(|release| year.has_result(release, newest)),
            "day {day}"
        );
        assert_eq!(is_green, !is_broken(newest), "day {day}");
        let standing = BREAKS
            .iter()
            .filter(|(first_bad, fix)| (first_bad..fix).contains(&&newest));
        let wanted: Vec<_> = standing
            .map(|&(first_bad, _)| title_of(first_bad))
            .collect();
        assert_eq!(year.titles(IssueState::Open), wanted, "day {day}");
        red_nights += usize::from(!is_green);
    }

    assert_eq!(
        year.titles(IssueState::Closed),
        BREAKS.map(|(first_bad, _)| title_of(first_bad))
    );
    assert!(
        year.bill.values().all(|&times| times == 1),
        "{:?}",
        year.bill
    );
    // The flake, and each broken version on the branch and on both releases.
    let broken_versions = (0..=newest).filter(|&version| is_broken(version)).count();
    assert!(
        (5..=1 + 3 * broken_versions).contains(&year.confirmations),
        "{}",
        year.confirmations
    );
    assert!(
        releases.len() >= 12 && red_nights > 60,
        "{} {red_nights}",
        releases.len()
    );
}
