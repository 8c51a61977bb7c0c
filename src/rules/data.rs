//! Whether the local data and the cluster belong together.

use super::rejoin::{caution, rejoin, replace, set_aside};
use super::{Code, Depth, Effect, Finding, Retry, Weight};
use super::{Topic, ports, traces};
use crate::analysis::{Member, Roster, View};
use crate::base::text::{commas, list, quote, unique};
use crate::base::url::Url;
use crate::formats::listing::Listing;
use crate::formats::settings::{Setting, Settings};
use crate::model::{Port, Probe, Require, Trace};

pub const TOPIC: Topic = Topic {
    check: "data",
    codes: &[&STALE, &REMOVED, &LOST],
    findings,
    skipped,
};

pub const UNKNOWN_PLACE: &str = "the data directory's path is not certain; give data_dir";

pub static STALE: Code = Code {
    name: "stale_data_dir",
    depth: Depth::Start,
    effect: Effect::StopsLocalMember,
    retry: Retry::No,
    meaning: "The data directory is from an earlier cluster, or is a copy of another member's. \
        etcd carries on with that data, and ignores its bootstrap settings.",
    detection: "The IDs in the write-ahead log are compared with those that the peers report. The data of a one-member \
        default install is known by its loopback peer URL. Data on a host with no settings is a warning under `startable`.",
    remedy: "Once the others have quorum, stop etcd, keep the data as a backup, and join with an empty directory.",
};

pub static REMOVED: Code = Code {
    name: "member_removed",
    depth: Depth::Start,
    effect: Effect::StopsLocalMember,
    retry: Retry::No,
    meaning: "The cluster has removed the member whose data this is. That ID can never return, so etcd exits.",
    detection: "A serving member of the same cluster does not list the ID in the write-ahead log, \
        or the local database records its removal.",
    remedy: "Leave it stopped; or keep the data as a backup, add the member again, and start it with an empty directory.",
};

pub static LOST: Code = Code {
    name: "member_data_lost",
    depth: Depth::Start,
    effect: Effect::StopsLocalMember,
    retry: Retry::No,
    meaning: "The cluster knows this member as started, and its data is gone. It must not return under the same ID.",
    detection: "Its row in the member list has client URLs, which only a start gives it, \
        and there is no write-ahead log, or one without any entry. With no peer to ask, data in a usual \
                place or a missing disk is the sign.",
    remedy: "If the data is only elsewhere or unmounted, bring it back. Otherwise remove the member and add it again.",
};

fn findings(view: &View) -> Vec<Finding> {
    let evidence = view.evidence;
    // A host that only asks may have any old data lying about.
    let is_for_here = evidence.settings().is_some() && view.is_related
        || evidence.params.require.is_about_next_start();
    let is_forced = evidence
        .settings()
        .is_some_and(|settings| settings.is_on("force-new-cluster"));
    let rules = [
        of_another_cluster,
        of_another_member,
        removed,
        lost,
        of_a_lone_member,
        left_over,
        out_of_place,
    ];
    let found = rules
        .iter()
        .filter(|_| is_for_here && !is_forced)
        .find_map(|rule| rule(view));
    let source = evidence
        .settings()
        .map_or(evidence.data.path.as_str(), |settings| {
            settings.source_of("data-dir")
        });
    found
        .map(|finding| {
            finding
                .about([view.local_reference()])
                .subject(&evidence.data.path)
                .source(source)
        })
        .into_iter()
        .chain(
            view.members
                .iter()
                .filter_map(|member| impersonated(view, member)),
        )
        .collect()
}

fn skipped(view: &View) -> Option<String> {
    let data = &view.evidence.data;
    let peer_answered = view
        .evidence
        .probes
        .iter()
        .any(|probe| is_remote(view, probe) && !probe.members().is_empty());
    match &data.has_wal {
        _ if !view.start_matters() && view.local_serves() => None,
        Err(why) => Some(why.clone()),
        _ if !data.is_certain => Some(UNKNOWN_PLACE.into()),
        Ok(true) if data.log.is_none() => {
            Some(format!("the log in {} cannot be read", data.log_dir()))
        }
        _ if peer_answered || view.members.len() == 1 => None,
        _ => Some("no peer gave a member list".into()),
    }
}

