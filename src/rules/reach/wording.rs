//! The summary and the fix for probes that failed in one way.

use super::client_url_for;
use crate::analysis::MemberRef;
use crate::analysis::{Member, View};
use crate::base::text::{list, unique};
use crate::model::{Failure, FatalLogLine, Origin, Port, Probe, Stage};
use crate::rules::{Code, Finding, Weight};

pub const LOOK_THERE: &str = "Start etcd there. If it does not stay up, run etcd_health on";

pub fn describe<'a>(
    view: &View<'a>,
    code: &'static Code,
    weight: Weight,
    probes: &[&'a Probe],
) -> Finding {
    let first = probes[0];
    let labels = unique(probes.iter().map(|probe| view.reference_for(probe)));
    let places = view.places(probes.iter().copied());
    let first_of = |label: &MemberRef| {
        probes
            .iter()
            .find(|probe| view.reference_for(probe) == *label)
    };
    let hosts = list(
        labels
            .iter()
            .filter_map(first_of)
            .map(|probe| &probe.url.host),
    );
    let verb =
        |one: &str, many: &str| format!("{places} {}", if labels.len() == 1 { one } else { many });
    let failure = first.failure().map(Failure::to_string).unwrap_or_default();
    let finding = |summary: String, fix: String| code.finding(weight, summary, fix);
    match code.name {
        "scheme_mismatch" => {
            let right = first.url.with_other_scheme();
            let what = if right.tls {
                "TLS, and the URL says http"
            } else {
                "plain HTTP, and the URL says https"
            };
            let fix = match first.origin {
                Origin::Given => format!("Use {right} in endpoints."),
                _ => format!(
                    "Make that member's advertised and listen URLs agree; {right} works now."
                ),
            };
            finding(format!("{} {what}", verb("speaks", "speak")), fix)
        }
        "not_etcd" => match client_url_for(view, first) {
            Some(right) => finding(
                format!(
                    "{} is a port for etcd's peers, and does not serve clients",
                    first.url.authority()
                ),
                format!("Use the client URLs in endpoints, such as {right}."),
            ),
            None => finding(
                format!("{} not etcd: the port {failure}", verb("is", "are")),
                format!(
                    "Correct the address, or see what has the port there: ss -ltnp 'sport = :{}'",
                    first.url.port
                ),
            ),
        },
        "port_blocked" => {
            let mut ports = unique(probes.iter().map(|probe| probe.url.port));
            ports.sort_unstable();
            let rejects = probes
                .iter()
                .any(|probe| probe.failure() != Some(&Failure::Silent(Stage::Tcp)));
            let how = if rejects { "rejects" } else { "blocks" };
            let noun = if ports.len() == 1 { "port" } else { "ports" };
            let flags: String = ports
                .iter()
                .map(|port| format!(" --add-port={port}/tcp"))
                .collect();
            let summary = format!(
                "a firewall {how} connections to {noun} {} of {}",
                list(&ports),
                list(&labels)
            );
            let serving: Vec<_> = view
                .members
                .iter()
                .filter(|member| member.serves())
                .collect();
            let is_barred =
                |member: &&Member| labels.contains(&member.reference()) && !member.peer_answers();
            let fix = match view.local().is_some()
                && serving.len() > 1
                && serving.iter().all(is_barred)
            {
                true => format!(
                    "The others reach each other, so look for a rule about this host: in its own firewall, or on {hosts}."
                ),
                false => format!(
                    "Open the {noun} on {hosts} and in any security group. With firewalld: firewall-cmd --permanent{flags} && firewall-cmd --reload"
                ),
            };
            finding(summary, fix)
        }
        "name_unresolved" => {
            let is_missing = probes
                .iter()
                .any(|probe| probe.failure() == Some(&Failure::NoSuchName));
            let fix = match is_missing {
                true => format!("Correct the name, or add {hosts} to DNS or /etc/hosts."),
                false => "Check the name servers in /etc/resolv.conf.".into(),
            };
            finding(format!("{hosts} {failure}"), fix).retry_if(!is_missing)
        }
        "member_unresponsive"
            if view
                .owner(first)
                .is_some_and(|member| member.peer.iter().any(|peer| peer.spoke())) =>
        {
            let summary = format!(
                "{} not joined the others: the peer port answers and the client port hangs",
                verb("has", "have")
            );
            finding(
                summary,
                format!(
                    "If it stays so, run etcd_health on {hosts}: it may be unable to reach its peers."
                ),
            )
        }
        "member_unresponsive" => {
            let summary = verb(
                "accepts connections and says nothing",
                "accept connections and say nothing",
            );
            finding(
                summary,
                format!(
                    "On {hosts}, look for a stopped etcd process, a stalled disk or a lack of memory."
                ),
            )
        }
        "host_unreachable" => {
            let why = if first.failure() == Some(&Failure::Silent(Stage::Tcp)) {
                "is silent on every port"
            } else {
                &failure
            };
            let summary = format!("{places} cannot be reached: the host {why}");
            finding(
                summary,
                format!(
                    "Check that {hosts} is the right address, is switched on, and is not wholly firewalled."
                ),
            )
        }
        _ if view.is_absent() => {
            let summary = format!(
                "{}, and this host has no etcd data",
                verb("refuses the connection", "refuse the connection")
            );
            let is_set_up = view.is_related && view.evidence.settings().is_some();
            let otherwise =
                || "Install and start etcd. If it should be running, check endpoints.".into();
            finding(
                summary,
                if is_set_up {
                    last_words(view)
                } else {
                    otherwise()
                },
            )
        }
        _ => {
            let what = if first.refused() {
                ["refuses the connection", "refuse the connection"]
            } else {
                ["hangs up", "hang up"]
            };
            let fix = match view.owner(first) {
                Some(member) if member.answers() || member.peer_answers() => {
                    format!(
                        "It answers elsewhere, so check {} and the firewall there.",
                        first.port.listen_flag()
                    )
                }
                _ if labels == [view.local_reference()] => last_words(view),
                _ if view.evidence.fatal_log_line().is_some()
                    && labels.contains(&view.local_reference()) =>
                {
                    format!(
                        "Run etcd_health on the other hosts too. On this one: {}",
                        last_words(view)
                    )
                }
                _ => listens_elsewhere(view, probes)
                    .unwrap_or_else(|| format!("{LOOK_THERE} {hosts} to see why.")),
            };
            finding(verb(what[0], what[1]), fix)
        }
    }
}

/// The fix for an endpoint on this host, where the etcd that runs here does not listen.
fn listens_elsewhere(view: &View, probes: &[&Probe]) -> Option<String> {
    let evidence = view.evidence;
    let own = probes
        .iter()
        .find(|probe| !view.is_related && evidence.is_this_host(&probe.url))?;
    let (running, flag) = (
        evidence.instance.process.as_ref()?.settings.as_ref()?,
        Port::Client.listen_flag(),
    );
    Some(format!(
        "The etcd that runs on this host listens only on {}: have {} in {flag} ({}), and restart it.",
        list(running.urls(flag).iter().map(|url| url.authority())),
        own.url,
        evidence
            .instance
            .files
            .as_ref()
            .unwrap_or(running)
            .source_of(flag)
    ))
}

fn last_words(view: &View) -> String {
    if view.evidence.data.is_locked {
        return format!(
            "A process runs on the data in {}, perhaps in a container: give endpoints that lead to it, or publish its ports.",
            view.evidence.data.path
        );
    }
    match view.evidence.fatal_log_line() {
        Some(FatalLogLine { line, source }) => {
            format!("Mend what stopped it, and start it. {source} last says: {line}")
        }
        None => "Start etcd on this host.".into(),
    }
}
