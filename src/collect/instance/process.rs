//! The etcd processes on this host.

use std::fs;
use std::os::unix::fs::MetadataExt;

use super::disk::{Disk, Unread};
use super::launch::{BIND_SERVICE, Launch, LowPorts, Root};
use super::{account, command};
use crate::formats::settings::shell::Word;
use crate::formats::settings::{Account, Program, Settings};

pub struct Running {
    pub pid: u32,
    /// Or the config file that hides them.
    pub settings: Result<Settings, Unread>,
    /// This user may see only its command line.
    pub is_veiled: bool,
    /// The systemd service that it belongs to.
    pub unit: Option<String>,
}

impl Running {
    /// None unless they show its client port: with its variables hidden, an unset flag does not mean etcd's default.
    pub fn known_settings(&self) -> Option<&Settings> {
        let settings = self.settings.as_ref().ok()?;
        (!self.is_veiled || settings.get("listen-client-urls").is_some()).then_some(settings)
    }
}

/// Those that share this network namespace.
pub fn running(disk: &Disk) -> Vec<Running> {
    on_this_network(etcd_pids())
        .filter_map(|pid| read(disk, pid))
        .collect()
}

/// The processes of another program in this network namespace.
pub fn named(program: &str) -> impl Iterator<Item = u32> {
    on_this_network(pids(move |name| name == program))
}

fn on_this_network(pids: impl Iterator<Item = u32>) -> impl Iterator<Item = u32> {
    // Unlike the link to a namespace, any user may look at its files, and each namespace has its own.
    let network = |process: &str| {
        fs::metadata(format!("/proc/{process}/net/dev"))
            .ok()
            .map(|file| file.ino())
    };
    let own_network = network("self");
    pids.filter(move |pid| network(&pid.to_string()) == own_network)
}

pub fn in_any_namespace(disk: &Disk) -> Vec<Running> {
    etcd_pids().filter_map(|pid| read(disk, pid)).collect()
}

/// Servers, proxies and gateways alike.
pub fn etcd_pids() -> impl Iterator<Item = u32> {
    pids(command::is_etcd)
}

fn pids(is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = u32> {
    let has_name = move |pid: &u32| {
        fs::read_to_string(format!("/proc/{pid}/comm")).is_ok_and(|name| is_wanted(name.trim_end()))
    };
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .filter(has_name)
}

fn read(disk: &Disk, pid: u32) -> Option<Running> {
    let source = format!("etcd process {pid}");
    let text = |file: &str| disk.text(&format!("/proc/{pid}/{file}")).ok();
    let link = |file: &str| disk.link(&format!("/proc/{pid}/{file}"));
    let words = |text: String| {
        text.split_terminator('\0')
            .map(|word| Word::new(word, &source))
            .collect::<Vec<_>>()
    };
    let command_line = words(text("cmdline")?);
    let (_program, arguments) = command_line.split_first()?;
    if !command::serves(arguments) {
        return None;
    }
    let status = text("status").unwrap_or_default();
    let mut launch = Launch {
        low_ports: low_ports(&status),
        source: source.clone(),
        arguments: Some(arguments.to_vec()),
        directory: link("cwd"),
        user: user(disk, &status),
        program: link("exe").map(|_| Program::File(format!("/proc/{pid}/exe"))),
        ..Launch::default()
    };
    let environment = text("environ").map(words);
    if let Some(assignments) = &environment {
        launch.root = Root::Process(pid);
        for word in assignments {
            launch.assign(word);
        }
    }
    Some(Running {
        pid,
        settings: launch.settings(disk),
        is_veiled: environment.is_none(),
        unit: text("cgroup").and_then(|groups| service_in(&groups)),
    })
}

fn low_ports(status: &str) -> LowPorts {
    let effective = status.lines().find_map(|line| line.strip_prefix("CapEff:"));
    match effective.and_then(|digits| u64::from_str_radix(digits.trim(), 16).ok()) {
        Some(capabilities) if capabilities & BIND_SERVICE == 0 => LowPorts::Denied,
        _ => LowPorts::Allowed,
    }
}

fn service_in(control_groups: &str) -> Option<String> {
    let mut parts = control_groups.split(['/', '\n']);
    parts
        .rfind(|part| part.ends_with(".service"))
        .map(Into::into)
}

fn user(disk: &Disk, status: &str) -> Option<Account> {
    let numbers = |key: &str| {
        let line = status
            .lines()
            .find_map(|line| line.strip_prefix(key))
            .unwrap_or_default();
        line.split_whitespace()
            .filter_map(|number| number.parse::<u32>().ok())
    };
    // The last of the four IDs is the one that counts for files.
    let uid = numbers("Uid:").next_back()?;
    let mut gids = Vec::from_iter(numbers("Gid:").next_back());
    gids.extend(numbers("Groups:"));
    Some(account::numbered(disk, uid, gids))
}
