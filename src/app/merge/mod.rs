//! One diagnosis from the results of all hosts. Nothing is probed.

mod compare;
mod hosts;
mod retell;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use serde_json::Value;

use self::hosts::{Host, Hosts};
use crate::analysis::{Health, Quorum, State};
use crate::base::quorum::Voters;
use crate::base::text::list;
use crate::model::{Params, Require};
use crate::report::outcome::{Local, Outcome, Row};
use crate::rules::cluster::{CLUSTER_EXISTS, NOT_LOST, may_serve, still_serves};
use crate::rules::finding::{Finding, Weight};
use crate::rules::input::{RESULT_MISSING, invalid_argument};
use crate::rules::reach::MEMBER_DOWN;
use crate::verdict::{Rc, Verdict, checks};

pub fn diagnose(params: &Params, results: &Value) -> Outcome {
    let merged = Hosts::parse(results)
        .and_then(|hosts| Ok(merge(params, requirement(params, &hosts.heard)?, &hosts)));
    merged.unwrap_or_else(|why| Outcome::refused(invalid_argument(&why), &params.secrets()))
}

/// The one that is given, or else the hosts' own. `known` only lets a playbook go on, so it stands for `healthy`.
fn requirement(params: &Params, hosts: &[Host]) -> Result<Require, String> {
    let theirs = hosts
        .iter()
        .filter_map(|host| Require::parse(&host.result.local.facts.require).ok());
    let shared = theirs
        .clone()
        .next()
        .filter(|first| theirs.clone().all(|other| other == *first) && *first != Require::Known);
    let require = shared
        .filter(|_| !params.require_is_given)
        .unwrap_or(params.require);
    let needs_own_run = require.has_targets() || require == Require::Startable;
    match hosts
        .iter()
        .find(|host| needs_own_run && !was_asked(host, require))
    {
        Some(Host { name, .. }) => Err(format!(
            "{0} can be merged only if each host was checked with require={0}, and {name} was not",
            require.name()
        )),
        None => Ok(require),
    }
}

/// Whether the host's own verdict is about this requirement. A run that was refused failed any.
fn was_asked(host: &Host, require: Require) -> bool {
    ["", require.name()].contains(&host.result.local.facts.require.as_str())
}

fn merge(params: &Params, require: Require, hosts: &Hosts) -> Outcome {
    let heard = &hosts.heard[..];
    let insights = compare::all(heard, require, params.max_clock_offset);
    let is_faulty = insights
        .iter()
        .any(|insight| insight.finding.weight == Weight::Fault);
    let best = heard
        .iter()
        .rev()
        .map(|host| &host.result)
        .max_by_key(|result| {
            (
                result.quorum == Quorum::Held,
                result.cluster.voters.is_some(),
                result.cluster.fault_tolerance,
                result.members.len(),
            )
        });
    let members: Vec<_> = best
        .iter()
        .flat_map(|best| &best.members)
        .map(|row| fullest(heard, row))
        .collect();
    let possible = possible_voters(params, heard, &members);
    let (state, quorum) = (state(hosts, is_faulty), quorum(heard, &members, &possible));
    let rc = judge(hosts, require, state, quorum, is_faulty);

    let told = retell::all(heard, require, &insights);
    let mut findings: Vec<_> = insights
        .into_iter()
        .map(|insight| (insight.finding.weight == Weight::Fault, insight.finding))
        .chain(told)
        .collect();
    findings.retain(|(_, finding)| {
        let is_expected =
            finding.is(&MEMBER_DOWN) && state == State::Absent && require.accepts_absence();
        !is_expected
            && !finding.is(&NOT_LOST)
            && (require == Require::Absent || !finding.is(&CLUSTER_EXISTS))
    });
    let is_explained = findings.iter().any(|(is_error, _)| *is_error);
    findings.extend(missing(
        hosts,
        rc == Rc::CannotTell && (!is_explained || needs_all(require)),
    ));
    if rc != Rc::Holds {
        let has_gate = findings
            .iter()
            .any(|(_, finding)| finding.is(&CLUSTER_EXISTS));
        if state == State::Absent && !is_explained && !require.accepts_absence() {
            let finding = MEMBER_DOWN.finding(
                Weight::Fault,
                "no host runs etcd or has its data",
                "Install and start etcd.",
            );
            findings.push((true, finding));
        }
        findings.extend(
            gate(hosts, require, possible)
                .filter(|_| !has_gate)
                .map(|finding| (true, finding)),
        );
    }
    findings
        .iter_mut()
        .for_each(|(is_error, _)| *is_error &= rc != Rc::Holds);

    let verdict = Verdict::settle(
        params,
        rc,
        state,
        findings,
        checks(|topic| skipped(heard, topic.check)),
    );
    let facts = Outcome {
        quorum,
        cluster: best.map(|best| best.cluster.clone()).unwrap_or_default(),
        members,
        local: Local {
            hostname: crate::collect::host::name(),
            ..Local::default()
        },
        ..Outcome::default()
    };
    facts
        .judged(&verdict, require.name())
        .cleaned(&params.secrets())
}

