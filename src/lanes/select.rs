//! Finds lanes by id, leading part or glob.

use super::{Lane, Runbook};
use crate::config::{Glob, nearest};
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
        let fits = |part: &str| glob.as_ref().map_or(part == wanted, |g| g.matches(part));
        let found = (0..self.lanes.len()).filter(|at| leading_parts(&self.lanes[*at]).any(fits));
        let found: Vec<_> = found.collect();
        if found.is_empty() {
            let known: indexmap::IndexSet<_> = self.lanes.iter().flat_map(leading_parts).collect();
            return Err(Error::usage(format!("no lane matches `{selector}`"))
                .remedy(nearest(wanted, &Vec::from_iter(known))));
        }
        Ok(found)
    }

    /// Like [`Self::select`], but a `requested` lane counts only if the selector spells out its
    /// gate, so that `*/claude` never starts an opt-in gate.
    pub fn named(&self, selector: &str) -> Result<Vec<usize>> {
        let mut found = self.select(selector)?;
        let gate = selector.split('/').next();
        found.retain(|at| !self.lanes[*at].is_requested() || gate == Some(&self.lanes[*at].gate));
        Ok(found)
    }

    /// The indexes of the lanes that a profile names, in declared order.
    pub fn profile(&self, name: &str) -> Result<Vec<usize>> {
        let Some(selectors) = self.config.profiles.get(name) else {
            let known: Vec<_> = self.config.profiles.keys().map(String::as_str).collect();
            return Err(Error::usage(format!("unknown profile `{name}`"))
                .at(&self.source.name)
                .remedy(nearest(name, &known)));
        };
        let place = self.source.at(&["profiles", name]);
        let remedy = "list the gates or lanes that it stands for";
        place.requires(!selectors.is_empty(), "this profile is empty", remedy)?;
        let mut found = std::collections::BTreeSet::new();
        for selector in selectors {
            found.extend(place.child(selector).accepts(self.named(selector))?);
        }
        Ok(found.into_iter().collect())
    }
}

/// `direct`, `direct/claude` and `direct/claude/workflow`.
fn leading_parts(lane: &Lane) -> impl Iterator<Item = &str> {
    let cuts = lane.id.match_indices('/').map(|(at, _)| &lane.id[..at]);
    cuts.chain([lane.id.as_str()])
}
