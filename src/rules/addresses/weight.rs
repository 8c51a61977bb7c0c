//! Whether an advertised URL leads to the member, and how much it matters if not.

use crate::analysis::View;
use crate::base::url::Url;
use crate::model::{Failure, Listener, Origin, Port, Probe, Stage};
use crate::rules::Weight;

/// None if the advertised URL is right, or may be.
pub fn weigh(view: &View, port: Port, url: &Url) -> Option<Weight> {
    let evidence = view.evidence;
    if evidence.bound(port).is_empty()
        || url.is_wildcard()
        || url.host == "localhost"
        || evidence.listens_at(port, url)
    {
        return None;
    }
    let is_about_next_start = evidence.params.require.is_about_next_start();
    if is_about_next_start && is_given_up(view, url) {
        return Some(Weight::Fault);
    }
    if !is_about_next_start && port == Port::Client && is_unpublished(view, url) {
        return None;
    }
    let probe = evidence.probe(port, url)?;
    let leads_nowhere = matches!(
        probe.failure()?,
        Failure::Refused | Failure::NoRoute | Failure::Silent(Stage::Tcp) | Failure::NotEtcd(_)
    );
    if !leads_nowhere || evidence.is_own_alias(port, url) {
        return None;
    }
    if port == Port::Client && probe.origin != Origin::Given && is_spare(view, url) {
        return Some(Weight::Warning);
    }
    let listens = evidence
        .probes
        .iter()
        .any(|other| other.port == port && evidence.is_bound(other) && other.connected());
    match (evidence.is_this_host(url), listens) {
        (true, true) => Some(Weight::fault_if(
            port == Port::Client || !view.local_serves(),
        )),
        (true, false) => Some(Weight::fault_if(is_about_next_start)),
        (false, true) => weigh_translated(view, probe),
        (false, false) => None,
    }
}

/// Many routers do not translate for the very host behind them, so the others' traffic decides.
fn weigh_translated(view: &View, probe: &Probe) -> Option<Weight> {
    let is_alone = view.members.len() < 2;
    if !is_alone && is_peer_host(view, probe) {
        let is_dialled = view.evidence.host.is_dialled;
        let others_serve = view
            .members
            .iter()
            .any(|member| !member.is_local && member.serves());
        // A member can serve without being dialled, on the connections that it makes itself.
        if others_serve && is_dialled == Some(false) {
            return Some(Weight::Fault);
        }
        let has_met_peers = view
            .local()
            .is_some_and(|local| !local.listing.client_urls.is_empty());
        if is_dialled == Some(true) || has_met_peers {
            return None;
        }
    }
    let fails_clients = probe.port == Port::Client && (is_alone || probe.is_endpoint());
    Some(Weight::fault_if(fails_clients || !view.local_serves()))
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
pub fn is_given_up(view: &View, url: &Url) -> bool {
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
