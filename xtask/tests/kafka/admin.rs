//! Admin calls and `ksio`, checked against Kafka's own tools.

use std::time::Duration;

use kafka_protocol::messages::streams_group_heartbeat_request::{Subtopology, Topology};
use kafka_protocol::messages::{ApiKey, StreamsGroupHeartbeatRequest, StreamsGroupHeartbeatResponse};
use kafka_protocol::protocol::{Decodable, Encodable, StrBytes};
use kafka_sansio::admin::{GroupKind, QuotaEntity, RawRequest};
use kafka_sansio::{ConfigResource, ErrorCode, GroupProtocol, Message, NodeId, Start, TopicPartition};

use crate::others::{kafka_tool, ksio};
use crate::run;
use crate::scenarios::admin::{self, codes, until, values};
use crate::scenarios::groups::append;
use crate::scenarios::{assert_says, shares, take, unique_name};

const GROUP_TOOL: &str = "consumer.group.ConsumerGroupCommand";

#[test]
fn settings_change_and_offsets_are_deleted() {
    run(admin::all);
}

#[test]
fn ksio_and_kafkas_tools_show_the_same_topic_settings_and_lag() {
    run(async |bed| {
        let (client, name) = bed.topic(2, &[]).await;
        append(&client, &name, 1, 0..9).await;
        ksio(bed, &format!("topics grow {name} --partitions 3"));
        ksio(bed, &format!("configs set topic {name} retention.ms=12345678"));
        ksio(bed, &format!("groups reset {name} -t {name} --to -4"));
        let topic = kafka_tool(bed, "TopicCommand", &format!("--describe --topic {name}"));
        assert_says(
            topic,
            &["PartitionCount: 3", "retention.ms=12345678", "Partition: 2 Leader: 1 Replicas: 1 Isr: 1"],
        );
        assert_says(
            ksio(bed, &format!("topics describe {name}")),
            &[&format!("{name} 1 1 1 1 0 9 {name} 2 1 1 1 0 0")],
        );
        assert_says(ksio(bed, &format!("configs get topic {name}")), &["retention.ms topic 12345678"]);
        let theirs = kafka_tool(bed, GROUP_TOOL, &format!("--describe --group {name}"));
        for lag in [theirs, ksio(bed, &format!("groups lag {name}"))] {
            assert_says(lag, &[&format!("{name} 1 5 9 4 -"), &format!("{name} 2 0 0 0 -")]);
        }
    });
}

#[test]
fn ksio_and_kafkas_tools_show_the_same_log_start_members_and_deletions() {
    run(async |bed| {
        let (client, name) = bed.topic(1, &[]).await;
        append(&client, &name, 0, 0..9).await;
        assert_eq!(values(client.admin().delete_records([((&name, 0), 2)]).await), [2]);
        assert_eq!(
            kafka_tool(bed, "GetOffsetShell", &format!("--topic {name} --time -2")),
            format!("{name}:0:2")
        );
        ksio(bed, &format!("groups set-offset {name} -t {name} -p 0 -o 6"));
        let mut member = client.consumer().group(&name).subscribe([&name]).await.unwrap();
        assert_eq!(take(&mut member, 3).await[0].offset(), 6);
        let id = client.admin().describe_group(&name).await.unwrap().unwrap().members.remove(0).id;
        let theirs = kafka_tool(bed, GROUP_TOOL, &format!("--describe --group {name}"));
        assert_says(theirs, &[&format!("{name} {name} 0 6 9 3 {id} /127.0.0.1")]);
        assert_says(
            ksio(bed, &format!("groups describe {name}")),
            &["classic Stable range", &id, "/127.0.0.1"],
        );
        member.close().await.unwrap();
        ksio(bed, &format!("groups delete {name}"));
        ksio(bed, &format!("topics delete {name}"));
        for tool in ["GroupsCommand", "TopicCommand"] {
            assert!(!kafka_tool(bed, tool, "--list").split(' ').any(|word| word == name), "{tool}");
        }
    });
}

#[test]
fn ksio_reads_from_a_time_or_the_last_records_and_perf_moves_what_it_reports() {
    run(async |bed| {
        let (client, name) = bed.topic(1, &[("retention.ms", "-1")]).await;
        let topic = client.producer().build().unwrap().topic(&name);
        for message in
            [Message::new("old").timestamp(1000), Message::new("mid").timestamp(2000), Message::new("new")]
        {
            topic.send(message).await.unwrap();
        }
        let read = ["-2", "s@1001", "1h"].map(|start| ksio(bed, &format!("consume -t {name} -e -o {start}")));
        assert_eq!(read, ["mid new", "mid new", "new"]);
        assert_says(
            ksio(bed, &format!("perf produce -t {name} -c 5000 --json")),
            &["\"records\":5000,", "p99_ms"],
        );
        assert_eq!(kafka_tool(bed, "GetOffsetShell", &format!("--topic {name}")), format!("{name}:0:5003"));
        assert_says(ksio(bed, &format!("perf consume -t {name} --json")), &["\"records\":5003,"]);
    });
}

