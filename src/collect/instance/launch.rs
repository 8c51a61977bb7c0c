//! What etcd makes of its arguments, its environment and its config file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::disk::{Disk, Unread};
use crate::base::file_error::FileError;
use crate::base::secrets::mask_credentials;
use crate::base::text::{clip, size};
use crate::formats::settings::env_file::Environment;
use crate::formats::settings::flags::{self, Flag, Kind};
use crate::formats::settings::shell::Word;
use crate::formats::settings::{
    Account, Flaw, FlawKind, Log, Program, Setting, Settings, config_file, values,
};

/// One way in which etcd is started, or would be.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub source: String,
    /// Every file that went into it.
    pub reads: Vec<String>,
    /// None for an env file whose consumer was not found.
    pub arguments: Option<Vec<Word>>,
    pub environment: BTreeMap<String, Setting>,
    /// Variables whose values are only known once it runs.
    pub unresolved: BTreeSet<String>,
    pub root: Root,
    /// The working directory, as etcd sees it.
    pub directory: Option<String>,
    pub user: Option<Account>,
    pub program: Option<Program>,
    pub log: Option<Log>,
    pub flaws: Vec<Flaw>,
    pub gap: Option<String>,
}

/// How etcd's paths become this host's.
#[derive(Clone, Debug, Default)]
pub enum Root {
    #[default]
    Host,
    Process(u32),
    Mounts(Vec<Mount>),
}

#[derive(Clone, Debug)]
pub struct Mount {
    inner: String,
    /// None for a volume that is no directory of the host's.
    host: Option<String>,
}

impl Mount {
    pub fn new(inner: &str, host: Option<&str>) -> Self {
        Self {
            inner: inner.into(),
            host: host.filter(|path| path.starts_with('/')).map(Into::into),
        }
    }
}

/// The most flaws that are kept of one launch.
const MAX_FLAWS: usize = 64;
const MAX_VARIABLES: usize = 1000;
/// Of one value, in bytes and in items with commas between.
const LONGEST_VALUE: usize = 16 << 10;
const MAX_ITEMS: usize = 128;

impl Launch {
    pub fn of(path: &str) -> Self {
        Self {
            source: path.into(),
            reads: vec![path.into()],
            ..Self::default()
        }
    }

    pub fn add(&mut self, path: &str, file: Environment) {
        self.reads.push(path.into());
        self.environment.extend(file.variables);
        self.flaws.extend(file.flaws);
    }

    /// Takes in the word if it is `NAME=value`.
    pub fn assign(&mut self, word: &Word) {
        if let Some((name, setting)) = word.assignment() {
            self.unresolved
                .extend((!word.is_known).then(|| name.clone()));
            self.environment.insert(name, setting);
        }
    }

    /// A text for a shell, which would take a carriage return as part of the word before it.
    pub fn with_unix_lines(&mut self, path: &str, text: &str) -> String {
        let is_run = |line: &str| line.starts_with("#!") || !line.trim_start().starts_with('#');
        if let Some(index) = text
            .split('\n')
            .position(|line| line.ends_with('\r') && is_run(line))
        {
            let what =
                "the shell takes the carriage return of a Windows line end for part of the line";
            self.flaws.push(Flaw::refused(
                format!("{path}:{}", index + 1),
                what,
                "save the file with Unix line ends",
            ));
        }
        text.replace("\r\n", "\n")
    }

    /// A file that the start needs is not there.
    pub fn lacks(&mut self, source: &str, what: &str, path: &str) {
        self.flaws.push(Flaw::refused(
            source,
            format!("the {what} {path} does not exist"),
            "put it there, or correct the path",
        ));
        self.gap = Some(format!("{path} does not exist"));
    }

