//! Servers other than etcd and NTP.

use std::io::{self, Read, Write};
use std::net::{IpAddr, Shutdown, TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::thread;

use super::{Host, Process, ROUTER, tool, wait_until};

/// Hands each connection to `port` on `host` to `serve`, on a thread of its own.
pub fn tcp(
    host: &Host,
    port: u16,
    serve: impl Fn(TcpStream) -> io::Result<()> + Clone + Send + 'static,
) {
    let listener = host
        .net
        .enter(|| TcpListener::bind((host.ip, port)).unwrap());
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let serve = serve.clone();
            thread::spawn(move || serve(stream));
        }
    });
}

/// An HTTP/1.1 server that answers everything with `status`, such as `200 OK`, and `body`.
pub fn http(host: &Host, port: u16, status: &str, body: &str) {
    let length = body.len();
    let response =
        format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{body}");
    tcp(host, port, move |mut stream| {
        if stream.read(&mut [0; 4096])? > 0 {
            stream.write_all(response.as_bytes())?;
        }
        drain(stream)
    });
}

/// Passes connections on to another port of the same host. `edit` may change what comes back.
pub fn relay(host: &Host, port: u16, to: u16, edit: impl Fn(&mut [u8]) + Clone + Send + 'static) {
    let inside = host.clone();
    tcp(host, port, move |mut client| {
        let mut server = inside.net.enter(|| TcpStream::connect((inside.ip, to)))?;
        let (mut requests, mut onward) = (client.try_clone()?, server.try_clone()?);
        thread::spawn(move || {
            io::copy(&mut requests, &mut onward).and_then(|_| onward.shutdown(Shutdown::Write))
        });
        let mut chunk = [0; 16384];
        while let length @ 1.. = server.read(&mut chunk)? {
            edit(&mut chunk[..length]);
            client.write_all(&chunk[..length])?;
        }
        client.shutdown(Shutdown::Write)
    });
}

/// Reads until the client leaves. Closing with unread input would reset the connection.
pub fn drain(mut stream: TcpStream) -> io::Result<()> {
    io::copy(&mut stream, &mut io::sink()).map(drop)
}

/// Starts the hosts' resolver, on the router. It knows these names and denies all others.
pub fn dns(records: &[(&str, IpAddr)]) {
    dns_with_services(records, &[]);
}

/// The same, with SRV records as a zone file has them: `name priority weight port target`.
pub fn dns_with_services(records: &[(&str, IpAddr)], services: &[String]) {
    let service = |line: &String| {
        let [name, priority, weight, port, target] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        format!("--srv-host={name},{target},{port},{priority},{weight}")
    };
    let mut dnsmasq = Command::new(tool("net/bin/dnsmasq"));
    dnsmasq
        .args([
            "--no-daemon",
            "--conf-file=/dev/null",
            "--no-hosts",
            "--no-resolv",
        ])
        .args([
            "--local=/#/",
            "--bind-interfaces",
            &format!("--listen-address={ROUTER}"),
        ])
        .args(
            records
                .iter()
                .map(|(name, address)| format!("--host-record={name},{address}")),
        )
        .args(services.iter().map(service))
        .stdin(Stdio::null());
    let process = Process::start("dnsmasq", dnsmasq, |mut command| command.spawn().unwrap());
    wait_until("dnsmasq starts", || process.log().contains("started"));
}
