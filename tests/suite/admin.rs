//! Admin calls under faults.

use kafka_sansio::admin::{Acl, AclFilter, AclOperation, AclResource, ConfigChange, GroupKind, RawRequest};
use kafka_sansio::sim::{Api, Fault};
use kafka_sansio::{Error, ErrorCode, NewTopic, NodeId, Start};

use crate::rig::*;
use crate::scenarios::admin::{codes, errors, values};

#[test]
fn a_reset_and_a_lag_follow_a_moved_coordinator_and_outlast_lost_answers() {
    run(async |rig| {
        let admin = rig.client.admin();
        rig.append(P0, 0..5);
        values(admin.set_group_offsets(GROUP, [(P0, 1)]).await);
        rig.sim.cluster(|cluster| cluster.set_coordinator(Some(NodeId(3))));
        let loading = Fault::Refuse(ErrorCode::COORDINATOR_LOAD_IN_PROGRESS);
        for api in
            [Api::DescribeGroups, Api::OffsetCommit, Api::OffsetFetch, Api::ListGroups, Api::OffsetDelete]
        {
            rig.inject(api, [Fault::LoseRequest, loading.clone(), Fault::Hang]);
        }
        rig.inject(Api::ListOffsets, [Fault::LoseReply, Fault::Refuse(ErrorCode::NOT_LEADER_OR_FOLLOWER)]);
        assert_eq!(
            values(admin.reset_group_offsets(GROUP, [(P0, Start::Offset(3)), (P1, Start::End)]).await),
            [3, 0]
        );
        assert_eq!(values(admin.group_lag(GROUP).await)[0].lag, Some(2));
        assert_eq!(admin.list_groups().await.unwrap().len(), 1);
        values(admin.delete_group_offsets(GROUP, [P1]).await);
        assert_eq!(rig.committed(), [Some(3), None, None]);
    });
}

#[test]
fn a_member_that_joins_after_the_check_is_not_disturbed() {
    run(async |rig| {
        rig.append(P0, 0..5);
        rig.inject(Api::OffsetCommit, [Fault::Delay(secs(10.0))]);
        let setting = rig.client.admin().set_group_offsets(GROUP, [(P0, 4)]);
        rig.sim.sleep(secs(1.0)).await;
        let mut member = rig.client.consumer().group(GROUP).subscribe([TOPIC]).await.unwrap();
        take(&mut member, 5).await;
        assert!(matches!(setting.await, Err(Error::GroupInUse { .. })));
        assert_eq!(rig.committed(), [None; 3]);
    });
}

#[test]
fn a_list_that_lacks_a_broker_is_an_error_and_a_leaderless_partition_fails_alone() {
    run(async |rig| {
        let admin = rig.client.admin();
        values(admin.set_group_offsets(GROUP, [(P0, 0), (P1, 0)]).await);
        rig.sim.cluster(|cluster| {
            cluster.set_election_delay(secs(1000.0));
            cluster.stop_broker(NodeId(2));
        });
        assert_says(admin.list_groups().await.unwrap_err(), &["timed out", "refused"]);
        let lags = errors(admin.group_lag(GROUP).await);
        assert!(matches!(lags[..], [None, Some(Error::TimedOut { .. })]), "{lags:?}");
    });
}

#[test]
fn many_items_each_get_a_whole_deadline_and_an_outage_costs_only_one() {
    run(async |rig| {
        let (admin, names) = (rig.client.admin(), || (0..200).map(|number| format!("t{number}")));
        rig.inject(Api::CreateTopics, vec![Fault::Delay(secs(0.5)); 200]);
        let (created, took) = rig.timed(admin.create_topics(names().map(NewTopic::new))).await;
        assert!(values(created).len() == 200 && took > secs(100.0));
        rig.sim.cluster(|cluster| cluster.brokers().into_iter().for_each(|node| cluster.stop_broker(node)));
        let (deleted, took) = rig.timed(admin.delete_topics(names())).await;
        assert!(errors(deleted).iter().all(Option::is_some) && took < secs(125.0), "{took:?}");
        assert_eq!(errors(admin.delete_topics(vec!["a b"; 20_000]).await).iter().flatten().count(), 20_000);
    });
}