    /// A config file overrides everything. Without one, a flag overrides its variable.
    pub fn settings(mut self, disk: &Disk) -> Result<Settings, Unread> {
        let mut settings = Settings::default();
        self.take_arguments(&mut settings);
        let variable = self
            .environment
            .get("ETCD_CONFIG_FILE")
            .filter(|setting| !setting.value.is_empty());
        match settings.get("config-file").or(variable).cloned() {
            Some(file) => self.take_config_file(disk, &file, &mut settings)?,
            None => self.take_environment(&mut settings),
        }
        // The file that holds most of the values is the one that an operator would edit.
        let share = |path: &&String| {
            let is_there = |setting: &&Setting| {
                setting
                    .source
                    .rsplit_once(':')
                    .is_some_and(|(file, _)| file == *path)
            };
            settings.values.values().filter(is_there).count()
        };
        settings.source = self
            .reads
            .iter()
            .rev()
            .max_by_key(share)
            .unwrap_or(&self.source)
            .clone();
        self.check_size(&settings)
            .map_err(|why| (settings.source.clone(), FileError::Unusable(why)))?;
        self.locate_paths(disk, &mut settings);
        self.flaws.truncate(MAX_FLAWS);
        let Self {
            environment,
            user,
            program,
            log,
            flaws,
            gap,
            ..
        } = self;
        Ok(Settings {
            environment,
            user,
            program,
            log: settings.log.or(log),
            flaws,
            gap,
            ..settings
        })
    }

    fn check_size(&self, settings: &Settings) -> Result<(), String> {
        // Kubernetes gives a process several variables for each service.
        if self.environment.len() > MAX_VARIABLES && !matches!(self.root, Root::Process(_)) {
            return Err(format!("sets more than {MAX_VARIABLES} variables"));
        }
        let is_huge =
            |value: &str| value.len() > LONGEST_VALUE || value.split(',').count() > MAX_ITEMS;
        let endpoints = self.environment.get_key_value("ETCDCTL_ENDPOINTS");
        settings
            .values
            .iter()
            .chain(endpoints)
            .find(|(_, setting)| is_huge(&setting.value))
            .map_or(Ok(()), |(name, _)| {
                Err(format!(
                    "gives {name} more than {MAX_ITEMS} items or {}",
                    size(LONGEST_VALUE as u64)
                ))
            })
    }

    /// As Go's `flag` package does, but on past the first error.
    fn take_arguments(&mut self, settings: &mut Settings) {
        let mut words = self.arguments.iter().flatten().peekable();
        let mut last = None;
        while let Some(word) = words.next() {
            let Some(body) = word
                .text
                .strip_prefix("--")
                .or(word.text.strip_prefix('-'))
                .filter(|body| !body.is_empty())
            else {
                match word.is_known {
                    true if word.text == "--" && words.peek().is_none() => {}
                    true => self.flaws.push(stray(word, last)),
                    false => {
                        self.gap = Some(format!(
                            "an argument in {} is only known once etcd starts",
                            word.source
                        ))
                    }
                }
                continue;
            };
            let (name, attached) = body
                .split_once('=')
                .map_or((body, None), |(name, value)| (name, Some(value)));
            let flag = flags::find(name);
            last = flag;
            if flag.is_none_or(|flag| flag.since > 3 || flag.until < flags::NEWEST)
                && (word.is_known || flag.is_some())
            {
                // What follows a space is a value that was meant to stand apart, and may be a secret.
                let flag = name
                    .split_once(' ')
                    .map_or(name.into(), |(name, _)| format!("{name} ..."));
                self.flaws.push(Flaw {
                    source: word.source.clone(),
                    kind: FlawKind::Doubtful { flag },
                });
            }
            let (value, from) = match (attached, flag.map(|flag| flag.kind)) {
                (Some(value), _) => (value, word),
                (None, Some(Kind::Switch | Kind::Obsolete)) => ("true", word),
                (None, kind) => {
                    match words.next_if(|next| kind.is_some() || !next.text.starts_with('-')) {
                        Some(next) => (next.text.as_str(), next),
                        None => {
                            self.flaws.extend(kind.map(|_| {
                                Flaw::refused(
                                    &word.source,
                                    format!("--{name} has no value"),
                                    "give it one, or remove it",
                                )
                            }));
                            continue;
                        }
                    }
                }
            };
            if flag.is_some() {
                settings
                    .unresolved
                    .extend((!from.is_known).then(|| name.to_owned()));
                settings.values.insert(
                    name.into(),
                    Setting {
                        value: value.into(),
                        source: from.source.clone(),
                    },
                );
                let variable = self.environment.get(&flags::variable(name));
                let shadows = |variable: &Setting| FlawKind::Shadows {
                    flag: name.into(),
                    variable: variable.source.clone(),
                };
                self.flaws.extend(variable.map(|variable| Flaw {
                    source: word.written_at().into(),
                    kind: shadows(variable),
                }));
            }
        }
    }

