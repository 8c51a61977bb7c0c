//! Whether the kernel would run a program's file.

use super::disk::Disk;
use crate::formats::elf;
use crate::formats::settings::Account;
use crate::formats::settings::start::ProgramFault;

/// None if it would, or if that cannot be seen.
pub fn fault(disk: &Disk, path: &str, user: Option<&Account>) -> Option<ProgramFault> {
    let file = disk.inode(path)?;
    if file.is_directory {
        return Some(ProgramFault::NotAProgram);
    }
    let granted = match user {
        Some(user) if user.uid != 0 && user.uid == file.uid => 0o100,
        Some(user) if user.uid != 0 && !file.has_acl && user.gids.contains(&file.gid) => 0o010,
        Some(user) if user.uid != 0 && !file.has_acl => 0o001,
        _ => 0o111,
    };
    if file.mode & granted == 0 {
        return Some(ProgramFault::NotExecutable {
            user: user.map_or("etcd's user", |user| &user.name).into(),
            mode: file.mode,
        });
    }
    if disk.forbids_programs_at(path) {
        return Some(ProgramFault::NoExecMount);
    }
    let (head, length) = disk.head(path, elf::HEAD_SIZE)?;
    if let Some(line) = head.strip_prefix(b"#!") {
        let line = String::from_utf8_lossy(line);
        let interpreter = line.lines().next()?.split_whitespace().next()?.to_owned();
        let is_missing = disk.lacks(&interpreter);
        return is_missing.then_some(ProgramFault::NoInterpreter { interpreter });
    }
    let Some(header) = elf::header(&head) else {
        return Some(ProgramFault::NotAProgram);
    };
    if length < header.length {
        return Some(ProgramFault::CutShort);
    }
    // Not this binary's own architecture, since it may be emulated itself.
    let host = elf::header(&disk.head("/bin/sh", elf::HEAD_SIZE)?.0)?.machine;
    if elf::runs_on(header.machine, host) || has_emulator(disk) {
        return None;
    }
    Some(ProgramFault::OtherArchitecture {
        built_for: elf::architecture(header.machine),
        host: elf::architecture(host),
    })
}

fn has_emulator(disk: &Disk) -> bool {
    let handlers = disk.list("/proc/sys/fs/binfmt_misc");
    handlers
        .iter()
        .any(|name| name.starts_with("qemu") || name == "rosetta")
}
