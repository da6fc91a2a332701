use std::time::Duration;

use futures_util::future::join3;
use kafka_sansio::{Error, ErrorCode, Message, NewTopic};

use super::{Bed, assert_says, unique_name};

pub async fn topics_are_created_described_listed_and_deleted(bed: &Bed) {
    let (client, name) = (bed.client().await, unique_name());
    let brokers: Vec<_> =
        client.describe_cluster().await.unwrap().brokers.iter().map(|broker| broker.node).collect();
    let topic = NewTopic::new(&name).partitions(6).replicas(brokers.len() as i16);
    client.create_topic(topic.clone()).await.unwrap();
    let producer = client.producer().build().unwrap();
    for partition in 0..6 {
        assert_eq!(
            producer.topic(&name).send(Message::null().partition(partition)).await.unwrap().offset,
            Some(0)
        );
    }
    let description = client.describe_topic(&name).await.unwrap();
    assert_eq!(description.partitions.iter().map(|it| it.partition).collect::<Vec<_>>(), [0, 1, 2, 3, 4, 5]);
    for partition in &description.partitions {
        assert!(partition.in_sync.contains(&partition.leader.unwrap()));
        assert!(
            partition.replicas.len() == brokers.len()
                && brokers.iter().all(|node| partition.replicas.contains(node))
        );
    }
    assert!(client.list_topics().await.unwrap().iter().any(|topic| topic.name == name && !topic.internal));
    assert_eq!(client.create_topic(topic).await.unwrap_err().code(), Some(ErrorCode::TOPIC_ALREADY_EXISTS));
    let too_many = client.create_topic(NewTopic::new(unique_name()).replicas(99)).await;
    assert_eq!(too_many.unwrap_err().code(), Some(ErrorCode::INVALID_REPLICATION_FACTOR));

    client.delete_topic(&name).await.unwrap();
    assert!(client.list_topics().await.unwrap().iter().all(|topic| topic.name != name));
    assert!(matches!(client.describe_topic(&name).await, Err(Error::UnknownTopic { .. })));
    assert!(matches!(client.delete_topic(unique_name()).await, Err(Error::UnknownTopic { .. })));
    client.close().await.unwrap();
}

pub async fn a_missing_topic_fails_by_name_within_five_seconds(bed: &Bed) {
    let ((client, present), missing) = (bed.topic(2, &[]).await, unique_name());
    let (producer, start) = (client.producer().build().unwrap(), (bed.now)());
    let (absent, present) = (producer.topic(&missing), producer.topic(&present));
    let failures = join3(
        absent.send(Message::null()),
        client.consumer().assign_all(&missing),
        present.send(Message::null().partition(2)),
    )
    .await;
    assert!((bed.now)() - start < Duration::from_secs(5));
    assert_says(failures.0.unwrap_err(), &[&missing, "does not exist"]);
    assert_says(failures.1.unwrap_err(), &[&missing, "does not exist"]);
    assert_says(failures.2.unwrap_err(), &["partition 2", "has 2"]);
    assert!(
        matches!(client.describe_topic(&missing).await, Err(Error::UnknownTopic { .. })),
        "nothing has created it"
    );
    client.create_topic(NewTopic::new(&missing)).await.unwrap();
    absent.send(Message::null()).await.unwrap();
    client.close().await.unwrap();
}

pub async fn a_missing_topic_is_created_or_awaited_only_on_request(bed: &Bed) {
    let creating = bed.client_with(|config| config.auto_create_topics(true)).await;
    let stored = creating.producer().build().unwrap().topic(unique_name()).send(Message::null()).await;
    assert_eq!(stored.unwrap().offset, Some(0));

    let (patient, name) =
        (bed.client_with(|config| config.wait_for_topics(Duration::from_secs(60))).await, unique_name());
    let assigned = patient.consumer().assign_all(&name);
    (bed.sleep)(Duration::from_secs(4)).await;
    creating.create_topic(NewTopic::new(&name).partitions(2)).await.unwrap();
    assert_eq!(assigned.await.unwrap().assignment().len(), 2);
    creating.close().await.unwrap();
    patient.close().await.unwrap();
}
