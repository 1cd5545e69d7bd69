//! Makes SSH signatures, with the key that git signs with or with one that is named.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::ssh::{INSTALL, NAMESPACE, PROGRAM};
use crate::support::error::{Cause, Error, Remedy, Result};
use crate::support::{files, markdown};
use crate::sys::git::Repo;

/// Files for one call, which asks for a passphrase once.
const BATCH: usize = 500;
const NAME_A_KEY: &str =
    "set git's `user.signingkey` to an SSH key, or name one with --sign-key FILE";

pub struct SigningKey {
    key: Key,
    /// git's `gpg.ssh.program`.
    program: Option<String>,
}

enum Key {
    /// A private key, or a public one whose private half the agent has.
    File(PathBuf),
    /// The text of a public key whose private half the agent has.
    InAgent(String),
    /// The text of a private key.
    Private(String),
}

impl SigningKey {
    pub fn in_file(path: &Path) -> Result<Self> {
        path.metadata()
            .or_usage(|| format!("cannot read the key {}", path.display()))
            .remedy(NAME_A_KEY)?;
        Ok(Self {
            key: Key::File(path.to_owned()),
            program: None,
        })
    }

    /// A private key as a secret holds it, which has often lost its last line ending.
    pub fn private(text: &str) -> Self {
        Self {
            key: Key::Private(format!("{}\n", text.trim().replace("\r\n", "\n"))),
            program: None,
        }
    }

    pub fn of_git(repo: &Repo) -> Result<Self> {
        let setting = |name| {
            let value = repo.text(&["config", "--type=path", "--get", name]);
            value.ok().filter(|value| !value.is_empty())
        };
        let Some(name) = setting("user.signingkey") else {
            return Err(Error::usage("git has no signing key").remedy(NAME_A_KEY));
        };
        let path = repo.root().join(&name);
        let key = match name.strip_prefix("key::") {
            Some(public) => Key::InAgent(public.to_owned()),
            None if path.is_file() => Key::File(path),
            None if name.starts_with("ssh-") => Key::InAgent(name),
            None => {
                let other = format!("git's signing key, {name}, is neither an SSH key nor a file");
                return Err(Error::usage(other).remedy(NAME_A_KEY));
            }
        };
        Ok(Self {
            key,
            program: setting("gpg.ssh.program"),
        })
    }

    /// A signature of each content, in order.
    pub fn sign(&self, contents: &[&[u8]]) -> Result<Vec<Vec<u8>>> {
        let folder = tempfile::tempdir().or_internal(|| "cannot make a temporary folder")?;
        let write = |name: &str, content: &[u8]| {
            let path = folder.path().join(name);
            files::write_private(&path, content).or_internal(|| "cannot write a temporary file")?;
            Ok::<_, Error>(path)
        };
        let key = match &self.key {
            Key::File(path) => path.clone(),
            Key::InAgent(text) | Key::Private(text) => write("key", text.as_bytes())?,
        };
        let paths = contents
            .iter()
            .enumerate()
            .map(|(index, content)| write(&index.to_string(), content));
        let paths = paths.collect::<Result<Vec<_>>>()?;
        // git gives its program one file at a time, so another may take no more.
        let (program, batch) = self
            .program
            .as_deref()
            .map_or((PROGRAM, BATCH), |own| (own, 1));
        for batch in paths.chunks(batch) {
            let ended = Command::new(program)
                .args(["-Y", "sign", "-n", NAMESPACE, "-f"])
                .arg(&key)
                .args(matches!(self.key, Key::InAgent(_)).then_some("-U"))
                .args(batch)
                .stdin(Stdio::inherit())
                .output();
            let ended = ended
                .or_internal(|| format!("cannot run {program}"))
                .remedy(INSTALL)?;
            if !ended.status.success() {
                let said = markdown::one_line(&String::from_utf8_lossy(&ended.stderr));
                return Err(
                    Error::usage(format!("{program} could not sign: {}", said.trim())).remedy(
                        "give a private SSH key that only you can read, or load it into ssh-agent",
                    ),
                );
            }
        }
        let read = |path: &PathBuf| {
            std::fs::read(path.with_extension("sig"))
                .or_internal(|| format!("{program} wrote no signature"))
        };
        paths.iter().map(read).collect()
    }
}
