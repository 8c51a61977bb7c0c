//! The files of the next start, and what bears on how they are judged.

use super::mistake::{Cited, Edit, Mistake, Shown};
use crate::analysis::View;
use crate::formats::settings::Settings;
use crate::rules::{Finding, Weight};

pub struct Subject<'v, 'a> {
    pub view: &'v View<'a>,
    pub files: &'a Settings,
    /// The minor version of etcd 3.
    pub minor: Option<u32>,
    /// No write-ahead log exists, so etcd would act on the bootstrap settings.
    pub bootstraps: bool,
}

impl<'v, 'a> Subject<'v, 'a> {
    pub fn of(view: &'v View<'a>) -> Option<Self> {
        let evidence = view.evidence;
        let files = evidence.instance.files.as_ref()?;
        let is_data_located = evidence.params.data_dir.is_some()
            || !files.unresolved.contains("data-dir") && !files.unresolved.contains("wal-dir");
        let lacks_log = is_data_located && evidence.data.has_wal == Ok(false);
        Some(Self {
            view,
            files,
            minor: minor(view),
            bootstraps: lacks_log && !view.local_serves(),
        })
    }

    /// A mistake at `source` that keeps etcd from starting.
    pub fn stops(&self, source: &str, mistake: impl Mistake) -> Finding {
        let edit = Edit::new(source, mistake);
        if self.view.start_matters() {
            edit.finding(Weight::Fault)
        } else {
            edit.latent().finding(Weight::Warning)
        }
    }

    pub fn cite(&self, flag: &str) -> Cited {
        Cited {
            name: self.files.spelling(flag),
            value: Shown::new(self.files.written(flag)),
            source: self.files.get(flag).map(|setting| setting.source.clone()),
        }
    }

    /// Where the flag is set, or else where the other one is.
    pub fn source_of_either(&self, flag: &str, other: &str) -> &'a str {
        match self.files.get(flag) {
            Some(setting) => &setting.source,
            None => self.files.source_of(other),
        }
    }

    pub fn is_set(&self, flag: &str) -> bool {
        self.files.get(flag).is_some()
    }

    pub fn is_known(&self, flags: &[&str]) -> bool {
        flags
            .iter()
            .all(|flag| !self.files.unresolved.contains(*flag))
    }

    /// Until 3.5 etcd can run as a proxy, which is no member and advertises nothing.
    pub fn is_proxy(&self) -> bool {
        matches!(self.files.value("proxy"), "on" | "readonly")
            && self.minor.is_none_or(|minor| minor < 6)
    }
}

/// That of the installed program, which the next start runs, or else of the running member.
fn minor(view: &View) -> Option<u32> {
    let reported = || {
        view.answered()
            .filter(|probe| view.evidence.is_bound(probe))
            .find_map(|probe| probe.status()?.release())
    };
    match view.evidence.instance.version.or_else(reported)? {
        (3, minor) => Some(minor),
        _ => None,
    }
}
