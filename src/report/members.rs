//! The members, for the terminal.

use super::outcome::{Outcome, Row, word};
use crate::base::text::{clip, printable, size};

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

/// A name for each member, in the form that `fit` gives it. Two may have the same name or none, and the second gets a number.
pub fn distinct_names(rows: &[Row], fit: fn(&str) -> String) -> Vec<String> {
    let mut names = Vec::new();
    for row in rows {
        let plain = fit(&printable(&row.label()));
        let (mut name, mut number) = (plain.clone(), 1);
        while names.contains(&name) {
            number += 1;
            name = format!("{plain}#{number}");
        }
        names.push(name);
    }
    names
}

const HEAD: [&str; 8] = [
    "MEMBER", "ID", "ROLE", "HEALTH", "VERSION", "DATABASE", "LATENCY", "PEER URL",
];

pub fn table(outcome: &Outcome) -> String {
    table_without(&outcome.members, &[])
}

/// `left_out` has the heads of columns.
pub fn table_without(members: &[Row], left_out: &[&str]) -> String {
    if members.is_empty() {
        return String::new();
    }
    let mut rows = vec![HEAD.map(String::from)];
    rows.extend(members.iter().map(cells));
    let mut lines = vec![String::new(); rows.len()];
    for column in (0..HEAD.len()).filter(|column| !left_out.contains(&HEAD[*column])) {
        let widths = rows.iter().map(|row| row[column].chars().count());
        let width = widths.max().unwrap_or(0);
        for (line, row) in lines.iter_mut().zip(&rows) {
            *line += &format!("{:<width$}  ", row[column]);
        }
    }
    let ended = lines.iter().map(|line| format!("{}\n", line.trim_end()));
    ended.collect()
}

fn cells(row: &Row) -> [String; 8] {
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
}

/// A member that answers without a leader serves nobody.
fn health(row: &Row) -> String {
    if row.reports_no_leader == Some(true) {
        return "no leader".into();
    }
    word(row.health)
}
