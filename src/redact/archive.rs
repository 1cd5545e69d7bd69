//! Takes zip, gzip and tar apart, and puts them together again.

use std::io::{self, Cursor, Read, Write};

use flate2::read::MultiGzDecoder;
use flate2::{Compression, GzBuilder};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Zip,
    Gzip,
    Tar,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MemberKind {
    File,
    Folder,
    /// A link's content is its target.
    Link,
}

pub struct Member {
    /// Empty for the content of a gzip file.
    pub name: String,
    pub kind: MemberKind,
    pub mode: u32,
    /// An error for a member that cannot be read although its neighbours can.
    pub content: io::Result<Vec<u8>>,
}

/// How many more bytes may be unpacked. Each member costs some, so that empty ones end too.
pub struct Budget(pub u64);

impl Budget {
    const MEMBER: u64 = 4096;

    fn read(&mut self, reader: impl Read) -> io::Result<Vec<u8>> {
        let mut content = Vec::new();
        let outcome = reader.take(self.0).read_to_end(&mut content);
        self.0 = self.0.saturating_sub(content.len() as u64 + Self::MEMBER);
        outcome.map(|_| content)
    }

    pub fn spend(&mut self, bytes: usize) {
        self.0 = self.0.saturating_sub(bytes as u64);
    }

    pub fn is_spent(&self) -> bool {
        self.0 == 0
    }
}

impl Format {
    pub fn detect(content: &[u8]) -> Option<Self> {
        match content {
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Some(Self::Zip),
            [0x1f, 0x8b, 8, ..] => Some(Self::Gzip),
            _ if matches!(content.get(257..263), Some(b"ustar\0" | b"ustar ")) => Some(Self::Tar),
            _ => None,
        }
    }

    /// Stops early when the budget is spent.
    pub fn unpack(self, content: &[u8], budget: &mut Budget) -> io::Result<Vec<Member>> {
        match self {
            Self::Zip => unpack_zip(content, budget),
            Self::Tar => unpack_tar(content, budget),
            Self::Gzip => Ok(vec![Member {
                name: String::new(),
                kind: MemberKind::File,
                mode: 0,
                content: Ok(budget.read(MultiGzDecoder::new(content))?),
            }]),
        }
    }

    /// Writes names, modes and contents only: comments and extra fields could hide anything.
    pub fn pack(self, members: Vec<Member>) -> io::Result<Vec<u8>> {
        match self {
            Self::Zip => pack_zip(members),
            Self::Tar => pack_tar(members),
            Self::Gzip => {
                let mut encoder = GzBuilder::new().write(Vec::new(), Compression::new(2));
                for member in members {
                    encoder.write_all(&member.content?)?;
                }
                encoder.finish()
            }
        }
    }
}

fn unpack_zip(content: &[u8], budget: &mut Budget) -> io::Result<Vec<Member>> {
    let mut archive = ZipArchive::new(Cursor::new(content))?;
    let mut members = Vec::new();
    while members.len() < archive.len() && !budget.is_spent() {
        let entry = archive.by_index_raw(members.len())?;
        let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
        let mode = entry.unix_mode().unwrap_or(0o644);
        let kind = match (entry.is_dir(), entry.is_symlink()) {
            (true, _) => MemberKind::Folder,
            (_, true) => MemberKind::Link,
            _ => MemberKind::File,
        };
        drop(entry);
        let entry = archive.by_index(members.len()).map_err(io::Error::from);
        members.push(Member {
            name,
            kind,
            mode,
            content: entry.and_then(|entry| budget.read(entry)),
        });
    }
    Ok(members)
}

fn pack_zip(members: Vec<Member>) -> io::Result<Vec<u8>> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for member in members {
        let options = SimpleFileOptions::default().unix_permissions(member.mode);
        let content = member.content?;
        match member.kind {
            MemberKind::Folder => writer.add_directory(member.name, options)?,
            MemberKind::Link => {
                writer.add_symlink(member.name, String::from_utf8_lossy(&content), options)?
            }
            MemberKind::File => {
                writer.start_file(member.name, options.compression_level(Some(2)))?;
                writer.write_all(&content)?;
            }
        }
    }
    Ok(writer.finish()?.into_inner())
}

fn unpack_tar(content: &[u8], budget: &mut Budget) -> io::Result<Vec<Member>> {
    let mut archive = tar::Archive::new(content);
    // Archives that were joined end to end have blocks of zeros between them.
    archive.set_ignore_zeros(true);
    let mut members = Vec::new();
    for entry in archive.entries()? {
        let entry = entry?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let mode = entry.header().mode().unwrap_or(0o644);
        let (kind, content) = match entry.header().entry_type() {
            tar::EntryType::XGlobalHeader => continue,
            tar::EntryType::Directory => (MemberKind::Folder, budget.read(io::empty())?),
            tar::EntryType::Symlink | tar::EntryType::Link => (
                MemberKind::Link,
                budget.read(&*entry.link_name_bytes().unwrap_or_default())?,
            ),
            _ => (MemberKind::File, budget.read(entry)?),
        };
        members.push(Member {
            name,
            kind,
            mode,
            content: Ok(content),
        });
        if budget.is_spent() {
            break;
        }
    }
    Ok(members)
}

fn pack_tar(members: Vec<Member>) -> io::Result<Vec<u8>> {
    let mut builder = tar::Builder::new(Vec::new());
    for member in members {
        let content = member.content?;
        let name = member.name.trim_start_matches('/');
        let mut header = tar::Header::new_gnu();
        header.set_mode(member.mode & 0o777);
        header.set_size(0);
        match member.kind {
            MemberKind::Folder => {
                header.set_entry_type(tar::EntryType::Directory);
                builder.append_data(&mut header, name, io::empty())?;
            }
            MemberKind::Link => {
                header.set_entry_type(tar::EntryType::Symlink);
                builder.append_link(&mut header, name, &*String::from_utf8_lossy(&content))?;
            }
            MemberKind::File => {
                header.set_size(content.len() as u64);
                builder.append_data(&mut header, name, &content[..])?;
            }
        }
    }
    builder.into_inner()
}
