//! A backup, as `etcdctl snapshot save` writes it: a database, and then its SHA-256.

use std::fmt;

use aws_lc_rs::digest::{Context, SHA256};
use serde::{Deserialize, Serialize};

use super::bolt::{self, Database, Meta};
use super::keyspace::{MAX_CANDIDATES, Table};
use super::revisions::{self, Revision, Visitor};
use super::source::Source;
use super::{backend, tree, zip};
use crate::base::file_error::FileError;

const HASH_SIZE: u64 = 32;
/// A database is a whole number of these, so the remainder shows whether a hash follows.
const SECTOR: u64 = 512;
const STEP: u64 = 256 << 10;
const GZIP: &[u8] = b"\x1f\x8b";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub has_checksum: bool,
    pub revision: u64,
    /// The live ones.
    pub keys: u64,
    pub free_bytes: u64,
}

/// It prints as the rest of a sentence that begins with the file's path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Error {
    /// That says nothing about the snapshot.
    Unreadable(FileError),
    Empty,
    Gzip,
    NotEtcd,
    CutShort {
        size: u64,
        expected: u64,
    },
    OddSize {
        size: u64,
    },
    WrongChecksum,
    Database(bolt::Error),
    Zip(zip::Error),
}

/// Whether a file begins as a snapshot does, plain or zipped.
pub fn is_like_one(file: &dyn Source) -> bool {
    begins_with(file, zip::MAGIC) || Meta::newest(file).is_ok()
}

/// The table is made only if it is wanted.
pub fn examine(file: &dyn Source, wants_table: bool) -> Result<(Summary, Option<Table>), Error> {
    if !begins_with(file, zip::MAGIC) {
        return Image {
            source: file,
            zip_crc: None,
        }
        .examine(wants_table);
    }
    let entry = zip::Entry::open(file)?;
    let outcome = Image {
        source: &entry,
        zip_crc: Some(entry.crc()),
    }
    .examine(wants_table);
    if entry.is_malformed() {
        return Err(zip::Error::Malformed.into());
    }
    outcome
}

/// The snapshot itself.
struct Image<'a> {
    source: &'a dyn Source,
    /// What its archive says, if it is in one.
    zip_crc: Option<u32>,
}

