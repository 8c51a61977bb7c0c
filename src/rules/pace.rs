//! Members that fall behind, and disks that are slow.

use super::Topic;
use super::{Code, Depth, Effect, Finding, Retry, Weight};
use crate::analysis::{Member, View};
use crate::base::text::{list, span};
use crate::base::url::Url;
use crate::formats::metrics::Fsyncs;

pub const TOPIC: Topic = Topic {
    check: "members",
    codes: &[&LAGGING],
    findings: |view| {
        view.members
            .iter()
            .filter_map(|member| lagging(view, member))
            .collect()
    },
    skipped: super::never_skipped,
};
pub const DISK: Topic = Topic {
    check: "disk",
    codes: &[&DISK_SLOW],
    findings: |view| {
        view.members
            .iter()
            .filter_map(|member| slow(member, fsyncs(view, member)?.as_ref().ok()?))
            .collect()
    },
    skipped,
};

pub static LAGGING: Code = Code {
    name: "member_lagging",
    depth: Depth::Advice,
    effect: Effect::Symptom,
    retry: Retry::No,
    meaning: "A warning that a member is over 5,000 entries behind the leader. It does not count as up for a change.",
    detection: "What it has applied is compared with what the leader has committed, unless it served a linearizable read.",
    remedy: "Let it catch up after a start. If the gap stays or grows, check its disk and its link to the leader.",
};

pub static DISK_SLOW: Code = Code {
    name: "disk_slow",
    depth: Depth::Advice,
    effect: Effect::Symptom,
    retry: Retry::No,
    meaning: "A warning that the 99th percentile of a member's WAL fsyncs is over 0.5 s, from at least 100 since its start.",
    detection: "The histogram in `/metrics` is read from this host's member, or else from the leader, and from any \
        member that lags. With this code in `fail_on` it is read from all.",
    remedy: "Give etcd a faster disk, or one that it does not share.",
};

const SLOW: f64 = 0.5;
const FEWEST_SAMPLES: u64 = 100;

fn lagging(view: &View, member: &Member) -> Option<Finding> {
    let behind = view.lag(member)?;
    let summary = format!(
        "{} is {behind} entries behind the leader",
        member.reference()
    );
    let fix = "If it has not just started, check its disk and its link to the leader.";
    let finding = LAGGING
        .finding(Weight::Warning, summary, fix)
        .about([member.reference()]);
    Some(
        finding
            .source("the members' status")
            .with("entries_behind", behind),
    )
}

fn fsyncs<'a>(view: &View<'a>, member: &Member) -> Option<&'a Result<Fsyncs, String>> {
    let is_own = |url: &Url| member.client.iter().any(|probe| probe.url == *url);
    view.evidence
        .fsyncs
        .iter()
        .find(|(url, _)| is_own(url))
        .map(|(_, fsyncs)| fsyncs)
}

fn slow(member: &Member, fsyncs: &Fsyncs) -> Option<Finding> {
    let p99 = fsyncs
        .quantile(0.99)
        .filter(|p99| *p99 > SLOW && fsyncs.count() >= FEWEST_SAMPLES)?;
    let summary = format!(
        "the disk of {} is slow: 1 % of its {} WAL fsyncs took {} or more",
        member.reference(),
        fsyncs.count(),
        span(p99)
    );
    let fix =
        "Give etcd a faster disk, or one that it does not share. It wants fsyncs under 10 ms.";
    let finding = DISK_SLOW
        .finding(Weight::Warning, summary, fix)
        .about([member.reference()])
        .source("its metrics");
    Some(
        finding
            .with("p99_seconds", super::clock::round(p99))
            .with("samples", fsyncs.count()),
    )
}

fn skipped(view: &View) -> Option<String> {
    let read: Vec<_> = view
        .members
        .iter()
        .filter_map(|member| Some((member, fsyncs(view, member)?)))
        .collect();
    let failures: Vec<_> = read
        .iter()
        .filter_map(|(member, read)| {
            Some(format!("{} {}", member.reference(), read.as_ref().err()?))
        })
        .collect();
    match () {
        () if !view.serves() || read.is_empty() => Some("no metrics were read".into()),
        () => (!failures.is_empty()).then(|| format!("no metrics: {}", list(failures))),
    }
}
