//! The local member's data directory. Nothing in it is changed or locked.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use nix::fcntl::{FcntlArg, fcntl};

use super::{access, files, host};
use crate::base::file_error::FileError;
use crate::base::url::CLIENT_PORT;
use crate::formats::settings::Settings;
use crate::formats::storage::backend::{self, Membership};
use crate::formats::storage::wal::{self, Head};
use crate::model::{DataDir, Evidence};

/// Where installers put it, for a host whose settings are gone while its data may not be.
const USUAL: [&str; 4] = [
    "/var/lib/etcd",
    "/var/lib/etcd/default",
    "/var/lib/etcd/default.etcd",
    "/var/lib/rancher/rke2/server/db/etcd",
];
/// The client port and the data of Kubespray's second cluster.
pub const EVENTS_PORT: u16 = 2383;
pub const EVENTS_DIR: &str = "/var/lib/etcd-events";
/// etcd keeps five log files, and more only while it cannot take a snapshot.
const MAX_ENTRIES: usize = 4096;

pub fn inspect(given: Option<&str>, settings: Option<&Settings>, port: u16) -> DataDir {
    let set = |flag| {
        settings
            .and_then(|settings| settings.get(flag))
            .map(|setting| setting.value.as_str())
    };
    let is_sure = |flag| settings.is_none_or(|settings| settings.is_sure_of(flag));
    let look = |path: &str, is_named: bool| {
        let wal_dir = set("wal-dir").map(String::from);
        // A relative path in the settings starts from etcd's working directory, not from ours.
        let is_certain = is_named
            && is_sure("wal-dir")
            && wal_dir.as_ref().is_none_or(|path| path.starts_with('/'));
        let data = DataDir {
            wal_dir,
            is_certain,
            ..DataDir::empty(path)
        };
        let logs = log_files(&data.log_dir());
        DataDir {
            log: logs
                .iter()
                .flatten()
                .next()
                .and_then(|first| read_head(first)),
            is_locked: logs
                .iter()
                .flatten()
                .next_back()
                .is_some_and(|last| is_locked(last)),
            has_data_without_log: logs == Ok(Vec::new()) && holds_data(Path::new(path)) == Ok(true),
            has_wal: logs
                .map(|logs| !logs.is_empty())
                .map_err(|error| format!("{} {error}", data.log_dir())),
            has_database: Path::new(&data.database()).exists(),
            ..data
        }
    };
    match given.or(set("data-dir")) {
        Some(path) => look(
            path,
            given.is_some() || is_sure("data-dir") && path.starts_with('/'),
        ),
        None if port == EVENTS_PORT => look(EVENTS_DIR, false),
        None if port == CLIENT_PORT => {
            let mut usual = USUAL.iter().map(|path| look(path, false));
            usual
                .find(|data| data.has_wal != Ok(false))
                .unwrap_or_else(|| look(USUAL[0], false))
        }
        None => DataDir::empty(""),
    }
}

/// Adds what matters only to a member that is stopped or is to be restarted. `ports` are its own.
pub fn prepare_for_start(evidence: &mut Evidence, ports: &[u16]) {
    let (data, has_process) = (&mut evidence.data, evidence.instance.process.is_some());
    if data.is_certain && (!has_process || evidence.params.require.is_about_next_start()) {
        (data.inodes, data.hidden) =
            access::survey(data, &log_files(&data.log_dir()).unwrap_or_default());
    }
    // An embedded etcd has no process of its own, so only its ports show that it runs.
    if let Some(log) = data
        .log
        .filter(|_| !has_process && host::listening(ports).next().is_none())
    {
        let knows_owner = |stored: &Membership| {
            stored.removed.contains(&log.member_id)
                || stored.members.iter().any(|row| row.id == log.member_id)
        };
        let database = files::open(data.database()).ok();
        data.stored = database
            .and_then(|file| backend::membership_in(&file))
            .filter(knows_owner);
    }
}

/// Whether a data directory has a log, a snapshot, or a database that is not empty.
pub fn holds_data(directory: &Path) -> Result<bool, FileError> {
    let snap = directory.join("member/snap");
    if !files_ending_in(&directory.join("member/wal"), "wal")?.is_empty()
        || !files_ending_in(&snap, "snap")?.is_empty()
    {
        return Ok(true);
    }
    match files::open(snap.join("db")) {
        Ok(database) => Ok(!backend::is_empty(&database)),
        Err(FileError::Missing) => Ok(false),
        Err(error) => Err(error),
    }
}

/// Whose log a process has open, wherever that is mounted.
pub fn log_opened_by(pid: u32) -> Option<Head> {
    let is_log = |descriptor: &PathBuf| {
        fs::read_link(descriptor).is_ok_and(|file| {
            file.to_string_lossy()
                .trim_end_matches(" (deleted)")
                .ends_with(".wal")
        })
    };
    let descriptors = fs::read_dir(format!("/proc/{pid}/fd"))
        .ok()?
        .flatten()
        .map(|entry| entry.path());
    descriptors
        .filter(is_log)
        .find_map(|descriptor| read_head(&descriptor))
}

/// Asks the kernel whether a lock would be in the way, which takes none.
fn is_locked(log: &Path) -> bool {
    let (l_type, l_whence) = (
        libc::F_WRLCK as libc::c_short,
        libc::SEEK_SET as libc::c_short,
    );
    let mut whole_file = libc::flock {
        l_type,
        l_whence,
        l_start: 0,
        l_len: 0,
        l_pid: 0,
    };
    let was_asked = files::open(log)
        .is_ok_and(|file| fcntl(&file, FcntlArg::F_OFD_GETLK(&mut whole_file)).is_ok());
    was_asked && i32::from(whole_file.l_type) != libc::F_UNLCK
}

/// Oldest first.
fn log_files(directory: &str) -> Result<Vec<PathBuf>, FileError> {
    files_ending_in(Path::new(directory), "wal")
}

fn files_ending_in(directory: &Path, extension: &str) -> Result<Vec<PathBuf>, FileError> {
    let entries = match fs::read_dir(directory).map_err(FileError::from) {
        Err(FileError::Missing) => return Ok(Vec::new()),
        entries => entries?
            .take(MAX_ENTRIES)
            .flatten()
            .map(|entry| entry.path()),
    };
    let mut paths: Vec<_> = entries
        .filter(|path| path.extension().is_some_and(|end| end == extension))
        .collect();
    paths.sort();
    Ok(paths)
}

fn read_head(path: &Path) -> Option<Head> {
    let mut bytes = Vec::new();
    files::open(path)
        .ok()?
        .take(wal::HEAD_SIZE)
        .read_to_end(&mut bytes)
        .ok()?;
    wal::head(&bytes)
}

#[cfg(test)]
mod tests {
    #[test]
    fn without_settings_each_cluster_is_looked_for_in_its_own_place() {
        assert_eq!(
            super::inspect(None, None, 2383).path,
            "/var/lib/etcd-events"
        );
        assert_eq!(super::inspect(None, None, 12379).path, "");
    }
}
