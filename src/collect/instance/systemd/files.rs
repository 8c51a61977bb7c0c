//! Where systemd finds a unit and its drop-ins.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::collect::instance::disk::Disk;

/// In the order of their precedence.
const DIRECTORIES: [&str; 5] = [
    "/etc/systemd/system",
    "/run/systemd/system",
    "/usr/local/lib/systemd/system",
    "/usr/lib/systemd/system",
    "/lib/systemd/system",
];
/// The only place that names the instances of a template.
const ENABLED: &str = "/etc/systemd/system/multi-user.target.wants";
const MAX_UNITS: usize = 32;
const MAX_DROP_INS: usize = 32;

/// The services with etcd in their names, the shortest first.
pub fn names(disk: &Disk) -> Vec<String> {
    let is_etcd_service =
        |name: &String| name.contains("etcd") && name.ends_with(".service") && !name.contains("@.");
    let directories = DIRECTORIES.iter().chain([&ENABLED]);
    let by_length: BTreeSet<_> = directories
        .flat_map(|directory| disk.list(directory))
        .filter(is_etcd_service)
        .map(|name| (name.len(), name))
        .collect();
    by_length
        .into_iter()
        .map(|(_, name)| name)
        .take(MAX_UNITS)
        .collect()
}

/// None if the unit is absent, masked or an alias.
pub fn unit_file(disk: &Disk, name: &str) -> Option<String> {
    let spellings = spellings(name);
    let path = spellings
        .iter()
        .flat_map(|name| DIRECTORIES.map(|directory| format!("{directory}/{name}")))
        .find(|path| disk.exists(path))?;
    let is_own = |target: String| {
        spellings
            .iter()
            .any(|name| Path::new(&target).ends_with(name))
    };
    disk.link(&path).is_none_or(is_own).then_some(path)
}

/// Sorted by file name. Of two with one name, the first directory's counts.
pub fn drop_ins(disk: &Disk, unit_file: &str, name: &str) -> Vec<String> {
    let mut directories = Vec::new();
    for directory in DIRECTORIES {
        directories.extend(
            spellings(name)
                .iter()
                .map(|name| format!("{directory}/{name}.d")),
        );
    }
    directories.push(format!("{unit_file}.d"));

    let mut by_name = BTreeMap::new();
    for directory in directories {
        for file in disk.list(&directory) {
            if file.ends_with(".conf") && !file.starts_with('.') {
                let path = format!("{directory}/{file}");
                by_name.entry(file).or_insert(path);
            }
        }
    }
    by_name
        .into_values()
        .filter(|path| disk.link(path).is_none_or(|target| target != "/dev/null"))
        .take(MAX_DROP_INS)
        .collect()
}

/// A unit's own name, and its template's.
fn spellings(name: &str) -> Vec<String> {
    match name.split_once('@') {
        Some((prefix, _)) => vec![name.into(), format!("{prefix}@.service")],
        None => vec![name.into()],
    }
}