impl Image<'_> {
    fn examine(&self, wants_table: bool) -> Result<(Summary, Option<Table>), Error> {
        let has_checksum = self.check_size()?;
        self.check_sums(has_checksum)?;
        if !Database::open(self.source)?.has("key")? {
            return Err(Error::NotEtcd);
        }
        let header = backend::header(self.source)?;
        let mut count = Count {
            compacted: header.compacted,
            ..Count::default()
        };
        let mut free_bytes = 0;
        let mut read = |visit: Visitor| {
            count = Count {
                compacted: header.compacted,
                ..Count::default()
            };
            free_bytes = self.read(&mut |revision| {
                count.add(revision);
                visit(revision);
            })?;
            Ok::<_, bolt::Error>(())
        };
        // Halfway through a compaction, only a comparison of the keys shows which rows are live.
        let table = if wants_table || header.compacting > header.compacted {
            Some(Table::of_revisions(MAX_CANDIDATES, read)?)
        } else {
            read(&mut |_| ())?;
            None
        };
        let summary = Summary {
            has_checksum,
            revision: count
                .revision
                .max(header.compacted)
                .max(header.compacting)
                .max(1),
            keys: table.as_ref().map_or(
                count.created.saturating_sub(count.deleted),
                Table::live_keys,
            ),
            free_bytes,
        };
        Ok((summary, table))
    }

    /// Whether the size is that of a database with a hash after it.
    fn check_size(&self) -> Result<bool, Error> {
        let size = self.source.size()?;
        let meta = match Meta::newest(self.source) {
            Err(bolt::Error::NoMeta) if size == 0 => return Err(Error::Empty),
            Err(bolt::Error::NoMeta) if begins_with(self.source, GZIP) => return Err(Error::Gzip),
            meta => meta?,
        };
        let expected = meta.pages.saturating_mul(meta.page_size.into());
        if size < expected {
            return Err(Error::CutShort { size, expected });
        }
        match size % SECTOR {
            0 => Ok(false),
            HASH_SIZE => Ok(true),
            _ => Err(Error::OddSize { size }),
        }
    }

    fn check_sums(&self, has_checksum: bool) -> Result<(), Error> {
        let end = self.source.size()? / SECTOR * SECTOR;
        let (mut hash, mut crc) = (Context::new(&SHA256), crc32fast::Hasher::new());
        let mut buffer = vec![0; STEP as usize];
        for start in (0..end).step_by(STEP as usize) {
            let piece = &mut buffer[..STEP.min(end - start) as usize];
            self.source.read_at(start, piece)?;
            hash.update(piece);
            if self.zip_crc.is_some() {
                crc.update(piece);
            }
        }
        if has_checksum {
            let stored = &mut buffer[..HASH_SIZE as usize];
            self.source.read_at(end, stored)?;
            crc.update(stored);
            if hash.finish().as_ref() != stored {
                return Err(Error::WrongChecksum);
            }
        }
        if self.zip_crc.is_some_and(|stored| stored != crc.finalize()) {
            return Err(zip::Error::Malformed.into());
        }
        Ok(())
    }

    /// Checks the pages, and gives the bytes in those that are free.
    fn read(&self, visit: Visitor) -> Result<u64, bolt::Error> {
        if self.zip_crc.is_none() {
            return tree::read_all(self.source, visit).map(Option::unwrap_or_default);
        }
        let outside_others = tree::check_all_but_keys(self.source)?;
        let in_keys = revisions::in_file_order(self.source, visit)?;
        Ok(outside_others.saturating_sub(in_keys))
    }
}

/// Counts the live keys without remembering any. A compaction leaves one row of each key that was live then.
#[derive(Default)]
struct Count {
    compacted: u64,
    revision: u64,
    created: u64,
    deleted: u64,
}

impl Count {
    fn add(&mut self, row: &Revision) {
        self.revision = self.revision.max(row.main);
        let is_left_over = row.main <= self.compacted;
        if row.is_deletion {
            self.deleted += u64::from(!is_left_over);
        } else {
            self.created += u64::from(is_left_over || row.version == 1);
        }
    }
}

fn begins_with(source: &dyn Source, magic: &[u8]) -> bool {
    let mut head = vec![0; magic.len()];
    source.read_at(0, &mut head).is_ok() && head == magic
}

impl From<FileError> for Error {
    fn from(error: FileError) -> Self {
        Self::Unreadable(error)
    }
}

impl From<bolt::Error> for Error {
    fn from(error: bolt::Error) -> Self {
        match error {
            bolt::Error::Unreadable(why) => Self::Unreadable(why),
            bolt::Error::TooLarge => Self::Unreadable(FileError::PastLimit(error.to_string())),
            _ => Self::Database(error),
        }
    }
}

impl From<zip::Error> for Error {
    fn from(error: zip::Error) -> Self {
        match error {
            zip::Error::Unreadable(why) => Self::Unreadable(why),
            _ => Self::Zip(error),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable(error) => error.fmt(f),
            Self::Empty => write!(f, "is empty"),
            Self::Gzip => write!(
                f,
                "is compressed with gzip, and has to be unpacked before a restore"
            ),
            Self::NotEtcd => write!(f, "is a database, but not one of etcd"),
            Self::CutShort { size, expected } => write!(
                f,
                "is cut short: it has {size} of at least {expected} bytes"
            ),
            Self::OddSize { size } => write!(
                f,
                "has {size} bytes, so its checksum is cut short or something follows it"
            ),
            Self::WrongChecksum => write!(f, "does not match its checksum"),
            Self::Database(error) => error.fmt(f),
            Self::Zip(error) => error.fmt(f),
        }
    }
}
