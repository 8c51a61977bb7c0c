//! What a result carries only so that `merge` can compare it with the others.

use serde::{Deserialize, Serialize};

use crate::analysis::View;
use crate::base::text::{commas, digest, unique};
use crate::base::url::Url;
use crate::model::{Failure, Origin, Port, Probe, Stage};
use crate::rules::finding::Weight;
use crate::verdict::Verdict;

/// A longer CA file is a system bundle or the like, and is not compared.
const MOST_AUTHORITIES: usize = 4;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    pub require: String,
    /// Unix time by this host's clock.
    pub time: Option<i64>,
    /// The codes that break something, whether or not the requirement is among it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<String>,
    /// The IDs of the voters that are proved not to serve.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ruled_out: Vec<String>,
    /// The cluster that this host's etcd is in, if that is not the one in the result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub own_cluster: Option<String>,
    /// This host's own `host:port`s that accept connections.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub listens_at: Vec<String>,
    /// When its etcd started, by this host's clock.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started: Option<f64>,
    /// The other hosts' that refused or stayed silent.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cannot_reach: Vec<String>,
    /// While its etcd does not listen: an advertised `host:port` that is on no interface and silent, and the bound IP.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stray: Option<(String, String)>,
    /// Digests of the keys of the CAs that it holds its peers to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trust: Option<Sourced<Vec<String>>>,
    /// Until members have met: `initial-cluster`, sorted, and a digest of the token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bootstrap: Option<Sourced<(String, String)>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Sourced<T> {
    pub value: T,
    pub source: String,
}

impl Facts {
    pub fn of(view: &View, verdict: &Verdict) -> Self {
        let evidence = view.evidence;
        let places = |fits: &dyn Fn(&Probe) -> bool| {
            let outward = evidence
                .probes
                .iter()
                .filter(|probe| !probe.url.is_loopback() && probe.origin != Origin::Guessed);
            unique(
                outward
                    .filter(|probe| fits(probe))
                    .map(|probe| probe.url.authority()),
            )
        };
        let is_own = |probe: &Probe| {
            evidence.is_this_host(&probe.url)
                || probe.answer().is_some()
                    && view.owner(probe).is_some_and(|member| member.is_local)
        };
        let is_missed = |probe: &Probe| match probe.failure() {
            Some(Failure::Refused | Failure::NoRoute) => true,
            Some(Failure::Silent(Stage::Tcp)) => probe.elapsed.as_secs() > 0,
            _ => false,
        };
        let faults = verdict
            .findings
            .iter()
            .filter(|(_, finding)| finding.weight >= Weight::Fault && !finding.answers_request);
        let foreign = || {
            evidence
                .probes
                .iter()
                .filter(|probe| view.is_foreign(probe))
        };
        let ruled_out = view
            .voters()
            .filter(|member| view.knows_voters() && view.is_ruled_out(member));
        Self {
            require: evidence.params.require.name().into(),
            time: Some(evidence.now),
            faults: unique(faults.map(|(_, finding)| finding.code.name.to_owned())),
            ruled_out: ruled_out
                .filter_map(|member| Some(format!("{:x}", member.id()?)))
                .collect(),
            own_cluster: foreign()
                .find(|probe| evidence.is_bound(probe))
                .and_then(Probe::cluster_id)
                .map(|id| format!("{id:x}")),
            listens_at: unique(
                places(&|probe| probe.connected() && is_own(probe))
                    .into_iter()
                    .chain(unprobed(view)),
            ),
            started: evidence.host.etcd_started,
            cannot_reach: places(&|probe| is_missed(probe) && !is_own(probe)),
            stray: stray(view),
            trust: trust(view),
            bootstrap: bootstrap(view).filter(|_| {
                !view.serves() || view.members.len() == 1 || foreign().next().is_some()
            }),
        }
    }
}

/// The peer ports that a serving member was spared a probe of.
fn unprobed(view: &View) -> Vec<String> {
    let evidence = view.evidence;
    let own = view
        .local()
        .filter(|local| local.serves())
        .into_iter()
        .flat_map(|local| &local.peer_targets);
    let is_spared = |url: &&Url| {
        evidence.probe(Port::Peer, url).is_none() && evidence.vouches_for_peer_port(url)
    };
    own.filter(|url| !url.is_loopback())
        .filter(is_spared)
        .map(Url::authority)
        .collect()
}

fn stray(view: &View) -> Option<(String, String)> {
    let evidence = view.evidence;
    let listens = evidence
        .probes
        .iter()
        .any(|probe| evidence.is_bound(probe) && probe.connected());
    let bound = evidence
        .bound(Port::Client)
        .into_iter()
        .find(|url| !url.is_loopback() && !url.is_wildcard())?;
    let is_silent = |url: &Url| {
        let failure = evidence.probe(Port::Client, url).and_then(Probe::failure);
        matches!(
            failure,
            Some(Failure::NoRoute | Failure::Silent(Stage::Tcp))
        )
    };
    let foreign = |url: &Url| !evidence.is_this_host(url) && url.host != bound.host;
    let url = evidence
        .advertised(Port::Client)
        .into_iter()
        .find(|url| !listens && foreign(url) && is_silent(url))?;
    Some((url.authority(), bound.host))
}

fn trust(view: &View) -> Option<Sourced<Vec<String>>> {
    let evidence = view.evidence;
    let side = if evidence.settings().is_some() {
        &evidence.peer
    } else {
        &evidence.client
    };
    let roots = side
        .roots()
        .filter(|roots| roots.len() <= MOST_AUTHORITIES)?;
    // A CA that was renewed with the same key is the same CA.
    Some(Sourced {
        value: roots.iter().map(|root| root.key_fingerprint()).collect(),
        source: side.ca_path()?.into(),
    })
}

fn bootstrap(view: &View) -> Option<Sourced<(String, String)>> {
    let settings = view
        .evidence
        .settings()
        .filter(|settings| settings.value("initial-cluster-state") == "new")?;
    let mut entries: Vec<_> = settings
        .initial_cluster()
        .iter()
        .map(|(name, url)| format!("{name}={url}"))
        .collect();
    entries.sort();
    let value = (
        commas(&entries),
        digest(settings.value("initial-cluster-token").as_bytes()),
    );
    (!entries.is_empty()).then(|| Sourced {
        value,
        source: settings.source_of("initial-cluster").into(),
    })
}
