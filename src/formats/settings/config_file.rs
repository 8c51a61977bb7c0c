//! The YAML file of `--config-file`.

use super::flags::{self, Kind};
use super::yaml::{self, Node, Value};
use super::{Flaw, FlawKind, Setting, Settings};

/// The sections, and the keys in them whose flags are not at the top level. A key `k` stands for the flag `prefix + k`.
#[rustfmt::skip]
const SECTIONS: [(&str, &str, &str); 7] = [
    ("client-transport-security", "", "cert-file key-file client-cert-file client-key-file client-cert-auth trusted-ca-file ca-file auto-tls"),
    ("peer-transport-security", "peer-", "cert-file key-file client-cert-file client-key-file client-cert-auth trusted-ca-file ca-file auto-tls"),
    ("socket-options", "socket-", "reuse-port reuse-address"),
    ("discovery-config", "discovery-", "token"),
    ("discovery-config.client", "discovery-", "endpoints"),
    ("discovery-config.client.secure", "discovery-", "cert key cacert insecure-transport insecure-skip-tls-verify"),
    ("discovery-config.client.auth", "discovery-", "password"),
];

/// Flags that a config file cannot set under their own names, in at least one version.
const NO_KEYS: &str = "config-file version client-crl-file peer-crl-file client-cert-allowed-hostname peer-cert-allowed-cn \
    peer-cert-allowed-hostname raft-read-timeout raft-write-timeout experimental-peer-skip-client-san-verification \
    peer-skip-client-san-verification experimental-snapshot-catchup-entries log-output discovery-dial-timeout \
    discovery-request-timeout discovery-keepalive-time discovery-keepalive-timeout";

/// Three times as many as etcd has.
const MAX_KEYS: usize = 500;

/// Gives `values`, `flaws` and `gap`. The error is a limit that the file passes.
pub fn parse(path: &str, bytes: &[u8]) -> Result<Settings, String> {
    let document = yaml::parse(bytes)?;
    let mut settings = Settings {
        source: path.into(),
        ..Settings::default()
    };
    if let Some((line, why)) = document.error {
        settings.flaws.push(syntax_error(path, line, &why));
        settings.gap = Some(format!("{path} is not valid YAML"));
    }
    match document.root.filter(|root| !root.is_null()) {
        Some(root) if keys(&root) > MAX_KEYS => {
            return Err(format!("has more than {MAX_KEYS} keys"));
        }
        Some(root) if matches!(*root.value, Value::Map(_)) => take(&mut settings, "", &root),
        Some(root) => {
            let fix = "write 'key: value' lines; a file of NAME=value lines belongs in EnvironmentFile=, not in --config-file";
            settings.flaws.push(Flaw::refused(
                format!("{path}:{}", root.line),
                "the config file is not a YAML mapping",
                fix,
            ));
            settings.gap = Some(format!("{path} is not a YAML mapping"));
        }
        None => settings.gap = settings.gap.or(Some(format!("{path} is empty"))),
    }
    Ok(settings)
}

fn keys(node: &Node) -> usize {
    node.entries()
        .iter()
        .map(|(_, value)| 1 + keys(value))
        .sum()
}

pub fn syntax_error(path: &str, line: usize, why: &str) -> Flaw {
    let fix = "correct the spaces (plain ones, never tabs) or the quotes, there or just above";
    Flaw::refused(
        format!("{path}:{line}"),
        format!("the file is not valid YAML: {why}"),
        fix,
    )
}

/// Where a config file has a flag, with a dot after the section.
pub fn key(flag: &str) -> String {
    let within = |&(section, prefix, keys): &(&str, &str, &str)| {
        keys.split(' ')
            .find(|key| Some(*key) == flag.strip_prefix(prefix))
            .map(|key| format!("{section}.{key}"))
    };
    SECTIONS
        .iter()
        .find_map(within)
        .unwrap_or_else(|| flag.into())
}

