//! Why a member or an endpoint cannot be reached.

mod weight;
mod wording;

pub use self::weight::failing;
use self::weight::weigh_for_join;
pub use self::wording::LOOK_THERE;
use self::wording::describe;
use super::Topic;
use super::{Code, Depth, Effect, Finding, Retry, Weight};
use crate::analysis::{Member, View};
use crate::base::text::{list, unique};
use crate::base::url::Url;
use crate::model::{Failure, Port, Probe, Read, Require, Stage};

pub const TOPIC: Topic = Topic {
    check: "members",
    codes: &[
        &SCHEME_MISMATCH,
        &NOT_ETCD,
        &PORT_BLOCKED,
        &NAME_UNRESOLVED,
        &UNRESPONSIVE,
        &HOST_UNREACHABLE,
        &MEMBER_DOWN,
        &UNSEEN,
    ],
    findings,
    skipped,
};

pub static SCHEME_MISMATCH: Code = Code {
    name: "scheme_mismatch",
    depth: Depth::Reach,
    effect: Effect::Symptom,
    retry: Retry::No,
    meaning: "A URL says http and the port speaks TLS, or the reverse.",
    detection: "After a hang-up or gibberish, the other scheme is tried. Before a start, the advertised URLs are \
        compared with the listen URLs.",
    remedy: "Change the URL's scheme.",
};

pub static NOT_ETCD: Code = Code {
    name: "not_etcd",
    depth: Depth::Reach,
    effect: Effect::Symptom,
    retry: Retry::No,
    meaning: "Something other than etcd answers at the address.",
    detection: "The answer is not etcd's gRPC on a client port, or not its member list on a peer port.",
    remedy: "Correct the address or the port, or stop what has taken the port.",
};

pub static PORT_BLOCKED: Code = Code {
    name: "port_blocked",
    depth: Depth::Reach,
    effect: Effect::Symptom,
    retry: Retry::No,
    meaning: "A firewall drops or rejects the port.",
    detection: "An ICMP message prohibits it; or it is silent while the same host answers or refuses on another port. \
        Ports 22 and 9 are tried for that, with no data sent.",
    remedy: "Open the client port to clients and members, and the peer port between members.",
};

pub static NAME_UNRESOLVED: Code = Code {
    name: "name_unresolved",
    depth: Depth::Reach,
    effect: Effect::Symptom,
    retry: Retry::If("DNS does not answer"),
    meaning: "DNS has no such name, or does not answer.",
    detection: "The name is looked up in /etc/hosts and then by /etc/resolv.conf, as etcd looks it up.",
    remedy: "Correct the name, add its record, or mend the name server.",
};

pub static UNRESPONSIVE: Code = Code {
    name: "member_unresponsive",
    depth: Depth::Reach,
    effect: Effect::Symptom,
    retry: Retry::Yes("a stalled or starting member may recover"),
    meaning: "A member accepts connections and does not answer.",
    detection: "Both of its ports stay silent until the deadline, or its client port does while the others have quorum.",
    remedy: "Look on its host for a stopped process, a stalled disk or a lack of memory.",
};

pub static HOST_UNREACHABLE: Code = Code {
    name: "host_unreachable",
    depth: Depth::Reach,
    effect: Effect::Symptom,
    retry: Retry::Yes("the host may be rebooting"),
    meaning: "There is no route to a host, or it gives no sign of life.",
    detection: "Every port that was tried stays silent, or the network reports no route.",
    remedy: "Check that the host is on and that the address is right. A firewall that drops everything looks the same.",
};

pub static MEMBER_DOWN: Code = Code {
    name: "member_down",
    depth: Depth::Reach,
    effect: Effect::Symptom,
    retry: Retry::Yes("the member may be starting or restarting"),
    meaning: "The connection is refused, so most likely etcd is not running there.",
    detection: "The host resets the connection, or something accepts it and hangs up.",
    remedy: "Run etcd_health on that host, where it can see why.",
};

pub static UNSEEN: Code = Code {
    name: "member_unseen",
    depth: Depth::Reach,
    effect: Effect::Symptom,
    retry: Retry::No,
    meaning: "Nothing is known against a member, and it cannot be asked from here, so `healthy` cannot be judged.",
    detection: "The only way to the cluster is a gRPC proxy on another host. Or a member serves clients only on its own loopback, \
     and its peer port cannot make a read for us, which takes etcd 3.5 and a peer certificate.",
    remedy: "Name the members in `endpoints`, run the check on every member and merge the results, or require `quorum`.",
};

