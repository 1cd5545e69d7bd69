//! Finds lanes by selector or by profile. A selector is a lane's id, a leading part of it, or a
//! glob for either.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::{Lane, Runbook};
use crate::config::{Glob, suggest_spelling};
use crate::support::error::{Error, Result};

const GLOB_CHARACTERS: [char; 4] = ['*', '?', '[', '{'];

impl Runbook {
    /// The indexes of the lanes that a selector matches. Matching none is an error.
    pub fn select(&self, selector: &str) -> Result<Vec<usize>> {
        let wanted = selector.trim_end_matches('/');
        let glob = if wanted.contains(GLOB_CHARACTERS) {
            Some(Glob::new(wanted).map_err(Error::usage)?)
        } else {
            None
        };
        let mut indexes = Vec::new();
        for (index, lane) in self.lanes.iter().enumerate() {
            let is_match = id_prefixes(lane).any(|prefix| match &glob {
                Some(glob) => glob.matches(prefix),
                None => prefix == wanted,
            });
            if is_match {
                indexes.push(index);
            }
        }
        if indexes.is_empty() {
            let prefixes: IndexSet<_> = self.lanes.iter().flat_map(id_prefixes).collect();
            let known: Vec<_> = prefixes.into_iter().collect();
            return Err(Error::usage(format!("no lane matches `{selector}`"))
                .remedy(suggest_spelling(wanted, &known)));
        }
        Ok(indexes)
    }

    /// Like [`Self::select`], but a `requested` lane counts only if the selector spells out its
    /// gate, so that `*/claude` never starts an opt-in gate.
    pub fn select_to_run(&self, selector: &str) -> Result<Vec<usize>> {
        let mut indexes = self.select(selector)?;
        let named_gate = selector.split('/').next().unwrap_or(selector);
        indexes.retain(|&index| {
            let lane = &self.lanes[index];
            !lane.is_requested() || lane.gate == named_gate
        });
        Ok(indexes)
    }

    /// The indexes of the lanes that a profile names, in declared order.
    pub fn profile(&self, name: &str) -> Result<Vec<usize>> {
        let Some(selectors) = self.config.profiles.get(name) else {
            let known: Vec<_> = self.config.profiles.keys().map(String::as_str).collect();
            return Err(Error::usage(format!("unknown profile `{name}`"))
                .at(&self.source.name)
                .remedy(suggest_spelling(name, &known)));
        };
        let place = self.source.place(&["profiles", name]);
        place.ensure(
            !selectors.is_empty(),
            "this profile is empty",
            "list the gates or lanes that it stands for",
        )?;
        let mut indexes = BTreeSet::new();
        for selector in selectors {
            indexes.extend(place.child(selector).check(self.select_to_run(selector))?);
        }
        Ok(indexes.into_iter().collect())
    }
}

/// For the id `a/b/c`, these are `a`, `a/b` and `a/b/c`.
fn id_prefixes(lane: &Lane) -> impl Iterator<Item = &str> {
    lane.id
        .match_indices('/')
        .map(|(slash, _)| &lane.id[..slash])
        .chain([lane.id.as_str()])
}
