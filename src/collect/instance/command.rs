//! From the command that a unit or a pod runs to etcd's own, through shells, scripts and `docker run`.

use super::account;
use super::disk::{Disk, Unread};
use super::launch::{Launch, Mount, Root};
use crate::base::file_error::FileError;
use crate::formats::settings::shell::{self, Word};
use crate::formats::settings::{Program, env_file};

/// Programs that run the rest of their command line.
const PREFIXES: [&str; 8] = [
    "exec", "env", "nice", "ionice", "chrt", "taskset", "numactl", "nohup",
];
const SHELLS: [&str; 4] = ["sh", "bash", "dash", "ash"];
const ENGINES: [&str; 3] = ["docker", "podman", "nerdctl"];
/// The options of `docker run` that take no value.
const SWITCHES: &str = "-d -i -t -it -ti -dt -dit -itd -P --detach --init --interactive --no-healthcheck --no-hosts \
    --oom-kill-disable --privileged --read-only --replace --rm --sig-proxy --tty";
/// The most shells and scripts between a unit and etcd.
const DEPTH: u8 = 3;

/// `etcd`, also with a version after it.
pub fn is_etcd(name: &str) -> bool {
    let is_version = |rest: &str| {
        rest.trim_start_matches(['-', '_', 'v'])
            .starts_with(|c: char| c.is_ascii_digit())
    };
    name.strip_prefix("etcd")
        .is_some_and(|rest| rest.is_empty() || is_version(rest))
}

/// None if the command starts no etcd server on this host's network.
pub fn follow(disk: &Disk, launch: Launch, command: Vec<Word>) -> Result<Option<Launch>, Unread> {
    step(disk, launch, &command, DEPTH)
}

pub fn script(
    disk: &Disk,
    launch: Launch,
    path: &str,
    text: &str,
) -> Result<Option<Launch>, Unread> {
    run_script(disk, launch, path, text, &[], DEPTH)
}

fn step(
    disk: &Disk,
    mut launch: Launch,
    command: &[Word],
    depth: u8,
) -> Result<Option<Launch>, Unread> {
    let Some((before, [program, arguments @ ..])) = start(command).map(|at| command.split_at(at))
    else {
        return Ok(None);
    };
    before.iter().for_each(|word| launch.assign(word));
    let is_here = matches!(launch.root, Root::Host);
    match arguments {
        _ if depth == 0 => Ok(None),
        [option, line, ..]
            if SHELLS.contains(&program.name())
                && option.text.starts_with('-')
                && option.text.ends_with('c') =>
        {
            let known = |name: &str| Some(launch.environment.get(name)?.value.clone());
            let mut commands = shell::commands("", &line.text, &known);
            commands
                .iter_mut()
                .flatten()
                .for_each(|word| word.source = line.written_at().into());
            if commands.len() > 1 {
                launch.gap = Some(format!(
                    "{} runs other commands before etcd",
                    line.written_at()
                ));
            }
            let own = commands.iter().rfind(|command| leads_to_etcd(command));
            own.map_or(Ok(None), |command| step(disk, launch, command, depth - 1))
        }
        [verb, rest @ ..] if ENGINES.contains(&program.name()) && verb.text == "run" => {
            container(disk, launch, rest, depth)
        }
        _ if is_here && program.name().contains("etcd") && disk.is_script(&program.text) => {
            run_script(
                disk,
                launch,
                &program.text,
                &disk.text(&program.text)?,
                arguments,
                depth,
            )
        }
        _ if !is_etcd(program.name()) || !serves(arguments) => Ok(None),
        _ => {
            launch
                .program
                .get_or_insert(Program::File(program.text.clone()));
            Ok(Some(Launch {
                arguments: Some(arguments.to_vec()),
                ..launch
            }))
        }
    }
}

/// Whether etcd would be a server with these arguments.
pub fn serves(arguments: &[Word]) -> bool {
    let others = [
        "gateway",
        "grpc-proxy",
        "--version",
        "-version",
        "--help",
        "-h",
    ];
    arguments
        .first()
        .is_none_or(|first| !others.contains(&first.text.as_str()))
}

/// Where the real program stands, after assignments and after `nice` and its like.
fn start(command: &[Word]) -> Option<usize> {
    let first = command
        .iter()
        .position(|word| word.assignment().is_none())?;
    if !PREFIXES.contains(&command[first].name()) {
        return Some(first);
    }
    let is_program = |word: &Word| {
        is_etcd(word.name()) || ENGINES.contains(&word.name()) || SHELLS.contains(&word.name())
    };
    command
        .iter()
        .position(|word| word.assignment().is_none() && is_program(word))
}

fn leads_to_etcd(command: &[Word]) -> bool {
    start(command).is_some_and(|at| match &command[at..] {
        [program, verb, ..] if ENGINES.contains(&program.name()) => verb.text == "run",
        [program, arguments @ ..] => is_etcd(program.name()) && serves(arguments),
        [] => false,
    })
}

