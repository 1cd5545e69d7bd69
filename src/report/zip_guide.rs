//! Tells the reader of a release's zip where its seal and records are, and how far to trust them.

use serde::Serialize;

use super::receipt_files::file_link;
use crate::evidence::record::{Record, Seal};

#[derive(Serialize)]
pub struct ZipGuide {
    seal: String,
    records: Vec<ZippedRecord>,
    unsigned: usize,
}

#[derive(Serialize)]
struct ZippedRecord {
    lane: String,
    outcome: String,
    date: String,
    receipt_id: String,
    link: String,
    signer: Option<String>,
}

impl ZipGuide {
    pub fn new(seal: &Seal, records: &[Record]) -> Self {
        let records: Vec<_> = records
            .iter()
            .map(|record| ZippedRecord {
                lane: record.lane.clone(),
                outcome: record.outcome.to_string(),
                date: record.date(),
                receipt_id: record.receipt.id.clone(),
                link: file_link("", &record.path()),
                signer: record.signer().map(|signer| signer.name().to_owned()),
            })
            .collect();
        Self {
            seal: file_link("", &seal.path()),
            unsigned: records
                .iter()
                .filter(|record| record.signer.is_none())
                .count(),
            records,
        }
    }
}
