//! The SRV records that a new member bootstraps from.

use super::Topic;
use super::discovery::{is_cut_short, is_proxy};
use super::{Code, Depth, Effect, Finding, Retry, Weight};
use crate::analysis::{Roster, View};
use crate::base::text::{count, list};
use crate::base::url::Url;
use crate::formats::dns::Srv;
use crate::formats::settings::Settings;
use crate::model::Port;
use crate::model::discovery::{Record, Zone};

pub const TOPIC: Topic = Topic {
    check: "discovery",
    codes: &[&MISSING, &PORT_WRONG, &SELF_MISSING],
    findings,
    skipped,
};

pub static MISSING: Code = Code {
    name: "srv_missing",
    depth: Depth::Start,
    effect: Effect::StopsLocalMember,
    retry: Retry::No,
    meaning: "`discovery-srv` is set, and DNS has no records that etcd can bootstrap from.",
    detection: "`_etcd-server-ssl._tcp` and `_etcd-server._tcp` are looked up, with the suffix in `discovery-srv-name`. \
        etcd 3.4 needs the first. Only until the member has a write-ahead log.",
    remedy: "Add one record for each member, or correct the domain or the suffix.",
};

pub static PORT_WRONG: Code = Code {
    name: "srv_port_wrong",
    depth: Depth::Start,
    effect: Effect::StopsLocalMember,
    retry: Retry::No,
    meaning: "An SRV record has the wrong port, often because the port was typed as the priority.",
    detection: "This host's record has another port than the member advertises; or a record has that port as its \
        priority or weight, or has the other of the client and peer ports. For `_etcd-client` records it is a warning.",
    remedy: "Correct the record. Its fields are priority, weight, port and target.",
};

pub static SELF_MISSING: Code = Code {
    name: "srv_self_missing",
    depth: Depth::Start,
    effect: Effect::StopsLocalMember,
    retry: Retry::No,
    meaning: "No SRV record leads to this member, so etcd cannot find itself and exits.",
    detection: "Targets and advertised peer URLs are resolved, and compared by address, port and scheme.",
    remedy: "Add the member's record, or advertise the address that its record leads to.",
};

fn findings(view: &View) -> Vec<Finding> {
    let evidence = view.evidence;
    let Some(settings) = evidence.settings() else {
        return Vec::new();
    };
    let mut findings = Vec::from_iter(domain_uncovered(view, settings));
    if let Some(zone) = evidence
        .discovery
        .zone
        .as_ref()
        .filter(|_| evidence.is_bootstrapping() && !is_cut_short(view))
    {
        let lookup = Lookup {
            view,
            settings,
            zone,
        };
        findings.extend(lookup.servers());
        findings.extend(lookup.wrong_ports(Port::Client).filter(|_| zone.done));
    }
    let cite = |finding: Finding| {
        finding
            .about([view.local_reference()])
            .source(settings.source_of("discovery-srv"))
    };
    findings.into_iter().map(cite).collect()
}

fn skipped(view: &View) -> Option<String> {
    let (name, failure) = view.evidence.discovery.zone.as_ref()?.failed()?;
    Some(format!("{name} {failure}"))
}

struct Lookup<'a> {
    view: &'a View<'a>,
    settings: &'a Settings,
    zone: &'a Zone,
}

