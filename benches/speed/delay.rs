//! Clusters that are a long way off.

use std::time::Duration;

use serde_json::json;

use crate::lab::distance::put_behind_slow_link;
use crate::lab::{self, CA_FILE, Lab, Role};
use crate::measure::{Contender, kubespray_cluster, race};

const ROUND_TRIP: Duration = Duration::from_millis(20);

#[test]
fn three_members() {
    lab::run(|lab| far_off(lab, 3));
}

#[test]
fn seven_members() {
    lab::run(|lab| far_off(lab, 7));
}

fn far_off(lab: &Lab, size: usize) {
    let cluster = kubespray_cluster(lab, size);
    let host = lab.host("far-off");
    for file in [
        CA_FILE.into(),
        cluster[0].cert_file(Role::Admin),
        cluster[0].key_file(Role::Admin),
    ] {
        host.write(&file, std::fs::read(cluster[0].host.path(&file)).unwrap());
    }
    put_behind_slow_link(lab, &host, ROUND_TRIP);
    let arguments = cluster.arguments(0, json!({"ip": null, "access_ip": null}));
    host.check(arguments.clone()).passes();
    let [old, new] = race(
        &host,
        21,
        [
            Contender::etcdctl(&cluster),
            Contender::module(&host, arguments),
        ],
    );
    new.print_against(&format!("{size} members, 20 ms away"), &old);
}
