//! Databases that are close to their space quota.

use super::{Code, Depth, Diagnosis, Effect, Finding, Retry, Topic, Voice, Weight, Words};
use crate::analysis::{Member, MemberRef, View};
use crate::base::text::size;

pub const TOPIC: Topic = Topic {
    check: "quota",
    codes: &[&NEAR_QUOTA],
    findings,
    skipped,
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
const WARN_FROM_PERCENT: u128 = 80;

#[derive(Debug)]
struct NearQuota {
    member: MemberRef,
    percent: u128,
    quota: u64,
    is_mostly_free: bool,
}

fn findings(view: &View) -> Vec<Finding> {
    view.members
        .iter()
        .filter_map(|member| near_quota(view, member))
        .collect()
}

fn skipped(view: &View) -> Option<String> {
    let is_known = |member| quota(view, member).is_some();
    if view.members.iter().any(is_known) {
        return None;
    }
    Some("no member's quota is known here".into())
}

fn near_quota(view: &View, member: &Member) -> Option<Finding> {
    let status = member.status()?;
    if !status.alarms.is_empty() {
        return None;
    }
    let quota = quota(view, member)?;
    let percent = u128::from(status.db_size) * 100 / u128::from(quota.max(1));
    // Past this host's quota without an alarm, that member must have a larger one.
    if !(WARN_FROM_PERCENT..=100).contains(&percent) {
        return None;
    }
    let fault = NearQuota {
        member: member.reference(),
        percent,
        quota,
        is_mostly_free: status.db_in_use.saturating_mul(2) < status.db_size,
    };
    let finding = Finding::new(Weight::Warning, fault)
        .about([member.reference()])
        .with("in_use_bytes", status.db_in_use);
    Some(finding)
}

fn quota(view: &View, member: &Member) -> Option<u64> {
    member.status()?.quota.or_else(|| local_quota(view))
}

/// None unless this host is a member, and for a negative setting, which turns the quota off.
fn local_quota(view: &View) -> Option<u64> {
    view.local()?;
    let settings = view.evidence.instance.current()?;
    match settings.value("quota-backend-bytes").parse::<i64>() {
        Ok(0) | Err(_) => Some(DEFAULT_QUOTA),
        Ok(bytes) => u64::try_from(bytes).ok(),
    }
}

impl Diagnosis for NearQuota {
    fn code(&self) -> &'static Code {
        &NEAR_QUOTA
    }

    fn words(&self, _: &Voice) -> Words {
        let summary = format!(
            "the database of {} is at {} % of its {} quota",
            self.member,
            self.percent,
            size(self.quota)
        );
        let fix = if self.is_mostly_free {
            "Most of it is free space: run etcdctl defrag on one member at a time."
        } else {
            "Compact and defrag, delete keys, or raise quota-backend-bytes."
        };
        Words::new(summary, fix)
    }
}
