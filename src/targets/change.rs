//! Works out what one target wants done to each of its files.

use indexmap::IndexMap;

use super::block::{BlockEdit, IfAbsent};
use super::block_context::block_context;
use super::compatibility::support_table;
use super::data::TargetData;
use super::json::{self, JsonAssignment};
use super::matrix;
use super::page::Page;
use super::releases::Release;
use super::set_edits::TableEdits;
use super::setter::Setter;
use super::status::ShownStatus;
use super::template_inputs::TemplateInputs;
use super::templates::TargetTemplates;
use crate::config::{Target, TargetKind};
use crate::redact::Redactor;
use crate::regions::Placement;
use crate::support::error::Result;

/// The release that a target with `each` is rehearsed with.
const REHEARSED_TAG: &str = "v1.0.0";

/// What one target does to one file.
pub enum FileChange {
    Block(BlockEdit),
    Tables(TableEdits),
    Json(Vec<JsonAssignment>),
}

impl FileChange {
    pub fn can_create_file(&self) -> bool {
        match self {
            Self::Block(block) => !matches!(block.if_absent, IfAbsent::Refuse),
            Self::Tables(_) | Self::Json(_) => false,
        }
    }

    pub fn apply(&self, page: &mut Page) -> Result<()> {
        match self {
            Self::Block(block) => block.apply(page),
            Self::Tables(tables) => tables.values().try_for_each(|table| table.apply(page)),
            Self::Json(assignments) => json::apply(page, assignments),
        }
    }
}

/// Returns the changes of the target at `index` in the config, each with the path of its file.
pub fn target_changes(
    data: &TargetData,
    index: usize,
    target: &Target,
) -> Result<Vec<(String, FileChange)>> {
    let runbook = &data.project.runbook;
    let place_inputs =
        TemplateInputs::new([&target.file].into_iter().chain(&target.name), data.project);
    let has_place_per_release = target.each.is_some()
        && runbook.lanes.iter().any(|lane| {
            target.shows_gate(&lane.gate) && place_inputs.names_release(lane, &data.vars)
        });

    let mut collected = CollectedChanges::default();
    if target.each.is_none() || data.is_rehearsal() {
        let tag = target.each.map(|_| REHEARSED_TAG);
        for placement in runbook.place_target(index, target, &data.vars, tag)? {
            let templates = data.templates(&placement, &data.vars, tag);
            collected.add(data, &placement, &templates, None)?;
        }
        // The rehearsed release is made up, so its file or markers need not exist.
        if has_place_per_release {
            return Ok(Vec::new());
        }
    }
    if target.each.is_some() {
        for release in &data.releases {
            let vars = release.vars(&data.vars);
            let tag = Some(release.seal.tag.as_str());
            for mut placement in runbook.place_target(index, target, &vars, tag)? {
                placement.lanes.retain(|lane| {
                    release.counts(lane) && release.has_vars(&place_inputs.named_vars(lane, &vars))
                });
                if !placement.lanes.is_empty() {
                    let templates = data.templates(&placement, &vars, tag);
                    collected.add(data, &placement, &templates, Some(release))?;
                }
            }
        }
    }

    let if_absent = if target.kind == TargetKind::Matrix {
        IfAbsent::AddMatrix
    } else if target.kind == TargetKind::Support {
        IfAbsent::AddAtEnd
    } else if has_place_per_release {
        IfAbsent::AddRelease(
            collected
                .blocks
                .keys()
                .map(|(_, name)| name.clone())
                .collect(),
        )
    } else {
        IfAbsent::Refuse
    };
    Ok(collected.into_changes(target, &if_absent, &data.project.redactor()))
}

/// What a target has collected from its lanes and releases so far.
#[derive(Default)]
struct CollectedChanges {
    /// The content of each block, by its file and its name.
    blocks: IndexMap<(String, String), String>,
    tables_by_file: IndexMap<String, TableEdits>,
    assignments_by_file: IndexMap<String, Vec<JsonAssignment>>,
}

impl CollectedChanges {
    fn add<'a>(
        &mut self,
        data: &TargetData<'a>,
        placement: &Placement<'a>,
        templates: &TargetTemplates,
        release: Option<&Release<'a>>,
    ) -> Result<()> {
        let target = &placement.target;
        if data.is_rehearsal() {
            // Every lane passes in a rehearsal, so nothing else would try the other words.
            for status in ShownStatus::ALL {
                templates.custom_word(placement.lanes[0], None, status)?;
            }
        }
        let template = target.template.as_deref().unwrap_or_default();
        let depends_on_freshness = !target.set.is_empty() || template.contains("fresh");
        if depends_on_freshness && release.is_none() {
            data.require_fingerprints()?;
        }
        match target.kind {
            TargetKind::Table => {
                let tables = self
                    .tables_by_file
                    .entry(placement.file.clone())
                    .or_default();
                Setter::new(data, placement, templates, release).add_cells(tables)?;
            }
            TargetKind::Json => {
                let assignments = self
                    .assignments_by_file
                    .entry(placement.file.clone())
                    .or_default();
                Setter::new(data, placement, templates, release).add_assignments(assignments)?;
            }
            TargetKind::Matrix => {
                self.append_to_block(placement, &matrix::render(placement, templates, data)?);
            }
            TargetKind::Support => {
                self.append_to_block(placement, &support_table(placement, templates, data)?);
            }
            TargetKind::Block => {
                let context = block_context(data, placement, templates, release)?;
                self.append_to_block(placement, &templates.render_block(template, &context)?);
            }
        }
        Ok(())
    }

    /// Releases that share a block follow each other in it, each from a new line.
    fn append_to_block(&mut self, placement: &Placement, text: &str) {
        let key = (placement.file.clone(), placement.name.clone());
        let content = self.blocks.entry(key).or_default();
        if !content.is_empty() && !content.ends_with('\n') && !text.is_empty() {
            content.push('\n');
        }
        content.push_str(text);
    }

    fn into_changes(
        self,
        target: &Target,
        if_absent: &IfAbsent,
        redactor: &Redactor,
    ) -> Vec<(String, FileChange)> {
        let mut changes = Vec::new();
        for ((file, name), content) in self.blocks {
            let block = BlockEdit {
                name,
                content: redactor.composed(&content),
                if_absent: if_absent.clone(),
                hand_kept: target.hand_kept,
            };
            changes.push((file, FileChange::Block(block)));
        }
        for (file, tables) in self.tables_by_file {
            changes.push((file, FileChange::Tables(tables)));
        }
        for (file, assignments) in self.assignments_by_file {
            changes.push((file, FileChange::Json(assignments)));
        }
        changes
    }
}
