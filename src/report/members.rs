//! The members, for the terminal.

use super::outcome::{Outcome, Row, word};
use crate::base::text::{clip, size};

/// Room for any URL. A merged result may hold text of any length, and padding to more than 65,535 panics.
const WIDEST_CELL: usize = 300;

/// With `details`, a member's known timings and counters, one a line.
pub fn figures(row: &Row) -> Option<String> {
    let figures = serde_json::to_value(row.details.as_ref()?).ok()?;
    let mut text = format!("{}\n", row.label());
    for (name, value) in figures.as_object()? {
        if !value.is_null() {
            text += &format!("  {name:<19} {value}\n");
        }
    }
    Some(text)
}

pub fn table(outcome: &Outcome) -> String {
    let members = &outcome.members;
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
            Some(health(row)),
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

/// A member that answers without a leader serves nobody.
fn health(row: &Row) -> String {
    if row.reports_no_leader == Some(true) {
        return "no leader".into();
    }
    word(row.health)
}