#[test]
fn a_removed_member_gives_its_partitions_up_at_once() {
    run(async |rig| {
        rig.append(P0, 0..1);
        let (admin, builder) = (rig.client.admin(), rig.client.consumer().group(GROUP).instance_id("one"));
        let mut member = builder.subscribe([TOPIC]).await.unwrap();
        take(&mut member, 1).await;
        member.close().await.unwrap();
        assert_eq!(
            codes(admin.remove_members(GROUP, ["two", "one"]).await),
            [Some(ErrorCode::UNKNOWN_MEMBER_ID), None]
        );
        assert_eq!(rig.sim.cluster(|cluster| cluster.group_members(GROUP)), 0);
    });
}

#[test]
fn a_share_group_is_listed_described_and_deleted_once_empty() {
    run(async |rig| {
        let (admin, mut member) =
            (rig.client.admin(), rig.client.share_consumer(GROUP).subscribe([TOPIC]).await.unwrap());
        rig.sim.sleep(secs(1.0)).await;
        assert_eq!(admin.list_groups().await.unwrap()[0].kind, GroupKind::Share);
        assert!(matches!(admin.set_group_offsets(GROUP, [(P0, 0)]).await, Err(Error::GroupInUse { .. })));
        member.close().await.unwrap();
        values(admin.delete_groups([GROUP]).await);
        assert_eq!(admin.describe_group(GROUP).await, Ok(None));
    });
}

#[test]
fn a_raw_request_is_checked_against_the_versions_and_never_repeated() {
    run(async |rig| {
        let send = |version| {
            let request = RawRequest {
                api_key: Api::ListGroups as i16,
                version,
                is_flexible: version >= 3,
                body: vec![0; version as usize / 3],
            };
            rig.client.admin().send_raw(NodeId(2), request)
        };
        assert_eq!(
            (send(0).await.unwrap(), send(3).await.unwrap()),
            (vec![0; 6].into(), vec![0, 0, 0, 0, 0, 0, 1, 0].into())
        );
        assert_says(send(99).await.unwrap_err(), &["versions 0..=5 of API 16"]);
        rig.inject(Api::ListGroups, [Fault::Hang]);
        assert_says(send(0).await.unwrap_err(), &["no answer to a raw (key 16) request"]);
        assert_eq!(rig.served(Api::ListGroups), 3);
    });
}

#[test]
fn what_a_broker_lacks_or_cannot_take_fails_at_once_and_values_stay_out_of_debug() {
    run(async |rig| {
        let admin = rig.client.admin();
        let (described, took) = rig.timed(admin.describe_acls(AclFilter::default())).await;
        assert!(matches!(described, Err(Error::Unsupported { .. })) && took < secs(1.0));
        let acl = Acl::allow("User:a", AclOperation::Read, AclResource::Topic, &"x".repeat(40_000));
        assert_says(admin.create_acls([acl]).await.unwrap_err(), &["32,767 bytes"]);
        assert_says(admin.delete_records([(P0, -1)]).await.unwrap_err(), &["negative"]);
        assert!(!format!("{:?}", ConfigChange::set("ssl.key.password", "s3cret")).contains("s3cret"));
    });
}

#[test]
fn a_topic_that_is_queued_for_deletion_is_unknown_to_a_call_that_would_grow_it() {
    run(async |rig| {
        rig.inject(Api::CreatePartitions, [Fault::Refuse(ErrorCode::INVALID_TOPIC_EXCEPTION)]);
        let grown = errors(rig.client.admin().grow_topics([(TOPIC, 4)]).await);
        assert_eq!(grown, [Some(Error::UnknownTopic { topic: TOPIC.into() })]);
    });
}
