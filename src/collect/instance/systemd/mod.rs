//! How systemd would start etcd: a unit with its drop-ins and its env files.

mod files;
mod rights;

pub use self::files::{mask, names};
use super::account;
use super::command::{self, Followed};
use super::disk::{Disk, Unread};
use super::launch::Launch;
use crate::base::file_error::FileError;
use crate::formats::settings::env_file::Environment;
use crate::formats::settings::shell::Word;
use crate::formats::settings::unit::{self, Directive};
use crate::formats::settings::{Account, Flaw, FlawKind, Log, env_file};

const MAX_ENV_FILES: usize = 32;
const MAX_DROP_INS: usize = 32;
/// Where systemd looks for a program that is named without a path.
const SEARCH_PATH: [&str; 6] = [
    "/usr/local/sbin",
    "/usr/local/bin",
    "/usr/sbin",
    "/usr/bin",
    "/sbin",
    "/bin",
];

/// The `[Service]` section of a unit and its drop-ins.
struct Unit<'a> {
    disk: &'a Disk,
    name: &'a str,
    directives: Vec<Directive>,
}

/// None if the unit is absent or an alias, or starts something else.
pub fn installed(disk: &Disk, name: &str) -> Followed {
    match files::unit_file(disk, name) {
        Some(path) => read(disk, &path, name, &disk.text(&path)?),
        None => Ok(None),
    }
}

/// An env file, as this host's systemd reads it.
pub fn environment(disk: &Disk, path: &str, text: &str) -> Environment {
    env_file::systemd_of_version(path, text, &|| files::version(disk))
}

pub fn read(disk: &Disk, path: &str, name: &str, text: &str) -> Followed {
    let Some(Loaded {
        launch,
        command,
        environment,
    }) = load(disk, path, name, text)?
    else {
        return Ok(None);
    };
    let Some(launch) = command::follow(disk, launch, command)? else {
        return Ok(None);
    };
    // An env file that cannot be read matters only now that the unit is known to be etcd's.
    environment?;
    Ok(Some(launch))
}

/// What the unit of another program runs. None if it is absent or masked.
pub fn command_of(disk: &Disk, name: &str) -> Result<Option<(Launch, Vec<Word>)>, Unread> {
    let Some(path) = files::unit_file(disk, name) else {
        return Ok(None);
    };
    if mask(disk, name).is_some() {
        return Ok(None);
    }
    let Some(loaded) = load(disk, &path, name, &disk.text(&path)?)? else {
        return Ok(None);
    };
    loaded.environment?;
    Ok(Some((loaded.launch, loaded.command)))
}

struct Loaded {
    launch: Launch,
    command: Vec<Word>,
    /// Whether every env file could be read.
    environment: Result<(), Unread>,
}

/// None without an `ExecStart`.
fn load(disk: &Disk, path: &str, name: &str, text: &str) -> Result<Option<Loaded>, Unread> {
    let mut launch = Launch::of(path);
    let mut service = unit::parse(path, text);
    let drop_ins = files::drop_ins(disk, path, name);
    if drop_ins.len() > MAX_DROP_INS {
        let why = format!("has more than {MAX_DROP_INS} drop-ins");
        return Err((path.into(), FileError::PastLimit(why)));
    }
    for path in drop_ins {
        let more = unit::parse(&path, &disk.text(&path)?);
        service.directives.extend(more.directives);
        service.flaws.extend(more.flaws);
        launch.reads.push(path);
    }
    let unit = Unit {
        disk,
        name,
        directives: service.directives,
    };
    launch.flaws = service.flaws;
    launch.log = Some(Log::Unit(name.into()));
    launch.directory = unit.working_directory();
    launch.user = unit.user();
    launch.start.masked_by = mask(disk, name);
    launch.start.makes_directories_in = unit.makes_directories_in();

    let environment = unit.load_environment(&mut launch);
    let command = unit.command(&mut launch);
    Ok(command.map(|command| Loaded {
        launch,
        command,
        environment,
    }))
}

