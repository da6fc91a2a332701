//! Managing topics, settings and groups.

use std::time::Duration;

use kafka_sansio::admin::{ConfigChange, ConfigSource, Each, GroupKind};
use kafka_sansio::{
    ConfigResource, Error, ErrorCode, GroupProtocol, NewTopic, NodeId, Start, TopicPartition,
};

use super::groups::append;
use super::{Bed, assert_says, take, unique_name};

/// The items' values, all of which must be there.
pub fn values<K, T>(each: Result<Each<K, T>, Error>) -> Vec<T> {
    each.unwrap().all().unwrap().into_iter().map(|(_, value)| value).collect()
}

pub fn errors<K, T>(each: Result<Each<K, T>, Error>) -> Vec<Option<Error>> {
    each.unwrap().into_iter().map(|(_, result)| result.err()).collect()
}

pub fn codes<K, T>(each: Result<Each<K, T>, Error>) -> Vec<Option<ErrorCode>> {
    errors(each).into_iter().map(|error| error.map(|error| error.code().unwrap())).collect()
}

/// Brokers hear of a change a moment after it is made.
pub async fn until<T: PartialEq + std::fmt::Debug>(bed: &Bed, expected: T, look: impl AsyncFn() -> T) {
    for _ in 0..200 {
        if look().await == expected {
            return;
        }
        (bed.sleep)(Duration::from_millis(100)).await;
    }
    assert_eq!(look().await, expected);
}

pub async fn each_topic_has_its_own_result_and_a_group_is_moved_only_while_empty(bed: &Bed) {
    let ((client, name), other) = (bed.topic(1, &[]).await, unique_name());
    let (admin, p0, p1) = (client.admin(), (&name, 0), (&name, 1));
    let created = errors(admin.create_topics([&name, "a b", &other].map(NewTopic::new)).await);
    assert!(matches!(created[..], [Some(Error::Broker { .. }), Some(Error::InvalidTopicName { .. }), None]));
    assert_eq!(values(admin.delete_topics([&other]).await), [()]);
    let missing = Some(Error::UnknownTopic { topic: other.as_str().into() });
    assert_eq!(errors(admin.grow_topics([(&name, 2), (&other, 2)]).await), [None, missing.clone()]);
    assert_eq!(codes(admin.grow_topics([(&name, 1)]).await), [Some(ErrorCode::INVALID_PARTITIONS)]);
    assert_eq!(errors(admin.describe_topics([&other, &name]).await), [missing, None]);
    append(&client, &name, 0, 0..10).await;
    append(&client, &name, 1, 0..3).await;
    assert_eq!(
        codes(admin.delete_records([(p1, 9), (p0, 4)]).await),
        [None, Some(ErrorCode::OFFSET_OUT_OF_RANGE)]
    );

    assert_says(admin.group_lag(&name).await.unwrap_err(), &["no such group"]);
    let outside = admin.reset_group_offsets(&name, [(p0, Start::Offset(3)), (p1, Start::End)]).await;
    assert_says(outside.unwrap_err(), &["3 is outside", "from 4 to 10"]);
    assert!(admin.list_group_offsets(&name).await.unwrap().is_empty());
    assert_eq!(
        values(admin.reset_group_offsets(&name, [(p0, Start::Beginning), (p1, Start::End)]).await),
        [4, 3]
    );
    assert_eq!(values(admin.find_offsets([(p0, Start::Time(0)), (p1, Start::Time(1 << 50))]).await), [4, 3]);
    assert_eq!(codes(admin.set_group_offsets(&name, [(p0, 8), ((&name, 7), 0)]).await)[0], None);

    let mut member = client.consumer().group(&name).subscribe([&name]).await.unwrap();
    let first = take(&mut member, 2).await.remove(0);
    assert_eq!(first.offset(), 8);
    let refused = admin.set_group_offsets(&name, [(p0, 5)]).await.unwrap_err();
    assert_eq!(refused, Error::GroupInUse { group: name.as_str().into(), members: 1 });
    assert_eq!(codes(admin.delete_groups([&name]).await), [Some(ErrorCode::NON_EMPTY_GROUP)]);
    let lags = values(admin.group_lag(&name).await)
        .into_iter()
        .map(|it| (it.committed, it.end, it.lag, it.members.len()));
    assert_eq!(Vec::from_iter(lags), [(Some(8), 10, Some(2), 1), (Some(3), 3, Some(0), 1)]);
    member.mark(&first);
    member.close().await.unwrap();

    let is_listed = async || admin.list_groups().await.unwrap().iter().any(|group| group.id == name);
    assert!(is_listed().await);
    assert_eq!(
        codes(admin.delete_groups([&name, &other]).await),
        [None, Some(ErrorCode::GROUP_ID_NOT_FOUND)]
    );
    assert!(!is_listed().await && admin.list_group_offsets(&name).await.unwrap().is_empty());
    client.close().await.unwrap();
}

