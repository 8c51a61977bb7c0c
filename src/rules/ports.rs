//! Whether another process holds a port that etcd is to listen on.

use std::net::{IpAddr, Ipv4Addr};

use super::Topic;
use super::{Code, Depth, Effect, Finding, Retry, Weight};
use crate::analysis::View;
use crate::base::text::{list, quote, unique};
use crate::base::url::Url;
use crate::formats::settings::{Log, Settings};
use crate::model::{LISTEN_FLAGS, Listener, Port, Probe};

pub const TOPIC: Topic = Topic {
    check: "ports",
    codes: &[&PORT_IN_USE],
    findings,
    skipped,
};

pub static PORT_IN_USE: Code = Code {
    name: "port_in_use",
    depth: Depth::Start,
    effect: Effect::StopsLocalMember,
    retry: Retry::No,
    meaning: "Another process listens where etcd is to listen, so etcd exits as it starts.",
    detection: "The client, peer and metrics URLs are compared with the kernel's listening sockets, wildcards and \
        both IP versions included. Without settings, `startable` tries the usual ports on `ip`.",
    remedy: "Stop that process, or give etcd another port. Debian and Ubuntu start an etcd as the package is installed.",
};

/// The beginnings of the names of programs that listen on etcd's behalf.
const HOSTS_OF_ETCD: [&str; 5] = ["etcd", "k3s", "docker-proxy", "rootlessport", "conmon"];

/// An address that etcd is to listen on, and where that is set.
struct Claim<'a> {
    url: Url,
    source: &'a str,
}

fn findings(view: &View) -> Vec<Finding> {
    let claims = claims(view);
    let is_in_the_way =
        |listener: &&Listener| claims.iter().any(|claim| overlaps(listener, &claim.url));
    let listeners = view
        .evidence
        .host
        .listeners
        .items()
        .iter()
        .filter(is_in_the_way);
    let others: Vec<_> = listeners
        .filter(|listener| is_own(view, listener) == Some(false))
        .collect();
    let finding = |owner| {
        let held: Vec<_> = others
            .iter()
            .copied()
            .filter(|listener| &listener.owner == owner)
            .collect();
        describe(view, &held, &claims)
    };
    unique(others.iter().map(|listener| &listener.owner))
        .into_iter()
        .map(finding)
        .chain(predecessor(view))
        .collect()
}

/// Before an installation, the only settings to be found may be those of an etcd that a package started.
fn predecessor(view: &View) -> Option<Finding> {
    let evidence = view.evidence;
    let ip = evidence
        .params
        .ip
        .filter(|ip| !ip.is_loopback() && evidence.params.require.is_about_next_start())?;
    let pid = evidence.instance.process.as_ref()?.pid;
    let bound = [evidence.bound(Port::Client), evidence.bound(Port::Peer)].concat();
    if bound.is_empty()
        || !bound
            .iter()
            .all(|url| url.is_loopback() && !url.is_wildcard())
    {
        return None;
    }
    let summary = format!(
        "an etcd (process {pid}) already has {}, and is not set up for {ip}",
        list(bound.iter().map(Url::authority))
    );
    let fix = format!(
        "Before another is installed, {}",
        stop(Some(pid), running_service(view), bound[0].port)
    );
    Some(
        PORT_IN_USE
            .finding(Weight::Warning, summary, fix)
            .source(&evidence.settings()?.source),
    )
}

fn skipped(view: &View) -> Option<String> {
    let (evidence, claims) = (view.evidence, claims(view));
    let is_doubtful = |listener: &&Listener| {
        is_own(view, listener).is_none()
            && claims.iter().any(|claim| overlaps(listener, &claim.url))
    };
    match evidence.host.listeners.seen() {
        _ if !view.start_matters() => None,
        _ if claims.is_empty() => Some("there are no local etcd settings that claim a port".into()),
        None => Some("the listening sockets were not read".into()),
        Some(listeners) => listeners.iter().find(is_doubtful).map(|listener| {
            format!(
                "this user may not see which process listens on {}",
                listener.address
            )
        }),
    }
}

/// Empty unless a start is in question.
fn claims<'a>(view: &View<'a>) -> Vec<Claim<'a>> {
    let evidence = view.evidence;
    let is_next = evidence.params.require.is_about_next_start();
    let Some(settings) = evidence.instance.settings(true) else {
        let usual = evidence.sockets().into_iter().filter(|_| is_next);
        return usual
            .map(|url| Claim {
                url,
                source: "etcd's listen URLs",
            })
            .collect();
    };
    let of = |flag| {
        settings.urls(flag).into_iter().map(move |url| Claim {
            url,
            source: settings.source_of(flag),
        })
    };
    let claims: Vec<_> = LISTEN_FLAGS
        .into_iter()
        .filter(|flag| settings.is_sure_of(flag))
        .flat_map(of)
        .collect();
    // With a rival running, the files may be mere leftovers. They count if the caller asked for their member in vain.
    let is_missed = |probe: &Probe| {
        probe.is_endpoint()
            && probe.answer().is_none()
            && evidence.is_this_host(&probe.url)
            && !evidence.is_bound(probe)
    };
    let is_down = evidence.instance.process.is_none()
        || rival(view).is_some() && evidence.probes.iter().any(is_missed);
    if (is_next || is_down) && !settings.is_on("socket-reuse-port") {
        claims
    } else {
        Vec::new()
    }
}

/// Go listens on both IP versions for either wildcard.
fn overlaps(listener: &Listener, url: &Url) -> bool {
    let wanted = url
        .ip()
        .or((url.host == "localhost").then_some(Ipv4Addr::LOCALHOST.into()));
    let covers = |wanted: IpAddr| match listener.address.ip() {
        _ if wanted.is_unspecified() => true,
        held if held.is_unspecified() => {
            held.is_ipv4() == wanted.is_ipv4() || listener.is_dual_stack
        }
        held => held == wanted,
    };
    listener.address.port() == url.port && wanted.is_some_and(covers)
}

