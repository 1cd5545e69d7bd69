//! What pretag itself writes, which no fingerprint covers.

use std::collections::BTreeSet;
use std::path::{Component, Path};

use indexmap::IndexMap;
use regex::Regex;
use serde::Serialize;

use super::markers;
use super::wildcards::{ANY, SOME_TAG, VERSION, in_any_release, with_any_tag};
use crate::config::{OWN_FOLDERS, Place, RECEIPTS_FOLDER, Target, TargetKind, stays_inside};
use crate::lanes::known_names;
use crate::lanes::{Lane, Runbook};
use crate::support::error::Result;
use crate::support::template::{self, Variables};
use crate::sys::git::Snapshot;

#[derive(Debug, Default, Serialize)]
pub struct Generated {
    /// Files and folders that do not count at all.
    pub paths: BTreeSet<String>,
    /// What `regenerate` writes.
    pub globs: Vec<String>,
    /// Files that count outside pretag's blocks.
    pub blocks: BTreeSet<String>,
    /// Files that count outside a target's table or values.
    pub parts: BTreeSet<String>,
}

/// A target in one file, with the lanes that it shows there.
pub struct Placement<'a> {
    pub target: Target,
    pub place: Place<'a>,
    pub file: String,
    /// The name in the markers, for the kinds that have them.
    pub name: String,
    pub lanes: Vec<&'a Lane>,
}

impl Generated {
    pub fn of(runbook: &Runbook, snapshot: &Snapshot) -> Result<Self> {
        let mut generated = Self::wholly(runbook);
        let vars = runbook.target_vars(snapshot)?;
        let present = runbook.placements(&vars).into_iter();
        let present = present.map(|placement| (placement.file.clone(), placement));
        for (file, placement) in present.chain(sealed_releases(runbook, &vars)) {
            match placement.target.kind {
                TargetKind::Block | TargetKind::Matrix => generated.blocks.insert(file),
                TargetKind::Table | TargetKind::Json => generated.parts.insert(file),
            };
        }
        Ok(generated)
    }

    /// Without the files of targets.
    pub fn wholly(runbook: &Runbook) -> Self {
        let regenerate = runbook.config.record.regenerate.iter();
        Self {
            paths: runbook.own_paths().map(String::from).collect(),
            globs: regenerate.flat_map(|r| r.writes.clone()).collect(),
            ..Self::default()
        }
    }
}

/// The placements whose `file` holds a version, with globs for their files of other releases.
fn other_releases<'a>(runbook: &'a Runbook, vars: &Variables) -> Vec<(String, Placement<'a>)> {
    const NUMBER: char = '\u{e000}';
    let generalise = |value: &String| {
        let mut chars: Vec<_> = value
            .chars()
            .map(|c| if c.is_ascii_digit() { NUMBER } else { c })
            .collect();
        chars.dedup_by(|a, b| *a == NUMBER && *b == NUMBER);
        String::from_iter(chars)
    };
    if vars.is_empty() {
        return Vec::new();
    }
    let vars = vars.iter().map(|(k, v)| (k.clone(), generalise(v)));
    let placements = runbook.placements(&vars.collect()).into_iter();
    placements
        .filter(|p| p.target.kind != TargetKind::Block && p.file.contains(NUMBER))
        .map(|p| (globset::escape(&p.file).replace(NUMBER, "[0-9]*"), p))
        .collect()
}

/// The placements of the targets with `each`, with globs for their files of any release.
fn sealed_releases<'a>(runbook: &'a Runbook, vars: &Variables) -> Vec<(String, Placement<'a>)> {
    let pattern = |pattern: &str| Regex::new(pattern).expect("a valid pattern");
    let targets = runbook.config.targets.iter().enumerate();
    let mut found = IndexMap::new();
    for (index, target) in targets.filter(|(_, target)| target.each.is_some()) {
        let number = pattern("[0-9]+");
        let wildcards = pattern(&format!("(?i)({ANY}|{VERSION})+"));
        // The first keeps a value's dots and slashes, for a template that needs them.
        let readings: [&dyn Fn(&str) -> String; 2] = [
            &|value| number.replace_all(value, VERSION).into_owned(),
            &|value| {
                if value.contains('/') {
                    value.to_owned()
                } else {
                    in_any_release(value, target.each).to_owned()
                }
            },
        ];
        for reading in readings {
            let vars = vars
                .iter()
                .map(|(name, value)| (name.clone(), reading(value)));
            let placements = runbook.place(index, target, &vars.collect(), Some(SOME_TAG));
            for placement in placements.into_iter().flatten() {
                let file = globset::escape(&with_any_tag(&placement.file));
                let glob = wildcards.replace_all(&file, "*").into_owned();
                found.insert((index, glob, placement.name.clone()), placement);
            }
        }
    }
    found
        .into_iter()
        .map(|((_, glob, _), placement)| (glob, placement))
        .collect()
}

/// A tag as one part of a path, and as the name in a marker.
fn plain_tag(tag: &str) -> String {
    let plain = |(at, c): (usize, char)| match c {
        'a'..='z' | 'A'..='Z' | '0'..='9' | '_' | '+' => c,
        '.' if at > 0 => c,
        _ if c.is_alphabetic() => c,
        _ => '-',
    };
    tag.chars().enumerate().map(plain).collect()
}

impl Target {
    pub fn has_templated_place(&self) -> bool {
        template::is_template(&self.file) || self.name.as_deref().is_some_and(template::is_template)
    }
}

