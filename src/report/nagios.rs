//! A result as a monitoring plugin gives it.

use super::outcome::Outcome;

/// The line and the exit status.
pub fn nagios(outcome: &Outcome) -> (String, u8) {
    let (status, name, text) = match outcome.rc {
        0 if outcome.warnings.is_empty() => (0, "OK", outcome.msg.clone()),
        0 => (1, "WARNING", outcome.warnings.join("; ")),
        1 => (2, "CRITICAL", failure(outcome)),
        _ => (3, "UNKNOWN", failure(outcome)),
    };
    // What follows a bar is taken for performance data.
    let mut line = format!("ETCD {name} - {}", text.replace('|', "\\u{7c}"));
    if let Some((voters, tolerance)) = outcome.cluster.voters.zip(outcome.cluster.fault_tolerance) {
        line += &format!(" | voters={voters} fault_tolerance={tolerance}");
    }
    (line, status)
}

/// A fix with a bar in it is left out, since a command that is altered does something else.
fn failure(outcome: &Outcome) -> String {
    match &outcome.cause {
        Some(cause) if cause.fix.contains('|') => {
            format!(
                "{}: {}. Run etcd_health without --nagios for the fix.",
                cause.code, cause.summary
            )
        }
        _ => outcome.msg.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Alarm, Failure, Stage};
    use crate::rules::tests::fixture::Cluster;

    #[test]
    fn there_are_four_statuses() {
        let clusters = [
            Cluster::three(),
            Cluster::of(2),
            Cluster::three().refuses("c"),
            Cluster::three().fails("a b c", Failure::Silent(Stage::Tcp)),
        ];
        assert_eq!(
            clusters.map(|cluster| nagios(&cluster.check()).1),
            [0, 1, 2, 3]
        );
    }

    #[test]
    fn a_command_is_whole_or_absent() {
        let full = || {
            Cluster::three()
                .tls()
                .arg("report", true)
                .status("a", |status| status.alarms = vec![Alarm::Corrupt(0xa)])
        };
        assert!(nagios(&full().check()).0.contains("alarm disarm"));

        let odd =
            full().with(|evidence| evidence.client.ca.as_mut().unwrap().path = "/etc/a|b".into());
        let (line, _) = nagios(&odd.check());
        assert!(
            !line.contains("--cacert") && line.matches('|').count() == 1,
            "{line}"
        );
    }
}
