//! What is wrong with one line by itself.

use super::{CONFIG_CONFLICT, CONFIG_INVALID, Subject, finding, show};
use crate::base::text::{clip, commas};
use crate::base::url::{CLIENT_PORT, PEER_PORT, Url};
use crate::formats::settings::flags::{self, Flag, Kind};
use crate::formats::settings::{Flaw, FlawKind, Setting, values};
use crate::model::{Failure, Probe};
use crate::rules::{Finding, Weight};

pub fn findings(subject: &Subject) -> Vec<Finding> {
    let files = subject.files;
    let flaws = files.flaws.iter().filter_map(|flaw| flawed(subject, flaw));
    let is_unflawed = |setting: &Setting| {
        let is_refused = |flaw: &Flaw| {
            matches!(
                flaw.kind,
                FlawKind::Refused { .. } | FlawKind::WrongType { .. }
            )
        };
        !files
            .flaws
            .iter()
            .any(|flaw| flaw.source == setting.source && is_refused(flaw))
    };
    let known = files
        .values
        .iter()
        .filter(|(flag, setting)| subject.is_known(&[flag]) && is_unflawed(setting));
    let refused =
        known.filter_map(|(flag, setting)| bad_value(subject, flags::find(flag)?, setting));
    flaws
        .chain(refused)
        .chain(version_variable(subject))
        .collect()
}

/// Install scripts like this name, and until 3.4 etcd takes it for `--version`.
fn version_variable(subject: &Subject) -> Option<Finding> {
    let setting = subject
        .files
        .variable("ETCD_VERSION")
        .filter(|setting| values::truth(&setting.value).is_none())?;
    let minor = subject
        .minor
        .filter(|minor| *minor <= 4 && subject.files.config_file.is_none())?;
    let what = format!(
        "etcd 3.{minor} takes ETCD_VERSION for its flag --version, and refuses {}",
        show(&setting.value)
    );
    Some(subject.stops(
        &CONFIG_INVALID,
        &setting.source,
        &what,
        "remove the variable, or give it another name",
    ))
}

fn flawed(subject: &Subject, Flaw { source, kind }: &Flaw) -> Option<Finding> {
    let files = subject.files;
    // A default has no line.
    let is_written = |flag: &str| {
        files
            .get(flag)
            .is_some_and(|setting| setting.source != files.source)
    };
    match kind {
        FlawKind::Refused { what, fix } => Some(subject.stops(&CONFIG_INVALID, source, what, fix)),
        FlawKind::Clash { what, fix } => Some(subject.stops(&CONFIG_CONFLICT, source, what, fix)),
        FlawKind::WrongType { flag, wanted } => {
            let what = format!(
                "etcd refuses the value of {}: it takes {wanted}",
                files.spelling(flag)
            );
            if_it_has(
                subject,
                flags::find(flag)?,
                subject.stops(&CONFIG_INVALID, source, &what, "correct the value"),
            )
        }
        FlawKind::Shadows { .. } if subject.minor.is_some_and(|minor| minor < 4) => None,
        FlawKind::Shadows { flag, variable } => {
            let name = flags::variable(flag);
            let what = format!(
                "--{flag} and {name} are both set, which etcd refuses even when they agree"
            );
            let fix = format!("remove --{flag}; or remove {name} from {variable}");
            Some(
                subject
                    .stops(&CONFIG_CONFLICT, source, &what, &fix)
                    .with("variable", variable),
            )
        }
        FlawKind::Doubtful { flag } => doubtful(subject, source, flag),
        FlawKind::Lost { flag, why, fix } => {
            let is_inert = flags::is_for_bootstrap(flag) && !subject.bootstraps;
            let causes_failure = !is_written(flag)
                && is_needed(subject, flag)
                && (subject.view.start_matters() || is_missed(subject, flag));
            (!is_inert).then(|| {
                finding(
                    &CONFIG_INVALID,
                    Weight::fault_if(causes_failure),
                    source,
                    why,
                    fix,
                )
            })
        }
        FlawKind::Misspelt { name, flag } => {
            let weight = if subject.view.start_matters() {
                Weight::Warning
            } else {
                Weight::Info
            };
            let what = format!("etcd ignores {}, which it does not know", clip(name, 80));
            let right = if files.config_file.is_some() {
                files.spelling(flag)
            } else {
                flags::variable(flag)
            };
            (!is_written(flag)).then(|| {
                finding(
                    &CONFIG_INVALID,
                    weight,
                    source,
                    &what,
                    &format!("write {right} if that was meant"),
                )
            })
        }
    }
}

