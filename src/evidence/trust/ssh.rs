//! Verifies SSH signatures with `ssh-keygen -Y`, as git does.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::process::{Command, Output};
use std::sync::{Mutex, PoisonError};

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::{DateTime, Utc};
use tempfile::{NamedTempFile, TempPath};

use super::signature::Rejection;
use super::signers_file::{NAMESPACE, with_usable_lines_first};
use crate::support::error::{Error, ErrorContext, Remedy, Result};
use crate::support::{cut, markdown};

pub const SSH_KEYGEN: &str = "ssh-keygen";
pub const INSTALL_OPENSSH: &str = "install OpenSSH 8.9 or later, and put ssh-keygen on PATH";

/// The file that lists who may sign with which key.
pub struct AllowedSigners {
    text: String,
    /// The principals that were last found for each public key. Most records have one of a few
    /// signers, so this saves one of the two `ssh-keygen` calls for each.
    principals_by_key: Mutex<HashMap<Vec<u8>, Vec<String>>>,
}

/// The temporary files and the time that `ssh-keygen` needs to check one signature.
struct SignatureCheck {
    signers: TempPath,
    signature: TempPath,
    content: TempPath,
    time: DateTime<Utc>,
}

impl AllowedSigners {
    pub fn new(text: &str) -> Self {
        Self {
            text: with_usable_lines_first(text),
            principals_by_key: Mutex::default(),
        }
    }

    /// Returns the principal that signed `content` with a key that was valid at `time`, or why there
    /// is none. Of several principals that share the key, `preferred` is tried first. The outer
    /// error means that `ssh-keygen` could not be asked.
    pub fn verify(
        &self,
        signature: &str,
        content: &str,
        time: DateTime<Utc>,
        preferred: &str,
    ) -> Result<Result<String, Rejection>> {
        let Some(key) = public_key(signature) else {
            return Ok(Err("is damaged: it is no SSH signature".to_owned()));
        };
        let check = SignatureCheck {
            signers: temporary_file(&self.text)?,
            signature: temporary_file(signature)?,
            content: temporary_file(content)?,
            time,
        };
        let mut cache = self
            .principals_by_key
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some(principals) = cache.get(&key)
            && let Ok(principal) = check.first_to_verify(principals, preferred)?
        {
            return Ok(Ok(principal));
        }
        let principals = match check.find_principals()? {
            Ok(principals) => principals,
            Err(why) => return Ok(Err(why)),
        };
        let principal = check.first_to_verify(&principals, preferred);
        cache.insert(key, principals);
        principal
    }
}

impl SignatureCheck {
    /// Lists the principals that the signers file has for the signature's key.
    fn find_principals(&self) -> Result<Result<Vec<String>, Rejection>> {
        let output = self.run(&["find-principals"])?;
        let principals: Vec<_> = String::from_utf8_lossy(&output.stdout)
            .lines()
            .filter(|line| !line.is_empty())
            .map(String::from)
            .collect();
        if !output.status.success() || principals.is_empty() {
            let complaint = self.complaint(&output);
            return Ok(Err(format!(
                "is by no key that the signers file allows ({complaint})"
            )));
        }
        Ok(Ok(principals))
    }

    fn first_to_verify(
        &self,
        principals: &[String],
        preferred: &str,
    ) -> Result<Result<String, Rejection>> {
        let mut principals = principals.to_vec();
        principals.sort_by_key(|principal| principal != preferred);
        let mut complaint = String::new();
        for principal in principals {
            let output = self.run(&["verify", "-n", NAMESPACE, "-I", &principal])?;
            if output.status.success() && output.stdout.starts_with(b"Good ") {
                return Ok(Ok(principal));
            }
            complaint = self.complaint(&output);
        }
        let why = if complaint.contains("incorrect signature") {
            "is over other bytes, or damaged".to_owned()
        } else {
            format!("does not verify ({complaint})")
        };
        Ok(Err(why))
    }

    fn run(&self, args: &[&str]) -> Result<Output> {
        let content = File::open(&self.content).or_internal(|| "cannot read a temporary file")?;
        let time = self.time.format("%Y%m%d%H%M%S");
        let output = Command::new(SSH_KEYGEN)
            .arg("-Y")
            .args(args)
            .arg("-f")
            .arg(&self.signers)
            .arg("-s")
            .arg(&self.signature)
            .arg(format!("-Overify-time={time}"))
            // The dates in the signers file must mean the same on every machine.
            .env("TZ", "UTC")
            .stdin(content)
            .output()
            .or_internal(|| format!("cannot run {SSH_KEYGEN}"))
            .remedy(INSTALL_OPENSSH)?;
        // ssh-keygen refuses a signature with 255, or -1 on Windows. Any other failure says nothing
        // about the signature.
        if !matches!(output.status.code(), Some(0 | 255 | -1)) {
            let complaint = self.complaint(&output);
            let message = format!("{SSH_KEYGEN} ended with {}: {complaint}", output.status);
            return Err(Error::internal(message).remedy(INSTALL_OPENSSH));
        }
        Ok(output)
    }

    /// Returns the error output as one short line, without the paths of the temporary files.
    fn complaint(&self, output: &Output) -> String {
        let stderr = String::from_utf8_lossy(&output.stderr)
            .replace(&*self.signers.to_string_lossy(), "signers")
            .replace(&*self.signature.to_string_lossy(), "signature");
        cut::head(
            markdown::one_line(&stderr).trim().trim_end_matches('.'),
            200,
        )
    }
}

/// Writes a temporary file and closes it, since on Windows an open file can block another program.
fn temporary_file(text: &str) -> Result<TempPath> {
    const FAILED: &str = "cannot write a temporary file";
    let mut file = NamedTempFile::new().or_internal(|| FAILED)?;
    file.write_all(text.as_bytes()).or_internal(|| FAILED)?;
    Ok(file.into_temp_path())
}

/// Reads the public key from an armoured signature. Its bytes are `SSHSIG`, a four-byte version,
/// the key's length in four bytes, and then the key.
fn public_key(signature: &str) -> Option<Vec<u8>> {
    let base64: String = signature
        .trim()
        .strip_prefix("-----BEGIN SSH SIGNATURE-----")?
        .strip_suffix("-----END SSH SIGNATURE-----")?
        .split_whitespace()
        .collect();
    let bytes = BASE64_STANDARD.decode(base64).ok()?;
    let after_version = bytes.strip_prefix(b"SSHSIG")?.get(4..)?;
    let (length, rest) = after_version.split_first_chunk()?;
    let length = usize::try_from(u32::from_be_bytes(*length)).ok()?;
    Some(rest.get(..length)?.to_vec())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn armoured(bytes: &[u8]) -> String {
        let base64 = BASE64_STANDARD.encode(bytes);
        format!("-----BEGIN SSH SIGNATURE-----\n{base64}\n-----END SSH SIGNATURE-----\n")
    }

    #[test]
    fn the_public_key_is_read_only_from_a_signature_that_holds_all_of_it() {
        let bytes = b"SSHSIG\0\0\0\x01\0\0\0\x03key";
        assert_eq!(public_key(&armoured(bytes)).unwrap(), b"key");
        for length in 0..bytes.len() {
            assert_eq!(public_key(&armoured(&bytes[..length])), None);
        }
        assert_eq!(public_key(&BASE64_STANDARD.encode(bytes)), None);
    }
}
