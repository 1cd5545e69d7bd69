//! Chooses which of a lane's results go into the cells or JSON values that a target's `set` names.

use super::claim::Claim;
use super::data::TargetData;
use super::releases::Release;
use super::results::{LaneResults, ResultOnVersion};
use super::status::ShownStatus;
use super::template_inputs::TemplateInputs;
use super::templates::{ShownResult, TargetTemplates, TemplateContext};
use crate::config::TargetKind;
use crate::evidence::record::{Record, State};
use crate::lanes::Lane;
use crate::regions::Placement;
use crate::support::error::Result;
use crate::support::template::{self, Variables};

/// A `table` or `json` target in one file, for the present content or for one release.
pub struct Setter<'s, 'a> {
    pub data: &'s TargetData<'a>,
    pub placement: &'s Placement<'a>,
    pub templates: &'s TargetTemplates<'s>,
    /// The release, for a target with `each` outside a rehearsal.
    release: Option<&'s Release<'a>>,
    pub file_inputs: TemplateInputs,
    pub heading_inputs: TemplateInputs,
    /// What the keys of `row`, which are column titles, read together.
    pub key_column_inputs: TemplateInputs,
    /// What each value of `row` reads.
    pub row_inputs: Vec<TemplateInputs>,
    pub entries: Vec<SetEntry<'s>>,
}

/// One entry of a target's `set`.
pub struct SetEntry<'s> {
    /// The template of a column's title or of a jq path.
    pub key: &'s str,
    pub key_inputs: TemplateInputs,
    /// The template of the text to write.
    value: &'s str,
}

/// A claim, with the context in which to render the heading, row, column or path that it is for.
pub struct ClaimInContext {
    pub claim: Claim,
    pub context: TemplateContext,
}

impl<'s, 'a> Setter<'s, 'a> {
    pub fn new(
        data: &'s TargetData<'a>,
        placement: &'s Placement<'a>,
        templates: &'s TargetTemplates<'s>,
        release: Option<&'s Release<'a>>,
    ) -> Self {
        let target = &placement.target;
        let project = data.project;
        let entries = target.set.iter().map(|(key, value)| SetEntry {
            key,
            key_inputs: match target.kind {
                TargetKind::Json => TemplateInputs::for_jq_path(key, project),
                _ => TemplateInputs::new([key], project),
            },
            value,
        });
        Self {
            data,
            placement,
            templates,
            release,
            file_inputs: TemplateInputs::new([&target.file], project),
            heading_inputs: TemplateInputs::new(&target.heading, project),
            key_column_inputs: TemplateInputs::new(target.row.keys(), project),
            row_inputs: target
                .row
                .values()
                .map(|text| TemplateInputs::new([text], project))
                .collect(),
            entries: entries.collect(),
        }
    }

    /// Returns what a lane wants written for one entry of `set`. That is one claim, or one for each
    /// version if the cell or value is found by a tracked tool's version.
    pub fn claims(&self, lane: &Lane, entry: &SetEntry) -> Result<Vec<ClaimInContext>> {
        if self.data.is_rehearsal() {
            let passed = ShownResult::new(lane, None, ShownStatus::Pass);
            return Ok(vec![make_claim(self.templates, passed, entry)?]);
        }
        // Once the release that a cell names has shipped, the cell takes only what that one has.
        let shipped = self.shipped_release(lane, entry);
        let sealed_vars;
        let sealed_templates;
        let templates = if let Some(release) = shipped {
            sealed_vars = release.vars(&self.data.vars);
            sealed_templates = self.data.templates(self.placement, &sealed_vars, None);
            &sealed_templates
        } else {
            self.templates
        };
        let release_results = self
            .release
            .or(shipped)
            .and_then(|release| release.results(lane));
        let results = release_results.unwrap_or_else(|| self.data.present_results(lane));

        if self.names_tracked_tool(lane, entry) {
            let mut stale = Vec::new();
            if release_results.is_none() && templates.has_custom_word(ShownStatus::Stale) {
                stale = self.data.stale_versions(lane);
            }
            return results_by_version(lane, results, &stale)
                .into_iter()
                .map(|result| make_claim(templates, result, entry))
                .collect();
        }

        // The cell may still hold the result that had gone stale when the release was sealed.
        let sealed_lane = shipped.and_then(|release| release.sealed_lane(lane));
        let was_stale = sealed_lane.is_some_and(|sealed| sealed.state == State::Stale);
        let status = match results.status {
            ShownStatus::Missing if was_stale => ShownStatus::Stale,
            status => status,
        };
        let result = ShownResult::new(lane, results.record, status);
        Ok(vec![make_claim(templates, result, entry)?])
    }

