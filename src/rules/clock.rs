//! This host's clock against time servers, its peers and the controller.

use super::finding::{Code, Finding, Retry, Tier, Weight};
use super::{Topic, certificates};
use crate::analysis::View;
use crate::base::text::{date, list, span};
use crate::model::{Offset, Probe};

pub const TOPIC: Topic = Topic {
    check: "clock",
    codes: &[&CLOCK_SKEW],
    findings,
    skipped,
};

static CLOCK_SKEW: Code = Code {
    name: "clock_skew",
    tier: Tier::Clock,
    retry: Retry::No,
    meaning: "A clock is off by more than `max_clock_offset`. That is a warning, unless it makes a certificate invalid.",
    detection: "This clock is compared with `ntp_servers` by SNTP, with each peer through its peer port, and coarsely \
        with the controller. A clock that the kernel calls unsynchronised, with no offset measured, is info.",
    remedy: "Run a time service such as chrony, and step the clock. Certificates made on a wrong clock need reissuing.",
};

/// The controller's time is stamped before the module is uploaded, which can take this long.
pub const CONTROLLER_MARGIN: f64 = 120.0;
pub const SYNCHRONISE: &str = "(chronyc makestep, or timedatectl set-ntp true)";

/// What this clock was measured against.
pub struct Reference {
    pub name: String,
    pub offset: Offset,
}

/// The best of the time servers, the peers and the controller; of several of one kind, the median.
pub fn reference(view: &View) -> Option<Reference> {
    let clock = &view.evidence.clock;
    let servers = clock.servers.iter().filter_map(|(host, reading)| {
        Some((format!("time server {host}"), *reading.as_ref().ok()?))
    });
    let peers = peer_offsets(view)
        .into_iter()
        .map(|(name, offset)| (format!("peer {name}"), offset));
    let controller = clock.controller.map(|seconds| {
        (
            "the controller".into(),
            Offset {
                seconds,
                margin: CONTROLLER_MARGIN,
            },
        )
    });
    // Peers that agree can be wrong together, as when they come from one image.
    let is_off =
        |(_, offset): &(String, Offset)| offset.exceeds(view.evidence.params.max_clock_offset);
    let peer = median(peers.collect())
        .filter(|peer| is_off(peer) || !controller.as_ref().is_some_and(is_off));
    let (name, offset) = median(servers.collect()).or(peer).or(controller)?;
    Some(Reference { name, offset })
}

/// Of two middle readings, the nearer: one wrong reference must not make this clock look wrong.
fn median(mut readings: Vec<(String, Offset)>) -> Option<(String, Offset)> {
    readings.sort_by(|(_, a), (_, b)| a.seconds.total_cmp(&b.seconds));
    let middle = readings.get(readings.len().checked_sub(1)? / 2..=readings.len() / 2)?;
    middle
        .iter()
        .min_by(|(_, a), (_, b)| a.seconds.abs().total_cmp(&b.seconds.abs()))
        .cloned()
}

fn peer_offsets(view: &View) -> Vec<(String, Offset)> {
    let reading = |probe: &&Probe| {
        probe
            .answer()?
            .clock
            .filter(|_| !view.evidence.is_this_host(&probe.url))
    };
    let others = view.members.iter().filter(|member| !member.is_local);
    others
        .filter_map(|member| Some((member.label(), member.peer.iter().find_map(reading)?)))
        .collect()
}

fn findings(view: &View) -> Vec<Finding> {
    let (evidence, limit) = (view.evidence, view.evidence.params.max_clock_offset);
    let Some(reference) = reference(view) else {
        let summary = format!(
            "the clock of {} is not synchronised, and its offset was not measured",
            evidence.host.name
        );
        let finding = CLOCK_SKEW.finding(
            Weight::Info,
            summary,
            "Run a time service, and pass ntp_servers to measure it.",
        );
        return (evidence.clock.synchronised == Some(false))
            .then(|| finding.source("the kernel"))
            .into_iter()
            .collect();
    };
    if reference.offset.exceeds(limit) {
        return vec![own_skew(view, &reference)];
    }
    let skewed = peer_offsets(view)
        .into_iter()
        .filter(|(_, offset)| offset.exceeds(limit));
    let peer = |(name, offset): (String, Offset)| {
        let summary = format!(
            "the clock of {name} is {} that of {}",
            how_far(-offset.seconds),
            evidence.host.name
        );
        let finding = CLOCK_SKEW.finding(
            Weight::Warning,
            summary,
            format!("Synchronise the clock of {name} {SYNCHRONISE}."),
        );
        finding
            .about([name])
            .source("its peer port")
            .with("offset", round(-offset.seconds))
    };
    skewed.map(peer).collect()
}

fn own_skew(view: &View, Reference { name, offset }: &Reference) -> Finding {
    let evidence = view.evidence;
    let true_time = evidence.now - offset.seconds as i64;
    let broken = certificates::mended_by(view, true_time);
    let mut summary = format!(
        "the clock of {} is {} {name}",
        evidence.host.name,
        how_far(offset.seconds)
    );
    let mut fix = format!(
        "Synchronise the clock of {} {SYNCHRONISE}",
        evidence.host.name
    );
    fix.push_str(if name.starts_with("time server") {
        "."
    } else {
        ", or the other one if that is the wrong one."
    });
    if !broken.is_empty() {
        summary.push_str(", so certificates that are valid by the right time are refused");
        fix.push_str(" Check the other members' clocks too. The certificates need no reissuing.");
    }
    let own = [&evidence.server, &evidence.peer, &evidence.client].into_iter();
    let early: Vec<_> = own
        .filter(|side| {
            side.leaf()
                .is_some_and(|leaf| (true_time + 300..=evidence.now).contains(&leaf.not_before))
        })
        .collect();
    if !early.is_empty() {
        let paths = list(early.iter().filter_map(|side| side.cert_path()));
        fix.push_str(&format!(
            " Then reissue {paths}, made on a fast clock and not yet valid at {}.",
            date(true_time)
        ));
    }
    let finding = CLOCK_SKEW
        .finding(Weight::fault_if(!broken.is_empty()), summary, fix)
        .subject(&evidence.host.name);
    let members = if broken.iter().any(Vec::is_empty) {
        Vec::new()
    } else {
        broken.concat()
    };
    finding
        .about(members)
        .source(name)
        .with("offset", round(offset.seconds))
}

fn skipped(view: &View) -> Option<String> {
    let clock = &view.evidence.clock;
    let failures: Option<Vec<_>> = clock
        .servers
        .iter()
        .map(|(host, reading)| Some(format!("{host} {}", reading.as_ref().err()?)))
        .collect();
    let is_coarse =
        reference(view).is_none_or(|reference| reference.offset.margin >= CONTROLLER_MARGIN);
    match failures {
        Some(failures) if !failures.is_empty() => {
            Some(format!("no time server is usable: {}", list(failures)))
        }
        _ if is_coarse && clock.synchronised != Some(true) => {
            Some("there is no reference: pass ntp_servers".into())
        }
        _ => None,
    }
}

pub fn how_far(seconds: f64) -> String {
    format!(
        "{} {}",
        span(seconds),
        if seconds > 0.0 { "ahead of" } else { "behind" }
    )
}

pub fn round(seconds: f64) -> f64 {
    (seconds * 1000.0).round() / 1000.0 + 0.0
}
