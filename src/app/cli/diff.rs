//! `etcd_health diff OLD NEW`.

use std::path::PathBuf;

use anyhow::{bail, ensure};

use super::flags::Format;
use crate::analysis::difference;
use crate::app::{diagnose, input};
use crate::model::Evidence;
use crate::report::difference::{render, to_json};

/// The text, and the exit status as diff(1) has it: 0 for no change, 1 for some.
pub fn compare(files: &[PathBuf], format: Format) -> anyhow::Result<(String, u8)> {
    let [old, new] = files else {
        bail!("diff needs two files that etcd_health capture has written: OLD and NEW");
    };
    ensure!(format != Format::Nagios, "diff does not take --nagios");
    let (old, new) = (only_capture(old)?, only_capture(new)?);
    let differences = difference::between(&old, &new);
    let (from, to) = (old.now, new.now);
    let text = match format {
        Format::Json => to_json(&differences, from, to).to_string(),
        _ => render(&differences, from, to),
    };
    Ok((text, u8::from(!differences.is_empty())))
}

fn only_capture(path: &PathBuf) -> anyhow::Result<Evidence> {
    let mut captured = diagnose::read(std::slice::from_ref(path))?.captured;
    ensure!(
        captured.len() == 1,
        "{} holds {} captures, and diff compares one with one",
        input::name(path),
        captured.len()
    );
    Ok(captured.remove(0).capture.evidence)
}
