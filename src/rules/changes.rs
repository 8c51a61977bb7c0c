//! Whether the quorum survives an addition, a removal, a restart, or just one more failure.

use super::finding::{Code, Finding, Retry, Tier, Weight};
use super::{Topic, membership};
use crate::analysis::{Forecast, Health, Member, Roster, View};
use crate::base::quorum::{Change, Voters};
use crate::base::text::{count, list};
use crate::model::Require;

pub const TOPIC: Topic = Topic {
    check: "quorum",
    codes: &[&AT_RISK, &ALREADY_MADE, &IS_LEADER],
    findings,
    skipped: super::never_skipped,
};

pub static AT_RISK: Code = Code {
    name: "quorum_at_risk",
    tier: Tier::Risk,
    retry: Retry::If("the return of a member that is down would make the change safe"),
    meaning: "The change would lose the quorum. As a warning: a voter is down, and one more would lose it.",
    detection: "The voters that would be up at the worst moment are counted against the majority of that moment. \
        A voter that is unknown, lagging or unstarted is not up, and neither is a newcomer. An addition \
                also needs as many voters connected as that version of etcd demands.",
    remedy: "Bring the other voters back or remove the dead ones first. Change one member at a time, and add learners.",
};

static ALREADY_MADE: Code = Code {
    name: "change_already_made",
    tier: Tier::Advice,
    retry: Retry::No,
    meaning: "Info that the member to add is in the cluster already, or that the member to remove is not.",
    detection: "`member` is looked up in the member list. The check passes, so that a playbook can run twice.",
    remedy: "Skip the change. `targets` is empty for a member that is not in the cluster.",
};

static IS_LEADER: Code = Code {
    name: "member_is_leader",
    tier: Tier::Advice,
    retry: Retry::No,
    meaning: "Info that the member to restart or remove is the leader, so requests may stall for an election.",
    detection: "The members' status names the leader.",
    remedy: "Hand the lead over first with `etcdctl move-leader`, or take that member last.",
};

fn findings(view: &View) -> Vec<Finding> {
    let Some(forecast) = view.forecast() else {
        return last_straw(view).into_iter().collect();
    };
    let mut findings: Vec<_> = misnamed(view, &forecast)
        .or_else(|| already_made(view, &forecast))
        .into_iter()
        .collect();
    if view.evidence.params.require == Require::SafeToRestart {
        let strangers = forecast
            .pending
            .iter()
            .filter(|target| target.member.is_none());
        findings.extend(strangers.map(|target| membership::not_added(view, target)));
    }
    if view.serves() && !forecast.pending.is_empty() {
        findings.extend(
            risk(view, &forecast)
                .into_iter()
                .chain(leader(view, &forecast)),
        );
    }
    findings
        .into_iter()
        .map(|finding| finding.for_request().source("the member list"))
        .collect()
}

fn last_straw(view: &View) -> Option<Finding> {
    let is_there =
        |member: &Member| member.probes().any(|probe| probe.spoke()) && !member.reports_no_leader();
    let is_gone =
        |member: &&Member| !is_there(member) && !member.is_unstarted() && !member.client.is_empty();
    let (voters, gone) = (
        view.count_voters(is_there),
        labels(view.voters().filter(is_gone)),
    );
    let is_expected = view.evidence.params.require == Require::Startable;
    if is_expected
        || view.roster != Roster::Live
        || !view.serves()
        || gone.is_empty()
        || voters.up != voters.majority()
    {
        return None;
    }
    let summary = format!(
        "without {}, only {}: one more failure loses the quorum",
        list(&gone),
        tally(voters, "are")
    );
    let fix = format!(
        "Bring {} back before you restart or change any other member.",
        list(&gone)
    );
    Some(
        AT_RISK
            .finding(Weight::Warning, summary, fix)
            .about(gone)
            .source("the member list")
            .retry_if(true),
    )
}

/// The playbook's next task may well find the member that was meant.
fn misnamed(view: &View, forecast: &Forecast) -> Option<Finding> {
    if forecast.is_safe_if_misnamed() {
        return None;
    }
    let is_staying = |member: &&Member| !forecast.pending.iter().any(|target| target.is(member));
    let needed = labels(
        view.voters()
            .filter(is_staying)
            .filter(|member| view.is_up(member)),
    );
    let words = list(forecast.doubtful.iter().map(|word| format!("'{word}'")));
    let mut summary =
        format!("no member is called {words}, so it is either removed already or a mistake");
    if needed.is_empty() {
        summary.push_str(", and the cluster has no quorum");
    } else {
        summary.push_str(&format!(
            ": if it means one of {}, the removal would lose the quorum",
            list(&needed)
        ));
    }
    let rows = list(
        view.members
            .iter()
            .map(|member| format!("{} ({:x})", member.label(), member.listing.id)),
    );
    let fix = format!("Name the member by its ID. The members are {rows}.");
    Some(
        AT_RISK
            .finding(Weight::Fault, summary, fix)
            .subjects(needed)
            .retry_if(false),
    )
}

fn already_made(view: &View, forecast: &Forecast) -> Option<Finding> {
    let who = list(forecast.settled.iter().map(|target| &target.label));
    let is = if forecast.settled.len() == 1 {
        "is"
    } else {
        "are"
    };
    let (summary, fix) = match view.evidence.params.require {
        _ if forecast.settled.is_empty() => return None,
        Require::SafeToAdd => (
            format!("{who} {is} in the cluster already"),
            "Do not add it again. To judge another addition, give the newcomer's peer URL in member.",
        ),
        _ => (
            format!(
                "{who} {is} not in the cluster, whose members are {}",
                list(labels(&view.members))
            ),
            "There is nothing to remove.",
        ),
    };
    Some(ALREADY_MADE.finding(Weight::Info, summary, fix))
}

