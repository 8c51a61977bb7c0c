//! Finds the snapshot that is meant, and reads it.

use std::cell::Cell;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::scan::Scan;
use super::{clock, files};
use crate::base::file_error::FileError;
use crate::base::text::size;
use crate::formats::storage::keyspace::Table;
use crate::formats::storage::snapshot;
use crate::formats::storage::source::Source;
use crate::model::{Backup, SnapshotFile};

const MAX_ENTRIES: usize = 100_000;
/// A file with such a name is taken for a snapshot whatever it holds, so that a failed backup is not passed over.
const EXTENSIONS: [&str; 5] = ["db", "zip", "snapshot", "backup", "bak"];
/// What lies beside snapshots, under nearly their names. `etcdctl` writes a `.part` until it is done.
const BESIDE: [&str; 16] = [
    "part",
    "tmp",
    "lock",
    "log",
    "txt",
    "md",
    "json",
    "yaml",
    "yml",
    "sh",
    "sig",
    "asc",
    "md5",
    "sha256",
    "sha256sum",
    "sha512",
];

/// A file whose reading shows its progress, and fails when the time is up.
pub struct Paced<'a> {
    file: File,
    scan: &'a Scan,
    read: Cell<u64>,
}

pub fn examine(named: &str, wants_table: bool, scan: &Scan) -> (Backup, Option<Table>) {
    let unreadable = |path: &Path, why| {
        (
            Backup::Unreadable {
                path: path.display().to_string(),
                why,
            },
            None,
        )
    };
    let mut path = PathBuf::from(named);
    if path.is_dir() {
        path = match newest_in(&path) {
            Ok(Some(newest)) => newest,
            Ok(None) => {
                return (
                    Backup::NoneIn {
                        directory: named.into(),
                    },
                    None,
                );
            }
            Err((path, why)) => return unreadable(&path, why),
        };
    }
    let opened = Paced::open(&path, scan).and_then(|paced| Ok((paced.file.metadata()?, paced)));
    let (metadata, file) = match opened {
        Ok(opened) => opened,
        Err(why) => return unreadable(&path, why),
    };
    let (content, table) = match snapshot::examine(&file, wants_table) {
        Ok((summary, table)) => (Ok(summary), table),
        Err(snapshot::Error::Unreadable(why)) => return unreadable(&path, why),
        Err(damage) => (Err(damage), None),
    };
    let found = SnapshotFile {
        path: path.display().to_string(),
        size: metadata.len(),
        age: (clock::now() - metadata.mtime() as f64) as u64,
        content,
    };
    (Backup::Found(found), table)
}

/// Links to directories are not followed. A place that cannot be seen may hold the newest, so it is an error.
fn newest_in(top: &Path) -> Result<Option<PathBuf>, (PathBuf, FileError)> {
    let mut newest: Option<(SystemTime, PathBuf)> = None;
    let (mut pending, mut seen) = (vec![top.to_owned()], 0);
    while let Some(directory) = pending.pop() {
        let failed = |error: std::io::Error| (directory.clone(), FileError::from(error));
        for entry in fs::read_dir(&directory).map_err(failed)? {
            seen += 1;
            if seen > MAX_ENTRIES {
                return Err((
                    top.into(),
                    FileError::PastLimit(format!("has more than {MAX_ENTRIES} files")),
                ));
            }
            let entry = entry.map_err(failed)?;
            let (path, name) = (
                entry.path(),
                entry.file_name().to_string_lossy().to_lowercase(),
            );
            // Kubespray copies a data directory, for v2, beside each snapshot.
            if name.starts_with('.')
                || name == "lost+found"
                || name == "member" && path.join("snap").is_dir()
            {
                continue;
            }
            if entry.file_type().map_err(failed)?.is_dir() {
                pending.push(path);
            } else if let Ok(metadata) = fs::metadata(&path)
                && metadata.is_file()
            {
                let candidate = (metadata.modified().map_err(failed)?, path);
                if newest.as_ref().is_none_or(|newest| candidate > *newest)
                    && is_snapshot(&candidate.1, &name)
                {
                    newest = Some(candidate);
                }
            }
        }
    }
    Ok(newest.map(|(_, path)| path))
}

fn is_snapshot(path: &Path, name: &str) -> bool {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    if BESIDE.contains(&extension) {
        return false;
    }
    let is_named_so =
        EXTENSIONS.contains(&extension) || name.contains("snapshot") || name.ends_with(".db.gz");
    is_named_so || files::open(path).map_or(true, |file| snapshot::is_like_one(&file))
}

impl<'a> Paced<'a> {
    pub fn open(path: impl AsRef<Path>, scan: &'a Scan) -> Result<Self, FileError> {
        Ok(Self {
            file: files::open(path)?,
            scan,
            read: Cell::new(0),
        })
    }
}

impl Source for Paced<'_> {
    fn size(&self) -> Result<u64, FileError> {
        self.file.size()
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<(), FileError> {
        self.read.set(self.read.get() + buffer.len() as u64);
        if !self
            .scan
            .goes_on(|| format!("reading the database: {} so far", size(self.read.get())))
        {
            return Err(FileError::PastLimit(
                "was not read to its end within scan_timeout".into(),
            ));
        }
        Source::read_at(&self.file, offset, buffer)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::formats::storage::building::{database, rows};

    #[test]
    fn the_newest_snapshot_is_found_at_any_depth_even_if_it_is_broken() {
        let top = tempfile::tempdir().unwrap();
        let mut time = SystemTime::UNIX_EPOCH;
        let mut newest_after = |name: &str, content: &[u8]| {
            let path = top.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, content).unwrap();
            time += Duration::from_secs(60);
            File::open(path).unwrap().set_modified(time).unwrap();
            let newest = newest_in(top.path()).unwrap()?;
            Some(
                newest
                    .strip_prefix(top.path())
                    .unwrap()
                    .display()
                    .to_string(),
            )
        };
        let sound = database(1, &rows(2));
        assert_eq!(newest_after("README", b"backups"), None);
        assert_eq!(newest_after("z/y/monday", &sound).unwrap(), "z/y/monday");
        for beside in [
            "a/member/snap/db",
            "snapshot.db.part",
            "snapshot.db.sha256",
            ".metadata/etcd-snapshot-1",
        ] {
            assert_eq!(newest_after(beside, &sound).unwrap(), "z/y/monday");
        }
        assert_eq!(newest_after("a/snapshot.db", b"").unwrap(), "a/snapshot.db");
        assert_eq!(
            newest_after("etcd-snapshot-node.lan-17", b"").unwrap(),
            "etcd-snapshot-node.lan-17"
        );
    }
}
