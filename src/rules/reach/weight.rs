//! Which failed probes matter, and how much.

use super::{PORT_BLOCKED, classify, is_dead};
use crate::analysis::{Member, Roster, View};
use crate::model::{Origin, Port, Probe, Require, Stage};
use crate::rules::{Retry, Weight};

/// The failed probes that stand for something wrong, each with how much it matters.
pub fn failing<'a>(view: &View<'a>) -> Vec<(&'a Probe, Weight)> {
    let weighed = view
        .evidence
        .probes
        .iter()
        .filter(|probe| probe.failure().is_some());
    weighed
        .filter_map(|probe| Some((probe, weigh(view, probe)?)))
        .collect()
}

fn weigh(view: &View, probe: &Probe) -> Option<Weight> {
    match view.evidence.params.require {
        Require::Startable => weigh_for_start(view, probe),
        Require::SafeToRestart if view.changes_local() => {
            weigh_now(view, probe).max(weigh_for_start(view, probe))
        }
        Require::SafeToAdd if view.is_joining() => {
            weigh_now(view, probe).max(weigh_for_join(view, probe))
        }
        _ => weigh_now(view, probe),
    }
}

/// A newcomer must reach the peer port of every member that serves.
pub fn weigh_for_join(view: &View, probe: &Probe) -> Option<Weight> {
    let is_needed = view
        .owner(probe)
        .is_some_and(|member| member.serves() && !member.peer_answers());
    (probe.port == Port::Peer && is_needed && (is_dead(probe) || view.failure_is_conclusive(probe)))
        .then_some(Weight::Fault)
}

fn weigh_now(view: &View, probe: &Probe) -> Option<Weight> {
    let Some(member) = view.owner(probe) else {
        let is_no_member = view.roster == Roster::Live && is_dead(probe);
        let has_list = matches!(view.roster, Roster::Live | Roster::Stored);
        let counts = probe.is_endpoint()
            || !view.serves() && view.is_related && view.failure_is_conclusive(probe) && !has_list;
        return (counts && !is_no_member && (probe.is_endpoint() || probe.origin != Origin::Bound))
            .then_some(Weight::Fault);
    };
    let is_only_word = member
        .client
        .iter()
        .all(|client| client.origin == Origin::Guessed)
        && !probe.connected();
    match probe.port {
        _ if member.is_unstarted() && is_dead(probe) || probe.origin == Origin::Guessed => None,
        _ if member.is_private() && view.serves() => None,
        _ if !member.answers() && is_own_way_in(view, member, probe) => None,
        Port::Client if !member.answers() => Some(Weight::Fault),
        // Many routers do not translate a host's own public address for it.
        Port::Client if member.is_local && !view.evidence.is_this_host(&probe.url) => {
            Some(Weight::Info)
        }
        Port::Client if member.is_local && view.evidence.is_own_alias(probe.port, &probe.url) => {
            Some(Weight::Info)
        }
        Port::Client if probe.origin == Origin::Given => Some(Weight::Fault),
        Port::Client => (!probe.url.is_loopback()).then_some(Weight::Warning),
        Port::Peer
            if member.peer_answers() || member.is_local && view.local_runs() && is_dead(probe) =>
        {
            None
        }
        Port::Peer if !view.failure_is_conclusive(probe) => {
            (is_only_word && !member.answers()).then_some(Weight::Fault)
        }
        Port::Peer => (!member.serves()
            || view.local_runs() && view.local().is_some() && !view.local_serves())
        .then_some(Weight::Fault),
    }
}

/// The local member's translated address may be silent from here in any case. Its own sockets tell how it is.
fn is_own_way_in(view: &View, member: &Member, probe: &Probe) -> bool {
    let evidence = view.evidence;
    let is_told = member
        .client
        .iter()
        .any(|own| evidence.is_bound(own) && (own.refused() || own.connected()));
    member.is_local
        && is_told
        && is_dead(probe)
        && probe.ip().is_some()
        && !probe.refused()
        && !evidence.is_bound(probe)
}

/// Before a start, peers that are not up are expected, and only the way to their peer ports counts.
fn weigh_for_start(view: &View, probe: &Probe) -> Option<Weight> {
    let is_not_up = classify(view, probe).is_some_and(|code| matches!(code.retry, Retry::Yes(_)))
        || probe.hangs();
    let is_own =
        view.evidence.is_bound(probe) || view.evidence.advertised(probe.port).contains(&probe.url);
    let is_peer = probe.port == Port::Peer && view.owner(probe).is_some();
    let may_be_old = view.roster == Roster::Stored
        && !view
            .evidence
            .configured_peers()
            .iter()
            .any(|(_, url)| *url == probe.url);
    let is_blocked = classify(view, probe).is_some_and(|code| code.name == PORT_BLOCKED.name);
    let is_inert = view.roster == Roster::Live
        && view.evidence.data.has_wal == Ok(true)
        && view
            .owner(probe)
            .is_some_and(|member| is_peer && !member.peer_targets.contains(&probe.url));
    match () {
        () if is_inert
            || is_not_up
            || is_own
                && probe
                    .failure()
                    .is_some_and(|failure| failure.stage() != Stage::Dns) =>
        {
            None
        }
        () if is_peer && view.failure_is_conclusive(probe) => Some(Weight::fault_if(!may_be_old)),
        () => is_blocked.then_some(Weight::Warning),
    }
}
