//! etcd's files, taken apart and put together again without the module's own readers.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use prost::Message;

pub const PAGE: usize = 4096;
const METADATA: i64 = 1;
const ENTRY: i64 = 2;
const STATE: i64 = 3;
const CHECKSUM: i64 = 4;

/// The files under `member`, by their paths from there.
#[derive(Clone, PartialEq)]
pub struct DataFiles(pub BTreeMap<String, Vec<u8>>);

#[derive(Clone, Message)]
struct Record {
    #[prost(int64, tag = "1")]
    kind: i64,
    #[prost(uint32, tag = "2")]
    crc: u32,
    #[prost(bytes = "vec", tag = "3")]
    data: Vec<u8>,
}

#[derive(Message)]
struct Entry {
    #[prost(uint64, tag = "3")]
    index: u64,
}

impl DataFiles {
    pub fn read(member: &Path) -> Self {
        let mut files = BTreeMap::new();
        for directory in ["wal", "snap"] {
            for entry in fs::read_dir(member.join(directory)).unwrap().flatten() {
                let name = format!("{directory}/{}", entry.file_name().display());
                if !name.ends_with(".tmp") {
                    files.insert(name, fs::read(entry.path()).unwrap());
                }
            }
        }
        Self(files)
    }

    pub fn write(&self, member: &Path) {
        for directory in ["wal", "snap"] {
            fs::remove_dir_all(member.join(directory)).unwrap();
            fs::create_dir(member.join(directory)).unwrap();
        }
        for (name, bytes) in &self.0 {
            fs::write(member.join(name), bytes).unwrap();
        }
    }

    pub fn ending_in(&self, end: &str) -> Vec<String> {
        self.0
            .keys()
            .filter(|name| name.ends_with(end))
            .cloned()
            .collect()
    }

    /// Cuts a log of one file into several, as etcd does at 64 MB.
    pub fn cut_log(&mut self, entries_in_a_file: u64) {
        let first = self.ending_in(".wal").remove(0);
        let records = records(&self.0.remove(&first).unwrap());
        let (mut name, mut file, mut crc) = (first, Vec::new(), 0);
        let mut head = BTreeMap::new();
        for record in records {
            let index = match record.kind {
                ENTRY => Entry::decode(&record.data[..]).unwrap().index,
                _ => 1,
            };
            if index % entries_in_a_file == 0 {
                self.0.insert(name, std::mem::take(&mut file));
                name = format!("wal/{:016x}-{index:016x}.wal", index / entries_in_a_file);
                for kind in [CHECKSUM, METADATA, STATE] {
                    append(&mut file, &mut crc, &head[&kind]);
                }
            }
            append(&mut file, &mut crc, &record);
            head.insert(record.kind, record);
        }
        file.extend([0; PAGE]);
        self.0.insert(name, file);
    }
}

fn records(mut log: &[u8]) -> Vec<Record> {
    let mut records = Vec::new();
    while let Some((header, rest)) = log.split_first_chunk::<8>()
        && *header != [0; 8]
    {
        let length = (u64::from_le_bytes(*header) << 8 >> 8) as usize;
        records.push(Record::decode(&rest[..length]).unwrap());
        log = &rest[length.next_multiple_of(8)..];
    }
    records
}

fn append(file: &mut Vec<u8>, crc: &mut u32, record: &Record) {
    *crc = crc32c::crc32c_append(*crc, &record.data);
    let mut bytes = Record {
        crc: *crc,
        ..record.clone()
    }
    .encode_to_vec();
    let mut header = (bytes.len() as u64).to_le_bytes();
    let padding = bytes.len().next_multiple_of(8) - bytes.len();
    if padding > 0 {
        header[7] = 0x80 | padding as u8;
    }
    bytes.resize(bytes.len() + padding, 0);
    file.extend(header.into_iter().chain(bytes));
}

/// Harms a file as disks and people do, and says how.
pub fn spoil(file: &mut Vec<u8>, random: &mut fastrand::Rng) -> String {
    let used = file.iter().rposition(|byte| *byte != 0).unwrap() + 1;
    let at = random.usize(..used);
    let block = |size: usize| at / size * size..(at / size * size + size).min(file.len());
    let (sector, page) = (block(512), block(PAGE));
    match random.u8(..6) {
        0 => {
            file[at] ^= 1 << random.u8(..8);
            format!("a bit flipped at {at}")
        }
        1 => {
            file[sector].fill(0);
            format!("the sector at {at} zeroed")
        }
        2 => {
            file[page].fill(0);
            format!("the page at {at} zeroed")
        }
        3 => {
            random.fill(&mut file[page]);
            format!("the page at {at} overwritten")
        }
        4 => {
            file[sector.start..].fill(0);
            format!("zeroed from the sector at {at}")
        }
        _ => {
            file.truncate(at);
            format!("cut at {at}")
        }
    }
}
