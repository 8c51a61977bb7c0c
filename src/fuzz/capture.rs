//! Captures, all the way to what `diagnose` and `diff` print.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::arguments::{SITUATIONS, check_output, edit};
use super::{Parser, assert_printable, seeds};
use crate::analysis::difference;
use crate::app::diagnose;
use crate::app::merge::entries::Entries;
use crate::model::Require;
use crate::model::capture::Capture;
use crate::report;

pub const PARSERS: &[Parser] = &[
    Parser {
        name: "capture",
        seeds: || seeds(CAPTURES.iter().map(|hosts| hosts[0].to_string())),
        run: |bytes| judge(bytes, Require::Healthy),
    },
    Parser {
        name: "edited-captures",
        seeds: || {
            let seed = |case| [&[case, case, case][..], b"\x00\x04x\n"].concat();
            seeds((0..CAPTURES.len() as u8).map(seed))
        },
        run: edited,
    },
];

/// What three hosts would capture, in several clusters.
static CAPTURES: LazyLock<Vec<Vec<Value>>> = LazyLock::new(|| {
    let capture = |evidence| Capture::new(evidence, None).to_json().unwrap();
    SITUATIONS
        .map(|cluster| {
            ["a", "b", "c"]
                .map(|name| capture(cluster().on(name).evidence()))
                .into()
        })
        .into()
});

/// Three bytes pick the cluster, how many of its hosts are heard, and the requirement. The rest edits values.
fn edited(bytes: &[u8]) -> Option<()> {
    let (picks, edits) = bytes.split_first_chunk()?;
    let [case, hosts, require] = picks.map(usize::from);
    let mut captures = json!(CAPTURES[case % CAPTURES.len()][..=hosts % 3]);
    edit(&mut captures, edits);
    judge(
        captures.to_string().as_bytes(),
        Require::ALL[require % Require::ALL.len()].0,
    )
}

fn judge(file: &[u8], require: Require) -> Option<()> {
    let mut entries = Entries::default();
    diagnose::add_captures(&mut entries, "the file", file).ok()?;

    let (old, new) = (entries.captured.first()?, entries.captured.last()?);
    let (old, new) = (&old.capture.evidence, &new.capture.evidence);
    let changes = report::difference::render(&difference::between(old, new), old.now, new.now);
    changes.split('\n').for_each(assert_printable);

    let arguments = json!({"require": require.name(), "member": "a", "target_version": "3.6.5"});
    if let Ok(params) = diagnose::params(arguments.as_object()?.clone())
        && let Ok(outcome) = diagnose::judge(&params, entries)
    {
        check_output(&outcome);
    }
    Some(())
}
