//! Whose results each cell or JSON value of a target takes.

use super::address::Address;
use super::claim::Claim;
use super::releases::Release;
use super::results::{OnVersion, Results};
use super::source::Source;
use super::status::Status;
use super::view::{Context, View};
use crate::config::TargetKind;
use crate::evidence::record::{Record, State};
use crate::lanes::Lane;
use crate::regions::Placement;
use crate::support::error::Result;
use crate::support::template;

/// A `table` or `json` target in one file, now or for one release.
pub struct Setter<'s, 'a> {
    pub source: &'s Source<'a>,
    pub placement: &'s Placement<'a>,
    pub view: &'s View<'s>,
    /// For a target with `each`, outside a rehearsal.
    release: Option<&'s Release<'a>>,
    pub file: Address,
    pub heading: Address,
    pub key_columns: Address,
    /// One for each key column.
    pub row: Vec<Address>,
    /// One for each key of `set`.
    pub keys: Vec<Address>,
}

impl<'s, 'a> Setter<'s, 'a> {
    pub fn new(
        source: &'s Source<'a>,
        placement: &'s Placement<'a>,
        view: &'s View<'s>,
        release: Option<&'s Release<'a>>,
    ) -> Self {
        let target = &placement.target;
        let project = source.project;
        let key = |key| match target.kind {
            TargetKind::Json => Address::of_path(key, project),
            _ => Address::of([key], project),
        };
        Self {
            source,
            placement,
            view,
            release,
            file: Address::of([&target.file], project),
            heading: Address::of(&target.heading, project),
            key_columns: Address::of(target.row.keys(), project),
            row: target
                .row
                .values()
                .map(|text| Address::of([text], project))
                .collect(),
            keys: target.set.keys().map(key).collect(),
        }
    }

    /// What a lane wants written at one key of `set`: once, or for each version that it names.
    pub fn claims(&self, lane: &Lane, key: &Address, value: &str) -> Result<Vec<(Context, Claim)>> {
        let source = self.source;
        if source.is_rehearsal() {
            return Ok(vec![self.claim(
                self.view,
                lane,
                None,
                Status::Pass,
                &[],
                value,
            )?]);
        }
        let shipped = self
            .release
            .is_none()
            .then(|| self.shipped(lane, key))
            .flatten();
        let sealed_vars = shipped.map(|release| release.vars(&source.vars));
        let sealed_view = sealed_vars
            .as_ref()
            .map(|vars| source.view(self.placement, vars, None));
        let view = sealed_view.as_ref().unwrap_or(self.view);
        let of_release = self
            .release
            .or(shipped)
            .and_then(|release| release.results(lane));
        let Results {
            status,
            record,
            versions,
            ..
        } = of_release.unwrap_or_else(|| source.present(lane));
        let claim = |record, status, printed: &[String]| {
            self.claim(view, lane, record, status, printed, value)
        };
        if !self
            .addresses(key)
            .any(|address| address.names_tracked_tool(lane))
        {
            // The cell may still hold the result that had gone stale when the release was sealed.
            let sealed = shipped.and_then(|release| release.sealed(lane));
            let was_stale = *status == Status::Missing
                && sealed.is_some_and(|sealed| sealed.state == State::Stale);
            return Ok(vec![claim(
                *record,
                if was_stale { Status::Stale } else { *status },
                &[],
            )?]);
        }
        let on_version = |on: &OnVersion<'a>, status| claim(Some(on.record), status, &on.printed);
        let mut claims: Vec<_> = versions
            .iter()
            .map(|on| on_version(on, on.record.outcome.into()))
            .collect();
        if of_release.is_none() && view.has_word(Status::Stale) {
            claims.extend(
                source
                    .stale_versions(lane)
                    .iter()
                    .map(|on| on_version(on, Status::Stale)),
            );
        }
        // An attempt that decided nothing has a place only if it found the versions.
        let has_versions = |record: &&Record| {
            lane.tracked
                .iter()
                .all(|(tool, _)| record.tools.contains_key(tool))
        };
        if claims.is_empty() && record.filter(has_versions).is_some() {
            claims.push(claim(*record, *status, &[]));
        }
        claims.into_iter().collect()
    }

    fn claim(
        &self,
        view: &View,
        lane: &Lane,
        record: Option<&Record>,
        status: Status,
        versions: &[String],
        value: &str,
    ) -> Result<(Context, Claim)> {
        let fresh = record.is_some() && status != Status::Stale;
        let context = view.entry_on(lane, record, status, fresh, versions)?;
        let writes = match status {
            Status::Pass | Status::Fail => true,
            _ if view.has_word(status) => true,
            // What shows the result must not go on showing the one that a waiver replaced.
            Status::Waived => template::names(value)
                .is_ok_and(|names| names.contains("status") || names.contains("outcome")),
            _ => false,
        };
        let claim = Claim {
            status,
            finished: record.map(Record::ordered),
            text: writes
                .then(|| view.render("set", value, &context))
                .transpose()?,
        };
        Ok((context, claim))
    }

    /// All that finds one cell or value within the file.
    fn addresses(&self, key: &'s Address) -> impl Iterator<Item = &Address> {
        [&self.heading, &self.key_columns, key]
            .into_iter()
            .chain(&self.row)
    }

    /// The newest release that counts the lane, and has the `[vars]` that the address names.
    fn shipped(&self, lane: &Lane, key: &Address) -> Option<&'s Release<'a>> {
        let vars = &self.source.vars;
        let mut named: Vec<_> = self
            .row
            .iter()
            .chain([&self.key_columns, key])
            .flat_map(|address| address.vars(lane, vars))
            .collect();
        // A file or heading may also name a folder or a product, which is no release.
        let around = [&self.file, &self.heading]
            .into_iter()
            .flat_map(|address| address.vars(lane, vars));
        named.extend(around.filter(|(_, value)| value.contains(|c: char| c.is_ascii_digit())));
        let fits = |release: &&Release| {
            let sealed = &release.seal.vars;
            release.results(lane).is_some()
                && named.iter().all(|(name, value)| {
                    sealed.get(*name).is_some_and(|sealed| **sealed == **value)
                })
        };
        (!named.is_empty()).then(|| self.source.releases.iter().find(fits))?
    }

    /// Whether an address can be looked up. A rehearsal lacks the releases and what a run finds
    /// out, and a seal lacks the `[vars]` that came after it.
    pub fn knows(&self, lane: &Lane, address: &Address, context: &Context) -> bool {
        let vars = &self.source.vars;
        match self.release {
            Some(release) => address
                .vars(lane, vars)
                .iter()
                .all(|(name, _)| release.seal.vars.contains_key(*name)),
            None if !self.source.is_rehearsal() => true,
            None => {
                !self.names_release(lane, address)
                    && address.is_declared(lane, vars, |name| {
                        context
                            .get(name)
                            .is_some_and(|value| value.as_str().is_some())
                    })
            }
        }
    }

    fn names_release(&self, lane: &Lane, address: &Address) -> bool {
        self.placement.target.each.is_some() && address.names_release(lane, &self.source.vars)
    }

    pub fn is_versioned(&self, lane: &Lane, address: &Address) -> bool {
        self.names_release(lane, address) || address.names_tracked_tool(lane)
    }
}
