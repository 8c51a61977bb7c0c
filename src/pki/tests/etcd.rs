//! The table of cases, put to the `etcd` and `etcdctl` on the path.

use super::cases::{self, Case, HOST};
use crate::pki::{Usage, handshake, read_certificates};
use std::fs::{self, File};
use std::net::{SocketAddr, TcpListener};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

#[test]
#[ignore = "starts a real etcd for each case; run it with --ignored"]
fn etcd_gives_the_same_verdicts() {
    let (table, plain) = (cases::all(), Case::plain());
    let work = Mutex::new(table.iter().flat_map(|row| [(row, Usage::Server), (row, Usage::Client)]));
    let next = || work.lock().unwrap().next();
    let differences = Mutex::new(Vec::new());
    thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| {
                while let Some(((name, case), usage)) = next() {
                    let (server, client) = if usage == Usage::Server { (case, &plain) } else { (&plain, case) };
                    if let Err(what) = compare(server, client, usage, case.objection(usage).is_none()) {
                        differences.lock().unwrap().push(format!("{name}, as {usage:?}: {what}"));
                    }
                }
            });
        }
    });
    let differences = differences.into_inner().unwrap();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

/// Both etcdctl and our own handshake must fare as the table says.
fn compare(server: &Case, client: &Case, on_trial: Usage, accepted: bool) -> Result<(), String> {
    let Some(etcd) = Etcd::start(server, client) else {
        return if accepted { Err("etcd does not start".into()) } else { Ok(()) };
    };
    if etcd.serves_etcdctl(if accepted { "20s" } else { "2s" }) != accepted {
        return Err(format!("etcdctl {}", if accepted { "fails" } else { "succeeds" }));
    }
    // The handshake takes any server's chain.
    let wanted = accepted || on_trial == Usage::Server;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    match runtime.block_on(etcd.serves_us(server, client)) {
        outcome if outcome.is_ok() == wanted => Ok(()),
        outcome => Err(format!("our request gives {outcome:?}")),
    }
}

struct Etcd {
    process: Child,
    address: SocketAddr,
    dir: TempDir,
}

impl Etcd {
    /// Gives nothing if etcd exits.
    fn start(server: &Case, client: &Case) -> Option<Self> {
        let dir = tempfile::tempdir().unwrap();
        for (side, case) in [("server", server), ("client", client)] {
            for (ending, text) in [("crt", &case.cert), ("key", &case.key), ("ca", &case.ca)] {
                fs::write(dir.path().join(format!("{side}.{ending}")), text).unwrap();
            }
        }
        let (address, peer) = (unused_address(), unused_address());
        let process = Command::new("etcd")
            .current_dir(&dir)
            .args(["--name=a", "--heartbeat-interval=10", "--election-timeout=100", "--client-cert-auth"])
            .args(["--cert-file=server.crt", "--key-file=server.key", "--trusted-ca-file=client.ca"])
            .args(["listen", "advertise"].map(|flag| format!("--{flag}-client-urls=https://{address}")))
            .args(["listen", "initial-advertise"].map(|flag| format!("--{flag}-peer-urls=http://{peer}")))
            .arg(format!("--initial-cluster=a=http://{peer}"))
            .stdout(Stdio::null())
            .stderr(File::create(dir.path().join("log")).unwrap())
            .spawn()
            .expect("etcd is on the path");
        let mut etcd = Self { process, address, dir };
        let deadline = Instant::now() + Duration::from_secs(60);
        while etcd.process.try_wait().unwrap().is_none() {
            let log = fs::read_to_string(etcd.dir.path().join("log")).unwrap();
            if log.contains("serving client") {
                return Some(etcd);
            }
            assert!(Instant::now() < deadline, "etcd neither serves nor exits:\n{log}");
            thread::sleep(Duration::from_millis(20));
        }
        None
    }

    fn serves_etcdctl(&self, patience: &str) -> bool {
        let output = Command::new("etcdctl")
            .current_dir(&self.dir)
            .env("ETCDCTL_API", "3")
            .arg(format!("--endpoints=https://{}", self.address))
            .args(["dial", "command"].map(|flag| format!("--{flag}-timeout={patience}")))
            .args(["--cert=client.crt", "--key=client.key", "--cacert=server.ca", "get", "a"])
            .output();
        output.expect("etcdctl is on the path").status.success()
    }

    async fn serves_us(&self, server: &Case, client: &Case) -> anyhow::Result<()> {
        let identity = client.identity().map_err(anyhow::Error::msg)?;
        let tcp = tokio::net::TcpStream::connect(self.address).await?;
        let seen = handshake(tcp, HOST, Some(&identity), &[b"http/1.1"]).await;
        let mut stream = seen.stream?;
        assert_eq!(Ok(seen.chain), read_certificates(server.cert.as_bytes()));
        stream.write_all(b"GET /version HTTP/1.1\r\nHost: etcd\r\n\r\n").await?;
        let mut status = [0; 12];
        tokio::time::timeout(Duration::from_secs(20), stream.read_exact(&mut status)).await??;
        assert_eq!(&status, b"HTTP/1.1 200");
        Ok(())
    }
}

impl Drop for Etcd {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Never the same twice, since an etcd may not have bound its own yet.
fn unused_address() -> SocketAddr {
    static GIVEN: Mutex<Vec<SocketAddr>> = Mutex::new(Vec::new());
    let mut given = GIVEN.lock().unwrap();
    loop {
        let address = TcpListener::bind((HOST, 0)).unwrap().local_addr().unwrap();
        if !given.contains(&address) {
            given.push(address);
            return address;
        }
    }
}
