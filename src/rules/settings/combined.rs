//! Settings that are each valid, and that etcd refuses together.

use std::net::{IpAddr, Ipv4Addr};

use super::{CONFIG_CONFLICT, CONFIG_INVALID, Subject, finding};
use crate::base::text::{commas, list};
use crate::base::url::Url;
use crate::formats::settings::values;
use crate::model::Port;
use crate::rules::reach::SCHEME_MISMATCH;
use crate::rules::{Finding, Weight};

/// etcd's limit, in milliseconds.
const LONGEST_ELECTION: i128 = 50_000;
const LISTENERS: [&str; 4] = [
    "listen-peer-urls",
    "listen-client-urls",
    "listen-client-http-urls",
    "listen-metrics-urls",
];

pub fn findings(subject: &Subject) -> Vec<Finding> {
    let rules = [
        timing,
        unadvertised,
        ways_to_bootstrap,
        half_a_discovery,
        shared_port,
        tls_versions,
        allowed_peers,
        forced,
    ];
    let keyless = [("listen-client-urls", ""), ("listen-peer-urls", "peer-")]
        .map(|(flag, side)| keyless(subject, flag, side));
    let schemes = [Port::Client, Port::Peer].map(|port| other_scheme(subject, port));
    rules
        .iter()
        .filter_map(|rule| rule(subject))
        .chain(keyless.into_iter().chain(schemes).flatten())
        .collect()
}

fn timing(subject: &Subject) -> Option<Finding> {
    let (files, flags) = (subject.files, ["heartbeat-interval", "election-timeout"]);
    let (heartbeat, election) = (
        values::integer(files.value(flags[0]))?,
        values::integer(files.value(flags[1]))?,
    );
    let invalid = |flag, limit: &str| {
        let what = format!(
            "etcd refuses {} {}: it must be {limit}",
            files.spelling(flag),
            files.value(flag)
        );
        Some(subject.stops(
            &CONFIG_INVALID,
            files.source_of(flag),
            &what,
            "correct the value, which is in milliseconds",
        ))
    };
    let least = heartbeat.saturating_mul(5);
    match () {
        () if heartbeat == 0 => invalid(flags[0], "more than 0"),
        () if election == 0 || election > LONGEST_ELECTION => {
            invalid(flags[1], &format!("from 1 to {LONGEST_ELECTION}"))
        }
        () if least > election => {
            let what = format!(
                "{} is less than five times {}",
                subject.cite(flags[1]),
                subject.cite(flags[0])
            );
            let source = files
                .get(flags[1])
                .map_or(files.source_of(flags[0]), |setting| &setting.source);
            let fix = format!(
                "set {} to at least {least}, or shorten the heartbeat",
                files.spelling(flags[1])
            );
            Some(subject.stops(&CONFIG_CONFLICT, source, &what, &fix))
        }
        () => None,
    }
}

/// A config file keeps the default in its place.
fn unadvertised(subject: &Subject) -> Option<Finding> {
    let files = subject.files;
    let listen = files.get("listen-client-urls")?;
    let may_be_proxy = subject.is_proxy()
        || files.get("discovery").is_some()
            && files.value("discovery-fallback") != "exit"
            && subject.minor.is_none_or(|minor| minor < 6);
    if files.values.contains_key("advertise-client-urls")
        || files.config_file.is_some()
        || may_be_proxy
    {
        return None;
    }
    let (name, own) = (
        files.spelling("advertise-client-urls"),
        subject.view.evidence.host.outward().next(),
    );
    let reachable = |url: &Url| {
        own.filter(|_| url.is_wildcard())
            .map_or(url.clone(), |own| url.with_host(own.address.addr()))
    };
    let urls = files.urls("listen-client-urls");
    let best = urls.iter().map(reachable).min_by_key(Url::is_loopback);
    let what = format!(
        "{} is set and {name} is not, which etcd refuses",
        files.spelling("listen-client-urls")
    );
    let fix = best.map_or(format!("add {name}"), |url| format!("add {name}={url}"));
    Some(subject.stops(&CONFIG_INVALID, &listen.source, &what, &fix))
}

