//! The tree that the bot PR should hold: the base's, plus what the branch changed, plus the new
//! records, with the targets rendered again.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use super::branch::{BotBranch, Tip};
use crate::evidence::record::{Admitted, Pair, Record, Records, Seal};
use crate::fingerprint::Project;
use crate::redact::Secrets;
use crate::support::error::{Error, Result};
use crate::sys::git::{Differences, Entry, FILE, Repo, Snapshot};
use crate::targets::{self, Edits, Renderer, Update};

pub struct Proposal {
    /// The base branch, whose config and code are the only ones that are used.
    pub project: Project,
    pub tree: String,
    /// From the base to the tree.
    pub differences: Differences,
    /// What was made here, by id. GitHub has every other object.
    pub contents: HashMap<String, Vec<u8>>,
    /// The base's records, and those that the tree adds to them.
    pub merged: Records,
    pub proposed: Vec<Record>,
    /// The seals that the tree adds to the base's.
    pub seals: Vec<Seal>,
    /// Receipts that were left out, since people have turned their records down.
    pub rejected: Vec<String>,
    pub update: Update,
}

/// The branch's changes, by whether the base has changed the same file.
#[derive(Default)]
struct Carried {
    clean: BTreeMap<String, Option<Entry>>,
    contested: Differences,
}

impl Carried {
    fn of(branch: &BotBranch, project: &Project) -> Result<Self> {
        let mut carried = Self::default();
        let Some(tip) = &branch.tip else {
            return Ok(carried);
        };
        for (path, (old, new)) in tip.changes(&project.repo)? {
            let in_base = project.snapshot.get(&path);
            if in_base == old.as_ref() {
                carried.clean.insert(path, new);
            } else if in_base != new.as_ref() && !Record::is_path(&path) {
                carried.contested.insert(path, (old, new));
            }
        }
        Ok(carried)
    }
}

