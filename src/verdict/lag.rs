//! Whether a lane's results cover the current versions of its tracked tools.

use std::collections::BTreeSet;

use super::policy::Judged;
use crate::evidence::record::{Record, by_level};
use crate::fingerprint::Project;
use crate::lanes::UntestedVersion;
use crate::run::Upstream;
use crate::support::console;
use crate::support::error::Result;
use crate::support::markdown::one_line;
use crate::support::template::Variables;
use crate::support::version::Version;

/// Starts nothing until a lane tracks a tool.
pub struct Lags<'a> {
    project: &'a Project,
    upstream: Option<Upstream<'a>>,
    warned: BTreeSet<String>,
    /// Passes over a tool that has no `latest`.
    pub asks_only_latest: bool,
}

impl<'a> Lags<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self {
            project,
            upstream: None,
            warned: BTreeSet::new(),
            asks_only_latest: false,
        }
    }

    /// `results` are all of the lane's that count. A version that cannot be told is not covered.
    pub fn of<'r>(
        &mut self,
        judged: &Judged,
        results: impl IntoIterator<Item = &'r Record>,
        set: &Variables,
    ) -> Result<Option<UntestedVersion>> {
        let lane = judged.lane;
        let project = self.project;
        if lane.tracked.is_empty() {
            return Ok(None);
        }
        let upstream = match &mut self.upstream {
            Some(upstream) => upstream,
            none => none.insert(Upstream::new(
                project,
                &Vec::from_iter(&project.runbook.lanes),
            )?),
        };
        let levels = by_level(results, &judged.freshness);
        let settled = (0..lane.tracked.len()).map(|tool| {
            levels
                .keys()
                .filter_map(|level| level[tool].clone())
                .collect()
        });
        let settled: Vec<BTreeSet<_>> = settled.collect();
        let mut reasons = Vec::new();
        for ((tool, track), levels) in lane.tracked.iter().zip(&settled) {
            if self.asks_only_latest && project.runbook.config.tools[tool].latest.is_none() {
                continue;
            }
            let Some(current) = upstream.current(lane, tool, set) else {
                continue;
            };
            let ordered = current.and_then(|text| match Version::parse(&text) {
                Some(version) => Ok((version, text)),
                None => Err(format!("it printed `{text}`, which is no version")),
            });
            match ordered {
                Ok((version, _)) if levels.contains(&version.level(*track as usize)) => {}
                Ok((_, text)) => reasons.push(format!("{tool} {text} has no result")),
                Err(cause) => {
                    let key = project.runbook.config.tools[tool]
                        .latest
                        .as_ref()
                        .map_or("version", |_| "latest");
                    let why = format!(
                        "the current version of {tool} is unknown, since its `{key}` failed"
                    );
                    if self.warned.insert(why.clone()) {
                        console::warn(format!("{why}: {}", one_line(&cause)));
                    }
                    reasons.push(why);
                }
            }
        }
        Ok((!reasons.is_empty()).then(|| UntestedVersion {
            why: reasons.join(", and "),
            settled,
        }))
    }
}
