//! Values and pairs that etcd refuses. tests/integration/differential puts the same rules to 3.4 and 3.5; 3.6 and 3.7 are
//! only here.

use super::fixture::Cluster;
use crate::base::file_error::FileError;
use crate::formats::pki::SigningKey;
use crate::formats::pki::signature::KeyKind;
use crate::model::{Fact, NamedFile};

fn on(minor: u32, patch: u32) -> Cluster {
    let fresh = Cluster::three().on("a").refuses("a b c").no_data();
    fresh.require("startable").with(move |evidence| {
        evidence.instance.version = Some((3, minor));
        evidence.instance.patch = Some(patch);
    })
}

#[test]
fn a_feature_gate_must_be_well_formed_and_of_this_version() {
    let with = |minor, gates| on(minor, 1).set("feature-gates", gates).check();
    with(6, "InitialCorruptCheck=true, AllBeta = false,").is_clean();
    with(6, "InitialCorruptCheck").fails("config_invalid");
    with(6, "initialCorruptCheck=true")
        .fails("config_invalid")
        .says("write InitialCorruptCheck");
    with(6, "PriorityRequest=true").fails("config_invalid");
    with(7, "PriorityRequest=true").is_clean();
    with(8, "Unheard=true").passes().warns("config_unverified");
    with(7, "LeaseCheckpointPersist=true").fails("config_conflict");
    with(7, "LeaseCheckpointPersist=true,AllAlpha=true").is_clean();
}

#[test]
fn only_3_6_refuses_an_experimental_setting_beside_its_successor() {
    let renamed = |minor| {
        on(minor, 1)
            .set("experimental-corrupt-check-time", "1h")
            .set("corrupt-check-time", "1h")
            .check()
    };
    renamed(6)
        .fails("config_conflict")
        .says("keep only --corrupt-check-time");
    renamed(5).is_clean();
    renamed(7).is_clean();
    let gated = |gates| {
        on(6, 1)
            .set("experimental-initial-corrupt-check", "true")
            .set("feature-gates", gates)
            .check()
    };
    gated("InitialCorruptCheck=true").fails("config_conflict");
    gated("CompactHashCheck=true").is_clean();
}

#[test]
fn a_stage_of_v2_deprecation_may_need_a_patch_release() {
    let with = |minor, patch, stage| on(minor, patch).set("v2-deprecation", stage).check();
    with(5, 31, "write-only-skip-check").fails("config_invalid");
    with(5, 32, "write-only-skip-check").is_clean();
    with(5, 32, "not-yet").is_clean();
    with(6, 0, "not-yet").fails("config_invalid");
}

#[test]
fn a_log_file_needs_zap_in_3_4() {
    let with = |cluster: Cluster| cluster.set("log-outputs", "/var/log/etcd.log").check();
    with(on(4, 23)).fails("config_invalid").says("to zap");
    with(on(4, 23).set("logger", "zap"))
        .passes()
        .warns("config_unverified");
}

#[test]
fn a_signing_key_must_fit_its_method() {
    let with = |method, error: Option<FileError>| {
        let file = NamedFile {
            written: "/k".into(),
            path: "/k".into(),
            error,
            inodes: Vec::new(),
            key: Some(SigningKey::Private(KeyKind::P256)),
        };
        on(5, 16)
            .set("auth-token", method)
            .with(move |evidence| evidence.named_files = Fact::Seen(vec![file.clone()]))
            .check()
    };
    with("jwt,sign-method=ES256,priv-key=/k", None).is_clean();
    with("jwt,sign-method=HS256,priv-key=/k", None).is_clean();
    with("jwt,sign-method=RS256,priv-key=/k", None)
        .fails("config_invalid")
        .says("RSA private key");
    with(
        "jwt,sign-method=ES256,priv-key=/k",
        Some(FileError::Missing),
    )
    .fails("config_invalid");
    with(
        "jwt,sign-method=ES256,priv-key=/k",
        Some(FileError::Forbidden),
    )
    .passes()
    .warns("config_unverified");
}
