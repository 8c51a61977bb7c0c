//! Settings whose effect on the next start cannot be told from here.

use super::mistake::{Clauses, Edit, Mistake};
use super::{CONFIG_UNVERIFIED, Subject};
use crate::formats::pki::{self, Usage};
use crate::formats::settings::flags::{self, Kind};
use crate::model::{Credentials, LISTEN_FLAGS};
use crate::rules::{Code, Finding, Weight};

#[derive(Clone, Copy, Debug)]
pub enum Doubt {
    LockedMemory,
    UnixSocket,
    ClientNames,
    RefusesOurCertificate,
    UntrustedByUs,
    SystemAuthorities,
    Proxy,
    HugeQuota,
    FileOutOfSight,
    DirectoryMayBeMade,
    TlsVersion,
    PeerSuites,
    UnknownToUs,
    UnknownV2Stage,
    ComputedValue,
}

#[derive(Debug)]
struct Unverified {
    name: String,
    doubt: Doubt,
}

pub fn findings(subject: &Subject) -> Vec<Finding> {
    let files = subject.files;
    let mut doubts = Vec::new();
    let is_root = files.user.as_ref().is_some_and(|user| user.uid == 0) && !files.is_contained();
    for flag in ["experimental-memory-mlock", "memory-mlock"] {
        if subject.is_on(flag) && !is_root {
            doubts.push((flag, Doubt::LockedMemory));
        }
    }
    for flag in LISTEN_FLAGS {
        let mut urls = subject.value(flag).split(',');
        if urls.any(|url| url.trim().starts_with("unix")) {
            doubts.push((flag, Doubt::UnixSocket));
        }
    }
    let names = "client-cert-allowed-hostname";
    if subject.is_given(names) && subject.listens_with_tls("listen-client-urls") {
        doubts.push((names, Doubt::ClientNames));
    }
    let is_listed = files
        .initial_cluster()
        .iter()
        .any(|(name, _)| name == files.value("name"));
    if subject.is_proxy() && subject.bootstraps && is_listed {
        doubts.push(("proxy", Doubt::Proxy));
    }
    doubts
        .into_iter()
        .filter_map(|(flag, doubt)| finding(subject, flag, doubt))
        .chain(client_trust(subject))
        .chain(
            files
                .unresolved
                .iter()
                .filter_map(|flag| computed(subject, flag)),
        )
        .collect()
}

/// Only its clients know their CA and certificates. Ours are a sample, and a file may change under the same name.
fn client_trust(subject: &Subject) -> Option<Finding> {
    let (files, evidence) = (subject.files, subject.view.evidence);
    if !evidence.params.require.is_about_next_start()
        || !subject.listens_with_tls("listen-client-urls")
    {
        return None;
    }
    let distrusts = |judge: &Credentials, holder: &Credentials, usage| {
        let (Some(roots), Some(chain)) = (judge.roots(), holder.chain()) else {
            return false;
        };
        if pki::old_go_accepts(chain, Some(roots), None, usage, evidence.now) {
            return false;
        }
        let faults = pki::verify(chain, Some(roots), None, usage, evidence.now);
        faults
            .iter()
            .any(|fault| matches!(fault, pki::Fault::Untrusted { .. }))
    };
    let (ours, server) = (&evidence.client, &evidence.server);
    // Where nothing names them, ours are only a guess.
    let (flag, doubt) = if ours.cert.as_ref().is_some_and(|cert| cert.given)
        && distrusts(server, ours, Usage::Client)
    {
        ("trusted-ca-file", Doubt::RefusesOurCertificate)
    } else if ours.ca.as_ref().is_some_and(|ca| ca.given) && distrusts(ours, server, Usage::Server)
    {
        ("cert-file", Doubt::UntrustedByUs)
    } else if subject.is_on("client-cert-auth") && server.ca.is_none() && server.cert.is_some() {
        // The running etcd shows that this works only if it has no CA either.
        let loses_ca = subject
            .running()
            .is_some_and(|running| running.get("trusted-ca-file").is_some());
        if !loses_ca {
            return finding(subject, "client-cert-auth", Doubt::SystemAuthorities);
        }
        ("client-cert-auth", Doubt::SystemAuthorities)
    } else {
        return None;
    };
    Some(at(files.source_of(flag), files.spelling(flag), doubt))
}

