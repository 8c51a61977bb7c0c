//! Paths from a leaf to a trusted CA.
//!
//! Dates and extended key usage are left to the caller, so that an expired CA is reported as
//! expired and not as unknown.

use super::Certificate;
use super::signature::{Algorithm, Digest};

/// Where Go gives up, too.
const MAX_SIGNATURE_CHECKS: usize = 100;

/// Leaf first, trusted certificate last.
pub type Path<'a> = Vec<&'a Certificate>;

/// Every path, or a clause that says why there is none.
pub fn find<'a>(
    leaf: &'a Certificate,
    intermediates: &'a [Certificate],
    roots: &'a [Certificate],
    allows_sha1: bool,
) -> Result<Vec<Path<'a>>, String> {
    if let Some(oid) = &leaf.extensions.unhandled {
        return Err(format!(
            "it has a critical extension that etcd does not know ({oid})"
        ));
    }
    if roots.iter().any(|root| root.der == leaf.der) {
        return Ok(vec![vec![leaf]]);
    }
    let mut search = Search {
        issuers: Vec::new(),
        checks: 0,
        found: Vec::new(),
        obstacle: None,
        allows_sha1,
    };
    search.issuers.extend(roots.iter().map(|root| (root, true)));
    search
        .issuers
        .extend(intermediates.iter().map(|other| (other, false)));
    search.extend(&mut vec![leaf], leaf);
    if !search.found.is_empty() {
        return Ok(search.found);
    }
    let mut reason = match search.obstacle {
        Some((_, reason)) if search.checks <= MAX_SIGNATURE_CHECKS => reason,
        _ => format!("no path to a CA is found within {MAX_SIGNATURE_CHECKS} signature checks"),
    };
    if roots.iter().any(|root| root.follows_hidden_block) {
        reason += "; a byte-order mark hides the first certificate of the CA file from etcd";
    }
    Err(reason)
}

struct Search<'a> {
    /// Each with whether it is trusted.
    issuers: Vec<(&'a Certificate, bool)>,
    checks: usize,
    found: Vec<Path<'a>>,
    obstacle: Option<(Progress, String)>,
    allows_sha1: bool,
}

/// How near an attempt came. The nearest one explains the failure best.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Progress {
    PresentedIssuerHasAnotherKey,
    NoIssuer,
    TrustedIssuerHasAnotherKey,
    IssuerRefused,
}

impl<'a> Search<'a> {
    /// Follows every issuer of `child`, the last of `path`.
    fn extend(&mut self, path: &mut Path<'a>, child: &'a Certificate) {
        let mut candidates: Vec<(&Certificate, bool)> = Vec::new();
        for &(issuer, trusted) in &self.issuers {
            if issuer.raw_subject == child.raw_issuer
                && candidates.len() <= MAX_SIGNATURE_CHECKS
                && !candidates.iter().any(|(seen, _)| seen.der == issuer.der)
                && !path.iter().any(|below| is_same_party(below, issuer))
            {
                candidates.push((issuer, trusted));
            }
        }
        if candidates.is_empty() {
            self.note(Progress::NoIssuer, self.missing_issuer(path, child));
        }
        for (issuer, trusted) in candidates {
            self.checks += 1;
            if self.checks > MAX_SIGNATURE_CHECKS {
                return;
            }
            if let Err((progress, reason)) = link(path, child, issuer, trusted, self.allows_sha1) {
                self.note(progress, reason);
                continue;
            }
            path.push(issuer);
            if trusted {
                self.found.push(path.clone());
            } else {
                self.extend(path, issuer);
            }
            path.pop();
        }
    }

    fn note(&mut self, progress: Progress, reason: String) {
        if self
            .obstacle
            .as_ref()
            .is_none_or(|(best, _)| progress > *best)
        {
            self.obstacle = Some((progress, reason));
        }
    }