fn of_another_cluster(view: &View) -> Option<Finding> {
    let (evidence, own) = (view.evidence, own_cluster(view)?);
    let heard = |id: u64| {
        evidence
            .probes
            .iter()
            .filter(move |probe| probe.cluster_id() == Some(id) && is_remote(view, probe))
    };
    let voices = |id: u64| unique(heard(id).filter_map(Probe::ip)).len();
    if heard(own).any(Probe::served) {
        return None;
    }
    let (own_list, configured) = (own_list(view, own), evidence.configured_peers());
    let is_lone = own_list.len() == 1;
    let wins = |id: &u64| {
        let is_at = |url: &Url| heard(*id).any(|probe| evidence.same_place(url, &probe.url));
        let row = heard(*id).find_map(|probe| row_for_here(view, probe.members()));
        // Peers without a quorum that knew this host as started may be the stale ones, as after a restore here.
        let awaits_us = row.is_some_and(|row| row.client_urls.is_empty());
        let is_strong = heard(*id).any(Probe::served)
            || awaits_us && voices(own) == 0 && (is_lone || voices(*id) > 1);
        let replaced_ours =
            voices(*id) > 1 && own_list.iter().flat_map(|row| &row.peer_urls).any(is_at);
        let is_named = configured.iter().any(|(_, url)| is_at(url));
        let is_asked = evidence.settings().is_none()
            && !view.local_runs()
            && heard(*id).any(Probe::is_endpoint);
        is_strong
            && (row.is_some() || replaced_ours || is_asked || is_named && never_had_peers(view))
    };
    let theirs = evidence
        .probes
        .iter()
        .filter_map(Probe::cluster_id)
        .filter(|id| *id != own)
        .find(wins)?;

    let speaker =
        heard(theirs).max_by_key(|probe| (!probe.members().is_empty(), probe.served()))?;
    let summary = format!(
        "{} holds the data of {}, while {} in cluster {theirs:x}",
        evidence.data.path,
        describe(own, own_list),
        match unique(heard(theirs).map(|probe| &probe.url.host))[..] {
            [host] => format!("its peer {host} is"),
            ref hosts => format!("its peers {} are", list(hosts)),
        }
    );
    let is_ours_to_ask = Some(theirs) == view.cluster_id;
    let steps = match is_ours_to_ask {
        true => rejoin(view, row_for_here(view, speaker.members())),
        false => format!(
            "To join them with initial-cluster-state=existing, first {}",
            set_aside(view)
        ),
    };
    let fix = format!("{} {steps}", caution(heard(theirs).any(Probe::served)));
    let is_sure = evidence.data.is_certain || view.local_runs();
    let finding = STALE.finding(Weight::fault_if(is_sure), summary, fix);
    Some(
        finding
            .with("cluster_id", format!("{own:x}"))
            .with("peers_cluster_id", format!("{theirs:x}")),
    )
}

/// As on a cloned machine.
fn of_another_member(view: &View) -> Option<Finding> {
    let data = &view.evidence.data;
    let log = data
        .log
        .filter(|log| data.is_certain && Some(log.cluster_id) == view.cluster_id)?;
    let owner = view
        .member(log.member_id)
        .filter(|owner| !owner.is_local && owner.answers() && !view.local_runs())?;
    let summary = format!(
        "{} holds a copy of the data of {}, which is running on another host",
        data.path,
        owner.reference()
    );
    let fix = format!(
        "{} {}",
        caution(view.serves()),
        rejoin(view, view.local().map(|local| &local.listing))
    );
    Some(STALE.finding(Weight::Fault, summary, fix))
}