fn risk(view: &View, forecast: &Forecast) -> Option<Finding> {
    let (then, missing) = (
        forecast.now.during(forecast.change),
        labels(forecast.missing.iter().copied()),
    );
    let who = list(forecast.pending.iter().map(|target| &target.label));
    let (act, moment) = match forecast.change {
        Change::Add(0) if missing.is_empty() => return None,
        Change::Add(_) => ("adding", "until the newcomer has started"),
        Change::Remove(_) => ("removing", "afterwards"),
        Change::Restart(_) => ("restarting", "meanwhile"),
    };
    let reasons: Vec<_> = forecast
        .missing
        .iter()
        .map(|member| absence(view, member))
        .collect();
    let because = if reasons.is_empty() {
        String::new()
    } else {
        format!("{}, so ", list(reasons))
    };
    let figures = format!(
        "{because}{moment} {}, and it takes {}",
        tally(then, "would be"),
        then.majority()
    );
    let finding = |weight, effect: &str, fix: String| {
        let finding = AT_RISK
            .finding(weight, format!("{act} {who} {effect}: {figures}"), fix)
            .about(missing.clone());
        Some(
            forecast
                .pending
                .iter()
                .map(|target| &target.label)
                .fold(finding, Finding::subject),
        )
    };
    let is_small = matches!(forecast.change, Change::Restart(_)) && forecast.now.all <= 2;
    match () {
        () if forecast.is_second_voter() => {
            let fix = format!(
                "If the newcomer fails to start, the cluster stays down. {}",
                as_learner(view)
            );
            finding(Weight::Warning, "stalls the cluster", fix)
        }
        () if is_small && view.evidence.params.allow_downtime && !forecast.is_safe() => finding(
            Weight::Warning,
            "stops the cluster",
            "With three voters, a restart needs no downtime.".into(),
        ),
        () if !forecast.is_safe() && then.all == 0 => {
            let summary = format!("removing {who} would leave the cluster without a voter");
            Some(AT_RISK.finding(
                Weight::Fault,
                summary,
                "Add another voter first, or just stop the cluster.",
            ))
        }
        () if !forecast.is_safe() => {
            let unseen = labels(
                forecast
                    .missing
                    .iter()
                    .copied()
                    .filter(|member| member.is_unseen()),
            );
            let mends = forecast.is_safe_with(missing.len() - unseen.len());
            let fix = match forecast.change {
                _ if mends => bring_back(forecast),
                _ if !unseen.is_empty() => {
                    format!("Give endpoints that lead from here to {}.", list(unseen))
                }
                Change::Restart(_) if is_small => {
                    "Go to three voters first, or set allow_downtime.".into()
                }
                _ => "Change one member at a time.".into(),
            };
            finding(Weight::Fault, "would lose the quorum", fix)
                .map(|finding| finding.retry_if(mends))
        }

        () if then.tolerance() > 0 => None,
        () if !missing.is_empty() => finding(
            Weight::Warning,
            "leaves no voter to spare",
            bring_back(forecast),
        ),
        () if matches!(forecast.change, Change::Add(_)) => {
            finding(Weight::Info, "leaves no voter to spare", as_learner(view))
        }
        () => None,
    }
}

/// Why a voter is not counted on.
pub(super) fn absence(view: &View, member: &Member) -> String {
    let why = match member.health() {
        _ if member.is_unstarted() => "has not started",
        _ if view.lag(member).is_some() => "lags behind",
        _ if member.serves() && !view.is_up(member) => "has broken away",
        _ if member.serves() => "cannot be reached on its peer port",
        Health::Up => "does not serve",
        Health::Down => "is down",
        Health::Unknown => "is not known to be up",
    };
    format!("{} {why}", member.label())
}

pub(super) fn bring_back(forecast: &Forecast) -> String {
    let who = list(labels(forecast.missing.iter().copied()));
    let back = match forecast
        .missing
        .iter()
        .all(|member| member.health() == Health::Unknown)
    {
        true => {
            format!("First bring {who} back, or mend the way from here; see the other findings.")
        }
        false => format!("Bring {who} back first."),
    };
    match forecast.missing[..] {
        [dead] if !dead.probes().any(|probe| probe.spoke()) => {
            format!(
                "{back} If it is gone for good: etcdctl member remove {:x}",
                dead.listing.id
            )
        }
        _ => back,
    }
}

fn as_learner(view: &View) -> String {
    let mut versions = view
        .members
        .iter()
        .filter_map(|member| member.status()?.release());
    match versions.any(|release| release < (3, 4)) {
        true => "Check the newcomer with require=startable first.".into(),
        false => "A learner is safer: use member add --learner, and member promote once it has caught up.".into(),
    }
}

fn leader(view: &View, forecast: &Forecast) -> Option<Finding> {
    let is_target = |member: &Member| forecast.pending.iter().any(|target| target.is(member));
    let leader = view.leader().filter(|leader| is_target(leader))?;
    let heir = view
        .voters()
        .find(|member| !is_target(member) && view.is_up(member))?;
    let fix = format!(
        "To spare clients an election, hand over to {} first: {} move-leader {:x}",
        heir.label(),
        view.etcdctl_at(&leader.replies().next()?.url),
        heir.listing.id
    );
    Some(
        IS_LEADER
            .finding(
                Weight::Info,
                format!("{} is the leader", leader.label()),
                fix,
            )
            .about([leader.label()]),
    )
}

fn labels<'v, 'a: 'v>(members: impl IntoIterator<Item = &'v Member<'a>>) -> Vec<String> {
    members.into_iter().map(Member::label).collect()
}

fn tally(voters: Voters, verb: &str) -> String {
    format!("{} of {} {verb} up", voters.up, count(voters.all, "voter"))
}
