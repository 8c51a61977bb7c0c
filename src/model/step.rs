//! One step of a fix.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Step {
    /// A member's name; or a host's, where it has no member.
    pub host: String,
    /// A command for root's shell there that needs nothing filled in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// What only a person can do. A step has this or `run`.
    #[serde(default, rename = "do", skip_serializing_if = "Option::is_none")]
    pub by_hand: Option<String>,
    /// What the command is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
}

impl Step {
    pub fn run(host: &str, why: impl Into<String>, command: impl Into<String>) -> Self {
        Self {
            host: host.into(),
            run: Some(command.into()),
            by_hand: None,
            why: Some(why.into()),
        }
    }

    pub fn by_hand(host: &str, what: impl Into<String>) -> Self {
        Self {
            host: host.into(),
            run: None,
            by_hand: Some(what.into()),
            why: None,
        }
    }
}
