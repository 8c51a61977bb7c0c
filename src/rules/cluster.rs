//! Whether the cluster has a leader, and whether there is a cluster at all.

use super::finding::{Code, Finding, Retry, Tier, Weight};
use super::{Topic, input, reach, traces};
use crate::analysis::{Member, Quorum, Roster, View};
use crate::base::text::{clip, count, list};
use crate::model::{Answer, Origin, Probe, Read, Require};

pub const TOPIC: Topic = Topic {
    check: "quorum",
    codes: &[&CLUSTER_EXISTS, &NOT_LOST, &NO_QUORUM],
    findings,
    skipped,
};

pub static CLUSTER_EXISTS: Code = Code {
    name: "cluster_exists",
    tier: Tier::Gate,
    retry: Retry::No,
    meaning: "`absent` is required, and a cluster exists or cannot be ruled out.",
    detection: "An endpoint or a configured peer does anything but refuse, etcd runs here in any namespace, \
                or this host has data, a missing data disk or a place that cannot be examined.",
    remedy: "Join the existing cluster. Bootstrapping a new one beside it would split the data.",
};

pub static NOT_LOST: Code = Code {
    name: "quorum_not_lost",
    tier: Tier::Gate,
    retry: Retry::No,
    meaning: "`quorum_lost` is required, and the cluster serves or is not proved unable to.",
    detection: "A voter is ruled out when it reports no leader, when its own host finds it stopped, or when it is in \
        `assume_down` and does not answer. The rest could still be a majority.",
    remedy: "Do not restore. Once you have seen that the missing members are gone, name them in `assume_down`.",
};

static NO_QUORUM: Code = Code {
    name: "no_quorum",
    tier: Tier::NoQuorum,
    retry: Retry::Yes("an election may be under way, or the other members may be starting"),
    meaning: "A member has no leader, and nothing deeper is known.",
    detection: "It reports no leader, does not finish a linearizable read, or has not opened its client port since it started.",
    remedy: "Bring a majority of the voters up, and let them reach each other's peer ports. Run etcd_health on each.",
};

/// The cause of last resort, for a failure that no rule explains.
pub fn unexplained() -> Finding {
    let summary = "no member gave the answers needed to judge the requirement";
    NO_QUORUM.finding(
        Weight::Fault,
        summary,
        "Run etcd_health on each member's host, as root, with a longer timeout.",
    )
}

fn findings(view: &View) -> Vec<Finding> {
    let is_expected = view.evidence.params.require == Require::Startable;
    leaderless(view)
        .filter(|_| !is_expected)
        .into_iter()
        .chain(existence(view))
        .chain(survival(view))
        .chain(listless(view))
        .collect()
}

fn listless(view: &View) -> Option<Finding> {
    let is_needed = view.evidence.params.require.has_targets() && view.roster != Roster::Live;
    let probe = view.answered().find(|probe| is_needed && probe.served())?;
    let (why, fix) = match probe.answer()? {
        Answer { hidden: true, .. } => ("without a login", "Pass user and password."),
        Answer {
            members: Some(_), ..
        } => (
            "as with etcd's gRPC proxy",
            "Name the members themselves in endpoints.",
        ),
        _ => return None,
    };
    let finding = input::invalid_argument(&format!("{} gives no member list, {why}", probe.url));
    Some(
        Finding {
            weight: Weight::Fault,
            fix: fix.into(),
            ..finding
        }
        .for_request(),
    )
}

fn skipped(view: &View) -> Option<String> {
    (!view.serves() && !view.is_unavailable()).then(|| "no member answered".into())
}

fn leaderless(view: &View) -> Option<Finding> {
    if view.serves() {
        let cut_off: Vec<_> = view
            .members
            .iter()
            .filter(|member| member.reports_no_leader())
            .map(Member::label)
            .collect();
        let summary = format!(
            "no leader is known to {}, while the rest of the cluster serves",
            list(&cut_off)
        );
        let fix = match cut_off == [view.local_label()] {
            true => {
                "Run etcd_health on the other members, to see what keeps them from this one.".into()
            }
            false => format!(
                "Run etcd_health on {}, to see what keeps it from its peers.",
                list(&cut_off)
            ),
        };
        return (!cut_off.is_empty()).then(|| {
            NO_QUORUM
                .finding(Weight::Fault, summary, fix)
                .about(cut_off)
        });
    }
    let is_following =
        |probe: &Probe| probe.read() == Some(&Read::Learner) && !probe.reports_no_leader();
    let mut endpoints = view
        .evidence
        .probes
        .iter()
        .filter(|probe| probe.is_endpoint());
    if view.roster == Roster::Unknown && endpoints.clone().all(is_following) {
        let why = format!(
            "{} is a learner, which shows neither the quorum nor the members",
            endpoints.next()?.url
        );
        let fix = "Add a voter's client URL to endpoints.".into();
        return Some(Finding {
            weight: Weight::Fault,
            fix,
            ..input::invalid_argument(&why)
        });
    }
    let is_stuck = |probe: &&Probe| {
        probe.read().is_some() && !view.is_foreign(probe)
            || reach::awaits_quorum(view, probe) && probe.origin != Origin::Guessed
    };
    let stuck: Vec<_> = view.evidence.probes.iter().filter(is_stuck).collect();
    let voters = view.count_voters(|member| member.answers() || member.peer_answers());
    let mut summary = format!(
        "no leader is known to {}",
        list(stuck.iter().map(|probe| view.label(probe)))
    );
    if view.roster == Roster::Live {
        summary.push_str(&format!(
            ": {} of {} answered, and it takes {}",
            voters.up,
            count(voters.all, "voter"),
            voters.majority()
        ));
    }
    let fix = match voters.have_quorum() || view.roster != Roster::Live {
        true => {
            "If it lasts, the members cannot reach each other: run etcd_health on each of them."
        }
        false => {
            "Bring the other members up. If a majority is gone for good, restore from a snapshot."
        }
    };
    let source = format!("probe of {}", stuck.first()?.url);
    Some(
        NO_QUORUM
            .finding(Weight::Fault, summary, fix)
            .source(source),
    )
}

