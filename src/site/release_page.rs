//! Collects the page of one release, which has the evidence behind each of its cells.

use serde::Serialize;

use super::addresses::SiteAddresses;
use super::identity::ProjectIdentity;
use super::index_page::ReleaseSummary;
use crate::evidence::record::Record;
use crate::lanes::Lane;
use crate::support::cut;
use crate::support::markdown::one_line;
use crate::targets::{Compatibility, ReleaseSupport, ShownStatus, SupportLevel, ToolSupport};

const MESSAGE_BYTES: usize = 400;
const MOST_NAMED_LANES: usize = 5;

/// The variables of `release.html`.
#[derive(Serialize)]
pub struct ReleasePage<'a> {
    project: &'a ProjectIdentity,
    release: ReleaseSummary<'a>,
    commit: &'a str,
    seal_path: String,
    /// Why it shipped although it was not ready.
    unready: Option<&'a str>,
    tools: Vec<ToolEvidence<'a>>,
    /// The lanes whose results no tool's version stands for.
    checks: Vec<ResultLine<'a>>,
}

#[derive(Serialize)]
struct ToolEvidence<'a> {
    name: &'a str,
    anchor: &'a str,
    /// The tag and the page of a release with the same content, which lists the results instead.
    listed_under: Option<(&'a str, String)>,
    /// Newest first.
    versions: Vec<VersionEvidence<'a>>,
}

#[derive(Serialize)]
struct VersionEvidence<'a> {
    text: &'a str,
    anchor: String,
    level: SupportLevel,
    word: &'static str,
    results: Vec<ResultLine<'a>>,
    /// Names the lanes that have no result on this version.
    untested: String,
}

/// One lane's result. It names no person, since the site is for the public.
#[derive(Serialize, Default)]
struct ResultLine<'a> {
    lane: &'a str,
    description: Option<&'a str>,
    status: &'static str,
    /// The status, the date and what else a reader must know to weigh the result.
    facts: String,
    message: String,
    run: Option<&'a str>,
    record_path: String,
}

impl<'a> ReleasePage<'a> {
    pub fn new(
        project: &'a ProjectIdentity,
        release: &'a ReleaseSupport<'a>,
        compatibility: &Compatibility,
        addresses: &'a SiteAddresses<'a>,
    ) -> Self {
        let mut summary = ReleaseSummary::new(release, addresses);
        summary.add_ranges(release, compatibility, addresses);
        let mut checks: Vec<_> = release.lanes_without_version().collect();
        checks.sort_by_key(|(_, results)| results.status == ShownStatus::Pass);
        let seal = release.seal;
        Self {
            project,
            release: summary,
            commit: &seal.commit,
            seal_path: seal.path(),
            unready: seal.unready.as_ref().map(|note| note.as_str()),
            tools: release
                .tools
                .iter()
                .map(|(tool, support)| ToolEvidence::new(release.tag(), tool, support, addresses))
                .collect(),
            checks: checks
                .into_iter()
                .map(|(lane, results)| ResultLine::new(lane, results.status, results.record, ""))
                .collect(),
        }
    }
}

impl<'a> ToolEvidence<'a> {
    fn new(
        tag: &'a str,
        tool: &'a str,
        support: &ToolSupport<'a>,
        addresses: &'a SiteAddresses<'a>,
    ) -> Self {
        let mut evidence = Self {
            name: tool,
            anchor: addresses.tool_name(tool),
            listed_under: None,
            versions: Vec::new(),
        };
        let listing = addresses.listing_release(tag, tool);
        if listing != tag {
            evidence.listed_under = Some((listing, addresses.release_page(listing)));
            return evidence;
        }
        for on in support.versions.iter().rev() {
            let results = on.results.iter().map(|&(lane, result)| {
                ResultLine::new(lane, result.status(), Some(result.record), tool)
            });
            evidence.versions.push(VersionEvidence {
                text: on.text,
                anchor: addresses.version_anchor(tool, on.text),
                level: on.level,
                word: on.level.word(),
                results: results.collect(),
                untested: cut::list(&on.untested, MOST_NAMED_LANES),
            });
        }
        evidence
    }
}

impl<'a> ResultLine<'a> {
    /// `shown_tool` is the tool whose version the line stands under.
    fn new(
        lane: &'a Lane,
        status: ShownStatus,
        record: Option<&'a Record>,
        shown_tool: &str,
    ) -> Self {
        let mut line = Self {
            lane: &lane.id,
            description: lane
                .settings
                .description
                .as_deref()
                .filter(|text| !text.contains("{{")),
            status: status.name(),
            facts: status.word_with_trials(record),
            ..Self::default()
        };
        let Some(record) = record else {
            return line;
        };
        line.facts += &format!(" on {}", record.finished.date_naive());
        for (tool, version) in record.tools.iter().filter(|(tool, _)| *tool != shown_tool) {
            line.facts += &format!(" · {tool} {version}");
        }
        let remarks = [
            (record.attestation.is_some(), " · by a person's word"),
            (record.judge.is_some(), " · judged by a model"),
            (
                record.config_from.is_some(),
                " · with a later commit's checks",
            ),
        ];
        for (applies, remark) in remarks {
            if applies {
                line.facts += remark;
            }
        }
        if status != ShownStatus::Pass {
            // Without a note, the explanation of an attested result names the person.
            let message = match &record.attestation {
                Some(attestation) => attestation.note.as_ref().map_or("", |note| note.as_str()),
                None => record.explanation(),
            };
            line.message = cut::head(&one_line(message), MESSAGE_BYTES);
        }
        line.run = record.url();
        line.record_path = record.path();
        line
    }
}
