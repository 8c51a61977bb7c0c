//! The discovery service in etcd's settings, and the one in `discovery_url`.

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};

use super::Topic;
use super::{Code, Depth, Effect, Finding, Retry, Weight};
use crate::analysis::View;
use crate::base::text::{count, date, list};
use crate::base::url::Url;
use crate::formats::pki::Fault;
use crate::formats::proxy::Proxies;
use crate::formats::settings::Settings;
use crate::model::discovery::{DiscoveryError, DiscoveryReply, Registration, Visit};
use crate::model::{Failure, Port, Stage};

pub const TOPIC: Topic = Topic {
    check: "discovery",
    codes: &[&URL_INVALID, &FULL, &UNREACHABLE],
    findings,
    skipped,
};

pub static URL_INVALID: Code = Code {
    name: "discovery_url_invalid",
    depth: Depth::Start,
    effect: Effect::StopsLocalMember,
    retry: Retry::No,
    meaning: "The discovery URL is not a token's, or the service does not know the token.",
    detection: "etcd's own setting ends in `/new` or is malformed, or the token has no size key.",
    remedy: "Request a `/new` URL once, and give the URL in its answer to every member.",
};

pub static FULL: Code = Code {
    name: "discovery_full",
    depth: Depth::Start,
    effect: Effect::StopsLocalMember,
    retry: Retry::No,
    meaning: "The discovery token is used up. etcd then exits, or up to 3.5 stays up as a v2 proxy and no member.",
    detection: "As many others have registered as the token's size; or, with v2 discovery, this member registered \
        in an earlier run and has no data from it.",
    remedy: "Give all members of a new cluster a new token. Join an existing cluster with `etcdctl member add`.",
};

pub static UNREACHABLE: Code = Code {
    name: "discovery_unreachable",
    depth: Depth::Start,
    effect: Effect::StopsLocalMember,
    retry: Retry::If("the name exists"),
    meaning: "The discovery service cannot be reached from this host.",
    detection: "It is asked in stages: DNS, TCP, proxy, TLS, HTTP. etcd's own service is asked through the proxy that \
        etcd would use, and `discovery_url` through the one in the task's environment.",
    remedy: "Mend the stage that fails, or bootstrap with `initial-cluster`, which needs no service.",
};

/// Whether etcd is meant to be a v2 proxy, which takes no place among the members.
pub fn is_proxy(settings: &Settings) -> bool {
    matches!(settings.value("proxy"), "on" | "readonly")
}

/// Beside a cluster that serves, the round does not wait long for these answers, so their absence proves nothing.
pub fn is_cut_short(view: &View) -> bool {
    view.evidence.discovery.own_is_pending()
        && view.serves()
        && !view.evidence.params.require.is_about_next_start()
}

fn findings(view: &View) -> Vec<Finding> {
    let evidence = view.evidence;
    let own = evidence
        .own_visit()
        .filter(|_| !is_cut_short(view))
        .zip(evidence.settings())
        .and_then(|(visit, settings)| {
            let flag = if visit.is_v3 {
                "discovery-endpoints"
            } else {
                "discovery"
            };
            let subject = Subject {
                view,
                visit,
                settings: Some(settings),
                source: settings.source_of(flag),
            };
            Some(
                subject
                    .fault()
                    .or_else(|| waiting(view))?
                    .about([view.local_reference()])
                    .source(subject.source),
            )
        });
    let given = evidence.discovery.given.as_ref().and_then(|visit| {
        let finding = Subject {
            view,
            visit,
            settings: None,
            source: "discovery_url",
        }
        .fault()?;
        // It explains nothing that is wrong with a cluster that exists.
        let is_unborn =
            evidence.data.has_wal != Ok(true) && !evidence.probes.iter().any(|probe| probe.spoke());
        let weight = Weight::fault_if(is_unborn || evidence.params.require.is_about_next_start());
        Some(
            finding
                .weighing(weight)
                .for_request()
                .source("discovery_url"),
        )
    });
    own.into_iter().chain(given).collect()
}

fn skipped(view: &View) -> Option<String> {
    let (evidence, found) = (view.evidence, &view.evidence.discovery);
    let untested = found
        .own
        .iter()
        .chain(&found.given)
        .find_map(|visit| match &visit.outcome {
            Ok(DiscoveryReply::Untested(why)) => Some(why.clone()),
            _ => None,
        });
    let flags = ["discovery", "discovery-srv", "discovery-endpoints"];
    let is_set = evidence
        .settings()
        .is_some_and(|settings| flags.iter().any(|flag| settings.get(flag).is_some()));
    let is_late = evidence.own_visit().is_some() && is_cut_short(view);
    let untested =
        untested.or_else(|| is_late.then(|| "the discovery service did not answer in time".into()));
    untested.or_else(|| {
        evidence
            .data
            .has_wal
            .as_ref()
            .err()
            .map(ToString::to_string)
            .filter(|_| is_set)
    })
}

