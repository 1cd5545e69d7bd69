//! Renders every file of the site. This reads no clock, so the same records give the same bytes.

use std::collections::BTreeMap;
use std::thread;

use indexmap::IndexMap;
use serde::Serialize;

use super::addresses::SiteAddresses;
use super::badges::SiteBadge;
use super::changes::changes;
use super::feed::Feed;
use super::identity::ProjectIdentity;
use super::index_page::index_page;
use super::release_page::ReleasePage;
use super::templates::render;
use crate::evidence::record::{FingerprintPair, Records, Seal};
use crate::fingerprint::Project;
use crate::redact::{Redacted, Redactor};
use crate::support::error::Result;
use crate::support::parallel::{join_or_panic, map_chunks};
use crate::targets::{Compatibility, SupportLevel, TargetData, retired_lanes};

/// The fewest pages that are worth a thread.
const PAGES_PER_THREAD: usize = 8;

/// The content of each file, by its path from the site's root.
pub type SiteFiles = BTreeMap<String, Redacted<String>>;

/// The site of a project's records and seals. `name` is the project's, if the user gave it.
pub fn site_files(project: &Project, name: Option<&str>) -> Result<SiteFiles> {
    let records = Records::read(project)?;
    let pairs = FingerprintPair::read(project)?;
    let seals = Seal::read(project)?;
    let retired = retired_lanes(&project.runbook, &seals);
    let data = TargetData::new(project, Some(&records), &pairs, &seals, &retired)?;
    let lanes: Vec<_> = project.runbook.lanes.iter().chain(&retired).collect();
    let compatibility = Compatibility::new(&data, &lanes);
    // If a signature could not be verified at all, the site would wrongly say "not tested".
    records.trust().check_no_error()?;
    let identity = ProjectIdentity::new(project, &records, name);
    render_all(&identity, &compatibility, &project.redactor())
}

fn render_all(
    project: &ProjectIdentity,
    compatibility: &Compatibility,
    redactor: &Redactor,
) -> Result<SiteFiles> {
    let addresses = SiteAddresses::new(compatibility);
    thread::scope(|scope| {
        let overview = scope.spawn(|| overview_files(project, compatibility, &addresses, redactor));
        let pages = map_chunks(
            &compatibility.releases,
            PAGES_PER_THREAD,
            |releases, pages| {
                for release in releases {
                    let page = ReleasePage::new(project, release, compatibility, &addresses);
                    let html = redactor.composed(&render("release.html", page)?);
                    pages.push((addresses.release_page(release.tag()), html));
                }
                Ok(())
            },
        );
        let mut files = join_or_panic(overview)?;
        files.extend(pages?);
        Ok(files)
    })
}

/// The files that speak of all releases together.
fn overview_files<'a>(
    project: &ProjectIdentity,
    compatibility: &'a Compatibility<'a>,
    addresses: &'a SiteAddresses<'a>,
    redactor: &Redactor,
) -> Result<SiteFiles> {
    let changes = changes(compatibility, addresses);
    let feed = Feed::new(compatibility, &changes);
    let index = index_page(project, compatibility, addresses, &feed.entries)?;

    let mut files = SiteFiles::new();
    files.insert("index.html".to_owned(), redactor.composed(&index));
    files.insert(
        "feed.xml".to_owned(),
        redactor.composed(&feed.xml(project)?),
    );
    files.insert(
        "support.json".to_owned(),
        redactor.json(&SupportJson::new(compatibility))?,
    );

    let mut badges = vec![("release", SiteBadge::for_release(compatibility))];
    for tool in compatibility.tools.keys() {
        badges.push((
            addresses.tool_name(tool),
            SiteBadge::for_tool(compatibility, tool),
        ));
    }
    for (name, badge) in badges {
        files.insert(
            format!("badges/{name}.svg"),
            redactor.composed(&badge.svg()?),
        );
        files.insert(format!("badges/{name}.json"), redactor.json(&badge)?);
    }
    Ok(files)
}

/// The content of `support.json`. Programs read this, so no field may change.
#[derive(Serialize)]
struct SupportJson<'a> {
    releases: Vec<ReleaseJson<'a>>,
}

#[derive(Serialize)]
struct ReleaseJson<'a> {
    tag: &'a str,
    tools: IndexMap<&'a str, IndexMap<&'a str, SupportLevel>>,
}

impl<'a> SupportJson<'a> {
    fn new(compatibility: &Compatibility<'a>) -> Self {
        let mut releases = Vec::new();
        for release in &compatibility.releases {
            let mut tools = IndexMap::new();
            for (&tool, support) in &release.tools {
                let levels = support.versions.iter().map(|on| (on.text, on.level));
                tools.insert(tool, levels.collect());
            }
            releases.push(ReleaseJson {
                tag: release.tag(),
                tools,
            });
        }
        Self { releases }
    }
}
