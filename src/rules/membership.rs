//! Who is in the cluster, against who is thought to be.

use super::addresses::ACCESS_IP_MISMATCH;
use super::{Code, Depth, Effect, Finding, Retry, Weight};
use super::{Topic, joining, reach};
use crate::analysis::{Member, Roster, Target, View};
use crate::base::text::{commas, list, quote, unique};
use crate::base::url::Url;
use crate::model::{Origin, Port, Probe, Require};

pub const TOPIC: Topic = Topic {
    check: "membership",
    codes: &[
        &ID_MISMATCH,
        &PEER_URL_STALE,
        &NOT_ADDED,
        &UNSTARTED,
        &NOT_MEMBER,
    ],
    findings,
    skipped,
};

pub static ID_MISMATCH: Code = Code {
    name: "cluster_id_mismatch",
    depth: Depth::Membership,
    effect: Effect::ExcludesMember,
    retry: Retry::No,
    meaning: "The endpoints belong to different clusters, each of which may look healthy alone.",
    detection: "The cluster IDs in the answers differ; or two parts serve under one ID, each with its own leader, \
        and one does not list the other.",
    remedy: "If they should be one cluster, snapshot each, choose the one to keep, and add the others to it as new members.",
};

pub static PEER_URL_STALE: Code = Code {
    name: "peer_url_stale",
    depth: Depth::Membership,
    effect: Effect::ExcludesMember,
    retry: Retry::No,
    meaning: "The peer URLs that the cluster has stored for this member are not the configured ones. etcd reads \
        `initial-advertise-peer-urls` only at its first start, so the others still dial the old address.",
    detection: "The setting is compared with the member's row in the member list. It only warns while the member \
        serves or the stored address still leads to it.",
    remedy: "Run `etcdctl member update`, or put the setting back.",
};

pub static NOT_ADDED: Code = Code {
    name: "member_not_added",
    depth: Depth::Membership,
    effect: Effect::ExcludesMember,
    retry: Retry::No,
    meaning: "The cluster does not know the member that the requirement is about, or not as its settings describe it.",
    detection: "No row of the member list has exactly that name, ID or peer URL. Before a first start, \
        `initial-cluster`, its state and its token are compared with the running cluster as well.",
    remedy: "Run `etcdctl member add`, then start the member with the `initial-cluster` that it prints and \
        `initial-cluster-state=existing`.",
};

pub static UNSTARTED: Code = Code {
    name: "member_unstarted",
    depth: Depth::Reach,
    effect: Effect::Symptom,
    retry: Retry::Yes("the new member may be starting"),
    meaning: "A member was added and has not started. It already counts towards the quorum, unless it is a learner.",
    detection: "Its row in the member list has no name. This only warns while the cluster serves.",
    remedy: "Start it, or remove it again.",
};

pub static NOT_MEMBER: Code = Code {
    name: "endpoint_not_member",
    depth: Depth::Advice,
    effect: Effect::Symptom,
    retry: Retry::No,
    meaning: "A warning that an endpoint is dead and that no member has it, as with a host that is yet to join.",
    detection: "Nothing is at the address, and the member list does not have it.",
    remedy: "Join that host to the cluster, or take it out of `endpoints`.",
};

fn findings(view: &View) -> Vec<Finding> {
    let mut findings: Vec<_> = several_clusters(view)
        .into_iter()
        .chain(split(view))
        .collect();
    if view.roster == Roster::Live {
        let required = matches!(
            view.evidence.params.require,
            Require::Member | Require::Listed
        );
        let targets = view.targets().ok().filter(|_| required).unwrap_or_default();
        findings.extend(
            targets
                .iter()
                .filter(|target| target.member.is_none())
                .map(|target| not_added(view, target).for_request()),
        );
        let is_awaited = |member: &Member| {
            view.evidence.params.require == Require::Member
                && targets
                    .iter()
                    .any(|target| target.reference == member.reference())
        };
        let unstarted_members = view.members.iter().filter(|member| member.is_unstarted());
        findings
            .extend(unstarted_members.map(|member| unstarted(view, member, is_awaited(member))));
        findings.extend(strays(view));
        findings.extend(moved(view));
        findings.extend(
            view.members
                .iter()
                .filter_map(|member| misdirected(view, member)),
        );
    }
    findings.extend(joining::finding(view));
    findings
}

fn skipped(view: &View) -> Option<String> {
    (view.roster != Roster::Live).then(|| "no member gave its member list".into())
}

