//! A stopped member's data directory, kept in memory, and what may befall it.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};

use fastrand::Rng;

/// The rest of a file is zeros: the log is 64 MB long.
const MAX_USED: u64 = 1 << 18;

pub struct Saved {
    directory: PathBuf,
    files: Vec<SavedFile>,
}

struct SavedFile {
    path: PathBuf,
    /// Without the zeros at its end.
    used: Vec<u8>,
    length: u64,
}

#[derive(Clone, Copy, Debug)]
pub enum Mishap {
    Removed,
    Emptied,
    CutInHalf,
    LastZerosCut,
    HeadZeroed,
    EarlyByteChanged,
    EndTorn,
    StrayFileBeside,
    OpenToAll,
}

impl Saved {
    pub fn take(directory: &Path) -> Self {
        let listing = |name| fs::read_dir(directory.join("member").join(name)).unwrap();
        let paths = listing("snap")
            .chain(listing("wal"))
            .map(|entry| entry.unwrap().path());
        let mut files: Vec<_> = paths.map(SavedFile::read).collect();
        files.sort_by_key(|file| file.path.clone());
        Self {
            directory: directory.into(),
            files,
        }
    }

    pub fn restore(&self) {
        for file in &self.files {
            fs::create_dir_all(file.path.parent().unwrap()).unwrap();
            fs::write(&file.path, &file.used).unwrap();
            file.open().set_len(file.length).unwrap();
        }
    }

    /// Does something to one of the restored files, and says what.
    pub fn spoil(&self, random: &mut Rng) -> String {
        use Mishap::*;
        let ending = random.choice(["db", ".wal", ".snap"]).unwrap();
        let is_wanted = |file: &&SavedFile| file.path.to_str().unwrap().ends_with(ending);
        let file = self.files.iter().rfind(is_wanted).unwrap();
        let mishaps = [
            Removed,
            Emptied,
            CutInHalf,
            LastZerosCut,
            HeadZeroed,
            EarlyByteChanged,
            EndTorn,
            StrayFileBeside,
            OpenToAll,
        ];
        let mishap = random.choice(mishaps).unwrap();
        let used = file.used.len() as u64;
        match mishap {
            Removed => fs::remove_file(&file.path),
            Emptied => file.open().set_len(0),
            CutInHalf => file.open().set_len(used / 2),
            LastZerosCut => file.open().set_len(used),
            HeadZeroed => file
                .open()
                .write_all_at(&vec![0; file.used.len().min(8192)], 0),
            EarlyByteChanged => file.open().write_all_at(&[!file.used[40]], 40),
            // The length of a record, with nothing of the record.
            EndTorn => file.open().write_all_at(&[64], used.next_multiple_of(8)),
            StrayFileBeside => fs::write(file.path.with_file_name("notes.txt"), "text"),
            OpenToAll => fs::set_permissions(&self.directory, Permissions::from_mode(0o777)),
        }
        .unwrap();
        format!("{ending} {mishap:?}")
    }
}

impl SavedFile {
    fn read(path: PathBuf) -> Self {
        let file = File::open(&path).unwrap();
        let length = file.metadata().unwrap().len();
        let mut used = vec![0; length.min(MAX_USED).try_into().unwrap()];
        file.read_exact_at(&mut used, 0).unwrap();
        used.truncate(
            used.iter()
                .rposition(|byte| *byte != 0)
                .map_or(0, |last| last + 1),
        );
        Self { path, used, length }
    }

    fn open(&self) -> File {
        File::options().write(true).open(&self.path).unwrap()
    }
}
