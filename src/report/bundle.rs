//! Packs receipts into one zip, whose bytes are the same wherever the receipts were read from.

use std::collections::BTreeMap;
use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;
use zip::{DateTime, ZipWriter};

use crate::evidence::receipt::{RECEIPT_FILE, StoredReceipt};
use crate::redact::Redacted;
use crate::support::error::{ErrorContext, Result};

const CANNOT_WRITE: &str = "cannot write the zip";

/// A zip with `page` as its `index.html`, `other_files` at their paths, and a folder for each receipt.
pub fn bundle(
    receipts: &[StoredReceipt],
    page: &Redacted<String>,
    other_files: &BTreeMap<String, Vec<u8>>,
) -> Result<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    add_file(&mut zip, "index.html", page.as_bytes())?;
    for (path, content) in other_files {
        add_file(&mut zip, path, content)?;
    }

    // The map puts the receipts in a fixed order, and drops the copies of one that was found twice.
    let sorted: BTreeMap<_, _> = receipts
        .iter()
        .map(|stored| ((stored.receipt.folder_name(), &stored.digest), stored))
        .collect();
    for ((folder, _), stored) in sorted {
        let paths = stored.receipt.files.keys().map(String::as_str);
        for path in paths.chain([RECEIPT_FILE]) {
            add_file(&mut zip, &format!("{folder}/{path}"), &stored.read(path)?)?;
        }
    }
    Ok(zip.finish().or_internal(|| CANNOT_WRITE)?.into_inner())
}

/// Every file gets the same time and permissions, so that the zip is reproducible.
fn add_file(zip: &mut ZipWriter<Cursor<Vec<u8>>>, path: &str, content: &[u8]) -> Result<()> {
    let options = SimpleFileOptions::default()
        .last_modified_time(DateTime::default())
        .unix_permissions(0o644);
    zip.start_file(path, options).or_internal(|| CANNOT_WRITE)?;
    zip.write_all(content).or_internal(|| CANNOT_WRITE)
}