fn several_clusters(view: &View) -> Option<Finding> {
    let counts = |probe: &&Probe| {
        probe.is_endpoint() || view.owner(probe).is_some() && probe.origin != Origin::Guessed
    };
    let probes: Vec<_> = view
        .evidence
        .probes
        .iter()
        .filter(counts)
        .filter(|probe| probe.cluster_id().is_some())
        .collect();
    let foreign: Vec<_> = probes
        .iter()
        .filter(|probe| view.is_foreign(probe))
        .collect();
    let source = format!("probe of {}", foreign.first()?.url);
    let cluster = |id: u64| {
        let hosts = probes.iter().filter(|probe| probe.cluster_id() == Some(id));
        let mut places: Vec<_> = hosts
            .clone()
            .filter(|probe| probe.port == Port::Client)
            .collect();
        if places.is_empty() {
            places = hosts.collect();
        }
        format!(
            "{id:x} at {}",
            list(places.iter().map(|probe| probe.url.authority()))
        )
    };
    let ids = unique(probes.iter().filter_map(|probe| probe.cluster_id()));
    let summary = format!(
        "{} different clusters answer: {}",
        ids.len(),
        ids.iter()
            .take(7)
            .map(|id| cluster(*id))
            .collect::<Vec<_>>()
            .join("; ")
    );
    let fix = "If endpoints is right, the members were bootstrapped apart. Take a snapshot of each cluster, \
        choose one to keep, and join the other hosts to it with etcdctl member add and an empty data directory.";
    let finding = ID_MISMATCH
        .finding(Weight::Fault, summary, fix)
        .source(source);
    Some(finding.about(foreign.iter().map(|probe| view.reference_for(probe))))
}

fn split(view: &View) -> Option<Finding> {
    let apart: Vec<_> = view
        .answered()
        .filter(|probe| view.is_split_off(probe))
        .collect();
    let source = format!("probe of {}", apart.first()?.url);
    let rest = view
        .members
        .iter()
        .filter(|member| view.is_up(member))
        .map(Member::reference);
    let summary = format!(
        "the cluster is split, and both parts take writes: {} on one side, as after force-new-cluster, and {} on the other",
        view.places(apart.iter().copied()),
        list(rest)
    );
    let fix = "Take a snapshot of each part, and choose the one to keep. Stop the other, take force-new-cluster out of \
        its settings, and join its hosts afresh with etcdctl member remove, member add and an empty data directory.";
    Some(
        ID_MISMATCH
            .finding(Weight::Fault, summary, fix)
            .source(source)
            .about(apart.iter().map(|probe| view.reference_for(probe))),
    )
}

pub fn not_added(view: &View, target: &Target) -> Finding {
    let configured = view
        .evidence
        .settings()
        .filter(|_| target.is_local)
        .map(|settings| settings.value("name"));
    let name = configured.unwrap_or(if target.peer_urls.is_empty() {
        &target.reference.label
    } else {
        "NAME"
    });
    let urls = if target.peer_urls.is_empty() {
        "PEER_URL".into()
    } else {
        quote(commas(&target.peer_urls))
    };
    let who = match target.is_local && !target.peer_urls.is_empty() {
        true => format!("{} ({urls})", target.reference),
        false => format!("'{}'", target.reference),
    };
    let summary = format!(
        "{who} is not in the cluster, whose members are {}",
        list(view.members.iter().map(Member::reference))
    );
    let fix = format!(
        "Add it, then start it with initial-cluster-state=existing: {} member add {} --peer-urls={urls}",
        view.etcdctl(),
        quote(name)
    );
    NOT_ADDED
        .finding(Weight::Fault, summary, fix)
        .about([target.reference.clone()])
        .source("the member list")
}

