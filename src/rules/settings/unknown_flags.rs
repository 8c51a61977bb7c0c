//! Flags on the command line that some or all versions of etcd lack.

use super::mistake::{Clauses, Edit, Mistake};
use super::{CONFIG_INVALID, Subject};
use crate::base::text::clip;
use crate::formats::settings::FlawKind;
use crate::formats::settings::flags::{self, Flag};
use crate::rules::{Code, Finding, Weight};

#[derive(Debug)]
enum Fault {
    NoSuchFlag { name: String },
    Dropped { flag: Flag, minor: u32 },
    TooNew { flag: Flag, minor: u32 },
    MayBeDropped { flag: Flag },
}

pub fn finding(subject: &Subject, source: &str, name: &str) -> Option<Finding> {
    let is_in_use = runs_with(subject, name);
    let Some(flag) = flags::find(name) else {
        if is_in_use || subject.minor.is_some_and(|minor| minor > flags::NEWEST) {
            return None;
        }
        return Some(subject.stops(source, Fault::NoSuchFlag { name: name.into() }));
    };
    let was_dropped = flag.until < flags::NEWEST;
    let doubt = match subject.minor {
        Some(minor) if was_dropped && minor > flag.until => {
            return Some(subject.stops(source, Fault::Dropped { flag, minor }));
        }
        // It may have come with a patch release.
        Some(minor) if minor < flag.since => Fault::TooNew { flag, minor },
        None if was_dropped => Fault::MayBeDropped { flag },
        _ => return None,
    };
    if is_in_use || !subject.view.start_matters() {
        return None;
    }
    Some(Edit::new(source, doubt).finding(Weight::Warning))
}

/// Whether the running etcd was started with this flag, and so has it.
fn runs_with(subject: &Subject, name: &str) -> bool {
    let process = subject.view.evidence.instance.process.iter();
    process
        .flat_map(|process| &process.settings)
        .flat_map(|running| &running.flaws)
        .any(|flaw| matches!(&flaw.kind, FlawKind::Doubtful { flag } if flag == name))
}

impl Mistake for Fault {
    fn code(&self) -> &'static Code {
        &CONFIG_INVALID
    }

    fn setting(&self) -> &str {
        match self {
            Self::NoSuchFlag { name } => name,
            Self::Dropped { flag, .. }
            | Self::TooNew { flag, .. }
            | Self::MayBeDropped { flag } => flag.name,
        }
    }

    fn clauses(&self) -> Clauses {
        let name = self.setting();
        match self {
            Self::NoSuchFlag { .. } => {
                let fix = match flags::meant_by(name) {
                    _ if name.contains(' ') => "put '=' between the flag and its value".into(),
                    Some(meant) => format!("write --{meant}"),
                    None => "remove it".into(),
                };
                Clauses::new(format!("etcd has no flag --{}", clip(name, 60)), fix)
            }
            Self::Dropped { minor, .. } => {
                let fix = match name.strip_prefix("experimental-").and_then(flags::find) {
                    Some(successor) => format!("write --{}", successor.name),
                    None => "remove it".into(),
                };
                Clauses::new(
                    format!("etcd 3.{minor} no longer has the flag --{name}"),
                    fix,
                )
            }
            Self::TooNew { flag, minor } => Clauses::new(
                format!(
                    "--{name} came with etcd 3.{}, and this is 3.{minor}",
                    flag.since
                ),
                "remove it unless etcd --help lists it",
            ),
            Self::MayBeDropped { flag } => Clauses::new(
                format!(
                    "etcd dropped --{name} in 3.{}, and the version here is not known",
                    flag.until + 1
                ),
                "remove it if etcd is that new",
            ),
        }
    }
}
