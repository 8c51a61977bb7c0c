//! What keeps running members from reaching each other.

use std::net::IpAddr;

use super::{Code, Depth, Effect, Finding, Retry, Weight};
use super::{Topic, certificates, reach};
use crate::analysis::{Member, View};
use crate::base::text::list;
use crate::formats::pki::Certificate;
use crate::model::{Failure, Port, Probe, Route};

pub const TOPIC: Topic = Topic {
    check: "peers",
    codes: &[
        &SUBNET_OVERLAP,
        &SOURCE_REJECTED,
        &MTU_BLACKHOLE,
        &LINK_BROKEN,
    ],
    findings,
    skipped,
};

pub static SUBNET_OVERLAP: Code = Code {
    name: "subnet_overlap",
    depth: Depth::PeerTraffic,
    effect: Effect::SeparatesPeers,
    retry: Retry::No,
    meaning: "A local bridge or route captures a peer's address, so traffic for the peer never leaves this host.",
    detection: "The peer cannot be reached, and the route to it is a container or VM bridge, a blackhole, \
        or a second subnet inside this member's own.",
    remedy: "Move that network to another range (for Docker, `bip` and `default-address-pools`), or delete the route.",
};

pub static SOURCE_REJECTED: Code = Code {
    name: "peer_source_rejected",
    depth: Depth::PeerTraffic,
    effect: Effect::SeparatesPeers,
    retry: Retry::No,
    meaning: "Peers see this member's connections come from a translated address that its certificate does not name.",
    detection: "A peer finishes the TLS handshake and hangs up, though the certificate covers our own address. \
        The translated address is the one from which the peers' connections arrive here.",
    remedy: "Exempt traffic between members from masquerading. On a hypervisor, check that Docker's range does not hold the VMs'.",
};

pub static MTU_BLACKHOLE: Code = Code {
    name: "mtu_blackhole",
    depth: Depth::PeerTraffic,
    effect: Effect::SeparatesPeers,
    retry: Retry::No,
    meaning: "Small exchanges with a peer work, and large ones vanish.",
    detection: "A TLS handshake or a 10 kB request stalls, and the same succeeds in segments of 536 bytes.",
    remedy: "Lower the interface's MTU to the path's, clamp the MSS, or let ICMP \"fragmentation needed\" through.",
};

pub static LINK_BROKEN: Code = Code {
    name: "peer_link_broken",
    depth: Depth::PeerTraffic,
    effect: Effect::SeparatesPeers,
    retry: Retry::No,
    meaning: "A warning that the cluster works, and that this host cannot reach one peer's port.",
    detection: "Both members serve, and the peer port fails when it is dialled as the local member dials it.",
    remedy: "Mend the path before it matters: the cluster survives fewer failures than it seems to.",
};

fn findings(view: &View) -> Vec<Finding> {
    let others = view.members.iter().filter(|member| !member.is_local);
    let explained = |member: &Member| {
        let probe = member.peer.first().filter(|_| {
            !member
                .peer
                .iter()
                .any(|probe| probe.done && probe.answer().is_some())
        })?;
        let about = [member.reference()]
            .into_iter()
            .chain(view.local().map(Member::reference));
        let causes_failure = !member.serves() || view.local().is_some() && !view.local_serves();
        let weight = Weight::fault_if(
            causes_failure
                || view.evidence.params.require.is_about_next_start()
                || view.is_joining(),
        );
        let finding = match () {
            () if view.evidence.small_segments_work.contains(&probe.url) && !probe.done => {
                blackhole(view, probe, weight)
            }
            () if !view.failure_is_conclusive(probe) => return None,
            () if probe.is_dropped_after_handshake() || probe.is_held_after_handshake() => {
                source_rejected(view, probe, weight)?
            }
            () => overlap(view, member, probe, weight)
                .or_else(|| link_broken(view, member, probe).filter(|_| !causes_failure))?,
        };
        Some(finding.about(about))
    };
    others.filter_map(explained).collect()
}

fn skipped(view: &View) -> Option<String> {
    let evidence = view.evidence;
    match evidence.settings() {
        None => Some("peer traffic can be checked only on a member's own host".into()),
        Some(_) => (!evidence.dials_as_member())
            .then(|| "the local member's peer certificate cannot be used".into()),
    }
}

