//! Reads a file of any size through one small buffer, and skims protocol buffers in it without copying their content.

use std::ops::Range;

use super::source::Source;
use crate::base::file_error::FileError;

/// A tag and a number, at their longest.
const MAX_FIELD_HEADER: u64 = 20;

pub struct Window<'a> {
    source: &'a dyn Source,
    size: u64,
    /// How much is read at a time.
    step: u64,
    start: u64,
    buffer: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    Unreadable(FileError),
    Malformed,
}

/// What a message's definition says of a field. Go refuses a field of the wrong kind, and skips one that it does not know.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Number,
    Bytes,
}

/// A field that is absent is zero, or empty.
#[derive(Clone, Debug, Default)]
pub struct Field {
    pub number: u64,
    /// Where its content lies in the file.
    pub bytes: Range<u64>,
}

impl<'a> Window<'a> {
    pub fn new(source: &'a dyn Source, step: u64) -> Result<Self, FileError> {
        Ok(Self {
            source,
            size: source.size()?,
            step,
            start: 0,
            buffer: Vec::new(),
        })
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// The caller keeps the range small.
    pub fn bytes(&mut self, range: Range<u64>) -> Result<&[u8], Error> {
        if range.start > range.end || range.end > self.size {
            return Err(Error::Malformed);
        }
        if range.start < self.start || range.end > self.start + self.buffer.len() as u64 {
            let end = range.end.max(range.start + self.step).min(self.size);
            self.start = range.start;
            self.buffer.resize((end - range.start) as usize, 0);
            if let Err(error) = self.source.read_at(self.start, &mut self.buffer) {
                self.buffer.clear();
                return Err(error.into());
            }
        }
        Ok(&self.buffer[(range.start - self.start) as usize..(range.end - self.start) as usize])
    }

    /// The first `limit` bytes of a range.
    pub fn head(&mut self, range: &Range<u64>, limit: u64) -> Result<&[u8], Error> {
        self.bytes(range.start..range.end.min(range.start + limit))
    }

    /// Continues a CRC-32C over a range of any length.
    pub fn crc(&mut self, mut crc: u32, mut range: Range<u64>) -> Result<u32, Error> {
        while !range.is_empty() {
            let piece = self.head(&range, self.step)?;
            crc = crc32c::crc32c_append(crc, piece);
            range.start += piece.len() as u64;
        }
        Ok(crc)
    }

    /// The fields 1 to `N` of the message in a range.
    pub fn message<const N: usize>(
        &mut self,
        mut range: Range<u64>,
        kinds: [Kind; N],
    ) -> Result<[Field; N], Error> {
        let mut fields = std::array::from_fn(|_| Field::default());
        while !range.is_empty() {
            let (tag, kind, field) = self.next_field(&mut range)?;
            match kinds.get(tag - 1) {
                Some(expected) if Some(*expected) == kind => fields[tag - 1] = field,
                Some(_) => return Err(Error::Malformed),
                None => {}
            }
        }
        Ok(fields)
    }

    /// Takes a field off the front of a range. Its tag is at least 1. Those of a fixed width have no kind here.
    pub fn next_field(
        &mut self,
        range: &mut Range<u64>,
    ) -> Result<(usize, Option<Kind>, Field), Error> {
        let mut header = self.head(range, MAX_FIELD_HEADER)?;
        let available = header.len();
        let key = varint(&mut header)?;
        let (kind, number, length) = match key & 7 {
            0 => (Some(Kind::Number), varint(&mut header)?, 0),
            1 => (None, 0, 8),
            2 => (Some(Kind::Bytes), 0, varint(&mut header)?),
            5 => (None, 0, 4),
            _ => return Err(Error::Malformed),
        };
        let start = range.start + (available - header.len()) as u64;
        let tag = (key >> 3) as i32;
        if tag <= 0 || length > range.end - start {
            return Err(Error::Malformed);
        }
        range.start = start + length;
        let bytes = start..range.start;
        Ok((tag as usize, kind, Field { number, bytes }))
    }
}

fn varint(bytes: &mut &[u8]) -> Result<u64, Error> {
    let mut number = 0;
    let mut shift = 0;
    while let [byte, rest @ ..] = *bytes
        && shift < 64
    {
        *bytes = rest;
        number |= u64::from(byte & 0x7f) << shift;
        if *byte < 0x80 {
            return Ok(number);
        }
        shift += 7;
    }
    Err(Error::Malformed)
}

impl From<FileError> for Error {
    fn from(error: FileError) -> Self {
        Self::Unreadable(error)
    }
}
