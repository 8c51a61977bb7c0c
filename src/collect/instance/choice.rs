//! Of all the processes and files on a host, those that are one instance.

use std::cmp::Reverse;

use super::disk::Disk;
use super::installed::{self, Installed, KUBESPRAY, MICROK8S_PORT, Search};
use super::process::Running;
use crate::base::file_error::FileError;
use crate::base::url::{CLIENT_PORT, Url};
use crate::formats::settings::{Flaw, FlawKind, Program, Settings, flags, version};
use crate::model::{Instance, Process};

pub fn choose(
    disk: &Disk,
    running: Vec<Running>,
    endpoint: Option<&Url>,
    given: Option<&str>,
) -> Result<Instance, FileError> {
    let mut search = installed::search(
        disk,
        running
            .iter()
            .filter_map(|process| process.unit.clone())
            .collect(),
    );
    if let Some(path) = given {
        search = narrow(disk, search, path)?;
    }
    let Search {
        found,
        mut unreadable,
    } = search;
    let endpoint = endpoint
        .cloned()
        .unwrap_or_else(|| usual_endpoint(&found, &running, given.is_some()));
    let misfit_of = |found: &Installed| misfit(&found.settings, found.usual_port(), &endpoint);

    for unread in running
        .iter()
        .filter_map(|process| process.settings.as_ref().err())
    {
        unreadable.extend(Some(unread.clone()).filter(|unread| !unreadable.contains(unread)));
    }
    let process = running
        .into_iter()
        .filter_map(|process| Some((process_misfit(&process, &endpoint)?, process)));
    let process = process
        .min_by_key(|(misfit, _)| *misfit)
        .map(|(_, process)| process);
    let mut process = process.map(
        |Running {
             pid,
             settings,
             is_veiled,
             ..
         }| Process {
            pid,
            settings: settings.ok().filter(|_| !is_veiled),
        },
    );

    let running = process
        .as_mut()
        .and_then(|process| process.settings.as_mut());
    let is_alone = running.is_none();
    let own = running.and_then(|running| {
        let sourced: Vec<_> = found
            .iter()
            .filter_map(|found| as_sourced(disk, found))
            .collect();
        let own = found
            .iter()
            .chain(&sourced)
            .filter(|found| is_kin(running, &found.settings, misfit_of(found).is_some()));
        let own = own.min_by_key(|found| Reverse(agreement(running, &found.settings)));
        let suspects = match &running.config_file {
            Some(path) => vec![path.clone()],
            None if own.is_none() && running.variable("ETCD_DATA_DIR").is_some() => {
                env_files(&found, endpoint.port)
            }
            None => Vec::new(),
        };
        suspects
            .iter()
            .find_map(|path| emptied(disk, path))
            .or_else(|| match own {
                Some(found) => Some(join(disk, running, found.clone())),
                None => (running.config_file.is_some() && given.is_none()).then(|| running.clone()),
            })
    });
    // A package's unit that nobody has set up yields to anything that somebody has.
    let is_bare = |settings: &Settings| {
        settings.get("listen-client-urls").is_none() && settings.flaws.is_empty()
    };
    let fits = |found: &Installed| {
        given.is_some() || misfit_of(found).is_some() && (is_alone || !is_bare(&found.settings))
    };
    let files = own.or_else(|| {
        let fitting = found.into_iter().filter(fits);
        Some(
            fitting
                .min_by_key(|found| {
                    (
                        misfit_of(found).is_none(),
                        is_bare(&found.settings),
                        misfit_of(found),
                    )
                })?
                .settings,
        )
    });
    let version = match files.as_ref().and_then(|files| files.program.as_ref()) {
        Some(Program::Image(image)) => version::of_image(image),
        _ => None,
    };
    Ok(Instance {
        process,
        files,
        unreadable,
        version,
    })
}

/// Where the variables of an etcd on this port may have come from.
fn env_files(found: &[Installed], port: u16) -> Vec<String> {
    let read = found
        .iter()
        .filter(|found| found.usual_port() == port)
        .flat_map(|found| found.reads.clone());
    read.chain(
        KUBESPRAY
            .iter()
            .filter(|(own, _)| *own == port)
            .map(|(_, path)| path.to_string()),
    )
    .collect()
}

/// What a full disk or a failed template leaves of a running member's settings. A package's file comes as comments.
fn emptied(disk: &Disk, path: &str) -> Option<Settings> {
    let may_be_packaged = ["/etc/default/", "/etc/sysconfig/"]
        .iter()
        .any(|place| path.starts_with(place));
    let says_nothing = |line: &str| {
        line.trim().is_empty() || !may_be_packaged && line.trim_start().starts_with('#')
    };
    let what =
        format!("{path} is empty, so etcd would start as another member than the one that runs");
    disk.text(path)
        .ok()?
        .lines()
        .all(says_nothing)
        .then(|| Settings {
            source: path.into(),
            gap: Some(format!("{path} is empty")),
            flaws: vec![Flaw::refused(path, what, "put the settings back")],
            ..Settings::default()
        })
}

/// A given file is read through the unit or the pod that uses it, or else by itself.
fn narrow(disk: &Disk, search: Search, path: &str) -> Result<Search, FileError> {
    let uses = |found: &Installed| found.reads.iter().any(|own| disk.is_same_file(own, path));
    let is_empty = disk
        .bytes(path)
        .map_err(|(_, error)| error)?
        .trim_ascii()
        .is_empty();
    let found: Vec<_> = search.found.into_iter().filter(uses).collect();
    if !found.is_empty() {
        return Ok(Search {
            found,
            unreadable: Vec::new(),
        });
    }
    match installed::read(disk, path) {
        Ok(_) if is_empty => Err(FileError::Unusable("is empty".into())),
        Ok(found) => Ok(Search {
            found: vec![found],
            unreadable: Vec::new(),
        }),
        Err((unread, error)) if disk.is_same_file(&unread, path) => Err(error),
        Err(unread) => Ok(Search {
            found,
            unreadable: vec![unread],
        }),
    }
}

