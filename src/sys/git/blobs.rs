//! Reads many blobs through one git process.

use std::io::{BufRead, Read};
use std::process::Command;

use super::repo::Repo;
use crate::support::error::{Error, Result};

/// A function that is called with the content of one blob after another.
pub(super) type BlobVisitor<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

impl Repo {
    /// Returns the contents of these blobs, in order.
    pub fn blobs(&self, ids: &[&str]) -> Result<Vec<Vec<u8>>> {
        let mut blobs = Vec::new();
        self.for_each_blob(ids, &mut |content| {
            blobs.push(content.to_vec());
            Ok(())
        })?;
        Ok(blobs)
    }

    /// Visits the blobs in order as git gives them, so that only one is in memory. A partial clone
    /// fetches those that it lacks.
    pub(super) fn for_each_blob(&self, ids: &[&str], visit: BlobVisitor) -> Result<()> {
        let visited = self.visit_local_blobs(ids, visit)?;
        let remaining = &ids[visited..];
        if remaining.is_empty() {
            return Ok(());
        }
        self.prefetch(remaining);
        let output = Self::run_command(&mut self.cat_file(), &id_lines(remaining))?;
        let visited = visit_batch(output.as_slice(), remaining.len(), visit)?;
        if let Some(id) = remaining.get(visited) {
            return Err(
                Error::internal(format!("git does not have the object {id}"))
                    .remedy("repair the repository with `git fsck`, or clone it again"),
            );
        }
        Ok(())
    }

    /// Visits blobs until git lacks one or fails, and returns how many were visited.
    fn visit_local_blobs(&self, ids: &[&str], visit: BlobVisitor) -> Result<usize> {
        if ids.is_empty() {
            return Ok(0);
        }
        let mut command = self.cat_file();
        command.env("GIT_NO_LAZY_FETCH", "1");
        let mut visited = Ok(0);
        // Each blob comes whole or not at all, so git's exit status adds nothing to the count.
        let _ = Self::stream(&mut command, &id_lines(ids), &mut |output| {
            visited = visit_batch(output, ids.len(), visit);
            Ok(())
        });
        visited
    }

    /// A partial clone fetches objects one by one for `cat-file`, but all at once to pack them.
    fn prefetch(&self, ids: &[&str]) {
        let args = ["pack-objects", "--stdout", "--window=0", "--compression=0"];
        // If this fails, the caller names the object that is still missing.
        let _ = self.run_with_input(&args, &id_lines(ids));
    }

    fn cat_file(&self) -> Command {
        self.command(&["cat-file", "--batch", "--buffer"])
    }
}

fn id_lines(ids: &[&str]) -> Vec<u8> {
    (ids.join("\n") + "\n").into_bytes()
}

/// Visits up to `count` blobs in the output of `git cat-file --batch`, and stops at one that is
/// missing or cut short. Returns how many were visited.
fn visit_batch(mut output: impl BufRead, count: usize, visit: BlobVisitor) -> Result<usize> {
    let mut buffer = Vec::new();
    for visited in 0..count {
        match next_blob(&mut output, &mut buffer) {
            Some(content) => visit(content)?,
            None => return Ok(visited),
        }
    }
    Ok(count)
}

/// Reads `<id> blob <size>\n<content>\n`, and returns the content.
fn next_blob<'a>(output: &mut impl BufRead, buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    buffer.clear();
    output.read_until(b'\n', buffer).ok()?;
    let header = str::from_utf8(buffer).ok()?.strip_suffix('\n')?;
    let size: u64 = header.rsplit(' ').next()?.parse().ok()?;
    let size_with_newline = size.checked_add(1)?;

    buffer.clear();
    output.take(size_with_newline).read_to_end(buffer).ok()?;
    if buffer.len() as u64 != size_with_newline {
        return None;
    }
    buffer.strip_suffix(b"\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_that_is_cut_anywhere_gives_only_whole_blobs() {
        let output = b"a1 blob 3\nx\n\n\nb2 blob 0\n\nc3 missing\nd4 blob 1\ny\n";
        let blob_ends = [14, 25];
        let contents: [&[u8]; 2] = [b"x\n\n", b""];
        for length in 0..=output.len() {
            let mut blobs = Vec::new();
            let visited = visit_batch(&output[..length], 4, &mut |content| {
                blobs.push(content.to_vec());
                Ok(())
            });
            let whole_blobs = blob_ends.iter().filter(|end| **end <= length).count();
            assert_eq!(visited.unwrap(), whole_blobs, "{length}");
            assert_eq!(blobs, contents[..whole_blobs]);
        }
    }
}
