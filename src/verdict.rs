//! The only judge: whether the requirement holds, which finding is the cause, and whether a retry can help.

use crate::finding::{Finding, Tier, Weight};
use crate::params::{ANY_WARNING, Params, Require};
use crate::rules::{self, TOPICS};
use crate::view::{Health, Member, Quorum, Roster, State, View};

pub struct Verdict {
    pub rc: Rc,
    pub state: State,
    /// Deepest first within each severity. If the check fails, the first is the cause.
    pub findings: Vec<(Severity, Finding)>,
    /// Each check's name, and why it was skipped if it was.
    pub checks: Vec<(&'static str, Option<String>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Rc {
    Holds = 0,
    Fails = 1,
    CannotTell = 2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Info,
}

impl Verdict {
    pub fn of(view: &View) -> Self {
        let usable = view.evidence.input_is_usable();
        let topics = if usable { TOPICS } else { &TOPICS[..1] };
        let findings: Vec<_> = topics.iter().flat_map(|topic| (topic.findings)(view)).collect();
        let state = state(view, &findings);
        let rc = judge(view, state, &findings);
        let is_error = |finding: &Finding| match finding.weight {
            Weight::Fatal => true,
            Weight::Fault => rc != Rc::Holds && bears_on(view, view.evidence.params.require, finding),
            _ => false,
        };
        let findings = findings.into_iter().map(|finding| (is_error(&finding), finding)).collect();
        let checks = checks(|topic| if usable { (topic.skipped)(view) } else { Some(NOT_RUN.into()) });
        Self::settle(&view.evidence.params, rc, state, findings, checks)
    }

    /// For a run that ended before anything was probed.
    pub fn refused(finding: Finding) -> Self {
        let checks = checks(|_| Some(NOT_RUN.into()));
        Self { rc: Rc::CannotTell, state: State::Unknown, findings: vec![(Severity::Error, finding)], checks }
    }

