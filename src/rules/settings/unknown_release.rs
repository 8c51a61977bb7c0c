//! Settings that some releases refuse, beside a program that did not say which release it is.

use super::mistake::{Clauses, Edit, Mistake};
use super::{CONFIG_UNVERIFIED, Subject, judge};
use crate::formats::settings::flags::NEWEST;
use crate::formats::settings::releases::Release;
use crate::model::VersionGap;
use crate::rules::{Code, Finding, Weight};

const OLDEST: u32 = 4;
/// A patch release later than any, and the first.
const PATCHES: [u32; 2] = [999, 0];

#[derive(Debug)]
struct Undecided {
    gap: VersionGap,
    refuser: u32,
}

/// `known` is what was found without the program's word.
pub fn finding(subject: &Subject, known: &[Finding]) -> Option<Finding> {
    let evidence = subject.view.evidence;
    let gap = evidence.instance.version_gap?;
    // Asking again would not help, so the running member's version has to do.
    let has_stand_in = gap == VersionGap::NoAnswer && subject.release.is_some();
    let is_fault = |finding: &Finding| finding.weight == Weight::Fault;
    if !evidence.params.require.is_about_next_start() || has_stand_in || known.iter().any(is_fault)
    {
        return None;
    }
    let mut releases = (OLDEST..=NEWEST).flat_map(|minor| {
        PATCHES.map(|patch| Release {
            minor,
            patch: Some(patch),
        })
    });
    let (refuser, refusal) = releases.find_map(|release| {
        let supposed = Subject {
            release: Some(release),
            minor: Some(release.minor),
            ..*subject
        };
        Some((release.minor, judge(&supposed).into_iter().find(is_fault)?))
    })?;
    let finding = Edit::new(&refusal.source, Undecided { gap, refuser }).finding(Weight::Fatal);
    Some(finding.about([subject.view.local_reference()]))
}

impl Mistake for Undecided {
    fn code(&self) -> &'static Code {
        &CONFIG_UNVERIFIED
    }

    fn clauses(&self) -> Clauses {
        let (why, fix) = match self.gap {
            VersionGap::Late => (
                "did not answer in time",
                "check the setting by hand, or ask again with a longer timeout",
            ),
            VersionGap::NoAnswer => (
                "gave no version",
                "check the setting by hand, or ask again as a user who can run etcd --version",
            ),
        };
        Clauses::new(
            format!(
                "whether etcd will start is not known: etcd --version {why}, and a release of 3.{} would refuse a setting",
                self.refuser
            ),
            fix,
        )
    }
}
