//! How systemd would start etcd: a unit with its drop-ins and its env files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::disk::{Disk, Unread};
use super::launch::Launch;
use super::{account, command};
use crate::base::file_error::FileError;
use crate::formats::settings::shell::Word;
use crate::formats::settings::unit::{self, Directive};
use crate::formats::settings::{Flaw, FlawKind, Log, env_file};

/// In the order of their precedence.
const DIRECTORIES: [&str; 5] = [
    "/etc/systemd/system",
    "/run/systemd/system",
    "/usr/local/lib/systemd/system",
    "/usr/lib/systemd/system",
    "/lib/systemd/system",
];
/// The only place that names the instances of a template.
const ENABLED: &str = "/etc/systemd/system/multi-user.target.wants";
/// The most units, drop-ins of one unit, and env files of one unit.
const MAX: usize = 32;

/// The services with etcd in their names, the shortest first.
pub fn names(disk: &Disk) -> Vec<String> {
    let listed = DIRECTORIES
        .iter()
        .chain([&ENABLED])
        .flat_map(|directory| disk.list(directory));
    let names = listed
        .filter(|name| name.contains("etcd") && name.ends_with(".service") && !name.contains("@."));
    let names: BTreeSet<_> = names.map(|name| (name.len(), name)).collect();
    names.into_iter().map(|(_, name)| name).take(MAX).collect()
}

/// None if the unit is absent, masked or an alias, or starts something else.
pub fn installed(disk: &Disk, name: &str) -> Result<Option<Launch>, Unread> {
    let mut paths = spellings(name)
        .into_iter()
        .flat_map(|name| DIRECTORIES.map(|directory| format!("{directory}/{name}")));
    let Some(path) = paths.find(|path| disk.exists(path)) else {
        return Ok(None);
    };
    let is_own = |target: String| {
        spellings(name)
            .iter()
            .any(|name| Path::new(&target).ends_with(name))
    };
    if !disk.link(&path).is_none_or(is_own) {
        return Ok(None);
    }
    read(disk, &path, name, &disk.text(&path)?)
}

pub fn read(disk: &Disk, path: &str, name: &str, text: &str) -> Result<Option<Launch>, Unread> {
    let mut launch = Launch {
        log: Some(Log::Unit(name.into())),
        directory: Some("/".into()),
        ..Launch::of(path)
    };
    let mut service = unit::parse(path, text);
    for path in drop_ins(disk, path, name) {
        let more = unit::parse(&path, &disk.text(&path)?);
        service.directives.extend(more.directives);
        service.flaws.extend(more.flaws);
        launch.reads.push(path);
    }
    launch.flaws = service.flaws;
    // An empty assignment clears what came before it.
    let all = |key: &str| -> Vec<&Directive> {
        let own: Vec<_> = service
            .directives
            .iter()
            .filter(|directive| directive.key == key)
            .collect();
        own.rsplit(|directive| directive.text().is_empty())
            .next()
            .unwrap_or_default()
            .to_vec()
    };
    let specify = |word| unit::specify(word, &|letter| specifier(disk, name, letter));
    let whole = |directive: &Directive| specify(Word::new(directive.text(), directive.source()));
    let last = |key| all(key).last().map(|directive| whole(directive).text);
    let words = |key| {
        all(key)
            .into_iter()
            .flat_map(|directive| directive.words().0)
            .map(specify)
            .collect::<Vec<_>>()
    };

    words("Environment")
        .iter()
        .for_each(|word| launch.assign(word));
    let files = all("EnvironmentFile").into_iter().take(MAX);
    let loaded = files
        .map(whole)
        .try_for_each(|file| load(disk, &mut launch, &file));
    for word in words("UnsetEnvironment") {
        launch.environment.remove(&word.text);
    }
    if let Some(directory) = last("WorkingDirectory") {
        launch.directory =
            Some(directory.trim_start_matches('-').to_owned()).filter(|path| path.starts_with('/'));
    }
    // Where the unit makes the directories itself, or lifts the checks, owners say nothing about this user's rights.
    let prepares = |word: &Word| {
        ["mkdir", "chown", "install"]
            .iter()
            .any(|tool| word.text.contains(tool))
    };
    let overrides = words("AmbientCapabilities")
        .iter()
        .any(|word| word.text.starts_with("CAP_DAC_"));
    if !overrides && last("StateDirectory").is_none() && !words("ExecStartPre").iter().any(prepares)
    {
        let more: Vec<_> = words("SupplementaryGroups")
            .into_iter()
            .map(|word| word.text)
            .collect();
        launch.user = account::find(
            disk,
            last("User").as_deref().unwrap_or("0"),
            last("Group").as_deref(),
            &more,
        );
    }

    let starts = all("ExecStart");
    let Some(start) = starts.last() else {
        return Ok(None);
    };
    if let [first, _, ..] = starts[..] {
        let what = format!(
            "systemd refuses a second ExecStart beside the one in {}",
            first.source()
        );
        let kind = FlawKind::Clash {
            what,
            fix: "put an empty ExecStart= on the line before it".into(),
        };
        launch.flaws.push(Flaw {
            source: start.source().into(),
            kind,
        });
    }
    let (mut command, is_closed) = start.words();
    if !is_closed {
        launch.flaws.push(Flaw::refused(
            start.source(),
            "a quote in ExecStart is not closed",
            "close the quote",
        ));
    }
    let Some(program) = command.first_mut() else {
        return Ok(None);
    };
    let prefixes: String = program
        .text
        .chars()
        .take_while(|c| "-@:+!".contains(*c))
        .collect();
    program.text.drain(..prefixes.len());
    if prefixes.contains('@') && command.len() > 1 {
        command.remove(1);
    }
    let mut command: Vec<_> = command.into_iter().map(specify).collect();
    if !prefixes.contains(':') {
        command = unit::substitute(command, &launch.environment);
    }
    let missing = command
        .first()
        .filter(|program| program.text.starts_with('/') && disk.lacks(&program.text));
    if let Some(program) = missing.filter(|_| last("RootDirectory").or(last("RootImage")).is_none())
    {
        let what = format!("the program {} does not exist", program.text);
        launch.flaws.push(Flaw::refused(
            start.source(),
            what,
            "install it, or correct the path",
        ));
    }
    command::follow(disk, launch, command)?
        .map(|launch| loaded.map(|()| launch))
        .transpose()
}

