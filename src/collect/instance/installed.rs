//! Where installers leave etcd's settings, and what kind of file each is.

use super::disk::{Disk, Unread};
use super::launch::Launch;
use super::{command, pod, systemd};
use crate::base::file_error::FileError;
use crate::base::url::CLIENT_PORT;
use crate::formats::settings::shell::{self, Word};
use crate::formats::settings::{Log, Program, Settings, env_file, yaml};

const MANIFESTS: [&str; 3] = [
    "/etc/kubernetes/manifests/etcd.yaml",
    "/etc/kubernetes/manifests/etcd-events.yaml",
    "/var/lib/rancher/rke2/agent/pod-manifests/etcd.yaml",
];
const MICROK8S: &str = "/var/snap/microk8s/current/args/etcd";
pub const MICROK8S_PORT: u16 = 12379;
/// Kubespray's env files, by client port.
pub const KUBESPRAY: [(u16, &str); 2] = [
    (CLIENT_PORT, "/etc/etcd.env"),
    (2383, "/etc/etcd-events.env"),
];
/// Files that count by themselves unless a unit or a pod reads them, each with the unit that logs for it.
const LOOSE: [(&str, &str); 12] = [
    ("/var/lib/rancher/rke2/server/db/etcd/config", "rke2-server"),
    ("/var/lib/rancher/k3s/server/db/etcd/config", "k3s"),
    (MICROK8S, "snap.microk8s.daemon-etcd"),
    (KUBESPRAY[0].1, "etcd"),
    (KUBESPRAY[1].1, "etcd-events"),
    ("/etc/etcd/etcd.conf", "etcd"),
    ("/etc/etcd/etcd.conf.yml", "etcd"),
    ("/etc/etcd/etcd.conf.yaml", "etcd"),
    ("/etc/etcd/etcd.yml", "etcd"),
    ("/etc/etcd/etcd.yaml", "etcd"),
    ("/etc/default/etcd", "etcd"),
    ("/etc/sysconfig/etcd", "etcd"),
];

/// The settings of one etcd that this host could start.
#[derive(Clone, Debug)]
pub struct Installed {
    pub settings: Settings,
    pub reads: Vec<String>,
    /// Nothing was found that starts etcd with this env file, so there may be flags too.
    pub lacks_command: bool,
}

#[derive(Default)]
pub struct Search {
    pub found: Vec<Installed>,
    pub unreadable: Vec<Unread>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Environment,
    ConfigFile,
    Flags,
    Unit,
    Pod,
    Script,
}

/// `units` are those that running processes belong to.
pub fn search(disk: &Disk, units: Vec<String>) -> Search {
    let mut search = Search::default();
    for path in MANIFESTS {
        search.add(
            disk.bytes(path)
                .and_then(|bytes| read_as(disk, path, &bytes, Format::Pod)),
        );
    }
    for name in crate::base::text::unique(units.into_iter().chain(systemd::names(disk))) {
        search.add(systemd::installed(disk, &name).and_then(|launch| finish(disk, launch)));
    }
    for (path, unit) in LOOSE {
        let is_read = search
            .found
            .iter()
            .any(|found| found.reads.iter().any(|own| own == path));
        if is_read || path == MICROK8S && !microk8s_runs_etcd(disk) {
            continue;
        }
        // A package's file of nothing but comments sets no etcd up.
        let says_something = |found: &Installed| {
            found.settings.values.len()
                + found.settings.environment.len()
                + found.settings.flaws.len()
                > 0
        };
        let mut found = read(disk, path).map(|found| Some(found).filter(says_something));
        if let Ok(Some(Installed { settings, .. })) = &mut found {
            settings
                .log
                .get_or_insert(Log::Unit(format!("{unit}.service")));
            // These bring an etcd of their own, whatever else is installed.
            settings.program.take_if(|_| path.starts_with("/var/"));
        }
        search.add(found);
    }
    search
}

impl Search {
    fn add(&mut self, found: Result<Option<Installed>, Unread>) {
        match found {
            Ok(found) => self.found.extend(found),
            Err(unread) if unread.1 == FileError::Missing || self.unreadable.contains(&unread) => {}
            Err(unread) => self.unreadable.push(unread),
        }
    }
}

/// A file of any kind, by its content.
pub fn read(disk: &Disk, path: &str) -> Result<Installed, Unread> {
    let bytes = disk.bytes(path)?;
    let unusable = |why: &str| (path.to_owned(), FileError::Unusable(why.into()));
    let format = detect(&bytes).ok_or_else(|| {
        unusable(
            "is not an env file, config file, file of flags, systemd unit or pod manifest for etcd",
        )
    })?;
    read_as(disk, path, &bytes, format)?
        .ok_or_else(|| unusable("does not start an etcd on this host's network"))
}

/// The same env file, for when a shell sources it.
pub fn read_as_sourced(disk: &Disk, path: &str) -> Option<Installed> {
    let mut launch = loose(path);
    launch.add(path, env_file::shell(path, &disk.text(path).ok()?));
    finish(disk, Some(launch)).ok()?
}

