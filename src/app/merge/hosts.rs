//! The `merge` argument: what Ansible registered on each host, which is not always a result.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::base::text::clip;
use crate::report::outcome::Outcome;

const MOST_HOSTS: usize = 1000;

#[derive(Default)]
pub struct Hosts {
    pub heard: Vec<Host>,
    /// Each with why it has no result, as the rest of a sentence.
    pub missing: Vec<(String, String)>,
}

pub struct Host {
    pub name: String,
    pub result: Outcome,
}

impl Hosts {
    /// Takes a list, a mapping by host name, or either as JSON text. The error is for `invalid_argument`.
    pub fn parse(value: &Value) -> Result<Self, String> {
        let json = value
            .as_str()
            .map_or_else(|| Cow::Owned(value.to_string()), Cow::Borrowed);
        let entries = split(json.trim_start_matches('\u{feff}')).ok_or(
            "merge takes a list of this module's results, or a mapping of host names to them",
        )?;
        match entries.len() {
            0 => return Err("merge is empty; give it every host's result".into()),
            1..=MOST_HOSTS => {}
            many => {
                return Err(format!(
                    "merge has {many} results, and the limit is {MOST_HOSTS}"
                ));
            }
        }
        let mut hosts = Self::default();
        for (index, (name, entry)) in entries.into_iter().enumerate() {
            let entry: Value = serde_json::from_str(entry.get())
                .map_err(|error| format!("merge is not JSON: {error}"))?;
            let own = entry["local"]["hostname"]
                .as_str()
                .or(entry["item"].as_str())
                .filter(|name| !name.is_empty());
            let name = name
                .as_deref()
                .or(own)
                .map_or_else(|| format!("host {}", index + 1), |name| clip(name, 80));
            match read(&entry) {
                Ok(mut result) => {
                    // A long result has the whole of its first finding only as the cause.
                    if let Some((first, cause)) =
                        result.findings.first_mut().zip(result.cause.take())
                    {
                        *first = cause;
                    }
                    // Only the skipped checks are of use, and the rest are most of a result's room.
                    result.checks = result
                        .checks
                        .into_iter()
                        .filter(|(_, check)| check["reason"].is_string())
                        .collect();
                    hosts.heard.push(Host { name, result });
                }
                Err(why) => hosts.missing.push((name, why)),
            }
        }
        Ok(hosts)
    }
}

impl Host {
    /// What findings call this host's etcd.
    pub fn label(&self) -> &str {
        let local = &self.result.local;
        let member = local
            .name
            .as_ref()
            .filter(|name| self.result.members.iter().any(|row| row.name == **name));
        member
            .filter(|_| local.is_member != Some(false))
            .unwrap_or(&local.hostname)
    }

    pub fn suffers(&self, codes: &[&str]) -> bool {
        self.result
            .local
            .facts
            .faults
            .iter()
            .any(|code| codes.contains(&code.as_str()))
    }
}

/// Each entry with its host's name, if it has one. They are left to be decoded one at a time.
fn split(json: &str) -> Option<Vec<(Option<String>, &RawValue)>> {
    fn fields(json: &str) -> Option<BTreeMap<String, &RawValue>> {
        serde_json::from_str(json).ok()
    }
    fn items(json: &str) -> Option<Vec<&RawValue>> {
        serde_json::from_str(json).ok()
    }
    let entries: Vec<_> = match fields(json) {
        Some(own) if own.contains_key("state") && own.contains_key("rc") => {
            vec![(None, serde_json::from_str(json).ok()?)]
        }
        Some(hosts) => hosts
            .into_iter()
            .map(|(name, entry)| (Some(name), entry))
            .collect(),
        None => items(json)?
            .into_iter()
            .map(|entry| (None, entry))
            .collect(),
    };
    let mut all = Vec::new();
    for (name, entry) in entries {
        // A task with a loop registers its results in a list.
        let looped = fields(entry.get()).and_then(|own| items(own.get("results")?.get()));
        let results = looped
            .filter(|results| !results.is_empty())
            .unwrap_or(vec![entry]);
        all.extend(results.into_iter().map(|result| (name.clone(), result)));
    }
    Some(all)
}

fn is_result(entry: &Value) -> bool {
    entry["state"].is_string() && entry["rc"].is_number()
}

fn read(entry: &Value) -> Result<Outcome, String> {
    match entry {
        _ if is_result(entry) => {
            Outcome::deserialize(entry).map_err(|_| "gave a result that is malformed".into())
        }
        _ if entry["unreachable"] == true => Err("could not be reached by Ansible".into()),
        _ if entry["skipped"] == true => Err("was skipped".into()),
        _ if entry["failed"] == true || entry["msg"].is_string() => {
            Err("could not run the module".into())
        }
        _ => Err("gave no result".into()),
    }
}