impl Lookup<'_> {
    fn servers(&self) -> Option<Finding> {
        let (zone, records) = (self.zone, self.zone.records(Port::Peer));
        let unlisted = self.unlisted();
        match zone.failed() {
            // etcd goes on with whichever kind of record it got.
            Some((name, failure)) if records.is_empty() || unlisted.is_some() => {
                let summary = format!("etcd cannot bootstrap from DNS: {name} {failure}");
                let fix = "Check the name servers in /etc/resolv.conf.";
                let finding = super::code("name_unresolved")?.finding(Weight::Fault, summary, fix);
                Some(finding.retry_if(true).hinders_start_if(true))
            }
            _ if records.is_empty() => Some(self.none_at_all()),
            _ => (self.wrong_ports(Port::Peer))
                .or_else(|| unlisted.map(|url| self.self_missing(&url)))
                .or_else(|| self.only_plain())
                .or_else(|| self.under_both_names()),
        }
    }

    /// An advertised peer URL that no record leads to. One whose own name does not resolve is another rule's.
    fn unlisted(&self) -> Option<Url> {
        let (zone, settings) = (self.zone, self.settings);
        // With no URL set and a wildcard to listen on, etcd picks an address itself.
        let is_picked = settings.get(Port::Peer.advertise_flag()).is_none()
            && settings
                .urls(Port::Peer.listen_flag())
                .iter()
                .any(Url::is_wildcard);
        let is_unlisted = |url: &Url| {
            let is_listed = zone
                .records(Port::Peer)
                .iter()
                .any(|record| zone.leads_to(record, url));
            !is_listed && !zone.addresses(&url.host).is_empty()
        };
        let is_member = !is_picked && !is_proxy(settings);
        self.view
            .evidence
            .advertised(Port::Peer)
            .into_iter()
            .find(is_unlisted)
            .filter(|_| is_member)
    }

    fn none_at_all(&self) -> Finding {
        let names = self
            .zone
            .servers
            .iter()
            .map(|set| set.name.as_str())
            .collect::<Vec<_>>()
            .join(" or ");
        let own = self.view.evidence.advertised(Port::Peer);
        let example = own
            .first()
            .map(|url| format!(", such as '{}'", self.record_for(url)))
            .unwrap_or_default();
        let fix = format!(
            "Add a record for each member{example}, or correct discovery-srv and discovery-srv-name in {}.",
            self.settings.source_of("discovery-srv")
        );
        MISSING.finding(
            Weight::Fault,
            format!("DNS has no SRV record for {names}, so etcd cannot bootstrap"),
            fix,
        )
    }

    fn only_plain(&self) -> Option<Finding> {
        let secure = self
            .zone
            .servers
            .iter()
            .find(|set| set.tls && set.records.as_ref().is_ok_and(Vec::is_empty))?;
        let weight = match self.view.evidence.instance.version {
            Some((3, 4)) => Weight::Fault,
            Some(_) => return None,
            None => Weight::Warning,
        };
        let summary = format!(
            "DNS has no SRV record for {}, without which etcd 3.4 does not bootstrap",
            secure.name
        );
        let fix = "Use https between the members with records of that name, or use initial-cluster, or etcd 3.5 or later.";
        Some(MISSING.finding(weight, summary, fix))
    }

    /// Each member drops its own record of the other scheme and keeps its peers', so no two agree on the member list.
    fn under_both_names(&self) -> Option<Finding> {
        let (evidence, records) = (self.view.evidence, self.zone.records(Port::Peer));
        let own = evidence.advertised(Port::Peer).into_iter().next()?;
        let is_twin = |record: &&Record| {
            let twin = record.url().with_other_scheme();
            let is_own = self.zone.leads_to(record, &own.with_other_scheme());
            record.set.tls != own.tls && !is_own && records.iter().any(|other| other.url() == twin)
        };
        let twins: Vec<_> = records.iter().filter(is_twin).collect();
        let name = &twins.first()?.set.name;
        let summary = format!(
            "{name} lists {} a second time, with the other scheme, and etcd takes both for peer URLs",
            list(twins.iter().map(|record| record.url().authority()))
        );
        let fix = format!("Delete those records from {name}: a port speaks either http or https.");
        let weight = Weight::fault_if(evidence.instance.version.is_some());
        Some(
            super::code("scheme_mismatch")?
                .finding(weight, summary, fix)
                .subject(name)
                .hinders_start_if(true),
        )
    }

    fn wrong_ports(&self, port: Port) -> Option<Finding> {
        let (evidence, zone, records) = (self.view.evidence, self.zone, self.zone.records(port));
        let advertised = evidence.advertised(port);
        let unlisted = match port {
            Port::Peer => self.unlisted(),
            Port::Client => advertised.first().cloned().filter(|_| {
                !records
                    .iter()
                    .any(|record| advertised.iter().any(|own| zone.leads_to(record, own)))
            }),
        };
        let own = unlisted.as_ref().or(advertised.first())?;
        let other_kind = evidence.advertised(if port == Port::Peer {
            Port::Client
        } else {
            Port::Peer
        });
        // Several records for this host are several members, or a choice of ports.
        let here: Vec<_> = records
            .iter()
            .filter(|record| zone.is_at(record, own))
            .collect();
        let mistaken = here
            .first()
            .filter(|_| here.len() == 1 && unlisted.is_some())
            .map(|record| record.srv.port);
        let is_wrong = |record: &&Record| {
            let is_right = advertised.iter().any(|url| url.port == record.srv.port)
                || evidence
                    .probe(port, &record.url())
                    .is_some_and(|probe| probe.answer().is_some());
            let is_other_kind = other_kind.iter().any(|url| url.port == record.srv.port);
            !is_right
                && (is_shifted(record.srv, own.port)
                    || is_other_kind
                    || Some(record.srv.port) == mistaken)
        };
        let mut wrong: Vec<_> = records.iter().filter(is_wrong).collect();
        wrong.sort_by_key(|record| !zone.is_at(record, own));
        let first = wrong.first()?;

        let field = if first.srv.priority == own.port {
            "priority"
        } else {
            "weight"
        };
        let why = match is_shifted(first.srv, own.port) {
            true => format!(
                "; the fields look shifted, with {} as the {field}",
                own.port
            ),
            false => String::new(),
        };
        let summary = format!(
            "{} gives port {} for {}, and the {} port is {}{why}",
            first.set.name,
            list(wrong.iter().map(|record| record.srv.port)),
            list(wrong.iter().map(|record| &record.srv.target)),
            port.name(),
            own.port,
        );
        let (is, should_be) = (
            line(&first.set.name, first.srv),
            line(&first.set.name, &mend(first.srv, own.port)),
        );
        let rest = if wrong.len() > 1 {
            format!(", and {} more likewise", wrong.len() - 1)
        } else {
            String::new()
        };
        let fix = format!(
            "Change '{is}' to '{should_be}'{rest}. The order is priority, weight, port, target."
        );
        let finding = PORT_WRONG.finding(Weight::fault_if(port == Port::Peer), summary, fix);
        Some(
            finding
                .subject(&first.set.name)
                .with("is", is)
                .with("should_be", should_be),
        )
    }

    fn self_missing(&self, own: &Url) -> Finding {
        let (zone, records) = (self.zone, self.zone.records(Port::Peer));
        let source = self.settings.source_of(Port::Peer.advertise_flag());
        let place = |host: &str| match zone.addresses(host).first() {
            Some(ip) if ip.to_string() == host => String::new(),
            Some(ip) => format!(" ({ip})"),
            None => " (no address)".into(),
        };
        let (summary, fix) = match records
            .iter()
            .find(|record| zone.leads_to(record, &own.with_other_scheme()))
        {
            Some(record) => (
                format!(
                    "this member's SRV record is under {}, which means {}, and it advertises {own}",
                    record.set.name,
                    record.url()
                ),
                format!(
                    "Replace the record with '{}', or change the scheme in {source}.",
                    self.record_for(own)
                ),
            ),
            None => (
                format!(
                    "no SRV record leads to {own}{}, so etcd cannot find itself among {}: {}",
                    place(&own.host),
                    count(records.len(), "record"),
                    list(
                        records
                            .iter()
                            .map(|record| record.url().authority() + &place(&record.srv.target))
                    ),
                ),
                format!(
                    "Add '{}' and see that its target resolves to this member, or correct the advertised URL in {source}.",
                    self.record_for(own)
                ),
            ),
        };
        SELF_MISSING.finding(Weight::Fault, summary, fix)
    }

    /// The record that would lead to a URL. A target is a name, never an address.
    fn record_for(&self, url: &Url) -> String {
        let set = self.zone.servers.iter().find(|set| set.tls == url.tls);
        let known = self
            .zone
            .records(Port::Peer)
            .into_iter()
            .find(|record| self.zone.is_at(record, url));
        let short = self
            .view
            .evidence
            .host
            .name
            .split('.')
            .next()
            .unwrap_or_default();
        let target = match (url.ip(), known) {
            (None, _) => url.host.clone(),
            (_, Some(record)) => record.srv.target.clone(),
            _ => format!("{short}.{}", self.settings.value("discovery-srv")),
        };
        line(
            set.map_or("", |set| &set.name),
            &Srv {
                priority: 0,
                weight: 0,
                port: url.port,
                target,
            },
        )
    }
}

