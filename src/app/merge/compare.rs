//! The faults that no host can see alone.

use std::collections::BTreeMap;

use super::hosts::Host;
use crate::analysis::{Health, Quorum, State};
use crate::base::text::{clip, list, unique};
use crate::model::Require;
use crate::report::facts::Sourced;
use crate::report::outcome::{Entry, Row};
use crate::rules;
use crate::rules::clock::{CONTROLLER_MARGIN, SYNCHRONISE, how_far};
use crate::rules::finding::{Finding, Weight};
use crate::verdict::Severity;

/// A finding, and what it makes needless of the hosts' own.
pub struct Insight {
    pub finding: Finding,
    /// These codes, where they are about no other member than the finding is.
    pub replaces: &'static [&'static str],
}

pub fn all(hosts: &[Host], require: Require, max_clock_offset: f64) -> Vec<Insight> {
    let single = [
        clock_against_certificates(hosts).or_else(|| clocks(hosts, max_clock_offset)),
        strays(hosts),
        no_founder(hosts),
        authorities(hosts, require),
        cluster_ids(hosts).or_else(|| bootstraps(hosts)),
    ];
    single
        .into_iter()
        .flatten()
        .chain(firewalls(hosts))
        .chain(lost_data(hosts))
        .collect()
}

fn insight(
    code: &str,
    weight: Weight,
    summary: String,
    fix: String,
    odd: &[&Host],
) -> Option<Insight> {
    let finding = rules::code(code)?
        .finding(weight, summary, fix)
        .source("comparison of the hosts' results");
    Some(Insight {
        finding: finding.subjects(odd.iter().map(|host| &host.name)),
        replaces: &[],
    })
}

fn names<'h>(hosts: impl IntoIterator<Item = &'h &'h Host>) -> String {
    list(hosts.into_iter().map(|host| &host.name))
}

/// The hosts by what they say, the largest camp first.
fn camps<'h, T: Ord>(
    hosts: &'h [Host],
    says: impl Fn(&'h Host) -> Option<T>,
) -> Vec<(T, Vec<&'h Host>)> {
    let mut camps: BTreeMap<T, Vec<&Host>> = BTreeMap::new();
    for host in hosts {
        if let Some(word) = says(host) {
            camps.entry(word).or_default().push(host);
        }
    }
    let mut camps: Vec<_> = camps.into_iter().collect();
    camps.sort_by_key(|(_, camp)| (std::cmp::Reverse(camp.len()), std::ptr::from_ref(camp[0])));
    camps
}

fn firewalls(hosts: &[Host]) -> Vec<Insight> {
    let mut missed: BTreeMap<&String, Vec<&Host>> = BTreeMap::new();
    for host in hosts {
        host.result
            .local
            .facts
            .cannot_reach
            .iter()
            .for_each(|place| missed.entry(place).or_default().push(host));
    }
    let blocked = |target: &Host| {
        let facts = &target.result.local.facts;
        // A host that looked before this etcd had started was rightly refused.
        let is_later = |host: &&&Host| {
            facts
                .started
                .zip(host.result.local.facts.time)
                .is_none_or(|(start, look)| start < look as f64)
        };
        let pairs = facts.listens_at.iter().flat_map(|place| {
            missed
                .get(place)
                .into_iter()
                .flatten()
                .filter(is_later)
                .map(move |host| (place, *host))
        });
        let (places, sources): (Vec<_>, Vec<_>) = pairs.unzip();
        if places.is_empty() {
            return None;
        }
        let ports = list(
            places
                .iter()
                .filter_map(|place| Some(format!("{}/tcp", place.rsplit(':').next()?))),
        );
        let (name, from) = (&target.name, names(&sources));
        let summary = format!(
            "etcd on {name} listens at {}, and from {from} that is refused or silent: a firewall or a broken link is in the way",
            list(&places)
        );
        let fix = format!(
            "Let {from} through to {ports} on {name}: look at the firewalls at both ends, and at any security group."
        );
        let weight = Weight::fault_if(
            sources
                .iter()
                .any(|host| host.result.state != State::Healthy),
        );
        let Insight { finding, .. } = insight("port_blocked", weight, summary, fix, &[target])?;
        let replaces = &["member_down", "host_unreachable", "port_blocked"];
        Some(Insight {
            finding: finding.about([target.label().to_owned()]),
            replaces,
        })
    };
    hosts.iter().filter_map(blocked).collect()
}

