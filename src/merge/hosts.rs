//! The `merge` argument: what Ansible registered on each host, which is not always a result.

use serde::Deserialize;
use serde_json::Value;

use crate::outcome::Outcome;
use crate::text::clip;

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
        let entries: Vec<(Option<&String>, &Value)> = match value {
            Value::String(text) => {
                let parsed = serde_json::from_str(text.trim_start_matches('\u{feff}')).ok();
                return Self::parse(&parsed.filter(|value: &Value| !value.is_string()).unwrap_or_default());
            }
            Value::Array(items) => items.iter().map(|item| (None, item)).collect(),
            Value::Object(_) if is_result(value) => vec![(None, value)],
            Value::Object(entries) => entries.iter().map(|(name, item)| (Some(name), item)).collect(),
            _ => return Err("merge takes a list of this module's results, or a mapping of host names to them".into()),
        };
        // A task with a loop registers its results in a list.
        let entries: Vec<_> = (entries.into_iter())
            .flat_map(|(name, entry)| match entry["results"].as_array().filter(|items| !items.is_empty()) {
                Some(items) => items.iter().map(|item| (name, item)).collect(),
                None => vec![(name, entry)],
            })
            .collect();
        match entries.len() {
            0 => return Err("merge is empty; give it every host's result".into()),
            1..=MOST_HOSTS => {}
            many => return Err(format!("merge has {many} results, and the limit is {MOST_HOSTS}")),
        }
        let mut hosts = Self::default();
        for (index, (name, entry)) in entries.into_iter().enumerate() {
            let own = entry["local"]["hostname"].as_str().or(entry["item"].as_str()).filter(|name| !name.is_empty());
            let name =
                name.map(String::as_str).or(own).map_or_else(|| format!("host {}", index + 1), |name| clip(name, 80));
            match read(entry) {
                Ok(result) => hosts.heard.push(Host { name, result }),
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
        let member = local.name.as_ref().filter(|name| self.result.members.iter().any(|row| row.name == **name));
        member.filter(|_| local.is_member != Some(false)).unwrap_or(&local.hostname)
    }

    pub fn suffers(&self, codes: &[&str]) -> bool {
        self.result.local.facts.faults.iter().any(|code| codes.contains(&code.as_str()))
    }
}

fn is_result(entry: &Value) -> bool {
    entry["state"].is_string() && entry["rc"].is_number()
}

fn read(entry: &Value) -> Result<Outcome, String> {
    match entry {
        _ if is_result(entry) => Outcome::deserialize(entry).map_err(|_| "gave a result that is malformed".into()),
        _ if entry["unreachable"] == true => Err("could not be reached by Ansible".into()),
        _ if entry["skipped"] == true => Err("was skipped".into()),
        _ if entry["failed"] == true || entry["msg"].is_string() => Err("could not run the module".into()),
        _ => Err("gave no result".into()),
    }
}
