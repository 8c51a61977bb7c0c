//! Which proxy a Go program uses for a URL, by `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY`.

use std::net::IpAddr;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use super::settings::{Setting, Settings};
use crate::base::secrets::Secret;
use crate::base::url::{Url, host_and_port};

/// The proxy variables of one environment, each under the spelling that Go reads.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Proxies {
    http: Option<Proxy>,
    https: Option<Proxy>,
    pub exceptions: Option<(String, Setting)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proxy {
    pub url: Url,
    /// It is spoken to in plain HTTP, not in TLS or SOCKS.
    pub is_plain: bool,
    /// `user:password`, still percent-encoded.
    #[serde(skip)]
    credentials: Option<Secret>,
    /// The variable or flag that names it, and where that is set.
    pub name: String,
    pub source: String,
}

impl Proxies {
    /// `variable` gives None for what is unset or empty.
    pub fn read(variable: impl Fn(&str) -> Option<Setting>) -> Self {
        let either = |name: &str| {
            [name.to_owned(), name.to_lowercase()]
                .into_iter()
                .find_map(|name| Some((name.clone(), variable(&name)?)))
        };
        let proxy = |name| either(name).and_then(|(name, setting)| Proxy::parse(&name, &setting));
        Self {
            http: proxy("HTTP_PROXY"),
            https: proxy("HTTPS_PROXY"),
            exceptions: either("NO_PROXY"),
        }
    }

    /// Those in etcd's own environment.
    pub fn of(settings: &Settings) -> Self {
        Self::read(|name| settings.variable(name).cloned())
    }

    pub fn route(&self, url: &Url) -> Option<&Proxy> {
        let is_loopback = url.host == "localhost" || url.ip().is_some_and(|ip| ip.is_loopback());
        let is_excepted = self
            .entries()
            .any(|entry| excepts(&entry.to_lowercase(), url));
        if is_loopback || is_excepted {
            None
        } else if url.tls {
            self.https.as_ref()
        } else {
            self.http.as_ref()
        }
    }

    /// The value of `NO_PROXY` that keeps its present entries and takes these URLs off the proxy too.
    pub fn excepting<'a>(&'a self, urls: impl IntoIterator<Item = &'a Url>) -> String {
        let added = urls
            .into_iter()
            .filter(|url| self.route(url).is_some())
            .map(|url| url.host.as_str());
        crate::base::text::commas(crate::base::text::unique(self.entries().chain(added)))
    }

    fn entries(&self) -> impl Iterator<Item = &str> {
        let entries = self
            .exceptions
            .iter()
            .flat_map(|(_, setting)| setting.value.split(','));
        entries.map(str::trim).filter(|entry| !entry.is_empty())
    }
}

impl Proxy {
    /// None for a value that is no address, which Go ignores too.
    pub fn parse(name: &str, setting: &Setting) -> Option<Self> {
        let (scheme, rest) = setting
            .value
            .split_once("://")
            .unwrap_or(("http", &setting.value));
        let (credentials, place) = rest
            .rsplit_once('@')
            .map_or((None, rest), |(who, place)| (Some(who), place));
        let (host, port) = host_and_port(place.split('/').next()?).ok()?;
        let (is_plain, tls, usual) = match scheme.to_lowercase().as_str() {
            "https" => (false, true, 443),
            "socks5" | "socks5h" => (false, false, 1080),
            _ => (true, false, 80),
        };
        Some(Self {
            url: Url {
                tls,
                host,
                port: port.unwrap_or(usual),
            },
            is_plain,
            credentials: credentials.map(|text| Secret(text.into())),
            name: name.into(),
            source: setting.source.clone(),
        })
    }

    /// The value for the `Proxy-Authorization` header.
    pub fn authorization(&self) -> Option<String> {
        self.credentials.as_ref().map(|Secret(text)| basic(text))
    }
}

/// The value of an authorization header for a URL's `user:password`.
pub fn basic(credentials: &str) -> String {
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    format!(
        "Basic {}",
        data_encoding::BASE64.encode(&[unescape(user), unescape(password)].join(&b':'))
    )
}

/// Whether one entry of `NO_PROXY` covers the URL. Names are never resolved for this.
fn excepts(entry: &str, url: &Url) -> bool {
    if entry == "*" {
        return true;
    }
    if let Ok(network) = entry.parse::<IpNet>() {
        return url.ip().is_some_and(|ip| network.contains(&ip));
    }
    let Ok((host, port)) = host_and_port(
        entry
            .strip_prefix('*')
            .filter(|rest| rest.starts_with('.'))
            .unwrap_or(entry),
    ) else {
        return false;
    };
    let fits = match (host.parse::<IpAddr>(), url.ip()) {
        // Brackets belong to an entry with a port only.
        (Ok(ip), own) => Some(ip) == own && (port.is_some() || !entry.starts_with('[')),
        (Err(_), Some(_)) => false,
        (Err(_), None) if host.starts_with('.') => url.host.ends_with(&host),
        (Err(_), None) => url.host == host || url.host.ends_with(&format!(".{host}")),
    };
    fits && port.is_none_or(|port| port == url.port)
}

