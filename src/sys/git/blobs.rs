//! Reads many blobs through one git process.

use std::io::{BufRead, Read};
use std::process::Command;

use super::repo::Repo;
use crate::support::error::{Error, Result};

/// Is lent one content after another.
pub(super) type Take<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

impl Repo {
    /// The contents of these blobs, in order.
    pub fn blobs(&self, ids: &[&str]) -> Result<Vec<Vec<u8>>> {
        let mut blobs = Vec::new();
        self.each_blob(ids, &mut |content| {
            blobs.push(content.to_vec());
            Ok(())
        })?;
        Ok(blobs)
    }

    /// The same as git gives them, so that only one is in memory.
    pub(super) fn each_blob(&self, ids: &[&str], take: Take) -> Result<()> {
        let lacking = &ids[self.blobs_at_hand(ids, take)?..];
        if lacking.is_empty() {
            return Ok(());
        }
        // A partial clone would fetch them one by one, but for a pack it fetches all at once.
        let pack = ["pack-objects", "--stdout", "--window=0", "--compression=0"];
        // What is still missing is named below.
        let _ = Self::finish(&mut self.command(&pack), &request(lacking));
        let answer = Self::finish(&mut self.cat(), &request(lacking))?;
        match lacking.get(hand_over(answer.as_slice(), lacking.len(), take)?) {
            Some(id) => Err(
                Error::internal(format!("git does not have the object {id}"))
                    .remedy("repair the repository with `git fsck`, or clone it again"),
            ),
            None => Ok(()),
        }
    }

    /// Says how many git gave before one that it lacks, or before it failed.
    fn blobs_at_hand(&self, ids: &[&str], take: Take) -> Result<usize> {
        if ids.is_empty() {
            return Ok(0);
        }
        let mut cat = self.cat();
        let mut given = Ok(0);
        cat.env("GIT_NO_LAZY_FETCH", "1");
        // Each blob comes whole or not at all, so how git ended adds nothing.
        let _ = Self::stream(&mut cat, &request(ids), &mut |answer| {
            given = hand_over(answer, ids.len(), take);
            Ok(())
        });
        given
    }

    fn cat(&self) -> Command {
        self.command(&["cat-file", "--batch", "--buffer"])
    }
}

fn request(ids: &[&str]) -> Vec<u8> {
    (ids.join("\n") + "\n").into_bytes()
}

/// Says how many of the `wanted` the answer holds before its first gap.
fn hand_over(mut answer: impl BufRead, wanted: usize, take: Take) -> Result<usize> {
    let mut buffer = Vec::new();
    for given in 0..wanted {
        match next_blob(&mut answer, &mut buffer) {
            Some(content) => take(content)?,
            None => return Ok(given),
        }
    }
    Ok(wanted)
}

/// Reads `<id> blob <size>\n<content>\n`.
fn next_blob<'a>(answer: &mut impl BufRead, buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    buffer.clear();
    answer.read_until(b'\n', buffer).ok()?;
    let header = str::from_utf8(buffer).ok()?.strip_suffix('\n')?;
    let size: u64 = header.rsplit(' ').next()?.parse().ok()?;
    buffer.clear();
    let read = answer.take(size.checked_add(1)?).read_to_end(buffer).ok()?;
    buffer.strip_suffix(b"\n").filter(|_| read as u64 > size)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_that_is_cut_anywhere_gives_only_whole_blobs() {
        let answer = b"a1 blob 3\nx\n\n\nb2 blob 0\n\nc3 missing\nd4 blob 1\ny\n";
        for length in 0..=answer.len() {
            let mut blobs = Vec::new();
            let given = hand_over(&answer[..length], 4, &mut |content| {
                blobs.push(content.to_vec());
                Ok(())
            });
            let whole = [14, 25].iter().filter(|end| **end <= length).count();
            assert_eq!(given.unwrap(), whole, "{length}");
            assert_eq!(blobs, [&b"x\n\n"[..], b""][..whole]);
        }
    }
}