/// A member as the host saw it that saw most of it.
fn fullest(hosts: &[Host], row: &Row) -> Row {
    let same = hosts
        .iter()
        .flat_map(|host| &host.result.members)
        .filter(|other| row.id.is_some() && other.id == row.id);
    let best = same
        .chain([row])
        .max_by_key(|other| (other.health == Health::Up, other.health == Health::Down));
    Row {
        is_leader: row.is_leader,
        ..best.unwrap_or(row).clone()
    }
}

/// The names of the voters that no host has ruled out. None are known without the cluster's own member list.
fn possible_voters(params: &Params, hosts: &[Host], members: &[Row]) -> Vec<String> {
    let proved: BTreeSet<_> = hosts
        .iter()
        .flat_map(|host| &host.result.local.facts.ruled_out)
        .collect();
    let is_out = |row: &Row, id: &String| {
        let is_named =
            |word: &String| *word == row.name || word == id || row.peer_urls.contains(word);
        proved.contains(id) || row.health != Health::Up && params.assume_down.iter().any(is_named)
    };
    let voters = members
        .iter()
        .filter(|row| !row.is_learner && row.id.as_ref().is_some_and(|id| !is_out(row, id)));
    voters.map(Row::label).collect()
}

fn quorum(hosts: &[Host], members: &[Row], possible: &[String]) -> Quorum {
    let any = |quorum| hosts.iter().any(|host| host.result.quorum == quorum);
    let all = members
        .iter()
        .filter(|row| !row.is_learner && row.id.is_some())
        .count();
    // A host that rules anyone out vouches for its member list.
    let is_sure = |result: &Outcome| {
        result.cluster.voters.is_some() || !result.local.facts.ruled_out.is_empty()
    };
    let is_proof = all > 0 && hosts.iter().any(|host| is_sure(&host.result));
    // A host may be in a cluster of its own, as after a package's first start. Its loss is not the others'.
    let ids = |host: &Host| -> BTreeSet<_> {
        host.result
            .members
            .iter()
            .filter_map(|row| row.id.clone())
            .collect()
    };
    let lists: Vec<_> = hosts
        .iter()
        .map(ids)
        .filter(|ids| !ids.is_empty())
        .collect();
    let is_one_cluster = lists.iter().all(|ids| !ids.is_disjoint(&lists[0]));
    match () {
        () if any(Quorum::Held) => Quorum::Held,
        () if !is_one_cluster => Quorum::Unknown,
        () if any(Quorum::Lost)
            || is_proof
                && !(Voters {
                    all,
                    up: possible.len(),
                })
                .have_quorum() =>
        {
            Quorum::Lost
        }
        () => Quorum::Unknown,
    }
}

fn state(hosts: &Hosts, is_faulty: bool) -> State {
    let any = |states: &[State]| {
        hosts
            .heard
            .iter()
            .any(|host| states.contains(&host.result.state))
    };
    match () {
        () if any(&[State::Healthy])
            && !is_faulty
            && !any(&[State::Degraded, State::Unavailable, State::Absent]) =>
        {
            State::Healthy
        }
        () if any(&[State::Healthy, State::Degraded]) => State::Degraded,
        () if any(&[State::Unavailable]) => State::Unavailable,
        () if any(&[State::Absent]) && !any(&[State::Unknown]) && hosts.missing.is_empty() => {
            State::Absent
        }
        () => State::Unknown,
    }
}

