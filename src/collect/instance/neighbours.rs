//! Every etcd that this host runs or could start, whichever port it is for.

use super::disk::Disk;
use super::{installed, process};
use crate::formats::settings::Settings;

pub struct Neighbour {
    /// None for settings on disk.
    pub pid: Option<u32>,
    /// Empty if they are not known.
    pub client_ports: Vec<u16>,
    pub data_dir: Option<String>,
}

/// The processes of all namespaces in sight, and the installers' files.
pub fn all() -> Vec<Neighbour> {
    let disk = Disk::default();
    let mut neighbours = Vec::new();
    for running in process::in_any_namespace(&disk) {
        neighbours.push(match running.known_settings() {
            Some(settings) => Neighbour::of(Some(running.pid), settings),
            None => Neighbour {
                pid: Some(running.pid),
                client_ports: Vec::new(),
                data_dir: None,
            },
        });
    }
    let installed = installed::search(&disk, &[]).found;
    neighbours.extend(
        installed
            .iter()
            .map(|found| Neighbour::of(None, &found.settings)),
    );
    neighbours
}

impl Neighbour {
    fn of(pid: Option<u32>, settings: &Settings) -> Self {
        let mut client_ports = Vec::new();
        if settings.is_sure_of("listen-client-urls") {
            client_ports.extend(
                settings
                    .urls("listen-client-urls")
                    .iter()
                    .map(|url| url.port),
            );
        }
        let data_dir = settings
            .get("data-dir")
            .map(|setting| setting.value.clone());
        Self {
            pid,
            client_ports: crate::base::text::unique(client_ports),
            data_dir,
        }
    }
}
