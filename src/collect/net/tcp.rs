//! TCP connections that tell a firewall's rejection from a closed port or a missing host.

use std::io::{self, IoSliceMut};
use std::net::SocketAddr;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use nix::sys::socket::{
    ControlMessageOwned, MsgFlags, SockaddrStorage, recvmsg, setsockopt, sockopt,
};
use tokio::net::{TcpSocket, TcpStream};

use crate::model::Failure;

/// How long an address has before the name's next one is tried beside it.
const HEAD_START: Duration = Duration::from_millis(300);
const MAX_ADDRESSES: usize = 4;

/// The first of a name's addresses to accept. If none does, the failure is the first address's.
pub async fn connect_any(
    addresses: &[SocketAddr],
    segment: Option<u32>,
) -> Result<TcpStream, Failure> {
    let mut waiting = addresses.iter().copied().take(MAX_ADDRESSES).enumerate();
    let mut attempts = FuturesUnordered::new();
    let mut failure = Failure::NoSuchName;
    loop {
        attempts.extend(
            waiting
                .next()
                .map(|(place, address)| async move { (place, connect(address, segment).await) }),
        );
        match tokio::time::timeout(HEAD_START, attempts.next()).await {
            Ok(Some((_, Ok(stream)))) => return Ok(stream),
            Ok(Some((0, Err(first)))) => failure = first,
            Ok(None) => return Err(failure),
            _ => {}
        }
    }
}

/// `segment` caps the size of the segments that either side sends.
pub async fn connect(address: SocketAddr, segment: Option<u32>) -> Result<TcpStream, Failure> {
    let (socket, errors) =
        prepare(address, segment).map_err(|error| Failure::Local(error.to_string()))?;
    socket
        .connect(address)
        .await
        .map_err(|error| match error.raw_os_error().unwrap_or_default() {
            _ if was_prohibited(&errors) => Failure::Prohibited,
            libc::EACCES | libc::EPERM => Failure::Prohibited,
            libc::ECONNREFUSED | libc::ECONNRESET => Failure::Refused,
            libc::EHOSTUNREACH
            | libc::ENETUNREACH
            | libc::EHOSTDOWN
            | libc::EADDRNOTAVAIL
            | libc::EINVAL => Failure::NoRoute,
            libc::ETIMEDOUT => Failure::Silent(crate::model::Stage::Tcp),
            _ => Failure::Local(error.to_string()),
        })
}

/// The socket, and a second handle through which its error queue outlives a failed connect.
fn prepare(address: SocketAddr, segment: Option<u32>) -> io::Result<(TcpSocket, OwnedFd)> {
    let socket = if address.is_ipv4() {
        TcpSocket::new_v4()?
    } else {
        TcpSocket::new_v6()?
    };
    // With Nagle's algorithm each gRPC call would wait 40 ms for a delayed acknowledgement.
    socket.set_nodelay(true)?;
    if let Some(size) = segment {
        setsockopt(&socket, sockopt::TcpMaxSeg, &size)?;
    }
    // Best effort: without the queue a rejection looks like a refusal or a missing route.
    let _ = match address {
        SocketAddr::V4(_) => setsockopt(&socket, sockopt::Ipv4RecvErr, &true),
        SocketAddr::V6(_) => setsockopt(&socket, sockopt::Ipv6RecvErr, &true),
    };
    let errors = socket.as_fd().try_clone_to_owned()?;
    Ok((socket, errors))
}

/// Whether an ICMP message said "prohibited" or "port unreachable". A closed TCP port sends a reset and never the
/// latter, so both come from a packet filter.
fn was_prohibited(socket: &OwnedFd) -> bool {
    let mut control = nix::cmsg_space!(libc::sock_extended_err, libc::sockaddr_in6);
    let mut packet = [0; 64];
    let mut packet = [IoSliceMut::new(&mut packet)];
    let flags = MsgFlags::MSG_ERRQUEUE | MsgFlags::MSG_DONTWAIT;
    let Ok(message) =
        recvmsg::<SockaddrStorage>(socket.as_raw_fd(), &mut packet, Some(&mut control), flags)
    else {
        return false;
    };
    message
        .cmsgs()
        .into_iter()
        .flatten()
        .any(|entry| match entry {
            ControlMessageOwned::Ipv4RecvErr(error, _)
            | ControlMessageOwned::Ipv6RecvErr(error, _) => matches!(
                (error.ee_origin, error.ee_type, error.ee_code),
                (libc::SO_EE_ORIGIN_ICMP, 3, 3 | 9 | 10 | 13)
                    | (libc::SO_EE_ORIGIN_ICMP6, 1, 1 | 4 | 5 | 6)
            ),
            _ => false,
        })
}
