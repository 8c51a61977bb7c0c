//! How one member's etcd is stopped, started and reached, by installer.

use std::path::Path;

use crate::base::text::quote;
use crate::formats::settings::{Log, Settings};
use crate::model::{Evidence, Step};

pub struct Service<'e> {
    /// The `host` of its steps.
    pub member: String,
    /// None if its own host was not heard.
    pub evidence: Option<&'e Evidence>,
    pub runner: Runner,
}

#[derive(PartialEq)]
pub enum Runner {
    /// A systemd unit, which may start a container.
    Unit(String),
    StaticPod {
        manifest: String,
    },
    Unknown,
}

impl<'e> Service<'e> {
    pub fn of(member: &str, evidence: Option<&'e Evidence>) -> Self {
        let files = evidence.and_then(|evidence| evidence.instance.files.as_ref());
        let runner = match files.map(|files| (&files.start.manifest, &files.log)) {
            Some((Some(manifest), _)) => Runner::StaticPod {
                manifest: manifest.clone(),
            },
            Some((None, Some(Log::Unit(unit)))) => Runner::Unit(unit.clone()),
            _ => Runner::Unknown,
        };
        Self {
            member: member.into(),
            evidence,
            runner,
        }
    }

    /// The settings of its next start.
    pub fn files(&self) -> Option<&'e Settings> {
        self.evidence?.instance.files.as_ref()
    }

    /// The step ends once etcd has.
    pub fn stop(&self) -> Step {
        let command = match (&self.runner, self.evidence) {
            (Runner::Unit(unit), _) => format!("systemctl stop {}", quote(unit)),
            (Runner::StaticPod { manifest }, Some(evidence)) => {
                // etcd holds a lock on its database until it ends.
                let database = quote(format!("{}/member/snap/db", evidence.data.path));
                let (from, to) = (quote(manifest), quote(aside(manifest)));
                format!(
                    "mv {from} {to} && {{ [ ! -e {database} ] || flock -w 120 {database} true; }}"
                )
            }
            _ => return Step::by_hand(&self.member, "Stop etcd."),
        };
        Step::run(&self.member, "Stop etcd", command)
    }

    /// Undoes [`stop`](Self::stop). It does not wait for a quorum, which may need further steps.
    pub fn start(&self) -> Step {
        let command = match &self.runner {
            Runner::Unit(unit) => format!("systemctl start --no-block {}", quote(unit)),
            Runner::StaticPod { manifest } => {
                format!("mv {} {}", quote(aside(manifest)), quote(manifest))
            }
            Runner::Unknown => return Step::by_hand(&self.member, "Start etcd."),
        };
        Step::run(&self.member, "Start etcd", command)
    }

    /// Sets a flag in the file that has it. For between [`stop`](Self::stop) and [`start`](Self::start).
    pub fn set(&self, flag: &str, value: &str) -> Step {
        let Some(files) = self.files() else {
            return Step::by_hand(
                &self.member,
                format!("In etcd's settings, set {flag} to {value}."),
            );
        };
        let name = files.spelling(flag);
        match self.edit(files, flag, value) {
            Some(command) => Step::run(&self.member, format!("Set {name} to {value}"), command),
            None => Step::by_hand(
                &self.member,
                format!("In {}, set {name} to {value}.", files.source_of(flag)),
            ),
        }
    }

    /// None where a line cannot be written with certainty.
    fn edit(&self, files: &Settings, flag: &str, value: &str) -> Option<String> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || ":/.,=_-[]".contains(c);
        if !value.chars().all(is_plain) {
            return None;
        }
        let name = files.spelling(flag);
        if let Runner::StaticPod { manifest } = &self.runner {
            // A new flag goes after one that every manifest has.
            let (anchor, replacement) = match files.get(flag) {
                Some(_) => (flag, format!(r"\1{name}={value}")),
                None => ("listen-client-urls", format!(r"&\n\1{name}={value}")),
            };
            let (line, file) = (format!("^( *- )--{anchor}=.*"), quote(aside(manifest)));
            let script = quote(format!("s|{line}|{replacement}|"));
            return name.starts_with("--").then(|| {
                format!(
                    "grep -Eq {} {file} && sed -Ei {script} {file}",
                    quote(&line)
                )
            });
        }
        // The last assignment in an env file wins, so the old line stays as a record.
        let file = files.source_of(flag).split(':').next()?;
        let is_env_file =
            name.starts_with("ETCD_") && file.starts_with('/') && !file.contains("/systemd/");
        is_env_file.then(|| {
            format!(
                r"printf '\n%s\n' {} >> {}",
                quote(format!("{name}={value}")),
                quote(file)
            )
        })
    }

    /// The program. A static pod's image has it where the host may not.
    pub fn etcdctl(&self) -> String {
        if self.uses_the_pod_s_etcdctl() {
            return "crictl exec $(crictl ps -q --name '^etcd$') etcdctl".into();
        }
        "etcdctl".into()
    }

    /// A folder at which the host and [`etcdctl`](Self::etcdctl) see the same.
    pub fn backup_folder(&self) -> String {
        match self.evidence {
            Some(evidence) if self.uses_the_pod_s_etcdctl() => {
                format!("{}/backups", evidence.data.path)
            }
            _ => "/var/backups".into(),
        }
    }

    pub fn has(&self, program: &str) -> bool {
        self.evidence
            .is_some_and(|evidence| evidence.host.tools.iter().any(|tool| tool == program))
    }

    fn uses_the_pod_s_etcdctl(&self) -> bool {
        matches!(self.runner, Runner::StaticPod { .. }) && !self.has("etcdctl")
    }
}

/// Where a stopped pod's manifest waits. The kubelet would run any file that is left among the manifests.
fn aside(manifest: &str) -> String {
    let path = Path::new(manifest);
    match (path.parent().and_then(Path::parent), path.file_name()) {
        (Some(folder), Some(name)) => folder.join(name).display().to_string(),
        _ => format!("{manifest}.stopped"),
    }
}
