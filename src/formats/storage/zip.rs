//! The one file in a zip archive, as k3s and RKE2 save a snapshot. It is inflated as it is read, and never stored.

use std::cell::RefCell;
use std::fmt;
use std::ops::Range;

use miniz_oxide::inflate::stream::{InflateState, inflate};
use miniz_oxide::{DataFormat, MZFlush, MZStatus};
use serde::{Deserialize, Serialize};

use super::source::Source;
use super::window::{self, Window};
use crate::base::file_error::FileError;

pub const MAGIC: &[u8] = b"PK\x03\x04";
const END: &[u8] = b"PK\x05\x06";
const END_64: &[u8] = b"PK\x06\x06";
const LOCATOR_64: &[u8] = b"PK\x06\x07";
const LISTED: &[u8] = b"PK\x01\x02";
/// The end record, with the longest comment.
const MAX_END: u64 = 22 + 65_535;
const MAX_ENTRIES: usize = 1000;
/// A field of 32 bits that stands for one of 64 elsewhere.
const ELSEWHERE: u64 = 0xffff_ffff;
const STEP: usize = 128 << 10;
/// Each takes 43 kB.
const MAX_CHECKPOINTS: u64 = 64;

/// It prints as the rest of a sentence that begins with the file's path.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Error {
    Unreadable(FileError),
    NoDirectory,
    Malformed,
    Unsupported,
}

pub struct Entry<'a> {
    archive: &'a dyn Source,
    listing: Listing,
    packed: Range<u64>,
    reader: RefCell<Reader>,
}

#[derive(Default)]
struct Listing {
    is_deflated: bool,
    crc: u32,
    packed_size: u64,
    size: u64,
    header: u64,
}

/// Deflate can only be read forwards. Going back means starting again from a checkpoint.
struct Reader {
    cursor: Cursor,
    /// What was inflated last. It ends at the cursor.
    recent: Vec<u8>,
    checkpoints: Vec<Cursor>,
    is_malformed: bool,
}

#[derive(Clone)]
struct Cursor {
    state: Box<InflateState>,
    input: u64,
    output: u64,
}

impl<'a> Entry<'a> {
    /// The largest file in the archive.
    pub fn open(archive: &'a dyn Source) -> Result<Self, Error> {
        let mut window = Window::new(archive, 4096).map_err(Error::Unreadable)?;
        let listing = largest(&mut window)?;
        let header = record(&mut window, listing.header, 30, MAGIC)?;
        let start = listing.header + 30 + number(header, 26..28) + number(header, 28..30);
        let packed = start..start.saturating_add(listing.packed_size);
        if packed.end > window.size() || !listing.is_deflated && listing.size != listing.packed_size
        {
            return Err(Error::Malformed);
        }
        let cursor = Cursor {
            state: InflateState::new_boxed(DataFormat::Raw),
            input: start,
            output: 0,
        };
        let reader = Reader {
            checkpoints: vec![cursor.clone()],
            cursor,
            recent: Vec::new(),
            is_malformed: false,
        };
        Ok(Self {
            archive,
            listing,
            packed,
            reader: reader.into(),
        })
    }

    pub fn crc(&self) -> u32 {
        self.listing.crc
    }

    /// Whether a read has failed because of what the archive holds.
    pub fn is_malformed(&self) -> bool {
        self.reader.borrow().is_malformed
    }

    fn advance(&self, reader: &mut Reader) -> Result<(), FileError> {
        let cursor = &mut reader.cursor;
        let mut input = vec![0; (self.packed.end - cursor.input).min(STEP as u64 / 4) as usize];
        self.archive.read_at(cursor.input, &mut input)?;
        if reader.recent.len() > 8 * STEP {
            reader.recent.drain(..reader.recent.len() - STEP);
        }
        let mut output = vec![0; STEP];
        let result = inflate(&mut cursor.state, &input, &mut output, MZFlush::None);
        reader
            .recent
            .extend_from_slice(&output[..result.bytes_written]);
        cursor.input += result.bytes_consumed as u64;
        cursor.output += result.bytes_written as u64;
        let is_stuck = result.bytes_consumed + result.bytes_written == 0;
        if is_stuck
            || !matches!(result.status, Ok(MZStatus::Ok | MZStatus::StreamEnd))
            || cursor.output > self.listing.size
        {
            reader.is_malformed = true;
            return Err(FileError::Unusable(Error::Malformed.to_string()));
        }
        let spacing = (self.listing.size / MAX_CHECKPOINTS).max(8 * STEP as u64);
        if cursor.output / spacing >= reader.checkpoints.len() as u64 {
            reader.checkpoints.push(cursor.clone());
        }
        Ok(())
    }
}

