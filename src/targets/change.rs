//! What one target wants done to its files.

use std::rc::Rc;

use indexmap::IndexMap;
use minijinja::Value;

use super::address::Address;
use super::block::{self, IfAbsent};
use super::cells::Tables;
use super::json::{self, Assignment};
use super::matrix;
use super::page::Page;
use super::releases::Release;
use super::setter::Setter;
use super::source::Source;
use super::status::Status;
use super::view::{Context, View};
use crate::config::{Target, TargetKind};
use crate::evidence::record::{Freshness, Record, SignaturePolicy, State, standing};
use crate::redact::Redacted;
use crate::regions::Placement;
use crate::support::error::Result;

/// The release that a target with `each` is rehearsed with.
const REHEARSED_TAG: &str = "v1.0.0";

pub enum Change {
    Block {
        name: String,
        content: Redacted<String>,
        if_absent: IfAbsent,
        hand_kept: bool,
    },
    Tables(Tables),
    Json(Vec<Assignment>),
}

impl Change {
    pub fn creates_file(&self) -> bool {
        matches!(self, Self::Block { if_absent, .. } if !matches!(if_absent, IfAbsent::Refuse))
    }

    pub fn apply(&self, page: &mut Page) -> Result<()> {
        match self {
            Self::Block {
                name,
                content,
                if_absent,
                hand_kept,
            } => block::replace(page, name, content, if_absent, *hand_kept),
            Self::Tables(tables) => tables.values().try_for_each(|table| table.apply(page)),
            Self::Json(assignments) => json::apply(page, assignments),
        }
    }
}

/// What a target has gathered from its lanes and releases, by file.
#[derive(Default)]
struct Gathered {
    /// Also by name. The releases that share a block follow each other in it.
    blocks: IndexMap<(String, String), String>,
    tables: IndexMap<String, Tables>,
    assignments: IndexMap<String, Vec<Assignment>>,
}

/// Each with the path of its file. `index` is the target's position in the config.
pub fn changes(source: &Source, index: usize, target: &Target) -> Result<Vec<(String, Change)>> {
    let project = source.project;
    let mut gathered = Gathered::default();
    let place = Address::of([&target.file].into_iter().chain(&target.name), project);
    let mut lanes = project
        .runbook
        .lanes
        .iter()
        .filter(|lane| target.shows(&lane.gate));
    let has_place_per_release =
        target.each.is_some() && lanes.any(|lane| place.names_release(lane, &source.vars));
    if target.each.is_none() || source.is_rehearsal() {
        let tag = target.each.map(|_| REHEARSED_TAG);
        for placement in project.runbook.place(index, target, &source.vars, tag)? {
            gathered.add(
                source,
                &placement,
                &source.view(&placement, &source.vars, tag),
                None,
            )?;
        }
        if has_place_per_release {
            return Ok(Vec::new());
        }
    }
    for release in source.releases.iter().filter(|_| target.each.is_some()) {
        let vars = release.vars(&source.vars);
        let tag = Some(release.seal.tag.as_str());
        for mut placement in project.runbook.place(index, target, &vars, tag)? {
            placement.lanes.retain(|lane| {
                let is_sealed = |(name, _): &(&String, _)| release.seal.vars.contains_key(*name);
                release.results(lane).is_some() && place.vars(lane, &vars).iter().all(is_sealed)
            });
            if !placement.lanes.is_empty() {
                gathered.add(
                    source,
                    &placement,
                    &source.view(&placement, &vars, tag),
                    Some(release),
                )?;
            }
        }
    }

    let names = Rc::<[_]>::from_iter(gathered.blocks.keys().map(|(_, name)| name.clone()));
    let blocks = gathered.blocks.into_iter().map(|((file, name), content)| {
        let block = Change::Block {
            name,
            content: project.redactor().composed(&content),
            if_absent: match target.kind {
                TargetKind::Matrix => IfAbsent::AddMatrix,
                _ if has_place_per_release => IfAbsent::AddRelease(names.clone()),
                _ => IfAbsent::Refuse,
            },
            hand_kept: target.hand_kept,
        };
        (file, block)
    });
    let tables = gathered
        .tables
        .into_iter()
        .map(|(file, tables)| (file, Change::Tables(tables)));
    let values = gathered
        .assignments
        .into_iter()
        .map(|(file, all)| (file, Change::Json(all)));
    Ok(blocks.chain(tables).chain(values).collect())
}