/// The same once it runs, which any host can see.
fn impersonated(view: &View, member: &Member) -> Option<Finding> {
    let is_on = |member: &Member, url: &Url| {
        member
            .peer_targets
            .iter()
            .any(|own| view.evidence.same_host(own, url))
    };
    let (probe, original) = view
        .answered()
        .filter(|_| !member.answers() && member.peer_answers())
        .find_map(|probe| {
            let original = view
                .member(probe.member_id()?)
                .filter(|original| original.peer_answers())?;
            // The copy has published its own client URL under the original's ID. One that all have is a load balancer's.
            let has_it = |one: &Member| one.client_targets.contains(&probe.url);
            let is_published = has_it(original) && !view.members.iter().all(has_it);
            (is_published && is_on(member, &probe.url) && !is_on(original, &probe.url))
                .then_some((probe, original))
        })?;
    let (name, host, origin) = (
        member.reference(),
        &probe.url.host,
        &original.peer_targets.first()?.host,
    );
    let summary =
        format!("the etcd on {host} runs on a copy of the data of the member on {origin}");
    let fix = format!(
        "Stop it, and run etcd_health there for the way to join afresh. Then restart etcd on {origin}."
    );
    Some(
        STALE
            .finding(Weight::Fault, summary, fix)
            .about([name])
            .source(format!("probe of {}", probe.url)),
    )
}

fn removed(view: &View) -> Option<Finding> {
    let data = &view.evidence.data;
    let log = data
        .log
        .filter(|_| data.is_certain && !view.local_serves())?;
    let is_live = view.roster == Roster::Live && view.cluster_id == Some(log.cluster_id);
    let is_in = |rows: &[Listing]| rows.iter().any(|row| row.id == log.member_id);
    // A member without a leader may not have heard of an addition yet.
    let is_dropped = is_live
        && view
            .answered()
            .any(|probe| probe.served() && !probe.members().is_empty());
    let is_recorded = data
        .stored
        .as_ref()
        .is_some_and(|own| own.removed.contains(&log.member_id) && !is_in(&own.members));
    if !(is_dropped || is_recorded) || is_live && view.member(log.member_id).is_some() {
        return None;
    }
    let summary = format!(
        "member {:x}, whose data is in {}, was removed from cluster {:x}",
        log.member_id, data.path, log.cluster_id
    );
    let row = view.local().filter(|_| is_live).map(|local| &local.listing);
    let leave = if row.is_none() {
        "If it is meant to be out, leave etcd stopped. "
    } else {
        ""
    };
    let fix = format!(
        "{leave}{} {}",
        caution(is_live && view.serves()),
        rejoin(view, row)
    );
    Some(
        REMOVED
            .finding(Weight::Fault, summary, fix)
            .with("member_id", format!("{:x}", log.member_id)),
    )
}

fn lost(view: &View) -> Option<Finding> {
    let (evidence, data) = (view.evidence, &view.evidence.data);
    // The founders of a new cluster are listed by name from the beginning, and get client URLs as each starts.
    let local = view
        .local()
        .filter(|local| view.roster == Roster::Live && !local.listing.client_urls.is_empty())?;
    let is_blank = data.is_certain
        && data
            .log
            .is_some_and(|log| log.is_blank && log.member_id == local.listing.id);
    let running = evidence
        .instance
        .process
        .as_ref()
        .and_then(|process| process.settings.as_ref());
    let differs = |now: &&Settings| {
        evidence
            .settings()
            .is_some_and(|next| next.written("data-dir") != now.written("data-dir"))
    };
    let moves = running
        .filter(|now| differs(now) && ports::rival(view).is_none())
        .and_then(|now| now.get("data-dir"));
    let is_stopped = !view.local_runs() && !local.answers() && !local.peer_answers();
    let (name, path) = (local.reference(), &data.path);
    // In a container the same words are another place, which may well have the data.
    let is_in_force = running
        .and_then(|now| now.get("data-dir"))
        .is_some_and(|now| now.value == *path);
    // Unless the files say how it is mounted.
    let is_mounted = evidence.settings().is_some_and(Settings::is_contained);
    let is_empty = data.is_unused() && (is_in_force || is_mounted)
        || is_mounted && !data.is_certain && moves.is_some();
    if is_empty && local.answers() && evidence.params.require.is_about_next_start() {
        let summary = format!("{name} runs, but would next start in {path}, which has no data");
        let fix = "If data-dir, wal-dir or their volume was changed, put it back. If the data was deleted, \
            leave etcd running, and save a snapshot before you replace the member.";
        return Some(LOST.finding(
            Weight::fault_if(!is_default_install(view, &local.listing)),
            summary,
            fix,
        ));
    }
    if !(data.is_unused() || is_blank) || !is_stopped && moves.is_none() {
        return None;
    }
    if let Some(Setting { value: now, .. }) = moves {
        let summary = format!(
            "{name} runs on the data in {now}, and would next start in {path}, which has none"
        );
        // Leaving a default install behind is the usual way to set a packaged etcd up.
        let weight = Weight::fault_if(!is_default_install(view, &local.listing));
        return Some(LOST.finding(
            weight,
            summary,
            "To keep that data, put data-dir back, or stop etcd and move it there.",
        ));
    }
    let summary =
        format!("{name} has run in this cluster before, and its data is gone from {path}");
    let steps = if is_blank {
        rejoin(view, Some(&local.listing))
    } else {
        replace(view, &local.listing)
    };
    let otherwise = match view.serves() {
        true => format!("The others have quorum. {steps}"),
        false => {
            format!(
                "Otherwise get the others to a quorum first, or restore a snapshot if too few have data. {steps}"
            )
        }
    };
    let fix = format!("If it is only unmounted or elsewhere, bring it back. {otherwise}");
    Some(
        LOST.finding(Weight::Fault, summary, fix)
            .with("member_id", format!("{:x}", local.listing.id)),
    )
}

