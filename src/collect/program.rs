//! Runs the two programs that can be asked: etcd for its version, and journalctl.

use std::fs;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use super::{files, instance};
use crate::formats::settings::Program;
use crate::formats::settings::version;
use crate::model::Instance;

/// A cold disk or a busy host can take over a second to start a program of etcd's size.
const PATIENCE: Duration = Duration::from_millis(2500);
pub const LEAST_PATIENCE: Duration = Duration::from_secs(1);
const DIRECTORIES: [&str; 5] = [
    "/usr/local/bin",
    "/usr/bin",
    "/bin",
    "/usr/sbin",
    "/opt/bin",
];

/// That of the program which the next start would run, or else of the running one.
pub fn etcd_version(instance: &Instance, timeout: Duration) -> Option<(u32, u32)> {
    let patience = (timeout / 2).clamp(LEAST_PATIENCE, PATIENCE);
    let running = instance
        .process
        .as_ref()
        .and_then(|process| process.settings.as_ref());
    let mut programs: Vec<_> = instance
        .files
        .iter()
        .chain(running)
        .filter_map(|settings| settings.program.as_ref())
        .collect();
    // A bare name is only a guess at what the process was started from.
    programs.sort_by_key(|program| matches!(program, Program::File(name) if !name.contains('/')));
    programs.into_iter().find_map(|program| match program {
        Program::Image(image) => version::of_image(image),
        Program::File(name) => {
            let path = locate(name)?;
            // A script may start a container, and a process may be called etcd without being one.
            let target = fs::read_link(&path).unwrap_or(path.clone());
            let mut magic = [0; 4];
            files::open(&path).ok()?.read_exact(&mut magic).ok()?;
            let is_etcd =
                instance::is_etcd(target.file_name()?.to_str()?.trim_end_matches(" (deleted)"))
                    && magic == *b"\x7fELF";
            version::of_output(&output(
                is_etcd.then_some(&path)?,
                &["--version"],
                4096,
                patience,
            )?)
        }
    })
}

pub fn locate(name: &str) -> Option<PathBuf> {
    if name.contains('/') {
        return Some(name.into()).filter(|_| name.starts_with('/'));
    }
    DIRECTORIES
        .iter()
        .map(|directory| Path::new(directory).join(name))
        .find(|path| path.is_file())
}

/// The first `most` bytes that it prints in time. It never gets more rights than whoever may change its file.
pub fn output(program: &Path, arguments: &[&str], most: u64, patience: Duration) -> Option<String> {
    let (file, user) = (fs::metadata(program).ok()?, nix::unistd::geteuid().as_raw());
    let mut command = Command::new(program);
    match file.uid() {
        _ if file.mode() & 0o002 != 0 => return None,
        owner if owner == 0 || owner == user => &mut command,
        owner if user == 0 => command.uid(owner).gid(NOBODY),
        _ => return None,
    };
    command
        .args(arguments)
        .env_clear()
        .current_dir("/")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut child = command.spawn().ok()?;
    let (pipe, (sender, receiver)) = (child.stdout.take(), mpsc::channel());
    let reader = std::thread::Builder::new().spawn(move || {
        let mut bytes = Vec::new();
        pipe?.take(most).read_to_end(&mut bytes).ok()?;
        sender.send(bytes).ok()
    });
    let bytes = reader
        .ok()
        .and_then(|_| receiver.recv_timeout(patience).ok());
    let _ = child.kill().and_then(|()| child.wait());
    bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

const NOBODY: u32 = 65_534;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_never_ends_is_cut_short() {
        assert_eq!(
            output(&locate("yes").unwrap(), &["ab"], 5, PATIENCE * 20).as_deref(),
            Some("ab\nab")
        );
        assert_eq!(
            output(&locate("sleep").unwrap(), &["600"], 5, LEAST_PATIENCE),
            None
        );
    }
}
