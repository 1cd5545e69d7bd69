//! Decides what may be published of a collected file. What cannot be inspected is withheld.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use memchr::memmem;

use super::archive::{Budget, Format, Member};
use super::decode::{self, COST_OF_A_STREAM};
use super::findings::Tally;
use super::redacted::Redacted;
use super::rules::Rules;
use super::search::Author;
use super::stream::Stream;

/// How many archives and encodings may lie inside one another; a `.tar.gz` is two.
pub const DEPTH: usize = 6;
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

/// A collected file after inspection.
pub struct Inspected {
    /// What may be published; `None` when the whole file is withheld.
    pub content: Option<Redacted<Vec<u8>>>,
    /// The file itself or members of it (`outer.zip/inner.xz`), each with the reason.
    pub withheld: Vec<(String, String)>,
}

pub fn inspect(rules: &Arc<Rules>, path: &str, content: &[u8], tally: &mut Tally) -> Inspected {
    let mut inspection = Inspection {
        rules,
        stream: Stream::new(rules.clone(), Author::Other),
        budget: Budget(UNPACKED_MIB << 20),
        withheld: Vec::new(),
    };
    let content = match inspection.file(path, content, 0) {
        Ok(content) => Some(Redacted(content)),
        Err(reason) => {
            inspection.withheld = vec![(path.to_owned(), reason)];
            None
        }
    };
    let Inspection {
        mut stream,
        mut withheld,
        ..
    } = inspection;
    for (path, reason) in &mut withheld {
        *path = stream.redact_text(path).0;
        *reason = stream.redact_text(reason).0;
    }
    stream.add_to(tally);
    Inspected { content, withheld }
}

/// The first answer that `find` gives for a file, or for a member of it at any depth.
pub fn find_in_members<T>(content: &[u8], find: &mut impl FnMut(&[u8]) -> Option<T>) -> Option<T> {
    let mut budget = Budget(UNPACKED_MIB << 20);
    let mut files = vec![(Cow::Borrowed(content), 0)];
    while let Some((content, depth)) = files.pop() {
        if let Some(answer) = find(&content) {
            return Some(answer);
        }
        if depth < DEPTH
            && let Some(format) = Format::detect(&content)
            && let Ok(members) = format.unpack(&content, &mut budget)
        {
            let contents = members.into_iter().filter_map(|member| member.content.ok());
            files.extend(contents.map(|content| (Cow::Owned(content), depth + 1)));
        }
    }
    None
}

/// Each `Err` of its methods is the reason to withhold a file.
struct Inspection<'a> {
    rules: &'a Arc<Rules>,
    stream: Stream,
    budget: Budget,
    withheld: Vec<(String, String)>,
}