/// Whether the requirement is about each host, so that the others cannot answer for one.
fn needs_all(require: Require) -> bool {
    require.has_targets() || matches!(require, Require::Absent | Require::Startable)
}

fn judge(hosts: &Hosts, require: Require, state: State, quorum: Quorum, is_faulty: bool) -> Rc {
    let shown = |holds: bool, is_shown: bool| match () {
        () if holds => Rc::Holds,
        () if is_shown => Rc::Fails,
        () => Rc::CannotTell,
    };
    let own = |host: &Host| {
        let (
            Outcome {
                rc, state, local, ..
            },
            is_known,
        ) = (&host.result, host.result.state != State::Unknown);
        match require {
            _ if was_asked(host, require) => shown(*rc == 0, *rc == 1),
            Require::Absent => shown(
                *state == State::Absent,
                is_known || local.has_data == Some(true),
            ),
            _ => shown(*state == State::Healthy, is_known),
        }
    };
    let is_complete = !hosts.heard.is_empty() && (hosts.missing.is_empty() || !needs_all(require));
    let breaks = is_faulty && require != Require::Absent;
    match require {
        Require::Quorum => shown(quorum == Quorum::Held, state != State::Unknown),
        Require::Known => shown(state != State::Unknown, false),
        Require::QuorumLost => shown(
            quorum == Quorum::Lost,
            quorum == Quorum::Held || state == State::Absent,
        ),
        _ => shown(
            is_complete && !breaks && hosts.heard.iter().all(|host| own(host) == Rc::Holds),
            breaks || hosts.heard.iter().any(|host| own(host) == Rc::Fails),
        ),
    }
}

fn missing(hosts: &Hosts, is_reason: bool) -> Option<(bool, Finding)> {
    let summary = list(
        hosts
            .missing
            .iter()
            .map(|(name, why)| format!("{name} {why}")),
    );
    let weight = if is_reason {
        Weight::Fault
    } else {
        Weight::Info
    };
    let finding = RESULT_MISSING.finding(weight, summary, "Run etcd_health there too.");
    let finding = finding
        .subjects(hosts.missing.iter().map(|(name, _)| name))
        .source("merge")
        .for_request();
    (!hosts.missing.is_empty()).then_some((is_reason, finding))
}

/// Why `absent` or `quorum_lost` does not hold.
fn gate(hosts: &Hosts, require: Require, possible: Vec<String>) -> Option<Finding> {
    let names = |fits: fn(&Outcome) -> bool| -> Vec<String> {
        hosts
            .heard
            .iter()
            .filter(|host| fits(&host.result))
            .map(|host| host.name.clone())
            .collect()
    };
    let (serving, seeing) = (
        names(|result| result.quorum == Quorum::Held),
        names(|result| {
            !matches!(result.state, State::Absent | State::Unknown)
                || result.local.has_data == Some(true)
        }),
    );
    let exists = |summary: String, fix: &str, hosts: Vec<String>| {
        CLUSTER_EXISTS
            .finding(Weight::Fault, summary, fix)
            .subjects(hosts)
    };
    match require {
        Require::QuorumLost if serving.is_empty() => Some(may_serve(possible)),
        Require::QuorumLost => Some(still_serves(serving.into_iter())),
        Require::Absent if seeing.is_empty() => {
            let mut unknown = names(|result| result.state == State::Unknown);
            unknown.extend(hosts.missing.iter().map(|(name, _)| name.clone()));
            let summary = format!(
                "a cluster cannot be ruled out: the state of {} is unknown",
                list(&unknown)
            );
            Some(exists(
                summary,
                "Bootstrap only when every host finds it absent; see the other findings.",
                unknown,
            ))
        }
        Require::Absent => {
            let summary = format!("a cluster or its data is seen on {}", list(&seeing));
            Some(exists(
                summary,
                "Do not bootstrap a new cluster: start or join the existing one.",
                seeing,
            ))
        }
        _ => None,
    }
}

fn skipped(hosts: &[Host], check: &str) -> Option<String> {
    let reason = |host: &Host| {
        Some(format!(
            "on {}: {}",
            host.name,
            host.result.checks.get(check)?["reason"].as_str()?
        ))
    };
    if hosts.is_empty() {
        Some("no host gave a result".into())
    } else {
        hosts.iter().find_map(reason)
    }
}
