//! Verifies SSH signatures with `ssh-keygen -Y`, as git does.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::process::{Command, Output};
use std::sync::{Mutex, PoisonError};

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::{DateTime, Utc};
use tempfile::{NamedTempFile, TempPath};

use crate::support::error::{Cause, Error, Remedy, Result};
use crate::support::{cut, markdown};

pub const PROGRAM: &str = "ssh-keygen";
/// Keeps a signature of a commit, or of anything else, from passing for a record's.
pub const NAMESPACE: &str = "pretag";
pub const INSTALL: &str = "install OpenSSH 8.9 or later, and put ssh-keygen on PATH";

pub struct AllowedSigners {
    text: String,
    /// By public key, as last found. Most records have one of a few signers, so this halves the work.
    principals: Mutex<HashMap<Vec<u8>, Vec<String>>>,
}

/// One signature's files.
struct Question {
    signers: TempPath,
    signature: TempPath,
    content: TempPath,
    time: DateTime<Utc>,
}

impl AllowedSigners {
    pub fn new(text: String) -> Self {
        Self {
            text,
            principals: Mutex::default(),
        }
    }

    /// The principal that signed `content`, or why there is none. Of several that share the key,
    /// `preferred` is tried first. The key must have been valid at `time`.
    pub fn verify(
        &self,
        signature: &str,
        content: &str,
        time: DateTime<Utc>,
        preferred: &str,
    ) -> Result<Result<String, String>> {
        let Some(key) = public_key(signature) else {
            return Ok(Err("is damaged: it is no SSH signature".to_owned()));
        };
        let question = Question {
            signers: file_with(&self.text)?,
            signature: file_with(signature)?,
            content: file_with(content)?,
            time,
        };
        let mut known = self
            .principals
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some(principals) = known.get(&key)
            && let Ok(principal) = question.first_to_verify(principals, preferred)?
        {
            return Ok(Ok(principal));
        }
        let found = question.ask(&["find-principals"])?;
        let listed = String::from_utf8_lossy(&found.stdout);
        let principals = listed
            .lines()
            .filter(|line| found.status.success() && !line.is_empty());
        let principals: Vec<_> = principals.map(String::from).collect();
        if principals.is_empty() {
            let said = question.complaint(&found);
            return Ok(Err(format!(
                "is by no key that the signers file allows ({said})"
            )));
        }
        let answer = question.first_to_verify(&principals, preferred);
        known.insert(key, principals);
        answer
    }
}

impl Question {
    fn first_to_verify(
        &self,
        principals: &[String],
        preferred: &str,
    ) -> Result<Result<String, String>> {
        let mut principals = Vec::from_iter(principals);
        let mut said = String::new();
        principals.sort_by_key(|principal| *principal != preferred);
        for principal in principals {
            let answer = self.ask(&["verify", "-n", NAMESPACE, "-I", principal])?;
            if answer.status.success() && answer.stdout.starts_with(b"Good ") {
                return Ok(Ok(principal.clone()));
            }
            said = self.complaint(&answer);
        }
        Ok(Err(if said.contains("incorrect signature") {
            "is over other bytes, or damaged".to_owned()
        } else {
            format!("does not verify ({said})")
        }))
    }

    fn ask(&self, args: &[&str]) -> Result<Output> {
        let content = File::open(&self.content).or_internal(|| "cannot read a temporary file")?;
        let answer = Command::new(PROGRAM)
            .arg("-Y")
            .args(args)
            .arg("-f")
            .arg(&self.signers)
            .arg("-s")
            .arg(&self.signature)
            .arg(format!(
                "-Overify-time={}",
                self.time.format("%Y%m%d%H%M%S")
            ))
            // So that the dates in the signers file mean the same on every machine.
            .env("TZ", "UTC")
            .stdin(content)
            .output();
        let answer = answer
            .or_internal(|| format!("cannot run {PROGRAM}"))
            .remedy(INSTALL)?;
        // It refuses a signature with 255, on Windows -1. Anything else says nothing about the signature.
        match answer.status.code() {
            Some(0 | 255 | -1) => Ok(answer),
            _ => Err(Error::internal(format!(
                "{PROGRAM} ended with {}: {}",
                answer.status,
                self.complaint(&answer)
            ))
            .remedy(INSTALL)),
        }
    }

    fn complaint(&self, answer: &Output) -> String {
        let said = String::from_utf8_lossy(&answer.stderr)
            .replace(&*self.signers.to_string_lossy(), "signers")
            .replace(&*self.signature.to_string_lossy(), "signature");
        cut::head(markdown::one_line(&said).trim().trim_end_matches('.'), 200)
    }
}

/// Closed, since on Windows an open file can be in another program's way.
fn file_with(text: &str) -> Result<TempPath> {
    let file = NamedTempFile::new().and_then(|mut file| {
        file.write_all(text.as_bytes())
            .map(|()| file.into_temp_path())
    });
    file.or_internal(|| "cannot write a temporary file")
}

/// The first field after the magic word and the version.
fn public_key(signature: &str) -> Option<Vec<u8>> {
    let armoured = signature
        .trim()
        .strip_prefix("-----BEGIN SSH SIGNATURE-----")?;
    let armoured = armoured.strip_suffix("-----END SSH SIGNATURE-----")?;
    let blob = BASE64_STANDARD
        .decode(armoured.split_whitespace().collect::<String>())
        .ok()?;
    let (length, rest) = blob
        .strip_prefix(b"SSHSIG")?
        .get(4..)?
        .split_first_chunk()?;
    Some(
        rest.get(..usize::try_from(u32::from_be_bytes(*length)).ok()?)?
            .to_vec(),
    )
}
