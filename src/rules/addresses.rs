//! Where etcd listens, against this host's addresses and against where it says that it is.

use std::net::IpAddr;

use super::Topic;
use super::{Code, Depth, Effect, Finding, Retry, Weight};
use crate::analysis::View;
use crate::base::text::{list, unique};
use crate::base::url::Url;
use crate::model::{Failure, LISTEN_FLAGS, Listener, Origin, Port, Probe, Stage};

pub const TOPIC: Topic = Topic {
    check: "addresses",
    codes: &[&BIND_IP_NOT_LOCAL, &ACCESS_IP_MISMATCH],
    findings,
    skipped,
};

pub static BIND_IP_NOT_LOCAL: Code = Code {
    name: "bind_ip_not_local",
    depth: Depth::Start,
    effect: Effect::StopsLocalMember,
    retry: Retry::No,
    meaning: "etcd is told to listen on an address that this host lacks, so it exits as it starts.",
    detection: "`ip` and the listen URLs are compared with the host's interfaces. A wildcard always passes.",
    remedy: "Listen on one of the host's own addresses. A floating or NAT address belongs in `access_ip`.",
};

pub static ACCESS_IP_MISMATCH: Code = Code {
    name: "access_ip_mismatch",
    depth: Depth::Membership,
    effect: Effect::ExcludesMember,
    retry: Retry::No,
    meaning: "etcd advertises an address that it does not listen on, and that does not lead to it.",
    detection: "`access_ip` and the advertised URLs are compared with the listen URLs, and then dialled. \
        An address that a router translates passes, if it leads to the member from here or the peers' connections arrive.",
    remedy: "Advertise the address that etcd listens on, or listen on the advertised one.",
};

fn findings(view: &View) -> Vec<Finding> {
    let findings = foreign_binds(view)
        .into_iter()
        .chain(dead_ends(view).or_else(|| leaves_peers(view)));
    findings
        .map(|finding| finding.about([view.local_reference()]))
        .collect()
}

fn skipped(view: &View) -> Option<String> {
    let evidence = view.evidence;
    let is_unknown = evidence.bound(Port::Client).is_empty() && evidence.settings().is_none();
    is_unknown.then(|| "there are no local etcd settings, and ip is not given".into())
}

fn foreign_binds(view: &View) -> Option<Finding> {
    let (evidence, host) = (view.evidence, &view.evidence.host);
    let configured = evidence.settings().into_iter().flat_map(|settings| {
        let ips = |flag| settings.urls(flag).into_iter().filter_map(|url| url.ip());
        LISTEN_FLAGS
            .into_iter()
            .flat_map(move |flag| ips(flag).map(move |ip| (ip, settings.source_of(flag))))
    });
    let mut foreign: Vec<(IpAddr, &str)> = configured.filter(|(ip, _)| !host.has(*ip)).collect();
    let is_configured = !foreign.is_empty();
    foreign.extend(
        evidence
            .params
            .ip
            .filter(|ip| !host.has(*ip) && !is_configured)
            .map(|ip| (ip, "the ip argument")),
    );
    let (_, source) = foreign
        .first()
        .filter(|_| !host.binds_anywhere && !host.interfaces.is_empty())?;

    let (ips, sources) = (
        list(foreign.iter().map(|(ip, _)| ip)),
        list(foreign.iter().map(|(_, source)| source)),
    );
    let own = list(
        host.outward()
            .map(|interface| format!("{} ({})", interface.address.addr(), interface.name)),
    );
    let is_in_force = is_configured || evidence.settings().is_none();
    let causes_failure =
        is_in_force && (view.start_matters() || is_configured && !view.local_serves());
    let summary = format!(
        "etcd is told to listen on {ips}, which {} does not have; its addresses are {own}",
        host.name
    );
    let fix = format!(
        "Use one of those in {sources} (in Kubespray, ip). An address behind NAT belongs in access_ip."
    );
    Some(
        BIND_IP_NOT_LOCAL
            .finding(Weight::fault_if(causes_failure), summary, fix)
            .subject(&host.name)
            .source(source),
    )
}

