//! `initial-cluster`, which etcd reads only on its first start.

use std::collections::BTreeSet;

use super::{CONFIG_CONFLICT, CONFIG_INVALID, INITIAL_CLUSTER_MISMATCH, Subject, show, single};
use crate::base::text::{clip, commas, list};
use crate::base::url::Url;
use crate::formats::settings::values;
use crate::rules::Finding;

pub const DEFAULT_CLUSTER: &str = "default=http://localhost:2380";
const CLUSTER: &str = "initial-cluster";
const PEER_URLS: &str = "initial-advertise-peer-urls";

/// The first fault, in the order in which etcd would meet them.
pub fn findings(subject: &Subject) -> Vec<Finding> {
    let files = subject.files;
    if !subject.bootstraps
        || subject.is_proxy()
        || !subject.is_known(&[CLUSTER, "initial-cluster-state"])
    {
        return Vec::new();
    }
    let joins = files.value("initial-cluster-state") == "existing";
    if ["discovery", "discovery-srv", "discovery-endpoints"]
        .iter()
        .any(|flag| files.get(flag).is_some())
    {
        return joins_by_discovery(subject)
            .filter(|_| joins)
            .into_iter()
            .collect();
    }
    let text = files
        .get(CLUSTER)
        .map_or(DEFAULT_CLUSTER, |setting| &setting.value);
    let entries: Vec<_> = text
        .split(',')
        .filter(|entry| !entry.is_empty())
        .map(|entry| entry.split_once('=').unwrap_or((entry, "")))
        .collect();
    // Left at its default, it follows a name that was changed.
    let is_derived = text == DEFAULT_CLUSTER && files.value("name") != "default";
    let own = || match () {
        () if is_derived || !subject.is_known(&["name", PEER_URLS]) => None,
        () => {
            unnamed(subject, &entries).or_else(|| misplaced(subject, &entries).filter(|_| !joins))
        }
    };
    malformed(subject, &entries)
        .or_else(own)
        .or_else(|| repeated(subject, &entries))
        .into_iter()
        .collect()
}

fn malformed(subject: &Subject, entries: &[(&str, &str)]) -> Option<Finding> {
    let (name, url, why) = entries
        .iter()
        .find_map(|(name, url)| Some((name, url, values::check_url(url, false).err()?)))?;
    let (entry, why) = match url.is_empty() {
        true => (name.to_string(), "each entry must be name=URL".into()),
        false => (format!("{name}={url}"), why),
    };
    let what = format!(
        "etcd refuses the entry {} of {}: {why}",
        show(&entry),
        subject.files.spelling(CLUSTER)
    );
    Some(subject.stops(
        &CONFIG_INVALID,
        subject.files.source_of(CLUSTER),
        &what,
        single::advice(&entry),
    ))
}

fn unnamed(subject: &Subject, entries: &[(&str, &str)]) -> Option<Finding> {
    let (files, evidence) = (subject.files, subject.view.evidence);
    let (name, own) = (files.value("name"), files.urls(PEER_URLS));
    if entries.iter().any(|(listed, _)| *listed == name) {
        return None;
    }
    let is_own = |url: &str| {
        Url::parse(url).is_ok_and(|url| own.iter().any(|own| evidence.same_place(own, &url)))
    };
    let names = list(entries.iter().map(|(listed, _)| show(listed)));
    let what = format!(
        "{} is not in {}, which has {names}",
        subject.cite("name"),
        files.spelling(CLUSTER)
    );
    let (flag, fix) = match entries.iter().find(|(_, url)| is_own(url)) {
        Some((listed, _)) if listed.trim() == name => (
            CLUSTER,
            format!("remove the space beside {name}: it is part of the name"),
        ),
        Some((listed, _)) if listed.contains(['"', '\'']) => {
            (CLUSTER, single::advice(listed).into())
        }
        Some((listed, _)) if name.contains(listed) && name.contains([' ', '"', '\'', '\r']) => {
            ("name", single::advice(name).into())
        }
        Some((listed, _)) => (
            "name",
            format!(
                "set {} to {}, the entry with this member's peer URL",
                files.spelling("name"),
                show(listed)
            ),
        ),
        None => (
            CLUSTER,
            format!(
                "add {} to {}, on every member",
                commas(own.iter().map(|url| format!("{}={url}", clip(name, 60)))),
                files.spelling(CLUSTER)
            ),
        ),
    };
    Some(subject.stops(
        &INITIAL_CLUSTER_MISMATCH,
        files.source_of(flag),
        &what,
        &fix,
    ))
}

