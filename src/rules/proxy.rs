//! A proxy in etcd's environment that takes its peer traffic.

use super::{Code, Depth, Effect, Finding, Retry, Weight};
use super::{Topic, never_skipped};
use crate::analysis::{Member, View};
use crate::base::text::list;
use crate::base::url::Url;
use crate::formats::proxy::Proxies;
use crate::formats::settings::Settings;
use crate::model::Port;

pub const TOPIC: Topic = Topic {
    check: "peers",
    codes: &[&INTERCEPTS],
    findings,
    skipped: never_skipped,
};

pub static INTERCEPTS: Code = Code {
    name: "proxy_intercepts_peers",
    depth: Depth::PeerTraffic,
    effect: Effect::SeparatesPeers,
    retry: Retry::No,
    meaning: "etcd's own environment sends its traffic for other members to a proxy.",
    detection: "Go's rules for HTTP_PROXY, HTTPS_PROXY and NO_PROXY are applied to each peer URL. It is a fault before \
        a start, or when the member has no leader although a majority is up. Otherwise it is a warning.",
    remedy: "Add the members' hosts to NO_PROXY in etcd's environment, or remove the proxy from it, and restart etcd.",
};

fn findings(view: &View) -> Vec<Finding> {
    view.evidence
        .settings()
        .filter(|_| view.is_related)
        .and_then(|own| intercepted(view, own))
        .into_iter()
        .collect()
}

fn intercepted(view: &View, settings: &Settings) -> Option<Finding> {
    let (proxies, own) = (Proxies::of(settings), view.evidence.advertised(Port::Peer));
    let others = view
        .members
        .iter()
        .filter(|member| !member.is_local)
        .flat_map(|member| &member.listing.peer_urls);
    let taken: Vec<&Url> = others
        .filter(|url| !own.contains(url) && proxies.route(url).is_some())
        .collect();
    let proxy = proxies.route(taken.first()?)?;

    let (variable, source) = match &proxies.exceptions {
        Some((name, setting)) => (name.as_str(), &setting.source),
        None => ("NO_PROXY", &proxy.source),
    };
    // With this member's own host in it, one value fits every member.
    let value = proxies.excepting(
        view.members
            .iter()
            .flat_map(|member| &member.listing.peer_urls),
    );
    let summary = format!(
        "{} sends its traffic for {} to the proxy {}: {} is set in etcd's environment, and NO_PROXY does not cover them",
        view.local_reference(),
        list(taken.iter().map(|url| url.authority())),
        proxy.url.authority(),
        proxy.name,
    );
    let fix = format!(
        "Set {variable}={value} in etcd's environment ({source}), or remove {} from it, and restart etcd.",
        proxy.name
    );
    let finding = INTERCEPTS.finding(
        Weight::fault_if(bites(view, settings, &taken)),
        summary,
        fix,
    );
    Some(
        finding
            .about([view.local_reference()])
            .source(&proxy.source)
            .with("no_proxy", value),
    )
}

/// A proxy may pass the traffic on, so it is blamed only for what nothing else explains.
fn bites(view: &View, settings: &Settings, taken: &[&Url]) -> bool {
    let evidence = view.evidence;
    if evidence.params.require.is_about_next_start() {
        let running = evidence
            .instance
            .process
            .as_ref()
            .and_then(|process| process.settings.as_ref());
        let way = |settings, url| {
            Proxies::of(settings)
                .route(url)
                .map(|proxy| proxy.url.clone())
        };
        let is_as_now =
            running.is_some_and(|now| taken.iter().all(|url| way(now, url) == way(settings, url)));
        return !(is_as_now && view.local_serves());
    }
    let is_up = |member: &Member| member.is_local || member.probes().any(|probe| probe.spoke());
    let is_stuck = view.local().is_some_and(|local| {
        local.reports_no_leader()
            || !local.answers() && local.client.iter().any(|probe| probe.hangs())
    });
    // A joining member exits when it cannot fetch the member list.
    let cannot_join = !view.local_runs()
        && evidence.is_bootstrapping()
        && settings.value("initial-cluster-state") == "existing";
    (is_stuck || cannot_join) && (view.serves() || view.count_voters(is_up).have_quorum())
}
