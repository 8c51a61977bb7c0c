//! Whole results, word for word. Review a change with `cargo insta review`, or accept all with `INSTA_UPDATE=always`.

use serde_json::{Value, json};

use super::fixture::Cluster;
use crate::model::{Alarm, Failure, Stage};
use crate::report::outcome::Outcome;

/// The keys of the fixture's CA are new in each run.
fn pinned(outcome: &Outcome) -> String {
    // The cause's steps stand for the others'.
    let mut outcome = outcome.clone();
    outcome
        .findings
        .iter_mut()
        .for_each(|entry| entry.steps.clear());
    let mut result = json!(outcome);
    if let Some(keys) = result.pointer_mut("/local/facts/trust/value") {
        *keys = "(digests)".into();
    }
    if result["local"]["facts"]["time"].is_null() {
        result["local"]["hostname"] = "(the controller)".into();
    }
    result.as_object_mut().unwrap().shift_remove("capture");
    let lines = result
        .as_object()
        .unwrap()
        .iter()
        .map(|(key, value)| match value.as_array() {
            Some(items) => format!(
                "{key}:{}",
                items
                    .iter()
                    .map(|item| format!("\n  {item}"))
                    .collect::<String>()
            ),
            None => format!("{key}: {value}"),
        });
    lines.collect::<Vec<_>>().join("\n")
}

fn merged(on_each_host: impl Fn(&str) -> Cluster) -> Outcome {
    let results: Vec<Value> = ["a", "b", "c"]
        .iter()
        .map(|name| json!(on_each_host(name).on(name).check()))
        .collect();
    crate::app::run::check(
        json!({"merge": results}).as_object().unwrap().clone(),
        |_, _| (),
    )
}

fn three() -> Cluster {
    Cluster::three().on("a")
}

fn not_installed() -> Cluster {
    three().refuses("a b c").no_data()
}

#[test]
fn results_of_one_host() {
    let newcomer = "http://10.0.0.9:2380";
    let cases = [
        ("healthy", three().tls()),
        ("member_down", three().refuses("c")),
        ("no_quorum", three().leaderless("a b c")),
        ("firewall", three().client_fails("b", Failure::Prohibited)),
        (
            "silent_host",
            Cluster::three().fails("c", Failure::Silent(Stage::Tcp)),
        ),
        (
            "expired",
            three()
                .tls()
                .certificate("c", |request| request.ends = request.starts + 1),
        ),
        (
            "wrong_ca",
            three()
                .tls()
                .certificate("b", |request| request.is_foreign = true),
        ),
        ("clock", three().time_server(40.0)),
        ("two_clusters", Cluster::three().apart("c")),
        (
            "nospace",
            three().status("a b c", |status| status.alarms = vec![Alarm::NoSpace(0xb)]),
        ),
        ("unstarted", Cluster::of(4).unstarted("d").on("a")),
        ("data_lost", three().refuses("a").no_data()),
        ("absent", not_installed().require("absent")),
        ("not_absent", three().require("absent")),
        (
            "bad_address",
            not_installed()
                .require("startable")
                .set("listen-peer-urls", "http://10.9.9.9:2380"),
        ),
        (
            "bad_value",
            not_installed()
                .require("startable")
                .set("snapshot-count", "10k"),
        ),
        ("restart_leader", three().require("safe_to_restart")),
        (
            "remove_at_risk",
            three()
                .refuses("c")
                .require("safe_to_remove")
                .arg("member", "b"),
        ),
        (
            "add_second",
            Cluster::of(1)
                .on("a")
                .require("safe_to_add")
                .arg("member", newcomer),
        ),
        (
            "quorum_not_lost",
            three()
                .refuses("b c")
                .leaderless("a")
                .require("quorum_lost"),
        ),
    ];
    for (name, cluster) in cases {
        insta::assert_snapshot!(name, pinned(&cluster.check()), name);
    }
}

#[test]
fn results_of_all_hosts() {
    let behind_firewall = |name: &str| {
        if name == "c" {
            three()
        } else {
            three().fails("c", Failure::Refused)
        }
    };
    let cases = [
        ("all_healthy", merged(|_| three())),
        ("all_member_down", merged(|_| three().refuses("c"))),
        ("all_firewall", merged(behind_firewall)),
        ("all_absent", merged(|_| not_installed().require("absent"))),
        (
            "all_quorum_lost",
            merged(|_| {
                three()
                    .refuses("b c")
                    .leaderless("a")
                    .require("quorum_lost")
            }),
        ),
    ];
    for (name, outcome) in cases {
        insta::assert_snapshot!(name, pinned(&outcome), name);
    }
}