#[test]
fn the_quorum_features_disks_and_a_brokers_settings_are_as_kafkas_tools_show_them() {
    run(async |bed| {
        let (client, name) = bed.topic(1, &[]).await;
        let admin = client.admin();
        append(&client, &name, 0, 0..9).await;
        let (quorum, theirs) = (
            admin.describe_quorum().await.unwrap(),
            kafka_tool(bed, "MetadataQuorumCommand", "describe --status"),
        );
        let id = client.describe_cluster().await.unwrap().id.unwrap();
        assert_says(theirs, &[&format!("{id} LeaderId: {} LeaderEpoch: {}", quorum.leader, quorum.epoch)]);
        assert!(
            quorum
                .voters
                .iter()
                .any(|it| it.node == quorum.leader && it.end_offset >= Some(quorum.high_watermark))
        );

        let (features, theirs) =
            (admin.describe_features().await.unwrap(), kafka_tool(bed, "FeatureCommand", "describe"));
        assert_eq!(features.len(), theirs.matches("Feature:").count());
        for it in features.iter().filter(|it| it.name != "metadata.version") {
            let (name, (low, high), level) = (&it.name, it.supported.clone().into_inner(), it.level);
            let line = format!(
                "{name} SupportedMinVersion: {low} SupportedMaxVersion: {high} FinalizedVersionLevel: {level}"
            );
            assert_says(&theirs, &[&line]);
        }

        let dir = values(admin.describe_log_dirs().await).remove(0).remove(0);
        let bytes = dir.replicas.iter().find(|it| *it.partition.topic == name).unwrap().bytes;
        let theirs = kafka_tool(bed, "LogDirsCommand", &format!("--describe --topic-list {name}"));
        assert_says(theirs, &[&dir.path, &format!("\"{name}-0\",\"size\":{bytes},")]);
        for (view, words) in
            [("brokers", &*id), ("quorum", "leader"), ("features", "share.version"), ("log-dirs", &dir.path)]
        {
            assert_says(ksio(bed, &format!("cluster {view}")), &[words]);
        }

        let resources = [
            (ConfigResource::Broker(NodeId(1)), "log.cleaner.dedupe.buffer.size", "100000000"),
            (ConfigResource::AllBrokers, "max.connections", "99999"),
            (ConfigResource::ClientMetrics(name.clone()), "interval.ms", "70000"),
            (ConfigResource::Group(name.clone()), "share.isolation.level", "read_committed"),
        ];
        for (resource, key, value) in resources {
            admin.set_configs(resource.clone(), [(key, value)]).await.unwrap();
            let look = async || {
                values(admin.describe_configs([resource.clone()]).await)
                    .remove(0)
                    .into_iter()
                    .find(|it| it.name == key)?
                    .value
            };
            until(bed, Some(value.to_owned()), look).await;
        }
        let theirs = kafka_tool(bed, "ConfigCommand", "--describe --entity-type brokers --entity-name 1");
        assert_says(theirs, &["log.cleaner.dedupe.buffer.size=100000000"]);
        assert_says(ksio(bed, "configs get broker 1 ssl.key.password"), &["(hidden)"]);
        assert!(!values(admin.describe_configs([ConfigResource::Loggers(NodeId(1))]).await).is_empty());
    });
}

#[test]
fn quotas_are_set_and_lifted() {
    run(async |bed| {
        let (admin, user) = (bed.client().await.admin(), unique_name());
        let (entity, nobody) =
            (QuotaEntity::default().user(Some(&user)).client_id(None), QuotaEntity::default());
        let changes =
            [(entity.clone(), "producer_byte_rate", Some(1234.0)), (nobody, "producer_byte_rate", Some(1.0))];
        assert_eq!(codes(admin.alter_quotas(changes).await), [Some(ErrorCode::INVALID_REQUEST), None]);
        let look = async || {
            Some(admin.describe_quotas().await.unwrap().into_iter().find(|it| it.entity == entity)?.value)
        };
        until(bed, Some(1234.0), &look).await;
        let theirs = kafka_tool(bed, "ConfigCommand", &format!("--describe --user {user} --client-defaults"));
        assert_says(theirs, &["default client-id", "producer_byte_rate=1234"]);
        values(admin.alter_quotas([(entity.clone(), "producer_byte_rate", None)]).await);
        until(bed, None, &look).await;
    });
}

#[test]
fn members_are_removed_under_each_protocol() {
    run(async |bed| {
        for (protocol, is_static) in
            [GroupProtocol::Classic, GroupProtocol::Consumer].map(|it| [(it, true), (it, false)]).concat()
        {
            let (client, name) = bed.topic(1, &[]).await;
            append(&client, &name, 0, 0..1).await;
            let (admin, builder) = (client.admin(), client.consumer().group(&name).group_protocol(protocol));
            let mut member = if is_static { builder.instance_id("one") } else { builder }
                .subscribe([&name])
                .await
                .unwrap();
            take(&mut member, 1).await;
            let members = async || admin.describe_group(&name).await.unwrap().unwrap().members;
            let id = members().await.remove(0).id;
            let theirs = || kafka_tool(bed, GROUP_TOOL, &format!("--describe --group {name} --members"));
            if is_static {
                assert_says(theirs(), &[&format!("{name} {id} one ")]);
                member.close().await.unwrap();
            }
            values(admin.remove_members(&name, [if is_static { "one" } else { &id }]).await);
            assert_eq!(members().await, [], "{protocol:?} {is_static}");
            assert!(!is_static || !theirs().contains(&id));
        }
    });
}