/// etcd checks this before it looks for its data.
fn ways_to_bootstrap(subject: &Subject) -> Option<Finding> {
    let files = subject.files;
    let counts = |flag: &&str| match *flag {
        _ if files.get(flag).is_none() => false,
        "initial-cluster" => {
            files.config_file.is_none() || files.value(flag) != super::bootstrap::DEFAULT_CLUSTER
        }
        "discovery" => subject.minor.is_none_or(|minor| minor < 7),
        "discovery-endpoints" => subject.minor.is_some_and(|minor| minor >= 6),
        _ => true,
    };
    let ways: Vec<_> = [
        "initial-cluster",
        "discovery",
        "discovery-srv",
        "discovery-endpoints",
    ]
    .into_iter()
    .filter(counts)
    .collect();
    let source = files.source_of(ways.get(1)?);
    let named = list(
        ways.iter()
            .map(|flag| format!("{} ({})", files.spelling(flag), files.source_of(flag))),
    );
    Some(subject.stops(
        &CONFIG_CONFLICT,
        source,
        &format!("etcd takes one way to find its peers, and is given {named}"),
        "keep only one of them",
    ))
}

fn half_a_discovery(subject: &Subject) -> Option<Finding> {
    let files = subject.files;
    let (set, unset) = match ["discovery-token", "discovery-endpoints"]
        .map(|flag| (flag, files.get(flag).is_some()))
    {
        [(set, true), (unset, false)] | [(unset, false), (set, true)] if subject.minor? >= 6 => {
            (set, files.spelling(unset))
        }
        _ => return None,
    };
    let what = format!(
        "{} is set and {unset} is not, which etcd refuses",
        files.spelling(set)
    );
    Some(subject.stops(
        &CONFIG_INVALID,
        files.source_of(set),
        &what,
        "set both or neither",
    ))
}

/// A wildcard takes the port on every address.
fn shared_port(subject: &Subject) -> Option<Finding> {
    let files = subject.files;
    if files.is_on("socket-reuse-port") || subject.is_proxy() {
        return None;
    }
    let ip = |url: &Url| url.ip().unwrap_or(IpAddr::V4(Ipv4Addr::LOCALHOST));
    let is_read = |flag: &&str| {
        *flag != "listen-client-http-urls" || subject.minor.is_none_or(|minor| minor >= 5)
    };
    let listeners = LISTENERS
        .into_iter()
        .filter(is_read)
        .flat_map(|flag| files.urls(flag).into_iter().map(move |url| (flag, url)));
    let listeners: Vec<_> = listeners.take(64).collect();
    listeners
        .iter()
        .enumerate()
        .find_map(|(index, (flag, url))| {
            let (other_flag, other) = listeners[..index].iter().find(|(other_flag, other)| {
                // One client port can speak both schemes, and a repeated URL counts once.
                let is_repeat = other_flag == flag
                    && other.host == url.host
                    && (*flag == "listen-client-urls" || other == url);
                other.port == url.port
                    && !is_repeat
                    && (ip(other) == ip(url) || other.is_wildcard() || url.is_wildcard())
            })?;
            let names = list([other_flag, flag].map(|flag| files.spelling(flag)));
            let what = format!(
                "etcd cannot listen on both {other} and {url} ({names}): they take the same port"
            );
            let fix = if flag == other_flag {
                "keep one of them; a wildcard covers every address"
            } else {
                "give each its own port"
            };
            let source = files
                .get(flag)
                .map_or(files.source_of(other_flag), |setting| &setting.source);
            Some(subject.stops(&CONFIG_CONFLICT, source, &what, fix))
        })
}

fn tls_versions(subject: &Subject) -> Option<Finding> {
    let files = subject.files;
    let least = files
        .get("tls-min-version")
        .filter(|least| least.value == "TLS1.3" && subject.minor.is_some_and(|minor| minor >= 5))?;
    let other = match () {
        () if files.value("tls-max-version") == "TLS1.2" => "tls-max-version",
        () if files.get("cipher-suites").is_some() => "cipher-suites",
        () => return None,
    };
    let what = format!(
        "{} allows only TLS 1.3, which excludes {}",
        files.spelling("tls-min-version"),
        subject.cite(other)
    );
    Some(subject.stops(
        &CONFIG_CONFLICT,
        &least.source,
        &what,
        &format!("allow TLS1.2, or remove {}", files.spelling(other)),
    ))
}

