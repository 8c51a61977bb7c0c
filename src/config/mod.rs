//! What this host says about its etcd: the running process, and the installer's files.

pub mod env_file;
mod process;
mod settings;

use std::net::IpAddr;

pub use self::settings::{Account, Setting, Settings};
use crate::files::{self, FileError};
use crate::url::{CLIENT_PORT, Url};

const ENV_FILES: [&str; 2] = ["/etc/etcd.env", "/etc/etcd-events.env"];

/// The etcd on this host that serves, or would serve, one client port.
#[derive(Clone, Debug, Default)]
pub struct Instance {
    pub process: Option<Process>,
    /// What the next start would read.
    pub files: Option<Settings>,
    /// Files that may be this instance's and could not be read.
    pub unreadable: Vec<(String, FileError)>,
    /// The major and minor version of the installed etcd. None if unknown, or if no rule needs it.
    pub version: Option<(u32, u32)>,
}

#[derive(Clone, Debug)]
pub struct Process {
    pub pid: u32,
    /// None when this user may not see them.
    pub settings: Option<Settings>,
}

impl Instance {
    /// Finds the instance for `endpoint`'s port. A `given` file stands in for the search, and must be readable.
    pub fn find(endpoint: Option<&Url>, given: Option<&str>) -> Result<Self, FileError> {
        let given = given.map(read_env_file).transpose()?;
        let own = given.as_ref().and_then(|settings| settings.urls("listen-client-urls").into_iter().next());
        let usual = Url { tls: false, host: "127.0.0.1".into(), port: CLIENT_PORT };
        let endpoint = endpoint.or(own.as_ref()).unwrap_or(&usual);
        let mut unreadable = Vec::new();
        let files = match given {
            Some(settings) => Some(settings),
            None => best_fit(
                endpoint,
                ENV_FILES.iter().filter_map(|path| match read_env_file(path) {
                    Err(FileError::Missing) => None,
                    read => read.map_err(|error| unreadable.push((path.to_string(), error))).ok(),
                }),
                |settings| Some(settings),
            ),
        };
        let mut process = best_fit(endpoint, process::running(), |process| process.settings.as_ref());
        if let (Some(running), Some(files)) = (process.as_mut().and_then(|p| p.settings.as_mut()), &files) {
            for (flag, setting) in &mut running.values {
                if let Some(written) = files.get(flag).filter(|written| written.value == setting.value) {
                    setting.source.clone_from(&written.source);
                }
            }
        }
        Ok(Self { process, files, unreadable, version: None })
    }

    /// The settings in force, or those of the next start.
    pub fn settings(&self, next_start: bool) -> Option<&Settings> {
        self.files.as_ref().filter(|_| next_start).or(self.current())
    }

    /// The settings in force: the process's, or else the files'.
    pub fn current(&self) -> Option<&Settings> {
        self.process.as_ref().and_then(|process| process.settings.as_ref()).or(self.files.as_ref())
    }
}

/// Of the candidates on the endpoint's port, the one on its address, or else the first.
fn best_fit<T>(
    endpoint: &Url,
    candidates: impl IntoIterator<Item = T>,
    settings: impl Fn(&T) -> Option<&Settings>,
) -> Option<T> {
    let misfit = |candidate: &T| {
        let urls = settings(candidate)?.urls("listen-client-urls");
        let on_port = urls.iter().filter(|url| url.port == endpoint.port);
        on_port.map(|url| url.ip() != endpoint.host.parse::<IpAddr>().ok()).min()
    };
    let fitting = candidates.into_iter().filter_map(|candidate| Some((misfit(&candidate)?, candidate)));
    fitting.min_by_key(|(misfit, _)| *misfit).map(|(_, candidate)| candidate)
}

fn read_env_file(path: &str) -> Result<Settings, FileError> {
    Ok(from_environment(path, env_file::parse(path, &files::read_text(path)?)))
}

fn from_environment(source: &str, variables: Vec<(String, Setting)>) -> Settings {
    let flag = |(name, setting): &(String, Setting)| {
        Some((name.strip_prefix("ETCD_")?.to_lowercase().replace('_', "-"), setting.clone()))
    };
    let values = variables.iter().filter_map(flag).collect();
    Settings { source: source.into(), values, environment: variables.into_iter().collect(), user: None }
}