    /// Whether a tracked tool's version helps to find the entry's cell or value within the file.
    fn names_tracked_tool(&self, lane: &Lane, entry: &SetEntry) -> bool {
        [
            &self.heading_inputs,
            &self.key_column_inputs,
            &entry.key_inputs,
        ]
        .into_iter()
        .chain(&self.row_inputs)
        .any(|inputs| inputs.names_tracked_tool(lane))
    }

    /// For a target without `each`, finds the newest release that counts the lane and was sealed
    /// with the present values of the `[vars]` that name the entry's cell or value.
    fn shipped_release(&self, lane: &Lane, entry: &SetEntry) -> Option<&'s Release<'a>> {
        if self.release.is_some() {
            return None;
        }
        let vars = &self.data.vars;
        let mut named = Variables::new();
        for inputs in self
            .row_inputs
            .iter()
            .chain([&self.key_column_inputs, &entry.key_inputs])
        {
            named.extend(inputs.named_vars(lane, vars));
        }
        // A file or heading may also name a folder or a product. Only a digit suggests a release.
        for inputs in [&self.file_inputs, &self.heading_inputs] {
            let mut versions = inputs.named_vars(lane, vars);
            versions.retain(|_, value| value.contains(|c: char| c.is_ascii_digit()));
            named.extend(versions);
        }
        if named.is_empty() {
            return None;
        }
        self.data
            .releases
            .iter()
            .find(|release| release.counts(lane) && release.has_values(&named))
    }

    /// Whether all that the templates read is known, so that their place can be looked up. A seal
    /// lacks the `[vars]` that came after it. A rehearsal lacks the releases, and what a run finds.
    pub fn is_known(
        &self,
        lane: &Lane,
        inputs: &TemplateInputs,
        context: &TemplateContext,
    ) -> bool {
        let vars = &self.data.vars;
        if let Some(release) = self.release {
            return release.has_vars(&inputs.named_vars(lane, vars));
        }
        if !self.data.is_rehearsal() {
            return true;
        }
        !self.differs_by_release(lane, inputs)
            && inputs.reads_only_declared(lane, vars, |name| {
                context
                    .get(name)
                    .is_some_and(|value| value.as_str().is_some())
            })
    }

    /// Whether the templates give another text for each release or each version of a tracked tool.
    pub fn is_versioned(&self, lane: &Lane, inputs: &TemplateInputs) -> bool {
        self.differs_by_release(lane, inputs) || inputs.names_tracked_tool(lane)
    }

    fn differs_by_release(&self, lane: &Lane, inputs: &TemplateInputs) -> bool {
        self.placement.target.each.is_some() && inputs.names_release(lane, &self.data.vars)
    }
}

/// Returns one result to show for each version of the lane's tracked tools.
fn results_by_version<'r>(
    lane: &'r Lane,
    results: &'r LaneResults,
    stale: &'r [ResultOnVersion],
) -> Vec<ShownResult<'r>> {
    let fresh = results
        .by_version
        .iter()
        .map(|result| (result, result.status()));
    let stale = stale.iter().map(|result| (result, ShownStatus::Stale));
    let mut shown = Vec::new();
    for (result, status) in fresh.chain(stale) {
        shown.push(ShownResult {
            versions: &result.printed_versions,
            ..ShownResult::new(lane, Some(result.record), status)
        });
    }
    // An attempt that decided nothing has a place only if it found the versions.
    if shown.is_empty()
        && let Some(record) = results.record
        && lane
            .tracked_tools
            .iter()
            .all(|(tool, _)| record.tools.contains_key(tool))
    {
        shown.push(ShownResult::new(lane, Some(record), results.status));
    }
    shown
}

fn make_claim(
    templates: &TargetTemplates,
    mut result: ShownResult,
    entry: &SetEntry,
) -> Result<ClaimInContext> {
    result.is_fresh = result.record.is_some() && result.status != ShownStatus::Stale;
    let context = templates.lane_context(&result)?;
    let is_written = match result.status {
        ShownStatus::Pass | ShownStatus::Fail => true,
        status if templates.has_custom_word(status) => true,
        // A cell that shows the result must not go on showing the one that a waiver replaced.
        ShownStatus::Waived => template::names(entry.value)
            .is_ok_and(|names| names.contains("status") || names.contains("outcome")),
        _ => false,
    };
    let text = if is_written {
        Some(templates.render("set", entry.value, &context)?)
    } else {
        None
    };
    let claim = Claim {
        status: result.status,
        finished: result.record.map(Record::ordering_time),
        text,
    };
    Ok(ClaimInContext { claim, context })
}
