//! kubeadm's own manifest, under a stand-in for the kubelet.

use serde_json::json;

use super::{KEY, steps_of};
use crate::kubeadm::{self, MANIFEST};
use crate::lab::{self, Host, Report};

/// Runs the manifest's command while the manifest is there.
const KUBELET: &str = r#"
manifest=/etc/kubernetes/manifests/etcd.yaml
while sleep 0.1; do
    flags=$(sed -n 's/^ *- --/--/p' $manifest 2>/dev/null) || continue
    etcd $flags &
    while [ -e $manifest ]; do sleep 0.1; done
    kill $!
    wait
done
"#;

const ETCDCTL: &str = "cd /etc/kubernetes/pki/etcd && etcdctl --endpoints=https://127.0.0.1:2379 \
    --cacert=ca.crt --cert=healthcheck-client.crt --key=healthcheck-client.key";

#[track_caller]
fn shell(host: &Host, line: &str) {
    let mut command = host.command("sh");
    command.args(["-c", line]);
    let output = host.run(command);
    assert!(output.status.success(), "{line}: {output:?}");
}

/// Runs the commands of a finding's steps, and gives the steps that are left to a person.
#[track_caller]
fn follow(host: &Host, report: &Report, code: &str) -> Vec<String> {
    let steps = steps_of(report, code);
    for command in steps.iter().filter_map(|step| step["run"].as_str()) {
        println!("# {command}");
        shell(host, command);
    }
    steps
        .iter()
        .filter_map(|step| step["do"].as_str())
        .map(String::from)
        .collect()
}

#[test]
fn a_parked_manifest_is_put_back_and_a_failed_join_is_undone() {
    lab::run(|lab| {
        let host = kubeadm::control_plane(lab);
        let mut kubelet = host.command("sh");
        kubelet.args(["-c", KUBELET]);
        let _kubelet = host.spawn(kubelet);
        let etcdctl = |arguments: &str| host.shell(&format!("{ETCDCTL} {arguments}"));
        lab::wait_until("etcd takes a write", || {
            etcdctl(&format!("put {KEY} intact")) == "OK\n"
        });
        let manifest = host.shell(&format!("cat {MANIFEST}"));

        shell(
            &host,
            &format!("mv {MANIFEST} /etc/kubernetes/ && flock /var/lib/etcd/member/snap/db true"),
        );
        let by_hand = follow(
            &host,
            host.check(json!({})).fails("member_down"),
            "member_down",
        );
        assert_eq!(by_hand, [""; 0]);

        // A second voter that never starts takes the quorum with it.
        etcdctl(&format!(
            "member add spare --peer-urls=https://{}:2380",
            lab.host("spare").ip
        ));
        let check = || host.check(json!({}));
        lab::wait_until("the quorum is lost", || check()["/quorum"] == "lost");
        let by_hand = follow(&host, &check(), "member_unstarted");
        assert!(
            by_hand.len() == 2
                && by_hand[0].starts_with("Confirm")
                && by_hand[1].contains("kubeadm join"),
            "{by_hand:?}"
        );

        check().rc(0).has("/cluster/voters", 1);
        assert_eq!(
            etcdctl(&format!("get {KEY} --print-value-only")),
            "intact\n"
        );
        assert_eq!(host.shell(&format!("cat {MANIFEST}")), manifest);
    });
}
