//! The paths that earlier releases made public. Nothing in the crate uses them, and nothing is added here.

pub(crate) mod items;

pub mod config {
    pub use crate::collect::instance::{Format, detect, is_etcd};
    pub use crate::formats::settings::{Account, Flaw, FlawKind, Log, Program, Setting, Settings};
    pub use crate::model::{Instance, Process};

    pub mod config_file {
        pub use crate::formats::settings::config_file::{key, syntax_error};

        pub fn parse(path: &str, bytes: &[u8]) -> Result<super::Settings, String> {
            crate::formats::settings::config_file::parse(path, bytes)
                .map_err(|limit| limit.to_string())
        }
    }

    pub mod env_file {
        pub use crate::formats::settings::env_file::{
            Environment, docker, is_name, shell, systemd,
        };
    }

    pub mod flags {
        pub use crate::formats::settings::flags::{
            Flag, Kind, NEWEST, find, is_for_bootstrap, kind, meant_by, of_variable, variable,
        };
    }

    pub mod launch {
        pub use crate::collect::instance::launch::{Launch, Mount, Root};
    }

    pub mod pod {
        pub use crate::collect::instance::pod::Pod;

        pub fn parse(path: &str, bytes: &[u8]) -> Result<Pod, String> {
            crate::collect::instance::pod::parse(path, bytes).map_err(|error| error.to_string())
        }
    }

    pub mod shell {
        pub use crate::formats::settings::shell::{
            Lookup, MAX_EXPANDED as MOST_EXPANDED, Word, commands,
        };
    }

    pub mod unit {
        pub use crate::formats::settings::unit::{Directive, Service, parse, specify, substitute};
    }

    pub mod values {
        pub use crate::compat::items::values::{check, check_url};
        pub use crate::formats::settings::values::{integer, truth};
    }

    pub mod version {
        pub use crate::formats::settings::version::{of_image, of_output, parse};
    }

    pub mod yaml {
        pub use crate::formats::settings::yaml::{Document, Node, Value, decode};

        pub fn parse(bytes: &[u8]) -> Result<Document, String> {
            crate::formats::settings::yaml::parse(bytes).map_err(|limit| limit.to_string())
        }
    }
}

pub mod dns {
    pub use crate::collect::dns::{Error, Resolver};
    pub use crate::formats::dns::Srv;
}

pub mod evidence {
    pub use crate::formats::listing::Listing;
    pub use crate::formats::metrics::Fsyncs;
    pub use crate::model::{
        Alarm, Answer, Clock, Credentials, DataDir, Evidence, Failure, FatalLogLine as LastWords,
        Host, Inode, Interface, LISTEN_FLAGS, Link, Listener, Need, Offset, Origin, PemFile, Port,
        Probe, Read, ReportedMembership as Opinion, Route, Stage, Status, Unreadable,
    };

    pub mod discovery {
        pub use crate::model::discovery::{
            Discovery, DiscoveryError as Setback, DiscoveryReply as Told, Record, RecordSet,
            Registration, Visit, Zone,
        };
    }
}

pub mod files {
    pub use crate::base::file_error::FileError;
    pub use crate::base::secrets::is_file_content as is_content;
    pub use crate::collect::files::{LIMIT, drain, open, read, read_text, read_up_to};
}

pub mod finding {
    pub use crate::rules::{Code, Depth as Tier, Finding, RETRY_AFTER, Retry, Weight};
}

pub mod merge {
    pub use crate::app::merge::diagnose;

    pub mod facts {
        pub use crate::analysis::Sourced;
        pub use crate::report::facts::Facts;
    }
}

pub mod net {
    pub use crate::collect::net::{Budget, Connection, Dialer, Progress, Stream};

    pub mod grpc {
        pub use crate::collect::net::grpc::{ALPN, Refusal, Session};
    }

    pub mod http {
        pub use crate::collect::net::http::{Reply, Session};
    }

    pub mod tcp {
        pub use crate::collect::net::tcp::{connect, connect_any};
    }
}

pub mod outcome {
    pub use crate::report::outcome::{Advice, Cluster, Entry, Local, Outcome, Row, word};
}

pub mod params {
    pub use crate::model::{ANY_WARNING, Login, Params, Require};

    pub mod raw {
        pub use crate::app::arguments::raw::Raw;
        pub use crate::base::lists::{split_list, split_urls};
    }

    pub mod spec {
        pub use crate::app::arguments::spec::{ARGUMENTS, Argument, Kind};
    }
}

pub mod pki {
    pub use super::items::pki::*;
    pub use crate::collect::net::handshake::{Handshake, Identity, handshake};
    pub use crate::formats::pki::{
        Certificate, Fault, PrivateKey, Usage, first_to_expire, old_go_accepts,
        read_system_authorities, verify,
    };
}

pub mod proxy {
    pub use crate::formats::proxy::{Proxies, Proxy, basic};
}

pub mod quorum {
    pub use crate::base::quorum::{Change, Voters};
}

pub mod secrets {
    pub use crate::base::secrets::{Secret, Secrets, mask_credentials, mask_paths, name_only};
}

pub mod sntp {
    pub use super::items::sntp::ask;
    pub use crate::formats::sntp::Reading;
}

pub mod storage {

    pub mod backend {
        pub use crate::compat::items::storage::{membership, membership_in};
        pub use crate::formats::storage::backend::{Membership, Stored};
    }

    pub mod ids {
        pub use crate::formats::storage::ids::cluster_id;
    }

    pub mod wal {
        pub use crate::compat::items::storage::head;
        pub use crate::formats::storage::wal::{HEAD_SIZE, Head};
    }
}

pub mod text {
    pub use crate::base::text::{
        clip, commas, count, date, digest, list, nearest, printable, quote, size, span, unique,
    };
}

pub mod url {
    pub use crate::base::url::{CLIENT_PORT, PEER_PORT, Url, host_and_port};
}

pub mod view {
    pub use crate::analysis::{Forecast, Health, Member, Quorum, Roster, State, Target, View};
}
