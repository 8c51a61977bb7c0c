//! The local member's data directory.

use crate::formats::storage::backend::Membership;
use crate::formats::storage::wal::Head;

#[derive(Clone, Debug)]
pub struct DataDir {
    pub path: String,
    /// `wal-dir`, where it is set.
    pub wal_dir: Option<String>,
    /// An argument or the settings name the path. Otherwise it is only a usual place.
    pub is_certain: bool,
    /// Whether there is a write-ahead log, which is what makes etcd an existing member; or why that cannot be seen.
    pub has_wal: Result<bool, String>,
    /// Whose log it is.
    pub log: Option<Head>,
    /// A process holds etcd's lock on the log. That shows whatever namespace it is in.
    pub is_locked: bool,
    /// The log is gone, and a snapshot or a database that is not empty is left.
    pub has_data_without_log: bool,
    /// There is a database. A start that failed leaves an empty one.
    pub has_database: bool,
    /// Read only while the member is stopped, and kept only if it knows the log's owner.
    pub stored: Option<Membership>,
    /// What etcd has to pass through or write to, outermost first. Looked at only when a start is in question.
    pub inodes: Vec<Inode>,
    /// Why some of those could not be looked at.
    pub hidden: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Inode {
    pub path: String,
    pub need: Need,
    pub is_directory: bool,
    pub uid: u32,
    pub gid: u32,
    pub mode: u32,
    /// An access control list may allow what the mode does not.
    pub has_acl: bool,
    pub is_on_read_only_mount: bool,
    /// Bytes on its file system, for root. None where that has no size.
    pub free: Option<u64>,
}

/// What etcd does with a file or directory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    /// It passes through this parent.
    Enter,
    /// It makes its missing directory in this parent.
    Create,
    /// It lists this directory and makes files in it.
    Fill,
    /// It reads and writes this file.
    Update,
    /// It reads this certificate or key.
    Read,
}

impl DataDir {
    pub fn empty(path: &str) -> Self {
        Self {
            path: path.into(),
            wal_dir: None,
            is_certain: false,
            has_wal: Ok(false),
            log: None,
            is_locked: false,
            has_data_without_log: false,
            has_database: false,
            stored: None,
            inodes: Vec::new(),
            hidden: None,
        }
    }

    pub fn member_dir(&self) -> String {
        format!("{}/member", self.path.trim_end_matches('/'))
    }

    pub fn log_dir(&self) -> String {
        self.wal_dir
            .clone()
            .unwrap_or_else(|| format!("{}/wal", self.member_dir()))
    }

    pub fn database(&self) -> String {
        format!("{}/snap/db", self.member_dir())
    }

    /// Whether etcd would start from nothing, and so read its bootstrap settings.
    pub fn is_unused(&self) -> bool {
        self.is_certain && self.has_wal == Ok(false)
    }
}
