//! Words for the signs of a cluster on a host whose configured data directory has no log.

use crate::base::text::{list, quote};
use crate::model::Trace;

/// A summary and a fix.
pub fn describe(trace: &Trace) -> (String, String) {
    match trace {
        Trace::Data { directory } => (
            format!("this host has etcd data in {directory}"),
            "If it is this cluster's, point data-dir at it, or restore from it if its log is gone. \
             If it is meant to go, back it up and move it away first."
                .into(),
        ),
        Trace::Process { pid, client_ports } => {
            let ports =
                if client_ports.is_empty() { String::new() } else { format!(", on port {}", list(client_ports)) };
            (
                format!("etcd is running on this host, as process {pid}{ports}"),
                "Do not bootstrap a new cluster. Give endpoints that lead to that etcd; it may be in a container."
                    .into(),
            )
        }
        Trace::DanglingLink { path, target } => (
            format!("{path} is a link to {target}, which does not exist and may hold the data"),
            "Mount the disk that it leads to. If there never was any data, make the directory or remove the link."
                .into(),
        ),
        Trace::Unmounted { mount_point, source } => (
            format!("{source} has a disk for {mount_point}, which is not mounted and may hold the data"),
            format!("Mount it, and check again: mount {}", quote(mount_point)),
        ),
        Trace::Unexamined { what, why } => (
            format!("{what} {why}"),
            "Run as root (become: true), correct the settings, or name the place of the data in data_dir.".into(),
        ),
    }
}