impl Runbook {
    /// The top-level `[vars]`. That they cannot be read matters only where they name a target's file.
    pub fn target_vars(&self, snapshot: &Snapshot) -> Result<Variables> {
        let targets = || self.config.targets.iter();
        match targets().any(Target::has_templated_place) {
            true => self.vars(snapshot),
            false if targets().any(|target| !target.set.is_empty()) => {
                Ok(self.vars(snapshot).unwrap_or_default())
            }
            false => Ok(Variables::new()),
        }
    }

    /// Each placement, with a glob for the files that it writes now or wrote for another release.
    pub fn target_files(&self, vars: &Variables) -> Vec<(String, Placement<'_>)> {
        let placements = self.placements(vars).into_iter();
        let now = placements.map(|placement| (globset::escape(&placement.file), placement));
        now.chain(other_releases(self, vars))
            .chain(sealed_releases(self, vars))
            .collect()
    }

    /// Of the targets without `each`. A mistake in one is reported when it is rendered, and costs
    /// nothing else.
    fn placements(&self, vars: &Variables) -> Vec<Placement<'_>> {
        let targets = self.config.targets_or_default().into_iter().enumerate();
        (targets.filter(|(_, target)| target.each.is_none()))
            .flat_map(|(index, target)| self.place(index, &target, vars, None).unwrap_or_default())
            .collect()
    }

    /// The files that a target writes, now or for the release `tag`: several when `file` or `name`
    /// differs by lane.
    pub fn place(
        &self,
        index: usize,
        target: &Target,
        vars: &Variables,
        tag: Option<&str>,
    ) -> Result<Vec<Placement<'_>>> {
        let place = || self.source.at(&["targets", &index.to_string()]);
        let name = target.name.as_deref().unwrap_or("matrix");
        let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
        let shown = |lane: &&Lane| target.shows(&lane.gate) && target.r#where.holds(&lane.axes);
        for lane in self.lanes.iter().filter(shown) {
            let render = |key: &str, text: &str| {
                if !template::is_template(text) {
                    return Ok(text.to_owned());
                }
                let tag = tag.map(|tag| ("tag".to_owned(), plain_tag(tag)));
                let variables = vars
                    .clone()
                    .into_iter()
                    .chain(tag)
                    .chain(lane.variables())
                    .collect();
                let place = place().child(key);
                known_names(text, &variables, &place)?;
                place.accepts(template::render(text, &variables))
            };
            let key = (render("file", &target.file)?, render("name", name)?);
            groups.entry(key).or_default().push(lane);
        }
        let none = "this target shows no lane";
        place().requires(!groups.is_empty(), none, "widen `gates` or `where`")?;
        let placements = groups.into_iter().map(|((file, name), lanes)| {
            place().child("name").requires(
                markers::is_name(&name),
                &format!("`{name}` cannot be the name in a marker"),
                "use letters, digits, `.`, `_` and `-`",
            )?;
            Ok(Placement {
                target: target.clone(),
                place: place(),
                file: self.writable(&file, &place().child("file"))?,
                name,
                lanes,
            })
        });
        placements.collect()
    }

    pub fn pull_request_title(&self, vars: &Variables, base: &str) -> Result<String> {
        let title = self.config.record.title.as_deref();
        let title = title.unwrap_or("Record release gate results for {{ base }}");
        let mut variables = vars.clone();
        variables.insert("base".to_owned(), base.to_owned());
        let place = self.source.at(&["record", "title"]);
        known_names(title, &variables, &place)?;
        let title = place.accepts(template::render(title, &variables))?;
        place.requires(
            !title.trim().is_empty(),
            "the title is empty",
            "write one, or remove `title`",
        )?;
        Ok(title)
    }

    /// `results` is a tally, such as `1 result: 1 pass`.
    pub fn commit_message(&self, vars: &Variables, base: &str, results: &str) -> Result<String> {
        let message = self.config.record.commit_message.as_deref();
        let message = message.unwrap_or("Record {{ results }}");
        let mut variables = vars.clone();
        variables.insert("base".to_owned(), base.to_owned());
        variables.insert("results".to_owned(), results.to_owned());
        let place = self.source.at(&["record", "commit-message"]);
        known_names(message, &variables, &place)?;
        let message = place.accepts(template::render(message, &variables))?;
        place.requires(
            !message.trim().is_empty(),
            "the message is empty",
            "write one, or remove `commit-message`",
        )?;
        Ok(message)
    }

    /// The path as git spells it.
    fn writable(&self, file: &str, place: &Place) -> Result<String> {
        let parts = Path::new(file)
            .components()
            .filter(|p| *p != Component::CurDir);
        let parts: Vec<_> = parts.map(|p| p.as_os_str().to_string_lossy()).collect();
        let path = parts.join("/");
        place.requires(
            stays_inside(file) && !parts.iter().any(|part| part.eq_ignore_ascii_case(".git")),
            &format!("a target cannot write outside the repository's files: {file}"),
            "give a path from the repository's root, without `..`",
        )?;
        place.requires(
            !self
                .own_paths()
                .any(|own| Path::new(&path).starts_with(own)),
            &format!("{path} is one of pretag's own files"),
            "choose another file",
        )?;
        Ok(path)
    }

    fn own_paths(&self) -> impl Iterator<Item = &str> {
        let files = [
            &self.source.name,
            RECEIPTS_FOLDER,
            self.config.workflow.path(),
        ];
        files.into_iter().chain(OWN_FOLDERS)
    }
}
