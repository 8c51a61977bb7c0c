//! The `merge` argument: what Ansible registered on each host, which is not always a result.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::analysis::{MissingHost, NoResult};
use crate::base::text::clip;
use crate::model::Require;
use crate::report::outcome::Outcome;

const MAX_HOSTS: usize = 1000;

#[derive(Default)]
pub struct Entries {
    pub saved: Vec<SavedResult>,
    pub missing: Vec<MissingHost>,
}

pub struct SavedResult {
    pub name: String,
    pub result: Outcome,
}

#[derive(Debug)]
pub enum MergeError {
    NotResults,
    Empty,
    TooMany(usize),
    NotJson(serde_json::Error),
    /// Only the host itself can judge this requirement, and it was asked another.
    NotAsked {
        require: Require,
        host: String,
    },
}

/// An entry that is yet to be decoded. All at once, they would take ten times the room.
struct RawEntry<'j> {
    host: Option<String>,
    json: &'j RawValue,
}

impl Entries {
    /// Takes a list, a mapping by host name, or either as JSON text.
    pub fn parse(value: &Value) -> Result<Self, MergeError> {
        let json = value
            .as_str()
            .map_or_else(|| Cow::Owned(value.to_string()), Cow::Borrowed);
        let raw = split(json.trim_start_matches('\u{feff}')).ok_or(MergeError::NotResults)?;
        match raw.len() {
            0 => return Err(MergeError::Empty),
            1..=MAX_HOSTS => {}
            many => return Err(MergeError::TooMany(many)),
        }
        let mut entries = Self::default();
        for (index, RawEntry { host, json }) in raw.into_iter().enumerate() {
            let entry: Value = serde_json::from_str(json.get()).map_err(MergeError::NotJson)?;
            let own_name = entry["local"]["hostname"]
                .as_str()
                .or(entry["item"].as_str())
                .filter(|name| !name.is_empty());
            let name = host
                .as_deref()
                .or(own_name)
                .map_or_else(|| format!("host {}", index + 1), |name| clip(name, 80));
            match read(&entry) {
                Ok(result) => entries.saved.push(SavedResult { name, result }),
                Err(why) => entries.missing.push(MissingHost { name, why }),
            }
        }
        Ok(entries)
    }
}

fn split(json: &str) -> Option<Vec<RawEntry<'_>>> {
    let entries: Vec<_> = match fields(json) {
        Some(own) if own.contains_key("state") && own.contains_key("rc") => {
            vec![RawEntry {
                host: None,
                json: serde_json::from_str(json).ok()?,
            }]
        }
        Some(hosts) => hosts
            .into_iter()
            .map(|(name, json)| RawEntry {
                host: Some(name),
                json,
            })
            .collect(),
        None => items(json)?
            .into_iter()
            .map(|json| RawEntry { host: None, json })
            .collect(),
    };
    let mut all = Vec::new();
    for entry in entries {
        // A task with a loop registers its results in a list.
        match fields(entry.json.get()).and_then(|own| items(own.get("results")?.get())) {
            Some(results) if !results.is_empty() => {
                all.extend(results.into_iter().map(|json| RawEntry {
                    host: entry.host.clone(),
                    json,
                }));
            }
            _ => all.push(entry),
        }
    }
    Some(all)
}

fn fields(json: &str) -> Option<BTreeMap<String, &RawValue>> {
    serde_json::from_str(json).ok()
}

fn items(json: &str) -> Option<Vec<&RawValue>> {
    serde_json::from_str(json).ok()
}

fn read(entry: &Value) -> Result<Outcome, NoResult> {
    if entry["state"].is_string() && entry["rc"].is_number() {
        let mut result = Outcome::deserialize(entry).map_err(|_| NoResult::Malformed)?;
        // Only the skipped checks are of use, and the rest are most of a result's room.
        result.checks = result
            .checks
            .into_iter()
            .filter(|(_, check)| check["reason"].is_string())
            .collect();
        Ok(result)
    } else if entry["unreachable"] == true {
        Err(NoResult::Unreachable)
    } else if entry["skipped"] == true {
        Err(NoResult::Skipped)
    } else if entry["failed"] == true || entry["msg"].is_string() {
        Err(NoResult::ModuleFailed)
    } else {
        Err(NoResult::Nothing)
    }
}

impl fmt::Display for MergeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotResults => write!(
                f,
                "merge takes a list of this module's results, or a mapping of host names to them"
            ),
            Self::Empty => write!(f, "merge is empty; give it every host's result"),
            Self::TooMany(results) => write!(
                f,
                "merge has {results} results, and the limit is {MAX_HOSTS}"
            ),
            Self::NotJson(error) => write!(f, "merge is not JSON: {error}"),
            Self::NotAsked { require, host } => write!(
                f,
                "{0} can be merged only if each host was checked with require={0} or with capture, and {host} was not",
                require.name()
            ),
        }
    }
}