fn survival(view: &View) -> Option<Finding> {
    if view.evidence.params.require != Require::QuorumLost {
        return None;
    }
    let possible: Vec<_> = view
        .voters()
        .filter(|member| !view.is_ruled_out(member))
        .collect();
    let is_assumed = |member: &&&Member| view.is_assumed_down(member);
    let notes = possible
        .iter()
        .filter(is_assumed)
        .map(|member| format!("; {} is in assume_down, and answers", member.label()));
    let strangers = view
        .evidence
        .params
        .assume_down
        .iter()
        .filter(|word| matches!(view.find(word), Ok(None)));
    let notes = notes
        .chain(strangers.map(|word| format!("; '{}' in assume_down is no member", clip(word, 80))));
    let finding = match view.quorum() {
        Quorum::Lost => return None,
        Quorum::Held => still_serves(
            view.answered()
                .filter(|probe| probe.served())
                .map(|probe| view.label(probe)),
        ),
        Quorum::Unknown if view.evidence.probes.iter().any(Probe::served) => {
            let places = view
                .evidence
                .probes
                .iter()
                .filter(|probe| probe.served())
                .map(|probe| probe.url.authority());
            let summary = format!(
                "the loss of quorum is not proved: another cluster serves at {}",
                list(places)
            );
            NOT_LOST.finding(
                Weight::Fault,
                summary,
                "Do not restore before you know which; it may be this one, restored.",
            )
        }
        Quorum::Unknown
            if view.local().is_some_and(|local| view.is_data_in_use(local))
                && !view.local_runs() =>
        {
            let summary = format!(
                "the loss of quorum is not proved: a process on this host runs on the data of {}, out of sight from here",
                view.local_label()
            );
            let fix = "Do not restore. That etcd is in another network namespace: give endpoints that lead to it.";
            NOT_LOST
                .finding(Weight::Fault, summary, fix)
                .about([view.local_label()])
        }
        Quorum::Unknown if view.knows_voters() => {
            let finding = may_serve(possible.iter().map(|member| member.label()).collect());
            Finding {
                summary: finding.summary.clone() + &notes.take(3).collect::<String>(),
                ..finding
            }
        }
        Quorum::Unknown => may_serve(Vec::new()),
    };
    Some(finding)
}

/// Why `quorum_lost` is untrue.
pub fn still_serves(members: impl Iterator<Item = String>) -> Finding {
    let summary = format!(
        "the cluster has quorum: a linearizable read succeeded on {}",
        list(members)
    );
    NOT_LOST.finding(
        Weight::Fault,
        summary,
        "Do not restore. Replace broken members with member remove and member add.",
    )
}

/// Why `quorum_lost` is unproven. Without any voters that are `possible`, the voters are unknown.
pub fn may_serve(possible: Vec<String>) -> Finding {
    let (summary, fix) = match possible.is_empty() {
        true => (
            "the loss of quorum is not proved: no member list could be had".into(),
            "Do not restore. Run this as root on a host that has the cluster's data; see the other findings.",
        ),
        false => (
            format!(
                "the loss of quorum is not proved: {} may be serving, out of sight from here",
                list(&possible)
            ),
            "Do not restore yet. Look at those hosts, and name in assume_down the members that are gone for good.",
        ),
    };
    NOT_LOST
        .finding(Weight::Fault, summary, fix)
        .about(possible)
}

fn existence(view: &View) -> Option<Finding> {
    let evidence = view.evidence;
    if evidence.params.require != Require::Absent || view.is_absent() {
        return None;
    }
    let answering: Vec<_> = view.answered().map(|probe| view.label(probe)).collect();
    let join = "Do not bootstrap a new cluster: join the existing one, with initial-cluster-state=existing.";
    let (summary, fix): (_, String) = match (
        &evidence.data.has_wal,
        &evidence.instance.process,
        evidence.traces.first(),
    ) {
        _ if !answering.is_empty() => (
            format!(
                "a cluster exists: there are answers from {}",
                list(&answering)
            ),
            join.into(),
        ),
        (_, Some(process), _) => (
            format!("etcd is running on this host, as process {}", process.pid),
            join.into(),
        ),
        (Ok(true), ..) => (
            format!("this host has etcd data in {}", evidence.data.path),
            "Start etcd on that data. If it is meant to go, back it up and move it away first."
                .into(),
        ),
        (Err(why), ..) => (
            format!("a cluster cannot be ruled out: {why}"),
            "Run as root (become: true).".into(),
        ),
        (.., Some(trace)) => {
            let (summary, fix) = traces::describe(trace);
            let doubt = if trace.is_proof() {
                ""
            } else {
                "a cluster cannot be ruled out: "
            };
            (format!("{doubt}{summary}"), fix)
        }
        _ => {
            let doubtful = evidence.probes.iter().filter(|probe| !probe.refused());
            let doubts = doubtful.filter_map(|probe| {
                Some(format!("{} {}", probe.url.authority(), probe.failure()?))
            });
            let doubts = doubts.chain(evidence.doubt_about_peers());
            let fix = "Bootstrap only when every member's host is up and refuses the connection; see the other findings.";
            (
                format!("a cluster cannot be ruled out: {}", list(doubts)),
                fix.into(),
            )
        }
    };
    Some(CLUSTER_EXISTS.finding(Weight::Fault, summary, fix))
}
