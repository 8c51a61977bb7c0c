//! What this host says about its etcd: the running process, and the installer's files.
//!
//! Each format has a parser without I/O. [`launch`] turns what they give into [`Settings`], by etcd's precedence.

mod account;
mod choice;
mod command;
pub mod config_file;
mod disk;
pub mod env_file;
pub mod flags;
#[cfg(test)]
pub(crate) mod fuzz;
pub(crate) mod grpc_proxy;
mod installed;
pub mod launch;
pub(crate) mod neighbours;
pub mod pod;
mod process;
mod settings;
pub mod shell;
mod systemd;
#[cfg(test)]
mod tests;
pub mod unit;
pub mod values;
pub mod version;
pub mod yaml;

pub use self::command::is_etcd;
use self::disk::Disk;
pub use self::installed::{Format, detect};
pub use self::settings::{Account, Flaw, FlawKind, Log, Program, Setting, Settings};
use crate::files::FileError;
use crate::url::Url;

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
        let disk = Disk::default();
        choice::choose(&disk, process::running(&disk), endpoint, given)
    }

    /// The settings in force, or those of the next start.
    pub fn settings(&self, next_start: bool) -> Option<&Settings> {
        self.files.as_ref().filter(|_| next_start).or(self.current())
    }

    /// The settings in force: the process's, or else the files'.
    pub fn current(&self) -> Option<&Settings> {
        let running = self.process.as_ref().and_then(|process| process.settings.as_ref());
        // Behind a missing or ruined file, etcd's defaults would only be a wrong guess.
        running.into_iter().chain(&self.files).find(|settings| settings.gap.is_none() || !settings.values.is_empty())
    }
}