#[test]
fn a_share_group_is_described_measured_reset_and_deleted() {
    run(async |bed| {
        let (client, name) = bed.topic(2, &[]).await;
        let (admin, p0, p1) = (client.admin(), (&name, 0), (&name, 1));
        append(&client, &name, 0, 0..9).await;
        shares::configure(bed, &client, &name, &[]).await;
        let mut member = client.share_consumer(&name).max_records(4).subscribe([&name]).await.unwrap();
        member.next().await.unwrap().unwrap().accept_all();
        let group = admin.describe_group(&name).await.unwrap().unwrap();
        assert_eq!((group.kind, group.members[0].assignment.len()), (GroupKind::Share, 2));
        member.close().await.unwrap();
        until(bed, Some(5), async || values(admin.group_lag(&name).await).first()?.lag).await;
        values(admin.reset_group_offsets(&name, [(p0, Start::Offset(7))]).await);
        let theirs =
            kafka_tool(bed, "consumer.group.ShareGroupCommand", &format!("--describe --group {name}"));
        assert_says(theirs, &[&format!("{name} {name} 0 7")]);
        assert_eq!(admin.list_group_offsets(&name).await.unwrap()[&p0.into()].offset, 7);
        assert_says(admin.delete_group_offsets(&name, [p1]).await.unwrap_err(), &["or none"]);
        values(admin.delete_group_offsets(&name, [p0, p1]).await);
        assert!(admin.list_group_offsets(&name).await.unwrap().is_empty());
        values(admin.delete_groups([&name]).await);
        assert_eq!(admin.describe_group(&name).await, Ok(None));
    });
}

#[test]
fn a_streams_group_that_raw_requests_have_joined_is_listed_and_described() {
    run(async |bed| {
        let (client, name) = bed.topic(2, &[]).await;
        let (admin, text) = (client.admin(), |text: &str| StrBytes::from_string(text.into()));
        admin
            .set_configs(ConfigResource::Group(name.clone()), [("streams.initial.rebalance.delay.ms", "0")])
            .await
            .unwrap();
        assert_eq!(admin.describe_group(&name).await, Ok(None));
        tokio::time::sleep(Duration::from_millis(300)).await;
        let heartbeat = async |request: StreamsGroupHeartbeatRequest| {
            let mut body = Vec::new();
            request.with_group_id(text(&name).into()).with_member_id(text("m")).encode(&mut body, 0).unwrap();
            let raw = RawRequest {
                api_key: ApiKey::StreamsGroupHeartbeat as i16,
                version: 0,
                is_flexible: true,
                body,
            };
            let mut response = admin.send_raw(NodeId(1), raw).await.unwrap();
            let response = StreamsGroupHeartbeatResponse::decode(&mut response, 0).unwrap();
            assert_eq!(response.error_code, 0, "{response:?}");
            response.member_epoch
        };
        let part = Subtopology::default()
            .with_subtopology_id(text("0"))
            .with_source_topics(vec![text(&name).into()]);
        let join = (StreamsGroupHeartbeatRequest::default().with_rebalance_timeout_ms(30_000))
            .with_process_id(Some(text("p")))
            .with_topology(Some(Topology::default().with_subtopologies(vec![part])))
            .with_active_tasks(Some(Vec::new()))
            .with_standby_tasks(Some(Vec::new()))
            .with_warmup_tasks(Some(Vec::new()));
        let epoch = std::cell::Cell::new(heartbeat(join).await);
        let assignment = async || {
            epoch
                .set(heartbeat(StreamsGroupHeartbeatRequest::default().with_member_epoch(epoch.get())).await);
            admin.describe_group(&name).await.unwrap().unwrap().members.remove(0).assignment
        };
        until(bed, [0, 1].map(|index| TopicPartition::from((&name, index))).to_vec(), assignment).await;
        assert_says(kafka_tool(bed, "GroupsCommand", "--list"), &[&format!("{name} Streams streams")]);
        assert_says(ksio(bed, "groups list"), &[&format!("{name} streams ")]);
        assert_says(
            admin.reset_group_offsets(&name, [((&name, 0), Start::End)]).await.unwrap_err(),
            &["1 live member"],
        );
        heartbeat(StreamsGroupHeartbeatRequest::default().with_member_epoch(-1)).await;
        values(admin.reset_group_offsets(&name, [((&name, 0), Start::End)]).await);
        assert_eq!(values(admin.group_lag(&name).await)[0].lag, Some(0));
        values(admin.delete_groups([&name]).await);
    });
}
