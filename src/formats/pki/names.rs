//! Matching names: a host against a certificate's, and a certificate's against a CA's constraints.

use std::fmt;
use std::net::IpAddr;

/// A name of one of the four kinds that Go reads. In a constraint, `Ip` is an address and a mask.
#[derive(Clone, Debug, PartialEq)]
pub enum Name {
    Dns(String),
    Ip(Vec<u8>),
    Email(String),
    Uri(String),
}

/// The names that a CA may certify.
#[derive(Clone, Debug, PartialEq)]
pub struct Constraints {
    pub permitted: Vec<Name>,
    pub excluded: Vec<Name>,
}

impl Constraints {
    /// A kind of name with no permitted subtree is free, short of an exclusion.
    pub fn allow(&self, name: &Name) -> bool {
        let verdicts = |trees: &[Name]| -> Vec<bool> {
            trees.iter().filter_map(|tree| name.within(tree)).collect()
        };
        let permitted = verdicts(&self.permitted);
        name.can_be_constrained()
            && !verdicts(&self.excluded).contains(&true)
            && (permitted.is_empty() || permitted.contains(&true))
    }
}

impl Name {
    fn can_be_constrained(&self) -> bool {
        match self {
            Self::Dns(name) => name.is_empty() || !name.split('.').any(str::is_empty),
            Self::Email(mailbox) => mailbox.contains('@'),
            Self::Ip(_) | Self::Uri(_) => true,
        }
    }

    /// `None` if the subtree is about another kind of name.
    fn within(&self, tree: &Self) -> Option<bool> {
        Some(match (self, tree) {
            (Self::Dns(name), Self::Dns(tree)) => in_domain(name, tree),
            (Self::Ip(ip), Self::Ip(tree)) => {
                let (network, mask) = tree.split_at(tree.len() / 2);
                ip.len() == network.len()
                    && (ip.iter().zip(network).zip(mask)).all(|((a, b), mask)| (a ^ b) & mask == 0)
            }
            (Self::Email(mailbox), Self::Email(tree)) => {
                let (user, domain) = mailbox.rsplit_once('@')?;
                match tree.rsplit_once('@') {
                    Some((only, at)) => user == only && domain.eq_ignore_ascii_case(at),
                    None => in_domain(domain, tree),
                }
            }
            (Self::Uri(uri), Self::Uri(tree)) => {
                let uri = uri.parse::<http::Uri>().ok();
                (uri.as_ref().and_then(http::Uri::host)).is_some_and(|host| in_domain(host, tree))
            }
            _ => return None,
        })
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Dns(name) | Self::Email(name) | Self::Uri(name) => name.escape_debug().fmt(f),
            Self::Ip(bytes) => match address(bytes) {
                Some(address) => address.fmt(f),
                None => write!(f, "{bytes:?}"),
            },
        }
    }
}

pub fn address(bytes: &[u8]) -> Option<IpAddr> {
    let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
    v4.or(<[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()
}

/// Whether a certificate's DNS name stands for `host`. A wildcard is a whole first label, and
/// whatever is not a well-formed host name matches only letter for letter.
pub fn matches(pattern: &str, host: &str) -> bool {
    let relative = host.strip_suffix('.').unwrap_or(host);
    if !is_host_name(relative) {
        return !relative.is_empty() && pattern.eq_ignore_ascii_case(host);
    }
    match pattern.strip_prefix("*.") {
        Some(domain) => {
            (relative.split_once('.')).is_some_and(|(_, own)| own.eq_ignore_ascii_case(domain))
        }
        None => pattern.eq_ignore_ascii_case(relative) || pattern.eq_ignore_ascii_case(host),
    }
}

fn is_host_name(name: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    (name.split('.'))
        .all(|label| !label.is_empty() && !label.starts_with('-') && label.bytes().all(allowed))
}

/// A domain holds itself and what is below it; with a leading dot, only what is below.
fn in_domain(name: &str, domain: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.strip_suffix(&domain.to_ascii_lowercase())
        .is_some_and(|head| {
            domain.is_empty() || domain.starts_with('.') || head.is_empty() || head.ends_with('.')
        })
}