impl Proposal {
    /// `history` is the user's checkout, which may have the commits that were tested.
    pub fn new(
        repo: &Repo,
        history: &Repo,
        config: Option<&Path>,
        branch: &BotBranch,
        admitted: &[Admitted],
        seal: Option<&Seal>,
        secrets: &Secrets,
    ) -> Result<Self> {
        let project = Project::at_commit(repo.clone(), config, &branch.base, secrets)?;
        let Carried { clean, contested } = Carried::of(branch, &project)?;
        let stored = |path: &str| {
            clean
                .get(path)
                .map_or(project.snapshot.get(path), Option::as_ref)
        };

        let (rejected, admitted): (Vec<_>, Vec<_>) = admitted.iter().partition(|new| {
            let path = new.record.path();
            branch.rejected.contains(&path) && stored(&path).is_none()
        });
        let mut update = Update::default();
        let signatures = admitted
            .iter()
            .flat_map(|new| new.record.vouchers.signatures());
        let paths = admitted.iter().map(|new| new.record.path());
        let paths: BTreeSet<_> = paths.chain(signatures.map(|it| it.path.clone())).collect();
        let known = contents(
            &project.snapshot,
            paths.iter().filter_map(|path| stored(path)),
        )?;
        let mut made = update.add_records(admitted, |path| match known.get(path) {
            Some(json) => Ok(json.clone()),
            None => targets::read(&project, path),
        });

        let on_branch = clean.iter().filter(|(path, _)| Record::is_path(path));
        let mut inputs = contents(
            &project.snapshot,
            on_branch.filter_map(|(_, entry)| entry.as_ref()),
        )?;
        let parse = |(path, json): (&String, &Option<Vec<u8>>)| {
            Record::parse(path, json.as_deref().unwrap_or_default())
        };
        let mut proposed = inputs.iter().map(parse).collect::<Result<Vec<_>>>()?;
        proposed.extend(update.added.iter().cloned());
        let merged = Records::parse_files(&project.snapshot, |path| !clean.contains_key(path))?;
        let merged = Records::new(&project, merged);
        let mut records = merged.clone();
        records.extend(proposed.iter().cloned());
        let signed = clean
            .iter()
            .filter(|(path, _)| Record::is_signature_path(path));
        let signed = contents(
            &project.snapshot,
            signed.filter_map(|(_, entry)| entry.as_ref()),
        )?;
        for signatures in [&signed, &made].map(targets::signatures_in) {
            records.attach(&signatures);
            proposed
                .iter_mut()
                .for_each(|record| record.attach(&signatures));
        }
        proposed
            .iter_mut()
            .for_each(|record| record.vouchers.judge_by(records.trust()));
        let mut pairs = Pair::read(&project)?;
        for (path, entry) in clean.iter().filter(|(path, _)| Pair::is_path(path)) {
            let json = content(&project.snapshot, entry.as_ref())?;
            pairs.extend(json.map(|json| Pair::parse(path, &json)).transpose()?);
        }
        made.extend(Update::add_pairs(&project, &records, &mut pairs, history));
        let mut seals = Seal::read(&project)?;
        seals.retain(|seal| !clean.contains_key(&seal.path()));
        let merged_tags: Vec<_> = seals.iter().map(|seal| seal.tag.clone()).collect();
        for (path, entry) in clean.iter().filter(|(path, _)| Seal::is_path(path)) {
            let json = content(&project.snapshot, entry.as_ref())?;
            seals.extend(json.map(|json| Seal::parse(path, &json)).transpose()?);
        }
        Seal::sort(&mut seals);
        if let Some(seal) = seal {
            let needed = rejected
                .iter()
                .map(|new| new.record.path())
                .find(|path| seal.records().any(|link| link.path == *path));
            if let Some(path) = needed {
                let turned_down = Error::usage(
                    "the seal rests on this record, which an earlier pull request proposed in vain",
                );
                return Err(turned_down
                    .at(path)
                    .remedy("run its lane again, or commit the record yourself"));
            }
            update.refused.first().cloned().map_or(Ok(()), Err)?;
            made.extend(Update::add_seal(&project, seal, &mut seals)?);
        }
        let renderer = Renderer::new(&project, &records, &pairs, &seals);
        seals.retain(|seal| !merged_tags.contains(&seal.tag));

        // The generator sees the branch's pages, but none of its other changes, which may be code.
        let generator = project.runbook.config.record.regenerate.as_ref();
        let is_page =
            |path: &str| renderer.writes(path) || generator.is_some_and(|g| g.covers(path));
        for (path, entry) in clean
            .iter()
            .filter(|(path, entry)| is_page(path) || (Record::is_path(path) && entry.is_none()))
        {
            inputs.insert(path.clone(), content(&project.snapshot, entry.as_ref())?);
        }
        for ((path, sides), tip) in contested.iter().zip(branch.tip.iter().cycle()) {
            let merger = Merger {
                project: &project,
                renderer: &renderer,
                branch,
                tip,
            };
            made.insert(path.clone(), merger.merge(path, sides, is_page(path))?);
        }
        inputs.extend(
            made.iter()
                .filter(|(path, _)| is_page(path) || Record::is_path(path) || Seal::is_path(path))
                .map(|(k, v)| (k.clone(), v.clone())),
        );
        let read = |path: &str| {
            inputs
                .get(path)
                .cloned()
                .map_or_else(|| targets::read(&project, path), Ok)
        };
        made.extend(update.render(&project, &renderer, read, &inputs));

        let written: Vec<_> = made
            .iter()
            .filter_map(|(path, new)| Some((path, new.as_deref()?)))
            .collect();
        let ids = repo.store(
            &written
                .iter()
                .map(|(_, content)| *content)
                .collect::<Vec<_>>(),
        )?;
        let identify = |entry: &Entry| (entry.mode, entry.id.clone());
        let mut changes: BTreeMap<_, _> = clean
            .iter()
            .map(|(path, new)| (path.clone(), new.as_ref().map(identify)))
            .collect();
        changes.extend(made.keys().map(|path| (path.clone(), None)));
        let mut contents = HashMap::new();
        for ((path, content), id) in written.into_iter().zip(ids) {
            // A mode that the branch changed counts, where the base changed the content.
            let sides = contested
                .get(path)
                .and_then(|(old, new)| old.as_ref().zip(new.as_ref()));
            let changed = sides
                .filter(|(old, new)| old.mode != new.mode)
                .map(|(_, new)| new);
            let mode = changed
                .or(stored(path))
                .filter(|e| e.is_file())
                .map_or(FILE, |e| e.mode);
            changes.insert(path.clone(), Some((mode, id.clone())));
            contents.insert(id, content.to_vec());
        }
        let tree = repo.tree_with(&branch.base, &changes)?;
        let differences = repo.differences(&branch.base, &tree)?;
        // A file on one side has taken the place of a folder on the other.
        if let Some(path) = differences.keys().find(|path| !changes.contains_key(*path)) {
            return Err(conflict(branch, path));
        }
        update.files = differences.keys().cloned().collect();
        Ok(Self {
            rejected: rejected.iter().map(|new| new.place.clone()).collect(),
            project,
            tree,
            differences,
            contents,
            merged,
            proposed,
            seals,
            update,
        })
    }
}

