//! One network namespace: its links, firewall and sockets.

use std::fs::{self, File};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::process::Command;
use std::{panic, thread};

use nix::sched::{CloneFlags, setns};

use super::process::succeed;
use super::sandbox::tool;

/// The test's own address, where servers such as [`ntp`](super::ntp) listen.
pub const ROUTER: IpAddr = IpAddr::V4(Ipv4Addr::new(203, 0, 113, 254));

/// The network of a host or of the router.
#[derive(Clone)]
pub struct Network {
    /// A process that lives in the namespace.
    pid: u32,
}

impl Network {
    /// Runs `ip` with these space-separated arguments.
    pub fn ip(&self, arguments: &str) {
        self.enter(|| succeed(Command::new(tool("net/bin/ip")).args(arguments.split(' '))));
    }

    /// Adds an nftables rule for arriving packets, such as `tcp dport 2379 drop`.
    pub fn filter(&self, rule: &str) {
        self.nft("filter", "input", 0, rule);
    }

    /// Adds an nftables rule to a base chain, which is made on first use.
    pub fn nft(&self, kind: &str, hook: &str, priority: i32, rule: &str) {
        let chain = format!("inet lab {kind}_{hook}");
        let script = format!(
            "add table inet lab; \
             add chain {chain} {{ type {kind} hook {hook} priority {priority}; }}; \
             add rule {chain} {rule}"
        );
        self.enter(|| succeed(Command::new(tool("net/bin/nft")).arg(script)));
    }

    pub fn drop_rules(&self) {
        self.enter(|| succeed(Command::new(tool("net/bin/nft")).arg("flush ruleset")));
    }

    /// Sets a kernel parameter under `/proc/sys/net`.
    pub fn sysctl(&self, path: &str, value: &str) {
        self.enter(|| fs::write(format!("/proc/sys/net/{path}"), value).unwrap());
    }

    /// Whether something listens on this TCP port. It makes no connection.
    pub fn listens_on(&self, port: u16) -> bool {
        let suffix = format!(":{port:04X}");
        (self.table("tcp") + &self.table("tcp6"))
            .lines()
            .any(|line| {
                let fields: Vec<_> = line.split_whitespace().collect();
                fields[1].ends_with(&suffix) && fields[3] == "0A"
            })
    }

    /// How many TCP connections from here have failed to open.
    pub fn failed_connections(&self) -> u64 {
        let table = self.table("snmp");
        let mut rows = table.lines().filter(|line| line.starts_with("Tcp:"));
        let (names, values) = (rows.next().unwrap(), rows.next().unwrap());
        let column = names.split(' ').position(|name| name == "AttemptFails");
        values
            .split(' ')
            .nth(column.unwrap())
            .unwrap()
            .parse()
            .unwrap()
    }

    /// Runs `work` in this network. A socket opened there stays in it, on any thread.
    pub fn enter<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let outcome = thread::scope(|scope| {
            let inside = scope.spawn(|| {
                self.join("net");
                work()
            });
            inside.join()
        });
        outcome.unwrap_or_else(|failure| panic::resume_unwind(failure))
    }

    /// Moves the calling thread into one of the namespaces of the same host.
    pub fn join(&self, kind: &str) {
        let namespace = File::open(self.namespace(kind)).unwrap();
        setns(namespace, CloneFlags::empty()).unwrap();
    }

    pub(super) fn namespace(&self, kind: &str) -> String {
        format!("/proc/{}/ns/{kind}", self.pid)
    }

    pub(super) fn router() -> Self {
        let router = Self {
            pid: std::process::id(),
        };
        router.sysctl("ipv4/ip_forward", "1");
        // Translated addresses lead back out of the same bridge, and must keep passing here.
        router.sysctl("ipv4/conf/all/send_redirects", "0");
        router.sysctl("ipv4/conf/default/send_redirects", "0");
        router.ip("link set lo up");
        router.ip("link add lan up type bridge mcast_snooping 0");
        router.ip(&format!("address add {ROUTER}/24 dev lan"));
        router
    }

    /// Cables the network of process `pid` to this router, as its host number `index`.
    pub(super) fn attach(&self, pid: u32, index: usize) -> (Self, IpAddr, IpAddr) {
        let last = u8::try_from(41 + index).unwrap();
        let v4 = Ipv4Addr::new(203, 0, 113, last);
        let v6 = Ipv6Addr::new(0x2001, 0xdb8, 0xe7cd, 0, 0, 0, 0, last.into());
        let host = Self { pid };
        host.sysctl("ipv6/conf/default/accept_dad", "0");
        self.ip(&format!(
            "link add port{index} up master lan type veth peer name eth0 netns {pid}"
        ));
        // Where the bridge's frames pass through nftables, a host may be sent its own packets.
        self.ip(&format!(
            "link set port{index} type bridge_slave hairpin on"
        ));
        host.ip("link set lo up");
        host.ip("link set eth0 up");
        host.ip(&format!("address add {v4}/24 dev eth0"));
        host.ip(&format!("address add {v6}/64 dev eth0 nodad"));
        host.ip(&format!("route add default via {ROUTER}"));
        (host, v4.into(), v6.into())
    }

    fn table(&self, name: &str) -> String {
        fs::read_to_string(format!("/proc/{}/net/{name}", self.pid)).unwrap()
    }
}
