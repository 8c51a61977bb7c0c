//! How soon a fault is named.

use serde_json::json;

use crate::lab::{self, CA_FILE, Certificate, Cluster, Role};
use crate::measure::{Contender, kubespray_cluster, race};

fn case(name: &str, code: &str, spoil: impl FnOnce(&mut Cluster)) {
    lab::run(|lab| {
        let mut cluster = kubespray_cluster(lab, 3);
        spoil(&mut cluster);
        let (host, arguments) = (&cluster[0].host, cluster.arguments(0, json!({})));
        host.check(arguments.clone()).fails(code);
        let [old, new] = race(
            host,
            5,
            [
                Contender::etcdctl(&cluster),
                Contender::module(host, arguments),
            ],
        );
        new.print_against(name, &old);
    });
}

#[test]
fn one_stopped() {
    case("one member stopped", "member_down", |cluster| {
        cluster[2].stop();
    });
}

#[test]
fn two_stopped() {
    case("two members stopped", "member_down", |cluster| {
        cluster.members[1..]
            .iter_mut()
            .for_each(|member| member.stop());
        cluster[0].wait_leaderless();
    });
}

#[test]
fn waiting_for_peers() {
    case(
        "started alone, waiting for its peers",
        "member_down",
        |cluster| {
            cluster.each(|member| member.stop())[0].start();
        },
    );
}

#[test]
fn expired() {
    case("client certificate expired", "cert_expired", |cluster| {
        cluster.reissue(0, Role::Admin, |template| {
            template.ends = -time::Duration::DAY;
        });
    });
}

#[test]
fn other_ca() {
    case("another CA", "cert_untrusted", |cluster| {
        cluster[0]
            .host
            .write(CA_FILE, Certificate::authority("etcd-ca").pem);
    });
}

#[test]
fn rejected() {
    case("a firewall rejects a port", "port_blocked", |cluster| {
        cluster[2]
            .host
            .net
            .filter("iifname eth0 tcp dport 2379 reject with icmpx admin-prohibited");
    });
}

#[test]
fn dropped() {
    case(
        "a firewall drops a port (silence)",
        "port_blocked",
        |cluster| {
            cluster[2]
                .host
                .net
                .filter("iifname eth0 tcp dport 2379 drop");
        },
    );
}

#[test]
fn frozen() {
    case(
        "one member frozen (silence)",
        "member_unresponsive",
        |cluster| cluster[2].process().freeze(),
    );
}
