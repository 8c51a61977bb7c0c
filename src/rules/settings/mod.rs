//! Settings that etcd refuses, and files that no longer say what it runs with.

mod bootstrap;
mod combined;
mod drift;
mod single;

use super::Topic;
use super::{Code, Depth, Effect, Finding, Retry, Weight};
use crate::analysis::View;
use crate::base::text::{clip, printable};
use crate::formats::settings::Settings;

pub const TOPIC: Topic = Topic {
    check: "config",
    codes: &[
        &CONFIG_INVALID,
        &CONFIG_CONFLICT,
        &INITIAL_CLUSTER_MISMATCH,
        &CONFIG_DRIFT,
    ],
    findings,
    skipped,
};

pub static CONFIG_INVALID: Code = Code {
    name: "config_invalid",
    depth: Depth::Start,
    effect: Effect::StopsLocalMember,
    retry: Retry::No,
    meaning: "A setting has a value that etcd refuses, or a line does not do what it was written for.",
    detection: "The files are read as systemd, docker, the kubelet and etcd read them, and the values are put through \
        etcd's own checks. It only warns while etcd runs, unless the requirement is about the next start.",
    remedy: "Correct the line that the finding names.",
};

pub static CONFIG_CONFLICT: Code = Code {
    name: "config_conflict",
    depth: Depth::Start,
    effect: Effect::StopsLocalMember,
    retry: Retry::No,
    meaning: "Two settings exclude each other, so etcd exits as it starts.",
    detection: "A flag and its variable are both set (from etcd 3.4), there is more than one way to bootstrap, \
        the election timeout is under five heartbeats, or two listen URLs take the same port. `force-new-cluster` \
        beside members that serve counts too, although etcd starts on it.",
    remedy: "Remove or change one of the two.",
};

pub static INITIAL_CLUSTER_MISMATCH: Code = Code {
    name: "initial_cluster_mismatch",
    depth: Depth::Start,
    effect: Effect::StopsLocalMember,
    retry: Retry::No,
    meaning: "The member's name or peer URL disagrees with `initial-cluster`.",
    detection: "They are compared as etcd compares them, names exactly and URLs by their addresses. \
        Only before a write-ahead log exists: after that etcd ignores `initial-cluster`.",
    remedy: "Give the member one entry, `name=peer URL`, that matches its own settings.",
};

pub static CONFIG_DRIFT: Code = Code {
    name: "config_drift",
    depth: Depth::Advice,
    effect: Effect::Symptom,
    retry: Retry::No,
    meaning: "The files no longer say what the process runs with, so the next restart will change something.",
    detection: "The process's flags and environment are compared with the files, `initial-*` and discovery aside. \
        Of a config file, the name and the client URLs are compared with those that the member has published.",
    remedy: "Restart etcd when the cluster can spare it, or undo the edit.",
};

/// The files of the next start, and what bears on how they are judged.
struct Subject<'v, 'a> {
    view: &'v View<'a>,
    files: &'a Settings,
    /// The minor version of etcd 3.
    minor: Option<u32>,
    /// No write-ahead log exists, so etcd would act on the bootstrap settings.
    bootstraps: bool,
}

fn findings(view: &View) -> Vec<Finding> {
    let evidence = view.evidence;
    let Some(files) = &evidence.instance.files else {
        return Vec::new();
    };
    let is_located = evidence.params.data_dir.is_some()
        || ["data-dir", "wal-dir"]
            .iter()
            .all(|flag| !files.unresolved.contains(*flag));
    let bootstraps = is_located && evidence.data.has_wal == Ok(false) && !view.local_serves();
    let subject = Subject {
        view,
        files,
        minor: minor(view),
        bootstraps,
    };
    let mut findings = single::findings(&subject);
    if files.gap.is_none() {
        // One bad value would show again in every comparison.
        let is_sound = findings
            .iter()
            .all(|finding| finding.weight != Weight::Fault);
        let compared = [combined::findings(&subject), bootstrap::findings(&subject)].concat();
        findings.extend(compared.into_iter().filter(|_| is_sound));
    }
    findings.extend(drift::finding(&subject));
    findings
        .into_iter()
        .map(|finding| finding.about([view.local_reference()]))
        .collect()
}

fn skipped(view: &View) -> Option<String> {
    view.evidence
        .instance
        .files
        .as_ref()?
        .gap
        .as_ref()
        .map(|why| format!("not every setting is known: {why}"))
}

/// That of the installed program, which the next start runs, or else of the running member.
fn minor(view: &View) -> Option<u32> {
    let reported = || {
        let mut own = view
            .answered()
            .filter(|probe| view.evidence.is_bound(probe));
        own.find_map(|probe| probe.status()?.release())
    };
    view.evidence
        .instance
        .version
        .or_else(reported)
        .filter(|(major, _)| *major == 3)
        .map(|(_, minor)| minor)
}

impl Subject<'_, '_> {
    /// Something that keeps etcd from starting. `fix` is a clause.
    fn stops(&self, code: &'static Code, source: &str, what: &str, fix: &str) -> Finding {
        let matters = self.view.start_matters();
        let what = if matters {
            what.into()
        } else {
            format!("{what}; the next start will fail")
        };
        finding(code, Weight::fault_if(matters), source, &what, fix)
    }

    /// `NAME=value (file:line)`, or that it is unset.
    fn cite(&self, flag: &str) -> String {
        let (name, value) = (self.files.spelling(flag), show(self.files.written(flag)));
        match self.files.get(flag) {
            Some(setting) => format!("{name} {value} ({})", setting.source),
            None => format!("{name} {value} (the default)"),
        }
    }

    fn is_known(&self, flags: &[&str]) -> bool {
        flags
            .iter()
            .all(|flag| !self.files.unresolved.contains(*flag))
    }

    /// Until 3.5 etcd can run as a proxy, which is no member and advertises nothing.
    fn is_proxy(&self) -> bool {
        matches!(self.files.value("proxy"), "on" | "readonly")
            && self.minor.is_none_or(|minor| minor < 6)
    }
}

fn finding(code: &'static Code, weight: Weight, source: &str, what: &str, fix: &str) -> Finding {
    let file = source.rsplit_once(':').map_or(source, |(file, _)| file);
    let mut fix = format!("In {source}, {fix}.");
    if let Some(product) = ["k3s", "rke2"]
        .iter()
        .find(|product| file.starts_with(&format!("/var/lib/rancher/{product}/")))
    {
        fix += &format!(
            " {product} writes that file at each start, so make the change in /etc/rancher/{product}/config.yaml."
        );
    }
    code.finding(weight, printable(what), printable(&fix))
        .subject(file)
        .source(source)
}

/// A value in quotes. An open quote or a backslash may have drawn a secret into it, so it is cut where one could begin.
fn show(value: &str) -> String {
    let lower = value.to_ascii_lowercase();
    let end = ["\n", "discovery", "password"]
        .iter()
        .filter_map(|mark| lower.find(mark))
        .min();
    let shown = end.map_or(value.into(), |end| format!("{}...", &value[..end]));
    format!(
        "'{}'",
        clip(&crate::base::secrets::mask_credentials(&shown), 120)
    )
}
