//! Stored peer URLs that lead every host to itself.

use super::{Code, Depth, Effect, Finding, Retry, Weight};
use super::{Topic, never_skipped};
use crate::analysis::{Member, Roster, View};
use crate::base::text::{commas, list, quote};
use crate::base::url::Url;
use crate::model::{Port, Require};

pub const TOPIC: Topic = Topic {
    check: "membership",
    codes: &[&LOOPBACK],
    findings,
    skipped: never_skipped,
};

pub static LOOPBACK: Code = Code {
    name: "peer_url_loopback",
    depth: Depth::Membership,
    effect: Effect::ExcludesMember,
    retry: Retry::No,
    meaning: "The cluster has stored a loopback or wildcard peer URL for a member, so a member on another host can \
        never reach it. That is a warning until such a member is involved. A cluster wholly on loopback is fine.",
    detection: "The member list is compared with the local settings, the other members and the newcomer. \
        Changing `initial-advertise-peer-urls` does not change what is stored.",
    remedy: "Run `etcdctl member update` before any `member add`. After the addition there is no quorum for that: \
        back up the data, and start the member once with `force-new-cluster`.",
};

fn findings(view: &View) -> Vec<Finding> {
    let inward = view
        .members
        .iter()
        .filter(|member| view.roster == Roster::Live && is_inward(&member.listing.peer_urls));
    inward
        .filter_map(|member| judge(view, member))
        .chain(inward_newcomer(view))
        .collect()
}

/// The addition itself would store such a URL. A host that has only etcd's default is yet to be set up.
fn inward_newcomer(view: &View) -> Option<Finding> {
    let (evidence, flag) = (view.evidence, Port::Peer.advertise_flag());
    let forecast = view
        .forecast()
        .filter(|_| evidence.params.require == Require::SafeToAdd)?;
    let newcomer = forecast
        .pending
        .iter()
        .find(|target| is_inward(&target.peer_urls))?;
    let source = if evidence.params.member.is_empty() {
        &evidence.settings()?.get(flag)?.source
    } else {
        "member"
    };
    let outside = view
        .members
        .iter()
        .filter(|member| !is_inward(&member.listing.peer_urls));
    let others: Vec<_> = outside.map(Member::reference).collect();
    let urls = commas(&newcomer.peer_urls);
    let summary = format!(
        "the newcomer's peer URL is {urls}, where {} could never reach it",
        list(&others)
    );
    let fix = format!(
        "Use an address that the members can reach, in its {flag} and for etcdctl member add."
    );
    (!others.is_empty()).then(|| {
        LOOPBACK
            .finding(Weight::Fault, summary, fix)
            .source(source)
            .for_request()
    })
}

fn is_inward(urls: &[Url]) -> bool {
    !urls.is_empty() && urls.iter().all(Url::is_loopback)
}

