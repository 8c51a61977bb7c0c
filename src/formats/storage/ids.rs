//! The IDs that etcd derives from its bootstrap settings.

use std::collections::BTreeMap;

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};

/// The cluster that a first start with these settings founds. Members meet only if theirs are equal.
pub fn cluster_id(initial_cluster: &str, token: &str) -> Option<u64> {
    let mut members: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for entry in initial_cluster.split(',').filter(|entry| !entry.is_empty()) {
        let (name, url) = entry.split_once('=')?;
        // etcd hashes a URL as Go prints it, which for anything unusual is not as it was written.
        let is_plain = url.starts_with("http") && !url.contains(['%', '+', ';', '&', '"', '\'']);
        if !is_plain {
            return None;
        }
        members.entry(name).or_default().push(url.trim());
    }
    if members.is_empty() {
        return None;
    }
    let member_id = |mut urls: Vec<&str>| {
        urls.sort_unstable();
        hash((urls.concat() + token).as_bytes())
    };
    let mut ids: Vec<_> = members.into_values().map(member_id).collect();
    ids.sort_unstable();
    Some(u64::from_be_bytes(hash(ids.as_flattened())))
}

fn hash(bytes: &[u8]) -> [u8; 8] {
    let sha1 = digest(&SHA1_FOR_LEGACY_USE_ONLY, bytes);
    std::array::from_fn(|index| sha1.as_ref()[index])
}