/// The flag is for a lone survivor, and acts at every start.
fn forced(subject: &Subject) -> Option<Finding> {
    const FLAG: &str = "force-new-cluster";
    let (files, view) = (subject.files, subject.view);
    view.local()
        .filter(|_| files.is_on(FLAG) && !subject.bootstraps)?;
    let others: Vec<_> = view
        .members
        .iter()
        .filter(|member| !member.is_local && member.serves())
        .collect();
    let what = format!(
        "with {} on, the next start would drop {} and split the cluster",
        files.spelling(FLAG),
        list(others.iter().map(|member| member.reference()))
    );
    let weight = Weight::fault_if(view.start_matters());
    (!others.is_empty()).then(|| {
        finding(
            &CONFIG_CONFLICT,
            weight,
            files.source_of(FLAG),
            &what,
            "remove it",
        )
    })
}

fn allowed_peers(subject: &Subject) -> Option<Finding> {
    let (files, flags) = (
        subject.files,
        ["peer-cert-allowed-cn", "peer-cert-allowed-hostname"],
    );
    let is_read =
        subject.minor != Some(3) && files.urls("listen-peer-urls").iter().any(|url| url.tls);
    let [_, hostname] = flags.map(|flag| files.get(flag).filter(|_| is_read));
    let source = &files.get(flags[0]).and(hostname)?.source;
    let what = format!(
        "{} and {} exclude each other",
        subject.cite(flags[0]),
        subject.cite(flags[1])
    );
    Some(subject.stops(&CONFIG_CONFLICT, source, &what, "keep only one of them"))
}

/// etcd starts on these, and then whoever dials it speaks the wrong protocol. Once it runs, the probes show that.
fn other_scheme(subject: &Subject, port: Port) -> Option<Finding> {
    let (view, flags) = (subject.view, [port.advertise_flag(), port.listen_flag()]);
    let is_asked = view.evidence.params.require.is_about_next_start() && subject.is_known(&flags);
    let [advertised, bound] =
        flags.map(|flag| subject.files.get(flag).map(|_| subject.files.urls(flag)));
    let (advertised, bound) = advertised.zip(bound).filter(|_| is_asked)?;
    let misses = |url: &&Url| {
        view.evidence.listens_at(port, url)
            && !bound
                .iter()
                .any(|own| own.port == url.port && own.tls == url.tls)
    };
    let url = advertised.iter().find(misses)?;
    let what = format!(
        "etcd would advertise {url}, and speaks the other scheme there: {}",
        subject.cite(flags[1])
    );
    let weight = Weight::fault_if(port == Port::Client || view.members.len() > 1);
    let source = subject.files.source_of(flags[1]);
    Some(
        finding(
            &SCHEME_MISMATCH,
            weight,
            source,
            &what,
            "use the scheme that is advertised",
        )
        .hinders_start_if(true),
    )
}

fn keyless(subject: &Subject, flag: &str, side: &str) -> Option<Finding> {
    let files = subject.files;
    let secure: Vec<_> = files.urls(flag).into_iter().filter(|url| url.tls).collect();
    let pair = ["cert-file", "key-file"].map(|name| format!("{side}{name}"));
    let unset: Vec<_> = pair
        .iter()
        .filter(|flag| files.get(flag).is_none() && subject.is_known(&[flag]))
        .collect();
    if secure.is_empty()
        || unset.is_empty()
        || unset.len() == 2 && files.is_on(&format!("{side}auto-tls"))
        || subject.is_proxy()
    {
        return None;
    }
    let names = list(unset.iter().map(|flag| files.spelling(flag)));
    let what = format!(
        "etcd cannot listen on {} without {names}",
        commas(secure.iter().take(3))
    );
    Some(subject.stops(
        &CONFIG_INVALID,
        files.source_of(flag),
        &what,
        &format!("add {names}"),
    ))
}
