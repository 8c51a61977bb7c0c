//! Certificates: ours, the local member's files, and what each member presents.

mod sighting;

use self::sighting::{Holder, Sighting};
use super::Topic;
use super::{Code, Depth, Effect, Finding, Retry, Weight};
use crate::analysis::MemberRef;
use crate::analysis::View;
use crate::base::text::{date, list, span, unique};
use crate::formats::pki::{self, Fault, Usage};
use crate::model::{Credentials, Failure, Origin, Port};

pub const TOPIC: Topic = Topic {
    check: "certificates",
    codes: &[
        &KEY_MISMATCH,
        &EXPIRED,
        &UNTRUSTED,
        &WRONG_USAGE,
        &NAME_MISMATCH,
        &NOT_YET_VALID,
        &EXPIRING,
    ],
    findings,
    skipped,
};

pub static KEY_MISMATCH: Code = Code {
    name: "cert_key_mismatch",
    depth: Depth::Certificate,
    effect: Effect::ExcludesMember,
    retry: Retry::No,
    meaning: "A key is not the one that its certificate was made for.",
    detection: "The key's public part is compared with the certificate's, for our files and the local member's.",
    remedy: "Use the key that was made with the certificate, or issue a new pair.",
};

pub static EXPIRED: Code = Code {
    name: "cert_expired",
    depth: Depth::Certificate,
    effect: Effect::ExcludesMember,
    retry: Retry::No,
    meaning: "A certificate, or a CA above it, has ended.",
    detection: "Each chain is checked against this host's clock. If that clock is measured wrong, `clock_skew` is the cause.",
    remedy: "Renew it. etcd reads its own certificates anew at each connection, and its CA only when it starts.",
};

pub static UNTRUSTED: Code = Code {
    name: "cert_untrusted",
    depth: Depth::Certificate,
    effect: Effect::ExcludesMember,
    retry: Retry::No,
    meaning: "A certificate is not signed by the CA in use.",
    detection: "Signatures are checked as Go checks them, so a regenerated CA of the same name is told apart.",
    remedy: "Use the CA that signed it, or reissue it from the CA in use.",
};

pub static WRONG_USAGE: Code = Code {
    name: "cert_wrong_usage",
    depth: Depth::Certificate,
    effect: Effect::ExcludesMember,
    retry: Retry::No,
    meaning: "A certificate's extended key usage lacks server or client authentication.",
    detection: "The usage is checked along the whole chain. A peer certificate needs both, because members dial each other.",
    remedy: "Reissue it with serverAuth and clientAuth.",
};

pub static NAME_MISMATCH: Code = Code {
    name: "cert_name_mismatch",
    depth: Depth::Certificate,
    effect: Effect::ExcludesMember,
    retry: Retry::No,
    meaning: "The address that leads to a member is not among its certificate's names.",
    detection: "Dialled and advertised hosts are compared with the subject alternative names. The common name does not count.",
    remedy: "Reissue the certificate with that address, or use an address that it names.",
};

pub static NOT_YET_VALID: Code = Code {
    retry: Retry::If("it becomes valid within 5 minutes"),
    ..Code {
        name: "cert_not_yet_valid",
        depth: Depth::Certificate,
        effect: Effect::ExcludesMember,
        retry: Retry::No,
        meaning: "A certificate, or a CA above it, starts in the future.",
        detection: "Each chain is checked against this host's clock. If that clock is measured wrong, `clock_skew` is the cause.",
        remedy: "Either this clock is behind, or the issuer's was ahead. Set it right, and in the second case reissue.",
    }
};

pub static EXPIRING: Code = Code {
    name: "cert_expiring",
    depth: Depth::Certificate,
    effect: Effect::ExcludesMember,
    retry: Retry::No,
    meaning: "A warning that a certificate, or a CA above it, ends within `cert_warn_days`.",
    detection: "The first end in each chain is compared with this host's clock.",
    remedy: "Renew it before then.",
};

/// How long a certificate's start is worth waiting for.
const WORTH_WAITING: i64 = 300;

/// For each harmful fault that would be gone at `true_time`, the members that it affects.
pub fn mended_by(view: &View, true_time: i64) -> Vec<Vec<MemberRef>> {
    let is_mended = |sighting: &Sighting| match sighting.fault {
        Fault::Expired { not_after, .. } => true_time <= not_after,
        Fault::NotYetValid { not_before, .. } => true_time + 2 >= not_before,
        _ => false,
    };
    let harmful = sighting::all(view)
        .into_iter()
        .filter(|sighting| sighting.weight >= Weight::Fault);
    harmful
        .filter(is_mended)
        .map(|sighting| sighting.members)
        .collect()
}

