//! Decides what may be published of a collected file. What cannot be inspected is withheld.

use std::collections::HashSet;

use memchr::memmem;

use super::archive::{Budget, Format, Member};
use super::{Inspected, Redacted, Stream};

/// How many archives may lie inside one another; a `.tar.gz` is two.
const DEPTH: usize = 6;
/// How much one file may unpack to, over all its levels.
const UNPACKED_MIB: u64 = 256;

/// Files whose purpose is to hold credentials, by the end of their path.
const CREDENTIAL_FILES: [&str; 23] = [
    ".env",
    ".envrc",
    ".netrc",
    "_netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".git-credentials",
    ".credentials.json",
    "credentials",
    "credentials.json",
    "credentials.toml",
    "application_default_credentials.json",
    "auth.json",
    "oauth_creds.json",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    "kubeconfig",
    ".kube/config",
    ".docker/config.json",
    "gh/hosts.yml",
];
const KEY_STORES: [&str; 5] = [".p12", ".pfx", ".jks", ".keystore", ".kdbx"];

pub fn inspect(stream: &mut Stream, path: &str, content: &[u8]) -> Inspected {
    let mut inspection = Inspection {
        stream,
        budget: Budget(UNPACKED_MIB << 20),
        withheld: Vec::new(),
    };
    let content = inspection.file(path, content, 0);
    let content = content.map_err(|reason| inspection.withheld = vec![(path.into(), reason)]);
    let mut withheld = inspection.withheld;
    for (path, reason) in &mut withheld {
        (*path, *reason) = (stream.finish_text(path).0, stream.finish_text(reason).0);
    }
    Inspected {
        content: content.ok().map(Redacted),
        withheld,
    }
}

/// Passes everything readable in `content` through the stream, for the sake of its tally.
pub fn search(stream: &mut Stream, content: &[u8]) {
    fn descend(stream: &mut Stream, content: &[u8], budget: &mut Budget, depth: usize) {
        stream.finish_with(content);
        let format = Format::of(content).filter(|_| depth < DEPTH);
        let members = format.and_then(|format| format.unpack(content, budget).ok());
        for member in members.into_iter().flatten() {
            descend(
                stream,
                &member.content.unwrap_or_default(),
                budget,
                depth + 1,
            );
        }
    }
    descend(stream, content, &mut Budget(UNPACKED_MIB << 20), 0);
}

struct Inspection<'a> {
    stream: &'a mut Stream,
    budget: Budget,
    withheld: Vec<(String, String)>,
}

impl Inspection<'_> {
    /// The redacted content, or the reason to withhold it.
    fn file(&mut self, path: &str, content: &[u8], depth: usize) -> Result<Vec<u8>, String> {
        if let Some(reason) = forbidden(path) {
            return Err(reason.into());
        }
        match Format::of(content) {
            Some(_) if depth == DEPTH => Err(format!("archives nested more than {DEPTH} deep")),
            Some(format) => self.archive(format, path, content, depth + 1),
            None => match compression(content) {
                Some(kind) => Err(format!("compressed data ({kind}) that cannot be inspected")),
                None => Ok(self.stream.finish_with(content).0),
            },
        }
    }

    fn archive(
        &mut self,
        format: Format,
        path: &str,
        content: &[u8],
        depth: usize,
    ) -> Result<Vec<u8>, String> {
        let members = format.unpack(content, &mut self.budget);
        if self.budget.is_spent() {
            return Err(format!(
                "an archive that unpacks to more than {UNPACKED_MIB} MiB"
            ));
        }
        let members =
            members.map_err(|error| format!("an archive that cannot be read: {error}"))?;
        let mut kept = Vec::new();
        let mut names = HashSet::new();
        for member in members {
            let inner = match format {
                Format::Gzip => path.strip_suffix(".gz").unwrap_or(path).to_owned(),
                _ => format!("{path}/{}", member.name),
            };
            let content = (member.content)
                .map_err(|error| format!("a member that cannot be read: {error}"))
                .and_then(|content| self.file(&inner, &content, depth));
            match content {
                Err(reason) if format == Format::Gzip => return Err(reason),
                Err(reason) => self.withheld.push((inner, reason)),
                Ok(content) => {
                    let mut name = self.stream.finish_text(&member.name).0;
                    // Two names can have the same mask.
                    while !names.insert(name.clone()) {
                        name = format!("{name}~{}", names.len());
                    }
                    let content = Ok(content);
                    kept.push(Member {
                        name,
                        content,
                        ..member
                    });
                }
            }
        }
        (format.pack(kept)).map_err(|error| format!("an archive that cannot be rewritten: {error}"))
    }
}

fn forbidden(path: &str) -> Option<&'static str> {
    let path = format!("/{}", path.to_ascii_lowercase().replace('\\', "/"));
    let name = path.rsplit('/').next().unwrap_or_default();
    let ends_with = |end: &&str| {
        path.strip_suffix(end)
            .is_some_and(|rest| rest.ends_with('/'))
    };
    let is_settings = (name.strip_prefix(".env."))
        .is_some_and(|kind| !matches!(kind, "example" | "sample" | "template"));
    if path.split('/').any(|part| part == ".git") {
        Some("part of a .git folder, which can hold credentials")
    } else if CREDENTIAL_FILES.iter().any(ends_with)
        || KEY_STORES.iter().any(|end| name.ends_with(end))
        || is_settings
    {
        Some("a credential file")
    } else {
        None
    }
}

/// The name of a compression that pretag does not undo.
fn compression(content: &[u8]) -> Option<&'static str> {
    Some(match content {
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => "xz",
        [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, 0x41 | 0x72, ..] => "bzip2",
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => "zstd",
        [0x04, 0x22, 0x4d, 0x18, ..] | [0x02, 0x21, 0x4c, 0x18, ..] => "lz4",
        [b'7', b'z', 0xbc, 0xaf, ..] => "7z",
        [b'R', b'a', b'r', b'!', 0x1a, ..] => "rar",
        [b'L', b'Z', b'I', b'P', 0 | 1, ..] => "lzip",
        [0x89, b'L', b'Z', b'O', ..] => "lzo",
        [0x5d, 0, 0, ..] => "lzma",
        [0x1f, 0x9d | 0xa0 | 0x8b, ..] => "compress",
        [0xff, 6, 0, 0, b's', b'N', ..] => "snappy",
        [b'M', b'S', b'C', b'F', 0, ..] => "cab",
        [b'P', b'A', b'C', b'K', 0, 0, 0, ..] => "git pack",
        [b'P', b'A', b'R', b'1', 0x15, ..] => "parquet",
        [0xed, 0xab, 0xee, 0xdb, ..] => "rpm",
        [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..] if str::from_utf8(content).is_err() => "zlib",
        _ if content.starts_with(b"!<arch>\ndebian-binary") => "deb",
        _ if content.starts_with(b"%PDF-") && contains(content, b"/FlateDecode") => "PDF",
        // A self-extracting archive, or a zip behind a launcher script.
        _ if contains(content, b"PK\x03\x04") && contains(content, b"PK\x05\x06") => "embedded zip",
        _ => return None,
    })
}

fn contains(content: &[u8], part: &[u8]) -> bool {
    memmem::find(content, part).is_some()
}
