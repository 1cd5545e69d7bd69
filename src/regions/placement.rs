//! Works out which files a target writes, and which lanes it shows in each.

use std::path::{Component, Path};

use indexmap::IndexMap;

use super::markers;
use crate::config::{ConfigPlace, OWN_FOLDERS, RECEIPTS_FOLDER, Target, TargetKind, stays_inside};
use crate::lanes::{Lane, Runbook, checked_variable_names};
use crate::support::error::Result;
use crate::support::template::{self, Variables};
use crate::sys::git::Snapshot;

/// A target in one file, with the lanes that it shows there.
pub struct Placement<'a> {
    pub target: Target,
    /// Where the config declares the target.
    pub place: ConfigPlace<'a>,
    pub file: String,
    /// The name in the markers, for the kinds that have them.
    pub name: String,
    /// There is at least one lane.
    pub lanes: Vec<&'a Lane>,
}

impl Target {
    /// Whether the target's `file` or `name` is a template, and so may differ by lane or release.
    pub fn has_templated_place(&self) -> bool {
        template::is_template(&self.file) || template::is_template(self.marker_name())
    }

    /// The name in the target's markers, which may be a template.
    pub(super) fn marker_name(&self) -> &str {
        match (&self.name, self.kind) {
            (Some(name), _) => name,
            (None, TargetKind::Support) => "support",
            (None, _) => "matrix",
        }
    }
}

impl Runbook {
    /// Reads the top-level `[vars]`, if a target needs them to find its part of a file. A failure
    /// to read them is an error only when they may name the file or its markers.
    pub fn target_vars(&self, snapshot: &Snapshot) -> Result<Variables> {
        let targets = &self.config.targets;
        if targets.iter().any(Target::has_templated_place) {
            self.vars(snapshot)
        } else if targets.iter().any(|target| !target.set.is_empty()) {
            Ok(self.vars(snapshot).unwrap_or_default())
        } else {
            Ok(Variables::new())
        }
    }

    /// Places the targets without `each`. A target with a mistake is skipped, since rendering it
    /// reports the mistake.
    pub(super) fn present_placements(&self, vars: &Variables) -> Vec<Placement<'_>> {
        let mut placements = Vec::new();
        for (index, target) in self.config.targets_or_default().iter().enumerate() {
            if target.each.is_none() {
                placements.extend(
                    self.place_target(index, target, vars, None)
                        .unwrap_or_default(),
                );
            }
        }
        placements
    }

    /// Places the target at `index` in the config, for the present content or for the release
    /// `tag`. There are several placements when `file` or `name` differs by lane.
    pub fn place_target(
        &self,
        index: usize,
        target: &Target,
        vars: &Variables,
        tag: Option<&str>,
    ) -> Result<Vec<Placement<'_>>> {
        let place = self.source.place(&["targets", &index.to_string()]);
        let mut vars = vars.clone();
        if let Some(tag) = tag {
            vars.insert("tag".to_owned(), tag_as_file_name(tag));
        }

        let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
        for lane in &self.lanes {
            if target.shows_gate(&lane.gate) && target.r#where.fits(&lane.axes) {
                let file = render_for_lane(&target.file, lane, &vars, &place.child("file"))?;
                let name =
                    render_for_lane(target.marker_name(), lane, &vars, &place.child("name"))?;
                groups.entry((file, name)).or_default().push(lane);
            }
        }
        place.ensure(
            !groups.is_empty(),
            "this target shows no lane",
            "widen `gates` or `where`",
        )?;

        let mut placements = Vec::new();
        for ((file, name), lanes) in groups {
            place.child("name").ensure(
                markers::is_valid_name(&name),
                &format!("`{name}` cannot be the name in a marker"),
                "use letters, digits, `.`, `_` and `-`",
            )?;
            placements.push(Placement {
                target: target.clone(),
                place: place.clone(),
                file: self.writable_path(&file, &place.child("file"))?,
                name,
                lanes,
            });
        }
        Ok(placements)
    }

    /// Checks that a target may write `file`, and returns the path as git spells it.
    fn writable_path(&self, file: &str, place: &ConfigPlace) -> Result<String> {
        let parts: Vec<_> = Path::new(file)
            .components()
            .filter(|part| *part != Component::CurDir)
            .map(|part| part.as_os_str().to_string_lossy())
            .collect();
        let is_in_git_folder = parts.iter().any(|part| part.eq_ignore_ascii_case(".git"));
        place.ensure(
            stays_inside(file) && !is_in_git_folder,
            &format!("a target cannot write outside the repository's files: {file}"),
            "give a path from the repository's root, without `..`",
        )?;

        let path = parts.join("/");
        let is_reserved = self
            .pretag_paths()
            .any(|reserved| Path::new(&path).starts_with(reserved));
        place.ensure(
            !is_reserved,
            &format!("{path} is one of pretag's own files"),
            "choose another file",
        )?;
        Ok(path)
    }

    /// The files and folders that belong to pretag as a whole.
    pub(super) fn pretag_paths(&self) -> impl Iterator<Item = &str> {
        let paths = [
            &self.source.name,
            RECEIPTS_FOLDER,
            self.config.workflow.path(),
        ];
        paths.into_iter().chain(OWN_FOLDERS)
    }
}

/// Renders a target's `file` or `name`. The lane's variables win over `vars`.
fn render_for_lane(
    source: &str,
    lane: &Lane,
    vars: &Variables,
    place: &ConfigPlace,
) -> Result<String> {
    if !template::is_template(source) {
        return Ok(source.to_owned());
    }
    let mut variables = vars.clone();
    variables.extend(lane.variables());
    checked_variable_names(source, &variables, place)?;
    place.check(template::render(source, &variables))
}

/// Replaces the characters of a tag that cannot stand in one part of a path, or in a marker's name.
fn tag_as_file_name(tag: &str) -> String {
    tag.chars()
        .enumerate()
        .map(|(index, c)| match c {
            '0'..='9' | '_' | '+' => c,
            '.' if index > 0 => c,
            _ if c.is_alphabetic() => c,
            _ => '-',
        })
        .collect()
}
