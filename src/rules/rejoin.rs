//! Advice on bringing the local member back with an empty data directory. It never deletes anything.

use super::joining::add_command;
use crate::analysis::View;
use crate::base::text::quote;
use crate::formats::listing::Listing;

/// A join fails unless `initial-cluster` names every member.
fn start(view: &View) -> &'static str {
    match view.evidence.configured_peers().len() < view.members.len() {
        true => {
            "start etcd with initial-cluster-state=existing and every member in initial-cluster"
        }
        false => "start etcd with initial-cluster-state=existing",
    }
}

pub fn caution(others_have_quorum: bool) -> &'static str {
    match others_have_quorum {
        true => "The others have quorum without it.",
        false => {
            "The others have shown no quorum, so this may be the only good copy: change nothing until they do."
        }
    }
}

/// The end of a sentence.
pub fn set_aside(view: &View) -> String {
    format!("stop etcd and keep the data as a backup: {}", renames(view))
}

/// For a member with the wrong data. `row` is what the cluster has for this host.
pub fn rejoin(view: &View, row: Option<&Listing>) -> String {
    let commands = [renames(view)]
        .into_iter()
        .chain(announcements(view, row))
        .collect::<Vec<_>>()
        .join(" && ");
    format!(
        "To join afresh, stop etcd, run this, which keeps the data as a backup, and {}: {commands}",
        start(view)
    )
}

/// For a member without data.
pub fn replace(view: &View, row: &Listing) -> String {
    format!(
        "To join afresh, run this and {}: {}",
        start(view),
        announcements(view, Some(row)).join(" && ")
    )
}

/// A rename beside the original needs no space, and leaves the data directory's mount and owner as they are.
fn renames(view: &View) -> String {
    let data = &view.evidence.data;
    let suffix = data
        .log
        .map_or("bak".into(), |log| format!("bak-{:x}", log.member_id));
    let rename = |path: &String| {
        let path = path.trim_end_matches('/');
        format!(
            "mv -T {} {}",
            quote(path),
            quote(format!("{path}.{suffix}"))
        )
    };
    data.wal_dir
        .iter()
        .chain([&data.member_dir()])
        .map(rename)
        .collect::<Vec<_>>()
        .join(" && ")
}

/// A row that has never started can be used as it is.
fn announcements(view: &View, row: Option<&Listing>) -> Vec<String> {
    match row {
        Some(row) if row.client_urls.is_empty() => Vec::new(),
        Some(row) => vec![
            format!("{} member remove {:x}", view.etcdctl(), row.id),
            add_command(view),
        ],
        None => vec![add_command(view)],
    }
}