/// In the run that bootstraps from DNS, an etcd with no peer CA of its own wants the domain in its peers' certificates.
fn domain_uncovered(view: &View, settings: &Settings) -> Option<Finding> {
    let evidence = view.evidence;
    let domain = settings.get("discovery-srv")?.value.trim_end_matches('.');
    let ca_flag = if evidence.instance.version == Some((3, 3)) {
        "peer-ca-file"
    } else {
        "peer-trusted-ca-file"
    };
    let never_joined = view.roster == Roster::Live
        && !view.serves()
        && !view.start_matters()
        && view
            .members
            .iter()
            .all(|member| member.listing.client_urls.is_empty())
        && view
            .count_voters(|member| member.peer.iter().any(|probe| probe.spoke()))
            .have_quorum();
    let has_tls_peers = view
        .members
        .iter()
        .any(|member| !member.is_local && member.peer_targets.iter().any(|url| url.tls));
    let applies = settings.get(ca_flag).is_none()
        && has_tls_peers
        && (evidence.is_bootstrapping() || never_joined);
    let (leaf, path) = evidence
        .peer
        .leaf()
        .filter(|leaf| applies && !leaf.covers(domain))
        .zip(evidence.peer.cert_path())?;
    let summary = format!(
        "{path} is not valid for {domain}, which members that bootstrap from DNS without {ca_flag} demand of each other: it names {}",
        list(leaf.names())
    );
    let fix = format!(
        "Set {ca_flag} on every member, or reissue the peer certificates with {domain} among their names."
    );
    let weight = Weight::fault_if(never_joined || evidence.params.require.is_about_next_start());
    Some(
        super::code("cert_name_mismatch")?
            .finding(weight, summary, fix)
            .subject(path)
            .hinders_start_if(true),
    )
}