/// A file's name tells nothing: `etcd.conf` is an env file on one host and YAML on the next.
pub fn detect(bytes: &[u8]) -> Option<Format> {
    let text = yaml::decode(bytes);
    let lines = || {
        text.split(['\r', '\n'])
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with(['#', ';']) && *line != "---")
    };
    let keys = || {
        lines()
            .filter_map(|line| line.split_once(':'))
            .map(|(key, _)| key.trim_matches(['"', '\'', '{', ' ']))
    };
    let has_key = |key: &str| keys().any(|own| own == key) || text.contains(&format!("\"{key}\":"));
    let is_assignment = |line: &&str| {
        line.split_once('=')
            .is_some_and(|(name, _)| env_file::is_name(name.trim_start_matches("export ").trim()))
    };
    let is_flag = |line: &str| {
        line.strip_prefix('-').is_some_and(|rest| {
            rest.strip_prefix('-')
                .unwrap_or(rest)
                .starts_with(char::is_alphabetic)
        })
    };
    let is_setting = |key: &str| {
        crate::formats::settings::flags::find(key).is_some() || key.ends_with("-transport-security")
    };
    let is_yaml =
        || keys().filter(|key| is_setting(key)).count() > lines().filter(is_assignment).count();
    Some(match lines().next() {
        None => Format::Environment,
        Some(_) if lines().any(|line| line == "[Service]") => Format::Unit,
        Some(first) if is_flag(first) => Format::Flags,
        Some(_) if has_key("apiVersion") || has_key("containers") => Format::Pod,
        Some(_) if is_yaml() || text.trim_start().starts_with('{') && has_key("name") => {
            Format::ConfigFile
        }
        Some(_) if text.starts_with("#!") && !lines().all(|line| is_assignment(&line)) => {
            Format::Script
        }
        Some(_)
            if lines()
                .filter(is_assignment)
                .any(|line| line.contains("ETCD") || line.starts_with("DAEMON_ARGS")) =>
        {
            Format::Environment
        }
        Some(_) => return None,
    })
}

pub(crate) fn read_as(
    disk: &Disk,
    path: &str,
    bytes: &[u8],
    format: Format,
) -> Result<Option<Installed>, Unread> {
    let text = String::from_utf8_lossy(bytes);
    let unusable = |why| (path.to_owned(), FileError::Unusable(why));
    let mut launch = loose(path);
    let launch = match format {
        Format::Environment => {
            launch.add(path, env_file::systemd(path, &text));
            Some(launch)
        }
        Format::ConfigFile => {
            let path = std::path::absolute(path)
                .map_or(path.into(), |path| path.to_string_lossy().into_owned());
            Some(Launch {
                arguments: Some(vec![Word::new(format!("--config-file={path}"), &path)]),
                ..launch
            })
        }
        Format::Flags => {
            let words = shell::commands(path, &launch.with_unix_lines(path, &text), &|name| {
                snap_variable(disk, name)
            });
            Some(Launch {
                arguments: Some(words.concat()),
                ..launch
            })
        }
        Format::Unit => systemd::read(
            disk,
            path,
            path.rsplit('/').next().unwrap_or_default(),
            &text,
        )?,
        Format::Pod => pod::parse(path, bytes).map_err(unusable)?.follow(disk)?,
        Format::Script => command::script(disk, Launch::of(path), path, &text)?,
    };
    finish(disk, launch)
}

fn loose(path: &str) -> Launch {
    Launch {
        program: Some(Program::File("etcd".into())),
        ..Launch::of(path)
    }
}

fn finish(disk: &Disk, launch: Option<Launch>) -> Result<Option<Installed>, Unread> {
    let Some(launch) = launch else {
        return Ok(None);
    };
    let (mut reads, lacks_command) = (launch.reads.clone(), launch.arguments.is_none());
    let settings = launch.settings(disk)?;
    reads.extend(settings.config_file.clone());
    Ok(Some(Installed {
        settings,
        reads,
        lacks_command,
    }))
}

/// The file of flags stays when MicroK8s keeps its data in dqlite.
fn microk8s_runs_etcd(disk: &Disk) -> bool {
    !["no-etcd", "ha-cluster"]
        .iter()
        .any(|lock| disk.exists(&format!("/var/snap/microk8s/current/var/lock/{lock}")))
}

fn snap_variable(disk: &Disk, name: &str) -> Option<String> {
    let revision = || {
        disk.link("/var/snap/microk8s/current")
            .unwrap_or("current".into())
    };
    Some(match name {
        "SNAP_COMMON" => "/var/snap/microk8s/common".into(),
        "SNAP_DATA" => std::path::Path::new("/var/snap/microk8s")
            .join(revision())
            .to_string_lossy()
            .into_owned(),
        _ => return None,
    })
}

impl Installed {
    pub fn is_microk8s(&self) -> bool {
        self.settings.source == MICROK8S
    }

    /// The client port, for settings too broken to name one.
    pub fn usual_port(&self) -> u16 {
        match &self.settings.source {
            _ if self.is_microk8s() => MICROK8S_PORT,
            source if source.contains("etcd-events") => 2383,
            _ => CLIENT_PORT,
        }
    }
}
