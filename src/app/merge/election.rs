//! A majority that answers without a leader may be electing one. A live run waits for that, and a capture cannot.

use crate::analysis::{Quorum, View};
use crate::model::{Evidence, Require};
use crate::report::outcome::Outcome;
use crate::rules::cluster::NOT_LOST;
use crate::rules::{Code, Diagnosis, Finding, Voice, Weight, Words};
use crate::verdict::Verdict;

#[derive(Debug)]
struct Unwatched;

/// Withdraws a pass of `quorum_lost` that an election could have overturned, where no host has watched for one.
pub fn unless_one_may_end<'e>(
    outcome: Outcome,
    hosts: impl IntoIterator<Item = &'e Evidence>,
) -> Outcome {
    let may_elect = |evidence: &Evidence| {
        evidence.params.require == Require::QuorumLost
            && !View::new(evidence).election_time().is_zero()
    };
    if outcome.failed || !hosts.into_iter().any(may_elect) {
        return outcome;
    }
    let verdict = Verdict {
        state: outcome.state,
        quorum: Quorum::Unknown,
        ..Verdict::refused(Finding::new(Weight::Fault, Unwatched).source("the captures"))
    };
    let mut withdrawn = outcome.clone().judged(&verdict, Require::QuorumLost.name());
    withdrawn.findings.extend(outcome.findings);
    withdrawn.warnings = outcome.warnings;
    withdrawn.checks = outcome.checks;
    withdrawn.checks.insert(
        crate::rules::check_of(&NOT_LOST).into(),
        serde_json::json!({"status": "failed"}),
    );
    withdrawn
}

impl Diagnosis for Unwatched {
    fn code(&self) -> &'static Code {
        &NOT_LOST
    }

    fn words(&self, _: &Voice) -> Words {
        Words::new(
            "a majority answers without a leader, and no capture shows that it stayed so through an election",
            "Do not restore yet. Capture again with require=quorum_lost, which watches for long enough.",
        )
    }
}