fn dead_ends(view: &View) -> Option<Finding> {
    let evidence = view.evidence;
    let judged = |port| {
        evidence
            .advertised(port)
            .into_iter()
            .filter_map(move |url| Some((weigh(view, port, &url)?, port, url)))
    };
    let dead: Vec<_> = judged(Port::Client).chain(judged(Port::Peer)).collect();
    let &(weight, port, ref url) = dead.iter().rev().max_by_key(|(weight, ..)| *weight)?;

    let bound = unique(dead.iter().flat_map(|(_, port, _)| evidence.bound(*port)));
    let outward = bound
        .iter()
        .find(|own| !own.is_wildcard() && own.is_loopback() == url.is_loopback())
        .map(|url| url.host.clone());
    let right = outward.or_else(|| {
        evidence
            .host
            .outward()
            .next()
            .map(|own| own.address.addr().to_string())
    });
    let source = evidence
        .settings()
        .map_or("the access_ip argument", |settings| {
            settings.source_of(port.advertise_flag())
        });
    let summary = format!(
        "{} advertises {}, where it cannot be reached: it listens on {}",
        view.local_reference(),
        list(dead.iter().map(|(.., url)| url.authority())),
        list(bound.iter().map(Url::authority)),
    );
    let lines = |flag: fn(Port) -> &'static str| match evidence.settings() {
        Some(settings) => list(
            dead.iter()
                .map(|(_, port, _)| match settings.get(flag(*port)) {
                    Some(setting) => setting.source.clone(),
                    None => {
                        let files = evidence.instance.files.as_ref().unwrap_or(settings);
                        format!("a new {} in {}", files.spelling(flag(*port)), files.source)
                    }
                }),
        ),
        None => "the inventory".into(),
    };
    let other_port = evidence
        .bound(port)
        .into_iter()
        .find(|own| own.host == url.host || own.is_wildcard());
    let other_way = match evidence.is_this_host(url) {
        true if other_port.is_some() => format!("listen on {} as well", url.authority()),
        true => format!("listen on {} as well", url.host),
        false => format!("have the router translate {} to this host", url.host),
    };
    let right = match other_port.filter(|own| own.port != url.port && evidence.is_this_host(url)) {
        Some(own) => url.with_port(own.port).authority(),
        None => right.unwrap_or_default(),
    };
    let fix = match !url.is_loopback()
        && bound
            .iter()
            .all(|url| url.is_loopback() && !url.is_wildcard())
    {
        true => {
            let outward = if evidence.is_this_host(url) {
                &url.host
            } else {
                &right
            };
            format!(
                "Listen on {outward} as well, in {} (in Kubespray, ip).",
                lines(Port::listen_flag)
            )
        }
        false => {
            format!(
                "Advertise {right} in {} (in Kubespray, access_ip), or {other_way}.",
                lines(Port::advertise_flag)
            )
        }
    };
    let listening = evidence
        .host
        .listeners
        .items()
        .iter()
        .map(|listener| listener.address.to_string());
    let finding = ACCESS_IP_MISMATCH.finding(weight, summary, fix);
    Some(
        finding
            .subject(&url.host)
            .source(source)
            .with("listening", listening.collect::<Vec<_>>()),
    )
}

/// Peers go by the stored URLs, whatever the files advertise.
fn leaves_peers(view: &View) -> Option<Finding> {
    let (evidence, flag) = (view.evidence, Port::Peer.listen_flag());
    let files = evidence
        .settings()
        .filter(|files| evidence.params.require.is_about_next_start() && files.is_sure_of(flag))?;
    let stored = &view
        .local()
        .filter(|_| view.members.len() > 1)?
        .listing
        .peer_urls;
    let is_left = |url: &Url| is_given_up(view, url) && !evidence.listens_at(Port::Peer, url);
    let summary = format!(
        "the others dial {} at {}, and after a restart it would listen for them on {}",
        view.local_reference(),
        list(stored),
        list(evidence.bound(Port::Peer))
    );
    let (name, source) = (files.spelling(flag), files.source_of(flag));
    let fix = format!(
        "Have that URL in {name} ({source}). To move a member, run etcdctl member update first."
    );
    (!stored.is_empty() && stored.iter().all(is_left)).then(|| {
        ACCESS_IP_MISMATCH
            .finding(Weight::Fault, summary, fix)
            .source(source)
    })
}

