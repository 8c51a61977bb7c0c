//! Why a member or an endpoint cannot be reached.

use super::Topic;
use crate::evidence::{Failure, LastWords, Origin, Port, Probe, Read, Stage};
use crate::finding::{Code, Finding, Retry, Tier, Weight};
use crate::params::Require;
use crate::text::{list, unique};
use crate::url::Url;
use crate::view::{Member, Roster, View};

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
    ],
    findings,
    skipped,
};

pub static SCHEME_MISMATCH: Code = Code {
    name: "scheme_mismatch",
    tier: Tier::Reach,
    retry: Retry::No,
    meaning: "A URL says http and the port speaks TLS, or the reverse.",
    detection: "After a hang-up or gibberish, the other scheme is tried. Before a start, the advertised URLs are \
        compared with the listen URLs.",
    remedy: "Change the URL's scheme.",
};

static NOT_ETCD: Code = Code {
    name: "not_etcd",
    tier: Tier::Reach,
    retry: Retry::No,
    meaning: "Something other than etcd answers at the address.",
    detection: "The answer is not etcd's gRPC on a client port, or not its member list on a peer port.",
    remedy: "Correct the address or the port, or stop what has taken the port.",
};

static PORT_BLOCKED: Code = Code {
    name: "port_blocked",
    tier: Tier::Reach,
    retry: Retry::No,
    meaning: "A firewall drops or rejects the port.",
    detection: "An ICMP message prohibits it; or it is silent while the same host answers or refuses on another port. \
        Ports 22 and 9 are tried for that, with no data sent.",
    remedy: "Open the client port to clients and members, and the peer port between members.",
};

static NAME_UNRESOLVED: Code = Code {
    name: "name_unresolved",
    tier: Tier::Reach,
    retry: Retry::If("DNS does not answer"),
    meaning: "DNS has no such name, or does not answer.",
    detection: "The name is looked up in /etc/hosts and then by /etc/resolv.conf, as etcd looks it up.",
    remedy: "Correct the name, add its record, or mend the name server.",
};

static UNRESPONSIVE: Code = Code {
    name: "member_unresponsive",
    tier: Tier::Reach,
    retry: Retry::Yes("a stalled or starting member may recover"),
    meaning: "A member accepts connections and does not answer.",
    detection: "Both of its ports stay silent until the deadline, or its client port does while the others have quorum.",
    remedy: "Look on its host for a stopped process, a stalled disk or a lack of memory.",
};

static HOST_UNREACHABLE: Code = Code {
    name: "host_unreachable",
    tier: Tier::Reach,
    retry: Retry::Yes("the host may be rebooting"),
    meaning: "There is no route to a host, or it gives no sign of life.",
    detection: "Every port that was tried stays silent, or the network reports no route.",
    remedy: "Check that the host is on and that the address is right. A firewall that drops everything looks the same.",
};

pub static MEMBER_DOWN: Code = Code {
    name: "member_down",
    tier: Tier::Reach,
    retry: Retry::Yes("the member may be starting or restarting"),
    meaning: "The connection is refused, so most likely etcd is not running there.",
    detection: "The host resets the connection, or something accepts it and hangs up.",
    remedy: "Run etcd_health on that host, where it can see why.",
};

pub const LOOK_THERE: &str = "Start etcd there. If it does not stay up, run etcd_health on";

/// The failed probes that stand for something wrong, each with how much it matters.
pub fn failing<'a>(view: &View<'a>) -> Vec<(&'a Probe, Weight)> {
    let weighed = view.evidence.probes.iter().filter(|probe| probe.failure().is_some());
    weighed.filter_map(|probe| Some((probe, weigh(view, probe)?))).collect()
}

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
    finding.source(format!("probe of {}", probe.url)).with("stage", stage)
}

