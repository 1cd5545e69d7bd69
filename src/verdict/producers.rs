//! Knows the pass that stands for each producing lane, and so the files that others must test.

use std::collections::HashMap;
use std::sync::Arc;

use super::evidence::Evidence;
use crate::evidence::record::{Record, WantedFiles};
use crate::lanes::Lane;

/// The passes of the producers that have been assessed so far, by the lane's index.
#[derive(Default)]
pub struct ProducerPasses<'a>(HashMap<usize, ProducerPass<'a>>);

pub struct ProducerPass<'a> {
    pub lane: &'a Lane,
    /// The pass that stands now.
    pub standing: Option<&'a Record>,
    /// The pass that will stand once the results at hand are recorded.
    pub upcoming: Option<&'a Record>,
}

impl<'a> ProducerPasses<'a> {
    pub fn insert(&mut self, index: usize, pass: ProducerPass<'a>) {
        self.0.insert(index, pass);
    }

    /// The files that the lane's results must have tested, if it needs a producer.
    pub fn wanted_by(&self, lane: &Lane, evidence: &Evidence) -> Option<Arc<WantedFiles>> {
        if lane.needed_producers.is_empty() {
            return None;
        }
        let mut wanted = WantedFiles::default();
        for pass in lane.needs.iter().filter_map(|need| self.0.get(need)) {
            wanted.recorded.add(&pass.lane.id, pass.standing);
            wanted.upcoming.add(&pass.lane.id, pass.upcoming);
        }
        for result in evidence.unrecorded_of(&lane.id) {
            wanted.waiting.insert(result.record.receipt.id.clone());
        }
        Some(Arc::new(wanted))
    }
}
