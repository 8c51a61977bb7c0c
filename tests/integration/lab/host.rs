//! A host: its own network, processes, host name, `/etc`, `/run` and `/var`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use serde_json::Value;

use super::sandbox::{PROGRAMS, SCRATCH};
use super::{Network, Process, Report};

const PATH: &str = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// The user and group ID of an ordinary account.
pub const USER: u32 = 1234;

/// A handle to a host. Its clones are the same host.
#[derive(Clone)]
pub struct Host {
    pub name: String,
    pub ip: IpAddr,
    pub ipv6: IpAddr,
    pub net: Network,
}

impl Host {
    /// Runs the module here, as Ansible does.
    #[track_caller]
    pub fn check(&self, arguments: Value) -> Report {
        self.check_with_env(arguments, &[])
    }

    /// The same, with variables in the task's environment.
    #[track_caller]
    pub fn check_with_env(&self, arguments: Value, env: &[(&str, &str)]) -> Report {
        self.check_file(&arguments.to_string(), env)
    }

    /// The same, with any text as the arguments file.
    #[track_caller]
    pub fn check_file(&self, text: &str, env: &[(&str, &str)]) -> Report {
        let mut module = self.command("etcd_health");
        module.arg(self.write("/run/module-arguments", text));
        module.envs(env.iter().copied());
        Report::new(&self.run(module))
    }

    /// Runs the module as [`USER`].
    #[track_caller]
    pub fn check_as_user(&self, arguments: Value) -> Report {
        let mut module = self.command_as_user("etcd_health");
        module.arg(self.write("/run/module-arguments", arguments.to_string()));
        Report::new(&self.run(module))
    }

    /// A command that runs as [`USER`], without privileges. It sees the test's files as its own.
    pub fn command_as_user(&self, program: &str) -> Command {
        let mut command = self.command("unshare");
        command
            .args([format!("--map-user={USER}"), format!("--map-group={USER}")])
            .arg(program);
        command
    }

    /// Runs the module through a command such as `prlimit --nofile=9`.
    #[track_caller]
    pub fn check_through(&self, wrapper: &str, arguments: &Value) -> Report {
        let mut module = self.command("env");
        module.args(wrapper.split(' ')).arg("etcd_health");
        module.arg(self.write("/run/module-arguments", arguments.to_string()));
        Report::new(&self.run(module))
    }

    /// Writes a file, and returns `path` for use as an argument.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> String {
        let file = self.path(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
        path.to_owned()
    }

    /// Where the test finds what this host sees at `path`.
    pub fn path(&self, path: &str) -> PathBuf {
        let private = ["/etc", "/run", "/var"]
            .iter()
            .any(|top| Path::new(path).starts_with(top));
        assert!(private, "{path} is not the host's own");
        root_of(&self.name).join(&path[1..])
    }

    /// A command for [`run`](Self::run) or [`spawn`](Self::spawn), with only `PATH` set.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new("nsenter");
        command
            .arg(format!("--mount={}", self.net.namespace("mnt")))
            .arg(program);
        command.env_clear().env("PATH", PATH).stdin(Stdio::null());
        command
    }

    /// Runs a shell script, and returns what it prints.
    pub fn shell(&self, script: &str) -> String {
        let mut command = self.command("sh");
        command.args(["-c", script]);
        String::from_utf8(self.run(command).stdout).unwrap()
    }

    pub fn run(&self, mut command: Command) -> Output {
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        self.launch(command).wait_with_output().unwrap()
    }

    pub fn spawn(&self, command: Command) -> Process {
        Process::start(&self.name, command, |command| self.launch(command))
    }

    /// Joins the other namespaces here, so that nsenter need not fork and the child is the
    /// program itself.
    pub fn launch(&self, mut command: Command) -> Child {
        self.net.enter(|| {
            self.net.join("uts");
            self.net.join("pid_for_children");
            command
                .spawn()
                .expect("the lab needs nsenter, from util-linux")
        })
    }

    pub(super) fn boot(name: &str, index: usize, router: &Network) -> Self {
        let (net, ip, ipv6) = router.attach(start_init(name).id(), index);
        let host = Self {
            name: name.to_owned(),
            ip,
            ipv6,
            net,
        };
        host.net.enter(|| {
            host.net.join("uts");
            nix::unistd::sethostname(name).unwrap();
        });
        host.write("/etc/passwd", "root:x:0:0::/root:/bin/sh\n");
        host.write("/etc/group", "root:x:0:\n");
        host.write("/etc/hostname", format!("{name}\n"));
        host.write(
            "/etc/hosts",
            format!("127.0.0.1 localhost\n::1 localhost\n{ip} {name}\n"),
        );
        host.write("/etc/nsswitch.conf", "hosts: files dns\n");
        host.write(
            "/etc/resolv.conf",
            format!("nameserver {}\n", super::ROUTER),
        );
        host
    }
}

fn root_of(name: &str) -> PathBuf {
    Path::new(SCRATCH).join("hosts").join(name)
}

/// Starts the process that keeps a host's namespaces alive.
fn start_init(name: &str) -> Child {
    let root = root_of(name);
    assert!(!root.exists(), "there is a host named {name} already");
    for folder in ["etc", "run", "var/lib", "var/log"] {
        fs::create_dir_all(root.join(folder)).unwrap();
    }
    // /run goes last, because it covers the others' sources.
    let script = format!(
        "mount -n -t sysfs sysfs /sys
         mount -n --rbind {PROGRAMS} /usr/local/bin
         for top in etc var run; do mount -n --bind \"$1/$top\" /$top; done
         echo up
         exec sleep infinity"
    );
    let mut init = Command::new("unshare")
        .args(["--net", "--uts", "--pid", "--fork", "--mount-proc"])
        .args(["sh", "-ec", &script, "init"])
        .arg(root)
        .env_clear()
        .env("PATH", PATH)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut line = String::new();
    BufReader::new(init.stdout.take().unwrap())
        .read_line(&mut line)
        .unwrap();
    assert_eq!(line, "up\n", "host {name} did not boot");
    init
}
