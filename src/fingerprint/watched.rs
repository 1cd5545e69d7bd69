//! Which files a lane's evidence depends on. It depends on paths and content alone, not on how the
//! globs are spelled.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::contents::{Contents, Own};

use super::matches::Matches;
use super::reach::{Reached, reach};
use super::states::{OUT, State, States, Stretch, WHOLE, stretches};
use crate::config::{Form, Place, TargetKind};
use crate::lanes::Lane;
use crate::lanes::Runbook;
use crate::regions::{Generated, Placement};
use crate::support::error::Result;
use crate::sys::git::{Links, Snapshot};

/// How each file counts for one lane.
pub struct Selection {
    /// As `v1` has it.
    pub v1: States,
    /// The entries of which `v1` misses something.
    pub missed: BTreeMap<usize, State>,
}

impl Selection {
    /// The entries that count.
    pub fn states(&self) -> impl Iterator<Item = (usize, State)> {
        let v1 = self
            .v1
            .all()
            .flat_map(|(stretch, state)| stretch.map(move |at| (at, state)));
        let seen = v1.filter(|(at, _)| !self.missed.contains_key(at));
        seen.chain(self.missed.iter().map(|(at, state)| (*at, *state)))
    }
}

pub struct Watched<'a> {
    runbook: &'a Runbook,
    snapshot: &'a Snapshot,
    pub contents: Contents<'a>,
    /// The entries that are pretag's own altogether.
    written: Vec<Stretch>,
    tracked: Vec<Stretch>,
    untracked: Vec<usize>,
    placements: Vec<Placement<'a>>,
    /// The entries that targets write in, each with its indexes into `placements`.
    pages: BTreeMap<usize, Vec<usize>>,
    /// The keys of `pages`.
    page_list: Vec<usize>,
    globs: Matches<'a>,
    links: Option<Links<'a>>,
    reached: HashMap<String, Arc<[Reached]>>,
}

impl<'a> Watched<'a> {
    pub fn new(runbook: &'a Runbook, snapshot: &'a Snapshot) -> Result<Self> {
        let vars = runbook.target_vars(snapshot)?;
        let (tracked, untracked): (Vec<_>, _) =
            (0..snapshot.entries.len()).partition(|at| snapshot.entries[*at].is_tracked());
        let mut watched = Self {
            runbook,
            snapshot,
            contents: Contents::new(snapshot, vars.clone()),
            written: Vec::new(),
            tracked: stretches(tracked),
            untracked,
            placements: Vec::new(),
            pages: BTreeMap::new(),
            page_list: Vec::new(),
            globs: Matches::new(snapshot, &runbook.lanes),
            links: None,
            reached: HashMap::new(),
        };
        let own = Generated::wholly(runbook);
        let place = runbook.source.at(&["record"]);
        let paths = own.paths.iter().map(|path| globset::escape(path));
        let mut written = States::default();
        for pattern in paths.chain(own.globs.clone()) {
            written.mark(&watched.globs.of(&pattern, &place)?.1, WHOLE);
        }
        watched.written = written.all().map(|(stretch, _)| stretch).collect();
        for (pattern, placement) in runbook.target_files(&vars) {
            let found = match placement.target.kind {
                TargetKind::Block if placement.target.each.is_none() => {
                    Vec::from_iter(snapshot.position(&placement.file))
                }
                _ => watched
                    .globs
                    .of(&pattern, &place)?
                    .1
                    .iter()
                    .cloned()
                    .flatten()
                    .collect(),
            };
            for at in found {
                let index = watched.placements.len();
                watched.pages.entry(at).or_default().push(index);
            }
            watched.placements.push(placement);
        }
        watched.page_list = watched.pages.keys().copied().collect();
        Ok(watched)
    }

    /// Refuses a `watch` or `fixture` that would let evidence stay fresh for ever.
    pub fn check(&mut self, lane: &Lane, selection: &Selection) -> Result<()> {
        let place = lane.place(&self.runbook.source);
        let settings = &lane.settings;
        let watch = settings
            .watch
            .iter()
            .map(|glob| ("watch", glob, glob.clone()));
        let fixture = settings
            .fixtures()
            .map(|(key, path)| (key, path, globset::escape(path)));
        for (key, written, pattern) in watch.chain(fixture) {
            let place = place.child(key).child(written);
            place.requires(
                !self.globs.of(&pattern, &place)?.1.is_empty()
                    || (key == "watch" && !self.reaching(&pattern, &place)?.is_empty()),
                &format!("`{key}` of {} matches no file: {written}", lane.id),
                "give a path from the repository's root, to files that git does not ignore",
            )?;
        }
        place.child("watch").requires(
            settings.watch.is_empty() || selection.states().next().is_some(),
            &format!(
                "every file that {} watches is ignored, or written by pretag",
                lane.id
            ),
            "watch the files that the gate tests",
        )
    }