impl Gathered {
    fn add<'a>(
        &mut self,
        source: &Source<'a>,
        placement: &Placement<'a>,
        view: &View,
        release: Option<&Release<'a>>,
    ) -> Result<()> {
        let target = &placement.target;
        let file = placement.file.clone();
        if source.is_rehearsal() {
            for status in Status::ALL {
                view.word(placement.lanes[0], None, status)?;
            }
        }
        let template = target.template.as_deref().unwrap_or_default();
        let shows_fresh = !target.set.is_empty() || template.contains("fresh");
        if shows_fresh && release.is_none() {
            source.require_fingerprints()?;
        }
        let setter = || Setter::new(source, placement, view, release);
        let text = match target.kind {
            TargetKind::Table => return setter().add_cells(self.tables.entry(file).or_default()),
            TargetKind::Json => {
                return setter().add_assignments(self.assignments.entry(file).or_default());
            }
            TargetKind::Matrix => matrix::render(placement, view, source)?,
            TargetKind::Block => view
                .render(
                    "template",
                    template,
                    &lists(source, placement, view, release)?,
                )?
                .into_inner(),
        };
        let content = self
            .blocks
            .entry((file, placement.name.clone()))
            .or_default();
        if !content.is_empty() && !content.ends_with('\n') && !text.is_empty() {
            content.push('\n');
        }
        *content += &text;
        Ok(())
    }
}

/// A block's `lanes`, each with what last ran, and `records`, newest first.
fn lists<'a>(
    source: &Source<'a>,
    placement: &Placement,
    view: &View,
    release: Option<&Release<'a>>,
) -> Result<Context> {
    let mut lanes = Vec::new();
    let mut history = Vec::new();
    // Each record that is listed has its signature verified.
    let lists_records = placement
        .target
        .template
        .iter()
        .any(|text| text.contains("records"));
    for &lane in &placement.lanes {
        let entry = |record: Option<&Record>, status| {
            let fresh = record.is_some_and(|record| match release {
                Some(_) => status != Status::Stale,
                None => source.is_fresh(lane, record),
            });
            view.entry(lane, record, status, fresh)
                .map(Value::from_pairs)
        };
        if source.is_rehearsal() {
            let passed = entry(None, Status::Pass)?;
            lanes.push(passed.clone());
            history.push((None, passed));
            continue;
        }
        let (records, demand) = match release.and_then(|release| release.results(lane)) {
            Some(results) => {
                lanes.push(entry(results.record, results.status)?);
                (results.records.clone(), results.demand.clone())
            }
            None => {
                let last = standing(source.history(lane), &Freshness::any_content(lane));
                let absent = if last.state == State::Untrusted {
                    Status::Untrusted
                } else {
                    Status::Missing
                };
                let last = last.shown();
                lanes.push(entry(
                    last,
                    last.map_or(absent, |last| last.outcome.into()),
                )?);
                (
                    Vec::from_iter(source.history(lane)),
                    SignaturePolicy::of(lane),
                )
            }
        };
        for record in records
            .into_iter()
            .filter(|record| lists_records && demand.is_met_by(record))
        {
            history.push((
                Some(record.rank()),
                entry(Some(record), record.outcome.into())?,
            ));
        }
    }
    history.sort_by(|a, b| b.0.cmp(&a.0));
    let mut context = view.vars();
    context.insert("lanes".to_owned(), lanes.into());
    context.insert(
        "records".to_owned(),
        Value::from_iter(history.into_iter().map(|(_, entry)| entry)),
    );
    Ok(context)
}