impl Inspection<'_> {
    /// The content that may be published.
    fn file(&mut self, path: &str, content: &[u8], depth: usize) -> Result<Vec<u8>, String> {
        if let Some(reason) = forbidden(path) {
            return Err(reason.into());
        }
        if let Some(format) = Format::detect(content) {
            return self.archive(format, path, content, depth);
        }
        if let Some(kind) = compression(content) {
            return Err(format!("compressed data ({kind}) that cannot be inspected"));
        }
        self.check_embedded(content, depth)?;
        if is_text(content) {
            return Ok(self.stream.redact(content).0);
        }
        match self.first_mask(content) {
            Some(name) => Err(format!(
                "a binary file that holds {name}, which a mask would corrupt"
            )),
            None => Ok(content.to_vec()),
        }
    }

    fn archive(
        &mut self,
        format: Format,
        path: &str,
        content: &[u8],
        depth: usize,
    ) -> Result<Vec<u8>, String> {
        let mut kept = Vec::new();
        let mut names = HashSet::new();
        for member in self.unpack(format, content, depth)? {
            let inner_path = match format {
                Format::Gzip => path.strip_suffix(".gz").unwrap_or(path).to_owned(),
                _ => format!("{path}/{}", member.name),
            };
            let content = match member.content {
                Ok(content) => self.file(&inner_path, &content, depth + 1),
                Err(error) => Err(format!("a member that cannot be read: {error}")),
            };
            match content {
                Err(reason) if format == Format::Gzip => return Err(reason),
                Err(reason) => self.withheld.push((inner_path, reason)),
                Ok(content) => {
                    let mut name = self.stream.redact_text(&member.name).0;
                    // Two names can have the same mask.
                    while !names.insert(name.clone()) {
                        name = format!("{name}~{}", names.len());
                    }
                    kept.push(Member {
                        name,
                        content: Ok(content),
                        ..member
                    });
                }
            }
        }
        format
            .pack(kept)
            .map_err(|error| format!("an archive that cannot be rewritten: {error}"))
    }

    fn unpack(
        &mut self,
        format: Format,
        content: &[u8],
        depth: usize,
    ) -> Result<Vec<Member>, String> {
        self.check_limits(depth + 1)?;
        let members = format.unpack(content, &mut self.budget);
        self.check_limits(depth + 1)?;
        members.map_err(|error| format!("an archive that cannot be read: {error}"))
    }

    fn check_limits(&self, depth: usize) -> Result<(), String> {
        if depth > DEPTH {
            Err(format!(
                "archives or encodings nested more than {DEPTH} deep"
            ))
        } else if self.budget.is_spent() {
            Err(format!("data that unpacks to more than {UNPACKED_MIB} MiB"))
        } else {
            Ok(())
        }
    }

    /// Checks the compressed data inside a file, also where it is escaped or encoded. Such data
    /// cannot be rewritten, so it must have nothing to mask.
    fn check_embedded(&mut self, content: &[u8], depth: usize) -> Result<(), String> {
        self.check_compressed(content, depth)?;
        let unescaped = decode::unescape(content);
        let mut text = content;
        if let Some(unescaped) = &unescaped
            && is_text(content)
        {
            text = &unescaped.bytes;
            self.check_compressed(text, depth)?;
        }
        let mut encodings = decode::numbers(text);
        encodings.push(decode::base64(text));
        for decoded in encodings {
            self.check_compressed(&decoded.bytes, depth + 1)?;
            // Noise has short strings too, but none that could hold an archive.
            let strings = decode::strings(&decoded.bytes).bytes;
            if strings
                .split(|byte| !byte.is_ascii_graphic())
                .any(|word| word.len() >= 48)
            {
                self.budget.spend(strings.len());
                self.check_limits(depth + 1)?;
                self.check_embedded(&strings, depth + 1)?;
            }
        }
        Ok(())
    }

    fn check_compressed(&mut self, bytes: &[u8], depth: usize) -> Result<(), String> {
        if let Some(kind) = embedded_compression(bytes) {
            return Err(format!("compressed data ({kind}) that cannot be inspected"));
        }
        for zip in zips(bytes) {
            for member in self.unpack(Format::Zip, zip, depth)? {
                let content = member
                    .content
                    .map_err(|error| format!("a member that cannot be read: {error}"))?;
                self.check_unpacked(&member.name, &content, depth + 1)?;
            }
        }
        let mut from = 0;
        while let Some(gzip) = decode::next_gzip(bytes, from, self.budget.0 as usize) {
            from = gzip.range.end;
            self.budget.spend(gzip.content.len() + COST_OF_A_STREAM);
            self.check_unpacked("", &gzip.content, depth + 1)?;
            if !gzip.is_complete {
                return Err("compressed data (gzip) that is damaged or cut off".into());
            }
        }
        from = 0;
        while let Some(zlib) = decode::next_zlib(bytes, from, self.budget.0 as usize) {
            from = zlib.range.end;
            self.budget.spend(zlib.content.len() + COST_OF_A_STREAM / 8);
            self.check_limits(0)?;
            // Two bytes of noise may start what unpacks to a little more noise.
            if zlib.is_complete || zlib.content.len() > 1024 {
                self.check_unpacked("", &zlib.content, depth + 1)?;
            }
        }
        Ok(())
    }

    fn check_unpacked(&mut self, name: &str, content: &[u8], depth: usize) -> Result<(), String> {
        self.check_limits(depth)?;
        if let Some(reason) = forbidden(name) {
            return Err(format!("compressed data inside it holds {reason}"));
        }
        if let Some(mask) = self.first_mask(content) {
            return Err(format!("compressed data inside it holds {mask}"));
        }
        self.check_embedded(content, depth)
    }

    /// The name of a mask that the content would get.
    fn first_mask(&self, content: &[u8]) -> Option<String> {
        let mut stream = Stream::new(self.rules.clone(), Author::Other);
        stream.redact(content);
        stream.tally().into_keys().next()
    }
}

