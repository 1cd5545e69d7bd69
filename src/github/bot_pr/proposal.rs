//! Works out the tree that the bot PR should hold. It is the base's tree, plus what the branch
//! changed, plus the new records, with the targets rendered again.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use super::branch::BotBranch;
use super::carried::{CarriedChanges, mode_and_id, read_file, read_files};
use super::merge::{FileMerger, conflict_error, is_generated};
use crate::evidence::record::{Admitted, FingerprintPair, Record, Records, Seal};
use crate::fingerprint::Project;
use crate::redact::Secrets;
use crate::support::error::{Error, Result};
use crate::sys::git::{Differences, FILE, Repo};
use crate::targets::{self, FileEdits, RecordingUpdate, TargetRenderer};

/// What the user wants proposed. It stays the same from round to round.
pub struct ProposalInputs<'a> {
    /// The user's checkout, whose history may have the commits that were tested.
    pub checkout: &'a Repo,
    pub config: Option<&'a Path>,
    pub admitted: &'a [Admitted],
    pub seal: Option<&'a Seal>,
    pub secrets: &'a Secrets,
}

/// The tree for the bot PR, stored in the scratch repository, and what it adds to the base.
pub struct Proposal {
    /// The project on the base branch. No config or code from the bot's branch is ever used.
    pub project: Project,
    /// The id of the tree.
    pub tree: String,
    /// How the tree differs from the base.
    pub differences: Differences,
    /// The content of the blobs that were made here, by id. GitHub has every other object already.
    pub new_blobs: HashMap<String, Vec<u8>>,
    /// The base's records, except those that the branch changes.
    pub base_records: Records,
    /// The records that the tree adds to the base's, whether in this run or in an earlier one.
    pub proposed_records: Vec<Record>,
    /// The seals that the tree adds to the base's.
    pub proposed_seals: Vec<Seal>,
    /// The places of receipts that were left out, because people have turned their records down.
    pub rejected_receipts: Vec<String>,
    pub update: RecordingUpdate,
}

impl Proposal {
    /// `repo` is the scratch repository into which `branch` has been fetched.
    pub fn new(repo: &Repo, branch: &BotBranch, inputs: &ProposalInputs) -> Result<Self> {
        let project = Project::at_commit(
            repo.clone(),
            inputs.config,
            &branch.base_commit,
            inputs.secrets,
        )?;
        let carried = CarriedChanges::new(branch, &project)?;
        let (rejected, accepted): (Vec<_>, Vec<_>) = inputs.admitted.iter().partition(|new| {
            let path = new.record.path();
            branch.rejected_paths.contains(&path) && carried.entry(&path).is_none()
        });
        let mut builder = ProposalBuilder {
            project: &project,
            branch,
            carried,
            update: RecordingUpdate::default(),
            edits: FileEdits::new(),
        };

        builder.add_records(accepted)?;
        let records = builder.gather_records()?;
        let pairs = builder.add_pairs(&records.all, inputs.checkout)?;
        let mut seals = builder.base_seals()?;
        let base_tags: Vec<_> = seals.iter().map(|seal| seal.tag.clone()).collect();
        seals.extend(
            builder
                .carried
                .parse_clean_files(Seal::is_path, Seal::parse)?,
        );
        Seal::sort(&mut seals);
        if let Some(seal) = inputs.seal {
            builder.add_seal(seal, &rejected, &mut seals)?;
        }

        let renderer = TargetRenderer::new(&project, &records.all, &pairs, &seals);
        builder.merge_contested_files(&renderer)?;
        builder.render(&renderer)?;
        let tree = builder.store_tree()?;

        let mut update = builder.update;
        update.files = tree.differences.keys().cloned().collect();
        seals.retain(|seal| !base_tags.contains(&seal.tag));
        Ok(Self {
            project,
            tree: tree.id,
            differences: tree.differences,
            new_blobs: tree.new_blobs,
            base_records: records.in_base,
            proposed_records: records.proposed,
            proposed_seals: seals,
            rejected_receipts: rejected.iter().map(|new| new.place.clone()).collect(),
            update,
        })
    }

