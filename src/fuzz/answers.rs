//! What members and discovery services answer, and what the host's log and kernel say.

use super::{Parser, assert_printable, seeds, text};
use crate::base::secrets::Secrets;
use crate::collect::net::http::Reply;
use crate::collect::{client, host, log, peer, routes};
use crate::formats::listing::Listing;
use crate::formats::metrics::Fsyncs;

pub const ANSWERS: &[Parser] = &[
    Parser {
        name: "members",
        seeds: || {
            seeds([
                r#"[{"id":1,"name":"a","peerURLs":["http://a:2380"],"clientURLs":null},{"id":2,"isLearner":true}]"#,
            ])
        },
        run: members,
    },
    Parser {
        name: "peer-clock",
        seeds: || seeds([r#"{"OK":true,"Now":"2026-01-31T23:59:60.123456789+02:00"}"#]),
        run: |bytes| peer::time(bytes).map(|time| assert!(time.is_finite())),
    },
    Parser {
        name: "alarm",
        seeds: || seeds(["memberID:12 alarm:NOSPACE ", "alarm:CORRUPT"]),
        run: |bytes| client::alarm(&text(bytes)).map(drop),
    },
    Parser {
        name: "metrics",
        seeds: || seeds([Fsyncs::page(&[0.002, 0.03, 99.0])]),
        run: |bytes| {
            let p99 = Fsyncs::parse(&text(bytes))?.quantile(0.99)?;
            assert!(p99.is_finite() && p99 >= 0.0, "{p99}");
            Some(())
        },
    },
    super::services::REDIRECT,
    super::services::TOKEN,
];

pub const HOST: &[Parser] = &[
    Parser {
        name: "log",
        seeds: || {
            seeds([
                "2026-01-01 00:00:00.0 C | etcdmain: cannot read https://d.test/0123456789abcdef01234567\nlater\n",
                "t stderr F {\"level\":\"panic\",\"msg\":\"a\",\"error\":\"\\u001b\"}\nt stderr F panic: a\n",
                "ready to serve client requests\n{\"log\":\"flag provided but not defined: -a\\n\"}\n",
            ])
        },
        run: |bytes| {
            let line = log::quotable(
                &log::last_fatal(text(bytes).lines().rev())?,
                &Secrets::default(),
            );
            assert_printable(&line);
            assert!(line.chars().count() < 400);
            Some(())
        },
    },
    Parser {
        name: "socket",
        seeds: || {
            let line = |ip: &str| format!("  0: {ip}:094B {ip}:0000 0A 0:0 00:0 0 0 0 12345 1");
            seeds(["0100007F", "0000000000000000FFFF00000100007F"].map(line))
        },
        run: |bytes| {
            host::socket(&text(bytes))
                .map(|socket| assert_eq!(socket.local.ip(), socket.local.ip().to_canonical()))
        },
    },
    Parser {
        name: "route",
        seeds: || {
            seeds([
                "eth0\t0A00000A\t00000000\t0001\t0\t0\t0\tFFFFFFFF\t0\t0\t0",
                "fd000000000000000000000000000000 40 0 00 0 00000100 00000001 00000000 00000001 eth1",
            ])
        },
        run: |bytes| {
            let text = text(bytes);
            let (network, interface) = routes::ipv4(&text).or(routes::ipv6(&text))?;
            assert!(network.contains(&network.addr()) && !interface.is_empty());
            Some(())
        },
    },
    Parser {
        name: "cgroup",
        seeds: || seeds(["1:cpu:/\n0::/system.slice/a.slice/etcd.service\n"]),
        run: |bytes| host::service(&text(bytes)).map(|unit| assert!(!unit.contains(['/', '\n']))),
    },
];

fn members(bytes: &[u8]) -> Option<()> {
    let headers = [("x-etcd-cluster-id".parse().unwrap(), "1f".parse().unwrap())]
        .into_iter()
        .collect();
    let (id, members) = peer::member_list(&Reply {
        status: 200,
        headers,
        body: bytes.to_vec().into(),
    })
    .ok()?;
    assert!(id == 0x1f && members.len() <= Listing::MAX);
    Some(())
}
