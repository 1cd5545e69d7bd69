//! Loads what a selection of lanes is to test: the working tree, one commit, or each supported release.

use super::context::Context;
use super::selection::LaneSelection;
use crate::evidence::record::{Seal, supported_releases};
use crate::fingerprint::Project;
use crate::support::console;
use crate::support::error::{Error, Result};

/// One content, and the lanes to run on it.
pub struct TestedContent {
    pub project: Project,
    /// The tag under which the content is sealed, if it is a release.
    pub release: Option<String>,
    /// It selects from this content alone.
    pub selection: LaneSelection,
}

impl TestedContent {
    /// The release's tag, or else the start of the commit's id.
    pub fn name(&self) -> String {
        match &self.release {
            Some(tag) => tag.clone(),
            None => format!("{:.7}", self.project.snapshot.commit),
        }
    }
}

impl LaneSelection {
    /// Loads each content that the selection is about, newest first.
    pub fn contents(&self, context: &Context) -> Result<Vec<TestedContent>> {
        if self.supported {
            self.supported_contents(&context.project()?, context)
        } else {
            Ok(vec![self.content(context)?])
        }
    }

    /// Loads the working tree, or the commit that `at` names.
    pub fn content(&self, context: &Context) -> Result<TestedContent> {
        let Some(rev) = &self.at else {
            return Ok(TestedContent {
                project: context.project()?,
                release: None,
                selection: self.clone(),
            });
        };
        // A commit can be tested from a checkout that has no valid config.
        let Ok(today) = context.project() else {
            let project = context.older_project(rev, self.config_from.as_deref())?;
            return Ok(TestedContent {
                project,
                release: None,
                selection: self.clone(),
            });
        };
        let seals = Seal::read(&today)?;
        let commit = today.repo.resolve(rev)?;
        let seal = seals
            .iter()
            .filter(|seal| seal.commit == commit)
            .max_by_key(|seal| *seal.tag == *rev);
        self.content_of_commit(&commit, seal, &today, context)
    }

    fn supported_contents(&self, today: &Project, context: &Context) -> Result<Vec<TestedContent>> {
        let seals = Seal::read(today)?;
        if seals.is_empty() {
            return Err(Error::usage("no release is sealed, so none is supported")
                .remedy("seal a release first, or leave out --supported"));
        }
        let mut contents = Vec::new();
        for seal in supported_releases(&seals, &today.runbook.config) {
            let commit = today.repo.resolve(&seal.commit).map_err(|_| {
                Error::usage(format!("this clone lacks the commit of {}", seal.tag))
                    .remedy(format!("fetch it with `git fetch origin {}`", seal.commit))
            })?;
            let content = self
                .content_of_commit(&commit, Some(seal), today, context)
                .map_err(|error| error.at(&seal.tag))?;
            contents.push(content);
        }
        self.drop_selectors_without_match(&mut contents, today)?;
        Ok(contents)
    }

    fn content_of_commit(
        &self,
        commit: &str,
        seal: Option<&Seal>,
        today: &Project,
        context: &Context,
    ) -> Result<TestedContent> {
        // A release from before pretag has no gates but those that it was sealed with.
        let sealed_with = seal
            .and_then(|seal| seal.config_from.as_deref())
            .filter(|commit| today.repo.resolve(commit).is_ok());
        let config_from = self.config_from.as_deref().or(sealed_with);
        let mut project = context.older_project(commit, config_from)?;
        project.runbook.take_over_from(&today.runbook);
        let mut selection = LaneSelection {
            supported: false,
            at: Some(commit.to_owned()),
            config_from: project.config_from.clone(),
            ..self.clone()
        };
        // A gate that is newer than the release must not keep the others from running on it.
        if self.supported
            && let Some(name) = &self.profile
            && project.runbook.profile(name).is_err()
        {
            today.runbook.profile(name)?;
            selection.profile = None;
        }
        Ok(TestedContent {
            project,
            release: seal.map(|seal| seal.tag.to_string()),
            selection,
        })
    }

    /// Leaves each release the selectors that match its own lanes, and drops a release that has
    /// none of the selected lanes.
    fn drop_selectors_without_match(
        &self,
        contents: &mut Vec<TestedContent>,
        today: &Project,
    ) -> Result<()> {
        for selector in &self.lanes {
            let mut runbooks = contents.iter().map(|content| &content.project.runbook);
            if !runbooks.any(|runbook| runbook.select(selector).is_ok()) {
                today.runbook.select(selector)?;
            }
        }
        let selects_all = self.lanes.is_empty() && self.profile.is_none();
        contents.retain_mut(|content| {
            let runbook = &content.project.runbook;
            let selection = &mut content.selection;
            selection.lanes = self
                .lanes
                .iter()
                .flat_map(|selector| runbook.selectors_like(selector, &today.runbook))
                .collect();
            let has_lanes =
                selects_all || !selection.lanes.is_empty() || selection.profile.is_some();
            if !has_lanes {
                let tag = content.release.as_deref().unwrap_or_default();
                console::note(format!("{tag} has none of these lanes"));
            }
            has_lanes
        });
        Ok(())
    }
}
