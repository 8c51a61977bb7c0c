//! The start of a write-ahead log file, which says whose log it is.

use prost::Message;

/// How much of a file [`head`] has use for.
pub const HEAD_SIZE: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Head {
    pub member_id: u64,
    pub cluster_id: u64,
    /// The log ends before its first entry: the member was set up, and never received anything.
    pub is_blank: bool,
}

/// Every file of the log begins with the checksum so far and the metadata.
pub fn head(mut bytes: &[u8]) -> Option<Head> {
    let seed = record(&mut bytes)
        .filter(|record| record.kind == CHECKSUM)?
        .crc;
    let metadata = record(&mut bytes).filter(|record| record.kind == METADATA)?;
    let Metadata {
        member_id,
        cluster_id,
    } = Metadata::decode(&metadata.data[..]).ok()?;
    let is_sound =
        crc32c(seed, &metadata.data) == metadata.crc && member_id != 0 && cluster_id != 0;
    is_sound.then(|| Head {
        member_id,
        cluster_id,
        is_blank: seed == 0 && is_blank(bytes),
    })
}

pub(crate) const METADATA: i64 = 1;
pub(crate) const STATE: i64 = 3;
pub(crate) const CHECKSUM: i64 = 4;
pub(crate) const SNAPSHOT: i64 = 5;

#[derive(Message)]
pub(crate) struct Record {
    #[prost(int64, tag = "1")]
    pub kind: i64,
    #[prost(uint32, tag = "2")]
    pub crc: u32,
    #[prost(bytes = "vec", tag = "3")]
    pub data: Vec<u8>,
}

#[derive(Message)]
pub(crate) struct Metadata {
    #[prost(uint64, tag = "1")]
    pub member_id: u64,
    #[prost(uint64, tag = "2")]
    pub cluster_id: u64,
}

/// A new log has one empty snapshot, then perhaps some terms and votes, then the zeros that it was allocated with.
fn is_blank(mut bytes: &[u8]) -> bool {
    let mut expected = SNAPSHOT;
    while !bytes.starts_with(&[0; 8]) {
        if record(&mut bytes).is_none_or(|record| record.kind != expected) {
            return false;
        }
        expected = STATE;
    }
    true
}

/// A frame is a length, whose top byte counts the padding, then a record, then that padding.
fn record(bytes: &mut &[u8]) -> Option<Record> {
    let (frame, rest) = bytes.split_first_chunk::<8>()?;
    let length = usize::try_from(u64::from_le_bytes(*frame) & (u64::MAX >> 8)).ok()?;
    let padding = if frame[7] & 0x80 == 0 {
        0
    } else {
        frame[7] & 7
    };
    let (record, rest) = rest.split_at_checked(length)?;
    *bytes = rest.get(padding.into()..)?;
    Record::decode(record).ok()
}

pub(crate) fn crc32c(seed: u32, bytes: &[u8]) -> u32 {
    let shift = |crc: u32, _| (crc >> 1) ^ ((crc & 1) * 0x82f6_3b78);
    !bytes.iter().fold(!seed, |crc, byte| {
        (0..8).fold(crc ^ u32::from(*byte), shift)
    })
}
