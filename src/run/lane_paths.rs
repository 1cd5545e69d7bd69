//! Shortens the paths in a message, so that it names no folder that is gone when the lane has ended.

use std::path::{MAIN_SEPARATOR_STR, Path};

use crate::support::files::slashed;
use crate::support::template::Variables;

/// The folders that a lane's paths are made relative to, each with a final separator.
pub struct LaneFolders(Vec<String>);

impl LaneFolders {
    /// `variables` name the folders only if the lane has got as far as having any.
    pub fn new(variables: &Variables) -> Self {
        let mut folders = Vec::new();
        if let (Some(repo), Some(scratch)) = (variables.get("repo"), variables.get("scratch"))
            && let Some(private) = Path::new(scratch).parent()
            && private.is_absolute()
        {
            // A private checkout lies within the private folder, so it has to come first.
            for folder in [repo.clone(), slashed(private)] {
                let folder = folder + "/";
                folders.push(folder.replace('/', MAIN_SEPARATOR_STR));
                folders.push(folder);
            }
        }
        folders.dedup();
        Self(folders)
    }

    /// Writes `src/app.js` for a file of the repository, and `scratch/out.txt` for one of the lane's.
    pub fn shorten_paths(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, folder| {
            without_folder(&text, folder)
        })
    }
}

/// Removes the folder wherever a path starts with it and goes on.
fn without_folder(text: &str, folder: &str) -> String {
    let mut shortened = String::new();
    let mut from = 0;
    for (start, _) in text.match_indices(folder) {
        let end = start + folder.len();
        if !text[..start].ends_with(is_in_name) && text[end..].starts_with(is_in_name) {
            shortened += &text[from..start];
            from = end;
        }
    }
    shortened + &text[from..]
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || "._-*@".contains(character)
}