    fn take_environment(&mut self, settings: &mut Settings) {
        let mut unknown = Vec::new();
        for (name, setting) in self
            .environment
            .iter()
            .filter(|(_, setting)| !setting.value.is_empty())
        {
            match flags::of_variable(name).filter(|flag| flags::find(flag).is_some()) {
                // From 3.5 etcd leaves ETCD_VERSION alone.
                Some(flag) if flag == "version" || settings.values.contains_key(&flag) => {}
                Some(flag) => {
                    settings
                        .unresolved
                        .extend(self.unresolved.contains(name).then(|| flag.clone()));
                    settings.values.insert(flag, setting.clone());
                }
                None => {
                    unknown.extend(name.strip_prefix("ETCD_").map(|rest| (name, rest, setting)))
                }
            }
        }
        for (name, rest, setting) in unknown.into_iter().take(MAX_FLAWS) {
            if let Some(flag) = flags::meant_by(rest) {
                let kind = FlawKind::Misspelt {
                    name: name.clone(),
                    flag,
                };
                self.flaws.push(Flaw {
                    source: setting.source.clone(),
                    kind,
                });
            }
        }
    }

    fn take_config_file(
        &mut self,
        disk: &Disk,
        file: &Setting,
        settings: &mut Settings,
    ) -> Result<(), Unread> {
        let path = self
            .absolute(&file.value)
            .and_then(|path| self.on_host(disk, &path));
        let path = path.filter(|_| !settings.unresolved.contains("config-file"));
        let Some(path) = path else {
            return Err((
                file.value.clone(),
                FileError::Unusable("cannot be found from this host".into()),
            ));
        };
        self.flaws
            .retain(|flaw| !matches!(flaw.kind, FlawKind::Shadows { .. } | FlawKind::Lost { .. }));
        *settings = Settings {
            config_file: Some(path.clone()),
            ..Settings::default()
        };
        match disk.bytes(&path) {
            Ok(bytes) => {
                let read = config_file::parse(&path, &bytes)
                    .map_err(|why| (path.clone(), FileError::Unusable(why)))?;
                (settings.values, self.gap) = (read.values, read.gap);
                self.flaws.extend(read.flaws);
            }
            Err((_, FileError::Missing)) => self.lacks(&file.source, "config file", &path),
            Err(unread) => return Err(unread),
        }
        self.reads.insert(0, path);
        Ok(())
    }