fn unescape(text: &str) -> Vec<u8> {
    let mut parts = text.split('%');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        match part
            .get(..2)
            .and_then(|hex| u8::from_str_radix(hex, 16).ok())
        {
            Some(byte) => bytes.extend([byte].into_iter().chain(part[2..].bytes())),
            None => bytes.extend(b"%".iter().copied().chain(part.bytes())),
        }
    }
    bytes
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn proxies(variables: &[(&str, &str)]) -> Proxies {
        Proxies::read(|name| {
            let (_, value) = variables.iter().find(|(own, _)| *own == name)?;
            Some(Setting {
                value: value.to_string(),
                source: "test".into(),
            })
        })
    }

    fn url(text: &str) -> Url {
        Url::parse(text).unwrap()
    }

    #[test]
    fn the_scheme_chooses_the_variable_and_upper_case_wins() {
        let all = proxies(&[
            ("https_proxy", "low:1"),
            ("HTTPS_PROXY", "http://u:p@up/"),
            ("http_proxy", "plain:3"),
        ]);
        assert_eq!(
            all.route(&url("https://a:1")).unwrap().url.authority(),
            "up:80"
        );
        assert_eq!(all.route(&url("http://a:1")).unwrap().name, "http_proxy");
        assert_eq!(
            proxies(&[("HTTP_PROXY", "p:1")]).route(&url("https://a:1")),
            None
        );
    }

    #[test]
    fn exceptions_match_as_in_go() {
        for (entries, host, is_direct) in [
            ("", "localhost", true),
            ("", "127.0.1.1", true),
            ("*", "a", true),
            ("x, 10.0.0.0/8", "10.1.2.3", true),
            ("10.0.0.0/8", "kv.test", false),
            ("10.0.0.*", "10.0.0.1", false),
            ("10.0.0.1 10.0.0.2", "10.0.0.1", false),
            ("10.0.0.1:2380", "10.0.0.1", true),
            ("10.0.0.1:2379", "10.0.0.1", false),
            ("fd00::1", "[fd00::1]", true),
            ("[fd00::1]", "[fd00::1]", false),
            ("[fd00::1]:2380", "[fd00::1]", true),
            ("KV.test", "kv.test", true),
            ("kv.test", "a.kv.test", true),
            ("kv.test", "akv.test", false),
            (".kv.test", "kv.test", false),
            ("*.kv.test", "a.kv.test", true),
        ] {
            let proxies = proxies(&[("HTTPS_PROXY", "p:1"), ("no_proxy", entries)]);
            assert_eq!(
                proxies
                    .route(&url(&format!("https://{host}:2380")))
                    .is_none(),
                is_direct,
                "{entries} {host}"
            );
        }
    }

    #[test]
    fn credentials_are_decoded_and_never_shown() {
        let proxies = proxies(&[("HTTP_PROXY", "ops:p%40ss%@p:1")]);
        let expected = format!("Basic {}", data_encoding::BASE64.encode(b"ops:p@ss%"));
        assert_eq!(
            proxies.route(&url("http://a:1")).unwrap().authorization(),
            Some(expected)
        );
        assert!(!format!("{proxies:?}").contains("ops"));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]
        #[test]
        fn the_advised_exceptions_work(old in "[ a-c0-9.,:/*é\\[\\]]{0,16}", ip: IpAddr, name in "[a-c]{1,3}\\.[a-c]{1,3}") {
            let urls = [url("https://a:2380").with_host(ip.to_canonical()), url("https://a:2380").with_host(name)];
            let new = proxies(&[("HTTPS_PROXY", "p:1"), ("NO_PROXY", &old)]).excepting(&urls);
            let fixed = proxies(&[("HTTPS_PROXY", "p:1"), ("NO_PROXY", &new)]);
            prop_assert!(urls.iter().all(|url| fixed.route(url).is_none()));
        }

        #[test]
        fn no_password_ends_up_in_a_proxys_address(value in "(https?://|socks5://)?[a-c]{0,2}:[/@%é ]{0,2}SECRET[/@:#]{0,2}@[a-c:1\\[]{0,4}/?") {
            let proxy = Proxy::parse("HTTP_PROXY", &Setting { value, source: "test".into() });
            let shown = format!("{proxy:?}").to_uppercase();
            prop_assert!(!shown.contains("SECRET"));
            prop_assert!(proxy.is_none_or(|proxy| proxy.authorization().is_some()));
        }

        #[test]
        fn any_escaped_bytes_come_back(bytes: Vec<u8>) {
            prop_assert_eq!(unescape(&bytes.iter().map(|byte| format!("%{byte:02x}")).collect::<String>()), bytes);
        }
    }
}
