use super::fixture::Cluster;

#[test]
fn members_that_were_bootstrapped_apart_are_a_mismatch() {
    Cluster::three().apart("c").check().fails("cluster_id_mismatch").says("c20c").retries(false);
    Cluster::three().apart("a").apart("b").apart("c").check().fails("cluster_id_mismatch").says("3 different");
}

#[test]
fn another_cluster_at_an_address_left_in_initial_cluster_is_no_mismatch() {
    let cluster = Cluster::of(4).on("a").apart("d").node("d", |node| node.is_listed = false);
    cluster.check().is_clean();
}

#[test]
fn a_host_that_was_never_added_gets_the_command() {
    let outcome = Cluster::of(4).on("d").not_added("d").no_data().require("listed").check();
    outcome.fails("member_not_added").says("member add d --peer-urls=http://10.0.0.4:2380").retries(false);
}

#[test]
fn a_name_must_match_exactly() {
    let listed = |name: &str| {
        let cluster = Cluster::three().node("b", |node| node.listing.name = "etcd10".into());
        cluster.require("listed").arg("member", name).check()
    };
    listed("etcd1").fails("member_not_added");
    listed("etcd10").is_clean();
}

#[test]
fn an_unstarted_member_only_warns_while_the_cluster_serves() {
    let outcome = Cluster::of(4).unstarted("d").check();
    outcome.passes().warns("member_unstarted").lacks("member_down").lacks("endpoint_not_member");
}

#[test]
fn an_unstarted_member_is_listed_and_does_not_serve() {
    let joining = || Cluster::of(4).on("d").unstarted("d").no_data();
    joining().require("listed").check().passes();
    joining().require("member").check().fails("member_unstarted").retries(true);
}

#[test]
fn an_unstarted_second_voter_is_what_stalls_the_first() {
    Cluster::of(2).unstarted("b").leaderless("a").check().fails("member_unstarted").retries(true);
}

#[test]
fn a_dead_endpoint_only_warns_unless_a_member_has_it() {
    Cluster::of(4).not_added("d").check().passes().warns("endpoint_not_member").says("10.0.0.4").lacks("member_down");
    Cluster::of(4).refuses("d").check().fails("member_down").lacks("endpoint_not_member");
}