struct Merger<'a> {
    project: &'a Project,
    renderer: &'a Renderer,
    branch: &'a BotBranch,
    tip: &'a Tip,
}

impl Merger<'_> {
    /// Merges a file that both sides changed.
    fn merge(
        &self,
        path: &str,
        (old, new): &(Option<Entry>, Option<Entry>),
        is_page: bool,
    ) -> Result<Option<Vec<u8>>> {
        let repo = &self.project.repo;
        let snapshot = &self.project.snapshot;
        let base_wins = is_page && !self.branch.edited_by_person(repo, self.tip, path)?;
        let sides = [snapshot.get(path), old.as_ref(), new.as_ref()];
        let mut versions = Vec::new();
        for side in sides {
            let version = content(snapshot, side)?;
            // Once all three show the same records, only what people wrote can conflict.
            let rendered = self
                .renderer
                .writes(path)
                .then(|| self.renderer.render(path, version.as_deref()).ok());
            versions.push(rendered.flatten().or(version));
        }
        let merged = match versions.as_slice() {
            [Some(ours), ancestor, Some(theirs)]
                if sides.into_iter().flatten().all(Entry::is_file) =>
            {
                repo.merge_file(
                    [ours, ancestor.as_deref().unwrap_or_default(), theirs],
                    base_wins,
                )?
            }
            _ => None,
        };
        match merged {
            Some(merged) => Ok(Some(merged)),
            None if base_wins => Ok(versions.swap_remove(0)),
            None => Err(conflict(self.branch, path)),
        }
    }
}

fn conflict(branch: &BotBranch, path: &str) -> Error {
    let name = &branch.name;
    Error::usage(format!(
        "a person's change on {name} conflicts with the base branch, outside any target"
    ))
    .at(path)
    .remedy(format!(
        "merge the base into {name} and resolve it, then record again; nothing was written"
    ))
}

fn contents<'a>(snapshot: &Snapshot, entries: impl Iterator<Item = &'a Entry>) -> Result<Edits> {
    let entries: Vec<_> = entries.filter(|entry| entry.is_file()).collect();
    let read = entries.iter().zip(snapshot.read_all(&entries)?);
    Ok(read
        .map(|(entry, content)| (entry.path.clone(), Some(content)))
        .collect())
}

fn content(snapshot: &Snapshot, entry: Option<&Entry>) -> Result<Option<Vec<u8>>> {
    Ok(contents(snapshot, entry.into_iter())?
        .into_values()
        .next()
        .flatten())
}