/// Peers hold the address that a connection comes from against the certificate, whatever address is advertised.
pub fn unnamed_source(view: &View, source: std::net::IpAddr, weight: Weight) -> Finding {
    let dialer = &view.evidence.dialer;
    let (path, names) = (
        dialer.cert_path().unwrap_or_default(),
        dialer
            .leaf()
            .map(pki::Certificate::names)
            .unwrap_or_default(),
    );
    let summary = format!(
        "peers hang up on {}, which dials them from {source}: {path} names only {}",
        view.local_reference(),
        list(&names)
    );
    let otherwise = match names.iter().any(|name| name.starts_with('*')) {
        true => "give that address a PTR record that fits: etcd matches a wildcard in no other way",
        false => "route to the peers from an address that it names",
    };
    let fix =
        format!("Reissue it with {source} among its subject alternative names, or {otherwise}.");
    NAME_MISMATCH
        .finding(weight, summary, fix)
        .subject(path)
        .subject(source)
        .hinders_start_if(true)
}

fn findings(view: &View) -> Vec<Finding> {
    let faults = sighting::all(view)
        .into_iter()
        .map(|sighting| describe(view, sighting));
    faults
        .chain(wrong_keys(view))
        .chain(expiring(view))
        .collect()
}

fn skipped(view: &View) -> Option<String> {
    let evidence = view.evidence;
    let sides = [
        &evidence.client,
        &evidence.server,
        &evidence.peer,
        &evidence.dialer,
    ];
    let unread = sides
        .iter()
        .flat_map(|side| side.unreadable())
        .map(|file| format!("{} {}", file.path, file.error));
    let unread = unique(unread.chain(evidence.client.passed_over.clone()));
    let presented = evidence
        .probes
        .iter()
        .any(|probe| !probe.link.chain.is_empty());
    match () {
        () if !unread.is_empty() => Some(list(unread)),
        () if presented && evidence.client.trusts_any => {
            Some("no CA is known, so issuers and names are unchecked".into())
        }
        () if presented || sides.iter().any(|side| side.cert.is_some()) => None,
        () => Some("no certificate is in use here, and none was presented".into()),
    }
}

fn describe(view: &View, sighting: Sighting) -> Finding {
    let Sighting {
        fault,
        weight,
        holders,
        members,
        ca,
        hinders_peers,
    } = sighting;
    let now = view.evidence.now;
    let who = Holder::describe(&holders);
    let file = ca
        .as_ref()
        .map(|ca| format!(" (see {ca})"))
        .unwrap_or_default();
    let link = |subject: &str, is_leaf: bool| {
        if is_leaf {
            who.clone()
        } else {
            format!("the CA '{subject}'{file}, which is above {who},")
        }
    };
    let finding = match fault {
        Fault::Expired {
            subject,
            is_leaf,
            not_after,
        } => {
            let summary = format!(
                "{} expired {} ago, at {}",
                link(&subject, is_leaf),
                span((now - not_after) as f64),
                date(not_after)
            );
            EXPIRED
                .finding(weight, summary, renew(is_leaf))
                .with("not_after", not_after)
        }
        Fault::NotYetValid {
            subject,
            is_leaf,
            not_before,
        } => {
            let left = not_before - now;
            let summary = format!(
                "{} is not valid for another {}, until {}",
                link(&subject, is_leaf),
                span(left as f64),
                date(not_before)
            );
            let fix = match left <= WORTH_WAITING {
                true => {
                    "Wait until then, and synchronise the clocks of this host and of the one that issued it."
                }
                false => {
                    "Synchronise this clock if it is behind (ntp_servers measures it). Otherwise reissue the certificate on a right clock."
                }
            };
            let finding = NOT_YET_VALID
                .finding(weight, summary, fix)
                .with("not_before", not_before);
            finding.retry_after((left <= WORTH_WAITING).then_some(left.unsigned_abs() + 1))
        }
        Fault::Untrusted { reason } => match ca {
            Some(ca) => {
                let fix = format!(
                    "If the CA was regenerated, put the one that signed it in {ca}; otherwise reissue the certificate from {ca}."
                );
                UNTRUSTED
                    .finding(
                        weight,
                        format!("{who} is not trusted by {ca}: {reason}"),
                        fix,
                    )
                    .subject(ca)
            }
            None => {
                let summary = format!("{who} is not trusted by the system's CAs: {reason}");
                UNTRUSTED.finding(
                    weight,
                    summary,
                    "Pass ca_cert, with the CA that signed the members' certificates.",
                )
            }
        },
        Fault::NameMismatch { host, names } => {
            let named = if names.is_empty() {
                "it has no alternative names".into()
            } else {
                format!("it names {}", list(&names))
            };
            let fix = format!(
                "Reissue it with {host} among its subject alternative names, or use an address that it names."
            );
            NAME_MISMATCH
                .finding(
                    weight,
                    format!("{who} is not valid for {host}: {named}"),
                    fix,
                )
                .subject(host)
        }
        Fault::WrongUsage { usage, .. } => {
            let (role, name) = if usage == Usage::Client {
                ("client", "clientAuth")
            } else {
                ("server", "serverAuth")
            };
            let fix = format!(
                "Reissue it with {name} in its extended key usage. A peer certificate needs serverAuth and clientAuth."
            );
            WRONG_USAGE.finding(
                weight,
                format!("{who} may not be used by a {role}, as it is here"),
                fix,
            )
        }
    };
    Holder::cite(
        &holders,
        finding.about(members).hinders_start_if(hinders_peers),
    )
}

