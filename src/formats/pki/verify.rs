//! The verdict on a chain. Go stops at the first fault; this lists each one that needs its own fix.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use super::{Certificate, Usage, names, path};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    Expired {
        subject: String,
        is_leaf: bool,
        not_after: i64,
    },
    NotYetValid {
        subject: String,
        is_leaf: bool,
        not_before: i64,
    },
    /// `reason` is a clause about the leaf, such as "it is self-signed, and no CA is in use".
    Untrusted {
        reason: String,
    },
    NameMismatch {
        host: String,
        names: Vec<String>,
    },
    WrongUsage {
        subject: String,
        usage: Usage,
    },
}

/// Every independent fault of `chain`, leaf first; none when Go would accept it.
///
/// Without `roots` only the leaf is judged, and without `host` its names are not.
pub fn verify(
    chain: &[Certificate],
    roots: Option<&[Certificate]>,
    host: Option<&str>,
    usage: Usage,
    now: i64,
) -> Vec<Fault> {
    judge(chain, roots, host, usage, now, false)
}

/// Whether a Go before 1.15 would accept `chain`. It takes SHA-1, and the common name of a leaf without other names.
pub fn old_go_accepts(
    chain: &[Certificate],
    roots: Option<&[Certificate]>,
    host: Option<&str>,
    usage: Usage,
    now: i64,
) -> bool {
    let is_common_name = |host: &str| {
        let leaf = chain
            .first()
            .filter(|leaf| leaf.extensions.alternative_names.is_empty());
        host.parse::<IpAddr>().is_err()
            && leaf.is_some_and(|leaf| names::matches(&leaf.common_name, host))
    };
    judge(
        chain,
        roots,
        host.filter(|host| !is_common_name(host)),
        usage,
        now,
        true,
    )
    .is_empty()
}

impl Fault {
    /// For a fault of a chain that [`old_go_accepts`]: the first minor version of Go to refuse it.
    pub fn refused_from_go(&self) -> u32 {
        if matches!(self, Self::NameMismatch { .. }) {
            15
        } else {
            18
        }
    }
}

fn judge(
    chain: &[Certificate],
    roots: Option<&[Certificate]>,
    host: Option<&str>,
    usage: Usage,
    now: i64,
    allows_sha1: bool,
) -> Vec<Fault> {
    let Some((leaf, intermediates)) = chain.split_first() else {
        let reason = "no certificate was presented".into();
        return vec![Fault::Untrusted { reason }];
    };
    let mut faults: Vec<_> = own_faults(leaf, true, usage, now).collect();
    match roots.map(|roots| path::find(leaf, intermediates, roots, allows_sha1)) {
        Some(Ok(paths)) => {
            let above_leaf = |path: &path::Path| -> Vec<_> {
                let issuers = path.iter().skip(1);
                issuers
                    .flat_map(|issuer| own_faults(issuer, false, usage, now))
                    .collect()
            };
            faults.extend(
                paths
                    .iter()
                    .map(above_leaf)
                    .min_by_key(Vec::len)
                    .unwrap_or_default(),
            );
        }
        Some(Err(reason)) => faults.push(Fault::Untrusted { reason }),
        None => {}
    }
    if let Some(host) = host.filter(|host| !leaf.covers(host)) {
        faults.push(Fault::NameMismatch {
            host: host.into(),
            names: leaf.names(),
        });
    }
    faults
}

/// The certificate that ends first on the longest-lived path, so that an unused old CA in a bundle
/// does not count. A path that is valid now is preferred. The leaf if there is no path.
pub fn first_to_expire<'a>(
    chain: &'a [Certificate],
    roots: Option<&'a [Certificate]>,
    now: i64,
) -> Option<&'a Certificate> {
    let (leaf, intermediates) = chain.split_first()?;
    let paths = roots.and_then(|roots| path::find(leaf, intermediates, roots, true).ok());
    let ends = paths.iter().flatten().filter_map(|path| {
        let valid = path
            .iter()
            .all(|one| (one.not_before..=one.not_after).contains(&now));
        Some((valid, *path.iter().min_by_key(|one| one.not_after)?))
    });
    let best = ends.max_by_key(|(valid, first)| (*valid, first.not_after));
    Some(best.map_or(leaf, |(_, first)| first))
}

/// Dates and extended key usage, which bind a CA as they bind a leaf.
fn own_faults(
    certificate: &Certificate,
    is_leaf: bool,
    usage: Usage,
    now: i64,
) -> impl Iterator<Item = Fault> {
    let &Certificate {
        not_before,
        not_after,
        ..
    } = certificate;
    let subject = || certificate.subject.clone();
    let time = if now < not_before {
        Some(Fault::NotYetValid {
            subject: subject(),
            is_leaf,
            not_before,
        })
    } else {
        (now > not_after).then(|| Fault::Expired {
            subject: subject(),
            is_leaf,
            not_after,
        })
    };
    let forbidden = certificate.extensions.forbidden_usages.contains(&usage);
    time.into_iter().chain(forbidden.then(|| Fault::WrongUsage {
        subject: subject(),
        usage,
    }))
}
