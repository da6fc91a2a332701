//! Transactions.

use std::time::Duration;

use kafka_sansio::{Client, Error, Message, Outcome, Remedy, TransactionalProducer};

use super::groups::append;
use super::{Bed, assert_says, numbers, offsets, read_all, take, values};

pub async fn producer(client: &Client, id: &str) -> TransactionalProducer {
    client.producer().transactional_id(id).build_transactional().await.unwrap()
}

/// These need Kafka 2.5.
pub async fn all(bed: &Bed) {
    only_committed_transactions_are_read_and_a_failed_record_spoils_its_own(bed).await;
    a_second_producer_with_the_same_id_fences_the_first(bed).await;
    offsets_count_only_with_their_transaction_and_a_new_reader_waits_for_it(bed).await;
}

async fn only_committed_transactions_are_read_and_a_failed_record_spoils_its_own(bed: &Bed) {
    let (client, name) = bed.topic(1, &[("max.message.bytes", "2000")]).await;
    let producer = producer(&client, &name).await;
    let topic = producer.topic(&name);
    assert_eq!(topic.enqueue(Message::new("outside")).await, Err(Error::NoTransaction));
    for (round, number) in numbers(0..4).into_iter().enumerate() {
        let mut doomed = producer.begin().await.unwrap();
        topic.send(Message::new("aborted")).await.unwrap();
        assert_says(producer.begin().await.unwrap_err(), &["has one open"]);
        match round {
            0 => doomed.abort().await.unwrap(),
            1 => drop(doomed),
            _ => {
                _ = topic.enqueue(Message::new(vec![0; if round == 2 { 3000 } else { 65 << 20 }])).await;
                let error = doomed.commit().await.unwrap_err();
                assert_eq!((error.remedy(), error.outcome()), (Remedy::Abort, Outcome::NotStored));
                assert_says(error, &["aborted", "too large"]);
            }
        }
        let mut transaction = producer.begin().await.unwrap();
        topic.enqueue(Message::new(number)).await.unwrap();
        transaction.commit().await.unwrap();
        assert_eq!(topic.enqueue(Message::new("outside")).await, Err(Error::NoTransaction));
    }
    producer.begin().await.unwrap().commit().await.unwrap();
    let mut open = producer.begin().await.unwrap();
    topic.send(Message::new("aborted")).await.unwrap();
    producer.close().await.unwrap();
    assert_eq!(open.commit().await.unwrap_err().remedy(), Remedy::GiveUp);
    append(&client, &name, 0, 4..5).await;
    assert_eq!(
        values(&take(&mut client.consumer().assign_all(&name).await.unwrap(), 5).await),
        numbers(0..5)
    );
    client.close().await.unwrap();
}

pub async fn a_second_producer_with_the_same_id_fences_the_first(bed: &Bed) {
    let (client, name) = bed.topic(1, &[]).await;
    let first = producer(&client, &name).await;
    let mut fenced = first.begin().await.unwrap();
    first.topic(&name).send(Message::new("fenced")).await.unwrap();
    let second = producer(&client, &name).await;
    let mut transaction = second.begin().await.unwrap();
    second.topic(&name).send(Message::new("0")).await.unwrap();
    let error = fenced.commit().await.unwrap_err();
    assert_eq!((error.remedy(), error.outcome()), (Remedy::GiveUp, Outcome::NotStored));
    assert_says(first.begin().await.unwrap_err(), &["cannot go on", "fenced"]);
    transaction.commit().await.unwrap();
    assert_eq!(
        values(&take(&mut client.consumer().assign_all(&name).await.unwrap(), 1).await),
        numbers(0..1)
    );
    assert_eq!(read_all(&client, &name).await.len(), 1);
}

async fn offsets_count_only_with_their_transaction_and_a_new_reader_waits_for_it(bed: &Bed) {
    let (client, name) = bed.topic(1, &[]).await;
    append(&client, &name, 0, 0..4).await;
    let (producer, mut consumer) =
        (producer(&client, &name).await, client.consumer().group(&name).subscribe([&name]).await.unwrap());
    let read = take(&mut consumer, 4).await;
    let mut transaction = producer.begin().await.unwrap();
    drop(transaction.add_offsets(consumer.offsets(&read[..1]).unwrap()));
    transaction.commit().await.unwrap();
    let transaction = producer.begin().await.unwrap();
    transaction.add_offsets(consumer.offsets(&read).unwrap()).await.unwrap();
    transaction.abort().await.unwrap();
    consumer.progress().rewind();
    assert_eq!(consumer.offsets(&read).unwrap_err(), Error::StaleMark);
    let again = take(&mut consumer, 3).await;
    assert_eq!(offsets(&again), [1, 2, 3]);

    let mut transaction = producer.begin().await.unwrap();
    transaction.add_offsets(consumer.offsets(&again[..2]).unwrap()).await.unwrap();
    let late = consumer.offsets(&again).unwrap();
    consumer.close().await.unwrap();
    let mut next = client.consumer().group(&name).subscribe([&name]).await.unwrap();
    (bed.sleep)(Duration::from_millis(300)).await;
    transaction.commit().await.unwrap();
    assert_eq!(offsets(&take(&mut next, 1).await), [3]);
    let mut transaction = producer.begin().await.unwrap();
    drop(transaction.add_offsets(late));
    assert_eq!(transaction.commit().await.unwrap_err().remedy(), Remedy::Abort);
}
