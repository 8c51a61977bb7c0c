//! A result for people, and for a monitoring system. Its text has been made printable already.

use super::outcome::{Entry, Outcome, Row, word};
use crate::base::text::{clip, size, unique};
use crate::rules;
use crate::verdict::{NOT_ASKED, NOT_RUN, Severity};

const WIDTH: usize = 110;
/// Room for any URL. A merged result may hold text of any length, and padding to more than 65,535 panics.
const WIDEST_CELL: usize = 300;

#[derive(Clone, Copy)]
enum Colour {
    Bold = 1,
    Faint = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
}

pub fn render(outcome: &Outcome, coloured: bool) -> String {
    let paint = |colour: Colour, text: &str| {
        if coloured {
            format!("\x1b[{}m{text}\x1b[0m", colour as u8)
        } else {
            text.into()
        }
    };
    let was_run = |(_, check): &(&String, &serde_json::Value)| {
        [NOT_RUN, NOT_ASKED]
            .iter()
            .all(|reason| check["reason"] != *reason)
    };
    let checks = outcome.checks.iter().filter(was_run).map(|(name, check)| {
        let status = check["status"].as_str().unwrap_or_default();
        let is_own = |entry: &&Entry| {
            rules::code(&entry.code).is_some_and(|code| rules::check_of(code) == name)
        };
        let own = outcome
            .findings
            .iter()
            .filter(is_own)
            .filter(|entry| entry.severity != Severity::Info);
        let codes = unique(own.map(|entry| entry.code.as_str())).join(", ");
        let colour = match status {
            "passed" => Colour::Green,
            "warned" => Colour::Yellow,
            "failed" => Colour::Red,
            _ => Colour::Faint,
        };
        let line = format!(
            "{}  {name:<13} {}",
            paint(colour, &format!("{status:<7}")),
            check["reason"].as_str().unwrap_or(&codes)
        );
        format!("{}\n", line.trim_end())
    });
    // Commands are not wrapped, so that they can be pasted.
    let finding = |head: &str, colour, entry: &Entry| {
        let head = paint(colour, &format!("{head:<8}"));
        format!(
            "{head} {}: {}\n{:<8} {}\n",
            paint(Colour::Bold, &entry.code),
            entry.summary,
            "fix",
            entry.fix
        )
    };
    let others = outcome
        .findings
        .iter()
        .skip(usize::from(outcome.failed))
        .rev()
        .map(|entry| match entry.severity {
            Severity::Error => finding("also", Colour::Red, entry),
            Severity::Warning => finding("warning", Colour::Yellow, entry),
            Severity::Info => finding("note", Colour::Faint, entry),
        });
    let end = match (&outcome.cause, outcome.retry.after) {
        (None, _) => format!("{}\n", paint(Colour::Green, &outcome.msg)),
        (Some(cause), after) => {
            let advice = after.map_or("no".into(), |after| format!("yes, in {after} s"));
            let state = format!(
                "{:<8} {}, quorum {}\n",
                "state",
                word(outcome.state),
                word(outcome.quorum)
            );
            format!(
                "{state}{}{:<8} {advice}: {}\n",
                finding("cause", Colour::Red, cause),
                "retry",
                outcome.retry.reason
            )
        }
    };
    let blocks = [
        checks.collect(),
        table(&outcome.members),
        super::inventory::render(&outcome.certificates),
        outcome.keyspace_text(),
        outcome.members.iter().filter_map(figures).collect(),
        others.collect(),
        end,
    ];
    blocks
        .into_iter()
        .filter(|block| !block.is_empty())
        .collect::<Vec<_>>()
        .join("\n")
}

/// With `details`, a member's known timings and counters, one a line.
fn figures(row: &Row) -> Option<String> {
    let figures = serde_json::to_value(row.details.as_ref()?).ok()?;
    let mut text = format!("{}\n", row.label());
    for (name, value) in figures.as_object()? {
        if !value.is_null() {
            text += &format!("  {name:<19} {value}\n");
        }
    }
    Some(text)
}