    pub fn select(&mut self, lane: &Lane) -> Result<Selection> {
        let snapshot = self.snapshot;
        let settings = &lane.settings;
        let place = lane.place(&self.runbook.source);
        let mut v1 = States::default();
        if settings.watch.is_empty() {
            v1.mark(&self.tracked, WHOLE);
        }
        for pattern in &settings.watch {
            v1.mark(&self.globs.of(pattern, &place)?.1, WHOLE);
        }
        let mut cuts: BTreeMap<usize, Vec<String>> = BTreeMap::new();
        for ignored in &settings.ignore {
            match ignored {
                Form::Short(pattern) => v1.mark(&self.globs.of(pattern, &place)?.1, OUT),
                Form::Long(part) => {
                    for at in self
                        .globs
                        .of(&part.file, &place)?
                        .1
                        .iter()
                        .cloned()
                        .flatten()
                    {
                        cuts.entry(at).or_default().push(part.matches.clone());
                    }
                }
            }
        }
        for (_, fixture) in settings.fixtures() {
            v1.mark(&self.globs.of(&globset::escape(fixture), &place)?.1, WHOLE);
        }
        let mut beyond = self.beyond(lane, &v1, &place)?;
        v1.mark(&self.written, OUT);
        beyond.retain(|at, _| !self.written.iter().any(|own| own.contains(at)));

        // `v1` leaves out the whole file of every target but a block.
        let mut changes = BTreeMap::new();
        for at in v1.among(&self.page_list) {
            beyond.insert(at, cuts.entry(at).or_default().clone());
            let is_block = |index: &usize| self.placements[*index].target.kind == TargetKind::Block;
            if !self.pages[&at].iter().all(is_block) {
                cuts.remove(&at);
                changes.insert(at, OUT);
            }
        }
        for (at, ignored) in cuts {
            if v1.get(at) != OUT && snapshot.entries[at].is_file() {
                let own = self
                    .pages
                    .get(&at)
                    .map_or(Own::Nothing, |_| Own::EveryBlock);
                changes.insert(at, self.contents.part(at, (own, &[]), &ignored, &place)?);
            }
        }
        v1.set_each(changes);
        let mut missed = BTreeMap::new();
        for (at, ignored) in beyond {
            missed.insert(at, self.state(at, &ignored, &place)?);
        }
        let mut untracked = v1.among(&self.untracked);
        untracked.retain(|at| v1.get(*at) == WHOLE);
        v1.set_each(self.contents.identify(untracked)?);
        let untracked = missed
            .iter()
            .filter(|(at, state)| **state == WHOLE && !snapshot.entries[**at].is_tracked());
        missed.extend(
            self.contents
                .identify(untracked.map(|(at, _)| *at).collect())?,
        );
        missed.retain(|at, state| ![OUT, v1.get(*at)].contains(state));
        Ok(Selection { v1, missed })
    }

    /// What `watch` names behind links and inside submodules, with the expressions to cut from each.
    fn beyond(
        &mut self,
        lane: &Lane,
        named: &States,
        place: &Place,
    ) -> Result<BTreeMap<usize, Vec<String>>> {
        let mut beyond = BTreeMap::<_, Vec<_>>::new();
        for pattern in &lane.settings.watch {
            for Reached { at, alias, via } in self.reaching(pattern, place)?.iter() {
                let counting = via.iter().chain([at]).filter(|at| named.get(**at) == OUT);
                if counting.clone().next().is_none() || self.cuts(lane, *at, alias)?.is_none() {
                    continue;
                }
                for at in counting {
                    let Some(cuts) = self.cuts(lane, *at, alias)? else {
                        continue;
                    };
                    // Of two paths to one file, the one that ignores less decides.
                    let known = beyond.entry(*at).or_insert_with(|| cuts.clone());
                    known.retain(|cut| cuts.contains(cut));
                }
            }
        }
        Ok(beyond)
    }

    /// What `ignore` cuts from an entry under either of its paths; `None` if that is all of it.
    fn cuts(&mut self, lane: &Lane, at: usize, alias: &str) -> Result<Option<Vec<String>>> {
        let entry = &self.snapshot.entries[at];
        let place = lane.place(&self.runbook.source);
        let mut cuts = Vec::new();
        for ignored in &lane.settings.ignore {
            let (pattern, cut) = match ignored {
                Form::Short(pattern) => (pattern, None),
                Form::Long(part) => (&part.file, Some(&part.matches)),
            };
            let glob = &self.globs.of(pattern, &place)?.0;
            let covers = |path: &str| {
                glob.covers(path) || (entry.is_submodule() && glob.covers_all_in(path))
            };
            match cut {
                _ if !covers(alias) && !covers(&entry.path) => {}
                Some(cut) => cuts.push(cut.clone()),
                None => return Ok(None),
            }
        }
        Ok(Some(cuts))
    }

    /// How a file counts without its targets' parts and what is `ignored` in it.
    fn state(&mut self, at: usize, ignored: &[String], place: &Place) -> Result<State> {
        let indexes = self.pages.get(&at).into_iter().flatten();
        let placements: Vec<_> = indexes.map(|index| &self.placements[*index]).collect();
        let own = match placements.is_empty() {
            _ if !self.snapshot.entries[at].is_file() => return Ok(WHOLE),
            true if ignored.is_empty() => return Ok(WHOLE),
            true => Own::Nothing,
            false => Own::Parts,
        };
        self.contents.part(at, (own, &placements), ignored, place)
    }

    fn reaching(&mut self, pattern: &str, place: &Place) -> Result<Arc<[Reached]>> {
        if !self.reached.contains_key(pattern) {
            let glob = &self.globs.of(pattern, place)?.0;
            let links = match self.links.take() {
                Some(links) => links,
                None => Links::of(self.snapshot)?,
            };
            let reached = reach(glob, self.snapshot, self.links.insert(links));
            self.reached.insert(pattern.into(), reached.into());
        }
        Ok(self.reached[pattern].clone())
    }
}