    /// Applies `ignore` and `fail_on` to findings, each marked with whether it is a reason for `rc`.
    pub fn settle(
        params: &Params,
        mut rc: Rc,
        state: State,
        mut findings: Vec<(bool, Finding)>,
        checks: Vec<(&'static str, Option<String>)>,
    ) -> Self {
        let names = |codes: &[String], name: &str| codes.iter().any(|code| code == name);
        let is_ignored =
            |finding: &Finding| finding.weight != Weight::Fatal && names(&params.ignore, finding.code.name);
        if rc != Rc::Holds && !findings.iter().any(|(is_error, _)| *is_error) {
            findings.push((true, rules::cluster::unexplained()));
        }
        // A failure keeps a cause even if every reason for it is ignored.
        let has_cause = findings.iter().any(|(is_error, finding)| *is_error && !is_ignored(finding));
        let severity = |(is_error, finding): &(bool, Finding)| {
            let is_forbidden = names(&params.fail_on, finding.code.name) || names(&params.fail_on, ANY_WARNING);
            match () {
                () if *is_error && !has_cause => Severity::Error,
                () if finding.weight == Weight::Info || is_ignored(finding) => Severity::Info,
                () if *is_error || is_forbidden => Severity::Error,
                () => Severity::Warning,
            }
        };
        let mut ranked: Vec<_> = findings.into_iter().map(|pair| (severity(&pair), !pair.0, pair.1)).collect();
        if rc == Rc::Holds && ranked.iter().any(|(severity, ..)| *severity == Severity::Error) {
            rc = Rc::Fails;
        }
        if rc == Rc::Holds {
            let unproven: Vec<_> = params.fail_on.iter().filter_map(|code| unchecked(code, &checks)).collect();
            rc = if unproven.is_empty() { rc } else { Rc::CannotTell };
            ranked.extend(unproven.into_iter().map(|finding| (Severity::Error, false, finding)));
        }
        ranked.sort_by_key(|(severity, is_incidental, finding)| {
            (
                *severity,
                *is_incidental && *severity == Severity::Error,
                finding.weight != Weight::Fatal,
                rules::depth(finding.code),
            )
        });
        Self {
            rc,
            state,
            findings: combine(ranked.into_iter().map(|(severity, _, finding)| (severity, finding))),
            checks,
        }
    }

    pub fn cause(&self) -> Option<&Finding> {
        self.findings.first().filter(|_| self.rc != Rc::Holds).map(|(_, finding)| finding)
    }
}

const NOT_RUN: &str = "the input is not usable";

/// Each check's name, and the first reason that one of its topics gives for being skipped.
pub fn checks(skipped: impl Fn(&rules::Topic) -> Option<String>) -> Vec<(&'static str, Option<String>)> {
    let mut checks: Vec<(&str, Option<String>)> = Vec::new();
    for topic in TOPICS {
        match checks.iter_mut().find(|(name, _)| *name == topic.check) {
            Some((_, reason)) => *reason = reason.take().or_else(|| skipped(topic)),
            None => checks.push((topic.check, skipped(topic))),
        }
    }
    checks
}

fn state(view: &View, findings: &[Finding]) -> State {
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
    let is_catching_up = |member: &Member| view.lag(member).is_some() && !member.reports_no_leader();
    let all_serve = view.roster != Roster::Live
        || view.members.iter().all(|member| member.serves() || member.is_unstarted() || is_catching_up(member));
    match () {
        () if view.serves() && all_serve && !findings.iter().any(fails) => State::Healthy,
        () if view.serves() => State::Degraded,
        () if view.is_unavailable() => State::Unavailable,
        () if view.is_absent() => State::Absent,
        () => State::Unknown,
    }
}

fn judge(view: &View, state: State, findings: &[Finding]) -> Rc {
    let require = view.evidence.params.require;
    let targets = view.targets().unwrap_or_default();
    let is_listed = view.roster == Roster::Live && targets.iter().all(|target| target.member.is_some());
    let obstacles =
        || findings.iter().filter(|finding| finding.weight == Weight::Fault && bears_on(view, require, finding));
    let holds = match require {
        Require::Healthy => state == State::Healthy,
        Require::Quorum => view.serves(),
        Require::Member => is_listed && targets.iter().all(|target| target.member.is_some_and(Member::serves)),
        Require::Listed => is_listed,
        Require::Known => state != State::Unknown,
        Require::Absent => state == State::Absent,
        Require::QuorumLost => view.quorum() == Quorum::Lost,
        Require::Startable => obstacles().next().is_none(),
        Require::SafeToRestart | Require::SafeToRemove | Require::SafeToAdd => {
            let is_possible = view.forecast().is_some_and(|forecast| view.serves() || forecast.pending.is_empty());
            is_possible && obstacles().next().is_none()
        }
    };
    // What stops the local member shows that it does not serve, though nothing answered.
    let is_local_proof = |finding: &Finding| finding.weight == Weight::Fault && finding.code.tier == Tier::Start;
    let is_shown = match require {
        Require::Known => false,
        Require::Startable => true,
        Require::Absent => state != State::Unknown || view.local_runs() || view.evidence.data.has_wal == Ok(true),
        Require::Listed => view.roster == Roster::Live || state == State::Absent,
        Require::QuorumLost => view.serves() || state == State::Absent,
        _ if require.has_targets() && view.serves() && view.roster != Roster::Live => false,
        _ if require.is_change() && view.serves() => view.forecast().is_some_and(|forecast| {
            let unknown =
                forecast.missing.iter().filter(|member| member.health() == Health::Unknown || view.is_up(member));
            forecast.is_safe() || forecast.is_second_voter() || !forecast.is_safe_with(unknown.count())
        }),
        _ => state != State::Unknown || findings.iter().any(is_local_proof),
    };
    match () {
        () if findings.iter().any(|finding| finding.weight == Weight::Fatal) => Rc::CannotTell,
        () if holds => Rc::Holds,
        () if is_shown => Rc::Fails,
        () => Rc::CannotTell,
    }
}

/// Whether a fault can explain why this requirement fails. It must be about the same subject.
fn bears_on(view: &View, require: Require, finding: &Finding) -> bool {
    let is_about = |label: &String| finding.members.contains(label);
    let is_outsider = view.roster == Roster::Live && view.local().is_none() || !view.is_related;
    let is_only_local = !finding.members.is_empty() && finding.members.iter().all(|label| *label == view.local_label());
    let is_asked = view
        .evidence
        .probes
        .iter()
        .any(|probe| probe.is_endpoint() && probe.connected() && view.evidence.is_bound(probe));
    match require {
        _ if finding.code.tier == Tier::Alarm => require == Require::Healthy,
        Require::Startable => {
            finding.hinders_start || is_about(&view.local_label()) && finding.code.tier <= Tier::PeerTraffic
        }
        _ if require.is_change()
            && view.forecast().is_some_and(|forecast| view.serves() || forecast.pending.is_empty()) =>
        {
            bears_on_change(view, require, finding)
        }
        Require::Member | Require::Listed if view.serves() && view.roster == Roster::Live => {
            let targets = view.targets().unwrap_or_default();
            let fails = |member: &Member| require == Require::Member && !member.serves();
            let mut failing = targets.iter().filter(|target| target.member.is_none_or(fails));
            (require == Require::Member || finding.answers_request) && failing.any(|target| is_about(&target.label))
                || finding.members.is_empty()
        }
        _ => !(is_outsider && is_only_local) || is_asked || finding.answers_request,
    }
}

/// In a cluster that can make the change, a fault matters only if the change depends on what it breaks.
fn bears_on_change(view: &View, require: Require, finding: &Finding) -> bool {
    let Some(forecast) = view.forecast().filter(|forecast| !forecast.pending.is_empty()) else {
        return finding.answers_request;
    };
    let is_missed = |member: &&Member| !forecast.is_safe() && finding.members.contains(&member.label());
    let hinders_local = view.changes_local() && bears_on(view, Require::Startable, finding);
    let is_needed = match require {
        Require::SafeToRestart => true,
        // A newcomer is often set up after it is added. Only a second voter must be sure to start.
        Require::SafeToAdd => finding.code.tier > Tier::Start || forecast.is_second_voter(),
        _ => false,
    };
    finding.answers_request || forecast.missing.iter().any(is_missed) || hinders_local && is_needed
}

/// A stand-in for a `fail_on` code that could not be looked for.
fn unchecked(code: &str, checks: &[(&str, Option<String>)]) -> Option<Finding> {
    let code = rules::code(code)?;
    let (check, reason) = checks.iter().find(|(name, _)| *name == rules::check_of(code))?;
    let summary = format!("{} is in fail_on and could not be checked: {}", code.name, reason.as_ref()?);
    let fix = format!("Give the {check} check what it lacks, or take {} out of fail_on.", code.name);
    Some(code.finding(Weight::Fault, summary, fix).retry_if(false).source("fail_on"))
}

/// One finding for each code and severity, in the order of their first appearance.
fn combine(findings: impl Iterator<Item = (Severity, Finding)>) -> Vec<(Severity, Finding)> {
    let mut groups: Vec<(Severity, Vec<Finding>)> = Vec::new();
    for (severity, finding) in findings {
        match groups.iter_mut().find(|(own, group)| *own == severity && group[0].is(finding.code)) {
            Some((_, group)) => group.push(finding),
            None => groups.push((severity, vec![finding])),
        }
    }
    groups.into_iter().filter_map(|(severity, group)| Some((severity, Finding::combine(group)?))).collect()
}
