//! How findings and hosts refer to a member.

use std::cmp::Ordering;
use std::fmt;

use crate::formats::listing::Listing;

/// What tells one member from another. Names do not: installers reuse them, and a new member has none.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MemberKey {
    Id(u64),
    /// A member that is known only from `initial-cluster`, where its name is unique.
    Configured(String),
    /// The etcd on the host of this name, which is in no member list.
    OnHost(String),
    /// Whatever is at this `host:port`, which no member has.
    Address(String),
    /// A word of the `member` argument that fits no member.
    Unlisted(String),
}

/// A member's key, with what to call it. It compares by the key, and prints as the label.
#[derive(Clone, Debug)]
pub struct MemberRef {
    pub key: MemberKey,
    pub label: String,
}

impl MemberRef {
    pub fn on_host(name: &str) -> Self {
        Self {
            key: MemberKey::OnHost(name.into()),
            label: name.into(),
        }
    }
}

impl PartialEq for MemberRef {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Eq for MemberRef {}

impl PartialOrd for MemberRef {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for MemberRef {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key.cmp(&other.key)
    }
}

impl fmt::Display for MemberRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)
    }
}

impl From<&Listing> for MemberRef {
    /// Until its first start a member has only a peer URL to go by.
    fn from(listing: &Listing) -> Self {
        let key = match listing.id {
            0 => MemberKey::Configured(listing.name.clone()),
            id => MemberKey::Id(id),
        };
        let label = match (listing.name.as_str(), listing.peer_urls.first()) {
            ("", Some(url)) => url.to_string(),
            ("", None) => format!("{:x}", listing.id),
            (name, _) => name.into(),
        };
        Self { key, label }
    }
}