fn renew(is_leaf: bool) -> &'static str {
    match is_leaf {
        true => "Renew it, with whatever issued it. etcd needs no restart for that.",
        false => "Renew the CA on every member, and restart them one at a time.",
    }
}

fn wrong_keys(view: &View) -> Vec<Finding> {
    let evidence = view.evidence;
    let finding = |side: &Credentials, weight| {
        let (cert, key) = side
            .cert
            .as_ref()
            .zip(side.key.as_ref())
            .filter(|_| side.key_matches() == Some(false))?;
        let fix = "Use the key that was made with the certificate, or issue a new pair.";
        let finding = KEY_MISMATCH.finding(
            weight,
            format!("{} is not the key of {}", key.path, cert.path),
            fix,
        );
        Some(
            finding
                .subject(&key.path)
                .subject(&cert.path)
                .source(&key.source),
        )
    };
    let is_given = evidence.params.client_cert.is_some() || evidence.params.client_key.is_some();
    let is_missed = |probe: &crate::model::Probe| {
        probe.port == Port::Client && probe.failure() == Some(&Failure::ClientCertRequired)
    };
    let ours = if is_given {
        Weight::Fatal
    } else {
        Weight::fault_if(evidence.probes.iter().any(is_missed))
    };
    let own = [
        (&evidence.server, Port::Client),
        (&evidence.peer, Port::Peer),
        (&evidence.dialer, Port::Peer),
    ];
    let own = own.into_iter().filter_map(|(side, port)| {
        finding(
            side,
            Weight::fault_if(view.start_matters() || sighting::fails(view, port)),
        )
    });
    own.map(|finding| finding.about([view.local_reference()]))
        .chain(finding(&evidence.client, ours))
        .collect()
}

fn expiring(view: &View) -> Vec<Finding> {
    let evidence = view.evidence;
    let sides = [
        &evidence.server,
        &evidence.peer,
        &evidence.dialer,
        &evidence.client,
    ];
    let files = sides
        .into_iter()
        .filter_map(|side| Some((Holder::file(side)?, side.chain()?, side.roots())));
    let probes = evidence
        .probes
        .iter()
        .filter(|probe| probe.origin != Origin::Guessed && !view.is_foreign(probe));
    let presented = probes.map(|probe| {
        (
            Holder::Port(view.place(probe)),
            &probe.link.chain[..],
            evidence.client.roots(),
        )
    });
    let soon = evidence.now..evidence.now + (evidence.params.cert_warn_days * 86_400.0) as i64;
    let (mut seen, mut findings) = (Vec::new(), Vec::new());
    for (holder, chain, roots) in files.chain(presented) {
        // Finding the path costs a signature check, and is needless when nothing in it can end soon.
        let could = chain
            .iter()
            .chain(roots.unwrap_or_default())
            .any(|certificate| soon.contains(&certificate.not_after));
        let first = could
            .then(|| pki::first_to_expire(chain, roots, evidence.now))
            .flatten();
        let Some(first) = first.filter(|first| {
            soon.contains(&first.not_after) && !seen.contains(&first.fingerprint())
        }) else {
            continue;
        };
        seen.push(first.fingerprint());
        let (holders, is_leaf) = ([holder], first.fingerprint() == chain[0].fingerprint());
        let who = if is_leaf {
            Holder::describe(&holders)
        } else {
            format!("the CA '{}'", first.subject)
        };
        let summary = format!(
            "{who} expires in {}, at {}",
            span((first.not_after - evidence.now) as f64),
            date(first.not_after)
        );
        findings.push(Holder::cite(
            &holders,
            EXPIRING.finding(Weight::Warning, summary, renew(is_leaf)),
        ));
    }
    findings
}