impl Source for Entry<'_> {
    fn size(&self) -> Result<u64, FileError> {
        Ok(self.listing.size)
    }

    fn read_at(&self, mut offset: u64, mut buffer: &mut [u8]) -> Result<(), FileError> {
        if offset.saturating_add(buffer.len() as u64) > self.listing.size {
            return Err(FileError::Unusable("ends too soon".into()));
        }
        if !self.listing.is_deflated {
            return self.archive.read_at(self.packed.start + offset, buffer);
        }
        let reader = &mut *self.reader.borrow_mut();
        let is_behind = offset < reader.cursor.output - reader.recent.len() as u64;
        if let Some(nearest) = reader
            .checkpoints
            .iter()
            .rfind(|checkpoint| checkpoint.output <= offset)
            && (is_behind || nearest.output > reader.cursor.output)
        {
            reader.cursor = nearest.clone();
            reader.recent.clear();
        }
        while !buffer.is_empty() {
            if offset >= reader.cursor.output {
                self.advance(reader)?;
                continue;
            }
            let ready =
                &reader.recent[reader.recent.len() - (reader.cursor.output - offset) as usize..];
            let (filled, rest) = buffer.split_at_mut(ready.len().min(buffer.len()));
            filled.copy_from_slice(&ready[..filled.len()]);
            offset += filled.len() as u64;
            buffer = rest;
        }
        Ok(())
    }
}

/// Go writes an entry's sizes only after it, so they come from the directory at the archive's end.
fn largest(window: &mut Window) -> Result<Listing, Error> {
    let mut at = directory(window)?;
    let mut largest = Listing::default();
    for _ in 0..MAX_ENTRIES {
        let Ok(fixed) = record(window, at, 46, LISTED) else {
            break;
        };
        let (is_encrypted, method) = (number(fixed, 8..10) & 1 == 1, number(fixed, 10..12));
        if is_encrypted || ![0, 8].contains(&method) {
            return Err(Error::Unsupported);
        }
        let mut listing = Listing {
            is_deflated: method == 8,
            crc: number(fixed, 16..20) as u32,
            packed_size: number(fixed, 20..24),
            size: number(fixed, 24..28),
            header: number(fixed, 42..46),
        };
        let extra = at + 46 + number(fixed, 28..30);
        let comment = extra + number(fixed, 30..32);
        at = comment + number(fixed, 32..34);
        listing.widen(window.bytes(extra..comment)?);
        if listing.size >= largest.size {
            largest = listing;
        }
    }
    Ok(largest)
}

fn directory(window: &mut Window) -> Result<u64, Error> {
    let start = window.size().saturating_sub(MAX_END);
    let tail = window.bytes(start..window.size())?;
    let end = tail
        .windows(22)
        .rposition(|record| record.starts_with(END))
        .ok_or(Error::NoDirectory)?;
    let mut directory = number(&tail[end..], 16..20);
    if let Ok(locator) = record(
        window,
        (start + end as u64).saturating_sub(20),
        20,
        LOCATOR_64,
    ) {
        let end_64 = number(locator, 8..16);
        directory = number(record(window, end_64, 56, END_64)?, 48..56);
    }
    record(window, directory, 46, LISTED)?;
    Ok(directory)
}

impl Listing {
    /// Above 4 GiB the numbers are in an extra field, in this order.
    fn widen(&mut self, mut extra: &[u8]) {
        while extra.len() >= 4
            && let Some((content, rest)) = extra[4..].split_at_checked(number(extra, 2..4) as usize)
        {
            if number(extra, 0..2) == 1 {
                let fields = [&mut self.size, &mut self.packed_size, &mut self.header];
                for (field, wide) in fields
                    .into_iter()
                    .filter(|field| **field == ELSEWHERE)
                    .zip(content.chunks_exact(8))
                {
                    *field = number(wide, 0..8);
                }
            }
            extra = rest;
        }
    }
}

fn record<'w>(
    window: &'w mut Window,
    at: u64,
    size: u64,
    signature: &[u8],
) -> Result<&'w [u8], Error> {
    let bytes = window.bytes(at..at.saturating_add(size))?;
    if bytes.starts_with(signature) {
        Ok(bytes)
    } else {
        Err(Error::Malformed)
    }
}

fn number(bytes: &[u8], place: Range<usize>) -> u64 {
    bytes[place]
        .iter()
        .rfold(0, |number, byte| number << 8 | u64::from(*byte))
}

impl From<window::Error> for Error {
    fn from(error: window::Error) -> Self {
        match error {
            window::Error::Unreadable(why) => Self::Unreadable(why),
            window::Error::Malformed => Self::Malformed,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreadable(error) => error.fmt(f),
            Self::NoDirectory => write!(f, "is a zip archive that is cut short"),
            Self::Malformed => write!(f, "is a zip archive that cannot be unpacked"),
            Self::Unsupported => write!(
                f,
                "is a zip archive that is encrypted, or packed by another method than deflate"
            ),
        }
    }
}