fn usual_endpoint(found: &[Installed], running: &[Running], is_given: bool) -> Url {
    let usual = Url {
        tls: false,
        host: "127.0.0.1".into(),
        port: CLIENT_PORT,
    };
    let is_taken = running
        .iter()
        .any(|process| process_misfit(process, &usual).is_some())
        || found
            .iter()
            .any(|found| misfit(&found.settings, found.usual_port(), &usual).is_some());
    match found
        .first()
        .and_then(|found| found.settings.urls("listen-client-urls").into_iter().next())
    {
        Some(own) if is_given => own,
        _ if !is_taken && found.iter().any(Installed::is_microk8s) => {
            usual.with_port(MICROK8S_PORT)
        }
        _ => usual,
    }
}

/// None if the settings are for another port, and false if they are for the endpoint's very address.
fn misfit(settings: &Settings, usual_port: u16, endpoint: &Url) -> Option<bool> {
    // A malformed URL still shows which instance it was meant for.
    let port = |url: &str| {
        url.rsplit_once(':')?
            .1
            .split(|c: char| !c.is_ascii_digit())
            .next()?
            .parse::<u16>()
            .ok()
    };
    let ports = |flag| {
        Some(
            settings
                .get(flag)?
                .value
                .split(',')
                .filter_map(port)
                .collect::<Vec<_>>(),
        )
        .filter(|ports| !ports.is_empty())
    };
    let is_default = settings.get("listen-client-urls").is_none()
        && settings.flaws.is_empty()
        && settings.gap.is_none();
    let guessed = || {
        if is_default {
            vec![CLIENT_PORT]
        } else {
            ports("advertise-client-urls").unwrap_or(vec![usual_port])
        }
    };
    let is_there = |url: &Url| url.port == endpoint.port && url.host == endpoint.host;
    let is_on_port = ports("listen-client-urls")
        .unwrap_or_else(guessed)
        .contains(&endpoint.port);
    is_on_port.then(|| !settings.urls("listen-client-urls").iter().any(is_there))
}

fn process_misfit(process: &Running, endpoint: &Url) -> Option<bool> {
    match &process.settings {
        Ok(settings) if process.is_veiled && settings.get("listen-client-urls").is_none() => None,
        Ok(settings) => misfit(settings, CLIENT_PORT, endpoint),
        Err(_) => None,
    }
}

/// Whether the files are the process's, however they were edited since, and not those of some other installation.
fn is_kin(running: &Settings, files: &Settings, is_on_port: bool) -> bool {
    let shares = |flag: &str| {
        !files.written(flag).is_empty() && files.written(flag) == running.written(flag)
    };
    let is_set = |flag: &str| files.get(flag).is_some() && shares(flag);
    match (&running.config_file, &files.config_file) {
        (Some(own), Some(other)) if own == other => true,
        (Some(_), None) => false,
        _ if shares("data-dir") && (is_on_port || is_set("name")) => true,
        _ => {
            is_on_port
                && (is_set("name")
                    || is_set("initial-advertise-peer-urls")
                    || is_set("advertise-client-urls")
                    || !files.flaws.is_empty())
        }
    }
}

fn agreement(running: &Settings, files: &Settings) -> usize {
    files
        .values
        .keys()
        .filter(|flag| {
            running.values.contains_key(*flag) && running.written(flag) == files.written(flag)
        })
        .count()
}

/// With no unit in sight, a process that has the values of `export` lines shows that a shell reads the file.
fn as_sourced(disk: &Disk, found: &Installed) -> Option<Installed> {
    let exports =
        found.settings.flaws.iter().any(
            |flaw| matches!(&flaw.kind, FlawKind::Lost { why, .. } if why.contains("'export'")),
        );
    installed::read_as_sourced(
        disk,
        found
            .reads
            .first()
            .filter(|_| found.lacks_command && exports)?,
    )
}

/// Gives the process's values their lines, and the files what only the process shows.
fn join(disk: &Disk, running: &mut Settings, found: Installed) -> Settings {
    let mut files = found.settings;
    for flag in running.values.keys().cloned().collect::<Vec<_>>() {
        let is_same = files.written(&flag) == running.written(&flag);
        let is_flag = running.variable(&flags::variable(&flag)).is_none();
        let Some(own) = running.values.get_mut(&flag) else {
            continue;
        };
        match files.values.get(&flag) {
            Some(written) if is_same && disk.is_same_file(&own.value, &written.value) => {
                own.clone_from(written)
            }
            Some(written) if is_same => own.source.clone_from(&written.source),
            None if is_same
                || found.lacks_command && is_flag && !files.unresolved.contains(&flag) =>
            {
                files.values.insert(flag.clone(), own.clone());
                files.unresolved.remove(&flag);
                files.inner_paths.extend(
                    running
                        .inner_paths
                        .get(&flag)
                        .map(|path| (flag, path.clone())),
                );
            }
            _ => {}
        }
    }
    for (name, own) in &mut running.environment {
        if let Some(written) = files
            .environment
            .get(name)
            .filter(|written| written.value == own.value)
        {
            own.source.clone_from(&written.source);
        }
    }
    if found.lacks_command {
        files.user.clone_from(&running.user);
    }
    files
}
