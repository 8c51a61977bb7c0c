//! Timing, and the cluster that is timed.

use std::fmt;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::lab::{CA_FILE, Cluster, Host, Lab, Role, Template};

/// What the old task runs.
pub const ETCDCTL: &str = "set -o pipefail && etcdctl endpoint --cluster status && \
    etcdctl endpoint --cluster health 2>&1 | grep -v 'Error: unhealthy cluster' >/dev/null";

pub fn kubespray_cluster(lab: &Lab, size: usize) -> Cluster {
    as_kubespray_installs(Cluster::plan(lab, size))
}

/// Starts a planned cluster with RSA-2048 keys throughout.
pub fn as_kubespray_installs(mut cluster: Cluster) -> Cluster {
    let size = cluster.members.len();
    cluster.ca = Template {
        algorithm: &rcgen::PKCS_RSA_SHA256,
        ..Template::authority("etcd-ca")
    }
    .self_signed();
    cluster.install();
    for (index, role) in (0..size).flat_map(|index| [(index, Role::Member), (index, Role::Admin)]) {
        cluster.reissue(index, role, |template| {
            template.algorithm = &rcgen::PKCS_RSA_SHA256;
        });
    }
    cluster.up().lead_from_first();
    cluster
}

pub fn etcdctl_variables(cluster: &Cluster) -> [(&'static str, String); 5] {
    [
        ("ETCDCTL_API", "3".into()),
        ("ETCDCTL_ENDPOINTS", cluster.endpoints().join(",")),
        ("ETCDCTL_CACERT", CA_FILE.into()),
        ("ETCDCTL_CERT", cluster[0].cert_file(Role::Admin)),
        ("ETCDCTL_KEY", cluster[0].key_file(Role::Admin)),
    ]
}

pub struct Contender(pub Command);

impl Contender {
    pub fn module(host: &Host, arguments: Value) -> Self {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let file = format!("/run/arguments-{}", MADE.fetch_add(1, Ordering::Relaxed));
        Self::new(
            "/usr/local/bin/etcd_health",
            &[&host.write(&file, arguments.to_string())],
        )
    }

    /// With the first member's credentials.
    pub fn etcdctl(cluster: &Cluster) -> Self {
        let mut contender = Self::new("/bin/bash", &["-c", ETCDCTL]);
        contender.0.envs(etcdctl_variables(cluster));
        contender
    }

    pub fn new(program: &str, arguments: &[&str]) -> Self {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .env_clear()
            .env("PATH", "/usr/local/bin:/usr/bin:/bin");
        command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        Self(command)
    }
}

/// Runs `work` on a thread that is wholly on the host, so that no program has to lead the way in.
pub fn inside<T: Send>(host: &Host, work: impl FnOnce() -> T + Send) -> T {
    host.net.enter(|| {
        nix::sched::unshare(nix::sched::CloneFlags::CLONE_FS).unwrap();
        ["uts", "pid_for_children", "mnt"]
            .into_iter()
            .for_each(|kind| host.net.join(kind));
        work()
    })
}

/// Runs the contenders in turn, so that whatever else the machine does falls on all alike.
pub fn race<const N: usize>(
    host: &Host,
    rounds: usize,
    mut contenders: [Contender; N],
) -> [Times; N] {
    inside(host, || {
        let mut times = [(); N].map(|()| Times::default());
        for _ in 0..rounds {
            for (Contender(command), times) in contenders.iter_mut().zip(&mut times) {
                let start = Instant::now();
                command.status().unwrap();
                times.0.push(start.elapsed());
            }
        }
        times
    })
}

#[derive(Default)]
pub struct Times(pub Vec<Duration>);

impl Times {
    /// In milliseconds.
    pub fn quantile(&self, share: f64) -> f64 {
        let mut times = self.0.clone();
        times.sort();
        times[((times.len() - 1) as f64 * share).round() as usize].as_secs_f64() * 1000.0
    }

    pub fn print_against(&self, case: &str, old: &Self) {
        let ratio = old.quantile(0.5) / self.quantile(0.5);
        print(
            case,
            format!("{self:<34} etcdctl {old:<34} {ratio:.1} times as fast"),
        );
    }
}

/// The median, and the 10th and 90th percentiles.
impl fmt::Display for Times {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [median, low, high] = [0.5, 0.1, 0.9].map(|share| self.quantile(share));
        f.pad(&format!("{median:.1} ms ({low:.1} to {high:.1})"))
    }
}

/// `make bench` shows the lines that start so.
pub fn print(case: &str, figures: impl fmt::Display) {
    println!("\n= {case:<42} {figures}");
}
