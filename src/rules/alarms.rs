//! Alarms, and the space quota.

use super::Topic;
use super::{Code, Depth, Effect, Finding, Retry, Weight};
use crate::analysis::{Member, View};
use crate::base::text::{list, size, unique};
use crate::model::{Alarm, Probe};

pub const TOPIC: Topic = Topic {
    check: "alarms",
    codes: &[&CORRUPT, &NOSPACE],
    findings,
    skipped,
};
pub const QUOTA: Topic = Topic {
    check: "quota",
    codes: &[&NEAR_QUOTA],
    findings: |view| {
        view.members
            .iter()
            .filter_map(|member| near_quota(view, member))
            .collect()
    },
    skipped: |view| {
        let is_known = view
            .members
            .iter()
            .any(|member| quota(view, member).is_some());
        (!is_known).then(|| "no member's quota is known here".into())
    },
};

pub static CORRUPT: Code = Code {
    name: "alarm_corrupt",
    depth: Depth::Alarm,
    effect: Effect::SpoilsHealth,
    retry: Retry::No,
    meaning: "A member's data differs from the others', and the cluster refuses writes.",
    detection: "The alarm is in a member's status.",
    remedy: "Take a snapshot from a sound member, replace the corrupt one, and disarm the alarm.",
};

pub static NOSPACE: Code = Code {
    name: "alarm_nospace",
    depth: Depth::Alarm,
    effect: Effect::SpoilsHealth,
    retry: Retry::No,
    meaning: "A database reached its quota, and the cluster refuses writes. It still has quorum.",
    detection: "The alarm is in a member's status.",
    remedy: "Compact, defragment each member in turn, and disarm the alarm. Or raise `quota-backend-bytes`.",
};

pub static NEAR_QUOTA: Code = Code {
    name: "db_near_quota",
    depth: Depth::Advice,
    effect: Effect::Symptom,
    retry: Retry::No,
    meaning: "A warning that a database has used 80 % of its quota.",
    detection: "The quota is the member's own from 3.6 on. Before that it is taken from this host's settings, \
        or is 2 GiB if they set none; without either, there is no warning.",
    remedy: "Compact and defragment, or raise `quota-backend-bytes`.",
};

const DEFAULT_QUOTA: u64 = 2 << 30;

fn findings(view: &View) -> Vec<Finding> {
    let alarms = unique(
        view.answered()
            .filter_map(Probe::status)
            .flat_map(|status| status.alarms.clone()),
    );
    let names = |pick: fn(&Alarm) -> Option<u64>| -> Vec<String> {
        let name = |id| {
            view.member(id).map_or_else(
                || format!("member {id:x}"),
                |member| member.reference().label,
            )
        };
        alarms.iter().filter_map(pick).map(name).collect()
    };
    let full = names(|alarm| {
        if let Alarm::NoSpace(id) = alarm {
            Some(*id)
        } else {
            None
        }
    });
    let corrupt = names(|alarm| {
        if let Alarm::Corrupt(id) = alarm {
            Some(*id)
        } else {
            None
        }
    });
    let etcdctl = view.etcdctl();
    let mut findings = Vec::new();
    if !corrupt.is_empty() {
        let summary = format!(
            "the CORRUPT alarm is raised for {}, so the cluster refuses writes",
            list(&corrupt)
        );
        let fix = format!(
            "Save a snapshot from a sound member. While the rest has quorum, remove the corrupt member and add it again \
            with an empty data directory. Then: {etcdctl} alarm disarm"
        );
        findings.push(corrupt.iter().fold(
            CORRUPT.finding(Weight::Fault, summary, fix),
            Finding::subject,
        ));
    }
    if !full.is_empty() {
        let largest = view
            .answered()
            .filter_map(Probe::status)
            .map(|status| status.db_size)
            .max()
            .unwrap_or_default();
        let summary = format!(
            "the NOSPACE alarm is raised for {} (database {}), so the cluster refuses writes",
            list(&full),
            size(largest)
        );
        let fix = format!(
            "Compact to the current revision and defrag each member, or raise quota-backend-bytes. Then: {etcdctl} alarm disarm"
        );
        findings.push(full.iter().fold(
            NOSPACE.finding(Weight::Fault, summary, fix),
            Finding::subject,
        ));
    }
    findings
        .into_iter()
        .map(|finding| finding.source("the members' status"))
        .collect()
}

fn skipped(view: &View) -> Option<String> {
    let mut statuses = view.answered().filter_map(Probe::status).peekable();
    match statuses.peek() {
        None => Some("no status was given".into()),
        Some(_) => statuses
            .all(|status| status.version.starts_with("3.3."))
            .then(|| "etcd 3.3 leaves alarms out of its status".into()),
    }
}

fn quota(view: &View, member: &Member) -> Option<u64> {
    let status = member.status()?;
    let settings = view
        .evidence
        .instance
        .current()
        .filter(|_| view.local().is_some());
    let configured = settings.and_then(|settings| {
        match settings
            .value("quota-backend-bytes")
            .parse::<i64>()
            .unwrap_or(0)
        {
            0 => Some(DEFAULT_QUOTA),
            bytes => u64::try_from(bytes).ok(),
        }
    });
    status.quota.or(configured)
}

fn near_quota(view: &View, member: &Member) -> Option<Finding> {
    let (status, quota) = (
        member.status().filter(|status| status.alarms.is_empty())?,
        quota(view, member)?,
    );
    // Past this host's quota without an alarm, that member must have a larger one.
    let percent = Some(u128::from(status.db_size) * 100 / u128::from(quota.max(1)))
        .filter(|percent| (80..=100).contains(percent))?;
    let summary = format!(
        "the database of {} is at {percent} % of its {} quota",
        member.reference(),
        size(quota)
    );
    let fix = match status.db_in_use * 2 < status.db_size {
        true => "Most of it is free space: run etcdctl defrag on one member at a time.",
        false => "Compact and defrag, delete keys, or raise quota-backend-bytes.",
    };
    Some(
        NEAR_QUOTA
            .finding(Weight::Warning, summary, fix)
            .about([member.reference()])
            .with("in_use_bytes", status.db_in_use),
    )
}
