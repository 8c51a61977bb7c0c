//! What each requirement demands, and which faults can explain its failure.

use super::Rc;
use crate::analysis::{Health, Member, Quorum, Roster, State, View};
use crate::model::{Require, Trace};
use crate::rules::finding::{Finding, Tier, Weight};
use crate::rules::reach::UNSEEN;

pub fn state(view: &View, findings: &[Finding]) -> State {
    let fails = |finding: &Finding| {
        // What would hinder a start that is only asked about does no harm now.
        let is_foreseen = view.evidence.params.require.is_about_next_start()
            && view.local_serves()
            && bears_on(view, Require::Startable, finding)
            || view.is_joining() && finding.hinders_start;
        finding.weight == Weight::Fault
            && !finding.answers_request
            && !is_foreseen
            && bears_on(view, Require::Healthy, finding)
    };
    let is_catching_up =
        |member: &Member| view.lag(member).is_some() && !member.reports_no_leader();
    let is_fine =
        |member: &Member| member.serves() || member.is_unstarted() || is_catching_up(member);
    let all_serve = match view.roster {
        Roster::Live => view.members.iter().all(is_fine),
        _ => view.hiding_proxy().is_none(),
    };
    match () {
        () if view.serves() && all_serve && !findings.iter().any(fails) => State::Healthy,
        () if view.serves() => State::Degraded,
        () if view.is_unavailable() => State::Unavailable,
        () if view.is_absent() => State::Absent,
        () => State::Unknown,
    }
}

pub fn judge(view: &View, state: State, findings: &[Finding]) -> Rc {
    let require = view.evidence.params.require;
    let targets = view.targets().unwrap_or_default();
    let is_listed =
        view.roster == Roster::Live && targets.iter().all(|target| target.member.is_some());
    let obstacles = || {
        findings
            .iter()
            .filter(|finding| finding.weight == Weight::Fault && bears_on(view, require, finding))
    };
    let holds = match require {
        Require::Healthy => state == State::Healthy,
        Require::Quorum => view.serves(),
        Require::Member => {
            is_listed
                && targets
                    .iter()
                    .all(|target| target.member.is_some_and(Member::serves))
        }
        Require::Listed => is_listed,
        Require::Known => state != State::Unknown,
        Require::Absent => state == State::Absent,
        Require::QuorumLost => view.quorum() == Quorum::Lost,
        Require::Startable => obstacles().next().is_none(),
        Require::SafeToRestart | Require::SafeToRemove | Require::SafeToAdd => {
            let is_possible = view
                .forecast()
                .is_some_and(|forecast| view.serves() || forecast.pending.is_empty());
            is_possible && obstacles().next().is_none()
        }
    };
    // What stops the local member shows that it does not serve, though nothing answered.
    let is_local_proof =
        |finding: &Finding| finding.weight == Weight::Fault && finding.code.tier == Tier::Start;
    let is_shown = match require {
        Require::Known => false,
        Require::Startable => true,
        Require::Healthy
            if obstacles().next().is_some() && obstacles().all(|finding| finding.is(&UNSEEN)) =>
        {
            false
        }
        Require::Absent => {
            let evidence = view.evidence;
            let has_proof =
                evidence.has_data() == Some(true) || evidence.traces.iter().any(Trace::is_proof);
            state != State::Unknown || view.local_runs() || has_proof
        }
        Require::Listed => view.roster == Roster::Live || state == State::Absent,
        Require::QuorumLost => view.serves() || state == State::Absent,
        _ if require.has_targets() && view.serves() && view.roster != Roster::Live => false,
        _ if require.is_change() && view.serves() => view.forecast().is_some_and(|forecast| {
            if forecast.is_safe() && !forecast.is_safe_if_misnamed() {
                return false;
            }
            let unknown = forecast
                .missing
                .iter()
                .filter(|member| member.health() == Health::Unknown || view.is_up(member));
            forecast.is_safe()
                || forecast.is_second_voter()
                || !forecast.is_safe_with(unknown.count())
        }),
        _ => state != State::Unknown || findings.iter().any(is_local_proof),
    };
    match () {
        () if findings
            .iter()
            .any(|finding| finding.weight == Weight::Fatal) =>
        {
            Rc::CannotTell
        }
        () if holds => Rc::Holds,
        () if is_shown => Rc::Fails,
        () => Rc::CannotTell,
    }
}

/// Whether a fault can explain why this requirement fails. It must be about the same subject.
pub fn bears_on(view: &View, require: Require, finding: &Finding) -> bool {
    let is_about = |label: &String| finding.members.contains(label);
    let is_outsider = view.roster == Roster::Live && view.local().is_none() || !view.is_related;
    let is_only_local = !finding.members.is_empty()
        && finding
            .members
            .iter()
            .all(|label| *label == view.local_label());
    let is_asked = view
        .evidence
        .probes
        .iter()
        .any(|probe| probe.is_endpoint() && probe.connected() && view.evidence.is_bound(probe));
    match require {
        _ if finding.code.tier == Tier::Alarm => require == Require::Healthy,
        Require::Startable => {
            finding.hinders_start
                || is_about(&view.local_label()) && finding.code.tier <= Tier::PeerTraffic
        }
        _ if require.is_change()
            && view
                .forecast()
                .is_some_and(|forecast| view.serves() || forecast.pending.is_empty()) =>
        {
            bears_on_change(view, require, finding)
        }
        Require::Member | Require::Listed if view.serves() && view.roster == Roster::Live => {
            let targets = view.targets().unwrap_or_default();
            let fails = |member: &Member| require == Require::Member && !member.serves();
            let mut failing = targets
                .iter()
                .filter(|target| target.member.is_none_or(fails));
            (require == Require::Member || finding.answers_request)
                && failing.any(|target| is_about(&target.label))
                || finding.members.is_empty()
        }
        _ => !(is_outsider && is_only_local) || is_asked || finding.answers_request,
    }
}

/// In a cluster that can make the change, a fault matters only if the change depends on what it breaks.
fn bears_on_change(view: &View, require: Require, finding: &Finding) -> bool {
    let Some(forecast) = view
        .forecast()
        .filter(|forecast| !forecast.pending.is_empty())
    else {
        return finding.answers_request;
    };
    let is_missed =
        |member: &&Member| !forecast.is_safe() && finding.members.contains(&member.label());
    let hinders_local = view.changes_local() && bears_on(view, Require::Startable, finding);
    let is_needed = match require {
        Require::SafeToRestart => true,
        // A newcomer is often set up after it is added. Only a second voter must be sure to start.
        Require::SafeToAdd => finding.code.tier > Tier::Start || forecast.is_second_voter(),
        _ => false,
    };
    finding.answers_request || forecast.missing.iter().any(is_missed) || hinders_local && is_needed
}