/// A start would found an empty cluster beside the real data. No peer is there to say that the member has run.
fn out_of_place(view: &View) -> Option<Finding> {
    let (evidence, path) = (view.evidence, &view.evidence.data.path);
    if !evidence.data.is_unused()
        || evidence.settings().is_none()
        || evidence.params.require == Require::Absent
    {
        return None;
    }
    let is_about_data =
        |trace: &&Trace| !matches!(trace, Trace::Process { .. } | Trace::Unexamined { .. });
    let words = traces::words(
        evidence.traces.items().iter().find(is_about_data)?,
        &super::Voice::ONE_HOST,
    );
    let (sign, fix) = (&words.summary, words.fix_with_command());
    let summary = format!("etcd would start afresh in {path}, which has no log, while {sign}");
    Some(LOST.finding(
        Weight::fault_if(evidence.params.require != Require::Startable),
        summary,
        fix,
    ))
}

/// Data of a one-member cluster under settings for several, with no peer there to say which is meant.
fn of_a_lone_member(view: &View) -> Option<Finding> {
    let evidence = view.evidence;
    let own = own_cluster(view)?;
    let rows @ [row] = own_list(view, own) else {
        return None;
    };
    let named = unique(
        evidence
            .configured_peers()
            .into_iter()
            .map(|(name, _)| name),
    );
    let is_default = is_default_install(view, row);
    let is_in_question =
        is_default || evidence.params.require.is_about_next_start() && never_had_peers(view);
    if named.len() < 2 || !is_in_question {
        return None;
    }
    let summary = format!(
        "{} holds the data of {}, so etcd stays alone although initial-cluster names {}",
        evidence.data.path,
        describe(own, rows),
        list(&named)
    );
    let urls = quote(commas(evidence.advertised(Port::Peer)));
    let update = format!(
        "run etcdctl member update {:x} --peer-urls={urls} and only then ",
        row.id
    );
    let fix = format!(
        "To keep that data, {}add the others with etcdctl member add. If you are sure that it is not needed, {}",
        if is_default { &update } else { "" },
        set_aside(view)
    );
    // A member that was restored from a snapshot looks the same, but for its address.
    let weight = if is_default {
        Weight::fault_if(view.start_matters())
    } else {
        Weight::Info
    };
    Some(STALE.finding(weight, summary, fix))
}

