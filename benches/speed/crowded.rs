//! Whether a round keeps to its timeout on a host with very many sockets.

use std::net::{TcpListener, TcpStream};

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use serde_json::json;

use crate::lab::{self, Cluster, Host};
use crate::measure::{Contender, as_kubespray_installs, print, race};

const HOLDERS: usize = 120;
/// Both ends of so many connections stay under the usual limit of open files.
const CONNECTIONS_EACH: usize = 450;

/// A dead host takes the whole timeout, and then this host is searched for a cause.
#[test]
fn a_round_ends_in_time() {
    lab::run(|lab| {
        let mut plan = Cluster::plan(lab, 3);
        // Behind NAT the module also looks for the peers' connections in the table of sockets.
        plan.behind_nat(lab);
        let host = plan[0].host.clone();
        (0..HOLDERS).for_each(|_| hold_connections(&host));
        let mut cluster = as_kubespray_installs(plan);
        cluster[2].host.net.filter("iifname eth0 drop");

        let time = |cluster: &Cluster, case: &str, require: &str| {
            let arguments = cluster.arguments(0, json!({"require": require}));
            host.check(arguments.clone()).has("/failed", true);
            let [times] = race(&host, 3, [Contender::module(&host, arguments)]);
            let sockets = HOLDERS * CONNECTIONS_EACH * 2;
            print(&format!("{sockets} sockets, {case}"), times);
        };
        time(&cluster, "healthy", "healthy");
        time(&cluster, "safe_to_restart", "safe_to_restart");
        cluster[0].stop();
        time(&cluster, "this member stopped", "healthy");
    });
}

/// Starts a process that inherits both ends of each connection.
fn hold_connections(host: &Host) {
    let sockets = host.net.enter(|| {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let connect = |_| {
            [
                TcpStream::connect(address).unwrap(),
                listener.accept().unwrap().0,
            ]
        };
        (0..CONNECTIONS_EACH).flat_map(connect).collect::<Vec<_>>()
    });
    for socket in &sockets {
        fcntl(socket, FcntlArg::F_SETFD(FdFlag::empty())).unwrap();
    }
    let mut holder = host.command("sleep");
    holder.arg("infinity");
    host.spawn(holder);
}