fn overlap<'a>(view: &View<'a>, member: &Member, probe: &Probe, weight: Weight) -> Option<Finding> {
    let (evidence, host) = (view.evidence, &view.evidence.host);
    let ip = probe
        .ip()
        .filter(|ip| !ip.is_loopback() && reach::is_dead(probe) && !member.answers())?;
    let urls = evidence
        .advertised(Port::Peer)
        .into_iter()
        .chain(evidence.bound(Port::Peer));
    let own = urls
        .filter_map(|url| evidence.ip_of(&url))
        .find_map(|own| host.outward().find(|it| it.address.addr() == own));
    let route = host
        .route_to(ip)
        .filter(|route| route.network.prefix_len() > 0)?;
    let is_inside_own = own.is_some_and(|own| own.address.contains(&ip));
    let is_elsewhere = own.is_none_or(|own| own.name != route.interface);
    // A refusal comes from a live host, unless the address is the bridge's own.
    if !is_elsewhere || !(route.is_inner || is_inside_own) || probe.refused() && !host.has(ip) {
        return None;
    }
    let is_captured = |probe: &&Probe| {
        reach::is_dead(probe) && probe.ip().is_some_and(|ip| route.network.contains(&ip))
    };
    let captured = view
        .members
        .iter()
        .filter(|member| !member.is_local)
        .flat_map(|member| member.peer.iter().copied())
        .filter(is_captured);
    let Route {
        network, interface, ..
    } = route;
    let (what, fix) = match interface.as_str() {
        "*" => (
            format!("a blackhole route for {network}"),
            format!("Delete it (ip route del {network}), and change what adds it."),
        ),
        _ => {
            let how = if interface.starts_with("docker") {
                " (bip in /etc/docker/daemon.json)"
            } else {
                ""
            };
            (
                format!("{interface} ({network})"),
                format!("Move {interface} to a range that holds no member{how}, or remove it."),
            )
        }
    };
    let summary = format!(
        "on {}, {what} captures the address of {}",
        host.name,
        view.places(captured)
    );
    Some(
        SUBNET_OVERLAP
            .finding(weight, summary, fix)
            .subject(interface)
            .source("the routing table"),
    )
}

fn source_rejected(view: &View, probe: &Probe, weight: Weight) -> Option<Finding> {
    let evidence = view.evidence;
    let is_named = |ip: &IpAddr| {
        let leads_to_it = |url: &crate::base::url::Url| evidence.ip_of(url) == Some(*ip);
        let hosts = evidence
            .advertised(Port::Peer)
            .into_iter()
            .filter(leads_to_it)
            .map(|url| url.host);
        // etcd matches a wildcard only against the address's reverse DNS, so it is the suspect unless a stranger shows.
        let counts = |leaf: &Certificate, host: &String| match evidence.unknown_peer_ip {
            Some(_) => leaf.covers(host),
            None => leaf
                .names()
                .iter()
                .any(|name| name.eq_ignore_ascii_case(host.trim_end_matches('.'))),
        };
        evidence.dialer.leaf().is_none_or(|leaf| {
            hosts
                .chain([ip.to_string()])
                .any(|host| counts(leaf, &host))
        })
    };
    // Behind NAT the host's own address need not be named.
    let is_untranslated = evidence.unknown_peer_ip.is_none()
        || evidence
            .advertised(Port::Peer)
            .iter()
            .all(|url| evidence.is_this_host(url));
    if let Some(own) = probe
        .link
        .local
        .filter(|own| is_untranslated && !is_named(own))
    {
        return Some(certificates::unnamed_source(view, own, weight));
    }
    let (seen, fix) = match evidence.unknown_peer_ip {
        Some(ip) => (
            format!("connections between members arrive from {ip}"),
            format!("Stop {ip} from masquerading"),
        ),
        None if !probe.done => return None,
        None => (
            "they see another source address than this host's own".into(),
            "Their log names it. Stop the masquerading of".into(),
        ),
    };
    let summary = format!(
        "peers hang up on {} after the TLS handshake: {seen}, which the certificate does not name",
        view.local_reference()
    );
    let fix = format!(
        "{fix} traffic between members. If these are VMs, check that their subnet is outside Docker's range on the hypervisor."
    );
    let finding = SOURCE_REJECTED
        .finding(weight, summary, fix)
        .source(format!("probe of {}", probe.url));
    Some(
        evidence
            .unknown_peer_ip
            .into_iter()
            .fold(finding, Finding::subject),
    )
}

fn blackhole(view: &View, probe: &Probe, weight: Weight) -> Finding {
    let host = &view.evidence.host;
    let interface = probe
        .ip()
        .and_then(|ip| host.route_to(ip))
        .map_or("the interface", |route| &route.interface);
    let summary = format!(
        "large packets between {} and {} vanish, while small ones pass",
        host.name,
        view.place(probe)
    );
    let fix = format!(
        "Lower the MTU of {interface} on the members to the path's (tracepath measures it), or let ICMP through."
    );
    MTU_BLACKHOLE
        .finding(weight, summary, fix)
        .source(format!("probe of {}", probe.url))
}

fn link_broken(view: &View, member: &Member, probe: &Probe) -> Option<Finding> {
    let is_rejected = matches!(probe.failure(), Some(Failure::ClientCertRejected(_)));
    let is_broken = is_rejected
        || reach::is_dead(probe)
        || matches!(
            probe.failure(),
            Some(Failure::OtherScheme | Failure::NotEtcd(_))
        );
    let failure = probe
        .failure()
        .filter(|_| is_broken && view.local_serves() && member.serves())?;
    let summary = format!(
        "the cluster works, but from {} the peer port of {} {failure}",
        view.local_reference(),
        view.place(probe)
    );
    let ports = list(member.peer_targets.iter().map(|url| url.port));
    let fix = match view.evidence.dialer.cert_path().filter(|_| is_rejected) {
        Some(path) => format!(
            "Only old connections still work. Restart nothing until the peers accept {path}."
        ),
        None => format!(
            "Check the firewalls and routes between the two for port {ports}, and that member's listen-peer-urls."
        ),
    };
    Some(reach::cite(
        LINK_BROKEN.finding(Weight::Warning, summary, fix),
        probe,
    ))
}