/// These need Kafka 4.1.
pub async fn all(bed: &Bed) {
    settings_are_set_extended_and_unset(bed).await;
    for (protocol, kind) in
        [(GroupProtocol::Classic, GroupKind::Classic), (GroupProtocol::Consumer, GroupKind::Consumer)]
    {
        offsets_are_deleted_only_where_nobody_reads(bed, protocol, kind).await;
    }
}

async fn settings_are_set_extended_and_unset(bed: &Bed) {
    let (client, name) = bed.topic(1, &[("max.message.bytes", "5000")]).await;
    let (admin, topic) = (client.admin(), ConfigResource::Topic(name));
    let own = async || {
        let entries = values(admin.describe_configs([topic.clone()]).await).remove(0).into_iter();
        let own = entries.filter(|it| it.source == ConfigSource::Topic);
        Vec::from_iter(own.map(|it| format!("{}={}", it.name, it.value.unwrap()))).join(" ")
    };
    until(bed, "max.message.bytes=5000".to_owned(), &own).await;
    let changes = [
        ConfigChange::set("retention.ms", "7"),
        ConfigChange::append("cleanup.policy", "compact"),
        ConfigChange::unset("max.message.bytes"),
    ];
    values(admin.alter_configs(changes.map(|change| (topic.clone(), change))).await);
    until(bed, "cleanup.policy=delete,compact retention.ms=7".to_owned(), &own).await;
    values(admin.alter_configs([(topic.clone(), ConfigChange::subtract("cleanup.policy", "delete"))]).await);
    until(bed, "cleanup.policy=compact retention.ms=7".to_owned(), &own).await;

    let missing = ConfigResource::Topic(unique_name());
    assert_says(
        admin.set_configs(missing.clone(), [("retention.ms", "7")]).await.unwrap_err(),
        &["does not exist"],
    );
    let mut failures = errors(admin.describe_configs([missing, ConfigResource::Broker(NodeId(99))]).await);
    assert_says(failures.remove(0).unwrap(), &["does not exist"]);
    assert_says(failures.remove(0).unwrap(), &["no live broker 99"]);
}

async fn offsets_are_deleted_only_where_nobody_reads(bed: &Bed, protocol: GroupProtocol, kind: GroupKind) {
    let (client, name) = bed.topic(2, &[]).await;
    let (admin, p0, p1) = (client.admin(), TopicPartition::from((&name, 0)), (&name, 1));
    append(&client, &name, 0, 0..2).await;
    values(admin.set_group_offsets(&name, [((&name, 0), 1), (p1, 0)]).await);
    let mut member =
        client.consumer().group(&name).group_protocol(protocol).subscribe([&name]).await.unwrap();
    let record = take(&mut member, 1).await.remove(0);
    member.mark(&record);
    let group = values(admin.describe_groups([&name]).await).remove(0);
    assert_eq!((group.kind, &group.members[0].assignment[0]), (kind, &p0));
    assert!(admin.list_groups().await.unwrap().iter().any(|it| it.id == name && it.kind == kind));
    assert_eq!(
        codes(admin.delete_group_offsets(&name, [p1]).await),
        [Some(ErrorCode::GROUP_SUBSCRIBED_TO_TOPIC)]
    );
    member.close().await.unwrap();
    values(admin.delete_group_offsets(&name, [p1]).await);
    let left = admin.list_group_offsets(&name).await.unwrap();
    assert_eq!((left.len(), left[&p0].offset), (1, 2));
}
