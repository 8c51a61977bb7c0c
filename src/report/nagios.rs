//! A result as a monitoring plugin gives it.

use super::outcome::Outcome;
use super::performance_data;
use crate::base::text::clip;

/// In characters. Nagios reads 8 KB of a line, and the performance data come last.
const MAX_TEXT: usize = 1_500;

/// The line and the exit status.
pub fn nagios(outcome: &Outcome) -> (String, u8) {
    let (status, name, text) = match outcome.rc {
        0 if outcome.warnings.is_empty() => (0, "OK", outcome.msg.clone()),
        0 => (1, "WARNING", outcome.warnings.join("; ")),
        1 => (2, "CRITICAL", failure(outcome)),
        _ => (3, "UNKNOWN", failure(outcome)),
    };
    // What follows a bar is taken for performance data.
    let text = clip(&text.replace('|', "\\u{7c}"), MAX_TEXT);
    let mut line = format!("ETCD {name} - {text}");
    let data = performance_data::of(outcome);
    if !data.is_empty() {
        line += &format!(" | {}", data.join(" "));
    }
    (line, status)
}

/// A fix that has a bar in it or is too long is left out, since a command that is altered does something else.
fn failure(outcome: &Outcome) -> String {
    match &outcome.cause {
        Some(cause) if cause.fix.contains('|') || outcome.msg.len() > MAX_TEXT => {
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