/// Each host alone must allow that the cluster which it is to join is only down.
fn no_founder(hosts: &[Host]) -> Option<Insight> {
    let waits = |Host { result, .. }: &Host| {
        let is_to_join = result
            .findings
            .iter()
            .any(|entry| entry.code == "member_not_added");
        is_to_join
            && result.local.has_data == Some(false)
            && result.cluster.id.is_none()
            && result.members.len() == hosts.len()
    };
    let all: Vec<_> = hosts
        .iter()
        .filter(|_| hosts.len() > 1 && hosts.iter().all(waits))
        .collect();
    let summary = format!(
        "{} have no data, and are each set to join an existing cluster",
        names(&all)
    );
    let fix = "If there is no cluster yet, set initial-cluster-state to new on all of them.".into();
    let insight = insight("member_not_added", Weight::Fault, summary, fix, &all)
        .filter(|_| !all.is_empty())?;
    Some(Insight {
        replaces: &["member_not_added", "member_unresponsive"],
        ..insight
    })
}

/// A first member's own settings may name no peer, so that only the others know that it has run.
fn lost_data(hosts: &[Host]) -> Vec<Insight> {
    let serving = hosts.iter().find(|host| host.result.quorum == Quorum::Held);
    let lost = |host: &Host| {
        let result = &host.result;
        let own = result
            .members
            .iter()
            .find(|row| Some(&row.name) == result.local.name.as_ref())?;
        let has_run = |row: &&Row| !row.client_urls.is_empty() && row.health != Health::Up;
        let row = serving?
            .result
            .members
            .iter()
            .filter(has_run)
            .find(|row| row.peer_urls == own.peer_urls)?;
        let summary = format!(
            "{} has run in this cluster before, and its data is gone from {}",
            row.name, host.name
        );
        let fix = format!(
            "Do not start it as it is. If the data is only unmounted, bring it back. The others have quorum, so otherwise \
            run etcdctl member remove {}, add it again, and start it with the settings that member add prints.",
            row.id.as_ref()?
        );
        let Insight { finding, .. } =
            insight("member_data_lost", Weight::Fault, summary, fix, &[host])?;
        Some(Insight {
            finding: finding.about([row.name.clone()]),
            replaces: &["member_down"],
        })
    };
    hosts
        .iter()
        .filter(|host| host.result.state == State::Absent)
        .filter_map(lost)
        .collect()
}

/// A router may not translate for the very host behind it, so an address is a dead end only if no host reaches it.
fn strays(hosts: &[Host]) -> Option<Insight> {
    let is_silent = |host: &Host, place: &str| {
        let names_it = |entry: &Entry| entry.summary.split([' ', ',']).any(|word| word == place);
        host.result
            .findings
            .iter()
            .any(|entry| entry.code == "host_unreachable" && names_it(entry))
    };
    let strays = hosts
        .iter()
        .filter_map(|host| Some((host, host.result.local.facts.stray.as_ref()?)));
    let dead = strays.filter(|(_, (place, _))| {
        hosts.len() > 1 && hosts.iter().all(|host| is_silent(host, place))
    });
    let (odd, addresses): (Vec<_>, Vec<_>) = dead.unzip();
    let (host, (place, bound)) = (odd.first()?, addresses.first()?);
    let mut summary = format!(
        "{} advertises {place}, which is not an address of its own and which no host can reach",
        host.name
    );
    summary.extend((odd.len() > 1).then(|| format!("; likewise {}", names(&odd[1..]))));
    let fix = format!(
        "Advertise {bound} on {} (in Kubespray, access_ip), or have the router and its firewall pass {place} to it.",
        host.name
    );
    let weight = Weight::fault_if(hosts.iter().any(|host| host.result.state != State::Healthy));
    insight("access_ip_mismatch", weight, summary, fix, &odd)
}

