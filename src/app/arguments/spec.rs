//! The one list of arguments. Parsing, `--help` and the reference pages are all made from it.

pub struct Argument {
    pub name: &'static str,
    pub kind: Kind,
    pub default: Option<&'static str>,
    pub help: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Text,
    Path,
    Number,
    Switch,
    List,
    Results,
}

const fn argument(
    name: &'static str,
    kind: Kind,
    default: Option<&'static str>,
    help: &'static str,
) -> Argument {
    Argument {
        name,
        kind,
        default,
        help,
    }
}

#[rustfmt::skip]
pub const ARGUMENTS: &[Argument] = &[
    argument("endpoints", Kind::List, None,
        "Client URLs. One without a scheme uses TLS when there is a CA or a certificate. The cluster's other members are checked too."),
    argument("ca_cert", Kind::Path, None,
        "PEM file of the CA that signed the members' certificates."),
    argument("client_cert", Kind::Path, None,
        "PEM file of the certificate to show to etcd."),
    argument("client_key", Kind::Path, None,
        "PEM file of that certificate's key, unencrypted."),
    argument("user", Kind::Text, None,
        "User for etcd's own authentication. Logging in is the one request that goes through raft."),
    argument("password", Kind::Text, None,
        "That user's password. It goes only to the endpoints, and to members whose certificate the CA verifies."),
    argument("config", Kind::Path, None,
        "etcd's env file, config file, file of flags, systemd unit or static-pod manifest."),
    argument("data_dir", Kind::Path, None,
        "etcd's data directory on this host."),
    argument("ip", Kind::Text, None,
        "The address that etcd binds on this host, as in a Kubespray inventory."),
    argument("access_ip", Kind::Text, None,
        "The address or name at which others reach this host's etcd, as in a Kubespray inventory."),
    argument("ntp_servers", Kind::List, None,
        "Time servers to compare this clock with, as host or host:port. Options such as iburst are dropped. No other server is asked."),
    argument("max_clock_offset", Kind::Number, Some("1"),
        "Seconds by which this clock may differ from a time server's or a peer's."),
    argument("controller_time", Kind::Number, None,
        "The controller's Unix time, which the collection fills in. It reveals only a skew of over two minutes."),
    argument("cert_warn_days", Kind::Number, Some("30"),
        "Warn this many days before a certificate ends."),
    argument("require", Kind::Text, Some("healthy"),
        "What must hold for the check to pass."),
    argument("member", Kind::List, None,
        "Names, hex IDs or peer URLs of the members that the requirement is about, judged together. This host's member if left out."),
    argument("learner", Kind::Switch, Some("false"),
        "The member that safe_to_add is about will be a learner."),
    argument("target_version", Kind::Text, None,
        "The version of etcd that safe_to_upgrade is about, as 3.6.5, v3.6.5 or an image tag such as 3.6.5-0."),
    argument("allow_downtime", Kind::Switch, Some("false"),
        "Only warn about a restart in a cluster of one or two voters."),
    argument("assume_down", Kind::List, None,
        "Members that you know to be gone. One that answers is not taken as down."),
    argument("wait_timeout", Kind::Number, Some("0"),
        "Check again for up to this many seconds, stopping at once on a cause that waiting cannot mend."),
    argument("timeout", Kind::Number, Some("5"),
        "Seconds for one round of probes, all together."),
    argument("scan_timeout", Kind::Number, Some("300"),
        "Seconds, beyond timeout, for whatever is asked for that reads a whole database."),
    argument("fail_on", Kind::List, None,
        "Codes that fail the check even as warnings, with rc 2 if they could not be checked. The word warning stands for every warning."),
    argument("ignore", Kind::List, None,
        "Codes to report as info. A requirement that is not met still fails."),
    argument("discovery_url", Kind::Text, None,
        "A discovery URL to test for an installer. A /new URL makes a token, so check mode leaves it alone."),
    argument("merge", Kind::Results, None,
        "Results of this module from all hosts, as a list or by host name, to turn into one diagnosis. Nothing is probed. Without require, the hosts' own requirement is judged."),
    argument("details", Kind::Switch, Some("false"),
        "List every certificate that was seen, under certificates."),
    argument("capture", Kind::Switch, Some("false"),
        "Look at everything, whatever is required, and add this host's evidence to the result. It holds no secret. With it, merge sees all that the hosts saw."),
];
