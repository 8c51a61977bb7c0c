//! etcd's settings by flag name, each with the place that it came from.

use std::collections::BTreeMap;

use crate::url::Url;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    /// The file that an operator would edit, or the process.
    pub source: String,
    /// What etcd would use, by flag name. Paths are as this host sees them.
    pub values: BTreeMap<String, Setting>,
    /// etcd's whole environment, by variable name.
    pub environment: BTreeMap<String, Setting>,
    /// Whom etcd runs as. None if unknown.
    pub user: Option<Account>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Account {
    pub name: String,
    pub uid: u32,
    /// The primary group and the supplementary ones.
    pub gids: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub value: String,
    /// `file:line`, or the process.
    pub source: String,
}

impl Settings {
    pub fn get(&self, flag: &str) -> Option<&Setting> {
        self.values.get(flag).filter(|setting| !setting.value.is_empty())
    }

    /// The value, or etcd's default.
    pub fn value(&self, flag: &str) -> &str {
        let default = match flag {
            "name" => "default",
            "listen-client-urls" | "advertise-client-urls" => "http://localhost:2379",
            "listen-peer-urls" | "initial-advertise-peer-urls" => "http://localhost:2380",
            "initial-cluster-state" => "new",
            "initial-cluster-token" => "etcd-cluster",
            "heartbeat-interval" => "100",
            "election-timeout" => "1000",
            _ => "",
        };
        self.get(flag).map_or(default, |setting| &setting.value)
    }

    /// Where a value is set, or would be.
    pub fn source_of(&self, flag: &str) -> &str {
        self.values.get(flag).map_or(&self.source, |setting| &setting.source)
    }

    pub fn is_on(&self, flag: &str) -> bool {
        matches!(self.value(flag), "1" | "t" | "T" | "true" | "True" | "TRUE")
    }

    pub fn variable(&self, name: &str) -> Option<&Setting> {
        self.environment.get(name).filter(|setting| !setting.value.is_empty())
    }

    /// The TCP URLs of a list. Unix sockets and malformed items are left out; a missing host is the wildcard.
    pub fn urls(&self, flag: &str) -> Vec<Url> {
        self.value(flag).split(',').filter_map(|url| Url::parse(&url.replace("://:", "://0.0.0.0:")).ok()).collect()
    }

    /// The members that `initial-cluster` names, with their peer URLs.
    pub fn initial_cluster(&self) -> Vec<(String, Url)> {
        let entry = |entry: &str| {
            let (name, url) = entry.split_once('=')?;
            Some((name.to_owned(), Url::parse(url).ok()?))
        };
        self.value("initial-cluster").split(',').filter_map(entry).collect()
    }
}
