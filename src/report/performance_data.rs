//! The figures of `--nagios`, as the Monitoring Plugins guidelines have them: `'label'=value[unit];warn;crit;min;max`.

use super::members::distinct_names;
use super::outcome::{Outcome, Row};
use crate::analysis::{Health, NEAR_FROM_PERCENT};
use crate::base::text::SECONDS_PER_DAY;
use crate::model::Require;

/// With `MAX_NAME`, this keeps all of it under 3 KB.
const MAX_MEMBERS: usize = 12;
const MAX_NAME: usize = 48;

/// What is unknown is left out. The members come last, since an agent may cut the line.
pub fn of(outcome: &Outcome) -> Vec<String> {
    let mut data = Vec::new();
    if let Some(voters) = outcome.cluster.voters {
        data.push(format!("voters={voters}"));
    }
    if let Some(tolerance) = outcome.cluster.fault_tolerance {
        data.push(format!("fault_tolerance={tolerance}"));
    }
    data.extend(members_up(&outcome.members));
    data.extend(certificate_days(outcome));
    if let Some(offset) = outcome.local.clock_offset {
        let limit = outcome.monitored.max_clock_offset;
        data.push(format!("clock_offset={offset}s;-{limit}:{limit}"));
    }
    data.extend(snapshot_age(outcome));

    let rows = &outcome.members[..outcome.members.len().min(MAX_MEMBERS)];
    for (row, name) in rows.iter().zip(distinct_names(rows, label)) {
        // `max_latency` is no threshold for it: that leaves out the way there and the handshake.
        if let Some(seconds) = row.latency_seconds() {
            data.push(format!("'latency_{name}'={seconds}s;;;0"));
        }
        data.extend(database(row, &name));
    }
    data
}

fn members_up(rows: &[Row]) -> Option<String> {
    if rows.iter().all(|row| row.health == Health::Unknown) {
        return None;
    }
    let up = rows.iter().filter(|row| row.health == Health::Up).count();
    Some(format!("members_up={up};;;0;{}", rows.len()))
}

fn certificate_days(outcome: &Outcome) -> Option<String> {
    let monitored = &outcome.monitored;
    let first_end = monitored.certificates.iter().map(|one| one.end).min()?;
    let days = first_end
        .saturating_sub(monitored.seen_at?)
        .div_euclid(SECONDS_PER_DAY);
    Some(format!(
        "certificate_days={days};{}:;0:",
        monitored.cert_warn_days
    ))
}

fn snapshot_age(outcome: &Outcome) -> Option<String> {
    let age = outcome.snapshot.as_ref()?.age_seconds?;
    let limit = outcome.monitored.max_snapshot_age;
    let limit = limit.map(|limit| limit.to_string()).unwrap_or_default();
    if outcome.monitored.require == Some(Require::Restorable) {
        return Some(format!("snapshot_age={age}s;;{limit};0"));
    }
    Some(format!("snapshot_age={age}s;{limit};;0"))
}

fn database(row: &Row, name: &str) -> Option<String> {
    let size = row.db_size_bytes?;
    let Some(quota) = row.quota_bytes else {
        return Some(format!("'db_{name}'={size}B;;;0"));
    };
    let near = u128::from(quota) * NEAR_FROM_PERCENT / 100;
    Some(format!("'db_{name}'={size}B;{near};{quota};0;{quota}"))
}

/// A label cannot hold `=`, few readers know its escape for a quote, and graphers make file names of it.
fn label(name: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '.');
    let plain = name.chars().map(|c| if is_plain(c) { c } else { '_' });
    plain.take(MAX_NAME).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::base::text::unique;
    use crate::model::{Failure, Stage};
    use crate::report::nagios::nagios;
    use crate::report::scans::Snapshot;
    use crate::rules::tests::fixture::Cluster;

    fn check(cluster: Cluster) -> Outcome {
        cluster
            .with(|evidence| evidence.params.uncut = true)
            .check()
    }

    #[test]
    fn figures_come_with_their_units_and_limits() {
        let cluster = Cluster::three().tls().on("a").refuses("c");
        let mut outcome = check(
            cluster
                .certificate("b", |request| request.ends = 40 * SECONDS_PER_DAY)
                .time_server(0.25),
        );
        outcome.snapshot = Some(Snapshot {
            age_seconds: Some(90),
            ..Snapshot::default()
        });
        outcome.monitored.max_snapshot_age = Some(3600.0);
        let row = &mut outcome.members[0];
        (row.latency_ms, row.db_size_bytes, row.quota_bytes) = (Some(1.2), Some(70), Some(1000));
        let data = of(&outcome);
        assert_eq!(
            data[..8],
            [
                "voters=3",
                "fault_tolerance=0",
                "members_up=2;;;0;3",
                "certificate_days=40;30:;0:",
                "clock_offset=0.25s;-1:1",
                "snapshot_age=90s;3600;;0",
                "'latency_a'=0.0012s;;;0",
                "'db_a'=70B;800;1000;0;1000",
            ]
        );
        assert_eq!(data.len(), 10, "{data:?}");
    }

    #[test]
    fn silence_has_no_figures() {
        let silent = Cluster::three().fails("a b c", Failure::Silent(Stage::Tcp));
        assert!(!nagios(&check(silent)).0.contains('|'));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn any_names_give_a_short_line_of_distinct_labels(
            names in prop::collection::vec("(?s)(|a|x{90}|.{3})['=| ;#2]{0,2}", 1..20)
        ) {
            let row = |name: &String| Row {
                name: name.clone(),
                latency_ms: Some(4999.9),
                db_size_bytes: Some(u64::MAX),
                quota_bytes: Some(u64::MAX),
                ..Row::default()
            };
            let members = names.iter().map(row).collect();
            let (line, _) = nagios(&Outcome { members, msg: "long ".repeat(2000), ..Outcome::default() });
            prop_assert!(line.len() < 4600 && line.matches('|').count() == 1);
            let mut labels = Vec::new();
            for item in line.split_once(" | ").unwrap().1.split(' ') {
                let (label, figures) = item.split_once('=').unwrap();
                prop_assert_eq!(label.matches('\'').count(), 2);
                prop_assert!(figures.chars().all(|c| "0123456789.;sB".contains(c)));
                labels.push(label);
            }
            prop_assert_eq!(unique(labels).len(), 2 * names.len().min(MAX_MEMBERS));
        }
    }
}
