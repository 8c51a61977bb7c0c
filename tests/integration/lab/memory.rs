//! The module's peak memory, as the kernel counts it.

use std::io::{self, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Output, Stdio};

use serde_json::{Value, json};

use super::{Host, Report};

const MOST: i64 = 25_000_000;
/// No release build needs more to do nothing. A debug build's larger code is not held against it.
const MOST_IDLE: i64 = 6_000_000;

/// Runs the module on one host, and fails the test if that takes more than 25 MB.
pub struct Gauge {
    host: Host,
    allowed: i64,
}

impl Gauge {
    pub fn new(host: &Host) -> Self {
        let (_, idle) = measure(host, &json!({"endpoints": "https://127.0.0.1:1"}));
        Self {
            host: host.clone(),
            allowed: MOST + (idle - MOST_IDLE).max(0),
        }
    }

    #[track_caller]
    pub fn check(&self, arguments: Value) -> Report {
        let (report, peak) = measure(&self.host, &arguments);
        println!("peak memory: {} of {} kB", peak / 1000, self.allowed / 1000);
        assert!(peak <= self.allowed, "too much memory");
        report.ensure(
            report["/cause"]["code"] != "internal_error",
            "an end by the deadline",
        );
        report
    }
}

#[track_caller]
#[expect(unsafe_code, reason = "only wait4 gives the usage of one child")]
fn measure(host: &Host, arguments: &Value) -> (Report, i64) {
    // A child starts with its parent's peak, so that is reset.
    std::fs::write("/proc/self/clear_refs", "5").unwrap();
    let mut module = host.command("etcd_health");
    module.arg(host.write("/run/module-arguments", arguments.to_string()));
    let (mut reader, writer) = io::pipe().unwrap();
    module
        .stdout(Stdio::from(writer.try_clone().unwrap()))
        .stderr(writer);
    let (pid, mut stdout, mut status) = (host.launch(module).id().cast_signed(), Vec::new(), 0);
    reader.read_to_end(&mut stdout).unwrap();
    // SAFETY: `rusage` is plain integers, and both pointers are to live values.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        assert_eq!(libc::wait4(pid, &mut status, 0, &mut usage), pid);
        usage
    };
    (
        Report::new(&Output {
            status: ExitStatus::from_raw(status),
            stdout,
            stderr: Vec::new(),
        }),
        usage.ru_maxrss * 1024,
    )
}
