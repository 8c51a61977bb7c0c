//! A first start: whether the bootstrap settings fit the cluster that is already there.

use super::membership::{NOT_ADDED, same_urls};
use super::{Finding, Weight};
use crate::analysis::{Member, Roster, View};
use crate::base::text::{commas, list, quote, unique};
use crate::base::url::Url;
use crate::formats::listing::Listing;
use crate::formats::settings::Settings;
use crate::formats::storage::ids;
use crate::model::{Port, Require};

const STATE: &str = "initial-cluster-state";
const CLUSTER: &str = "initial-cluster";

/// The summary, the fix, and the setting at fault.
type Misfit = (String, String, &'static str);

pub fn finding(view: &View) -> Option<Finding> {
    let (evidence, settings) = (view.evidence, view.evidence.settings()?);
    let require = evidence.params.require;
    // Installers pass through all of these states on the way to a join.
    let is_asked = require.is_about_next_start()
        || require == Require::Member && evidence.params.member.is_empty();
    let read = [
        "name",
        CLUSTER,
        STATE,
        "initial-cluster-token",
        Port::Peer.advertise_flag(),
    ];
    // An etcd that is to join holds its ports open, and silent, while it asks the others for their members.
    let is_waiting = evidence.data.is_unused()
        && view.local().is_some_and(is_silent)
        && view.roster != Roster::Live;
    if !(is_newcomer(view) || is_waiting)
        || !read.iter().all(|flag| settings.is_sure_of(flag))
        || !is_asked && !evidence.data.has_database
    {
        return None;
    }
    let joins = settings.value(STATE) == "existing";
    let is_alone = members(view).len() == 1;
    let (summary, fix, flag) = match view.local() {
        _ if view.roster != Roster::Live => nothing_to_join(view, settings).filter(|_| joins)?,
        // Other requirements have their own words for a host that is not listed.
        None if require.is_about_next_start() => unlisted(view, settings)?,
        None => return None,
        Some(local) if !local.listing.client_urls.is_empty() => return None,
        Some(local) if joins => other_members(view, settings, local)?,
        Some(local) => founds_another(view, settings, local)?,
    };
    let causes_failure = if view.roster == Roster::Live {
        is_asked || !view.serves()
    } else {
        is_alone
    };
    let finding = NOT_ADDED.finding(Weight::fault_if(causes_failure), summary, fix);
    Some(
        finding
            .about([view.local_reference()])
            .source(settings.source_of(flag)),
    )
}

/// Whether this host is set up for a member that has no data and does not run.
pub fn is_newcomer(view: &View) -> bool {
    let is_member = view
        .evidence
        .settings()
        .is_some_and(|own| !matches!(own.value("proxy"), "on" | "readonly"));
    is_member && view.is_related && view.evidence.data.is_unused() && !view.local_runs()
}

/// The command that announces the local member.
pub fn add_command(view: &View) -> String {
    let name = view
        .evidence
        .settings()
        .map_or("NAME", |settings| settings.value("name"));
    let urls = view.evidence.advertised(Port::Peer);
    let urls = if urls.is_empty() {
        "PEER_URL".into()
    } else {
        quote(commas(urls))
    };
    format!(
        "{} member add {} --peer-urls={urls}",
        view.etcdctl(),
        quote(name)
    )
}

/// The members in `initial-cluster`, each with its URLs.
fn members(view: &View) -> Vec<(String, Vec<Url>)> {
    let entries = view.evidence.configured_peers();
    let urls = |name: &String| {
        entries
            .iter()
            .filter(|(own, _)| own == name)
            .map(|(_, url)| url.clone())
            .collect()
    };
    unique(entries.iter().map(|(name, _)| name))
        .into_iter()
        .map(|name| (name.clone(), urls(name)))
        .collect()
}

fn is_silent(member: &Member) -> bool {
    !member.peer.is_empty() && member.peer.iter().all(|probe| probe.hangs())
}

fn nothing_to_join(view: &View, settings: &Settings) -> Option<Misfit> {
    settings.get(CLUSTER)?;
    let others: Vec<_> = view
        .members
        .iter()
        .filter(|member| !member.is_local)
        .collect();
    let why = match &others[..] {
        _ if view.local().is_none()
            || !others
                .iter()
                .all(|member| member.refuses() || is_silent(member)) =>
        {
            return None;
        }
        [] => "initial-cluster names no other member".into(),
        _ => format!(
            "no etcd answers on {}",
            list(others.iter().map(|member| member.reference()))
        ),
    };
    let summary = format!(
        "{} has no data and is set to join an existing cluster, but {why}",
        view.local_reference()
    );
    let fix = format!(
        "To join a cluster, name its members in {CLUSTER} and start them first. \
        Only if there is none yet, set {STATE} to new in {}.",
        settings.source_of(STATE)
    );
    Some((summary, fix, STATE))
}

fn unlisted(view: &View, settings: &Settings) -> Option<Misfit> {
    let entries = view.evidence.configured_peers();
    let is_named = |url: &Url| {
        entries
            .iter()
            .any(|(_, own)| view.evidence.same_place(own, url))
    };
    view.members
        .iter()
        .find(|member| member.listing.peer_urls.iter().any(is_named))?;
    let own = view.evidence.advertised(Port::Peer);
    let is_here =
        |url: &Url| !url.is_loopback() && own.iter().any(|own| view.evidence.same_host(own, url));
    let is_for_here =
        |member: &&Member| member.is_unstarted() && member.listing.peer_urls.iter().any(is_here);
    if let Some(row) = view
        .members
        .iter()
        .find(is_for_here)
        .filter(|row| !row.listing.peer_urls.iter().any(is_named))
    {
        return Some(added_otherwise(view, settings, row));
    }
    let summary = format!(
        "{} ({}) is not in the running cluster, whose members are {}",
        settings.value("name"),
        commas(view.evidence.advertised(Port::Peer)),
        list(view.members.iter().map(Member::reference))
    );
    Some((
        summary,
        format!(
            "Add it, then start it with {STATE}=existing: {}",
            add_command(view)
        ),
        CLUSTER,
    ))
}

/// etcd joins only if `initial-cluster` has exactly the cluster's members, by their peer URLs.
fn other_members(view: &View, settings: &Settings, local: &Member) -> Option<Misfit> {
    settings.get(CLUSTER)?;
    let (configured, own) = (members(view), view.evidence.advertised(Port::Peer));
    let fits = |member: &Member, urls: &[Url]| same_urls(view, &member.listing.peer_urls, urls);
    let missing: Vec<_> = view
        .members
        .iter()
        .filter(|member| !configured.iter().any(|(_, urls)| fits(member, urls)))
        .collect();
    let extra: Vec<_> = configured
        .iter()
        .filter(|(_, urls)| !view.members.iter().any(|member| fits(member, urls)))
        .collect();
    // A stored loopback URL is to be mended in the cluster, not copied into the settings.
    let is_loopback = |member: &&Member| member.listing.peer_urls.iter().any(Url::is_loopback);
    if missing.is_empty() && extra.is_empty()
        || missing.iter().any(is_loopback)
        || configured.is_empty()
    {
        return None;
    }
    if !fits(local, &own) {
        return Some(added_otherwise(view, settings, local));
    }
    let lacks = list(
        missing
            .iter()
            .map(|member| commas(&member.listing.peer_urls)),
    );
    let has = list(extra.iter().map(|(_, urls)| commas(urls)));
    let faults = [
        (!missing.is_empty(), format!("lacks {lacks}")),
        (!extra.is_empty(), format!("has the non-member {has}")),
    ];
    let faults: Vec<_> = faults
        .into_iter()
        .filter_map(|(holds, text)| holds.then_some(text))
        .collect();
    let summary = format!(
        "{} cannot join: its {CLUSTER} {}",
        settings.value("name"),
        faults.join(", and ")
    );
    Some((
        summary,
        format!(
            "In {}, set it to {}",
            settings.source_of(CLUSTER),
            as_listed(view, settings)
        ),
        CLUSTER,
    ))
}

fn added_otherwise(view: &View, settings: &Settings, row: &Member) -> Misfit {
    let (name, own) = (
        settings.value("name"),
        commas(view.evidence.advertised(Port::Peer)),
    );
    let fix = format!(
        "Advertise that URL, or correct the cluster: {} member update {:x} --peer-urls={}",
        view.etcdctl(),
        row.listing.id,
        quote(&own)
    );
    let summary = format!(
        "{name} advertises {own}, and was added as {}",
        commas(&row.listing.peer_urls)
    );
    (summary, fix, Port::Peer.advertise_flag())
}

/// With the state `new`, etcd derives the cluster's ID from its settings, and peers with another ID ignore it.
fn founds_another(view: &View, settings: &Settings, local: &Member) -> Option<Misfit> {
    let name = settings.value("name");
    let join = format!("set {STATE} to existing in {}", settings.source_of(STATE));
    if local.listing.name.is_empty() {
        let summary = format!(
            "{name} was added to a running cluster, but its {STATE} is new, so it would found another"
        );
        return Some((
            summary,
            format!(
                "Before it starts, {join}, and {CLUSTER} to {}",
                as_listed(view, settings)
            ),
            STATE,
        ));
    }
    let own = ids::cluster_id(
        &settings.get(CLUSTER)?.value,
        settings.value("initial-cluster-token"),
    )?;
    let theirs = view.cluster_id.filter(|theirs| *theirs != own)?;
    let summary = format!(
        "{name} would found cluster {own:x}, while its peers are in {theirs:x}: \
        they started with another {CLUSTER} or initial-cluster-token"
    );
    let fix = format!(
        "Copy both settings from a peer; or {join}, and {CLUSTER} to {}",
        as_listed(view, settings)
    );
    Some((summary, fix, CLUSTER))
}

/// The member list as a value for `initial-cluster`. Names matter there only to group URLs, and must differ.
fn as_listed(view: &View, settings: &Settings) -> String {
    let mut taken = vec![settings.value("name").to_owned()];
    let entries = view.members.iter().flat_map(|member| {
        let Listing {
            id,
            name,
            peer_urls,
            ..
        } = &member.listing;
        let name = match () {
            () if member.is_local => taken[0].clone(),
            () if name.is_empty() || taken.contains(name) => format!("{id:x}"),
            () => name.clone(),
        };
        taken.push(name.clone());
        peer_urls.iter().map(move |url| format!("{name}={url}"))
    });
    commas(entries)
}
