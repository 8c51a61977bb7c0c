//! Something that may have been seen, may have failed, or was not looked at.

use serde::{Deserialize, Deserializer, Serialize};

use crate::base::file_error::FileError;

/// A rule that allows a destructive step needs `Seen`. Neither of the others is ever a yes.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fact<T, E = FileError> {
    Seen(T),
    Failed(E),
    #[default]
    NotLookedAt,
}

impl<T, E> Fact<T, E> {
    pub fn seen(&self) -> Option<&T> {
        match self {
            Self::Seen(value) => Some(value),
            _ => None,
        }
    }

    pub fn failure(&self) -> Option<&E> {
        match self {
            Self::Failed(error) => Some(error),
            _ => None,
        }
    }
}

impl<T, E> Fact<Vec<T>, E> {
    /// Those that were seen. That there are none proves nothing; for that there is [`is_seen_empty`](Self::is_seen_empty).
    pub fn items(&self) -> &[T] {
        self.seen().map_or(&[], Vec::as_slice)
    }

    pub fn is_seen_empty(&self) -> bool {
        self.seen().is_some_and(Vec::is_empty)
    }
}

impl<T, E> From<Result<T, E>> for Fact<T, E> {
    fn from(result: Result<T, E>) -> Self {
        match result {
            Ok(value) => Self::Seen(value),
            Err(error) => Self::Failed(error),
        }
    }
}

/// It is read as an `Option` is, so that a fact which an older capture lacks was not looked at.
impl<'de, T: Deserialize<'de>, E: Deserialize<'de>> Deserialize<'de> for Fact<T, E> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "snake_case")]
        enum Written<T, E> {
            Seen(T),
            Failed(E),
            NotLookedAt,
        }
        Ok(match Option::deserialize(deserializer)? {
            Some(Written::Seen(value)) => Self::Seen(value),
            Some(Written::Failed(error)) => Self::Failed(error),
            Some(Written::NotLookedAt) | None => Self::NotLookedAt,
        })
    }
}