fn table(members: &[Row]) -> String {
    let cells = |row: &Row| {
        let role = if row.is_leader {
            "leader"
        } else if row.is_learner {
            "learner"
        } else {
            "voter"
        };
        let cells = [
            Some(row.name.clone()).filter(|name| !name.is_empty()),
            row.id.clone(),
            Some(role.into()),
            Some(word(row.health)),
            row.version.clone(),
            row.db_size_bytes.map(size),
            row.latency_ms.map(|latency| format!("{latency:.1} ms")),
            row.peer_urls.first().cloned(),
        ];
        cells.map(|cell| clip(cell.as_deref().unwrap_or("-"), WIDEST_CELL))
    };
    let head = [
        "MEMBER", "ID", "ROLE", "HEALTH", "VERSION", "DATABASE", "LATENCY", "PEER URL",
    ]
    .map(String::from);
    let rows: Vec<_> = members
        .first()
        .map(|_| head)
        .into_iter()
        .chain(members.iter().map(cells))
        .collect();
    let widths: Vec<_> = (0..8)
        .map(|column| {
            rows.iter()
                .map(|row| row[column].chars().count())
                .max()
                .unwrap_or(0)
        })
        .collect();
    let line = |row: &[String; 8]| {
        let padded: String = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell:<width$}  "))
            .collect();
        format!("{}\n", padded.trim_end())
    };
    rows.iter().map(line).collect()
}

/// The line and the exit status of a monitoring plugin.
pub fn nagios(outcome: &Outcome) -> (String, u8) {
    let (status, name, text) = match outcome.rc {
        0 if outcome.warnings.is_empty() => (0, "OK", outcome.msg.clone()),
        0 => (1, "WARNING", outcome.warnings.join("; ")),
        1 => (2, "CRITICAL", outcome.msg.clone()),
        _ => (3, "UNKNOWN", outcome.msg.clone()),
    };
    let cluster = &outcome.cluster;
    let figures = cluster.voters.zip(cluster.fault_tolerance);
    let figures = figures
        .map(|(voters, tolerance)| format!(" | voters={voters} fault_tolerance={tolerance}"));
    // What follows a bar is taken for performance data.
    (
        format!(
            "ETCD {name} - {}{}",
            text.replace('|', "/"),
            figures.unwrap_or_default()
        ),
        status,
    )
}

/// A heading with wrapped text beside it.
pub fn paragraph(head: &str, indent: usize, text: &str) -> String {
    let mut lines = vec![format!("{head:<0$}", indent - 1)];
    for word in text.split(' ') {
        match lines.last_mut() {
            Some(line) if line.len() < indent || line.len() + word.len() < WIDTH => {
                line.extend([" ", word]);
            }
            _ => lines.push(format!("{:indent$}{word}", "")),
        }
    }
    lines.join("\n") + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Failure;
    use crate::rules::tests::fixture::Cluster;

    #[test]
    fn a_report_ends_with_the_cause_its_fix_and_the_advice() {
        let report = render(&Cluster::three().refuses("c").check(), false);
        assert!(
            report.contains("\nfailed   members       member_down\n"),
            "{report}"
        );
        assert!(report.contains("\nc       c   voter   down"), "{report}");
        let heads: Vec<_> = report
            .lines()
            .rev()
            .take(3)
            .map(|line| &line[..8])
            .collect();
        assert_eq!(heads, ["retry   ", "fix     ", "cause   "]);
    }

    #[test]
    fn a_server_cannot_reach_the_terminal() {
        let cluster = Cluster::three().node("b", |node| node.listing.name = "b\x1b[2J\n".into());
        let outcome = cluster
            .fails("b", Failure::NotEtcd("\u{9b}31m|\r".into()))
            .check();
        assert!(
            render(&outcome, false)
                .chars()
                .all(|c| c == '\n' || !c.is_control())
        );
        assert!(render(&outcome, true).contains("\x1b[31m"));
        let (line, _) = nagios(&outcome);
        assert!(
            !line.contains(char::is_control) && line.matches('|').count() == 1,
            "{line}"
        );
    }

    #[test]
    fn a_huge_cell_is_cut_short() {
        let table = table(&[Row {
            name: "a".repeat(70_000),
            ..Row::default()
        }]);
        assert!(table.contains("a...  -") && table.len() < 1000, "{table}");
    }

    #[test]
    fn nagios_has_four_statuses() {
        let silence = Failure::Silent(crate::model::Stage::Tcp);
        let clusters = [
            Cluster::three(),
            Cluster::of(2),
            Cluster::three().refuses("c"),
            Cluster::three().fails("a b c", silence),
        ];
        assert_eq!(
            clusters.map(|cluster| nagios(&cluster.check()).1),
            [0, 1, 2, 3]
        );
    }
}