/// None unless a start is asked about, and none for a value that the running etcd has shown to work.
pub fn finding(subject: &Subject, flag: &str, doubt: Doubt) -> Option<Finding> {
    let (files, view) = (subject.files, subject.view);
    let is_proven = subject.running().is_some_and(|running| {
        running.get(flag).is_some() && running.written(flag) == files.written(flag)
    });
    if !view.evidence.params.require.is_about_next_start() || is_proven {
        return None;
    }
    Some(at(files.source_of(flag), files.spelling(flag), doubt))
}

pub fn at(source: &str, name: String, doubt: Doubt) -> Finding {
    Edit::new(source, Unverified { name, doubt }).finding(Weight::Warning)
}

fn computed(subject: &Subject, flag: &str) -> Option<Finding> {
    let has_worked = subject
        .running()
        .is_some_and(|running| running.get(flag).is_some() || running.unresolved.contains(flag));
    // A directory in no volume has a finding of its own.
    let is_unmounted = subject
        .files
        .start
        .place(flag)
        .is_some_and(|place| place.volume.is_none());
    if has_worked || is_unmounted {
        return None;
    }
    let finding = finding(subject, flag, Doubt::ComputedValue)?;
    // Installers fill in the host's name and address as a matter of course.
    let is_usual =
        matches!(flag, "name" | "initial-cluster") || flags::kind(flag) == Some(Kind::Urls);
    Some(if is_usual {
        finding.weighing(Weight::Info)
    } else {
        finding
    })
}

impl Mistake for Unverified {
    fn code(&self) -> &'static Code {
        &CONFIG_UNVERIFIED
    }

    fn setting(&self) -> &str {
        &self.name
    }

    fn clauses(&self) -> Clauses {
        let (why, fix) = match self.doubt {
            Doubt::LockedMemory => (
                "etcd exits unless it may lock its whole database in memory",
                "keep it only if etcd has LimitMEMLOCK=infinity or CAP_IPC_LOCK",
            ),
            Doubt::UnixSocket => (
                "Unix sockets are not examined",
                "check that etcd may make the socket there",
            ),
            Doubt::ClientNames => (
                "the certificates of its clients are not on this host",
                "check that each client's certificate has one of those names",
            ),
            Doubt::RefusesOurCertificate => (
                "it would refuse the client_cert of this check, and perhaps its other clients",
                "check that it holds the CA of every client",
            ),
            Doubt::UntrustedByUs => (
                "the ca_cert of this check did not sign it, so its clients may refuse it too",
                "check that every client trusts its CA",
            ),
            Doubt::SystemAuthorities => (
                "no CA is named, so only clients with a certificate from one of the system's CAs get in",
                "name the clients' CA in trusted-ca-file",
            ),
            Doubt::Proxy => (
                "it would be a v2 proxy, and no member",
                "turn it off if this host is to be a member",
            ),
            Doubt::HugeQuota => (
                "etcd maps that much memory, which the kernel may refuse",
                "choose a smaller value, in bytes",
            ),
            Doubt::FileOutOfSight => (
                "it names a file that cannot be seen from here",
                "check that etcd can open that file",
            ),
            Doubt::DirectoryMayBeMade => (
                "it names a file in a directory that does not exist yet",
                "check that the directory is made before etcd starts",
            ),
            Doubt::TlsVersion => (
                "no suite fits the certificate's key, and this etcd may lack TLS 1.3",
                "add a suite for that kind of key",
            ),
            Doubt::PeerSuites => (
                "the other members offer none of these suites unless they are told to",
                "check that every member has one of them",
            ),
            Doubt::UnknownToUs => (
                "this etcd is newer than any that etcd_health knows",
                "check it against etcd --help",
            ),
            Doubt::UnknownV2Stage => (
                "etcd does not know its value, and crashes on it if the v2 store has keys",
                "write not-yet or write-only",
            ),
            Doubt::ComputedValue => (
                "what it stands for is only known once etcd starts",
                "check the value by hand",
            ),
        };
        let name = &self.name;
        Clauses::new(
            format!("whether etcd will work with {name} is not known: {why}"),
            fix,
        )
    }
}