    fn missing_issuer(&self, path: &Path, child: &Certificate) -> String {
        let roots = self.issuers.iter().filter(|(_, trusted)| *trusted);
        let roots: Vec<_> = roots.map(|(root, _)| root.subject.as_str()).collect();
        let signed = match path.len() {
            1 if child.raw_issuer == child.raw_subject => "it is self-signed".into(),
            1 => format!("it is signed by {}", child.issuer),
            _ => format!("its chain leads to {}", child.issuer),
        };
        match roots[..] {
            _ if roots.contains(&&*child.issuer) && child.raw_issuer != child.raw_subject => {
                format!("{signed}, and the CA in use encodes that name differently")
            }
            _ if roots.contains(&&*child.issuer) => {
                format!("{signed}, and the CA in use is another certificate of that name")
            }
            [] => format!("{signed}, and no CA is in use"),
            [only] => format!("{signed}, and the CA in use is {only}"),
            _ => format!("{signed}, and that is not a CA in use"),
        }
    }
}

/// Whether `issuer` vouches for `child`, the last of `path`.
fn link(
    path: &Path,
    child: &Certificate,
    issuer: &Certificate,
    trusted: bool,
    allows_sha1: bool,
) -> Result<(), (Progress, String)> {
    let name = &issuer.subject;
    let signed = match path.len() {
        1 => "it is signed".into(),
        _ => format!("{} in its chain is signed", child.subject),
    };
    let refused = |reason| (Progress::IssuerRefused, reason);
    let algorithm = (child.algorithm)
        .map_err(|what| refused(format!("{signed} with {what}, which etcd does not accept")))?;
    if !allows_sha1
        && matches!(
            algorithm,
            Algorithm::RsaPkcs1(Digest::Sha1) | Algorithm::Ecdsa(Digest::Sha1)
        )
    {
        return Err(refused(format!(
            "{signed} with SHA-1, which Go refuses from 1.18 on"
        )));
    }
    if issuer.key_kind.is_none() {
        return Err(refused(format!(
            "{signed} by {name}, whose key is too short or of a kind that etcd does not accept"
        )));
    }
    if !issuer.verifies(algorithm, &child.signed_part, &child.signature) {
        let (progress, place) = if trusted {
            (Progress::TrustedIssuerHasAnotherKey, "in use")
        } else {
            (Progress::PresentedIssuerHasAnotherKey, "sent with it")
        };
        let reason = format!("{signed} by {name}, and the CA of that name {place} has another key");
        return Err((progress, reason));
    }
    match objection(path, issuer, trusted) {
        Some(objection) => Err(refused(format!("{signed} by {name}, {objection}"))),
        None => Ok(()),
    }
}

/// Why `issuer` may not stand above `path`, although its signature is good.
fn objection(path: &Path, issuer: &Certificate, trusted: bool) -> Option<String> {
    let extensions = &issuer.extensions;
    match extensions.is_ca {
        Some(false) => return Some("which is marked CA:FALSE".into()),
        // A certificate older than version 3 cannot carry the mark, and passes only as a root.
        None if issuer.is_v3 || !trusted => {
            return Some("which lacks basicConstraints with CA:TRUE".into());
        }
        _ => {}
    }
    if extensions.forbids_signing {
        return Some("whose key usage lacks keyCertSign".into());
    }
    if let Some(oid) = &extensions.unhandled {
        return Some(format!(
            "which has a critical extension that etcd does not know ({oid})"
        ));
    }
    if let Some(most) = extensions.max_intermediates
        && path.len() - 1 > most as usize
    {
        return Some(format!("whose path length limit of {most} is exceeded"));
    }
    let constraints = extensions.constraints.as_ref()?;
    let mut names = path
        .iter()
        .flat_map(|below| &below.extensions.alternative_names);
    let name = names.find(|name| !constraints.allow(name))?;
    Some(format!("whose name constraints do not allow {name}"))
}

/// Go's test for a loop: a reissued or cross-signed copy counts as the certificate itself.
fn is_same_party(a: &Certificate, b: &Certificate) -> bool {
    a.raw_subject == b.raw_subject
        && a.public_key == b.public_key
        && a.extensions.alternative_names == b.extensions.alternative_names
}
