//! What the caller asks for.

use std::net::IpAddr;
use std::time::Duration;

use serde_json::Value;

use super::Require;
use crate::base::secrets::{Secret, Secrets};

/// In `fail_on`, every warning.
pub const ANY_WARNING: &str = "warning";

#[derive(Clone, Debug)]
pub struct Params {
    /// As typed: the scheme may depend on credentials that are yet to be found.
    pub endpoints: Vec<String>,
    pub ca_cert: Option<String>,
    pub client_cert: Option<String>,
    pub client_key: Option<String>,
    pub login: Option<Login>,
    pub config: Option<String>,
    pub data_dir: Option<String>,
    pub ip: Option<IpAddr>,
    pub access_ip: Option<String>,
    pub ntp_servers: Vec<(String, u16)>,
    pub max_clock_offset: f64,
    pub controller_time: Option<f64>,
    pub cert_warn_days: f64,
    pub require: Require,
    pub require_is_given: bool,
    pub member: Vec<String>,
    pub learner: bool,
    pub allow_downtime: bool,
    pub assume_down: Vec<String>,
    pub wait_timeout: Duration,
    pub timeout: Duration,
    pub fail_on: Vec<String>,
    pub ignore: Vec<String>,
    pub discovery_url: Option<Secret>,
    pub merge: Option<Value>,
    pub check_mode: bool,
}

#[derive(Clone, Debug)]
pub struct Login {
    pub user: String,
    pub password: Secret,
}

impl Params {
    /// Whether a disk that could not be judged fails the check.
    pub(crate) fn demands_all_metrics(&self) -> bool {
        self.fail_on.iter().any(|code| code == "disk_slow")
    }

    pub fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::default();
        if let Some(login) = &self.login {
            secrets.add_setting("user", &login.user);
            secrets.add(&login.password.0);
        }
        self.discovery_url
            .iter()
            .for_each(|url| secrets.add_url(&url.0));
        secrets
    }
}
