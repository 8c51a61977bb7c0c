//! Warnings about how a working cluster is made up.

use super::{Code, Depth, Effect, Finding, Retry, Weight};
use super::{Topic, never_skipped};
use crate::analysis::{Roster, View};
use crate::base::text::{list, unique};
use crate::model::{ReportedMembership, Require};

pub const TOPIC: Topic = Topic {
    check: "membership",
    codes: &[&DISAGREE, &VERSION_SKEW, &EVEN_VOTERS],
    findings,
    skipped: never_skipped,
};

pub static DISAGREE: Code = Code {
    name: "members_disagree",
    depth: Depth::Advice,
    effect: Effect::Symptom,
    retry: Retry::No,
    meaning: "A warning that members of one cluster name different leaders, or list different members.",
    detection: "The members are asked again after 0.3 s, because an election or a change passes through such a moment.",
    remedy: "Read the logs of the odd member. If its list stays wrong, take a snapshot from another, remove it and add it again.",
};

pub static VERSION_SKEW: Code = Code {
    name: "version_skew",
    depth: Depth::Advice,
    effect: Effect::Symptom,
    retry: Retry::No,
    meaning: "A warning that the members run different minor versions of etcd. Different patch releases are info.",
    detection: "The versions in the members' status are compared.",
    remedy: "Finish the upgrade, one member and one minor version at a time. Until then the cluster works as the oldest.",
};

pub static EVEN_VOTERS: Code = Code {
    name: "even_voter_count",
    depth: Depth::Advice,
    effect: Effect::Symptom,
    retry: Retry::No,
    meaning: "A warning that the number of voters is even, which survives no more failures than one fewer would.",
    detection: "The voters are counted, unless a learner, an unstarted member or the requirement shows that a change is under way.",
    remedy: "Add a voter or remove one.",
};

fn findings(view: &View) -> Vec<Finding> {
    [disagreement(view), skew(view), evenness(view)]
        .into_iter()
        .flatten()
        .collect()
}

fn disagreement(view: &View) -> Option<Finding> {
    let name = |id: &u64| {
        view.member(*id)
            .map_or_else(|| format!("{id:x}"), |member| member.reference().label)
    };
    let second: Vec<_> = view
        .evidence
        .second_look
        .iter()
        .filter(|one| view.member(one.member).is_some())
        .collect();
    let camps = |says: &dyn Fn(&ReportedMembership) -> String| {
        let camp = |word: &String| {
            list(
                second
                    .iter()
                    .filter(|one| says(one) == *word)
                    .map(|one| name(&one.member)),
            )
        };
        let words = unique(second.iter().copied().map(says));
        (words.len() > 1).then(|| {
            words
                .iter()
                .map(|word| format!("{word} for {}", camp(word)))
                .collect::<Vec<_>>()
        })
    };
    let (topic, camps) = (camps(&|one| name(&one.leader)).map(|camps| ("the leader is", camps)))
        .or_else(|| {
            Some((
                "the members are",
                camps(&|one| list(one.members.iter().map(name)))?,
            ))
        })?;
    let summary = format!(
        "the members disagree, on a second look too: {topic} {}",
        camps.join("; ")
    );
    let fix = "If it lasts, read the log of the odd one out, and check its link to the others.";
    Some(
        DISAGREE
            .finding(Weight::Warning, summary, fix)
            .source("the members' status"),
    )
}

fn skew(view: &View) -> Option<Finding> {
    let statuses: Vec<_> = view
        .members
        .iter()
        .filter_map(|member| Some((member.reference(), member.status()?)))
        .collect();
    let versions = unique(statuses.iter().map(|(_, status)| &status.version));
    let runs = |version: &&String| {
        let members = statuses
            .iter()
            .filter(|(_, status)| status.version == **version);
        format!("{version} on {}", list(members.map(|(label, _)| label)))
    };
    let is_minor = unique(statuses.iter().filter_map(|(_, status)| status.release())).len() > 1;
    let summary = format!(
        "the versions differ: {}",
        versions
            .iter()
            .take(7)
            .map(runs)
            .collect::<Vec<_>>()
            .join("; ")
    );
    let weight = if is_minor {
        Weight::Warning
    } else {
        Weight::Info
    };
    let finding = VERSION_SKEW.finding(
        weight,
        summary,
        "Bring all to one version, one member at a time.",
    );
    (versions.len() > 1).then(|| finding.source("the members' status"))
}

fn evenness(view: &View) -> Option<Finding> {
    // Every cluster that grows or shrinks passes through an even number.
    let is_changing = view
        .members
        .iter()
        .any(|member| member.is_unstarted() || member.listing.is_learner)
        || matches!(
            view.evidence.params.require,
            Require::SafeToAdd | Require::SafeToRemove | Require::Startable
        );
    let voters = view.voters().count();
    let fewer = voters
        .checked_sub(1)
        .filter(|fewer| fewer % 2 == 1 && view.roster == Roster::Live && view.serves())?;
    let summary = format!(
        "the cluster has {voters} voters, which survive no more failures than {fewer} would"
    );
    let finding = EVEN_VOTERS.finding(
        Weight::Warning,
        summary,
        format!("Go to {fewer} voters, or to {}.", voters + 1),
    );
    (!is_changing).then(|| finding.source("the member list"))
}
