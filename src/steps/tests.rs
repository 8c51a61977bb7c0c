//! What holds for all steps. `tests/integration/steps/` runs them.

use super::PROCEDURES;
use crate::model::Alarm;
use crate::rules;
use crate::rules::tests::fixture::Cluster;

#[test]
fn every_procedure_is_for_a_code_that_exists() {
    for (code, _) in PROCEDURES {
        assert!(rules::code(code).is_some(), "{code}");
    }
}

#[test]
fn a_command_that_cannot_be_printed_exactly_is_left_to_a_person() {
    let full = || {
        Cluster::three()
            .tls()
            .status("a b c", |status| status.alarms = vec![Alarm::NoSpace(0xa)])
    };
    let steps = |cluster: Cluster| cluster.check().cause.unwrap().steps;
    assert!(steps(full()).iter().all(|step| step.run.is_some()));

    let odd =
        full().with(|evidence| evidence.client.ca.as_mut().unwrap().path = "/etc/a\nb".into());
    assert!(
        steps(odd)
            .iter()
            .all(|step| step.run.is_none() && step.by_hand.is_some())
    );
}
