//! Gives each supported range the versions that the last run saw, so that `check` runs no command.

use std::collections::HashMap;
use std::sync::Arc;

use crate::evidence::record::{Freshness, Record, records_with_list};
use crate::support::version::VersionList;

/// The lists of versions in some records, of whichever lane. Each is read at most once.
pub struct StoredLists<'a> {
    records: Vec<&'a Record>,
    /// The records that hold a list, newest first, by tool.
    sources: HashMap<String, Vec<&'a Record>>,
    /// The lists that have been read, by their stored text.
    lists: HashMap<&'a str, Arc<VersionList>>,
}

impl<'a> StoredLists<'a> {
    pub fn new(records: impl IntoIterator<Item = &'a Record>) -> Self {
        Self {
            records: records.into_iter().collect(),
            sources: HashMap::new(),
            lists: HashMap::new(),
        }
    }

    /// Gives each of a lane's ranges its list, and returns the records that those came from. A
    /// range for which no run has stored a list gets an empty one, and so cannot be met.
    pub fn fill_in(&mut self, freshness: &mut Freshness) -> Vec<&'a Record> {
        let mut used = Vec::new();
        for target in &mut freshness.ranges {
            let tool = &target.supported.tool;
            let sources = self
                .sources
                .entry(tool.clone())
                .or_insert_with(|| records_with_list(self.records.iter().copied(), tool));
            // Whoever may not give the lane a pass may not shorten its range either.
            let source = sources.iter().copied().find(|record| {
                !freshness.signature_policy.is_retracted(record)
                    && freshness.signature_policy.would_accept_as_pass(record)
            });
            let text = source.map_or("", |record| record.upstream[tool].as_str());
            let list = self
                .lists
                .entry(text)
                .or_insert_with(|| Arc::new(VersionList::from_compact(text)));
            target.existing = Some(Arc::clone(list));
            used.extend(source);
        }
        used
    }
}
