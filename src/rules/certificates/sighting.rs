//! Where each fault of a certificate was seen, and whether it does harm there.

use crate::analysis::MemberRef;
use crate::analysis::View;
use crate::base::text::list;
use crate::formats::pki::{self, Fault, Usage};
use crate::model::{Credentials, Failure, Origin, Port, Probe};
use crate::rules::{Finding, Weight};

/// One fault, however many files and ports show it.
pub struct Sighting {
    pub fault: Fault,
    pub weight: Weight,
    pub holders: Vec<Holder>,
    pub members: Vec<MemberRef>,
    /// The CA file that it was checked against, where that has a part in the fault.
    pub ca: Option<String>,
    /// It was seen on a peer port, as the local member would see it.
    pub hinders_peers: bool,
}

#[derive(Clone, PartialEq)]
pub enum Holder {
    File { path: String, source: String },
    Port(String),
}

impl Holder {
    pub fn file(side: &Credentials) -> Option<Self> {
        side.cert.as_ref().map(|cert| Self::File {
            path: cert.path.clone(),
            source: cert.source.clone(),
        })
    }

    pub fn describe(holders: &[Self]) -> String {
        let (files, ports): (Vec<_>, Vec<_>) = holders
            .iter()
            .partition(|holder| matches!(holder, Self::File { .. }));
        let [files, ports] = [files, ports].map(|holders| {
            (!holders.is_empty()).then(|| list(holders.iter().map(|holder| holder.name())))
        });
        let is_one = holders
            .iter()
            .all(|holder| holder.name() == holders[0].name());
        match (files, ports) {
            (Some(files), None) if is_one => files,
            (None, Some(ports)) if is_one => format!("the certificate of {ports}"),
            (Some(files), Some(ports)) => format!("each certificate in {files} and of {ports}"),
            (Some(files), None) => format!("each of {files}"),
            (None, ports) => format!("each certificate of {}", ports.unwrap_or_default()),
        }
    }

    pub fn cite(holders: &[Self], finding: Finding) -> Finding {
        holders
            .iter()
            .rev()
            .fold(finding, |finding, holder| match holder {
                Self::File { path, source } => finding.subject(path).source(source),
                Self::Port(place) => finding.source(format!("TLS handshake with {place}")),
            })
    }

    fn name(&self) -> &str {
        let (Self::File { path: name, .. } | Self::Port(name)) = self;
        name
    }
}

pub fn all(view: &View) -> Vec<Sighting> {
    let mut all: Vec<Sighting> = Vec::new();
    let seen = local_files(view)
        .into_iter()
        .chain(our_files(view))
        .chain(presented(view));
    for new in seen.filter(|sighting| !is_over(view, sighting)) {
        let Some(known) = all
            .iter_mut()
            .find(|known| is_alike(&known.fault, &new.fault) && known.ca == new.ca)
        else {
            all.push(new);
            continue;
        };
        // A fault that concerns no member in particular concerns all.
        let is_general = [&*known, &new]
            .iter()
            .any(|one| one.members.is_empty() && one.weight >= Weight::Fault);
        known.members = if is_general {
            Vec::new()
        } else {
            [&known.members[..], &new.members].concat()
        };
        known.weight = known.weight.max(new.weight);
        known.hinders_peers |= new.hinders_peers;
        known.holders.extend(
            new.holders
                .into_iter()
                .filter(|holder| !known.holders.contains(holder))
                .collect::<Vec<_>>(),
        );
    }
    all
}

/// A certificate that began during the round, and broke nothing before that, leaves nothing to warn of.
fn is_over(view: &View, sighting: &Sighting) -> bool {
    let has_begun = matches!(sighting.fault, Fault::NotYetValid { not_before, .. } if not_before <= view.evidence.ended);
    has_begun && sighting.weight < Weight::Fault
}