fn weigh(view: &View, probe: &Probe) -> Option<Weight> {
    match view.evidence.params.require {
        Require::Startable => weigh_for_start(view, probe),
        Require::SafeToRestart if view.changes_local() => weigh_now(view, probe).max(weigh_for_start(view, probe)),
        Require::SafeToAdd if view.is_joining() => weigh_now(view, probe).max(weigh_for_join(view, probe)),
        _ => weigh_now(view, probe),
    }
}

/// A newcomer must reach the peer port of every member that serves.
fn weigh_for_join(view: &View, probe: &Probe) -> Option<Weight> {
    let is_needed = view.owner(probe).is_some_and(|member| member.serves() && !member.peer_answers());
    (probe.port == Port::Peer && is_needed && (is_dead(probe) || view.is_telling(probe))).then_some(Weight::Fault)
}

fn weigh_now(view: &View, probe: &Probe) -> Option<Weight> {
    let Some(member) = view.owner(probe) else {
        let is_no_member = view.roster == Roster::Live && is_dead(probe);
        let has_list = matches!(view.roster, Roster::Live | Roster::Stored);
        let counts = probe.is_endpoint() || !view.serves() && view.is_related && view.is_telling(probe) && !has_list;
        return (counts && !is_no_member && (probe.is_endpoint() || probe.origin != Origin::Bound))
            .then_some(Weight::Fault);
    };
    let is_only_word = member.client.iter().all(|client| client.origin == Origin::Guessed) && !probe.connected();
    match probe.port {
        _ if member.is_unstarted() && is_dead(probe) || probe.origin == Origin::Guessed => None,
        _ if member.is_private() && view.serves() && view.evidence.params.require != Require::Member => None,
        _ if !member.answers() && is_own_way_in(view, member, probe) => None,
        Port::Client if !member.answers() => Some(Weight::Fault),
        // Many routers do not translate a host's own public address for it.
        Port::Client if member.is_local && !view.evidence.is_this_host(&probe.url) => Some(Weight::Info),
        Port::Client if member.is_local && view.evidence.is_own_alias(probe.port, &probe.url) => Some(Weight::Info),
        Port::Client if probe.origin == Origin::Given => Some(Weight::Fault),
        Port::Client => (!probe.url.is_loopback()).then_some(Weight::Warning),
        Port::Peer if member.peer_answers() || member.is_local && view.local_runs() && is_dead(probe) => None,
        Port::Peer if !view.is_telling(probe) => (is_only_word && !member.answers()).then_some(Weight::Fault),
        Port::Peer => (!member.serves() || view.local_runs() && view.local().is_some() && !view.local_serves())
            .then_some(Weight::Fault),
    }
}

/// The local member's translated address may be silent from here in any case. Its own sockets tell how it is.
fn is_own_way_in(view: &View, member: &Member, probe: &Probe) -> bool {
    let evidence = view.evidence;
    let is_told = member.client.iter().any(|own| evidence.is_bound(own) && (own.refused() || own.connected()));
    member.is_local
        && is_told
        && is_dead(probe)
        && probe.ip().is_some()
        && !probe.refused()
        && !evidence.is_bound(probe)
}

/// Before a start, peers that are not up are expected, and only the way to their peer ports counts.
fn weigh_for_start(view: &View, probe: &Probe) -> Option<Weight> {
    let is_not_up = classify(view, probe).is_some_and(|code| matches!(code.retry, Retry::Yes(_))) || probe.hangs();
    let is_own = view.evidence.is_bound(probe) || view.evidence.advertised(probe.port).contains(&probe.url);
    let is_peer = probe.port == Port::Peer && view.owner(probe).is_some();
    let may_be_old =
        view.roster == Roster::Stored && !view.evidence.configured_peers().iter().any(|(_, url)| *url == probe.url);
    let is_blocked = classify(view, probe).is_some_and(|code| code.name == PORT_BLOCKED.name);
    let is_inert = view.roster == Roster::Live
        && view.evidence.data.has_wal == Ok(true)
        && view.owner(probe).is_some_and(|member| is_peer && !member.peer_targets.contains(&probe.url));
    match () {
        () if is_inert
            || is_not_up
            || is_own && probe.failure().is_some_and(|failure| failure.stage() != Stage::Dns) =>
        {
            None
        }
        () if is_peer && view.is_telling(probe) => Some(Weight::fault_if(!may_be_old)),
        () => is_blocked.then_some(Weight::Warning),
    }
}

