//! The arguments, and the files that they or the settings name.

use super::Topic;
use super::finding::{Code, Finding, Retry, Tier, Weight};
use crate::analysis::{Member, Target, View};
use crate::base::file_error::FileError;
use crate::base::text::list;
use crate::model::{Require, Unreadable};

pub const TOPIC: Topic = Topic {
    check: "config",
    codes: &[
        &INVALID_ARGUMENT,
        &FILE_UNREADABLE,
        &MODULE_UNUSABLE,
        &INTERNAL_ERROR,
        &RESULT_MISSING,
    ],
    findings,
    skipped,
};

static INVALID_ARGUMENT: Code = Code {
    name: "invalid_argument",
    tier: Tier::Input,
    retry: Retry::No,
    meaning: "An argument is unknown, malformed or ambiguous.",
    detection: "Arguments are checked before anything is probed, and `member` against the member list.",
    remedy: "Correct it. The message names the nearest right spelling.",
};

pub static FILE_UNREADABLE: Code = Code {
    name: "file_unreadable",
    tier: Tier::Input,
    retry: Retry::No,
    meaning: "A file is missing, forbidden, too large or not PEM, or it is an encrypted key.",
    detection: "A file named in an argument must be readable. A file that was only found makes its check skipped, \
        unless the local member needs it to start, or fails its handshakes without it. Its user must be able to read it too.",
    remedy: "Correct the path or the file. If it is forbidden, run as root.",
};

/// Only the collection's action plugin raises it.
pub static MODULE_UNUSABLE: Code = Code {
    name: "module_unusable",
    tier: Tier::Input,
    retry: Retry::No,
    meaning: "The collection cannot run etcd_health on this host. This says nothing about the cluster.",
    detection: "No binary fits the host's `uname -sm`, every temporary directory is noexec, or the binary ends \
        without a result.",
    remedy: "Install the collection from a release, which holds static binaries, or do what the message says.",
};

static INTERNAL_ERROR: Code = Code {
    name: "internal_error",
    tier: Tier::Input,
    retry: Retry::No,
    meaning: "etcd_health itself failed. This says nothing about the cluster.",
    detection: "A panic, or a round that overran its deadline, as when a file system hangs.",
    remedy: "Report it, with the arguments and the whole result.",
};

pub static RESULT_MISSING: Code = Code {
    name: "result_missing",
    tier: Tier::Input,
    retry: Retry::No,
    meaning: "A host in `merge` gave no result. That is info where the other hosts can answer for it.",
    detection: "What was registered for it says that it was unreachable or skipped, or is not this module's result.",
    remedy: "Let Ansible reach the host, and run the check there too.",
};

pub fn invalid_argument(why: &str) -> Finding {
    INVALID_ARGUMENT
        .finding(Weight::Fatal, why, "Correct the argument.")
        .source("arguments")
}

pub fn internal_error(why: &str) -> Finding {
    let summary = format!("etcd_health failed, and knows nothing about the cluster: {why}");
    INTERNAL_ERROR.finding(
        Weight::Fatal,
        summary,
        "Please report this, with the arguments.",
    )
}

pub fn unreadable(weight: Weight, file: &Unreadable) -> Finding {
    let Unreadable {
        path,
        source,
        error,
        ..
    } = file;
    let fix = match error {
        FileError::Forbidden => {
            "Run as root (become: true), or name a file that this user may read.".into()
        }
        FileError::Missing => format!("Put the file there, or correct the path in {source}."),
        FileError::Unusable(_) => format!("Replace the file, or correct the path in {source}."),
    };
    FILE_UNREADABLE
        .finding(weight, format!("{path} {error}"), fix)
        .subject(path)
        .source(source)
}

fn findings(view: &View) -> Vec<Finding> {
    let evidence = view.evidence;
    let config = evidence
        .params
        .config
        .as_deref()
        .zip(evidence.unreadable_config.as_ref());
    let config = config.map(|(path, error)| Unreadable {
        path,
        source: "config",
        given: true,
        error,
    });
    let given = evidence
        .client
        .unreadable()
        .filter(|file| file.given)
        .chain(config);
    let mut findings: Vec<_> = given.map(|file| unreadable(Weight::Fatal, &file)).collect();

    if view.start_matters() || evidence.fails_own_handshake() {
        let own = [&evidence.server, &evidence.peer, &evidence.dialer]
            .into_iter()
            .flat_map(|side| side.unreadable());
        let needed = own.filter(|file| *file.error != FileError::Forbidden);
        findings.extend(
            needed.map(|file| unreadable(Weight::Fault, &file).about([view.local_label()])),
        );
    }
    // Without the settings the endpoint and its scheme are guesses, so a failure to talk to it is not etcd's fault.
    let is_blind = evidence.params.endpoints.is_empty()
        && evidence.client.cert.is_none()
        && view.answered().next().is_none()
        && evidence
            .instance
            .unreadable
            .iter()
            .any(|(_, error)| *error == FileError::Forbidden)
        && evidence.probes.iter().any(|probe| probe.spoke());
    if (is_blind || evidence.params.require.is_about_next_start())
        && evidence.instance.files.is_none()
    {
        let hidden = evidence.instance.unreadable.iter();
        let hidden = hidden.map(|(path, error)| Unreadable {
            path,
            source: "config",
            given: false,
            error,
        });
        findings.extend(hidden.map(|file| unreadable(Weight::Fatal, &file)));
    }
    let targets = evidence
        .params
        .require
        .has_targets()
        .then(|| view.targets().err())
        .flatten();
    let asked = view
        .targets()
        .ok()
        .filter(|_| evidence.params.require == Require::Member && view.serves());
    for Target { label, .. } in asked
        .iter()
        .flatten()
        .filter(|target| target.member.is_some_and(Member::is_unseen))
    {
        let finding = invalid_argument(&format!(
            "{label} runs, and no client URL leads to it from here"
        ));
        findings.push(Finding {
            fix: "Run this on its own host.".into(),
            ..finding
        });
    }
    let assumed = evidence
        .params
        .assume_down
        .iter()
        .filter_map(|word| view.find(word).err());
    findings.extend(
        targets
            .into_iter()
            .chain(assumed)
            .map(|why| invalid_argument(&why)),
    );
    findings
}

fn skipped(view: &View) -> Option<String> {
    let instance = &view.evidence.instance;
    match (&instance.unreadable[..], instance.current()) {
        ([], Some(_)) => None,
        ([], None) => Some(format!(
            "no etcd on this host is set up for port {}",
            view.evidence.endpoints[0].port
        )),
        (files, _) => Some(list(
            files.iter().map(|(path, error)| format!("{path} {error}")),
        )),
    }
}
