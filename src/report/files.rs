//! Where the files of a page's receipts are: to read them, and to link to them.

use std::borrow::Cow;
use std::path::{Component, Path};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::evidence::receipt::{Draft, Receipt, Stored};
use crate::support::error::Result;
use crate::support::files;

const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

#[derive(Clone, Copy)]
pub enum Files<'a> {
    /// The page is this receipt's own.
    Own(&'a Draft),
    /// The page stands in a zip, beside the receipts' folders.
    Zip(&'a [Stored]),
    /// The page is written to this file.
    Disk(&'a [Stored], &'a Path),
}

impl<'a> Files<'a> {
    fn stored(self, receipt: &Receipt) -> Option<&'a Stored> {
        let (Self::Zip(all) | Self::Disk(all, _)) = self else {
            return None;
        };
        all.iter()
            .find(|stored| std::ptr::eq(&stored.receipt, receipt))
    }

    pub(super) fn read(self, receipt: &Receipt, path: &str) -> Result<Cow<'a, [u8]>> {
        Ok(match (self, self.stored(receipt)) {
            (Self::Own(draft), _) => draft.content(path).unwrap_or_default().into(),
            (_, Some(stored)) => stored.read(path)?.into(),
            (_, None) => Cow::default(),
        })
    }

    /// From the page to the receipt's folder, ending in `/`. No link leads into another zip.
    pub(super) fn folder(self, receipt: &Receipt) -> Option<String> {
        match self {
            Self::Own(_) => Some(String::new()),
            Self::Zip(_) => Some(format!("{}/", receipt.folder_name())),
            Self::Disk(_, page) => way(page, Path::new(&self.stored(receipt)?.place)),
        }
    }
}

/// An address that no name can turn into one of another site or scheme.
pub fn address(folder: &str, path: &str) -> String {
    format!(
        "./{}",
        utf8_percent_encode(&format!("{folder}{path}"), UNSAFE)
    )
}

fn way(page: &Path, folder: &Path) -> Option<String> {
    let to = files::real(folder).ok().filter(|folder| folder.is_dir())?;
    // The page's folder may be still to make.
    let page = std::path::absolute(page).ok()?;
    let real = |above: &Path| {
        Some(
            files::real(above)
                .ok()?
                .join(page.strip_prefix(above).ok()?),
        )
    };
    let page = page.ancestors().skip(1).find_map(real)?;
    let from = page.parent()?;
    let common = (from.components().zip(to.components()))
        .take_while(|(a, b)| a == b)
        .count();
    // No relative address leads to another drive.
    if common == 0 {
        return None;
    }
    let up = from.components().skip(common).map(|_| Component::ParentDir);
    let parts = up.chain(to.components().skip(common));
    parts
        .map(|part| Some(format!("{}/", part.as_os_str().to_str()?)))
        .collect()
}
