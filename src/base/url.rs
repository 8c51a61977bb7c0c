//! The address of an etcd port.

use std::fmt;
use std::net::IpAddr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

pub const CLIENT_PORT: u16 = 2379;
pub const PEER_PORT: u16 = 2380;
/// The second pair is Kubespray's events cluster.
const USUAL_PORTS: [(u16, u16); 2] = [(CLIENT_PORT, PEER_PORT), (2383, 2382)];

/// An `http` or `https` URL reduced to what decides where it leads, so that equal places compare equal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Url {
    pub tls: bool,
    /// Lower case; an IPv6 address has no brackets.
    pub host: String,
    pub port: u16,
}

impl Url {
    /// Reads a full URL, as etcd stores them.
    pub fn parse(text: &str) -> Result<Self, String> {
        match split_scheme(text.trim())? {
            (Some(tls), rest) => Self::from_authority(tls, rest, None),
            (None, _) => Err("it does not start with http:// or https://".into()),
        }
    }

    /// Reads a URL as people type them: the scheme and the port may be left out.
    pub fn parse_or(text: &str, tls: bool, port: u16) -> Result<Self, String> {
        let (scheme, rest) = split_scheme(text.trim())?;
        Self::from_authority(scheme.unwrap_or(tls), rest, Some(port))
    }

    fn from_authority(tls: bool, text: &str, port: Option<u16>) -> Result<Self, String> {
        let text = text.trim_end_matches('/');
        if text.contains('@') {
            return Err("it holds credentials".into());
        }
        if text.contains(['/', '?', '#']) {
            return Err("it has a path".into());
        }
        let (host, given) = host_and_port(text)?;
        let port = given.or(port).ok_or("it has no port")?;
        Ok(Self { tls, host, port })
    }

    pub fn ip(&self) -> Option<IpAddr> {
        self.host.parse().ok()
    }

    pub fn is_wildcard(&self) -> bool {
        self.ip().is_some_and(|ip| ip.is_unspecified())
    }

    /// Whether the URL means "this machine" wherever it is read.
    pub fn is_loopback(&self) -> bool {
        self.host == "localhost"
            || self.is_wildcard()
            || self.ip().is_some_and(|ip| ip.is_loopback())
    }

    /// The same, with loopback in place of a wildcard.
    pub fn dialable(&self) -> Self {
        if self.is_wildcard() {
            self.with_host("127.0.0.1")
        } else {
            self.clone()
        }
    }

    pub fn with_host(&self, host: impl fmt::Display) -> Self {
        Self {
            host: host.to_string(),
            ..*self
        }
    }

    pub fn with_port(&self, port: u16) -> Self {
        Self {
            port,
            ..self.clone()
        }
    }

    /// The peer URL that goes with this client URL by custom.
    pub fn usual_peer(&self) -> Option<Self> {
        USUAL_PORTS
            .iter()
            .find(|(client, _)| *client == self.port)
            .map(|(_, peer)| self.with_port(*peer))
    }

    /// And the reverse.
    pub fn usual_client(&self) -> Option<Self> {
        USUAL_PORTS
            .iter()
            .find(|(_, peer)| *peer == self.port)
            .map(|(client, _)| self.with_port(*client))
    }

    pub fn with_other_scheme(&self) -> Self {
        Self {
            tls: !self.tls,
            ..self.clone()
        }
    }

    /// `host:port`.
    pub fn authority(&self) -> String {
        if self.host.contains(':') {
            format!("[{}]:{}", self.host, self.port)
        } else {
            format!("{}:{}", self.host, self.port)
        }
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}://{}",
            if self.tls { "https" } else { "http" },
            self.authority()
        )
    }
}

impl Serialize for Url {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Url {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        // An SRV record may have no target, and its URL then has no host.
        let url = match text.split_once("://:") {
            Some((scheme, port)) => {
                Self::parse(&format!("{scheme}://none:{port}")).map(|url| url.with_host(""))
            }
            None => Self::parse(&text),
        };
        url.map_err(|why| de::Error::custom(format!("a URL cannot be used: {why}")))
    }
}

/// Splits `host`, `host:port`, `[v6]`, `[v6]:port` or a bare IPv6 address.
pub fn host_and_port(text: &str) -> Result<(String, Option<u16>), String> {
    let (host, port) = if let Some(bracketed) = text.strip_prefix('[') {
        match bracketed.split_once(']') {
            Some((host, "")) => (host, None),
            Some((host, rest)) => (host, Some(rest.strip_prefix(':').unwrap_or("?"))),
            None => return Err("its bracket is not closed".into()),
        }
    } else if text.parse::<IpAddr>().is_ok() {
        (text, None)
    } else {
        text.rsplit_once(':')
            .map_or((text, None), |(host, port)| (host, Some(port)))
    };
    let port = port.map(|port| {
        port.parse()
            .ok()
            .filter(|&port| port != 0)
            .ok_or("its port is not from 1 to 65535")
    });
    let is_name = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
    let host = match host.parse::<IpAddr>() {
        Ok(ip) => ip.to_canonical().to_string(),
        Err(_) if (1..=254).contains(&host.len()) && host.chars().all(is_name) => {
            host.to_ascii_lowercase()
        }
        Err(_) => return Err("its host is neither a name nor an IP address".into()),
    };
    Ok((host, port.transpose()?))
}

fn split_scheme(text: &str) -> Result<(Option<bool>, &str), String> {
    match text.split_once("://") {
        None => Ok((None, text)),
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("https") => Ok((Some(true), rest)),
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("http") => Ok((Some(false), rest)),
        Some(_) => Err("its scheme is neither http nor https".into()),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn typed_forms_lead_to_the_same_place() {
        for text in [
            "HTTPS://Etcd-1:2379/",
            " etcd-1 ",
            "etcd-1:2379",
            "https://etcd-1",
        ] {
            assert_eq!(
                Url::parse_or(text, true, 2379).unwrap().to_string(),
                "https://etcd-1:2379"
            );
        }
        for text in ["fd00:0::1", "[fd00::1]", "http://[FD00::1]:2379"] {
            assert_eq!(
                Url::parse_or(text, false, 2379).unwrap().to_string(),
                "http://[fd00::1]:2379"
            );
        }
    }

    #[test]
    fn errors_name_the_fault() {
        for (text, fault) in [
            ("ftp://a:1", "scheme"),
            ("http://a:99999", "port"),
            ("http://a:1/health", "path"),
            ("http://u:p@a:1", "credentials"),
            ("http://[::1:1", "bracket"),
            ("http://a b:1", "host"),
        ] {
            assert!(Url::parse(text).unwrap_err().contains(fault), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn what_parses_survives_printing(text in "(https?://)?[\\[a-fA-F0-9:.é]{0,12}]?(:[0-9]{1,5})?/?") {
            if let Ok(url) = Url::parse_or(&text, true, 2379) {
                prop_assert_eq!(Url::parse(&url.to_string()), Ok(url));
            }
        }
    }
}
