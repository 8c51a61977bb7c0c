//! Why a file could not be used.

use std::io;

/// Why a file gave no content. It prints as the rest of a sentence that begins with the path.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileError {
    Missing,
    Forbidden,
    Unusable(String),
    /// It is past a limit of ours, so etcd may well take it.
    PastLimit(String),
}

impl std::fmt::Display for FileError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Missing => "does not exist",
            Self::Forbidden => "may not be read by this user",
            Self::Unusable(why) | Self::PastLimit(why) => why,
        })
    }
}

impl From<io::Error> for FileError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Self::Missing,
            io::ErrorKind::PermissionDenied => Self::Forbidden,
            _ => Self::Unusable(format!("cannot be read: {error}")),
        }
    }
}
