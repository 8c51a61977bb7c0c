//! The hosts' own findings, each told once and with where it was seen.

use std::collections::BTreeMap;

use super::compare::Insight;
use super::hosts::Host;
use crate::base::text::list;
use crate::model::Require;
use crate::report::outcome::Entry;
use crate::rules;
use crate::rules::finding::{Finding, Tier, Weight};
use crate::rules::reach::LOOK_THERE;
use crate::verdict::Severity;

/// Each finding comes with whether it is a reason for `require` not to hold.
pub fn all(hosts: &[Host], require: Require, insights: &[Insight]) -> Vec<(bool, Finding)> {
    let homes: BTreeMap<&str, &Host> = hosts.iter().map(|host| (host.label(), host)).collect();
    let is_replaced = |entry: &&Entry| {
        let mut replacing = insights
            .iter()
            .filter(|insight| insight.replaces.contains(&entry.code.as_str()));
        let covered: Vec<_> = replacing
            .clone()
            .flat_map(|insight| &insight.finding.members)
            .collect();
        replacing.any(|insight| insight.finding.members.is_empty())
            || !covered.is_empty()
                && entry
                    .subjects
                    .iter()
                    .all(|subject| covered.contains(&subject))
    };
    let mut groups: BTreeMap<(&str, &str), Vec<(&Host, &Entry)>> = BTreeMap::new();
    for host in hosts {
        for entry in host
            .result
            .findings
            .iter()
            .filter(|entry| !is_replaced(entry))
        {
            groups
                .entry((&entry.code, &entry.summary))
                .or_default()
                .push((host, entry));
        }
    }
    let mut told: Vec<_> = groups
        .values()
        .filter_map(|group| one(group, require, hosts.len(), &homes))
        .collect();
    // A host knows most about its own member, so its word comes first.
    told.sort_by_key(|(is_own, ..)| !is_own);
    told.into_iter()
        .map(|(_, is_error, finding)| (is_error, finding))
        .collect()
}

fn one(
    group: &[(&Host, &Entry)],
    require: Require,
    hosts: usize,
    homes: &BTreeMap<&str, &Host>,
) -> Option<(bool, bool, Finding)> {
    let is_own = |(host, entry): &(&Host, &Entry)| {
        entry.subjects.iter().any(|subject| subject == host.label())
    };
    let is_error = |(host, entry): &(&Host, &Entry)| match super::was_asked(host, require) {
        true => entry.severity == Severity::Error,
        false => entry.severity != Severity::Info && host.suffers(&[&entry.code]),
    };
    let teller = group
        .iter()
        .rev()
        .max_by_key(|sighting| (is_error(sighting), is_own(sighting)))?;
    let (host, entry) = *teller;
    let code = rules::code(&entry.code)?;
    let is_remote = matches!(
        code.tier,
        Tier::Reach | Tier::Risk | Tier::Advice | Tier::Alarm
    );
    let seers = list(group.iter().map(|(host, _)| &host.name));
    let (place, here) = match () {
        () if is_remote && group.len() == hosts && hosts > 1 => (String::new(), &host.name),
        () if is_remote && !is_own(teller) => (format!("seen from {seers}: "), &seers),
        () if is_remote => (format!("on {}: ", host.name), &host.name),
        () => (format!("on {seers}: "), &seers),
    };
    let weight = match entry.severity {
        Severity::Info => Weight::Info,
        _ => Weight::fault_if(is_error(teller)),
    };
    let to_fix: Vec<_> = entry
        .subjects
        .iter()
        .filter_map(|subject| homes.get(subject.as_str()))
        .map(|home| &home.name)
        .collect();
    let fix = match entry.fix.contains(LOOK_THERE) && to_fix.len() == entry.subjects.len() {
        // Those hosts have been heard, and would have given a deeper cause.
        true => format!(
            "Start etcd on {}, and read its log if it does not stay up.",
            list(&to_fix)
        ),
        false => entry.fix.replace("this host", here),
    };
    let finding = code.finding(
        weight,
        place + &entry.summary.replace("this host", "the host"),
        fix,
    );
    let is_cause = host
        .result
        .findings
        .first()
        .is_some_and(|first| std::ptr::eq(first, entry))
        && host.result.rc != 0;
    let finding = Finding {
        retry_after: if is_cause {
            host.result.retry.after
        } else {
            finding.retry_after
        },
        source: entry
            .source
            .as_ref()
            .map(|source| format!("{source} on {}", host.name))
            .unwrap_or_default(),
        evidence: entry.evidence.clone(),
        ..finding
    };
    let seen_on = group
        .iter()
        .filter(|_| !is_remote)
        .map(|(host, _)| &host.name);
    Some((
        is_own(teller),
        is_error(teller),
        finding.subjects(seen_on.chain(to_fix).chain(&entry.subjects)),
    ))
}