fn judge(view: &View, member: &Member) -> Option<Finding> {
    let outside: Vec<_> = view
        .members
        .iter()
        .filter(|other| !is_inward(&other.listing.peer_urls))
        .collect();
    let is_added = view.evidence.params.require == Require::SafeToAdd;
    // A newcomer whose peer URL is not known may be anywhere.
    let newcomers: Vec<_> = (view
        .forecast()
        .into_iter()
        .filter(|_| is_added)
        .flat_map(|forecast| forecast.pending))
    .filter(|target| !is_inward(&target.peer_urls))
    .map(|target| target.reference)
    .collect();
    // Members that are simply down are not kept out by it.
    let is_kept_out = |other: &&&Member| {
        other.is_unstarted() || other.is_local || other.probes().any(|probe| probe.spoke())
    };
    let kept_out: Vec<_> = match outside.iter().any(|other| other.serves()) {
        true => Vec::new(),
        false => outside
            .iter()
            .filter(is_kept_out)
            .map(|other| other.reference())
            .collect(),
    };
    let configured = configured(view, member);
    if outside.is_empty() && newcomers.is_empty() && configured.is_empty() {
        return None;
    }

    let whose = if member.listing.name.is_empty() {
        "the new member".into()
    } else {
        member.reference().label
    };
    let stored = format!(
        "the stored peer URL of {whose} is {}",
        commas(&member.listing.peer_urls)
    );
    let (weight, summary) = match () {
        () if !kept_out.is_empty() && !view.serves() => (
            Weight::Fault,
            format!(
                "{stored}, so {} can never reach it, and the cluster has no quorum without both",
                list(&kept_out)
            ),
        ),
        () if !kept_out.is_empty() => (
            Weight::Fault,
            format!("{stored}, so {} can never reach it", list(&kept_out)),
        ),
        () if !newcomers.is_empty() => {
            let is_fatal = view
                .forecast()
                .is_some_and(|forecast| forecast.is_second_voter());
            let effect = if is_fatal {
                ", and adding it would stop the cluster for good"
            } else {
                ""
            };
            (
                Weight::Fault,
                format!(
                    "{stored}, so {} could never reach it{effect}",
                    list(&newcomers)
                ),
            )
        }
        () => (
            Weight::Warning,
            format!("{stored}, where a member on another host cannot reach it"),
        ),
    };
    let finding = LOOPBACK
        .finding(weight, summary, fix(view, member, configured))
        .source("the member list");
    let finding = finding.about([member.reference()].into_iter().chain(kept_out));
    Some(if is_added {
        finding.for_request()
    } else {
        finding
    })
}

/// The outward peer URLs in the member's settings, on its own host.
fn configured(view: &View, member: &Member) -> Vec<Url> {
    let advertised = view.evidence.advertised(Port::Peer).into_iter();
    advertised
        .filter(|url| member.is_local && !url.is_loopback())
        .collect()
}

fn fix(view: &View, member: &Member, configured: Vec<Url>) -> String {
    let evidence = view.evidence;
    let stored = &member.listing.peer_urls[0];
    let clients = member
        .listing
        .client_urls
        .iter()
        .chain(member.replies().map(|probe| &probe.url));
    let own = evidence
        .host
        .outward()
        .filter(|_| member.is_local)
        .map(|interface| interface.address.addr().to_string());
    let host = clients
        .filter(|url| !url.is_loopback())
        .map(|url| url.host.clone())
        .chain(own)
        .next();
    let right = match configured.is_empty() {
        true => vec![stored.with_host(host.as_deref().unwrap_or("ADDRESS"))],
        false => configured,
    };
    let listens = member.is_local
        && evidence
            .bound(Port::Peer)
            .iter()
            .any(|url| url.is_wildcard() || !url.is_loopback());
    let prepare = match listens {
        true => String::new(),
        false => format!(
            "See that its listen-peer-urls and its peer certificate cover {}. ",
            right[0].host
        ),
    };
    let update = format!(
        "{} member update {:x} --peer-urls={}",
        view.etcdctl(),
        member.listing.id,
        quote(commas(&right))
    );
    let way_back = |founder: &Member| {
        format!(
            "Stop {} and back up its data directory. Start it once with --force-new-cluster, which drops the \
            unstarted member and keeps the keys, and take that flag out again.",
            founder.reference()
        )
    };
    match view
        .members
        .iter()
        .filter(|other| !other.is_unstarted())
        .collect::<Vec<_>>()[..]
    {
        _ if view.serves() => format!("{prepare}Correct it before any member is added: {update}"),
        [founder] if member.is_unstarted() => {
            format!(
                "{} Repeat the join with a peer URL that other hosts can reach.",
                way_back(founder)
            )
        }
        [founder] => format!(
            "{prepare}{} Before you repeat the join, correct the URL: {update}",
            way_back(founder)
        ),
        _ => format!("{prepare}Once the other members have quorum: {update}"),
    }
}