fn load(disk: &Disk, launch: &mut Launch, file: &Word) -> Result<(), Unread> {
    let path = file.text.trim_start_matches('-');
    if !file.is_known || path.contains(['*', '?', '[']) {
        launch.gap = Some(format!("the env files of {} are not followed", file.source));
        return Ok(());
    }
    match disk.text(path) {
        Ok(text) => launch.add(path, env_file::systemd(path, &text)),
        Err((_, FileError::Missing)) if file.text.starts_with('-') || !path.starts_with('/') => {}
        Err((_, FileError::Missing)) => launch.lacks(&file.source, "env file", path),
        Err(unread) => return Err(unread),
    }
    Ok(())
}

/// A unit's own name, and its template's.
fn spellings(name: &str) -> Vec<String> {
    [name.to_owned()]
        .into_iter()
        .chain(
            name.split_once('@')
                .map(|(prefix, _)| format!("{prefix}@.service")),
        )
        .collect()
}

/// Sorted by file name. Of two with one name, the first directory's counts.
fn drop_ins(disk: &Disk, path: &str, name: &str) -> Vec<String> {
    let usual = DIRECTORIES.iter().flat_map(|directory| {
        spellings(name)
            .into_iter()
            .map(move |name| format!("{directory}/{name}.d"))
    });
    let mut found = BTreeMap::new();
    for directory in usual.chain([format!("{path}.d")]) {
        for file in disk
            .list(&directory)
            .into_iter()
            .filter(|file| file.ends_with(".conf") && !file.starts_with('.'))
        {
            found
                .entry(file)
                .or_insert_with_key(|file| format!("{directory}/{file}"));
        }
    }
    found
        .into_values()
        .filter(|path| disk.link(path).is_none_or(|target| target != "/dev/null"))
        .take(MAX)
        .collect()
}

fn specifier(disk: &Disk, name: &str, letter: &str) -> Option<String> {
    let stem = name.trim_end_matches(".service");
    let (prefix, instance) = stem.split_once('@').unwrap_or((stem, ""));
    let host = || nix::unistd::gethostname().ok()?.into_string().ok();
    Some(match letter {
        "H" => host()?,
        "l" => host()?.split('.').next()?.into(),
        "m" => disk.text("/etc/machine-id").ok()?.trim().into(),
        "n" => name.into(),
        "N" => stem.into(),
        "p" => prefix.into(),
        "i" => instance.into(),
        "I" if !instance.contains('\\') => instance.replace('-', "/"),
        "E" => "/etc".into(),
        "L" => "/var/log".into(),
        "S" => "/var/lib".into(),
        "t" => "/run".into(),
        _ => return None,
    })
}
