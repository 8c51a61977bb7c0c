//! A server's refusal of us.

use super::{Code, Depth, Effect, Finding, Retry, Weight};
use super::{Topic, input, never_skipped, reach};
use crate::analysis::View;
use crate::formats::settings::Setting;
use crate::model::{Failure, Port, Probe};

pub const TOPIC: Topic = Topic {
    check: "access",
    codes: &[
        &AUTH_FAILED,
        &CLIENT_CERT_REQUIRED,
        &CLIENT_CERT_REJECTED,
        &TLS_FAILED,
        &AUTH_REQUIRED,
    ],
    findings,
    skipped: never_skipped,
};

pub static AUTH_FAILED: Code = Code {
    name: "auth_failed",
    depth: Depth::Refusal,
    effect: Effect::RejectsCaller,
    retry: Retry::No,
    meaning: "etcd does not accept `user` and `password`.",
    detection: "The login is refused. Where authentication is off, a login is not needed and passes.",
    remedy: "Correct the user or the password.",
};

pub static CLIENT_CERT_REQUIRED: Code = Code {
    name: "client_cert_required",
    depth: Depth::Refusal,
    effect: Effect::RejectsCaller,
    retry: Retry::No,
    meaning: "The server wants a client certificate, and we have none.",
    detection: "It asks for one in the handshake, and sends an alert when it gets none. `trusted-ca-file` alone makes etcd ask.",
    remedy: "Pass `client_cert` and `client_key`.",
};

pub static CLIENT_CERT_REJECTED: Code = Code {
    name: "client_cert_rejected",
    depth: Depth::Refusal,
    effect: Effect::RejectsCaller,
    retry: Retry::No,
    meaning: "The server refuses our certificate, or a peer the local member's, and no fault shows in it from here.",
    detection: "The server sends a TLS alert after seeing the certificate.",
    remedy: "Use a certificate from the CA that the server trusts. If that CA was replaced, restart the server. Check its clock.",
};

pub static TLS_FAILED: Code = Code {
    name: "tls_failed",
    depth: Depth::Refusal,
    effect: Effect::RejectsCaller,
    retry: Retry::No,
    meaning: "The TLS handshake fails for a reason other than a certificate's fault.",
    detection: "There is no common version or cipher suite, or the server cannot load its own certificate.",
    remedy: "Read the server's log, and check its `cipher-suites`, `tls-min-version` and certificate files.",
};

pub static AUTH_REQUIRED: Code = Code {
    name: "auth_required",
    depth: Depth::Refusal,
    effect: Effect::RejectsCaller,
    retry: Retry::No,
    meaning: "A warning that etcd hides its status or its member list from us. The read still proves quorum.",
    detection: "Authentication is on, and this release refuses those calls without a login.",
    remedy: "Pass `user` and `password`, or a certificate whose common name is a user with the root role.",
};

fn findings(view: &View) -> Vec<Finding> {
    let evidence = view.evidence;
    let failing = reach::failing(view);
    let group = |fits: &dyn Fn(&Probe) -> bool| {
        let probes: Vec<_> = failing.iter().filter(|(probe, _)| fits(probe)).collect();
        let weight = probes.iter().map(|(_, weight)| *weight).max()?;
        let labels: Vec<_> = probes
            .iter()
            .map(|(probe, _)| view.reference_for(probe))
            .collect();
        Some((
            weight,
            view.places(probes.iter().map(|(probe, _)| *probe)),
            labels,
            probes[0].0,
        ))
    };
    let mut findings = Vec::new();
    let required = |probe: &Probe| {
        probe.port == Port::Client && probe.failure() == Some(&Failure::ClientCertRequired)
    };
    if let Some((weight, places, labels, _)) = group(&required) {
        let unread = evidence
            .client
            .unreadable()
            .filter(|file| Some(file.path) != evidence.client.ca_path());
        findings.extend(unread.map(|file| input::unreadable(weight, &file).about(labels.clone())));
        let summary = format!("a client certificate is required by {places}, and none was sent");
        let fix = "Pass client_cert and client_key, signed by the CA in etcd's trusted-ca-file.";
        findings.push(
            CLIENT_CERT_REQUIRED
                .finding(weight, summary, fix)
                .about(labels)
                .source("TLS handshake"),
        );
    }
    for (port, side, flag) in [
        (Port::Client, &evidence.client, "trusted-ca-file"),
        (Port::Peer, &evidence.dialer, "peer-trusted-ca-file"),
    ] {
        let rejected = |probe: &Probe| match probe.failure() {
            Some(Failure::ClientCertRejected(_)) => probe.port == port,
            Some(Failure::ClientCertRequired) => probe.port == port && port == Port::Peer,
            _ => false,
        };
        if let Some((weight, places, labels, probe)) = group(&rejected) {
            let path = side.cert_path().unwrap_or("the certificate");
            let stands_in = side
                .passed_over
                .as_ref()
                .map(|why| format!("It was used only because {why}. Mend that file."));
            let fix = stands_in.or(other_common_name(view).filter(|_| port == Port::Peer)).unwrap_or(format!(
                "Use a certificate signed by the CA in {flag} there. If that file changed, restart that etcd. Check its clock too."
            ));
            let finding = CLIENT_CERT_REJECTED.finding(
                weight,
                format!("{path} is rejected by {places}"),
                fix,
            );
            findings.push(reach::cite(
                finding
                    .about(labels)
                    .subject(path)
                    .hinders_start_if(port == Port::Peer),
                probe,
            ));
        }
    }
    if let Some((weight, places, labels, probe)) =
        group(&|probe| matches!(probe.failure(), Some(Failure::Handshake(_))))
    {
        let summary = format!(
            "{places} {}",
            probe.failure().map(Failure::to_string).unwrap_or_default()
        );
        let fix = "Read etcd's log there, and check its certificate files, cipher-suites and tls-min-version.";
        findings.push(reach::cite(
            TLS_FAILED.finding(weight, summary, fix).about(labels),
            probe,
        ));
    }
    findings.extend(login(view));
    findings
}

/// The peers' settings cannot be seen, and are mostly the same as the local ones.
fn other_common_name(view: &View) -> Option<String> {
    const FLAG: &str = "peer-cert-allowed-cn";
    let (settings, own) = (
        view.evidence.settings()?,
        &view.evidence.dialer.leaf()?.common_name,
    );
    let Setting { value, source } = settings
        .get(FLAG)
        .filter(|set| set.value.split(',').all(|name| name != own))?;
    Some(format!(
        "Its common name is '{own}', and {} allows only '{value}' ({source}). Reissue it so, or allow its name on the peers.",
        settings.spelling(FLAG)
    ))
}

fn login(view: &View) -> Option<Finding> {
    let mut answers = view.answered().filter_map(Probe::answer);
    match &view.evidence.params.login {
        Some(login) if answers.any(|answer| answer.login_refused) => {
            let summary = format!(
                "etcd refuses the password for the user '{}', or has no such user",
                login.user
            );
            Some(
                AUTH_FAILED
                    .finding(Weight::Fatal, summary, "Correct user or password.")
                    .source("login"),
            )
        }
        _ if view
            .answered()
            .filter_map(Probe::answer)
            .any(|answer| answer.hidden) =>
        {
            let summary = "etcd hides its status or its member list from this user, so alarms and other members may be unchecked";
            Some(AUTH_REQUIRED.finding(
                Weight::Warning,
                summary,
                "Pass user and password, of a user with the root role.",
            ))
        }
        _ => None,
    }
}