fn findings(view: &View) -> Vec<Finding> {
    let coded = failing(view).into_iter().filter_map(|(probe, weight)| Some((classify(view, probe)?, weight, probe)));
    let mut coded: Vec<_> = coded.collect();
    coded.sort_by_key(|(_, _, probe)| (probe.url.is_loopback(), probe.port == Port::Peer));
    let is_expected = |code: &Code| {
        code.name == MEMBER_DOWN.name && view.is_absent() && view.evidence.params.require.accepts_absence()
    };
    let mut findings = Vec::new();
    for (name, weight) in unique(coded.iter().map(|(code, weight, _)| (code.name, *weight))) {
        let group: Vec<_> = coded.iter().filter(|(code, own, _)| code.name == name && *own == weight).collect();
        let (code, probes) = (group[0].0, group.iter().map(|(.., probe)| *probe).collect::<Vec<_>>());
        if !is_expected(code) {
            let finding = describe(view, code, weight, &probes).about(probes.iter().map(|probe| view.label(probe)));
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
    findings.extend(view.members.iter().filter_map(|member| stalled(view, member)));
    findings
}

fn skipped(view: &View) -> Option<String> {
    let private: Vec<_> = view.members.iter().filter(|member| member.is_private()).map(Member::label).collect();
    (!private.is_empty()).then(|| format!("no client URL leads from here to {}", list(private)))
}

/// None for what other rules explain.
fn classify(view: &View, probe: &Probe) -> Option<&'static Code> {
    let is_alive = probe.ip().is_some_and(|ip| view.evidence.is_alive(ip));
    Some(match probe.failure()? {
        Failure::NoSuchName | Failure::DnsFailed(_) | Failure::Silent(Stage::Dns) => &NAME_UNRESOLVED,
        Failure::Prohibited => &PORT_BLOCKED,
        Failure::NoRoute | Failure::Silent(Stage::Tcp) if is_alive => &PORT_BLOCKED,
        Failure::NoRoute | Failure::Silent(Stage::Tcp) | Failure::Local(_) => &HOST_UNREACHABLE,
        Failure::Closed(_) if probe.is_dropped_after_handshake() => return None,
        Failure::Closed(_) if client_url_for(view, probe).is_some() => &NOT_ETCD,
        Failure::Refused | Failure::Closed(_) => &MEMBER_DOWN,
        Failure::OtherScheme => &SCHEME_MISMATCH,
        Failure::NotEtcd(_) => &NOT_ETCD,
        Failure::Silent(_) if awaits_quorum(view, probe) || view.evidence.awaits_discovery(probe) => return None,
        Failure::Silent(_) => &UNRESPONSIVE,
        _ => return None,
    })
}

/// For an endpoint that is a peer port, by the member list, the settings or custom: the URL that was meant.
fn client_url_for(view: &View, probe: &Probe) -> Option<Url> {
    let (evidence, url) = (view.evidence, &probe.url);
    let has_it = |member: &&Member| member.peer_targets.iter().any(|peer| evidence.same_place(peer, url));
    let listed = view.members.iter().find(has_it).and_then(|member| member.client_targets.first().cloned());
    let own = || evidence.advertised(Port::Client).into_iter().find(|_| evidence.listens_at(Port::Peer, url));
    let is_mistaken = probe.is_endpoint() && probe.failure()?.stage() == Stage::Request;
    listed.or_else(own).or_else(|| url.usual_client()).filter(|_| is_mistaken)
}

/// Until a member has joined a quorum its client port hangs, which says nothing against the member.
pub fn awaits_quorum(view: &View, probe: &Probe) -> bool {
    let owner = view.owner(probe).or_else(|| view.local().filter(|_| view.evidence.is_bound(probe)));
    let is_frozen = |member: &Member| member.peer.iter().all(|peer| peer.hangs());
    // A peer port that refuses a stranger gives no member list, and still shows that its etcd is awake.
    let beside = || view.evidence.probe(Port::Peer, &probe.url.usual_peer()?);
    let is_awake = owner.map_or_else(|| beside().is_some_and(Probe::spoke), |member| !is_frozen(member));
    probe.port == Port::Client && probe.hangs() && !view.serves() && is_awake
}

fn describe<'a>(view: &View<'a>, code: &'static Code, weight: Weight, probes: &[&'a Probe]) -> Finding {
    let first = probes[0];
    let labels = unique(probes.iter().map(|probe| view.label(probe)));
    let places = view.places(probes.iter().copied());
    let first_of = |label: &String| probes.iter().find(|probe| view.label(probe) == *label);
    let hosts = list(labels.iter().filter_map(first_of).map(|probe| &probe.url.host));
    let verb = |one: &str, many: &str| format!("{places} {}", if labels.len() == 1 { one } else { many });
    let failure = first.failure().map(Failure::to_string).unwrap_or_default();
    let finding = |summary: String, fix: String| code.finding(weight, summary, fix);
    match code.name {
        "scheme_mismatch" => {
            let right = first.url.with_other_scheme();
            let what = if right.tls { "TLS, and the URL says http" } else { "plain HTTP, and the URL says https" };
            let fix = match first.origin {
                Origin::Given => format!("Use {right} in endpoints."),
                _ => format!("Make that member's advertised and listen URLs agree; {right} works now."),
            };
            finding(format!("{} {what}", verb("speaks", "speak")), fix)
        }
        "not_etcd" => match client_url_for(view, first) {
            Some(right) => finding(
                format!("{} is a port for etcd's peers, and does not serve clients", first.url.authority()),
                format!("Use the client URLs in endpoints, such as {right}."),
            ),
            None => finding(
                format!("{} not etcd: the port {failure}", verb("is", "are")),
                format!("Correct the address, or see what has the port there: ss -ltnp 'sport = :{}'", first.url.port),
            ),
        },
        "port_blocked" => {
            let mut ports = unique(probes.iter().map(|probe| probe.url.port));
            ports.sort_unstable();
            let rejects = probes.iter().any(|probe| probe.failure() != Some(&Failure::Silent(Stage::Tcp)));
            let how = if rejects { "rejects" } else { "blocks" };
            let noun = if ports.len() == 1 { "port" } else { "ports" };
            let flags: String = ports.iter().map(|port| format!(" --add-port={port}/tcp")).collect();
            let summary = format!("a firewall {how} connections to {noun} {} of {}", list(&ports), list(&labels));
            let serving: Vec<_> = view.members.iter().filter(|member| member.serves()).collect();
            let is_barred = |member: &&Member| labels.contains(&member.label()) && !member.peer_answers();
            let fix = match view.local().is_some() && serving.len() > 1 && serving.iter().all(is_barred) {
                true => format!(
                    "The others reach each other, so look for a rule about this host: in its own firewall, or on {hosts}."
                ),
                false => format!(
                    "Open the {noun} on {hosts} and in any security group. With firewalld: firewall-cmd --permanent{flags} && firewall-cmd --reload"
                ),
            };
            finding(summary, fix)
        }
        "name_unresolved" => {
            let is_missing = probes.iter().any(|probe| probe.failure() == Some(&Failure::NoSuchName));
            let fix = match is_missing {
                true => format!("Correct the name, or add {hosts} to DNS or /etc/hosts."),
                false => "Check the name servers in /etc/resolv.conf.".into(),
            };
            finding(format!("{hosts} {failure}"), fix).retry_if(!is_missing)
        }
        "member_unresponsive"
            if view.owner(first).is_some_and(|member| member.peer.iter().any(|peer| peer.spoke())) =>
        {
            let summary = format!(
                "{} not joined the others: the peer port answers and the client port hangs",
                verb("has", "have")
            );
            finding(
                summary,
                format!("If it stays so, run etcd_health on {hosts}: it may be unable to reach its peers."),
            )
        }
        "member_unresponsive" => {
            let summary = verb("accepts connections and says nothing", "accept connections and say nothing");
            finding(
                summary,
                format!("On {hosts}, look for a stopped etcd process, a stalled disk or a lack of memory."),
            )
        }
        "host_unreachable" => {
            let why = if first.failure() == Some(&Failure::Silent(Stage::Tcp)) {
                "is silent on every port"
            } else {
                &failure
            };
            let summary = format!("{places} cannot be reached: the host {why}");
            finding(
                summary,
                format!("Check that {hosts} is the right address, is switched on, and is not wholly firewalled."),
            )
        }
        _ if view.is_absent() => {
            let summary =
                format!("{}, and this host has no etcd data", verb("refuses the connection", "refuse the connection"));
            let is_set_up = view.is_related && view.evidence.settings().is_some();
            let otherwise = || "Install and start etcd. If it should be running, check endpoints.".into();
            finding(summary, if is_set_up { last_words(view) } else { otherwise() })
        }
        _ => {
            let what = if first.refused() {
                ["refuses the connection", "refuse the connection"]
            } else {
                ["hangs up", "hang up"]
            };
            let fix = match view.owner(first) {
                Some(member) if member.answers() || member.peer_answers() => {
                    format!("It answers elsewhere, so check {} and the firewall there.", first.port.listen_flag())
                }
                _ if labels == [view.local_label()] => last_words(view),
                _ if view.evidence.last_words.is_some() && labels.contains(&view.local_label()) => {
                    format!("Run etcd_health on the other hosts too. On this one: {}", last_words(view))
                }
                _ => listens_elsewhere(view, probes).unwrap_or_else(|| format!("{LOOK_THERE} {hosts} to see why.")),
            };
            finding(verb(what[0], what[1]), fix)
        }
    }
}