    /// Turns every path into this host's, and leaves out those that cannot be.
    fn locate_paths(&mut self, disk: &Disk, settings: &mut Settings) {
        let is_named = !settings.unresolved.contains("name") && self.gap.is_none();
        if settings.get("data-dir").is_none() && self.directory.is_some() && is_named {
            let value = format!("{}.etcd", settings.value("name"));
            settings.values.insert(
                "data-dir".into(),
                Setting {
                    value,
                    source: settings.source.clone(),
                },
            );
        }
        let is_file = |output: &&str| output.starts_with('/') && !output.starts_with("/dev/");
        let log = settings.value("log-outputs").split(',').find(is_file);
        settings.log = log.and_then(|path| self.on_host(disk, path)).map(Log::File);

        let paths = settings.values.iter().filter(|(flag, setting)| {
            flags::kind(flag) == Some(Kind::Path) && !setting.value.is_empty()
        });
        for (flag, setting) in paths
            .map(|(flag, setting)| (flag.clone(), setting.clone()))
            .collect::<Vec<_>>()
        {
            let inner = self
                .absolute(&setting.value)
                .filter(|_| !settings.unresolved.contains(&flag));
            let host = inner.as_ref().and_then(|path| self.on_host(disk, path));
            if let (Some(inner), Root::Mounts(mounts)) = (&inner, &self.root) {
                // An image brings the public CAs itself.
                let is_ours = flag.ends_with("-file")
                    && !inner.starts_with("/etc/ssl/certs/")
                    && disk.exists(inner);
                if is_ours
                    && self.gap.is_none()
                    && !mounts
                        .iter()
                        .any(|mount| Path::new(inner).starts_with(&mount.inner))
                {
                    let what =
                        format!("{inner} is on the host, and in none of the container's volumes");
                    self.flaws.push(Flaw::refused(
                        &setting.source,
                        what,
                        "mount its directory, or move the file into one that is mounted",
                    ));
                }
            }
            if host.as_ref() != Some(&setting.value) {
                settings
                    .inner_paths
                    .insert(flag.clone(), setting.value.clone());
            }
            match host {
                Some(value) => drop(settings.values.insert(flag, Setting { value, ..setting })),
                None => {
                    settings.values.remove(&flag);
                    settings.unresolved.insert(flag);
                }
            }
        }
        for name in ["ETCDCTL_CACERT", "ETCDCTL_CERT", "ETCDCTL_KEY"] {
            // These are meant for etcdctl on the host as often as for one in the container.
            let hidden = self
                .environment
                .get(name)
                .filter(|setting| setting.value.starts_with('/') && disk.lacks(&setting.value));
            let path = hidden
                .and_then(|setting| self.on_host(disk, &setting.value))
                .filter(|path| disk.exists(path));
            if let Some((setting, path)) = self.environment.get_mut(name).zip(path) {
                setting.value = path;
            }
        }
    }

    /// A path in quotes is relative to etcd. It is kept as it is, for the rule that reports it.
    fn absolute(&self, path: &str) -> Option<String> {
        match &self.directory {
            _ if path.starts_with(['/', '"', '\'']) => Some(path.into()),
            directory => Some(
                Path::new(directory.as_ref()?)
                    .join(path)
                    .to_string_lossy()
                    .into_owned(),
            ),
        }
    }

    fn on_host(&self, disk: &Disk, path: &str) -> Option<String> {
        match &self.root {
            _ if !path.starts_with('/') => Some(path.into()),
            Root::Host => Some(path.into()),
            Root::Process(pid) => {
                let through = format!("/proc/{pid}/root{path}");
                Some(
                    if disk.is_same_file(path, &through) || disk.lacks(&through) && disk.lacks(path)
                    {
                        path.into()
                    } else {
                        through
                    },
                )
            }
            Root::Mounts(mounts) => {
                let below = mounts.iter().filter_map(|mount| {
                    Some((Path::new(path).strip_prefix(&mount.inner).ok()?, mount))
                });
                let (rest, mount) = below.min_by_key(|(rest, _)| rest.as_os_str().len())?;
                Some(
                    Path::new(mount.host.as_ref()?)
                        .join(rest)
                        .to_string_lossy()
                        .trim_end_matches('/')
                        .into(),
                )
            }
        }
    }
}

/// etcd takes no argument that is not a flag.
fn stray(word: &Word, after: Option<Flag>) -> Flaw {
    let is_secret = after.is_some_and(|flag| flag.name.starts_with("discovery"))
        || word.text.contains("discovery");
    let text = if is_secret {
        "***".into()
    } else {
        clip(
            &mask_credentials(word.text.split('=').next().unwrap_or_default()),
            40,
        )
    };
    let fix = match after {
        Some(flag) if flag.kind == Kind::Switch && values::truth(&text).is_some() => {
            format!("write --{}={text}", flag.name)
        }
        _ if word.text.starts_with('\\') => {
            "remove what follows the backslash at the end of the line".into()
        }
        _ if word.text.starts_with(['\u{2013}', '\u{2014}']) => {
            "write two hyphens in place of the dash".into()
        }
        _ if word.text.starts_with('\u{feff}') => "save the file without a byte-order mark".into(),
        _ if word.text.starts_with('#') => "move the comment to a line of its own".into(),
        _ => "remove it, or the space before it".into(),
    };
    Flaw::refused(
        word.written_at(),
        format!("etcd refuses the argument '{text}', which is not a flag"),
        fix,
    )
}
