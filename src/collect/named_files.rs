//! Looks at the logs and the signing keys that the next start would open.

use std::fs;
use std::path::Path;

use super::{access, files};
use crate::formats::pki::SigningKey;
use crate::formats::settings::{Settings, auth_token};
use crate::model::{NamedFile, Need};

pub fn survey(settings: &Settings) -> Vec<NamedFile> {
    let keys = auth_token::key_files(settings.value("auth-token"));
    let look = |(written, path): (&String, &String)| {
        let (need, content) = if keys.contains(&written.as_str()) {
            let key = files::read(path).map(|text| Some(SigningKey::read(&text)));
            (Need::Read, key)
        } else {
            let found = fs::metadata(path).map(|_| None).map_err(Into::into);
            (Need::Update, found)
        };
        let mut way = access::way_to(Path::new(path));
        if let Some((_, own @ Need::Fill)) = way.last_mut() {
            *own = need;
        }
        let inodes = way.iter().map(|(path, need)| access::inode(path, *need));
        NamedFile {
            written: written.clone(),
            path: path.clone(),
            error: content.clone().err(),
            inodes: inodes.flatten().collect(),
            key: content.ok().flatten(),
        }
    };
    settings.embedded_paths.iter().map(look).collect()
}