/// Before an installation.
fn left_over(view: &View) -> Option<Finding> {
    let (evidence, data) = (view.evidence, &view.evidence.data);
    let is_known = data
        .log
        .is_some_and(|log| view.roster == Roster::Live && view.member(log.member_id).is_some());
    if data.has_wal != Ok(true) || evidence.settings().is_some() || view.local_runs() || is_known {
        return None;
    }
    let whose = data.log.map_or("an earlier etcd".into(), |log| {
        describe(log.cluster_id, own_list(view, log.cluster_id))
    });
    let summary = format!(
        "{} holds the data of {whose}, and an etcd installed there would carry on with it",
        data.path
    );
    let fix = format!(
        "If that is not meant, and no cluster still needs this member, {}",
        set_aside(view)
    );
    Some(STALE.finding(Weight::Warning, summary, fix))
}

/// The cluster that the local member is in, or would be in after its next start.
fn own_cluster(view: &View) -> Option<u64> {
    let evidence = view.evidence;
    let is_own = |probe: &&Probe| probe.port == Port::Peer && evidence.is_bound(probe);
    let running = evidence
        .probes
        .iter()
        .filter(is_own)
        .find_map(Probe::cluster_id);
    let is_own_log = evidence.data.is_certain || evidence.settings().is_none();
    let logged = evidence
        .data
        .log
        .filter(|_| is_own_log)
        .map(|log| log.cluster_id);
    match evidence.instance.process {
        Some(_) if !evidence.params.require.is_about_next_start() => running.or(logged),
        _ => logged,
    }
}

/// That cluster's members by the local member's own account. Empty if unknown.
fn own_list<'a>(view: &View<'a>, cluster_id: u64) -> &'a [Listing] {
    let evidence = view.evidence;
    let is_own = |probe: &&Probe| probe.cluster_id() == Some(cluster_id) && !is_remote(view, probe);
    let told = evidence
        .probes
        .iter()
        .filter(is_own)
        .map(Probe::members)
        .find(|rows| !rows.is_empty());
    told.or(evidence
        .data
        .stored
        .as_ref()
        .map(|stored| &stored.members[..]))
        .unwrap_or_default()
}

fn never_had_peers(view: &View) -> bool {
    view.evidence
        .data
        .stored
        .as_ref()
        .is_some_and(|stored| stored.members.len() == 1 && stored.removed.is_empty())
}

fn is_default_install(view: &View, row: &Listing) -> bool {
    let is_outward = view
        .evidence
        .advertised(Port::Peer)
        .iter()
        .any(|url| !url.is_loopback());
    is_outward && row.peer_urls.iter().all(Url::is_loopback)
}

/// Whether someone other than the local member was asked. Several members may share a host.
fn is_remote(view: &View, probe: &Probe) -> bool {
    let evidence = view.evidence;
    let is_advertised = evidence
        .advertised(probe.port)
        .iter()
        .any(|url| evidence.same_place(url, &probe.url));
    let may_be_own = evidence.settings().is_none() && evidence.is_this_host(&probe.url);
    !evidence.is_bound(probe) && !is_advertised && !may_be_own
}

/// The row that has this host's peer URL.
fn row_for_here<'r>(view: &View, rows: &'r [Listing]) -> Option<&'r Listing> {
    let (evidence, own) = (view.evidence, view.evidence.advertised(Port::Peer));
    let is_own = |url: &Url| match &own[..] {
        [] => !url.is_loopback() && evidence.is_this_host(url),
        _ => own.iter().any(|own| evidence.same_place(own, url)),
    };
    let is_shared_host = rows
        .iter()
        .all(|row| row.peer_urls.iter().all(Url::is_loopback))
        && rows.len() > 1;
    rows.iter().find(|row| {
        row.peer_urls
            .iter()
            .any(|url| is_own(url) && (!url.is_loopback() || is_shared_host))
    })
}

fn describe(cluster_id: u64, rows: &[Listing]) -> String {
    let name = |row: &Listing| {
        if row.name.is_empty() {
            commas(&row.peer_urls)
        } else {
            row.name.clone()
        }
    };
    match rows {
        [] => format!("cluster {cluster_id:x}"),
        [row] => format!(
            "the one-member cluster {cluster_id:x} ({} at {})",
            row.name,
            commas(&row.peer_urls)
        ),
        _ => format!("cluster {cluster_id:x} ({})", list(rows.iter().map(name))),
    }
}