/// Each clock may be within the limit of its reference, and two of them still too far apart.
fn clocks(hosts: &[Host], limit: f64) -> Option<Insight> {
    let kind = |host: &Host, word: &str| {
        host.result
            .local
            .clock_reference
            .as_ref()
            .is_some_and(|name| name.starts_with(word))
    };
    // Two peers measure one gap twice, with opposite signs.
    let reading = |host: &Host| {
        let offset = host.result.local.clock_offset?;
        Some(if kind(host, "peer") && offset.abs() <= limit {
            0.0
        } else {
            offset
        })
    };
    let mut readings: Vec<_> = hosts
        .iter()
        .filter_map(|host| Some((host, reading(host)?)))
        .collect();
    readings.sort_by(|(_, a), (_, b)| a.total_cmp(b));
    let (slow, fast) = (*readings.first()?, *readings.last()?);
    let middle = if readings.len() > 2 {
        readings[readings.len() / 2].1
    } else {
        0.0
    };
    let (odd, other) = if middle - slow.1 > fast.1 - middle {
        (slow, fast)
    } else {
        (fast, slow)
    };
    let margin = if kind(slow.0, "the controller") || kind(fast.0, "the controller") {
        CONTROLLER_MARGIN
    } else {
        0.0
    };
    let is_told = |entry: &Entry| entry.code == "clock_skew" && entry.severity != Severity::Info;
    if fast.1 - slow.1 <= limit + margin
        || [slow, fast]
            .iter()
            .any(|(host, _)| host.result.findings.iter().any(is_told))
    {
        return None;
    }
    let summary = format!(
        "the clock of {} is {} that of {}",
        odd.0.name,
        how_far(odd.1 - other.1),
        other.0.name
    );
    let fix = format!(
        "Synchronise the clock of {} {SYNCHRONISE}, and give all hosts the same time servers.",
        odd.0.name
    );
    insight("clock_skew", Weight::Warning, summary, fix, &[odd.0])
}

/// Without a reference, the times of the results still show a clock that is off by enough to spoil a certificate.
fn clock_against_certificates(hosts: &[Host]) -> Option<Insight> {
    const MARGIN: i64 = 300;
    let time = |host: &Host| host.result.local.facts.time;
    let timed = || hosts.iter().filter(|host| time(host).is_some());
    let (slowest, fastest) = (
        timed().min_by_key(|host| time(host))?,
        timed().max_by_key(|host| time(host))?,
    );
    let witness = |host: &Host| {
        let mut errors = host
            .result
            .findings
            .iter()
            .filter(|entry| host.suffers(&[&entry.code]));
        let date = |entry: &Entry, key| entry.evidence.get(key)?.as_i64();
        let other = errors.find_map(|entry| match entry.code.as_str() {
            "cert_not_yet_valid" => {
                (time(fastest)? >= date(entry, "not_before")?).then_some(fastest)
            }
            "cert_expired" => (time(slowest)? <= date(entry, "not_after")?).then_some(slowest),
            _ => None,
        })?;
        let gap = time(host)?.saturating_sub(time(other)?);
        (gap.saturating_abs() > MARGIN && !host.suffers(&["clock_skew"])).then_some((other, gap))
    };
    let (odd, gaps): (Vec<_>, Vec<_>) = hosts
        .iter()
        .filter_map(|host| Some((host, witness(host)?)))
        .unzip();
    let (other, gap) = *gaps.first()?;
    let summary = format!(
        "on {} the clock is about {} that of {}, so certificates that are valid there are refused",
        names(&odd),
        how_far(gap as f64),
        other.name
    );
    let fix = format!(
        "Synchronise the clocks {SYNCHRONISE}. If {} has the wrong one, reissue the certificates that were made there.",
        other.name
    );
    insight("clock_skew", Weight::Fault, summary, fix, &odd)
}

fn authorities(hosts: &[Host], require: Require) -> Option<Insight> {
    const SYMPTOMS: &[&str] = &["cert_untrusted", "client_cert_rejected"];
    let camps = camps(hosts, |host| {
        host.result
            .local
            .facts
            .trust
            .as_ref()
            .map(|trust| &trust.value)
    });
    let (usual, most) = camps.first()?;
    let strangers = camps
        .iter()
        .filter(|(keys, _)| !keys.iter().any(|key| usual.contains(key)));
    let odd: Vec<_> = strangers.flat_map(|(_, camp)| camp).copied().collect();
    let path = &odd.first()?.result.local.facts.trust.as_ref()?.source;
    let summary = format!(
        "the CA in {path} on {} is not the one on {}",
        names(&odd),
        names(most)
    );
    let fix = format!(
        "Give all hosts one CA: copy it from {} to {}, reissue the certificates there from it, and restart etcd.",
        most[0].name,
        names(&odd)
    );
    let bites = require == Require::Startable || hosts.iter().any(|host| host.suffers(SYMPTOMS));
    let Insight { finding, .. } = insight(
        "cert_untrusted",
        Weight::fault_if(bites),
        summary,
        fix,
        &odd,
    )?;
    Some(Insight {
        finding: finding.subject(path),
        replaces: if bites { SYMPTOMS } else { &[] },
    })
}

