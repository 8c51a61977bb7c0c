//! Which values etcd takes for a flag, by the rules of Go's parsers.

use std::net::IpAddr;

use super::flags::Kind;

/// Flags that take one of a few words in every version that has them.
const CHOICES: [(&str, &[&str]); 10] = [
    ("initial-cluster-state", &["new", "existing"]),
    ("auto-compaction-mode", &["periodic", "revision"]),
    ("discovery-fallback", &["exit", "proxy"]),
    ("proxy", &["off", "readonly", "on"]),
    ("log-format", &["json", "console"]),
    (
        "log-level",
        &["debug", "info", "warn", "error", "dpanic", "panic", "fatal"],
    ),
    ("logger", &["zap", "capnslog"]),
    ("tls-min-version", &["TLS1.2", "TLS1.3"]),
    ("tls-max-version", &["TLS1.2", "TLS1.3"]),
    (
        "v2-deprecation",
        &[
            "not-yet",
            "write-only",
            "write-only-skip-check",
            "write-only-drop-data",
            "gone",
        ],
    ),
];

/// Why etcd refuses the value, as a clause.
pub fn check(flag: &str, kind: Kind, value: &str) -> Result<(), String> {
    let wants = |is_right: bool, what: &str| {
        if is_right {
            Ok(())
        } else {
            Err(format!("it takes {what}"))
        }
    };
    if let Some((_, words)) = CHOICES.iter().find(|(own, _)| *own == flag) {
        let is_level = flag == "log-level"
            && (words.contains(&value.to_lowercase().as_str())
                || value.eq_ignore_ascii_case("warning"));
        return wants(
            value.is_empty() || words.contains(&value) || is_level,
            &format!("one of {}", words.join(", ")),
        );
    }
    match kind {
        Kind::Switch => wants(truth(value).is_some(), "true or false"),
        Kind::Count => {
            let is_count = !value.starts_with(['+', '-'])
                && integer(value).is_some_and(|number| u64::try_from(number).is_ok());
            wants(is_count, "a whole number without a sign or a unit")
        }
        Kind::Integer => wants(
            integer(value).is_some_and(|number| i64::try_from(number).is_ok()),
            "a whole number without a unit",
        ),
        Kind::Duration => wants(
            is_duration(value),
            "a number with a unit, such as 500ms, 5s or 2h",
        ),
        _ if value.is_empty() => Ok(()),
        Kind::Urls => value
            .split(',')
            .try_for_each(|url| check_url(url, flag.starts_with("listen-"))),
        _ if flag == "cipher-suites" => {
            match value.split(',').find(|name| !is_cipher_suite(name)) {
                Some(name) => Err(format!(
                    "Go has no cipher suite '{}'",
                    crate::base::text::clip(name, 60)
                )),
                None => Ok(()),
            }
        }
        _ if flag == "auto-compaction-retention" => wants(
            value.parse::<u64>().is_ok() || is_duration(value),
            "a whole number, or a number with a unit up to hours, such as 30m or 24h",
        ),
        _ => Ok(()),
    }
}

/// By Go's names, which are IANA's. A few pairs that Go lacks pass too.
fn is_cipher_suite(name: &str) -> bool {
    const EXCHANGES: [&str; 4] = [
        "TLS_ECDHE_ECDSA_WITH_",
        "TLS_ECDHE_RSA_WITH_",
        "TLS_RSA_WITH_",
        "TLS_",
    ];
    const CIPHERS: &str = "AES_128_GCM_SHA256 AES_256_GCM_SHA384 CHACHA20_POLY1305_SHA256 CHACHA20_POLY1305 \
        AES_128_CBC_SHA AES_256_CBC_SHA AES_128_CBC_SHA256 3DES_EDE_CBC_SHA RC4_128_SHA";
    let cipher = EXCHANGES
        .iter()
        .find_map(|exchange| name.strip_prefix(exchange));
    cipher.is_some_and(|cipher| CIPHERS.split(' ').any(|known| known == cipher))
}

