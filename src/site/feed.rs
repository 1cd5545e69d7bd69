//! Renders the breaks and fixes as an Atom feed.

use chrono::{DateTime, SecondsFormat, Utc};
use serde::Serialize;

use super::changes::SupportChange;
use super::identity::ProjectIdentity;
use super::templates::render;
use crate::evidence::receipt::digest;
use crate::support::error::Result;
use crate::targets::Compatibility;

const MOST_ENTRIES: usize = 100;

/// The variables of `feed.xml`.
#[derive(Serialize)]
struct FeedContext<'a> {
    project: &'a ProjectIdentity,
    id: String,
    updated: String,
    entries: &'a [FeedEntry<'a>],
}

/// A change, as the feed and the front page show it.
#[derive(Serialize)]
pub struct FeedEntry<'a> {
    id: String,
    is_fix: bool,
    title: String,
    detail: &'a str,
    time: String,
    link: &'a str,
}

pub struct Feed<'a> {
    /// Tells this project's ids from another's.
    seed: &'a str,
    pub entries: Vec<FeedEntry<'a>>,
    updated: DateTime<Utc>,
}

impl<'a> Feed<'a> {
    /// `changes` come newest first.
    pub fn new(compatibility: &Compatibility<'a>, changes: &'a [SupportChange]) -> Self {
        let seals = compatibility.releases.iter().map(|release| release.seal);
        let first_seal = seals.min_by_key(|seal| seal.time);
        let seed = first_seal.map_or("", |seal| seal.commit.as_str());
        let entries = changes.iter().take(MOST_ENTRIES).map(|change| FeedEntry {
            id: uuid(&format!("{seed} {}", change.key())),
            is_fix: change.is_fix,
            title: change.title(),
            detail: &change.detail,
            time: timestamp(change.time),
            link: &change.link,
        });
        let newest = changes.first().map(|change| change.time);
        Self {
            seed,
            entries: entries.collect(),
            updated: newest
                .or(first_seal.map(|seal| seal.time))
                .unwrap_or_default(),
        }
    }

    pub fn xml(&self, project: &ProjectIdentity) -> Result<String> {
        let context = FeedContext {
            project,
            id: uuid(self.seed),
            updated: timestamp(self.updated),
            entries: &self.entries,
        };
        render("feed.xml", context)
    }
}

fn timestamp(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Secs, true)
}

/// A UUID of version 8, whose other digits come from the text's digest.
fn uuid(text: &str) -> String {
    let hex = digest(text.as_bytes());
    let parts = [
        &hex[..8],
        &hex[8..12],
        &hex[12..15],
        &hex[15..18],
        &hex[18..30],
    ];
    let [a, b, c, d, e] = parts;
    format!("urn:uuid:{a}-{b}-8{c}-8{d}-{e}")
}