fn cluster_ids(hosts: &[Host]) -> Option<Insight> {
    let camps = camps(hosts, |host| {
        host.result
            .local
            .facts
            .own_cluster
            .as_ref()
            .or(host.result.cluster.id.as_ref())
    });
    let odd: Vec<_> = camps
        .iter()
        .skip(1)
        .flat_map(|(_, camp)| camp)
        .copied()
        .collect();
    if odd.is_empty() {
        return None;
    }
    let each: Vec<_> = camps
        .iter()
        .take(7)
        .map(|(id, camp)| format!("{} on {}", clip(id, 16), names(camp)))
        .collect();
    let mut summary = format!(
        "the hosts are in {} different clusters: {}",
        camps.len(),
        each.join("; ")
    );
    let difference = bootstrap_difference(hosts);
    summary.extend(difference.as_ref().map(|(_, how)| format!("; {how}")));
    let fix = format!(
        "Take a snapshot of each cluster, and choose the one to keep. Once that has quorum, join the other hosts \
        ({}, if you keep {}'s) with etcdctl member add, the initial-cluster that it prints, and an empty data directory.",
        names(&odd),
        camps[0].1[0].name
    );
    let replaces: &[&str] = if difference.is_some() {
        &["cluster_id_mismatch", "stale_data_dir"]
    } else {
        &["cluster_id_mismatch"]
    };
    Some(Insight {
        replaces,
        ..insight("cluster_id_mismatch", Weight::Fault, summary, fix, &odd)?
    })
}

/// The settings of a first start count only on a host without data, and only while there is no cluster to join.
fn bootstraps(hosts: &[Host]) -> Option<Insight> {
    let (odd, summary) = bootstrap_difference(hosts)?;
    let is_first_start = odd
        .iter()
        .all(|host| host.result.local.has_data == Some(false));
    let source = &odd[0].result.local.facts.bootstrap.as_ref()?.source;
    let fix = format!(
        "Give every host the same initial-cluster and token. On {} see {source}.",
        names(&odd)
    );
    let is_formed = hosts.iter().any(|host| host.result.quorum == Quorum::Held);
    insight(
        "initial_cluster_mismatch",
        Weight::Fault,
        summary,
        fix,
        &odd,
    )
    .filter(|_| is_first_start && !is_formed)
}

/// The hosts whose bootstrap settings are not the most common, and how they differ.
fn bootstrap_difference(hosts: &[Host]) -> Option<(Vec<&Host>, String)> {
    let camps = camps(hosts, |host| {
        host.result
            .local
            .facts
            .bootstrap
            .as_ref()
            .map(|Sourced { value, .. }| value)
    });
    let (((usual, _), most), ((theirs, _), first)) = (camps.first()?, camps.get(1)?);
    let only = |a: &str, b: &str| {
        unique(
            a.split(',')
                .filter(|entry| !b.split(',').any(|other| other == *entry))
                .map(|entry| clip(entry, 120)),
        )
    };
    let parts = [("has", only(theirs, usual)), ("lacks", only(usual, theirs))];
    let parts: Vec<_> = parts
        .iter()
        .filter(|(_, entries)| !entries.is_empty())
        .map(|(verb, entries)| format!("{verb} {}", list(entries)))
        .collect();
    let how = match parts.is_empty() {
        true => format!(
            "initial-cluster-token on {} is not the one on {}",
            names(first),
            names(most)
        ),
        false => format!(
            "initial-cluster on {} {}, unlike that on {}",
            names(first),
            parts.join(" and "),
            names(most)
        ),
    };
    Some((
        camps[1..]
            .iter()
            .flat_map(|(_, camp)| camp)
            .copied()
            .collect(),
        how,
    ))
}
