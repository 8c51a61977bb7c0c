//! As much of a program's header as tells whether the kernel would run it.

/// The program headers follow the file's header at once, so they are within this.
pub const HEAD_SIZE: u64 = 4096;

#[derive(Debug, PartialEq)]
pub struct Header {
    pub machine: u16,
    /// The file must be this long to hold all its segments.
    pub length: u64,
}

const I386: u16 = 3;
const ARM: u16 = 40;
const AMD64: u16 = 62;
const ARM64: u16 = 183;

/// None if it is no ELF file.
pub fn header(head: &[u8]) -> Option<Header> {
    let [0x7f, b'E', b'L', b'F', class, order, ..] = *head else {
        return None;
    };
    let number = |at: usize, size: usize| {
        let mut bytes = head.get(at..at.checked_add(size)?)?.to_vec();
        if order == 1 {
            bytes.reverse();
        }
        let add = |sum: u64, byte: &u8| sum << 8 | u64::from(*byte);
        Some(bytes.iter().fold(0, add))
    };
    let machine = number(18, 2)? as u16;
    let is_64_bit = class == 2;
    if !is_64_bit {
        return Some(Header { machine, length: 0 });
    }
    let (table, entry_size, entries) = (number(32, 8)?, number(54, 2)?, number(56, 2)?);
    let end_of_segment = |index: u64| {
        let entry = usize::try_from(table.checked_add(index * entry_size)?).ok()?;
        let offset = number(entry.checked_add(8)?, 8)?;
        Some(offset.saturating_add(number(entry + 32, 8)?))
    };
    let length = (0..entries).map_while(end_of_segment).max().unwrap_or(0);
    Some(Header { machine, length })
}

pub fn runs_on(program: u16, host: u16) -> bool {
    program == host || matches!((program, host), (I386, AMD64) | (ARM, ARM64))
}

/// As etcd's downloads are named.
pub fn architecture(machine: u16) -> String {
    match machine {
        I386 => "386".into(),
        21 => "ppc64le".into(),
        22 => "s390x".into(),
        ARM => "arm".into(),
        AMD64 => "amd64".into(),
        ARM64 => "arm64".into(),
        243 => "riscv64".into(),
        other => format!("machine type {other}"),
    }
}
