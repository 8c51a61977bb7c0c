//! Keeps a failed result short enough to read, since Ansible prints it on one line.

use super::outcome::Outcome;
use crate::rules;
use crate::rules::finding::{Tier, Weight};
use crate::verdict::{Severity, Verdict};

/// Bytes for everything but the members, and for each of those: 4,000 for three.
const ROOM: usize = 3_250;
const ROOM_PER_MEMBER: usize = 250;

/// Gives up the least useful parts, one kind at a time, until it fits. The cause, errors and warnings always stay.
pub fn shorten(outcome: &mut Outcome, verdict: &Verdict) {
    let room = ROOM + ROOM_PER_MEMBER * outcome.members.len().max(3);
    let steps: [fn(&mut Outcome, &Verdict); 7] =
        [notes, symptoms, evidence, bootstrap, repeats, command, twin];
    for step in steps {
        if serde_json::to_vec(outcome).is_ok_and(|json| json.len() > room) {
            step(outcome, verdict);
        }
    }
}

/// What is info because of `ignore` stays, and so does what answers the request.
fn notes(outcome: &mut Outcome, verdict: &Verdict) {
    let mut findings = verdict.findings.iter();
    outcome.findings.retain(|_| {
        findings
            .next()
            .is_none_or(|(_, finding)| finding.weight != Weight::Info || finding.answers_request)
    });
}

/// That a member cannot be reached, or has no leader, mostly follows from the cause.
fn symptoms(outcome: &mut Outcome, _: &Verdict) {
    for entry in outcome
        .findings
        .iter_mut()
        .skip(1)
        .filter(|entry| entry.severity != Severity::Info)
    {
        if rules::code(&entry.code).is_some_and(|code| code.tier >= Tier::Risk) {
            (entry.fix, entry.source) = ("Mend the cause first.".into(), None);
            entry.evidence.clear();
        }
    }
}

/// Text there is in the summary or the fix as well. `merge` reads the numbers.
fn evidence(outcome: &mut Outcome, _: &Verdict) {
    for entry in outcome.findings.iter_mut().chain(&mut outcome.cause) {
        entry.evidence.retain(|_, value| value.is_number());
    }
}

/// One mistake is often made on every host.
fn repeats(outcome: &mut Outcome, verdict: &Verdict) {
    for (severity, finding) in &verdict.findings {
        let entry = outcome
            .findings
            .iter_mut()
            .find(|entry| entry.severity == *severity && entry.code == finding.code.name);
        if let (Some(entry), Some((summary, fix))) = (entry, &finding.brief) {
            entry.summary.clone_from(summary);
            entry.fix = if entry.fix == finding.fix {
                fix.clone()
            } else {
                entry.fix.clone()
            };
        }
    }
    outcome.quote_findings();
}

/// The result has the fix three times.
fn command(outcome: &mut Outcome, _: &Verdict) {
    if let Some(start) = outcome.msg.find(": etcdctl --") {
        outcome
            .msg
            .replace_range(start.., " (the command is in cause.fix).");
    }
}

/// The first finding is the cause again.
fn twin(outcome: &mut Outcome, _: &Verdict) {
    if let Some(first) = outcome.findings.first_mut() {
        first.fix = "See cause.fix.".into();
    }
}

fn bootstrap(outcome: &mut Outcome, _: &Verdict) {
    let local = &mut outcome.local;
    if local.has_data == Some(true)
        && !local
            .facts
            .faults
            .iter()
            .any(|code| code == "cluster_id_mismatch")
    {
        local.facts.bootstrap = None;
    }
}