/// Whether the member cannot take its place without this setting.
fn is_needed(subject: &Subject, flag: &str) -> bool {
    let is_vital =
        matches!(flags::kind(flag), Some(Kind::Urls | Kind::Path)) && flag != "listen-metrics-urls";
    let is_identity = [
        "name",
        "initial-cluster",
        "initial-cluster-state",
        "discovery",
        "discovery-srv",
    ]
    .contains(&flag);
    is_vital || is_identity && subject.bootstraps
}

/// etcd started without the setting, and is not where it is asked for.
fn is_missed(subject: &Subject, flag: &str) -> bool {
    let evidence = subject.view.evidence;
    let misses = |probe: &Probe| {
        probe.is_endpoint()
            && evidence.is_this_host(&probe.url)
            && matches!(
                probe.failure(),
                Some(Failure::Refused | Failure::OtherScheme)
            )
    };
    evidence
        .instance
        .current()
        .is_some_and(|running| running.get(flag).is_none())
        && evidence.probes.iter().any(misses)
}

/// A flag that some or all versions lack. One that this version is too old for may have come with a patch release.
fn doubtful(subject: &Subject, source: &str, name: &str) -> Option<Finding> {
    let is_in_use = subject
        .view
        .evidence
        .instance
        .process
        .iter()
        .flat_map(|process| &process.settings)
        .any(|running| {
            running
                .flaws
                .iter()
                .any(|flaw| matches!(&flaw.kind, FlawKind::Doubtful { flag } if flag == name))
        });
    let warning = |what: String, fix| {
        (subject.view.start_matters() && !is_in_use)
            .then(|| finding(&CONFIG_INVALID, Weight::Warning, source, &what, fix))
    };
    match (flags::find(name), subject.minor) {
        (None, _) if is_in_use => None,
        (None, Some(minor)) if minor > flags::NEWEST => None,
        (None, _) => {
            let fix = match flags::meant_by(name) {
                _ if name.contains(' ') => "put '=' between the flag and its value".into(),
                Some(meant) => format!("write --{meant}"),
                None => "remove it".into(),
            };
            Some(subject.stops(
                &CONFIG_INVALID,
                source,
                &format!("etcd has no flag --{}", clip(name, 60)),
                &fix,
            ))
        }
        (Some(flag), Some(minor)) if minor > flag.until && flag.until < flags::NEWEST => {
            let successor = name.strip_prefix("experimental-").and_then(flags::find);
            let fix = successor.map_or("remove it".into(), |successor| {
                format!("write --{}", successor.name)
            });
            Some(subject.stops(
                &CONFIG_INVALID,
                source,
                &format!("etcd 3.{minor} no longer has the flag --{name}"),
                &fix,
            ))
        }
        (Some(flag), Some(minor)) if minor < flag.since => warning(
            format!(
                "--{name} came with etcd 3.{}, and this is 3.{minor}",
                flag.since
            ),
            "remove it unless etcd --help lists it",
        ),
        (Some(flag), None) if flag.until < flags::NEWEST => warning(
            format!(
                "etcd dropped --{name} in 3.{}, and the version here is not known",
                flag.until + 1
            ),
            "remove it if etcd is that new",
        ),
        _ => None,
    }
}