/// Certificates that were issued together fail together, and get one sentence.
fn is_alike(a: &Fault, b: &Fault) -> bool {
    match (a, b) {
        (
            Fault::Expired {
                not_after: a,
                is_leaf: x,
                ..
            },
            Fault::Expired {
                not_after: b,
                is_leaf: y,
                ..
            },
        )
        | (
            Fault::NotYetValid {
                not_before: a,
                is_leaf: x,
                ..
            },
            Fault::NotYetValid {
                not_before: b,
                is_leaf: y,
                ..
            },
        ) => x == y && (a - b).abs() <= 5,
        (Fault::WrongUsage { usage: a, .. }, Fault::WrongUsage { usage: b, .. }) => a == b,
        _ => a == b,
    }
}

/// Whether what the local member's certificate for this port is needed for is failing.
pub fn fails(view: &View, port: Port) -> bool {
    let own = |probe: &&Probe| view.evidence.is_bound(probe) && probe.port == Port::Client;
    match port {
        Port::Peer if view.is_joining() => true,
        _ if view.evidence.params.require.is_about_next_start() => {
            port == Port::Client || view.members.len() != 1
        }
        Port::Client => {
            view.local_runs()
                && !view
                    .evidence
                    .probes
                    .iter()
                    .filter(own)
                    .any(|probe| probe.answer().is_some() || probe.hangs())
        }
        Port::Peer => view.local_runs() && !view.local_serves() && view.members.len() != 1,
    }
}

/// Whether this etcd may be one that overlooks a fault of a chain that only an old Go accepts.
fn may_overlook(view: &View, fault: &Fault) -> bool {
    let evidence = view.evidence;
    let is_rejected =
        |probe: &Probe| matches!(probe.failure(), Some(Failure::ClientCertRejected(_)));
    match evidence.go_minor {
        Some(minor) => minor < fault.refused_from_go(),
        None if view.serves() => true,
        None => {
            evidence.instance.version.is_some_and(|own| own < (3, 5))
                && !evidence.probes.iter().any(is_rejected)
        }
    }
}

fn local_files(view: &View) -> Vec<Sighting> {
    let evidence = view.evidence;
    let mut sightings = Vec::new();
    let mut judge = |side: &Credentials, port, usage| {
        let urls: Vec<_> = evidence
            .advertised(port)
            .into_iter()
            .filter(|url| url.tls && !url.is_loopback())
            .collect();
        let uses_tls = evidence.bound(port).iter().any(|url| url.tls);
        let Some((chain, holder)) = side.chain().zip(Holder::file(side)).filter(|_| uses_tls)
        else {
            return;
        };
        // Peers check each other against the peer CA. Which CA clients use, only they know.
        let roots = side.roots().filter(|_| port == Port::Peer);
        let mut faults = pki::verify(chain, roots, None, usage, evidence.now);
        let unnamed = urls
            .iter()
            .filter(|url| usage == Usage::Server && !chain[0].covers(&url.host));
        faults.extend(unnamed.map(|url| Fault::NameMismatch {
            host: url.host.clone(),
            names: chain[0].names(),
        }));
        sightings.extend(faults.into_iter().map(|fault| {
            let host = if let Fault::NameMismatch { host, .. } = &fault {
                Some(host.as_str())
            } else {
                None
            };
            let is_overlooked = may_overlook(view, &fault)
                && pki::old_go_accepts(chain, roots, host, usage, evidence.now);
            let weight = Weight::fault_if(fails(view, port) && !is_overlooked);
            sighting(
                fault,
                weight,
                holder.clone(),
                vec![view.local_reference()],
                side,
            )
        }));
    };
    judge(&evidence.server, Port::Client, Usage::Server);
    // A member on its own has nobody to show its peer certificate to.
    let is_alone = view.members.len() == 1;
    judge(&evidence.peer, Port::Peer, Usage::Server);
    if evidence.dialer.ca.is_some() && !is_alone {
        judge(&evidence.dialer, Port::Peer, Usage::Client);
    }
    sightings
}