fn waiting(view: &View) -> Option<Finding> {
    let evidence = view.evidence;
    let Ok(DiscoveryReply::Token { size, members }) = &evidence.own_visit()?.outcome else {
        return None;
    };
    let is_among = members
        .iter()
        .any(|member| evidence.is_own_registration(member));
    let waits = view.local_runs() && is_among && !evidence.params.require.is_about_next_start();
    let registered = Some(members.len()).filter(|registered| waits && registered < size)?;
    let summary = format!(
        "etcd waits for its peers: {registered} of {size} have registered with the discovery service"
    );
    let fix = "Start the other members with the same token. If they run already, run etcd_health on them.";
    Some(super::code("no_quorum")?.finding(Weight::Fault, summary, fix))
}

struct Subject<'a> {
    view: &'a View<'a>,
    visit: &'a Visit,
    /// None for the argument.
    settings: Option<&'a Settings>,
    source: &'a str,
}

impl Subject<'_> {
    fn fault(&self) -> Option<Finding> {
        let (service, source) = (self.service(), self.source);
        let invalid =
            |summary: String, fix: String| Some(URL_INVALID.finding(Weight::Fault, summary, fix));
        let finding = match &self.visit.outcome {
            Err(setback) => Some(self.unreachable(setback)),
            Ok(DiscoveryReply::Available | DiscoveryReply::Untested(_)) => None,
            Ok(DiscoveryReply::Token { size, members }) => self.used_up(*size, members),
            Ok(DiscoveryReply::UnknownToken) => invalid(
                format!("the discovery service at {service} does not know the token"),
                self.new_token(),
            ),
            Ok(DiscoveryReply::TokenMaker) => invalid(
                format!(
                    "etcd's discovery URL is the /new page of {service}, which makes tokens and is not one"
                ),
                format!(
                    "Request that URL once, and put the URL that it answers with in {source}, the same on every member."
                ),
            ),
            Ok(DiscoveryReply::Unusable(why)) => invalid(
                format!("the discovery setting cannot be used: {why}"),
                self.new_token(),
            ),
        }?;
        Some(
            self.visit
                .service
                .iter()
                .fold(finding, |finding, url| finding.subject(url.authority())),
        )
    }

    fn service(&self) -> String {
        self.visit
            .service
            .as_ref()
            .map(Url::authority)
            .unwrap_or_default()
    }

    fn new_token(&self) -> String {
        match self.settings.filter(|_| self.visit.is_v3) {
            Some(settings) => format!(
                "Make a token on the service (etcdctl put /_etcd/registry/TOKEN/_config/size N), and put it in {} on every member.",
                settings.source_of("discovery-token")
            ),
            None => format!(
                "Get a new token from the service's /new?size=N, and put its URL in {} on every member.",
                self.source
            ),
        }
    }

    fn used_up(&self, size: usize, members: &[Registration]) -> Option<Finding> {
        let evidence = self.view.evidence;
        let admitted = &members[..size.min(members.len())];
        let summary = if self.settings.is_some_and(is_proxy) || evidence.data.has_wal == Ok(true) {
            return None;
        } else if evidence.is_left_out(size, members) {
            let label = |member: &Registration| match member.peer_urls.first() {
                Some(url) => format!("{} ({})", member.name, url.authority()),
                None => member.name.clone(),
            };
            let names = list(admitted.iter().map(label));
            format!(
                "the discovery token is used up: it is for {}, and is taken by {names}",
                count(size, "member")
            )
        } else if self.has_registered(members) && !self.view.local_runs() {
            "the discovery token is used up for this member: it registered in an earlier run, and has no data from it"
                .into()
        } else {
            return None;
        };
        let is_v2_proxy =
            self.settings.is_some() && !self.visit.is_v3 && evidence.instance.process.is_some();
        let leftover = match is_v2_proxy {
            true => {
                format!(
                    " etcd has fallen back to a proxy: stop it and move {}/proxy away first.",
                    evidence.data.path
                )
            }
            false => String::new(),
        };
        let fix = format!(
            "{} To join a running cluster instead, use etcdctl member add and initial-cluster.{leftover}",
            self.new_token()
        );
        Some(
            FULL.finding(Weight::Fault, summary, fix)
                .with("size", size)
                .with("registered", members.len()),
        )
    }

    /// v2 discovery refuses a second registration under one ID.
    fn has_registered(&self, members: &[Registration]) -> bool {
        self.settings
            .and_then(|settings| settings.get("discovery"))
            .is_some_and(|url| {
                let id = member_id(&self.view.evidence.advertised(Port::Peer), &url.value);
                members.iter().any(|member| member.id == id)
            })
    }

    fn unreachable(&self, setback: &DiscoveryError) -> Finding {
        let (service, request) = (
            self.service(),
            if self.visit.is_v3 { "gRPC" } else { "HTTP" },
        );
        let proxy = self.visit.proxy.as_ref();
        let proxy =
            proxy.map(|proxy| format!("the proxy {} in {}", proxy.url.authority(), proxy.name));
        let by = proxy.as_deref().unwrap_or_default();
        let (stage, what) = match setback {
            DiscoveryError::Service(failure) if failure.stage() == Stage::Request => {
                (request, format!("it {failure}"))
            }
            DiscoveryError::Service(failure) => {
                (failure.stage().name(), format!("it {}", describe(failure)))
            }
            DiscoveryError::Reply(what) => (request, format!("it {what}")),
            DiscoveryError::Proxy(failure) => ("proxy", format!("{by} {failure}")),
            DiscoveryError::ProxyReply(status) => {
                ("proxy", format!("{by} answers with status {status}"))
            }
        };
        let through = proxy
            .as_ref()
            .filter(|_| stage != "proxy")
            .map(|proxy| format!(" through {proxy}"));
        let summary = format!(
            "the discovery service at {service} cannot be reached{}, at the {stage} stage: {what}",
            through.unwrap_or_default()
        );
        let is_nameless = matches!(
            setback,
            DiscoveryError::Service(Failure::NoSuchName)
                | DiscoveryError::Proxy(Failure::NoSuchName)
        );
        UNREACHABLE
            .finding(Weight::Fault, summary, self.mend(setback))
            .with("stage", stage)
            .retry_if(!is_nameless)
    }

    fn mend(&self, setback: &DiscoveryError) -> String {
        let (service, source) = (self.service(), self.source);
        let proxy_source = self.visit.proxy.as_ref().map_or("", |proxy| &proxy.source);
        match setback {
            DiscoveryError::ProxyReply(407) => {
                format!("Give the proxy's user and password in {proxy_source}.")
            }
            DiscoveryError::ProxyReply(_) => {
                format!("Have the proxy allow {service}, and check that it can reach it.")
            }
            DiscoveryError::Proxy(_) => {
                format!("Check that proxy, or correct its address in {proxy_source}.")
            }
            DiscoveryError::Service(failure) if failure.stage() == Stage::Dns => {
                format!(
                    "Check the name in {source} and the name servers in /etc/resolv.conf. {}",
                    self.proxy_hint()
                )
            }
            DiscoveryError::Service(failure) if failure.stage() == Stage::Tcp => {
                format!(
                    "Check that the service runs, and that firewalls let this host reach {service}. {}",
                    self.proxy_hint()
                )
            }
            DiscoveryError::Service(Failure::Certificate(_)) => {
                let store = if self.visit.is_v3 {
                    "discovery-cacert"
                } else {
                    "this host's trust store"
                };
                format!(
                    "Mend the service's certificate, or add its CA to {store}. Check this host's clock too."
                )
            }
            _ if self.visit.is_v3 => {
                format!(
                    "Check the service, its scheme in {source}, and the discovery-* credentials."
                )
            }
            _ => format!("Check the service, and the URL and its scheme in {source}."),
        }
    }

    fn proxy_hint(&self) -> String {
        let ignored = self.settings.zip(self.visit.service.as_ref());
        let ignored = ignored.and_then(|(settings, url)| Proxies::of(settings).route(url).cloned());
        let is_plain = self.visit.service.as_ref().is_some_and(|url| !url.tls);
        let needs = "If this host needs a proxy, set";
        match (self.settings, ignored) {
            (None, _) => format!(
                "{needs} {} for the task.",
                if is_plain {
                    "HTTP_PROXY"
                } else {
                    "HTTPS_PROXY"
                }
            ),
            _ if self.visit.is_v3 => format!("{needs} HTTPS_PROXY for etcd."),
            (_, Some(proxy)) => format!(
                "{needs} discovery-proxy: etcd ignores {} for discovery.",
                proxy.name
            ),
            (_, None) => format!("{needs} discovery-proxy."),
        }
    }
}

