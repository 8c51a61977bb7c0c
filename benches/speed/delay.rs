//! Clusters that are a long way off.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::lab::{self, CA_FILE, Host, Lab, Network, Role};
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
    put_behind_slow_link(lab, &host);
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

/// Not every kernel has netem, so the packets are held back here, between two tunnel devices.
fn put_behind_slow_link(lab: &Lab, host: &Host) {
    let (near, far) = (tunnel(&lab.router), tunnel(&host.net));
    host.net.ip("link delete eth0");
    host.net.ip("address add 198.18.0.2/32 dev slow");
    host.net.ip("route add default dev slow");
    lab.router.ip("route add 198.18.0.2/32 dev slow");
    for (mut from, mut to) in [
        (near.try_clone().unwrap(), far.try_clone().unwrap()),
        (far, near),
    ] {
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || {
            let mut packet = [0; 2048];
            while let Ok(length) = from.read(&mut packet) {
                sender
                    .send((Instant::now() + ROUND_TRIP / 2, packet[..length].to_vec()))
                    .unwrap();
            }
        });
        thread::spawn(move || {
            for (due, packet) in receiver {
                thread::sleep(due.saturating_duration_since(Instant::now()));
                to.write_all(&packet).unwrap();
            }
        });
    }
}

#[allow(unsafe_code)]
fn tunnel(network: &Network) -> File {
    let file = network.enter(|| {
        File::options()
            .read(true)
            .write(true)
            .open("/dev/net/tun")
            .unwrap()
    });
    let mut request = [0u8; size_of::<libc::ifreq>()];
    request[..4].copy_from_slice(b"slow");
    request[libc::IFNAMSIZ..][..2]
        .copy_from_slice(&((libc::IFF_TUN | libc::IFF_NO_PI) as u16).to_ne_bytes());
    // SAFETY: the kernel reads and writes one `ifreq`, and the buffer has that size.
    let status = unsafe { libc::ioctl(file.as_raw_fd(), libc::TUNSETIFF, request.as_mut_ptr()) };
    assert_eq!(status, 0);
    network.ip("link set slow up");
    file
}
