//! The member list in `member/snap/db`.

use std::fs::File;
use std::os::unix::fs::FileExt;

use serde::Deserialize;

use super::bolt::{Database, ReadAt};
use crate::formats::listing::Listing;

/// A hint, and no proof. Many releases of 3.5 write a row when it is added and never update it, so a name may be
/// missing, a peer URL old and a voter still a learner. A restore by 3.4 keeps the rows of the earlier cluster.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Membership {
    pub members: Vec<Listing>,
    pub removed: Vec<u64>,
}

pub fn membership(bytes: &[u8]) -> Option<Membership> {
    read(&|offset, buffer| {
        buffer.copy_from_slice(
            bytes
                .get(usize::try_from(offset).ok()?..)?
                .get(..buffer.len())?,
        );
        Some(())
    })
}

/// The same, reading only the few pages that it needs.
pub fn membership_in(file: &File) -> Option<Membership> {
    read(&|offset, buffer| file.read_exact_at(buffer, offset).ok())
}

/// Whether it has neither keys nor members, as after a first start that failed. A damaged one may have both.
pub(crate) fn is_empty(file: &File) -> bool {
    let read_at = |offset, buffer: &mut [u8]| file.read_exact_at(buffer, offset).ok();
    match Database::open(&read_at) {
        Some(mut database) => ["key", "members"]
            .iter()
            .all(|bucket| database.is_empty(bucket) == Some(true)),
        None => file.metadata().is_ok_and(|metadata| metadata.len() == 0),
    }
}

fn read(read_at: ReadAt) -> Option<Membership> {
    let mut database = Database::open(read_at)?;
    let id = |key: &[u8]| u64::from_str_radix(str::from_utf8(key).ok()?, 16).ok();
    let member = |(key, value): &(Vec<u8>, Vec<u8>)| {
        let listing = Listing::from(serde_json::from_slice::<Stored>(value).ok()?);
        (id(key)? == listing.id).then_some(listing)
    };
    let rows = database
        .bucket("members")
        .filter(|rows| rows.len() <= Listing::MAX)?;
    Some(Membership {
        members: rows.iter().map(member).collect::<Option<_>>()?,
        removed: database
            .bucket("members_removed")?
            .iter()
            .map(|(key, _)| id(key))
            .collect::<Option<_>>()?,
    })
}

/// A member as etcd writes it in JSON.
#[derive(Deserialize)]
pub struct Stored {
    id: u64,
    #[serde(default)]
    name: String,
    #[serde(rename = "peerURLs")]
    peer_urls: Option<Vec<String>>,
    #[serde(rename = "clientURLs")]
    client_urls: Option<Vec<String>>,
    #[serde(default, rename = "isLearner")]
    is_learner: bool,
}

impl From<Stored> for Listing {
    fn from(
        Stored {
            id,
            name,
            peer_urls,
            client_urls,
            is_learner,
        }: Stored,
    ) -> Self {
        Self::new(
            id,
            &name,
            &peer_urls.unwrap_or_default(),
            &client_urls.unwrap_or_default(),
            is_learner,
        )
    }
}
