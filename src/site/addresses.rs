//! Gives each release and tool a name that is safe in a path and in a link, whatever its own is.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::evidence::receipt::digest;
use crate::support::files::is_windows_device;
use crate::targets::{Compatibility, ReleaseSupport};

const LONGEST_NAME: usize = 80;
/// Releases with the same content list more results than this on the page of only one of them.
const MOST_REPEATED_RESULTS: usize = 200;

pub struct SiteAddresses<'a> {
    releases: HashMap<&'a str, String>,
    tools: HashMap<&'a str, String>,
    /// For a release's tag and a tool: the tag of the release whose page lists the results.
    listed_under: HashMap<(&'a str, &'a str), &'a str>,
}

impl<'a> SiteAddresses<'a> {
    pub fn new(compatibility: &Compatibility<'a>) -> Self {
        // The oldest release comes first, so that a new one changes no address.
        let oldest_first = compatibility.releases.iter().rev();
        let mut first_tags = HashMap::new();
        let mut listed_under = HashMap::new();
        for release in oldest_first.clone() {
            for (&tool, support) in &release.tools {
                let results: usize = support.versions.iter().map(|on| on.results.len()).sum();
                if results > MOST_REPEATED_RESULTS {
                    let first = first_tags.entry(Arc::as_ptr(support));
                    listed_under.insert((release.tag(), tool), *first.or_insert(release.tag()));
                }
            }
        }
        Self {
            releases: distinct_names(oldest_first.map(ReleaseSupport::tag), &[]),
            tools: distinct_names(compatibility.tools.keys().copied(), &["release"]),
            listed_under,
        }
    }

    /// The path of a release's page.
    pub fn release_page(&self, tag: &str) -> String {
        format!("releases/{}.html", self.releases[tag])
    }

    /// The name of a tool in its badge's path and in anchors.
    pub fn tool_name(&self, tool: &str) -> &str {
        &self.tools[tool]
    }

    /// The release whose page lists this one's results for a tool.
    pub fn listing_release(&self, tag: &'a str, tool: &'a str) -> &'a str {
        self.listed_under.get(&(tag, tool)).unwrap_or(&tag)
    }

    pub fn version_anchor(&self, tool: &str, version: &str) -> String {
        format!("{}_{}", self.tool_name(tool), safe_name(version))
    }

    /// The link from the site's root to a release's results on one version.
    pub fn evidence(&self, tag: &'a str, tool: &'a str, version: &str) -> String {
        let page = self.release_page(self.listing_release(tag, tool));
        format!("{page}#{}", self.version_anchor(tool, version))
    }
}

/// A safe name for each text. No two differ only in letter case, which some file systems ignore.
fn distinct_names<'a>(
    texts: impl Iterator<Item = &'a str>,
    reserved: &[&str],
) -> HashMap<&'a str, String> {
    let mut taken: HashSet<_> = reserved.iter().map(ToString::to_string).collect();
    let mut names = HashMap::new();
    for text in texts {
        let mut name = safe_name(text);
        if !taken.insert(name.to_lowercase()) {
            name = name_with_digest(text);
        }
        names.insert(text, name);
    }
    names
}

fn safe_name(text: &str) -> String {
    let is_safe = text.len() <= LONGEST_NAME
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        && !is_windows_device(text);
    if is_safe {
        text.to_owned()
    } else {
        name_with_digest(text)
    }
}

fn name_with_digest(text: &str) -> String {
    let words: Vec<_> = text
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let start = words.join("-");
    format!("{start:.LONGEST_NAME$}-{:.10}", digest(text.as_bytes()))
        .trim_start_matches('-')
        .to_owned()
}