/// None if the advertised URL is right, or may be.
fn weigh(view: &View, port: Port, url: &Url) -> Option<Weight> {
    let evidence = view.evidence;
    if evidence.bound(port).is_empty()
        || url.is_wildcard()
        || url.host == "localhost"
        || evidence.listens_at(port, url)
    {
        return None;
    }
    match evidence.params.require.is_about_next_start() {
        true if is_given_up(view, url) => return Some(Weight::Fault),
        false if port == Port::Client && is_unpublished(view, url) => return None,
        _ => {}
    }
    let probe = evidence.probe(port, url)?;
    let leads_nowhere = matches!(
        probe.failure()?,
        Failure::Refused | Failure::NoRoute | Failure::Silent(Stage::Tcp) | Failure::NotEtcd(_)
    );
    let listens = evidence
        .probes
        .iter()
        .any(|other| other.port == port && evidence.is_bound(other) && other.connected());
    let others_serve = view
        .members
        .iter()
        .any(|member| !member.is_local && member.serves());
    let is_alone = view.members.len() < 2;
    let is_peers_way = !is_alone && is_peer_host(view, probe);
    let has_met_peers = view
        .local()
        .is_some_and(|local| !local.listing.client_urls.is_empty());
    match evidence.is_this_host(url) {
        _ if !leads_nowhere || evidence.is_own_alias(port, url) => None,
        _ if port == Port::Client && probe.origin != Origin::Given && is_spare(view, url) => {
            Some(Weight::Warning)
        }
        true if !listens => Some(Weight::fault_if(
            evidence.params.require.is_about_next_start(),
        )),
        true => Some(Weight::fault_if(
            port == Port::Client || !view.local_serves(),
        )),
        false if !listens => None,
        // Many routers do not translate for the very host behind them, so the others' traffic decides.
        // A member can serve without it, on the connections that it makes itself.
        false if is_peers_way && others_serve && evidence.host.is_dialled == Some(false) => {
            Some(Weight::Fault)
        }
        false if is_peers_way && (evidence.host.is_dialled == Some(true) || has_met_peers) => None,
        false => Some(Weight::fault_if(
            !view.local_serves() || port == Port::Client && (is_alone || probe.is_endpoint()),
        )),
    }
}

/// Whether the settings advertise, beside this client URL, another that works for other hosts.
fn is_spare(view: &View, url: &Url) -> bool {
    let evidence = view.evidence;
    let urls = evidence
        .settings()
        .map(|settings| settings.urls(Port::Client.advertise_flag()))
        .unwrap_or_default();
    urls.contains(url)
        && urls
            .iter()
            .any(|other| !other.is_loopback() && evidence.listens_at(Port::Client, other))
}

/// Whether an address that the files no longer listen on works only until the running etcd ends.
fn is_given_up(view: &View, url: &Url) -> bool {
    let evidence = view.evidence;
    let (Some(process), Some(ip)) = (&evidence.instance.process, evidence.ip_of(url)) else {
        return false;
    };
    let is_its_socket = |listener: &Listener| {
        listener
            .owner
            .as_ref()
            .is_some_and(|(pid, _)| *pid == process.pid)
            && listener.address.port() == url.port
            && (listener.address.ip() == ip || listener.address.ip().is_unspecified())
    };
    !ip.is_loopback()
        && evidence.host.has(ip)
        && evidence.host.listeners.items().iter().any(is_its_socket)
}

/// A config file may have been edited since etcd read it. What the member has published is what it runs with.
fn is_unpublished(view: &View, url: &Url) -> bool {
    let file = view
        .evidence
        .settings()
        .filter(|settings| settings.config_file.is_some());
    file.is_some_and(|file| file.urls(Port::Client.advertise_flag()).contains(url))
        && view
            .local()
            .is_some_and(|local| local.serves() && !local.listing.client_urls.contains(url))
}

fn is_peer_host(view: &View, probe: &Probe) -> bool {
    view.local().is_some_and(|local| {
        local
            .listing
            .peer_urls
            .iter()
            .any(|url| url.host == probe.url.host)
    })
}