/// The settings of a running etcd that has the member's client port and is not the member that the files describe.
pub fn rival<'a>(view: &View<'a>) -> Option<&'a Settings> {
    let instance = &view.evidence.instance;
    let (running, files) = (
        instance.process.as_ref()?.settings.as_ref()?,
        instance.files.as_ref()?,
    );
    let differs = |flag| files.is_sure_of(flag) && running.written(flag) != files.written(flag);
    // However much the files have changed, a restart of the same unit ends the old process first.
    let is_another = match (running_service(view), &files.log) {
        (Some(service), Some(Log::Unit(unit))) => service != unit,
        _ => differs("name"),
    };
    (is_another && differs("data-dir")).then_some(running)
}

/// The systemd service of the local etcd process.
fn running_service<'a>(view: &View<'a>) -> Option<&'a String> {
    let pid = view.evidence.instance.process.as_ref()?.pid;
    let is_its = |listener: &&Listener| {
        listener
            .owner
            .as_ref()
            .is_some_and(|(owner, _)| *owner == pid)
    };
    view.evidence
        .host
        .listeners
        .items()
        .iter()
        .find(is_its)?
        .service
        .as_ref()
}

/// Whether the socket is the running member's own, which a restart frees. None if that cannot be told.
fn is_own(view: &View, listener: &Listener) -> Option<bool> {
    let evidence = view.evidence;
    let name = |listener: &Listener| listener.owner.as_ref().map(|(_, name)| name.clone());
    match (&evidence.instance.process, &listener.owner) {
        (Some(_), _) if rival(view).is_some() => Some(false),
        (Some(process), Some((pid, _))) => Some(process.pid == *pid),
        (_, None) if view.local_runs() || evidence.settings().is_none() && answers_here(view) => {
            None
        }
        (_, None) => Some(false),
        // No process is known as the member's, but a program may embed it or forward to it. That has the client port.
        (None, Some((_, own))) => {
            let ports: Vec<_> = evidence
                .bound(Port::Client)
                .iter()
                .map(|url| url.port)
                .collect();
            let is_front = |other: &Listener| {
                let port = other.address.port();
                (ports.contains(&port) || ports.is_empty() && port == evidence.endpoints[0].port)
                    && name(other).as_ref() == Some(own)
            };
            let is_etcd =
                answers_here(view) || HOSTS_OF_ETCD.iter().any(|known| own.starts_with(known));
            Some(is_etcd && evidence.host.listeners.items().iter().any(is_front))
        }
    }
}

/// Whether a client port on this host answered as etcd, with no sign that a proxy passed the question on.
fn answers_here(view: &View) -> bool {
    let is_here =
        |probe: &Probe| probe.port == Port::Client && view.evidence.is_this_host(&probe.url);
    let is_passed_on = |probe: &Probe| {
        view.local().is_some() && view.owner(probe).is_some_and(|owner| !owner.is_local)
    };
    view.evidence
        .probes
        .iter()
        .any(|probe| probe.answer().is_some() && is_here(probe) && !is_passed_on(probe))
}

/// `held` are the sockets of one process, and not empty.
fn describe(view: &View, held: &[&Listener], claims: &[Claim]) -> Finding {
    let hit: Vec<_> = claims
        .iter()
        .filter(|claim| held.iter().any(|own| overlaps(own, &claim.url)))
        .collect();
    let Listener {
        owner,
        service,
        address,
        ..
    } = held[0];
    let is_rival = |pid: &u32| {
        view.evidence
            .instance
            .process
            .as_ref()
            .is_some_and(|process| process.pid == *pid)
    };
    let who = match (owner, rival(view)) {
        (Some((pid, _)), Some(rival)) if is_rival(pid) => {
            format!(
                "another etcd (process {pid}, named {})",
                rival.value("name")
            )
        }
        (Some((pid, name)), _) => format!("{name} (process {pid})"),
        (None, _) => "a process that cannot be seen from here".into(),
    };
    let ports = unique(hit.iter().map(|claim| claim.url.port));
    let summary = format!(
        "etcd cannot listen on {} {} of {}: {who} has {}",
        if ports.len() == 1 { "port" } else { "ports" },
        list(&ports),
        view.evidence.host.name,
        list(held.iter().map(|listener| listener.address)),
    );
    let pid = owner.as_ref().map(|(pid, _)| *pid);
    let stop = stop(pid, service.as_ref(), address.port());
    let fix = format!(
        "Choose another port in {}, or {stop}",
        list(hit.iter().map(|claim| claim.source))
    );
    // Beside a rival, the member that is kept from starting is not the one that counts as local.
    let own = view
        .evidence
        .instance
        .files
        .iter()
        .flat_map(|files| files.urls(Port::Peer.advertise_flag()));
    let kept_out = own.filter_map(|url| Some(view.find(&url.to_string()).ok()??.reference()));
    let finding = PORT_IN_USE
        .finding(Weight::Fault, summary, fix)
        .about([view.local_reference()])
        .about(kept_out);
    finding
        .source(hit[0].source)
        .with("pid", pid)
        .with("service", service)
}

/// The end of a sentence.
fn stop(pid: Option<u32>, service: Option<&String>, port: u16) -> String {
    match (pid, service) {
        (_, Some(service)) => format!(
            "stop it, if it is not needed: systemctl disable --now {}",
            quote(service)
        ),
        (Some(pid), None) => format!("stop process {pid}, if it is not needed."),
        (None, None) => format!("stop it. As root, this names it: ss -ltnp 'sport = :{port}'"),
    }
}