pub fn truth(value: &str) -> Option<bool> {
    match value {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

/// A number as Go source writes it: a leading 0 means octal.
pub fn integer(value: &str) -> Option<i128> {
    let bare = value
        .strip_prefix(['+', '-'])
        .unwrap_or(value)
        .to_ascii_lowercase();
    let prefixed = [("0x", 16), ("0b", 2), ("0o", 8)]
        .iter()
        .find_map(|&(prefix, radix)| Some((bare.strip_prefix(prefix)?, radix)));
    let (digits, radix) = prefixed.unwrap_or((&bare, if bare.starts_with('0') { 8 } else { 10 }));
    if bare.starts_with('_')
        || bare.ends_with('_')
        || bare.contains("__")
        || digits.contains(['+', '-'])
    {
        return None;
    }
    let number = i128::from_str_radix(&digits.replace('_', ""), radix).ok()?;
    Some(if value.starts_with('-') {
        -number
    } else {
        number
    })
}

fn is_duration(value: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit() || c == '.';
    let bare = value.strip_prefix(['+', '-']).unwrap_or(value);
    let mut numbers = bare.split(|c| !is_digit(c)).filter(|part| !part.is_empty());
    let mut units = bare.split(is_digit).filter(|part| !part.is_empty());
    bare == "0"
        || bare.starts_with(is_digit)
            && !bare.ends_with(is_digit)
            && numbers.all(|number| number.parse::<f64>().is_ok())
            && units.all(|unit| ["ns", "us", "µs", "μs", "ms", "s", "m", "h"].contains(&unit))
}

/// One URL of a list or of `initial-cluster`.
pub fn check_url(url: &str, binds: bool) -> Result<(), String> {
    let url = url.trim();
    let (scheme, rest) = url.split_once(':').unwrap_or(("", url));
    let rest = rest.split(['#', '?']).next().unwrap_or_default();
    let fault = match (
        scheme.to_ascii_lowercase().as_str(),
        rest.strip_prefix("//"),
    ) {
        ("unix" | "unixs", _) => return Ok(()),
        _ if url.is_empty() => "the list has an empty item",
        ("http" | "https", Some(rest))
            if rest.contains('/') && !rest.contains(char::is_whitespace) =>
        {
            "a URL may have no path, not even a final slash"
        }
        ("http" | "https", Some(rest)) => {
            return check_authority(rest.rsplit('@').next().unwrap_or_default(), binds);
        }
        _ => "a URL must start with http:// or https://",
    };
    Err(fault.into())
}

fn check_authority(authority: &str, binds: bool) -> Result<(), String> {
    let (host, port) = authority
        .rsplit_once(':')
        .filter(|(_, port)| !port.ends_with(']'))
        .ok_or("a URL must have a port")?;
    let bracketed = host
        .strip_prefix('[')
        .and_then(|host| host.strip_suffix(']'));
    let bare = bracketed.unwrap_or(host);
    Err(match () {
        () if authority.contains(char::is_whitespace) => {
            "a URL may have no space in it, and only commas go between URLs"
        }
        () if !port.bytes().all(|digit| digit.is_ascii_digit()) => "a URL's port must be a number",
        () if bracketed.is_none() && host.contains(':') => {
            "an IPv6 address goes in square brackets"
        }
        () if bare.is_empty() => "a URL must have a host",
        () if bare.contains(|c: char| c.is_control() || "{}|\\^`[]".contains(c)) => {
            "a URL's host is neither a name nor an address"
        }
        () if binds && bare != "localhost" && bare.parse::<IpAddr>().is_err() => {
            "etcd listens only on an IP address or localhost, never on a name"
        }
        () if binds && !port.is_empty() && port.parse::<u16>().is_err() => {
            "a port is at most 65535"
        }
        () => return Ok(()),
    }
    .into())
}