fn misplaced(subject: &Subject, entries: &[(&str, &str)]) -> Option<Finding> {
    let (files, evidence) = (subject.files, subject.view.evidence);
    let name = files.value("name");
    let listed = entries
        .iter()
        .filter(|(listed, _)| *listed == name)
        .map(|(_, url)| Url::parse(url).ok())
        .take(64);
    let (listed, own) = (
        listed.collect::<Option<Vec<_>>>()?,
        crate::base::text::unique(files.urls(PEER_URLS)),
    );
    // Listening on every address, etcd advertises that of the default route in place of localhost.
    let is_replaced = files.value(PEER_URLS) == "http://localhost:2380"
        && files.urls("listen-peer-urls").iter().any(Url::is_wildcard);
    let may_match = |a: &Url, b: &Url| {
        let is_unresolved = [a, b]
            .iter()
            .any(|url| evidence.ip_of(url).is_none() && !url.is_loopback());
        a.tls == b.tls
            && a.port == b.port
            && (evidence.same_host(a, b)
                || is_unresolved
                || a.host == "localhost" && b.is_loopback())
    };
    let covers = |some: &[Url], others: &[Url]| {
        others
            .iter()
            .all(|a| some.iter().any(|b| may_match(a, b) || may_match(b, a)))
    };
    if is_replaced
        || own.is_empty()
        || listed.len() == own.len() && covers(&listed, &own) && covers(&own, &listed)
    {
        return None;
    }
    let what = format!(
        "{} gives {} the peer URL {}, and it has {}",
        files.spelling(CLUSTER),
        show(name),
        list(&listed),
        subject.cite(PEER_URLS)
    );
    let is_here = |urls: &[Url]| {
        urls.iter()
            .all(|url| evidence.listens_at(crate::model::Port::Peer, url))
    };
    let (flag, fix) = match files.get(PEER_URLS).is_none() || is_here(&listed) && !is_here(&own) {
        true if files.get(CLUSTER).is_some() => (
            PEER_URLS,
            format!("set {} to {}", files.spelling(PEER_URLS), commas(&listed)),
        ),
        _ => {
            let entries = commas(
                own.iter()
                    .take(8)
                    .map(|url| format!("{}={url}", clip(name, 60))),
            );
            (
                CLUSTER,
                format!("write {entries} for this member, and the same on every other"),
            )
        }
    };
    Some(subject.stops(
        &INITIAL_CLUSTER_MISMATCH,
        files.source_of(flag),
        &what,
        &fix,
    ))
}

fn repeated(subject: &Subject, entries: &[(&str, &str)]) -> Option<Finding> {
    let mut seen = BTreeSet::new();
    let (_, url) = entries.iter().find(|(_, url)| !seen.insert(url.trim()))?;
    let names = list(
        entries
            .iter()
            .filter(|(_, other)| other.trim() == url.trim())
            .map(|(name, _)| show(name)),
    );
    let what = format!(
        "{} has the peer URL {} more than once, for {names}",
        subject.files.spelling(CLUSTER),
        show(url)
    );
    Some(subject.stops(
        &CONFIG_INVALID,
        subject.files.source_of(CLUSTER),
        &what,
        "give each member its own address",
    ))
}

fn joins_by_discovery(subject: &Subject) -> Option<Finding> {
    let files = subject.files;
    let discovery = files
        .get("discovery")
        .filter(|_| subject.minor.is_none_or(|minor| minor < 7))?;
    let what = format!(
        "{} can only start a new cluster, and is given with {}",
        files.spelling("discovery"),
        subject.cite("initial-cluster-state")
    );
    let fix = format!(
        "replace it by the {} that 'etcdctl member add' prints",
        files.spelling(CLUSTER)
    );
    Some(subject.stops(&CONFIG_CONFLICT, &discovery.source, &what, &fix))
}
