//! A large database, made in seconds: a real one, whose keys are replaced by a tree that is written here.

use std::fs::{File, OpenOptions};
use std::io::{BufWriter, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use aws_lc_rs::digest::{Context, SHA256};
use prost::encoding::{bytes, uint64};

use crate::lab::files::PAGE;

/// With values of 1,200 bytes, they fill a page.
const ROWS_IN_A_LEAF: u64 = 3;
const CHILDREN_IN_A_BRANCH: usize = 110;

/// `full` bytes, or the share of that which `BENCH_SCALE` gives.
pub fn scaled(full: u64) -> u64 {
    let share = std::env::var("BENCH_SCALE").map_or(1.0, |share| share.parse().unwrap());
    (full as f64 * share) as u64
}

/// Every page is written. Each key has two revisions.
pub fn grow(database: &Path, size: u64) {
    let file = OpenOptions::new()
        .read(true)
        .write(true)
        .open(database)
        .unwrap();
    let metas = [0, 1].map(|id| read_page(&file, id));
    let mut meta = metas.into_iter().max_by_key(|meta| long(meta, 64)).unwrap();
    let mut pages = Pages {
        next: long(&meta, 56),
        out: BufWriter::with_capacity(1 << 20, &file),
    };
    pages
        .out
        .seek(SeekFrom::Start(pages.next * PAGE as u64))
        .unwrap();

    let leaves = size / PAGE as u64;
    let keys = leaves * ROWS_IN_A_LEAF / 2;
    let mut level = Vec::new();
    for first in (0..leaves).map(|leaf| leaf * ROWS_IN_A_LEAF) {
        let rows: Vec<_> = (first..first + ROWS_IN_A_LEAF)
            .map(|number| row(number, keys))
            .collect();
        level.push((first, pages.leaf(&rows)));
    }
    while level.len() > 1 {
        level = level
            .chunks(CHILDREN_IN_A_BRANCH)
            .map(|children| (children[0].0, pages.branch(children)))
            .collect();
    }
    pages.out.flush().unwrap();

    // A bucket's row begins with the ID of its top page.
    let root = long(&meta, 32);
    let buckets = read_page(&file, root);
    let short = |at: usize| u32::from_ne_bytes(*buckets[at..].first_chunk().unwrap()) as usize;
    let mut names = (1..).map(|index| (index * 16 + short(index * 16 + 4), short(index * 16 + 8)));
    let (name, length) = names
        .find(|(at, length)| &buckets[*at..][..*length] == b"key")
        .unwrap();
    file.write_all_at(
        &level[0].1.to_ne_bytes(),
        root * PAGE as u64 + (name + length) as u64,
    )
    .unwrap();

    meta[56..64].copy_from_slice(&pages.next.to_ne_bytes());
    let hash = meta[16..72]
        .iter()
        .fold(0xcbf2_9ce4_8422_2325u64, |hash, byte| {
            (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3)
        });
    meta[72..80].copy_from_slice(&hash.to_ne_bytes());
    file.write_all_at(&meta, long(&meta, 0) * PAGE as u64)
        .unwrap();
    file.set_len(pages.next * PAGE as u64).unwrap();
}

fn revision(number: u64) -> Vec<u8> {
    [&(number + 2).to_be_bytes()[..], b"_", &[0; 8]].concat()
}

fn row(number: u64, keys: u64) -> (Vec<u8>, Vec<u8>) {
    let mut value = Vec::with_capacity(1300);
    let key = format!(
        "/registry/kind-{}/name-{}",
        number % keys % 40,
        number % keys
    );
    bytes::encode(1, &key.into_bytes(), &mut value);
    for (tag, field) in [
        (2, number % keys + 2),
        (3, number + 2),
        (4, number / keys + 1),
    ] {
        uint64::encode(tag, &field, &mut value);
    }
    bytes::encode(5, &vec![b'v'; 1200], &mut value);
    (revision(number), value)
}

struct Pages<'a> {
    next: u64,
    out: BufWriter<&'a File>,
}

impl Pages<'_> {
    fn leaf(&mut self, rows: &[(Vec<u8>, Vec<u8>)]) -> u64 {
        let (mut table, mut content) = (Vec::new(), Vec::new());
        for (index, (key, value)) in rows.iter().enumerate() {
            for number in [
                0,
                (rows.len() - index) * 16 + content.len(),
                key.len(),
                value.len(),
            ] {
                table.extend_from_slice(&(number as u32).to_ne_bytes());
            }
            content.extend_from_slice(key);
            content.extend_from_slice(value);
        }
        self.write(2, &table, &content)
    }

    fn branch(&mut self, children: &[(u64, u64)]) -> u64 {
        let (mut table, mut content) = (Vec::new(), Vec::new());
        for (index, (first, id)) in children.iter().enumerate() {
            let distance = (children.len() - index) * 16 + content.len();
            table.extend([distance as u32, 17].map(u32::to_ne_bytes).concat());
            table.extend(id.to_ne_bytes());
            content.extend(revision(*first));
        }
        self.write(1, &table, &content)
    }

    fn write(&mut self, kind: u16, table: &[u8], content: &[u8]) -> u64 {
        let count = (table.len() / 16) as u16;
        let padding = &[0; PAGE][16 + table.len() + content.len()..];
        for part in [
            &self.next.to_ne_bytes()[..],
            &kind.to_ne_bytes(),
            &count.to_ne_bytes(),
            &[0; 4],
            table,
            content,
            padding,
        ] {
            self.out.write_all(part).unwrap();
        }
        self.next += 1;
        self.next - 1
    }
}

fn read_page(file: &File, id: u64) -> Vec<u8> {
    let mut page = vec![0; PAGE];
    file.read_exact_at(&mut page, id * PAGE as u64).unwrap();
    page
}

fn long(bytes: &[u8], at: usize) -> u64 {
    u64::from_ne_bytes(*bytes[at..].first_chunk().unwrap())
}

/// Makes a snapshot of a database.
pub fn append_checksum(database: &Path) {
    let mut file = OpenOptions::new()
        .read(true)
        .append(true)
        .open(database)
        .unwrap();
    let (mut hash, mut buffer) = (Context::new(&SHA256), vec![0; 1 << 20]);
    while let length @ 1.. = file.read(&mut buffer).unwrap() {
        hash.update(&buffer[..length]);
    }
    file.write_all(hash.finish().as_ref()).unwrap();
}
