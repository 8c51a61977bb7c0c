//! Every public path of a release. This file only has to compile.

#![expect(unused_imports)]

use etcd_health::ansible::{LIMIT as _, main as _};
use etcd_health::cli::{is_meant as _, main as _};
use etcd_health::collect::clock::{ask as _, now as _, synchronised as _};
use etcd_health::collect::host::{
    Socket as _, TABLES as _, describe as _, is_dialled as _, listeners as _, listening as _,
    name as _, sockets as _, start_of as _,
};
use etcd_health::collect::log::{last_fatal as _, last_words as _};
use etcd_health::collect::{Memory as _, round as _};
use etcd_health::config::config_file::{key as _, parse as _, syntax_error as _};
use etcd_health::config::env_file::{
    Environment as _, docker as _, is_name as _, shell as _, systemd as _,
};
use etcd_health::config::flags::{
    Flag as _, Kind as _, NEWEST as _, find as _, is_for_bootstrap as _, kind as _, meant_by as _,
    of_variable as _, variable as _,
};
use etcd_health::config::launch::{Launch as _, Mount as _, Root as _};
use etcd_health::config::pod::{Pod as _, parse as _};
use etcd_health::config::shell::{Lookup as _, MOST_EXPANDED as _, Word as _, commands as _};
use etcd_health::config::unit::{
    Directive as _, Service as _, parse as _, specify as _, substitute as _,
};
use etcd_health::config::values::{check as _, check_url as _, integer as _, truth as _};
use etcd_health::config::version::{of_image as _, of_output as _, parse as _};
use etcd_health::config::yaml::{Document as _, Node as _, Value as _, decode as _, parse as _};
use etcd_health::config::{
    Account as _, Flaw as _, FlawKind as _, Format as _, Instance as _, Log as _, Process as _,
    Program as _, Setting as _, Settings as _, detect as _, is_etcd as _,
};
use etcd_health::dns::{Error as _, Resolver as _, Srv as _};
use etcd_health::evidence::discovery::{
    Discovery as _, Record as _, RecordSet as _, Registration as _, Setback as _, Told as _,
    Visit as _, Zone as _,
};
use etcd_health::evidence::{
    Alarm as _, Answer as _, Clock as _, Credentials as _, DataDir as _, Evidence as _,
    Failure as _, Fsyncs as _, Host as _, Inode as _, Interface as _, LISTEN_FLAGS as _,
    LastWords as _, Link as _, Listener as _, Listing as _, Need as _, Offset as _, Opinion as _,
    Origin as _, PemFile as _, Port as _, Probe as _, Read as _, Route as _, Stage as _,
    Status as _, Unreadable as _,
};
use etcd_health::files::{
    FileError as _, LIMIT as _, drain as _, is_content as _, open as _, read as _, read_text as _,
    read_up_to as _,
};
use etcd_health::finding::{
    Code as _, Finding as _, RETRY_AFTER as _, Retry as _, Tier as _, Weight as _,
};
use etcd_health::merge::diagnose as _;
use etcd_health::merge::facts::{Facts as _, Sourced as _};
use etcd_health::net::grpc::{ALPN as _, Refusal as _, Session as _};
use etcd_health::net::http::{Reply as _, Session as _};
use etcd_health::net::tcp::{connect as _, connect_any as _};
use etcd_health::net::{Budget as _, Connection as _, Dialer as _, Progress as _, Stream as _};
use etcd_health::outcome::{
    Advice as _, Cluster as _, Entry as _, Local as _, Outcome as _, Row as _, word as _,
};
use etcd_health::params::raw::{Raw as _, split_list as _, split_urls as _};
use etcd_health::params::spec::{ARGUMENTS as _, Argument as _, Kind as _};
use etcd_health::params::{ANY_WARNING as _, Login as _, Params as _, Require as _};
use etcd_health::pki::{
    Certificate as _, Fault as _, Handshake as _, Identity as _, PrivateKey as _, Usage as _,
    first_to_expire as _, handshake as _, old_go_accepts as _, read_authorities as _,
    read_certificates as _, read_key as _, read_system_authorities as _, verify as _,
};
use etcd_health::proxy::{Proxies as _, Proxy as _, basic as _};
use etcd_health::quorum::{Change as _, Voters as _};
use etcd_health::rules::changes::{AT_RISK as _, TOPIC as _};
use etcd_health::rules::clock::{
    CONTROLLER_MARGIN as _, Reference as _, SYNCHRONISE as _, TOPIC as _, how_far as _,
    reference as _, round as _,
};
use etcd_health::rules::cluster::{
    CLUSTER_EXISTS as _, NOT_LOST as _, TOPIC as _, may_serve as _, still_serves as _,
    unexplained as _,
};
use etcd_health::rules::input::{
    FILE_UNREADABLE as _, MODULE_UNUSABLE as _, RESULT_MISSING as _, TOPIC as _,
    internal_error as _, invalid_argument as _, unreadable as _,
};
use etcd_health::rules::pace::{DISK as _, DISK_SLOW as _, TOPIC as _};
use etcd_health::rules::reach::{
    LOOK_THERE as _, MEMBER_DOWN as _, SCHEME_MISMATCH as _, TOPIC as _, awaits_quorum as _,
    cite as _, failing as _, is_dead as _,
};
use etcd_health::rules::{
    TOPICS as _, Topic as _, check_of as _, code as _, codes as _, depth as _,
};
use etcd_health::run::check as _;
use etcd_health::secrets::{
    Secret as _, Secrets as _, mask_credentials as _, mask_paths as _, name_only as _,
};
use etcd_health::sntp::{Reading as _, ask as _};
use etcd_health::storage::backend::{
    Membership as _, Stored as _, membership as _, membership_in as _,
};
use etcd_health::storage::ids::cluster_id as _;
use etcd_health::storage::wal::{HEAD_SIZE as _, Head as _, head as _};
use etcd_health::text::{
    clip as _, commas as _, count as _, date as _, digest as _, list as _, nearest as _,
    printable as _, quote as _, size as _, span as _, unique as _,
};
use etcd_health::url::{CLIENT_PORT as _, PEER_PORT as _, Url as _, host_and_port as _};
use etcd_health::verdict::{NOT_RUN as _, Rc as _, Severity as _, Verdict as _, checks as _};
use etcd_health::view::{
    Forecast as _, Health as _, Member as _, Quorum as _, Roster as _, State as _, Target as _,
    View as _,
};
