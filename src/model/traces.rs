//! Signs of an etcd on this host, beyond the local member's own process and log.

use serde::{Deserialize, Serialize};

use crate::formats::storage::wal::Head;

/// Why this host may not be as empty as the local member's directory is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trace {
    /// A log, a snapshot, or a database that is not empty.
    Data {
        directory: String,
    },
    /// An etcd that is not known to belong to another cluster.
    Process {
        pid: u32,
        client_ports: Vec<u16>,
    },
    DanglingLink {
        path: String,
        target: String,
    },
    /// `source` expects a file system there, and none is mounted.
    Unmounted {
        mount_point: String,
        source: String,
    },
    /// `why` is the rest of a sentence that begins with `what`.
    Unexamined {
        what: String,
        why: String,
    },
}

/// An etcd process other than the local member's, in any namespace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OtherProcess {
    pub pid: u32,
    /// The log that it has open. None if it has none yet, or if this user may not look.
    pub log: Option<Head>,
}

impl Trace {
    /// Whether it shows that there is a cluster, and not only that there may be one.
    pub fn is_proof(&self) -> bool {
        matches!(self, Self::Data { .. } | Self::Process { .. })
    }
}
