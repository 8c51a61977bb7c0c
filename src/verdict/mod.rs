//! The only judge: whether the requirement holds, which finding is the cause, and whether a retry can help.

mod requirement;

use self::requirement::{bears_on, judge, state};
use crate::analysis::{State, View};
use crate::model::{ANY_WARNING, Params};
use crate::rules::finding::{Finding, Weight};
use crate::rules::{self, TOPICS};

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

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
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
        let findings: Vec<_> = topics
            .iter()
            .flat_map(|topic| (topic.findings)(view))
            .collect();
        let state = state(view, &findings);
        let rc = judge(view, state, &findings);
        let is_error = |finding: &Finding| match finding.weight {
            Weight::Fatal => true,
            Weight::Fault => {
                rc != Rc::Holds && bears_on(view, view.evidence.params.require, finding)
            }
            _ => false,
        };
        let findings = findings
            .into_iter()
            .map(|finding| (is_error(&finding), finding))
            .collect();
        let checks = checks(|topic| {
            if usable {
                (topic.skipped)(view)
            } else {
                Some(NOT_RUN.into())
            }
        });
        Self::settle(&view.evidence.params, rc, state, findings, checks)
    }

    /// For a run that ended before anything was probed.
    pub fn refused(finding: Finding) -> Self {
        let checks = checks(|_| Some(NOT_RUN.into()));
        Self {
            rc: Rc::CannotTell,
            state: State::Unknown,
            findings: vec![(Severity::Error, finding)],
            checks,
        }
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
        let is_ignored = |finding: &Finding| {
            finding.weight != Weight::Fatal && names(&params.ignore, finding.code.name)
        };
        if rc != Rc::Holds && !findings.iter().any(|(is_error, _)| *is_error) {
            findings.push((true, rules::cluster::unexplained()));
        }
        // A failure keeps a cause even if every reason for it is ignored.
        let has_cause = findings
            .iter()
            .any(|(is_error, finding)| *is_error && !is_ignored(finding));
        let severity = |(is_error, finding): &(bool, Finding)| {
            let is_forbidden =
                names(&params.fail_on, finding.code.name) || names(&params.fail_on, ANY_WARNING);
            match () {
                () if *is_error && !has_cause => Severity::Error,
                () if finding.weight == Weight::Info || is_ignored(finding) => Severity::Info,
                () if *is_error || is_forbidden => Severity::Error,
                () => Severity::Warning,
            }
        };
        let mut ranked: Vec<_> = findings
            .into_iter()
            .map(|pair| (severity(&pair), !pair.0, pair.1))
            .collect();
        if rc == Rc::Holds
            && ranked
                .iter()
                .any(|(severity, ..)| *severity == Severity::Error)
        {
            rc = Rc::Fails;
        }
        if rc == Rc::Holds {
            let unproven: Vec<_> = params
                .fail_on
                .iter()
                .filter_map(|code| unchecked(code, &checks))
                .collect();
            rc = if unproven.is_empty() {
                rc
            } else {
                Rc::CannotTell
            };
            ranked.extend(
                unproven
                    .into_iter()
                    .map(|finding| (Severity::Error, false, finding)),
            );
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
            findings: combine(
                ranked
                    .into_iter()
                    .map(|(severity, _, finding)| (severity, finding)),
            ),
            checks,
        }
    }

    pub fn cause(&self) -> Option<&Finding> {
        self.findings
            .first()
            .filter(|_| self.rc != Rc::Holds)
            .map(|(_, finding)| finding)
    }
}

pub const NOT_RUN: &str = "the input is not usable";

/// Each check's name, and the first reason that one of its topics gives for being skipped.
pub fn checks(
    skipped: impl Fn(&rules::Topic) -> Option<String>,
) -> Vec<(&'static str, Option<String>)> {
    let mut checks: Vec<(&str, Option<String>)> = Vec::new();
    for topic in TOPICS {
        match checks.iter_mut().find(|(name, _)| *name == topic.check) {
            Some((_, reason)) => *reason = reason.take().or_else(|| skipped(topic)),
            None => checks.push((topic.check, skipped(topic))),
        }
    }
    checks
}

/// A stand-in for a `fail_on` code that could not be looked for.
fn unchecked(code: &str, checks: &[(&str, Option<String>)]) -> Option<Finding> {
    let code = rules::code(code)?;
    let (check, reason) = checks
        .iter()
        .find(|(name, _)| *name == rules::check_of(code))?;
    let summary = format!(
        "{} is in fail_on and could not be checked: {}",
        code.name,
        reason.as_ref()?
    );
    let fix = format!(
        "Give the {check} check what it lacks, or take {} out of fail_on.",
        code.name
    );
    Some(
        code.finding(Weight::Fault, summary, fix)
            .retry_if(false)
            .source("fail_on"),
    )
}

/// One finding for each code and severity, in the order of their first appearance.
fn combine(findings: impl Iterator<Item = (Severity, Finding)>) -> Vec<(Severity, Finding)> {
    let mut groups: Vec<(Severity, Vec<Finding>)> = Vec::new();
    for (severity, finding) in findings {
        match groups
            .iter_mut()
            .find(|(own, group)| *own == severity && group[0].is(finding.code))
        {
            Some((_, group)) => group.push(finding),
            None => groups.push((severity, vec![finding])),
        }
    }
    groups
        .into_iter()
        .filter_map(|(severity, group)| Some((severity, Finding::combine(group)?)))
        .collect()
}
