//! One zip of many receipts, the same byte for byte wherever they were read from.

use std::collections::BTreeMap;
use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;
use zip::{DateTime, ZipWriter};

use crate::evidence::receipt::{RECEIPT_FILE, Stored};
use crate::redact::Redacted;
use crate::support::error::{Cause, Result};

/// `report` becomes `index.html`, beside the receipts' folders and the `others`, which go by their paths.
pub fn bundle(
    receipts: &[Stored],
    report: &Redacted<String>,
    others: &BTreeMap<String, Vec<u8>>,
) -> Result<Vec<u8>> {
    let failed = || "cannot write the zip";
    let options = SimpleFileOptions::default()
        .last_modified_time(DateTime::default())
        .unix_permissions(0o644);
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |name: &str, content: &[u8]| {
        zip.start_file(name, options).or_internal(failed)?;
        zip.write_all(content).or_internal(failed)
    };
    add("index.html", report.as_bytes())?;
    others
        .iter()
        .try_for_each(|(path, content)| add(path, content))?;
    let folders: BTreeMap<_, _> = receipts
        .iter()
        .map(|stored| ((stored.receipt.folder_name(), &stored.digest), stored))
        .collect();
    for ((folder, _), stored) in folders {
        let paths = stored.receipt.files.keys().map(String::as_str);
        for path in paths.chain([RECEIPT_FILE]) {
            add(&format!("{folder}/{path}"), &stored.read(path)?)?;
        }
    }
    Ok(zip.finish().or_internal(failed)?.into_inner())
}
