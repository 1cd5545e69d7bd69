//! Makes SSH signatures, with the key that git signs with or with one that the user names.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::signers_file::NAMESPACE;
use super::ssh::{INSTALL_OPENSSH, SSH_KEYGEN};
use crate::support::error::{Error, ErrorContext, Remedy, Result};
use crate::support::{files, markdown};
use crate::sys::git::Repo;

/// How many files one `ssh-keygen` call signs. Each call may ask for the passphrase.
const FILES_PER_CALL: usize = 500;
const NAME_A_KEY: &str =
    "set git's `user.signingkey` to an SSH key, or name one with --sign-key FILE";

/// An SSH key, and the program that signs with it.
pub struct SigningKey {
    source: KeySource,
    /// git's `gpg.ssh.program`, which replaces `ssh-keygen`.
    program: Option<String>,
}

enum KeySource {
    /// The file of a private key, or of a public key whose private half the agent has.
    File(PathBuf),
    /// The text of a public key whose private half the agent has.
    InAgent(String),
    /// The text of a private key.
    Private(String),
}

impl SigningKey {
    pub fn from_file(path: &Path) -> Result<Self> {
        path.metadata()
            .or_usage(|| format!("cannot read the key {}", path.display()))
            .remedy(NAME_A_KEY)?;
        Ok(Self {
            source: KeySource::File(path.to_owned()),
            program: None,
        })
    }

    /// Takes a private key from a secret's value, which has often lost its last line ending.
    pub fn from_private_text(text: &str) -> Self {
        Self {
            source: KeySource::Private(format!("{}\n", text.trim().replace("\r\n", "\n"))),
            program: None,
        }
    }

    /// Takes the key that git's `user.signingkey` names, or else its `gpg.ssh.defaultKeyCommand`.
    pub fn from_git_config(repo: &Repo) -> Result<Self> {
        let name = match git_setting(repo, "user.signingkey") {
            Some(name) => name,
            None => default_key(repo)?,
        };
        let path = repo.root().join(&name);
        let source = if let Some(public_key) = name.strip_prefix("key::") {
            KeySource::InAgent(public_key.to_owned())
        } else if path.is_file() {
            KeySource::File(path)
        } else if name.starts_with("ssh-") {
            KeySource::InAgent(name)
        } else {
            let message = format!("git's signing key, {name}, is neither an SSH key nor a file");
            return Err(Error::usage(message).remedy(NAME_A_KEY));
        };
        Ok(Self {
            source,
            program: git_setting(repo, "gpg.ssh.program"),
        })
    }

    /// Returns a signature of each content, in order.
    pub fn sign(&self, contents: &[&[u8]]) -> Result<Vec<Vec<u8>>> {
        let folder = tempfile::tempdir().or_internal(|| "cannot make a temporary folder")?;
        let key_file = match &self.source {
            KeySource::File(path) => path.clone(),
            KeySource::InAgent(text) | KeySource::Private(text) => {
                write_file(folder.path(), "key", text.as_bytes())?
            }
        };
        let mut paths = Vec::new();
        for (index, content) in contents.iter().enumerate() {
            paths.push(write_file(folder.path(), &index.to_string(), content)?);
        }
        // git gives its signing program one file at a time, so such a program may take no more.
        let files_per_call = if self.program.is_some() {
            1
        } else {
            FILES_PER_CALL
        };
        for batch in paths.chunks(files_per_call) {
            self.sign_files(&key_file, batch)?;
        }
        paths
            .iter()
            .map(|path| {
                fs::read(path.with_extension("sig"))
                    .or_internal(|| format!("{} wrote no signature", self.program()))
            })
            .collect()
    }

    fn program(&self) -> &str {
        self.program.as_deref().unwrap_or(SSH_KEYGEN)
    }

    /// Runs the program once. It writes `PATH.sig` beside each file.
    fn sign_files(&self, key_file: &Path, paths: &[PathBuf]) -> Result<()> {
        let program = self.program();
        let mut command = Command::new(program);
        command
            .args(["-Y", "sign", "-n", NAMESPACE, "-f"])
            .arg(key_file);
        if matches!(self.source, KeySource::InAgent(_)) {
            command.arg("-U");
        }
        let output = command
            .args(paths)
            .stdin(Stdio::inherit())
            .output()
            .or_internal(|| format!("cannot run {program}"))
            .remedy(INSTALL_OPENSSH)?;
        if !output.status.success() {
            let stderr = markdown::one_line(&String::from_utf8_lossy(&output.stderr));
            let message = format!("{program} could not sign: {}", stderr.trim());
            return Err(Error::usage(message).remedy(
                "give a private SSH key that only you can read, or load it into ssh-agent",
            ));
        }
        Ok(())
    }
}

/// Runs git's `gpg.ssh.defaultKeyCommand` as git does: without a shell, and for its first line.
fn default_key(repo: &Repo) -> Result<String> {
    const SETTING: &str = "gpg.ssh.defaultKeyCommand";

    let command = git_setting(repo, SETTING).unwrap_or_default();
    let words = shell_words::split(&command).or_usage(|| format!("git's {SETTING}"))?;
    let Some((program, arguments)) = words.split_first() else {
        return Err(Error::usage("git has no signing key").remedy(NAME_A_KEY));
    };
    let output = Command::new(program)
        .args(arguments)
        .current_dir(repo.root())
        .output()
        .or_usage(|| format!("cannot run {program}, which git's {SETTING} names"))
        .remedy(NAME_A_KEY)?;
    let stdout = String::from_utf8_lossy(&output.stdout);
    match stdout.lines().next() {
        Some(key) if output.status.success() => {
            Ok(format!("key::{}", key.trim().trim_start_matches("key::")))
        }
        _ => Err(Error::usage(format!("git's {SETTING} gave no key")).remedy(NAME_A_KEY)),
    }
}

fn git_setting(repo: &Repo, name: &str) -> Option<String> {
    repo.run_for_text(&["config", "--type=path", "--get", name])
        .ok()
        .filter(|value| !value.is_empty())
}

fn write_file(folder: &Path, name: &str, content: &[u8]) -> Result<PathBuf> {
    let path = folder.join(name);
    files::write_private(&path, content).or_internal(|| "cannot write a temporary file")?;
    Ok(path)
}
