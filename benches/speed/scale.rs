//! Size, memory, and how the cost grows with the input.

use std::io::{Read, Write};
use std::time::Duration;
use std::{fs, io, thread};

use serde_json::{Value, json};

use crate::lab::{self, Host, Role};
use crate::measure::{Contender, inside, kubespray_cluster, print, race};

#[test]
fn ten_times_the_input() {
    lab::run(|lab| {
        let cluster = kubespray_cluster(lab, 3);
        let host = &cluster[0].host;
        let size = inside(host, || {
            fs::metadata("/usr/local/bin/etcd_health").unwrap().len()
        });
        print("the binary", format!("{:.2} MB", size as f64 / 1e6));

        let aliases: Vec<_> = (0..30).map(|number| format!("alias-{number}")).collect();
        let lines = aliases
            .iter()
            .zip(cluster.members.iter().cycle())
            .map(|(alias, member)| format!("{} {alias}\n", member.ip));
        host.write("/etc/hosts", lines.collect::<String>());
        for index in 0..3 {
            cluster.reissue(index, Role::Member, |template| {
                template.algorithm = &rcgen::PKCS_RSA_SHA256;
                template.names.extend(aliases.clone());
            });
        }
        let endpoints = [cluster.endpoints(), aliases]
            .map(|endpoints| cluster.arguments(0, json!({"endpoints": endpoints})));
        compare(host, ["3 endpoints", "30 endpoints"], endpoints);

        let results: Vec<_> = (0..3)
            .map(|index| cluster.check(index, json!({}))[""].clone())
            .collect();
        let merge =
            |hosts: usize| json!({"merge": results.iter().cycle().take(hosts).collect::<Vec<_>>()});
        compare(
            host,
            ["merge of 3 results", "merge of 30 results"],
            [merge(3), merge(30)],
        );
        compare(
            host,
            ["merge of 100 results", "merge of 1000 results"],
            [merge(100), merge(1000)],
        );
    });
}

fn compare(host: &Host, names: [&str; 2], arguments: [Value; 2]) {
    let times = race(
        host,
        31,
        arguments
            .clone()
            .map(|arguments| Contender::module(host, arguments)),
    );
    for ((name, arguments), own) in names.iter().zip(arguments).zip(&times) {
        host.check(arguments.clone()).passes();
        let growth = own.quantile(0.5) / times[0].quantile(0.5);
        print(
            name,
            format!(
                "{own:<34} peak memory {:.1} MB, {growth:.1} times the time",
                peak_memory(host, arguments)
            ),
        );
    }
}

fn peak_memory(host: &Host, arguments: Value) -> f64 {
    peak_memory_after(host, arguments, Duration::from_secs(2))
}

/// In MB. The module is held at its last write by a full pipe, since an exited process's figure includes its parent's.
pub fn peak_memory_after(host: &Host, arguments: Value, work: Duration) -> f64 {
    let (mut reader, mut writer) = io::pipe().unwrap();
    writer.write_all(&[b' '; 65_536]).unwrap();
    let Contender(mut command) = Contender::module(host, arguments);
    let mut child = inside(host, move || command.stdout(writer).spawn().unwrap());
    thread::sleep(work);
    let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    reader.read_to_end(&mut Vec::new()).unwrap();
    child.wait().unwrap();
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))
        .unwrap();
    line.trim_end_matches("kB").trim().parse::<f64>().unwrap() * 1024.0 / 1e6
}
