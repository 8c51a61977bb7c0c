//! Values that parse, and that etcd refuses for their size or for another setting's sake.

use super::mistake::{Cited, Clauses, Edit, Mistake};
use super::unverified::{self, Doubt};
use super::{CONFIG_CONFLICT, CONFIG_INVALID, Subject};
use crate::formats::settings::values;
use crate::rules::{Code, Finding, Weight};

const QUOTA: &str = "quota-backend-bytes";
/// What a process can address on amd64. etcd maps the quota and a tenth more.
const ADDRESS_SPACE: i128 = 1 << 47;

#[derive(Debug)]
enum Fault {
    OutOfRange {
        setting: Cited,
        range: &'static str,
    },
    /// etcd starts, and can store next to nothing.
    TooSmall {
        setting: Cited,
    },
    NoCompactionMode {
        retention: Cited,
        mode: String,
    },
    V2IsDeprecated {
        enable: String,
        stage: Cited,
    },
}

pub fn findings(subject: &Subject) -> Vec<Finding> {
    let findings = [
        hash_check_time(subject, "experimental-compact-hash-check-time"),
        hash_check_time(subject, "compact-hash-check-time"),
        sampling_rate(subject, "experimental-distributed-tracing-sampling-rate"),
        sampling_rate(subject, "distributed-tracing-sampling-rate"),
        certificate_validity(subject),
        huge_quota(subject),
        // etcd adds this much for gRPC's own bytes.
        overflows(subject, "max-request-bytes", 512 << 10),
        overflows(subject, "max-snapshots", 0),
        too_small(subject, QUOTA, 1, 1 << 16),
        too_small(subject, "max-request-bytes", 0, 1 << 10),
        too_small(subject, "max-txn-ops", 0, 1),
        compaction_mode(subject),
        deprecated_v2(subject),
    ];
    findings.into_iter().flatten().collect()
}

fn out_of_range(subject: &Subject, flag: &str, range: &'static str) -> Option<Finding> {
    let setting = subject.cite(flag);
    subject.refuses(&[flag], Fault::OutOfRange { setting, range })
}

fn hash_check_time(subject: &Subject, flag: &str) -> Option<Finding> {
    if values::nanoseconds(subject.value(flag))? > 0 {
        return None;
    }
    out_of_range(subject, flag, "more than 0")
}

fn sampling_rate(subject: &Subject, flag: &str) -> Option<Finding> {
    let traces = subject.is_on("experimental-enable-distributed-tracing")
        || subject.is_on("enable-distributed-tracing");
    if !traces || (0..=1_000_000).contains(&values::integer(subject.value(flag))?) {
        return None;
    }
    out_of_range(subject, flag, "from 0 to 1000000")
}

/// In a config file, 0 stands for the default.
fn certificate_validity(subject: &Subject) -> Option<Finding> {
    const FLAG: &str = "self-signed-cert-validity";
    let signs = ["", "peer-"]
        .into_iter()
        .any(|side| subject.signs_its_own(side));
    if !signs || subject.files.config_file.is_some() || values::integer(subject.value(FLAG))? != 0 {
        return None;
    }
    out_of_range(subject, FLAG, "at least 1 year")
}

fn huge_quota(subject: &Subject) -> Option<Finding> {
    let quota = values::integer(subject.value(QUOTA))?;
    let mapped = quota.saturating_add(quota / 10);
    // Past this the sum overflows in Go, and etcd maps as little as it can.
    if mapped > i64::MAX.into() || mapped < ADDRESS_SPACE / 8 {
        return None;
    }
    if mapped < ADDRESS_SPACE {
        return unverified::finding(subject, QUOTA, Doubt::HugeQuota);
    }
    out_of_range(
        subject,
        QUOTA,
        "a number of bytes that fits in memory's address space",
    )
}

/// etcd takes an unsigned number, and computes with a signed one.
fn overflows(subject: &Subject, flag: &str, added: i128) -> Option<Finding> {
    let sum = values::integer(subject.value(flag))?.saturating_add(added);
    if sum <= i64::MAX.into() || sum > u64::MAX.into() {
        return None;
    }
    out_of_range(subject, flag, "far smaller")
}

fn too_small(subject: &Subject, flag: &str, from: i128, to: i128) -> Option<Finding> {
    let is_too_small = (from..to).contains(&values::integer(subject.value(flag))?);
    if !is_too_small || !subject.view.start_matters() {
        return None;
    }
    let setting = subject.cite(flag);
    Some(
        Edit::new(subject.files.source_of(flag), Fault::TooSmall { setting })
            .finding(Weight::Warning),
    )
}

/// Until 3.5 the mode has its default only on the command line.
fn compaction_mode(subject: &Subject) -> Option<Finding> {
    let (retention, mode) = ("auto-compaction-retention", "auto-compaction-mode");
    let files = subject.files;
    let is_emptied = files
        .values
        .get(mode)
        .is_some_and(|own| own.value.is_empty());
    if is_emptied && subject.minor.is_some_and(|minor| minor >= 6) {
        return out_of_range(subject, mode, "periodic or revision");
    }
    let lacks_default = files.config_file.is_some() && !subject.is_set(mode) && subject.minor? < 6;
    // Without a mode, a bare number counts as 0.
    let compacts = values::nanoseconds(subject.value(retention))? != 0;
    if !compacts || !is_emptied && !lacks_default {
        return None;
    }
    let fault = Fault::NoCompactionMode {
        retention: subject.cite(retention),
        mode: files.spelling(mode),
    };
    subject.refuses(&[retention], fault)
}

fn deprecated_v2(subject: &Subject) -> Option<Finding> {
    let (enable, stage) = ("enable-v2", "v2-deprecation");
    if !subject.is_on(enable) || matches!(subject.value(stage), "" | "not-yet") {
        return None;
    }
    let fault = Fault::V2IsDeprecated {
        enable: subject.files.spelling(enable),
        stage: subject.cite(stage),
    };
    subject.refuses(&[enable, stage], fault)
}

impl Mistake for Fault {
    fn code(&self) -> &'static Code {
        match self {
            Self::V2IsDeprecated { .. } => &CONFIG_CONFLICT,
            _ => &CONFIG_INVALID,
        }
    }

    fn setting(&self) -> &str {
        match self {
            Self::OutOfRange { setting, .. } | Self::TooSmall { setting } => &setting.name,
            _ => "",
        }
    }

    fn clauses(&self) -> Clauses {
        match self {
            Self::OutOfRange { setting, range } => Clauses::new(
                format!(
                    "etcd refuses {} {}: it must be {range}",
                    setting.name, setting.value
                ),
                "correct the value",
            ),
            Self::TooSmall { setting } => Clauses::new(
                format!(
                    "etcd starts with {} {}, and then refuses most writes",
                    setting.name, setting.value
                ),
                "raise the value, or remove it",
            ),
            Self::NoCompactionMode { retention, mode } => Clauses::new(
                format!(
                    "etcd refuses {} {} without {mode}",
                    retention.name, retention.value
                ),
                format!("set {mode} to periodic"),
            ),
            Self::V2IsDeprecated { enable, stage } => Clauses::new(
                format!("{enable} and {stage} exclude each other"),
                format!("turn {enable} off, or remove {}", stage.name),
            ),
        }
    }
}