/// A stored loopback URL is another matter. A configured one is inert while the stored one leads here.
fn moved(view: &View) -> Option<Finding> {
    let (evidence, local) = (view.evidence, view.local()?);
    let settings = evidence
        .settings()
        .filter(|settings| settings.is_sure_of(Port::Peer.advertise_flag()))?;
    let source = settings.source_of(Port::Peer.advertise_flag());
    let (stored, configured) = (&local.listing.peer_urls, evidence.advertised(Port::Peer));
    let is_own_row = match evidence.data.log {
        Some(log) => Some(log.cluster_id) == view.cluster_id && log.member_id == local.listing.id,
        None => local.answers(),
    };
    let is_comparable = |urls: &[Url]| !urls.is_empty() && !urls.iter().any(Url::is_loopback);
    if !is_own_row
        || !is_comparable(stored)
        || configured.is_empty()
        || same_urls(view, stored, &configured)
    {
        return None;
    }
    let leads_here = |url: &Url| {
        evidence
            .probe(Port::Peer, url)
            .is_some_and(|probe| probe.answer().is_some())
            || evidence.listens_at(Port::Peer, url)
                && evidence
                    .bound(Port::Peer)
                    .iter()
                    .any(|own| own.tls == url.tls)
    };
    let causes_failure =
        !stored.iter().any(leads_here) && (!view.serves() || view.local_runs() && !local.serves());
    let is_outward = is_comparable(&configured);
    if !is_outward && (!causes_failure || view.members.len() == 1) {
        return None;
    }
    let (old, new) = (commas(stored), commas(&configured));
    let summary = format!(
        "the cluster has {} at {old}, and {source} says {new}",
        local.reference()
    );
    let update = format!(
        "{} member update {:x} --peer-urls={}",
        view.etcdctl(),
        local.listing.id,
        quote(&new)
    );
    let fix = match view.serves() {
        _ if !is_outward => {
            format!(
                "Have {old} in listen-peer-urls and initial-advertise-peer-urls, and restart etcd."
            )
        }
        true => format!(
            "Put the setting back, or if the new address is right, tell the cluster: {update}"
        ),
        false => format!(
            "A change of address needs a quorum. Bring the members back on their old addresses, \
            then move one at a time: {update}"
        ),
    };
    let finding = PEER_URL_STALE
        .finding(Weight::fault_if(causes_failure), summary, fix)
        .source(source);
    Some(
        finding
            .about([local.reference()])
            .with("stored", old)
            .with("configured", new),
    )
}

/// etcd refuses two members with one peer URL, so two that lead to one place differ in their names.
fn misdirected(view: &View, member: &Member) -> Option<Finding> {
    let evidence = view.evidence;
    let url = member.peer_targets.first().filter(|_| !member.answers())?;
    let is_there = |other: &&Member| {
        other.answers()
            && other
                .peer_targets
                .iter()
                .any(|own| evidence.same_place(own, url))
    };
    let (other, ip) = (
        view.members.iter().find(is_there)?.reference(),
        evidence.ip_of(url)?,
    );
    let summary = format!(
        "{} advertises {}, which leads to {ip}, where {other} answers",
        member.reference(),
        url.host
    );
    let fix = format!("Correct {} in DNS or in /etc/hosts.", url.host);
    let finding = ACCESS_IP_MISMATCH
        .finding(Weight::Fault, summary, fix)
        .source(format!("probe of {url}"));
    (url.ip().is_none()).then(|| finding.about([member.reference()]).subject(&url.host))
}

/// As etcd compares peer URLs: in any order, with the scheme, and by address where the names differ.
pub fn same_urls(view: &View, a: &[Url], b: &[Url]) -> bool {
    let is_in = |urls: &[Url], url: &Url| {
        urls.iter()
            .any(|own| own.tls == url.tls && view.evidence.same_place(own, url))
    };
    a.iter().all(|url| is_in(b, url)) && b.iter().all(|url| is_in(a, url))
}

fn unstarted(view: &View, member: &Member, is_awaited: bool) -> Finding {
    let summary = format!(
        "the member at {} was added and has not started",
        member.reference()
    );
    let mut fix = "Start etcd there with initial-cluster-state=existing".to_owned();
    if view.serves() {
        fix.push_str(&format!(
            ", or undo the addition: {} member remove {:x}",
            view.etcdctl(),
            member.listing.id
        ));
    } else {
        fix.push_str(". It counts towards the quorum already.");
    }
    let weight = Weight::fault_if(is_awaited || !view.serves() && !member.listing.is_learner);
    UNSTARTED
        .finding(weight, summary, fix)
        .about([member.reference()])
        .source("the member list")
}

fn strays(view: &View) -> Option<Finding> {
    let is_stray = |probe: &&Probe| {
        probe.is_endpoint() && reach::is_dead(probe) && view.owner(probe).is_none()
    };
    let strays: Vec<_> = view.evidence.probes.iter().filter(is_stray).collect();
    let summary = format!(
        "nothing answers at {}, and no member has that address",
        list(strays.iter().map(|probe| probe.url.authority()))
    );
    let fix = match strays.iter().any(|probe| view.evidence.is_bound(probe))
        && joining::is_newcomer(view)
    {
        true => format!(
            "If this host is to join, add it before it starts: {}",
            joining::add_command(view)
        ),
        false => "If that host is not about to join, take it out of endpoints.".into(),
    };
    let finding = NOT_MEMBER.finding(Weight::Warning, summary, fix);
    let finding = reach::cite(finding, strays.first()?);
    Some(
        strays
            .iter()
            .fold(finding, |finding, probe| finding.subject(&probe.url)),
    )
}