/// The failure's own words, with the reason for a certificate.
fn describe(failure: &Failure) -> String {
    let Failure::Certificate(faults) = failure else {
        return failure.to_string();
    };
    let reason = |fault: &Fault| match fault {
        Fault::Expired { not_after, .. } => format!("it expired at {}", date(*not_after)),
        Fault::NotYetValid { not_before, .. } => {
            format!("it is not valid before {}", date(*not_before))
        }
        Fault::Untrusted { reason } => reason.clone(),
        Fault::NameMismatch { names, .. } => format!("it names {}", list(names)),
        Fault::WrongUsage { .. } => "it is not for a server".into(),
    };
    format!("{failure} ({})", list(faults.iter().map(reason)))
}

/// The ID that a bootstrapping member derives from its peer URLs and the cluster's token.
fn member_id(peer_urls: &[Url], token: &str) -> Option<u64> {
    let mut urls: Vec<_> = peer_urls.iter().map(Url::to_string).collect();
    urls.sort();
    let hash = digest(
        &SHA1_FOR_LEGACY_USE_ONLY,
        (urls.concat() + token).as_bytes(),
    );
    hash.as_ref().first_chunk().copied().map(u64::from_be_bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_member_gets_its_well_known_id() {
        let url = Url::parse("http://localhost:2380").unwrap();
        assert_eq!(member_id(&[url], "etcd-cluster"), Some(0x8e9e05c52164694d));
    }
}
