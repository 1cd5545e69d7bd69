//! Finds the files of a page's receipts, to read them and to link to them.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::evidence::receipt::{Receipt, ReceiptDraft, StoredReceipt};
use crate::support::error::Result;
use crate::support::files;

/// The characters that are percent-encoded in a link.
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

/// Where the files of a page's receipts are, as seen from the page.
#[derive(Clone, Copy)]
pub enum ReceiptFiles<'a> {
    /// The page goes into the folder of this one receipt, which is still being written.
    Own(&'a ReceiptDraft),
    /// The page goes into a zip, beside the folders of these receipts.
    Zip(&'a [StoredReceipt]),
    /// The page is written to this path, and the receipts stay where they are.
    Disk(&'a [StoredReceipt], &'a Path),
}

impl<'a> ReceiptFiles<'a> {
    /// The content of one of a receipt's files.
    pub(super) fn read(self, receipt: &Receipt, path: &str) -> Result<Cow<'a, [u8]>> {
        match self {
            Self::Own(draft) => Ok(draft.content(path).unwrap_or_default().into()),
            Self::Zip(receipts) | Self::Disk(receipts, _) => match find_stored(receipts, receipt) {
                Some(stored) => Ok(stored.read(path)?.into()),
                None => Ok(Cow::default()),
            },
        }
    }

    /// The path from the page to a receipt's folder, which is empty or ends in `/`. There is none
    /// if no link can lead there, as when the receipt is in another zip.
    pub(super) fn folder(self, receipt: &Receipt) -> Option<String> {
        match self {
            Self::Own(_) => Some(String::new()),
            Self::Zip(_) => Some(format!("{}/", receipt.folder_name())),
            Self::Disk(receipts, page) => {
                let stored = find_stored(receipts, receipt)?;
                relative_path(page, Path::new(&stored.place))
            }
        }
    }
}

fn find_stored<'a>(receipts: &'a [StoredReceipt], receipt: &Receipt) -> Option<&'a StoredReceipt> {
    receipts
        .iter()
        .find(|stored| std::ptr::eq(&stored.receipt, receipt))
}

/// A relative link to a file. No file name can turn it into a link to another site or scheme.
pub fn file_link(folder: &str, path: &str) -> String {
    format!(
        "./{}",
        utf8_percent_encode(&format!("{folder}{path}"), ENCODED)
    )
}

fn relative_path(page: &Path, folder: &Path) -> Option<String> {
    let to = files::real(folder).ok().filter(|folder| folder.is_dir())?;
    let page = resolve_existing_part(page)?;
    let from = page.parent()?;
    let common = from
        .components()
        .zip(to.components())
        .take_while(|(a, b)| a == b)
        .count();
    // No relative path leads to another drive.
    if common == 0 {
        return None;
    }
    let mut path = "../".repeat(from.components().skip(common).count());
    for component in to.components().skip(common) {
        path += component.as_os_str().to_str()?;
        path.push('/');
    }
    Some(path)
}

/// The page's absolute path, with links resolved as far as its folders exist yet.
fn resolve_existing_part(page: &Path) -> Option<PathBuf> {
    let page = std::path::absolute(page).ok()?;
    page.ancestors().skip(1).find_map(|folder| {
        let real_folder = files::real(folder).ok()?;
        Some(real_folder.join(page.strip_prefix(folder).ok()?))
    })
}