    /// The patch from the base to the proposed tree.
    pub fn diff(&self, branch: &BotBranch) -> Result<String> {
        let patch = self
            .project
            .repo
            .run(&["diff-tree", "-p", &branch.base_commit, &self.tree])?;
        Ok(String::from_utf8_lossy(&patch).into_owned())
    }
}

/// A proposal in the making.
struct ProposalBuilder<'a> {
    project: &'a Project,
    branch: &'a BotBranch,
    carried: CarriedChanges<'a>,
    update: RecordingUpdate,
    /// The files that this run writes or removes, on top of the carried changes.
    edits: FileEdits,
}

/// The records in the proposed tree.
struct TreeRecords {
    in_base: Records,
    proposed: Vec<Record>,
    all: Records,
}

struct StoredTree {
    id: String,
    differences: Differences,
    new_blobs: HashMap<String, Vec<u8>>,
}

impl ProposalBuilder<'_> {
    /// Adds the files of those records and signatures that neither the base nor the branch has.
    fn add_records(&mut self, accepted: Vec<&Admitted>) -> Result<()> {
        let mut paths = BTreeSet::new();
        for new in &accepted {
            paths.insert(new.record.path());
            for signature in new.record.signatures.all_files() {
                paths.insert(signature.path.clone());
            }
        }
        let entries = paths.iter().filter_map(|path| self.carried.entry(path));
        let existing = read_files(&self.project.snapshot, entries)?;
        let files = self
            .update
            .add_records(accepted, |path| read_edited(self.project, &existing, path));
        self.edits.extend(files);
        Ok(())
    }

    /// Parses the records of the base and of the branch, and adds the new ones. Each of them gets
    /// the signatures that the branch or this run brings for it.
    fn gather_records(&self) -> Result<TreeRecords> {
        let mut proposed = self
            .carried
            .parse_clean_files(Record::is_path, Record::parse)?;
        proposed.extend(self.update.added.iter().cloned());
        let untouched = Records::read_matching(&self.project.snapshot, |path| {
            !self.carried.clean.contains_key(path)
        })?;
        let in_base = Records::new(self.project, untouched);
        let mut all = in_base.clone();
        all.extend(proposed.iter().cloned());

        let branch_signatures = self.carried.read_clean_files(Record::is_signature_path)?;
        for files in [&branch_signatures, &self.edits] {
            let signatures = targets::signatures_in(files);
            all.attach(&signatures);
            for record in &mut proposed {
                record.attach(&signatures);
            }
        }
        for record in &mut proposed {
            record.signatures.set_trust(all.trust());
        }
        Ok(TreeRecords {
            in_base,
            proposed,
            all,
        })
    }

    /// Adds the fingerprint pairs that the checkout's history proves, and returns all pairs.
    fn add_pairs(&mut self, records: &Records, checkout: &Repo) -> Result<Vec<FingerprintPair>> {
        let mut pairs = FingerprintPair::read(self.project)?;
        pairs.extend(
            self.carried
                .parse_clean_files(FingerprintPair::is_path, FingerprintPair::parse)?,
        );
        let files = RecordingUpdate::add_pairs(self.project, records, &mut pairs, checkout);
        self.edits.extend(files);
        Ok(pairs)
    }

    /// The base's seals, except those that the branch changes.
    fn base_seals(&self) -> Result<Vec<Seal>> {
        let mut seals = Seal::read(self.project)?;
        seals.retain(|seal| !self.carried.clean.contains_key(&seal.path()));
        Ok(seals)
    }

    /// Adds the seal to the tree and to `seals`, unless a record has been rejected or refused.
    fn add_seal(
        &mut self,
        seal: &Seal,
        rejected: &[&Admitted],
        seals: &mut Vec<Seal>,
    ) -> Result<()> {
        for new in rejected {
            let path = new.record.path();
            if seal.records().any(|link| link.path == path) {
                let error = Error::usage(
                    "the seal rests on this record, which was rejected in an earlier pull request",
                );
                return Err(error
                    .at(path)
                    .remedy("run its lane again, or commit the record yourself"));
            }
        }
        if let Some(error) = self.update.refused.first() {
            return Err(error.clone());
        }
        self.edits
            .extend(RecordingUpdate::add_seal(self.project, seal, seals)?);
        Ok(())
    }

    fn merge_contested_files(&mut self, renderer: &TargetRenderer) -> Result<()> {
        let merger = FileMerger {
            project: self.project,
            renderer,
            branch: self.branch,
        };
        for (path, (old, new)) in &self.carried.contested {
            let merged = merger.merge(path, old.as_ref(), new.as_ref())?;
            self.edits.insert(path.clone(), merged);
        }
        Ok(())
    }

    /// Renders the targets, and runs the user's generator. The generator sees the branch's records
    /// and generated files, but none of its other changes, which may be unreviewed code.
    fn render(&mut self, renderer: &TargetRenderer) -> Result<()> {
        let project = self.project;
        let mut visible = self.carried.read_clean_files(Record::is_path)?;
        for (path, entry) in &self.carried.clean {
            let is_removed_record = Record::is_path(path) && entry.is_none();
            if is_generated(path, project, renderer) || is_removed_record {
                visible.insert(path.clone(), read_file(&project.snapshot, entry.as_ref())?);
            }
        }
        for (path, content) in &self.edits {
            if is_generated(path, project, renderer) || Record::is_path(path) || Seal::is_path(path)
            {
                visible.insert(path.clone(), content.clone());
            }
        }
        let rendered = self.update.render(
            project,
            renderer,
            |path| read_edited(project, &visible, path),
            &visible,
        );
        self.edits.extend(rendered);
        Ok(())
    }

    /// Applies the carried changes and the edits to the base, and stores the resulting tree.
    fn store_tree(&self) -> Result<StoredTree> {
        let repo = &self.project.repo;
        let mut changes = BTreeMap::new();
        for (path, entry) in &self.carried.clean {
            changes.insert(path.clone(), mode_and_id(entry.as_ref()));
        }
        let mut written = Vec::new();
        for (path, content) in &self.edits {
            if let Some(content) = content {
                written.push((path, content.as_slice()));
            } else {
                changes.insert(path.clone(), None);
            }
        }
        let contents: Vec<_> = written.iter().map(|(_, content)| *content).collect();
        let mut new_blobs = HashMap::new();
        for ((path, content), id) in written.into_iter().zip(repo.store_blobs(&contents)?) {
            changes.insert(path.clone(), Some((self.file_mode(path), id.clone())));
            new_blobs.insert(id, content.to_vec());
        }

        let id = repo.tree_with(&self.branch.base_commit, &changes)?;
        let differences = repo.differences(&self.branch.base_commit, &id)?;
        // A difference that nobody asked for means that a file has taken the place of a folder.
        if let Some(path) = differences.keys().find(|path| !changes.contains_key(*path)) {
            return Err(conflict_error(self.branch, path));
        }
        Ok(StoredTree {
            id,
            differences,
            new_blobs,
        })
    }

    /// The mode for a written file. A mode that the branch changed is kept, even where the base
    /// changed the content.
    fn file_mode(&self, path: &str) -> u32 {
        let entry = match self.carried.contested.get(path) {
            Some((Some(old), Some(new))) if old.mode != new.mode => Some(new),
            _ => self.carried.entry(path),
        };
        match entry {
            Some(entry) if entry.is_file() => entry.mode,
            _ => FILE,
        }
    }
}

/// Reads a file from `edits` if they have it, and otherwise from the project.
fn read_edited(project: &Project, edits: &FileEdits, path: &str) -> Result<Option<Vec<u8>>> {
    match edits.get(path) {
        Some(content) => Ok(content.clone()),
        None => targets::read_editable_file(project, path),
    }
}