/// Whether nothing at all is at the address.
pub fn is_dead(probe: &Probe) -> bool {
    matches!(
        probe.failure(),
        Some(
            Failure::Refused
                | Failure::NoRoute
                | Failure::NoSuchName
                | Failure::Prohibited
                | Failure::Silent(Stage::Tcp)
        )
    )
}

pub fn cite(finding: Finding, probe: &Probe) -> Finding {
    let stage = probe.failure().map(|failure| failure.stage().name());
    finding
        .source(format!("probe of {}", probe.url))
        .with("stage", stage)
}

fn findings(view: &View) -> Vec<Finding> {
    let coded = failing(view)
        .into_iter()
        .filter_map(|(probe, weight)| Some((classify(view, probe)?, weight, probe)));
    let mut coded: Vec<_> = coded.collect();
    coded.sort_by_key(|(_, _, probe)| (probe.url.is_loopback(), probe.port == Port::Peer));
    let is_expected = |code: &Code| {
        code.name == MEMBER_DOWN.name
            && view.is_absent()
            && view.evidence.params.require.accepts_absence()
    };
    let mut findings = Vec::new();
    for (name, weight) in unique(coded.iter().map(|(code, weight, _)| (code.name, *weight))) {
        let group: Vec<_> = coded
            .iter()
            .filter(|(code, own, _)| code.name == name && *own == weight)
            .collect();
        let (code, probes) = (
            group[0].0,
            group.iter().map(|(.., probe)| *probe).collect::<Vec<_>>(),
        );
        if !is_expected(code) {
            let finding = describe(view, code, weight, &probes)
                .about(probes.iter().map(|probe| view.reference_for(probe)));
            findings.push(cite(
                finding.hinders_start_if(probes.iter().any(|probe| {
                    probe.port == Port::Peer
                        && (!matches!(code.retry, Retry::Yes(_))
                            || view.is_joining() && weigh_for_join(view, probe).is_some())
                })),
                probes[0],
            ));
        }
    }
    findings.extend(
        view.members
            .iter()
            .filter_map(|member| stalled(view, member)),
    );
    findings.extend(
        view.members
            .iter()
            .filter_map(|member| fails_peer_read(view, member)),
    );
    findings.extend(unseen(view));
    findings
}

fn fails_peer_read(view: &View, member: &Member) -> Option<Finding> {
    if member.serves() || !view.serves() {
        return None;
    }
    let summary = match member.peer_read? {
        Read::Failed(message) => format!(
            "{} fails a read through its peer port with '{message}'",
            member.reference()
        ),
        _ => format!(
            "{} answers on its peer port, and does not finish a read",
            member.reference()
        ),
    };
    let finding = UNRESPONSIVE.finding(
        Weight::Fault,
        summary,
        "Run etcd_health on its host, where it serves clients.",
    );
    Some(finding.about([member.reference()]).source("its peer port"))
}

fn unseen(view: &View) -> Option<Finding> {
    if !view.serves() {
        return None;
    }
    let weight = if view.evidence.params.require == Require::Healthy {
        Weight::Fault
    } else {
        Weight::Info
    };
    if let Some(proxy) = view.hiding_proxy() {
        let summary = format!(
            "the cluster has quorum, and {} is a gRPC proxy, which hides its members",
            proxy.url
        );
        let fix = "Name the members themselves in endpoints, or set require to quorum.";
        return Some(
            UNSEEN
                .finding(weight, summary, fix)
                .source(format!("probe of {}", proxy.url)),
        );
    }
    let unseen: Vec<_> = view
        .members
        .iter()
        .filter(|member| member.is_unseen())
        .map(Member::reference)
        .collect();
    if unseen.is_empty() {
        return None;
    }
    let summary = format!(
        "the cluster has quorum, and no client URL leads from here to {}",
        list(&unseen)
    );
    let fix = "Run etcd_health on every member and merge the results, or set require to quorum.";
    Some(
        UNSEEN
            .finding(weight, summary, fix)
            .about(unseen)
            .source("the member list"),
    )
}

