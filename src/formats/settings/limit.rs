//! The limits that keep a small file from taking much time or memory. They are ours, and not etcd's.

use std::fmt;

use crate::base::file_error::FileError;
use crate::base::text::size;

pub const MAX_DEPTH: usize = 32;
/// Of YAML, with every alias written out.
pub const MAX_NODES: usize = 20_000;
pub const MAX_TEXT: usize = 2 << 20;
/// Three times as many as etcd has.
pub const MAX_KEYS: usize = 500;
pub const MAX_VARIABLES: usize = 1000;
/// Of one value, in bytes and in items with commas between.
pub const MAX_VALUE: usize = 16 << 10;
pub const MAX_ITEMS: usize = 128;

/// The limit that a file passes. It prints as the rest of a sentence that begins with the path.
#[derive(Clone, Debug, PartialEq)]
pub enum Limit {
    Depth,
    Expansion,
    Keys,
    Variables,
    Value { name: String },
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Depth => write!(f, "is nested more than {MAX_DEPTH} levels deep"),
            Self::Expansion => write!(
                f,
                "holds more than {MAX_NODES} YAML nodes or {} once its aliases are written out",
                size(MAX_TEXT as u64)
            ),
            Self::Keys => write!(f, "has more than {MAX_KEYS} keys"),
            Self::Variables => write!(f, "sets more than {MAX_VARIABLES} variables"),
            Self::Value { name } => write!(
                f,
                "gives {name} more than {MAX_ITEMS} items or {}",
                size(MAX_VALUE as u64)
            ),
        }
    }
}

impl From<Limit> for FileError {
    fn from(limit: Limit) -> Self {
        Self::PastLimit(limit.to_string())
    }
}
