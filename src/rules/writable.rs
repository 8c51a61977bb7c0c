//! Whether the user that etcd runs as can write to its data directory, and read its certificates.

use super::Topic;
use super::input::FILE_UNREADABLE;
use super::{Code, Depth, Effect, Finding, Retry, Weight};
use crate::analysis::View;
use crate::base::text::{quote, size};
use crate::formats::settings::{Account, Settings};
use crate::model::{DataDir, Inode, Need};

pub const TOPIC: Topic = Topic {
    check: "permissions",
    codes: &[&UNWRITABLE],
    findings,
    skipped,
};

pub static UNWRITABLE: Code = Code {
    name: "data_dir_unwritable",
    depth: Depth::Start,
    effect: Effect::StopsLocalMember,
    retry: Retry::No,
    meaning: "etcd cannot make or write its data directory, so it exits as it starts.",
    detection: "Owners and modes of the directory, its parents, the database and the log are compared with the user \
        that etcd runs as. A read-only mount, a file in place of a directory and too little room for the first \
        log count for any user. \
        Where an access control list decides, nothing is reported.",
    remedy: "Give the directory to etcd's user. A single run as root leaves files that it cannot open.",
};

/// etcd sets this much aside for a log file before it writes to it.
const LOG_SIZE: u64 = 64_000_000;

fn findings(view: &View) -> Vec<Finding> {
    unwritable(view)
        .into_iter()
        .chain(unreadable(view))
        .collect()
}

/// A container's user may be mapped to another.
fn unreadable(view: &View) -> Option<Finding> {
    let evidence = view.evidence;
    let settings = evidence.settings().filter(|own| !own.is_contained())?;
    let user = settings
        .user
        .as_ref()
        .filter(|_| !view.local_runs() || evidence.fails_own_handshake())?;
    let (inode, (summary, fix)) = evidence
        .pem_inodes
        .items()
        .iter()
        .find_map(|inode| Some((inode, denial(&evidence.data, inode, user)?)))?;
    let finding = FILE_UNREADABLE
        .finding(Weight::Fault, summary, fix)
        .about([view.local_reference()]);
    Some(finding.subject(&inode.path).source(&settings.source))
}

fn unwritable(view: &View) -> Option<Finding> {
    let (data, settings) = (&view.evidence.data, view.evidence.settings());
    // A container has the directory mounted, whatever lies above it; and a running etcd has evidently got there.
    let is_mounted = settings.is_some_and(Settings::is_contained);
    let running = view
        .evidence
        .instance
        .process
        .as_ref()
        .and_then(|process| process.settings.as_ref());
    let is_inside = running.is_some_and(|running| running.value("data-dir") == data.path);
    let user = |inode: &Inode| match inode.need {
        Need::Enter | Need::Create if is_mounted || is_inside => None,
        _ => settings?.user.as_ref(),
    };
    let obstacle = |inode: &Inode| {
        misfit(inode)
            .or_else(|| lack_of_room(data, inode))
            .or_else(|| denial(data, inode, user(inode)?))
            .zip(Some(inode.path.clone()))
    };
    let finding = |((summary, fix), path)| {
        let source = settings.map_or("the data_dir argument", |settings| {
            settings.source_of("data-dir")
        });
        UNWRITABLE
            .finding(Weight::Fault, summary, fix)
            .about([view.local_reference()])
            .subject(path)
            .source(source)
    };
    data.inodes
        .iter()
        .filter(|_| view.start_matters())
        .find_map(obstacle)
        .map(finding)
}

fn skipped(view: &View) -> Option<String> {
    let (data, settings) = (&view.evidence.data, view.evidence.settings());
    match () {
        () if !view.start_matters() => None,
        () if !data.is_certain => Some(super::data::UNKNOWN_PLACE.into()),
        () if data.hidden.is_some() => data.hidden.clone(),
        () => settings
            .and_then(|own| own.user.as_ref())
            .is_none()
            .then(|| "etcd's user is not known, or its unit makes the directory".into()),
    }
}

/// What stops even root.
fn misfit(inode: &Inode) -> Option<(String, String)> {
    let (path, word) = (&inode.path, quote(&inode.path));
    if inode.is_directory == (inode.need == Need::Update) {
        let (is, needed) = if inode.is_directory {
            ("a directory", "a file")
        } else {
            ("a file", "a directory")
        };
        let fix = format!(
            "Correct data-dir, or move it out of the way: mv {word} {}",
            quote(format!("{path}.bak"))
        );
        return Some((
            format!("{path} is {is}, and etcd needs {needed} there"),
            fix,
        ));
    }
    (inode.is_on_read_only_mount && inode.need != Need::Enter).then(|| {
        let fix =
            format!("Look in dmesg for disk errors, then mount it for writing. To see the mount: findmnt -T {word}");
        (format!("etcd cannot write to {path}, which is on a read-only mount"), fix)
    })
}

fn lack_of_room(data: &DataDir, inode: &Inode) -> Option<(String, String)> {
    let gets_log = data.has_wal == Ok(false) && data.wal_dir.is_none() && inode.need != Need::Enter;
    let free = inode.free.filter(|free| gets_log && *free < LOG_SIZE)?;
    let summary = format!(
        "{} has {} free, and etcd's first log takes {}",
        inode.path,
        size(free),
        size(LOG_SIZE)
    );
    Some((
        summary,
        format!(
            "Make room, or choose another data-dir. To see the disk: df -h {}",
            quote(&inode.path)
        ),
    ))
}

fn denial(data: &DataDir, inode: &Inode, user: &Account) -> Option<(String, String)> {
    let (bits, verb) = match inode.need {
        Need::Enter => (0o1, "enter"),
        Need::Create => (0o3, "make its directory in"),
        Need::Fill => (0o7, "write to"),
        Need::Update => (0o6, "write to"),
        Need::Read => (0o4, "read"),
    };
    let granted = match () {
        () if user.uid == inode.uid => inode.mode >> 6,
        () if inode.has_acl => bits,
        () if user.gids.contains(&inode.gid) => inode.mode >> 3,
        () => inode.mode,
    };
    if user.uid == 0 || granted & bits == bits {
        return None;
    }
    let Inode {
        path, uid, mode, ..
    } = inode;
    let owner = if *uid == 0 {
        "root".into()
    } else {
        format!("user {uid}")
    };
    let summary = format!(
        "etcd runs as {} and may not {verb} {path} (owner {owner}, mode {mode:o})",
        user.name
    );
    let is_for_log = |wal_dir: &&String| {
        let is_on_way = |own: &str| {
            std::path::Path::new(own).starts_with(path)
                || std::path::Path::new(path).starts_with(own)
        };
        is_on_way(wal_dir) && !is_on_way(&data.path)
    };
    let (name, top) = (
        quote(&user.name),
        quote(
            data.wal_dir
                .as_ref()
                .filter(is_for_log)
                .unwrap_or(&data.path),
        ),
    );
    let fix = match inode.need {
        Need::Enter => format!("Let it through: setfacl -m u:{name}:x {}", quote(path)),
        Need::Read => format!(
            "Give it the file: chown {name} {0} && chmod u+r {0}",
            quote(path)
        ),
        Need::Create => format!("Make the directory for it: install -d -m 700 -o {name} {top}"),
        _ if user.uid == *uid => format!("Give the owner its rights back: chmod -R u+rwX {top}"),
        _ => format!("Give it the directory: chown -RH {name} {top}"),
    };
    Some((summary, fix))
}
