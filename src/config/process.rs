//! The etcd processes that share this network namespace.

use std::fs;

use super::{Process, Setting, from_environment};
use crate::files;

pub fn running() -> Vec<Process> {
    let own_network = fs::read_link("/proc/self/ns/net").ok();
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries
        .filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok())
        .filter(|pid| fs::read(format!("/proc/{pid}/comm")).is_ok_and(|name| name == b"etcd\n"))
        .filter(|pid| fs::read_link(format!("/proc/{pid}/ns/net")).ok() == own_network)
        .filter_map(read)
        .collect()
}

fn read(pid: u32) -> Option<Process> {
    let source = format!("etcd process {pid}");
    let setting = |value: &str| Setting { value: value.into(), source: source.clone() };
    let command = files::read_text(format!("/proc/{pid}/cmdline")).ok().filter(|command| !command.is_empty())?;
    let environment = files::read_text(format!("/proc/{pid}/environ")).ok()?;
    let variables = environment.split('\0').filter_map(|pair| pair.split_once('='));
    let mut settings =
        from_environment(&source, variables.map(|(name, value)| (name.into(), setting(value))).collect());
    let mut words = command.split('\0').skip(1).peekable();
    while let Some(word) = words.next() {
        let word = word.trim_start_matches('-');
        let separate = || words.next_if(|next| !next.starts_with('-') && !next.is_empty()).unwrap_or("true");
        let (flag, value) = word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value)));
        settings.values.insert(flag.into(), setting(value.unwrap_or_else(separate)));
    }
    Some(Process { pid, settings: Some(settings) })
}