/// Whether a mask can go into a file without breaking it. Text may be in any 8-bit encoding, or in UTF-16.
fn is_text(content: &[u8]) -> bool {
    let is_utf16 = matches!(content, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    let has_controls = content
        .iter()
        .any(|byte| matches!(byte, 1..=6 | 0x10..=0x19));
    let is_binary = content.contains(&0)
        || content.starts_with(b"%PDF-")
        || has_controls && str::from_utf8(content).is_err();
    is_utf16 || !is_binary
}

/// The zip archives among other bytes, each from a first member's header to the end of its directory.
fn zips(mut bytes: &[u8]) -> Vec<&[u8]> {
    const END_RECORD: usize = 22;
    let mut zips = Vec::new();
    while let Some(start) =
        memmem::find_iter(bytes, b"PK\x03\x04").find(|&start| is_zip_header(bytes, start))
    {
        let rest = &bytes[start..];
        let end = memmem::find(rest, b"PK\x05\x06")
            .map_or(rest.len(), |at| rest.len().min(at + END_RECORD));
        zips.push(&rest[..end]);
        bytes = &rest[end..];
    }
    zips
}

/// After the mark comes the version that the member needs, which is below 10.0.
fn is_zip_header(bytes: &[u8], start: usize) -> bool {
    matches!(bytes[start + 4..], [0..100, 0, ..])
}

fn forbidden(path: &str) -> Option<&'static str> {
    let path = format!("/{}", path.to_ascii_lowercase().replace('\\', "/"));
    let name = path.rsplit('/').next().unwrap_or_default();
    let is_settings = (name.strip_prefix(".env."))
        .is_some_and(|kind| !matches!(kind, "example" | "sample" | "template"));
    if path.split('/').any(|part| part == ".git") {
        Some("part of a .git folder, which can hold credentials")
    } else if CREDENTIAL_FILES.iter().any(|end| {
        path.strip_suffix(end)
            .is_some_and(|rest| rest.ends_with('/'))
    }) || KEY_STORES.iter().any(|end| name.ends_with(end))
        || is_settings
    {
        Some("a credential file")
    } else {
        None
    }
}

/// The name of a compression that pretag does not undo.
pub fn compression(content: &[u8]) -> Option<&'static str> {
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

/// The same for data that lies anywhere in a file, where only a long mark can be told from chance.
fn embedded_compression(bytes: &[u8]) -> Option<&'static str> {
    const MARKS: [(&str, &[u8]); 8] = [
        ("xz", b"\xfd7zXZ\0"),
        ("bzip2", b"1AY&SY"),
        ("zstd", b"\x28\xb5\x2f\xfd"),
        ("lz4", b"\x04\x22\x4d\x18"),
        ("7z", b"7z\xbc\xaf\x27\x1c"),
        ("PDF", b"/FlateDecode"),
        // Brotli has no mark, but a saved response names it.
        ("brotli", b"ncoding: br\r\n"),
        ("rar", b"Rar!\x1a\x07"),
    ];
    if str::from_utf8(bytes).is_ok() {
        return None;
    }
    MARKS
        .iter()
        .find(|(_, mark)| contains(bytes, mark))
        .map(|(kind, _)| *kind)
}

fn contains(content: &[u8], part: &[u8]) -> bool {
    memmem::find(content, part).is_some()
}