fn take(settings: &mut Settings, section: &str, map: &Node) {
    for (name, node) in map.entries().iter().filter(|(_, node)| !node.is_null()) {
        let source = format!("{}:{}", settings.source, name.line);
        // Go matches keys to fields in any case.
        let name = name.text().unwrap_or_default().to_lowercase();
        let path = if section.is_empty() {
            name.clone()
        } else {
            format!("{section}.{name}")
        };
        if SECTIONS.iter().any(|(own, ..)| *own == path) {
            if !matches!(*node.value, Value::Map(_)) {
                settings.flaws.push(Flaw::refused(
                    source,
                    format!("{path} is not a mapping"),
                    "indent its keys below it",
                ));
            }
            take(settings, &path, node);
            continue;
        }
        let prefix = SECTIONS
            .iter()
            .find(|(own, ..)| *own == section)
            .map_or("", |(_, prefix, _)| prefix);
        let flag = if path == "discovery-config.client.auth.username" {
            "discovery-user".into()
        } else {
            format!("{prefix}{name}")
        };
        let kind = flags::kind(&flag)
            .filter(|kind| *kind != Kind::Obsolete && !NO_KEYS.split(' ').any(|own| own == flag));
        match kind.filter(|_| key(&flag) == path || flag == "discovery-user") {
            Some(kind) => {
                let value = value(&flag, kind, node).unwrap_or_else(|wanted| {
                    settings.flaws.push(Flaw {
                        source: source.clone(),
                        kind: FlawKind::WrongType {
                            flag: flag.clone(),
                            wanted,
                        },
                    });
                    if kind == Kind::Urls {
                        joined(node)
                    } else {
                        String::new()
                    }
                });
                settings.values.insert(flag, Setting { value, source });
            }
            None => {
                let meant = flags::meant_by(&flag)
                    .or_else(|| flags::meant_by(name.trim_start_matches("etcd_")));
                if let Some(meant) = meant.filter(|meant| {
                    key(meant) != path && !NO_KEYS.split(' ').any(|own| own == *meant)
                }) {
                    settings.flaws.push(Flaw {
                        source,
                        kind: FlawKind::Misspelt {
                            name: path,
                            flag: meant,
                        },
                    });
                }
            }
        }
    }
}

/// The value as a flag would spell it, or what etcd wants in its place.
fn value(flag: &str, kind: Kind, node: &Node) -> Result<String, &'static str> {
    let plain = match &*node.value {
        Value::Scalar {
            text,
            is_plain: true,
        } => text.as_str(),
        _ => "",
    };
    // These are YAML 1.1's booleans.
    let truth = match plain {
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Some(true)
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Some(false)
        }
        _ => None,
    };
    let digits = plain.replace('_', "");
    let float = digits
        .parse::<f64>()
        .ok()
        .filter(|number| number.is_finite());
    let whole = super::values::integer(&digits).or(float
        .filter(|number| number.fract() == 0.0)
        .map(|number| number as i128));
    match kind {
        Kind::Switch => truth
            .map(|truth| truth.to_string())
            .ok_or("true or false, without quotes"),
        Kind::Count | Kind::Integer => whole
            .map(|number| number.to_string())
            .ok_or("a whole number, without quotes"),
        Kind::Duration => whole
            .map(|number| format!("{number}ns"))
            .ok_or("a number of nanoseconds, without a unit"),
        Kind::List if matches!(*node.value, Value::List(_)) => Ok(joined(node)),
        Kind::List => Err("a list, in square brackets"),
        _ if node.text().is_none() => Err("one string, with commas between its items"),
        // Only within a section is a number turned into text.
        _ if (truth.is_some() || whole.is_some() || float.is_some()) && key(flag) == flag => {
            Err("text, so this value needs quotes")
        }
        _ => Ok(joined(node)),
    }
}

fn joined(node: &Node) -> String {
    crate::base::text::commas(node.items().iter().chain([node]).filter_map(Node::text))
}
