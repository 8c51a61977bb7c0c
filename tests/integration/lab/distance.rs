//! A host that is a long way from the others.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use super::{Host, Lab, Network};

/// Not every kernel has netem, so the packets are held back here, between two tunnel devices.
pub fn put_behind_slow_link(lab: &Lab, host: &Host, round_trip: Duration) {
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
                    .send((Instant::now() + round_trip / 2, packet[..length].to_vec()))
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
