//! The programs on this host that are set up to use etcd.

use serde::{Deserialize, Serialize};

use super::{Credentials, Probe};
use crate::base::url::Url;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Client {
    /// Such as `kube-apiserver`.
    pub name: String,
    /// Its file, or its process.
    pub source: String,
    pub credentials: Credentials,
    /// The main list first. Empty if its settings could not be read.
    pub lists: Vec<ServerList>,
    /// Why not all of its settings are known.
    pub gap: Option<String>,
}

/// Servers that stand in for each other.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ServerList {
    /// Such as `--etcd-servers`.
    pub setting: String,
    pub source: String,
    pub urls: Vec<Url>,
    /// It has an item that is no URL with a port.
    pub is_malformed: bool,
    /// One for each URL, made with the client's own credentials. Empty unless that was asked for.
    pub attempts: Vec<Probe>,
}

impl ServerList {
    pub fn is_served(&self) -> bool {
        self.attempts.iter().any(Probe::served)
    }
}
