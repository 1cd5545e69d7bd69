//! Merges a file that both the base and the bot's branch have changed.

use super::branch::BotBranch;
use super::carried::read_file;
use crate::fingerprint::Project;
use crate::support::error::{Error, Result};
use crate::sys::git::GitEntry;
use crate::targets::TargetRenderer;

/// Whether pretag writes this file, as one of its targets or through the user's generator.
pub fn is_generated(path: &str, project: &Project, renderer: &TargetRenderer) -> bool {
    let generator = project.runbook.config.record.regenerate.as_ref();
    renderer.writes(path) || generator.is_some_and(|generator| generator.covers(path))
}

pub struct FileMerger<'a> {
    /// The project on the base branch.
    pub project: &'a Project,
    pub renderer: &'a TargetRenderer,
    pub branch: &'a BotBranch,
}

impl FileMerger<'_> {
    /// Applies the branch's change from `old` to `new` to the base's file. `None` removes the file.
    pub fn merge(
        &self,
        path: &str,
        old: Option<&GitEntry>,
        new: Option<&GitEntry>,
    ) -> Result<Option<Vec<u8>>> {
        let repo = &self.project.repo;
        // What only the bot wrote on the branch can be given up, since it is generated again.
        let base_wins = is_generated(path, self.project, self.renderer)
            && !self.branch.is_edited_by_person(repo, path)?;
        let in_base = self.project.snapshot.get(path);
        let base_content = self.read_rendered(path, in_base)?;
        let old_content = self.read_rendered(path, old)?.unwrap_or_default();
        let branch_content = self.read_rendered(path, new)?;

        let are_files = [in_base, old, new]
            .into_iter()
            .flatten()
            .all(GitEntry::is_file);
        if are_files
            && let Some(ours) = &base_content
            && let Some(theirs) = &branch_content
            && let Some(merged) = repo.merge_file([ours, &old_content, theirs], base_wins)?
        {
            Ok(Some(merged))
        } else if base_wins {
            Ok(base_content)
        } else {
            Err(conflict_error(self.branch, path))
        }
    }

    /// Reads one version of the file, and renders the targets in it. Once all three versions show
    /// the same records, only what people wrote can conflict.
    fn read_rendered(&self, path: &str, entry: Option<&GitEntry>) -> Result<Option<Vec<u8>>> {
        let content = read_file(&self.project.snapshot, entry)?;
        if self.renderer.writes(path)
            && let Ok(rendered) = self.renderer.render(path, content.as_deref())
        {
            return Ok(Some(rendered));
        }
        Ok(content)
    }
}

pub fn conflict_error(branch: &BotBranch, path: &str) -> Error {
    let name = &branch.name;
    Error::usage(format!(
        "a person's change on {name} conflicts with the base branch, outside any target"
    ))
    .at(path)
    .remedy(format!(
        "merge the base into {name} and resolve it, then record again; nothing was written"
    ))
}
