//! One diagnosis from the results of all hosts. Nothing is probed.

mod entries;
mod saved;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod tests_of_evidence;

use serde_json::Value;

use self::entries::{Entries, MergeError, SavedResult};
use crate::analysis::{self, MissingHost, View};
use crate::collect::host;
use crate::model::{Evidence, Params, Require};
use crate::report::outcome::Outcome;
use crate::rules::input::invalid_argument;
use crate::verdict::Testimony;

pub fn diagnose(params: &Params, results: &Value) -> Outcome {
    merge(params, results).unwrap_or_else(|error| {
        Outcome::refused(invalid_argument(&error.to_string()), &params.secrets())
    })
}

fn merge(params: &Params, results: &Value) -> Result<Outcome, MergeError> {
    let Entries { saved, missing } = Entries::parse(results)?;
    let params = Params {
        require: requirement(params, &saved)?,
        merge: None,
        ..params.clone()
    };
    Ok(judge_together(&params, &[], saved, &missing))
}

/// Judges hosts together: those that gave their evidence, each with its name and asked the question in `params`, and
/// those that gave only a result.
pub(crate) fn judge_together(
    params: &Params,
    evidence: &[(String, Evidence)],
    saved: Vec<SavedResult>,
    missing: &[MissingHost],
) -> Outcome {
    let mut views: Vec<_> = evidence
        .iter()
        .map(|(_, evidence)| View::new(evidence))
        .collect();
    analysis::exchange(&mut views);
    let mut hosts: Vec<_> = views
        .iter()
        .zip(evidence)
        .map(|(view, (name, _))| Testimony::of(view).named(name))
        .collect();
    hosts.extend(
        saved
            .into_iter()
            .map(|host| saved::testimony(host.result, params).named(&host.name)),
    );
    Outcome::of_hosts(params, &hosts, missing, &views, host::name())
}

/// The one that is given, or else the hosts' own. `known` only lets a playbook go on, so it stands for `healthy`.
fn requirement(params: &Params, hosts: &[SavedResult]) -> Result<Require, MergeError> {
    let theirs: Vec<_> = hosts
        .iter()
        .filter_map(|host| saved::asked(&host.result))
        .collect();
    let require = match theirs.first() {
        Some(first)
            if !params.require_is_given
                && *first != Require::Known
                && theirs.iter().all(|other| other == first) =>
        {
            *first
        }
        _ => params.require,
    };
    let needs_own_run = require.has_targets() || require == Require::Startable;
    match hosts
        .iter()
        .find(|host| needs_own_run && !saved::answers(&host.result, require))
    {
        Some(host) => Err(MergeError::NotAsked {
            require,
            host: host.name.clone(),
        }),
        None => Ok(require),
    }
}