fn is_shifted(record: &Srv, port: u16) -> bool {
    record.port != port && (record.priority == port || record.weight == port)
}

/// The record with the right port. Shifted fields keep their values and their order.
fn mend(record: &Srv, port: u16) -> Srv {
    let (priority, weight) = match () {
        () if record.priority == port => (record.weight, record.port),
        () if record.weight == port => (record.priority, record.port),
        () => (record.priority, record.weight),
    };
    Srv {
        priority,
        weight,
        port,
        target: record.target.clone(),
    }
}

/// As in a zone file.
fn line(
    name: &str,
    Srv {
        priority,
        weight,
        port,
        target,
    }: &Srv,
) -> String {
    format!(
        "{}. IN SRV {priority} {weight} {port} {}.",
        name.trim_end_matches('.'),
        target.trim_end_matches('.')
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_is_mended_with_its_own_numbers() {
        for ((priority, weight, port), shifted, expected) in [
            ((2380, 0, 100), true, "0 100 2380"),
            ((5, 2380, 7), true, "5 7 2380"),
            ((5, 7, 2379), false, "5 7 2380"),
        ] {
            let record = Srv {
                priority,
                weight,
                port,
                target: "a.test".into(),
            };
            assert_eq!(is_shifted(&record, 2380), shifted);
            assert_eq!(
                line("_s._tcp.test.", &mend(&record, 2380)),
                format!("_s._tcp.test. IN SRV {expected} a.test.")
            );
        }
    }
}
