//! A database that is full, or mostly free pages.

use serde_json::json;

use super::{assert_recovered, follow, run_as_services};
use crate::lab::{self, Cluster};

#[test]
fn nospace_from_old_revisions() {
    lab::run(|lab| {
        let mut cluster = Cluster::plan(lab, 3);
        run_as_services(cluster.each(|member| member.set("QUOTA_BACKEND_BYTES", 1 << 20)));
        let value = "x".repeat(100_000);
        lab::wait_until("the quota is reached", || {
            cluster[0]
                .try_etcdctl(&["put", "/registry/lease", &value])
                .is_err_and(|why| why.contains("space exceeded"))
        });
        let report = cluster[1].host.check(json!({}));
        follow(&cluster, report.fails("alarm_nospace"), "alarm_nospace");
        assert_recovered(&cluster.members.iter().collect::<Vec<_>>());
    });
}
