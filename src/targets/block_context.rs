//! Builds what the template of a `block` target sees.

use std::cmp::Reverse;

use minijinja::Value;

use super::data::TargetData;
use super::releases::Release;
use super::status::ShownStatus;
use super::templates::{ShownResult, TargetTemplates, TemplateContext};
use crate::evidence::record::{Freshness, Record, SignaturePolicy, State, standing};
use crate::lanes::Lane;
use crate::regions::Placement;
use crate::support::error::Result;

/// Returns the top-level variables, along with the lists `lanes`, which has what last ran in each
/// lane, and `records`, which has the history from the newest record on.
pub fn block_context<'a>(
    data: &TargetData<'a>,
    placement: &Placement,
    templates: &TargetTemplates,
    release: Option<&Release<'a>>,
) -> Result<TemplateContext> {
    let lists = BlockLists {
        data,
        placement,
        templates,
        release,
    };
    let mut context = templates.vars_context();
    context.insert("lanes".to_owned(), lists.lanes()?.into());
    context.insert("records".to_owned(), lists.records()?.into());
    Ok(context)
}

struct BlockLists<'s, 'a> {
    data: &'s TargetData<'a>,
    placement: &'s Placement<'s>,
    templates: &'s TargetTemplates<'s>,
    release: Option<&'s Release<'a>>,
}

impl<'a> BlockLists<'_, 'a> {
    fn lanes(&self) -> Result<Vec<Value>> {
        self.placement
            .lanes
            .iter()
            .map(|lane| self.last_result(lane))
            .collect()
    }

    fn last_result(&self, lane: &Lane) -> Result<Value> {
        if self.data.is_rehearsal() {
            return self.item(lane, None, ShownStatus::Pass);
        }
        if let Some(results) = self.release.and_then(|release| release.results(lane)) {
            return self.item(lane, results.record, results.status);
        }
        let last = standing(self.data.history(lane), &Freshness::any_content(lane));
        let status = match last.shown() {
            Some(record) => record.outcome.into(),
            None if last.state == State::Untrusted => ShownStatus::Untrusted,
            None => ShownStatus::Missing,
        };
        self.item(lane, last.shown(), status)
    }

    fn records(&self) -> Result<Vec<Value>> {
        if self.data.is_rehearsal() {
            return self.lanes();
        }
        // Listing a record verifies its signature. That is slow, so skip it if the list is unused.
        let template = self
            .placement
            .target
            .template
            .as_deref()
            .unwrap_or_default();
        if !template.contains("records") {
            return Ok(Vec::new());
        }
        let mut items = Vec::new();
        for lane in &self.placement.lanes {
            for record in self.trusted_records(lane) {
                items.push((
                    record,
                    self.item(lane, Some(record), record.outcome.into())?,
                ));
            }
        }
        items.sort_by_key(|&(record, _)| Reverse(record.rank()));
        Ok(items.into_iter().map(|(_, item)| item).collect())
    }

    fn trusted_records(&self, lane: &Lane) -> Vec<&'a Record> {
        if let Some(results) = self.release.and_then(|release| release.results(lane)) {
            let records = results.records.iter().copied();
            records
                .filter(|record| results.signature_policy.is_met_by(record))
                .collect()
        } else {
            let policy = SignaturePolicy::for_lane(lane);
            let records = self.data.history(lane).iter();
            records.filter(|record| policy.is_met_by(record)).collect()
        }
    }

    fn item(&self, lane: &Lane, record: Option<&Record>, status: ShownStatus) -> Result<Value> {
        let is_fresh = match record {
            None => false,
            Some(_) if self.release.is_some() => status != ShownStatus::Stale,
            Some(record) => self.data.is_fresh(lane, record),
        };
        let result = ShownResult {
            is_fresh,
            ..ShownResult::new(lane, record, status)
        };
        Ok(Value::from_pairs(self.templates.lane_context(&result)?))
    }
}