fn bad_value(subject: &Subject, flag: Flag, setting: &Setting) -> Option<Finding> {
    let (name, value) = (
        subject.files.spelling(flag.name),
        subject.files.written(flag.name),
    );
    let value = if setting.value.is_empty() { "" } else { value };
    let why = match flag.kind {
        Kind::Path
            if value.starts_with(['"', '\'']) || value.contains(" #") || value.trim() != value =>
        {
            let what = format!("etcd takes all of {} as the path in {name}", show(value));
            return Some(finding(
                &CONFIG_INVALID,
                Weight::Warning,
                &setting.source,
                &what,
                advice(value),
            ));
        }
        _ if flag.name == "log-level"
            && subject.minor == Some(4)
            && (value != value.to_lowercase() || value == "warning") =>
        {
            "etcd 3.4 takes only debug, info, warn, error, panic or fatal".into()
        }
        _ if flag.name == "log-level"
            && subject.minor == Some(5)
            && value.eq_ignore_ascii_case("warning") =>
        {
            "etcd 3.5 spells that level warn".into()
        }
        _ if flag.name == "logger"
            && value == "capnslog"
            && subject.minor.is_some_and(|minor| minor >= 5) =>
        {
            "from 3.5 the only logger is zap".into()
        }
        kind => values::check(flag.name, kind, value).err()?,
    };
    let what = format!("etcd refuses {name} {}: {why}", show(value));
    let fix =
        mended(subject, flag, value).map_or(advice(value).into(), |urls| format!("write {urls}"));
    if_it_has(
        subject,
        flag,
        subject.stops(&CONFIG_INVALID, &setting.source, &what, &fix),
    )
}

/// A list of URLs with its slips put right: a missing scheme or port, a final slash, a name to listen on.
fn mended(subject: &Subject, flag: Flag, value: &str) -> Option<String> {
    let (files, evidence) = (subject.files, subject.view.evidence);
    let (side, port) = if flag.name.contains("peer") {
        ("peer-", PEER_PORT)
    } else {
        ("", CLIENT_PORT)
    };
    let tls =
        files.get(&format!("{side}cert-file")).is_some() || files.is_on(&format!("{side}auto-tls"));
    let mend = |text: &str| {
        let url = Url::parse_or(text, tls, port).ok()?;
        let needs_address =
            flag.name.starts_with("listen-") && url.ip().is_none() && url.host != "localhost";
        if needs_address {
            evidence
                .ip_of(&url)
                .filter(|ip| evidence.host.has(*ip))
                .map(|ip| url.with_host(ip))
        } else {
            Some(url)
        }
    };
    let is_plain = flag.kind == Kind::Urls
        && flag.name != "listen-metrics-urls"
        && value.len() < 400
        && !value.contains('#');
    let urls = value
        .split([',', ' '])
        .filter(|text| !text.is_empty())
        .map(mend)
        .collect::<Option<Vec<_>>>();
    urls.filter(|urls| is_plain && !urls.is_empty()).map(commas)
}

/// How a value that looks right may have been spoilt.
pub fn advice(value: &str) -> &'static str {
    match () {
        () if value.contains(" #") || value.contains("\t#") => {
            "move the comment to a line of its own: here it is part of the value"
        }
        () if value.contains(['"', '\'', '\u{201c}', '\u{201d}', '\u{2018}', '\u{2019}']) => {
            "remove the quotes: here they are part of the value"
        }
        () if value.contains("{{") => "fill in the template's variable",
        () if value.contains('$') => "write the value out: no variable is expanded here",
        () if value.contains('\r') => "save the file with Unix line ends",
        () if value.trim() != value => "remove the space around the value",
        () => "correct the value",
    }
}

/// etcd passes over the variables and keys of flags that it lacks.
fn if_it_has(subject: &Subject, flag: Flag, finding: Finding) -> Option<Finding> {
    match subject.minor {
        Some(minor) => (flag.since..=flag.until)
            .contains(&minor.min(flags::NEWEST))
            .then_some(finding),
        None if flag.since <= 4 && flag.until == flags::NEWEST => Some(finding),
        None => Some(finding.weighing(Weight::Warning)),
    }
}