/// The fix for an endpoint on this host, where the etcd that runs here does not listen.
fn listens_elsewhere(view: &View, probes: &[&Probe]) -> Option<String> {
    let evidence = view.evidence;
    let own = probes.iter().find(|probe| !view.is_related && evidence.is_this_host(&probe.url))?;
    let (running, flag) = (evidence.instance.process.as_ref()?.settings.as_ref()?, Port::Client.listen_flag());
    Some(format!(
        "The etcd that runs on this host listens only on {}: have {} in {flag} ({}), and restart it.",
        list(running.urls(flag).iter().map(|url| url.authority())),
        own.url,
        evidence.instance.files.as_ref().unwrap_or(running).source_of(flag)
    ))
}

fn last_words(view: &View) -> String {
    match &view.evidence.last_words {
        Some(LastWords { line, source }) => format!("Mend what stopped it, and start it. {source} last says: {line}"),
        None => "Start etcd on this host.".into(),
    }
}

/// A member that answers, has a leader, and still does not serve the read.
fn stalled(view: &View, member: &Member) -> Option<Finding> {
    let probe = member.replies().next().filter(|_| !member.serves() && !member.reports_no_leader())?;
    let summary = match probe.read()? {
        _ if view.lag(member).is_some() && view.evidence.params.require != Require::Member => return None,
        Read::Failed(message) => format!("{} fails a read with '{message}'", view.place(probe)),
        _ if view.serves() && view.evidence.params.require != Require::Absent => {
            format!("{} answers, and does not finish a read", view.place(probe))
        }
        _ => return None,
    };
    let finding =
        UNRESPONSIVE.finding(Weight::Fault, summary, "Read its log, and check its disk and its link to the leader.");
    Some(finding.about([member.label()]).source(format!("probe of {}", probe.url)))
}
