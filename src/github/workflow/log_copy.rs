//! Carries receipts in a job's log when GitHub refuses their artifact, as it does once the storage
//! quota is full. A log does not count against that quota, and has the same readers.
//!
//! Each receipt is zipped and written in hex, which no mask of a line of JSON can match.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};

use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::artifact::slug;
use crate::evidence::receipt::{RECEIPT_FILE, StoredReceipt};
use crate::github::api::{GitHub, JobStatus, Route};
use crate::support::error::{Error, ErrorContext, Result};
use crate::support::files;

/// The first word of each line. The receipt's id and a piece of its zip follow. It starts as a
/// workflow command does, because the console lets no lane's output start a line that way.
const MARKER: &str = "::pretag-receipt-copy";
const BYTES_PER_LINE: usize = 2000;
const MAX_ZIP_BYTES: usize = 32 << 20;
const MAX_LOG_BYTES: u64 = 512 << 20;

/// The lines that hold one receipt. Produced files are left out, since a result stands without them.
pub fn log_lines(stored: &StoredReceipt) -> Result<String> {
    let cannot_zip = || format!("cannot zip {}", stored.place);
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let listed = stored.receipt.files.keys().map(String::as_str);
    for path in listed.chain([RECEIPT_FILE]) {
        let name = format!("{}/{path}", stored.receipt.folder_name());
        zip.start_file(name, SimpleFileOptions::default())
            .or_internal(cannot_zip)?;
        zip.write_all(&stored.read(path)?).or_internal(cannot_zip)?;
    }
    let zip = zip.finish().or_internal(cannot_zip)?.into_inner();
    if zip.len() > MAX_ZIP_BYTES {
        let limit = MAX_ZIP_BYTES >> 20;
        let error = Error::usage(format!(
            "its receipt is over {limit} MiB, too much for a log"
        ));
        return Err(error
            .at(&stored.receipt.lane)
            .remedy("free some storage, and run it again"));
    }
    let id = slug(&stored.receipt.id);
    let lines = zip
        .chunks(BYTES_PER_LINE)
        .map(|piece| format!("{MARKER} {id} {}\n", hex::encode(piece)));
    Ok(lines.collect())
}

/// The line for a receipt that cannot be copied. It reads as a damaged copy, and so is not overlooked.
pub fn placeholder_line(stored: &StoredReceipt) -> String {
    format!("{MARKER} {} missing\n", slug(&stored.receipt.id))
}

/// Saves the receipts in the logs of these jobs as zips in `folder`, and returns their paths.
pub async fn save_logged_receipts(
    github: &GitHub,
    jobs: &[JobStatus],
    folder: &Path,
) -> Result<Vec<PathBuf>> {
    let mut zips = Vec::new();
    let scratch = tempfile::tempdir().or_internal(|| "cannot make a folder for the logs")?;
    for job in jobs {
        let path = scratch.path().join(job.id.to_string());
        let route = Route::new(format!("actions/jobs/{}/logs", job.id));
        match github.download(&route, MAX_LOG_BYTES, &path).await {
            Ok(()) => {}
            // A job that never started has no log, and an old one's has expired.
            Err(error) if error.is_gone() || error.status() == Some(404) => continue,
            Err(error) => return Err(error.into()),
        }
        let log = fs::read(&path).or_internal(|| format!("cannot read the log of {}", job.name))?;
        for (id, zip) in zips_in(&String::from_utf8_lossy(&log)) {
            let path = folder.join(format!("from-log-{}.zip", slug(id)));
            files::write(&path, &zip)?;
            zips.push(path);
        }
    }
    Ok(zips)
}

/// Joins the pieces of each zip, by its receipt's id. GitHub puts the time before each line. A
/// damaged piece is left out, so that the zip is refused when it is read.
fn zips_in(log: &str) -> BTreeMap<&str, Vec<u8>> {
    let mut zips = BTreeMap::<_, Vec<_>>::new();
    for line in log.lines() {
        let words: Vec<_> = line.splitn(4, ' ').collect();
        if let [_time, MARKER, id, piece] = words[..] {
            let zip = zips.entry(id).or_default();
            zip.extend(hex::decode(piece).unwrap_or_default());
        }
    }
    zips
}