impl Unit<'_> {
    /// Those that count: an empty assignment clears what came before it.
    fn all(&self, key: &str) -> Vec<&Directive> {
        let mut kept = Vec::new();
        for directive in self.directives.iter().filter(|own| own.key == key) {
            if directive.text().is_empty() {
                kept.clear();
            } else {
                kept.push(directive);
            }
        }
        kept
    }

    fn last(&self, key: &str) -> Option<String> {
        Some(self.value(self.all(key).last()?).text)
    }

    fn value(&self, directive: &Directive) -> Word {
        self.specify(Word::new(directive.text(), directive.source()))
    }

    fn words(&self, key: &str) -> Vec<Word> {
        let directives = self.all(key).into_iter();
        let words = directives.flat_map(|directive| directive.words().0);
        words.map(|word| self.specify(word)).collect()
    }

    fn specify(&self, word: Word) -> Word {
        unit::specify(word, &|letter| specifier(self.disk, self.name, letter))
    }

    fn working_directory(&self) -> Option<String> {
        let written = self.last("WorkingDirectory").unwrap_or("/".into());
        let path = written.trim_start_matches('-');
        path.starts_with('/').then(|| path.into())
    }

    fn makes_directories_in(&self) -> Vec<String> {
        let places = [
            ("LogsDirectory", "/var/log"),
            ("RuntimeDirectory", "/run"),
            ("StateDirectory", "/var/lib"),
            ("ExecStartPre", "/"),
        ];
        let used = places
            .into_iter()
            .filter(|(directive, _)| self.last(directive).is_some());
        used.map(|(_, place)| place.into()).collect()
    }

    /// None where the unit makes the directories itself, or lifts the checks: owners then say nothing about its rights.
    fn user(&self) -> Option<Account> {
        let prepares = |word: &Word| {
            let tools = ["mkdir", "chown", "install"];
            tools.iter().any(|tool| word.text.contains(tool))
        };
        let lifts_checks = |word: &Word| word.text.starts_with("CAP_DAC_");
        if self.last("StateDirectory").is_some()
            || self.words("ExecStartPre").iter().any(prepares)
            || self.words("AmbientCapabilities").iter().any(lifts_checks)
        {
            return None;
        }
        let (user, group) = (self.last("User").unwrap_or("0".into()), self.last("Group"));
        let more = self.words("SupplementaryGroups").into_iter();
        let more: Vec<_> = more.map(|word| word.text).collect();
        account::find(self.disk, &user, group.as_deref(), &more)
    }

    fn load_environment(&self, launch: &mut Launch) -> Result<(), Unread> {
        for word in self.words("Environment") {
            launch.assign(&word);
        }
        let files = self.all("EnvironmentFile");
        if files.len() > MAX_ENV_FILES {
            let why = format!("has more than {MAX_ENV_FILES} env files");
            return Err((launch.source.clone(), FileError::PastLimit(why)));
        }
        for file in files {
            self.load_env_file(launch, &self.value(file))?;
        }
        for word in self.words("UnsetEnvironment") {
            launch.environment.remove(&word.text);
        }
        Ok(())
    }

    fn load_env_file(&self, launch: &mut Launch, file: &Word) -> Result<(), Unread> {
        let path = file.text.trim_start_matches('-');
        if !file.is_known || path.contains(['*', '?', '[']) {
            launch.gap = Some(format!("the env files of {} are not followed", file.source));
            return Ok(());
        }
        let is_optional = file.text.starts_with('-') || !path.starts_with('/');
        match self.disk.text(path) {
            Ok(text) => launch.add(path, environment(self.disk, path, &text)),
            Err((_, FileError::Missing)) if is_optional => {}
            Err((_, FileError::Missing)) => launch.lacks(&file.source, "env file", path),
            Err(unread) => return Err(unread),
        }
        Ok(())
    }

    /// That of `ExecStart`, with its specifiers and variables filled in.
    fn command(&self, launch: &mut Launch) -> Option<Vec<Word>> {
        let starts = self.all("ExecStart");
        let start = starts.last()?;
        if let [first, _, ..] = starts[..] {
            launch.flaws.push(second_start(first, start));
        }
        let (mut words, quotes_are_closed) = start.words();
        if !quotes_are_closed {
            launch.refuse(
                start.source(),
                "a quote in ExecStart is not closed",
                "close the quote",
            );
        }
        let prefixes = take_prefixes(words.first_mut()?);
        // With this prefix the second word is only the name that the program sees.
        if prefixes.contains('@') && words.len() > 1 {
            words.remove(1);
        }
        let mut words: Vec<_> = words.into_iter().map(|word| self.specify(word)).collect();
        if !prefixes.contains(':') {
            words = unit::substitute(words, &launch.environment);
            // An unknown specifier may have come in through a variable.
            for word in &mut words {
                word.is_known &= launch.unresolved.is_empty() || !word.text.contains('%');
            }
        }
        launch.start.open_files = self.open_files(&prefixes);
        launch.low_ports = self.low_ports(&prefixes);
        if rights::stays_root(&prefixes) {
            launch.user = account::find(self.disk, "0", None, &[]);
        }
        let program = words.first_mut()?;
        launch.has_programs_in_sight = self.leaves_alone(&program.text);
        if !program.text.contains('/') {
            let mut places = SEARCH_PATH
                .map(|directory| format!("{directory}/{}", program.text))
                .into_iter();
            let usual = format!("/usr/bin/{}", program.text);
            program.text = places.find(|path| !self.disk.lacks(path)).unwrap_or(usual);
        }
        launch.check_program(self.disk, program);
        Some(words)
    }

    /// Whether the program is the host's file as it is now: the unit has no root of its own, and does not install it.
    fn leaves_alone(&self, program: &str) -> bool {
        let is_installed = |before: &&Directive| {
            let (words, _) = before.words();
            let names_it = |word: &Word| word.text.contains(program);
            program.contains('/') && words.iter().skip(1).any(names_it)
        };
        let has_own_root = ["RootDirectory", "RootImage"]
            .iter()
            .any(|key| self.last(key).is_some());
        !has_own_root && !self.all("ExecStartPre").iter().any(is_installed)
    }
}

fn second_start(first: &Directive, second: &Directive) -> Flaw {
    let place = first.source();
    Flaw {
        source: second.source().into(),
        kind: FlawKind::Clash {
            what: format!("systemd refuses a second ExecStart beside the one in {place}"),
            fix: "put an empty ExecStart= on the line before it".into(),
        },
    }
}

/// The characters before a program's path that tell systemd how to run it.
fn take_prefixes(program: &mut Word) -> String {
    let path = program
        .text
        .trim_start_matches(['-', '@', ':', '+', '!', '|']);
    let length = program.text.len() - path.len();
    program.text.drain(..length).collect()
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