fn skipped(view: &View) -> Option<String> {
    let private: Vec<_> = view
        .members
        .iter()
        .filter(|member| member.is_unseen())
        .map(Member::reference)
        .collect();
    (!private.is_empty()).then(|| format!("no client URL leads from here to {}", list(private)))
}

/// None for what other rules explain.
fn classify(view: &View, probe: &Probe) -> Option<&'static Code> {
    let is_alive = probe.ip().is_some_and(|ip| view.evidence.is_alive(ip));
    Some(match probe.failure()? {
        Failure::NoSuchName | Failure::DnsFailed(_) | Failure::Silent(Stage::Dns) => {
            &NAME_UNRESOLVED
        }
        Failure::Prohibited => &PORT_BLOCKED,
        Failure::NoRoute | Failure::Silent(Stage::Tcp) if is_alive => &PORT_BLOCKED,
        Failure::NoRoute | Failure::Silent(Stage::Tcp) | Failure::Local(_) => &HOST_UNREACHABLE,
        Failure::Closed(_) if probe.is_dropped_after_handshake() => return None,
        Failure::Closed(_) if client_url_for(view, probe).is_some() => &NOT_ETCD,
        Failure::Refused | Failure::Closed(_) => &MEMBER_DOWN,
        Failure::OtherScheme => &SCHEME_MISMATCH,
        Failure::NotEtcd(_) => &NOT_ETCD,
        Failure::Silent(_)
            if awaits_quorum(view, probe) || view.evidence.awaits_discovery(probe) =>
        {
            return None;
        }
        Failure::Silent(_) => &UNRESPONSIVE,
        _ => return None,
    })
}

/// For an endpoint that is a peer port, by the member list, the settings or custom: the URL that was meant.
fn client_url_for(view: &View, probe: &Probe) -> Option<Url> {
    let (evidence, url) = (view.evidence, &probe.url);
    let has_it = |member: &&Member| {
        member
            .peer_targets
            .iter()
            .any(|peer| evidence.same_place(peer, url))
    };
    let listed = view
        .members
        .iter()
        .find(has_it)
        .and_then(|member| member.client_targets.first().cloned());
    let own = || {
        evidence
            .advertised(Port::Client)
            .into_iter()
            .find(|_| evidence.listens_at(Port::Peer, url))
    };
    let is_mistaken = probe.is_endpoint() && probe.failure()?.stage() == Stage::Request;
    listed
        .or_else(own)
        .or_else(|| url.usual_client())
        .filter(|_| is_mistaken)
}

/// Until a member has joined a quorum its client port hangs, which says nothing against the member.
pub fn awaits_quorum(view: &View, probe: &Probe) -> bool {
    let owner = view
        .owner(probe)
        .or_else(|| view.local().filter(|_| view.evidence.is_bound(probe)));
    let is_frozen = |member: &Member| member.peer.iter().all(|peer| peer.hangs());
    // A peer port that refuses a stranger gives no member list, and still shows that its etcd is awake.
    let beside = || view.evidence.probe(Port::Peer, &probe.url.usual_peer()?);
    let is_awake = owner.map_or_else(
        || beside().is_some_and(Probe::spoke),
        |member| !is_frozen(member),
    );
    probe.port == Port::Client && probe.hangs() && !view.serves() && is_awake
}

/// A member that answers, has a leader, and still does not serve the read.
fn stalled(view: &View, member: &Member) -> Option<Finding> {
    let probe = member
        .replies()
        .next()
        .filter(|_| !member.serves() && !member.reports_no_leader())?;
    let summary = match probe.read()? {
        _ if view.lag(member).is_some() && view.evidence.params.require != Require::Member => {
            return None;
        }
        Read::Failed(message) => format!("{} fails a read with '{message}'", view.place(probe)),
        _ if view.serves() && view.evidence.params.require != Require::Absent => {
            format!("{} answers, and does not finish a read", view.place(probe))
        }
        _ => return None,
    };
    let finding = UNRESPONSIVE.finding(
        Weight::Fault,
        summary,
        "Read its log, and check its disk and its link to the leader.",
    );
    Some(
        finding
            .about([member.reference()])
            .source(format!("probe of {}", probe.url)),
    )
}