fn run_script(
    disk: &Disk,
    mut launch: Launch,
    path: &str,
    text: &str,
    arguments: &[Word],
    depth: u8,
) -> Result<Option<Launch>, Unread> {
    // A script may change any variable, so none is taken as known.
    let commands = shell::commands(path, &launch.with_unix_lines(path, text), &|_| None);
    launch.reads.push(path.into());
    if commands.len() > 1 {
        launch.gap = Some(format!("the script {path} may add settings"));
    }
    let Some(mut command) = commands.into_iter().rfind(|command| leads_to_etcd(command)) else {
        launch.gap = Some(format!("the script {path} is not understood"));
        return Ok(path
            .rsplit('/')
            .next()
            .is_some_and(is_etcd)
            .then_some(launch));
    };
    if let Some(at) = command.iter().position(|word| word.text == "${@}") {
        command.splice(at..=at, arguments.iter().cloned());
    }
    step(disk, launch, &command, depth - 1)
}

/// `words` follow `docker run`. The container sees nothing of the unit's environment unless an option passes it on.
fn container(
    disk: &Disk,
    mut launch: Launch,
    words: &[Word],
    depth: u8,
) -> Result<Option<Launch>, Unread> {
    let outer = std::mem::take(&mut launch.environment);
    launch
        .flaws
        .retain(|flaw| !matches!(flaw.kind, crate::formats::settings::FlawKind::Lost { .. }));
    (launch.user, launch.directory) = (Some(account::numbered(disk, 0, vec![0])), None);
    let (mut mounts, mut assigned, mut entry, mut shares_network) =
        (Vec::new(), Vec::new(), None, false);
    let mut words = words.iter();
    let image = loop {
        let Some(word) = words.next() else {
            return Ok(None);
        };
        let (option, value) = match word.text.split_once('=') {
            _ if !word.text.starts_with('-') => break word,
            Some((option, value)) => (
                option,
                Word {
                    text: value.into(),
                    ..word.clone()
                },
            ),
            None if SWITCHES.split(' ').any(|switch| switch == word.text) => continue,
            None => (word.text.as_str(), words.next().unwrap_or(word).clone()),
        };
        match option {
            "--env-file" | "-v" | "--volume" | "--mount" if !value.is_known => {
                launch.gap = Some(format!(
                    "{option} in {} is only known once it runs",
                    value.source
                ));
            }
            "--env-file" if launch.reads.len() < 128 => match disk.text(&value.text) {
                Ok(text) => launch.add(&value.text, env_file::docker(&value.text, &text)),
                Err((path, FileError::Missing)) => launch.lacks(&value.source, "env file", &path),
                Err(unread) => return Err(unread),
            },
            "-e" | "--env" => assigned.push(value),
            "-v" | "--volume" => {
                let mut parts = value.text.split(':');
                mounts.extend(
                    parts
                        .next()
                        .zip(parts.next())
                        .map(|(host, inner)| Mount::new(inner, Some(host))),
                );
            }
            "--mount" => {
                let field = |keys: &[&str]| {
                    value
                        .text
                        .split(',')
                        .filter_map(|pair| pair.split_once('='))
                        .find(|(key, _)| keys.contains(key))
                        .map(|(_, path)| path)
                };
                mounts.extend(
                    field(&["target", "dst", "destination"])
                        .map(|inner| Mount::new(inner, field(&["source", "src"]))),
                );
            }
            "--net" | "--network" => shares_network = value.text == "host",
            "--entrypoint" => entry = Some(value),
            "-w" | "--workdir" => launch.directory = Some(value.text),
            "-u" | "--user" => {
                let (user, group) = value.text.split_once(':').unwrap_or((&value.text, "0"));
                let ids = user.parse().ok().zip(group.parse().ok());
                launch.user = ids.map(|(uid, gid)| account::numbered(disk, uid, vec![gid]));
            }
            _ => {}
        }
    };
    for word in assigned {
        launch.environment.extend(
            outer
                .get(&word.text)
                .map(|value| (word.text.clone(), value.clone())),
        );
        launch.assign(&word);
    }
    (launch.root, launch.program) = (
        Root::Mounts(mounts),
        Some(Program::Image(image.text.clone())),
    );
    let mut command: Vec<_> = entry.into_iter().chain(words.cloned()).collect();
    if command
        .first()
        .is_none_or(|first| first.text.starts_with('-'))
        && image.text.contains("etcd")
    {
        launch.gap = Some(format!(
            "the image in {} decides how etcd is started",
            image.source
        ));
        command.insert(0, Word::new("etcd", &image.source));
    }
    if shares_network {
        step(disk, launch, &command, depth - 1)
    } else {
        Ok(None)
    }
}
