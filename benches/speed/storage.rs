//! What it costs to read large files. They lie on the disk, under `target`, and in the page cache as far as that goes.

use std::time::Duration;

use serde_json::json;

use crate::lab::{self, Cluster, Lab};
use crate::measure::{Contender, print, race};
use crate::scale::peak_memory_after;
use crate::synthetic::{append_checksum, grow, scaled};

fn lone_member(lab: &Lab, data_dir: &str) -> Cluster {
    let mut cluster = Cluster::plan(lab, 1);
    cluster
        .each(|member| member.set("DATA_DIR", data_dir))
        .install()
        .up();
    cluster
}

#[test]
fn startable_on_a_large_database() {
    lab::run(|lab| {
        let directory = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let mut cluster = lone_member(lab, directory.path().to_str().unwrap());
        let host = cluster[0].host.clone();
        // Five full files of log, which is what etcd keeps.
        let puts = scaled(210).max(1);
        host.write("/run/value", "v".repeat(1_500_000));
        let mut writer = host.command("sh");
        writer
            .envs(cluster[0].environment())
            .env("ETCDCTL_API", "3");
        writer.args([
            "-ec",
            &format!(
                "for _ in $(seq {puts}); do etcdctl put key </run/value; done; etcdctl put key last"
            ),
        ]);
        assert!(host.run(writer).status.success());
        cluster[0].stop();
        let size = scaled(8_000_000_000);
        grow(&directory.path().join("member/snap/db"), size);

        let arguments = json!({"require": "startable"});
        host.check(arguments.clone()).passes();
        let [times] = race(&host, 7, [Contender::module(&host, arguments.clone())]);
        let memory = peak_memory_after(&host, arguments, Duration::from_secs(3));
        let case = format!(
            "startable, {:.1} GB and {:.0} MB of log",
            size as f64 / 1e9,
            puts as f64 * 1.5
        );
        print(&case, format!("{times:<34} peak memory {memory:.1} MB"));
    });
}

#[test]
fn a_large_snapshot() {
    lab::run(|lab| {
        let directory = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let place = directory.path().to_str().unwrap();
        let mut cluster = lone_member(lab, place);
        cluster[0].stop();
        let host = &cluster[0].host;
        let (snapshot, size) = (format!("{place}/member/snap/db"), scaled(2_000_000_000));
        grow(snapshot.as_ref(), size);
        append_checksum(snapshot.as_ref());

        let restorable = json!({"require": "restorable", "snapshot": snapshot});
        let keyspace = lab::with(&restorable, json!({"keyspace": true}));
        let keys = host.check(restorable.clone()).passes()["/snapshot/keys"].clone();
        host.check(keyspace.clone())
            .passes()
            .has("/keyspace/live_keys", keys);

        // Each restore gets a directory of its own, so that it is not timed while it deletes the last.
        let restore =
            format!("etcdutl snapshot restore {snapshot} --data-dir $(mktemp -d -p {place})");
        let contenders = [
            Contender::new("/bin/sh", &["-c", &restore]),
            Contender::module(host, restorable.clone()),
            Contender::module(host, keyspace.clone()),
        ];
        let [theirs, ours @ ..] = race(host, 3, contenders);
        assert_eq!(
            host.shell(&format!("ls -d {place}/*/member/wal"))
                .lines()
                .count(),
            3,
            "a restore failed"
        );
        for ((name, arguments), times) in [("restorable", restorable), ("keyspace", keyspace)]
            .into_iter()
            .zip(ours)
        {
            let memory = peak_memory_after(
                host,
                arguments,
                Duration::from_secs_f64(times.quantile(1.0) / 1000.0 * 1.5),
            );
            let ratio = theirs.quantile(0.5) / times.quantile(0.5);
            print(
                &format!("{name}, {:.1} GB", size as f64 / 1e9),
                format!(
                    "{times:<34} etcdutl {theirs:<34} {ratio:.1} times as fast, peak memory {memory:.1} MB"
                ),
            );
        }
    });
}
