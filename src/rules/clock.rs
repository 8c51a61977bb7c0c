//! This host's clock against time servers, its peers and the controller.

use super::{Code, Depth, Effect, Finding, Retry, Weight};
use super::{Topic, certificates};
use crate::analysis::View;
use crate::analysis::{CONTROLLER_MARGIN as MARGIN, ClockReference, ClockSource, MemberRef};
use crate::base::text::{date, list, span};
#[doc(hidden)]
pub use crate::compat::items::clock::*;
use crate::model::Offset;

pub const TOPIC: Topic = Topic {
    check: "clock",
    codes: &[&CLOCK_SKEW],
    findings,
    skipped,
};

pub static CLOCK_SKEW: Code = Code {
    name: "clock_skew",
    depth: Depth::Clock,
    effect: Effect::SeparatesPeers,
    retry: Retry::No,
    meaning: "A clock is off by more than `max_clock_offset`. That is a warning, unless it makes a certificate invalid.",
    detection: "This clock is compared with `ntp_servers` by SNTP, with each peer through its peer port, and coarsely \
        with the controller. A clock that the kernel calls unsynchronised, with no offset measured, is info.",
    remedy: "Run a time service such as chrony, and step the clock. Certificates made on a wrong clock need reissuing.",
};

pub const SYNCHRONISE: &str = "(chronyc makestep, or timedatectl set-ntp true)";

fn findings(view: &View) -> Vec<Finding> {
    let (evidence, limit) = (view.evidence, view.evidence.params.max_clock_offset);
    let Some(reference) = view.clock_reference() else {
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
    let skewed = view
        .peer_clock_offsets()
        .into_iter()
        .filter(|(_, offset)| offset.exceeds(limit));
    let peer = |(name, offset): (MemberRef, Offset)| {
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

fn own_skew(
    view: &View,
    ClockReference {
        source: name,
        offset,
    }: &ClockReference,
) -> Finding {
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
    fix.push_str(if matches!(name, ClockSource::TimeServer(_)) {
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
    let is_coarse = view
        .clock_reference()
        .is_none_or(|reference| reference.offset.margin >= MARGIN);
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
