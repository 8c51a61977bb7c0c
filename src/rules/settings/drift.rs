//! The files against the running member.

use std::collections::BTreeSet;

use super::{CONFIG_DRIFT, Subject, show};
use crate::base::text::{commas, list, printable};
use crate::formats::settings::flags::{self, Kind};
use crate::formats::settings::{Settings, values};
use crate::rules::{Finding, Weight};

pub fn finding(subject: &Subject) -> Option<Finding> {
    let files = subject.files;
    let process = subject.view.evidence.instance.process.as_ref();
    let mut changes = process
        .and_then(|process| process.settings.as_ref())
        .map(|running| edits(files, running))
        .unwrap_or_default();
    if changes.is_empty() && files.config_file.is_some() {
        changes = unpublished(subject);
    }
    let source = files.source_of(&changes.first()?.0);
    let describe = |(flag, running): &(String, String)| {
        let or_unset = |value: &str| {
            if value.is_empty() {
                "unset".into()
            } else {
                show(value)
            }
        };
        format!(
            "{} is {} there and {} in the process",
            files.spelling(flag),
            or_unset(files.written(flag)),
            or_unset(running)
        )
    };
    let more = if changes.len() > 2 {
        format!("; {} more differ", changes.len() - 2)
    } else {
        String::new()
    };
    let shown: Vec<_> = changes.iter().take(2).map(describe).collect();
    let summary = format!(
        "etcd does not run with what {source} says: {}{more}",
        shown.join("; ")
    );
    let places = list(changes.iter().map(|(flag, _)| files.source_of(flag)));
    let fix = format!(
        "Restart etcd when the cluster can spare this member, or undo the edit in {places}."
    );
    let names: Vec<_> = changes.iter().map(|(flag, _)| flag).collect();
    Some(
        CONFIG_DRIFT
            .finding(Weight::Warning, printable(&summary), fix)
            .subject(&files.source)
            .source(source)
            .with("settings", names),
    )
}

/// The flags that differ, each with its running value.
fn edits(files: &Settings, running: &Settings) -> Vec<(String, String)> {
    // These are the files of some other etcd than the one that runs.
    if ["name", "data-dir"]
        .iter()
        .all(|flag| files.written(flag) != running.written(flag))
    {
        return Vec::new();
    }
    // force-new-cluster is meant to be taken out of the files once it has run.
    let counts = |flag: &&String| {
        !flags::is_for_bootstrap(flag)
            && *flag != "force-new-cluster"
            && !files.unresolved.contains(*flag)
            && !running.unresolved.contains(*flag)
            && (files.gap.is_none() || files.get(flag).is_some())
    };
    let all: BTreeSet<_> = files
        .values
        .keys()
        .chain(running.values.keys())
        .filter(counts)
        .collect();
    let differs =
        |flag: &&String| meaning(flag, files.written(flag)) != meaning(flag, running.written(flag));
    all.into_iter()
        .filter(differs)
        .map(|flag| (flag.clone(), running.written(flag).into()))
        .collect()
}

/// The same for every spelling of a value.
fn meaning(flag: &str, value: &str) -> String {
    match flags::kind(flag) {
        Some(Kind::Switch) => values::truth(value).map_or(value.into(), |truth| truth.to_string()),
        Some(Kind::Urls) => commas(value.split(',').map(str::trim).collect::<BTreeSet<_>>()),
        Some(Kind::Path) => value.trim_end_matches('/').into(),
        _ => value.into(),
    }
}

/// A process does not show what its config file said when it started, but a member publishes two of those settings.
fn unpublished(subject: &Subject) -> Vec<(String, String)> {
    let files = subject.files;
    let Some(member) = subject
        .view
        .local()
        .filter(|member| member.serves() && member.id().is_some())
    else {
        return Vec::new();
    };
    let (name, published) = (&member.listing.name, &member.listing.client_urls);
    let written = files.urls("advertise-client-urls");
    let is_moved = written.iter().any(|url| !url.is_loopback())
        && BTreeSet::from_iter(&written) != BTreeSet::from_iter(published);
    let changes = [
        (
            "name",
            name.clone(),
            files.get("name").is_some_and(|own| own.value != *name),
        ),
        ("advertise-client-urls", commas(published), is_moved),
    ];
    changes
        .into_iter()
        .filter(|(_, running, differs)| *differs && !running.is_empty())
        .map(|(flag, running, _)| (flag.into(), running))
        .collect()
}