fn our_files(view: &View) -> Vec<Sighting> {
    let (evidence, client) = (view.evidence, &view.evidence.client);
    let Some((chain, holder)) = client.chain().zip(Holder::file(client)) else {
        return Vec::new();
    };
    let is_rejection = |probe: &&Probe| {
        probe.port == Port::Client
            && matches!(probe.failure(), Some(Failure::ClientCertRejected(_)))
    };
    let rejections: Vec<_> = evidence.probes.iter().filter(is_rejection).collect();
    // Only of the local member is it known which CA it holds clients to.
    let judge = if rejections.iter().any(|probe| evidence.is_bound(probe)) {
        &evidence.server
    } else {
        &Credentials::default()
    };
    let faults = pki::verify(chain, judge.roots(), None, Usage::Client, evidence.now);
    let weight = Weight::fault_if(!rejections.is_empty());
    faults
        .into_iter()
        .map(|fault| sighting(fault, weight, holder.clone(), Vec::new(), judge))
        .collect()
}

fn presented(view: &View) -> Vec<Sighting> {
    let evidence = view.evidence;
    let mut sightings = Vec::new();
    for probe in &evidence.probes {
        let (faults, is_tolerated) = match probe.failure() {
            Some(Failure::Certificate(faults)) => (faults, false),
            _ if probe.link.tolerated.is_empty() => continue,
            _ => (&probe.link.tolerated, true),
        };
        let owner = view.owner(probe);
        let is_served = owner.map_or(view.serves() && !probe.is_endpoint(), |member| {
            member.serves()
        });
        let causes_failure = match probe.port {
            Port::Client => {
                probe.origin == Origin::Given
                    || !is_served && owner.is_none_or(|member| !member.answers())
            }
            Port::Peer if view.is_joining() => true,
            Port::Peer if evidence.params.require.is_about_next_start() => view.members.len() != 1,
            Port::Peer => {
                !is_served && view.members.len() != 1 || view.local().is_some() && !view.serves()
            }
        };
        let side = if probe.port == Port::Peer && evidence.dials_as_member() {
            &evidence.dialer
        } else {
            &evidence.client
        };
        let is_ours = |own: &&Credentials| {
            own.leaf()
                .zip(probe.link.chain.first())
                .is_some_and(|(a, b)| a.fingerprint() == b.fingerprint())
        };
        let own_file = [&evidence.server, &evidence.peer]
            .into_iter()
            .find(is_ours)
            .filter(|_| evidence.is_this_host(&probe.url));
        let holder = own_file
            .and_then(Holder::file)
            .unwrap_or_else(|| Holder::Port(view.place(probe)));
        // Dates hold for everyone. The rest depends on who dials, with which CA and by which name.
        let counts = |fault: &&Fault| {
            let is_dated = matches!(fault, Fault::Expired { .. } | Fault::NotYetValid { .. });
            (owner.is_some() || probe.is_endpoint() || !view.serves())
                && (view.failure_is_conclusive(probe) || is_dated)
        };
        let seen = |fault: &Fault| {
            let causes_failure = causes_failure && !(is_tolerated && may_overlook(view, fault));
            sighting(
                fault.clone(),
                Weight::fault_if(causes_failure),
                holder.clone(),
                vec![view.reference_for(probe)],
                side,
            )
        };
        let hinders_peers = probe.port == Port::Peer && view.failure_is_conclusive(probe);
        sightings.extend(faults.iter().filter(counts).map(|fault| Sighting {
            hinders_peers,
            ..seen(fault)
        }));
    }
    sightings
}

fn sighting(
    fault: Fault,
    weight: Weight,
    holder: Holder,
    members: Vec<MemberRef>,
    judge: &Credentials,
) -> Sighting {
    let concerns_ca = matches!(
        fault,
        Fault::Untrusted { .. }
            | Fault::Expired { is_leaf: false, .. }
            | Fault::NotYetValid { is_leaf: false, .. }
    );
    let ca = judge.ca_path().filter(|_| concerns_ca).map(String::from);
    Sighting {
        fault,
        weight,
        holders: vec![holder],
        members,
        ca,
        hinders_peers: false,
    }
}
