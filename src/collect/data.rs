//! The local member's data directory.

use std::fs;
use std::path::Path;

use crate::config::Settings;
use crate::evidence::DataDir;
use crate::files::FileError;

/// Where installers put it, for a host whose settings are gone while its data may not be.
const USUAL: [&str; 4] =
    ["/var/lib/etcd", "/var/lib/etcd/default", "/var/lib/etcd/default.etcd", "/var/lib/rancher/rke2/server/db/etcd"];

pub fn inspect(given: Option<&str>, settings: Option<&Settings>, is_usual_port: bool) -> DataDir {
    let set = |flag| settings.and_then(|settings| settings.get(flag)).map(|setting| setting.value.as_str());
    let look = |path: &str| {
        let wal = set("wal-dir").map_or_else(|| Path::new(path).join("member/wal"), Into::into);
        DataDir { path: path.into(), has_wal: has_wal(&wal) }
    };
    match given.or(set("data-dir")) {
        Some(path) => look(path),
        None if is_usual_port => {
            let mut usual = USUAL.iter().map(|path| look(path));
            usual.find(|data| data.has_wal != Ok(false)).unwrap_or_else(|| look(USUAL[0]))
        }
        None => DataDir { path: String::new(), has_wal: Ok(false) },
    }
}

fn has_wal(directory: &Path) -> Result<bool, String> {
    match fs::read_dir(directory).map_err(FileError::from) {
        Ok(entries) => Ok(entries.flatten().any(|entry| entry.path().extension().is_some_and(|end| end == "wal"))),
        Err(FileError::Missing) => Ok(false),
        Err(error) => Err(format!("{} {error}", directory.display())),
    }
}
