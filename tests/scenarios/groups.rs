//! Groups and committed offsets, with no faults.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::{Either, select};
use kafka_sansio::assignor::CooperativeSticky;
use kafka_sansio::run_loop::Verdict;
use kafka_sansio::{
    Client, Committed, Config, Consumer, ConsumerBuilder, ConsumerEvent, ErrorCode, GroupProtocol, Mark,
    Message, NewTopic, Start,
};

use super::{Bed, assert_says, numbers, read_all, take, values};

pub async fn append(client: &Client, topic: &str, partition: i32, range: std::ops::Range<usize>) {
    client
        .partition((topic, partition))
        .unwrap()
        .append(numbers(range).into_iter().map(Message::new))
        .await
        .unwrap();
}

pub async fn commits_by_hand_are_read_back_resumed_from_and_measured(bed: &Bed) {
    let (client, name) = bed.topic(2, &[]).await;
    let (p0, p1) = ((&name, 0), (&name, 1));
    append(&client, &name, 0, 0..10).await;
    let mut consumer = client.consumer().group(&name).assign_all(&name).await.unwrap();
    let (progress, records) = (consumer.progress(), consumer.next_records().await.unwrap().unwrap());
    let lag = progress.lag().await.unwrap().remove(0);
    assert_eq!((lag.from_position(), lag.from_commit()), (Some(0), None));

    progress
        .commit_mark(Mark::after(&records, &records.iter().nth(3).unwrap()).with_metadata("four"))
        .await
        .unwrap();
    let stored = progress.committed([p1, p0]).await.unwrap();
    assert_eq!(
        (&stored[0], stored[1].as_ref().map(|it| (it.offset, &*it.metadata))),
        (&None, Some((4, "four")))
    );
    consumer.pause(p0).unwrap();
    append(&client, &name, 0, 10..15).await;
    let lag = progress.lag().await.unwrap().remove(0);
    assert_eq!((lag.from_position(), lag.from_commit()), (Some(5), Some(11)));

    let too_long = Committed::new(9).with_metadata("x".repeat(5000));
    assert_eq!(
        progress.commit_offsets([(p0, too_long)]).await.unwrap_err().code(),
        Some(ErrorCode::OFFSET_METADATA_TOO_LARGE)
    );
    assert_says(progress.commit_offsets([((&name, 2), 0)]).await.unwrap_err(), &["not assigned"]);
    progress.commit_offsets([(p0, 2)]).await.unwrap();
    consumer.close().await.unwrap();
    let mut consumer = client.consumer().group(&name).start(Start::End).assign([p0]).await.unwrap();
    assert_eq!(values(&take(&mut consumer, 13).await), numbers(2..15));
    assert!(!consumer.mark(&records), "a mark of another consumer counts");
    consumer.progress().commit_offsets([(p0, 15)]).await.unwrap();
    client.close().await.unwrap();
}

/// Reads from both until `is_done`, and marks all of it.
async fn read_both(
    members: &mut [Consumer; 2],
    seen: &mut Vec<(i32, i64)>,
    is_done: impl Fn(&[Consumer; 2], usize) -> bool,
) {
    while !is_done(members, seen.len()) {
        let [one, two] = members;
        let (index, event) = match select(Box::pin(one.next()), Box::pin(two.next())).await {
            Either::Left((event, _)) => (0, event),
            Either::Right((event, _)) => (1, event),
        };
        match event.unwrap().unwrap() {
            ConsumerEvent::Records(records) => {
                seen.extend(records.iter().map(|record| (records.partition(), record.offset())));
                assert!(members[index].mark(&records));
            }
            ConsumerEvent::Lost(lost) => panic!("{lost:?} are lost"),
            _ => {}
        }
    }
}

/// A second member comes and the first goes, while nothing but a handover commits.
pub async fn share_and_hand_over(bed: &Bed, configure: impl Fn(ConsumerBuilder) -> ConsumerBuilder) {
    let ((client, name), mut seen) = (bed.topic(4, &[]).await, Vec::new());
    let builder = || configure(client.consumer().group(&name).commit_interval(None));
    let fill = async |range: std::ops::Range<usize>| {
        for partition in 0..4 {
            append(&client, &name, partition, range.clone()).await;
        }
    };
    let mut members = [builder().subscribe([&name]).await.unwrap(), builder().build().unwrap()];
    fill(0..5).await;
    read_both(&mut members, &mut seen, |_, count| count >= 20).await;
    members[1].subscribe_pattern(&format!("{name}|nothing")).await.unwrap();
    read_both(&mut members, &mut seen, |both, _| both.iter().all(|member| member.assignment().len() == 2))
        .await;
    fill(5..10).await;
    read_both(&mut members, &mut seen, |_, count| count >= 40).await;
    members[0].unsubscribe().await.unwrap();
    assert!(members[0].subscription().is_none() && members[0].assignment().is_empty());
    fill(10..15).await;
    read_both(&mut members, &mut seen, |both, count| count >= 60 && both[1].assignment().len() == 4).await;
    seen.sort_unstable();
    assert_eq!(
        seen,
        Vec::from_iter((0..4).flat_map(|partition| (0..15).map(move |offset| (partition, offset))))
    );
    let reader = bed.client().await.consumer().group(&name).build().unwrap();
    client.close().await.unwrap();
    let stored = reader.progress().committed((0..4).map(|partition| (&name, partition))).await.unwrap();
    assert_eq!(Vec::from_iter(stored.into_iter().flatten().map(|it| it.offset)), [15; 4]);
}

pub async fn two_members_of_one_client_share_and_hand_over_with_no_repeat(bed: &Bed) {
    let quick = |builder: ConsumerBuilder| builder.heartbeat_interval(Duration::from_millis(50));
    share_and_hand_over(bed, quick).await;
    share_and_hand_over(bed, |builder| quick(builder).assignor(CooperativeSticky)).await;
}

/// Old releases cannot run it, so it is not in the list.
pub async fn share_under_the_consumer_protocol(bed: &Bed) {
    share_and_hand_over(bed, |builder| builder.group_protocol(GroupProtocol::Consumer)).await;
}

pub async fn a_run_loop_keeps_key_order_buries_bad_records_and_commits_at_its_stop(bed: &Bed) {
    let ((client, name), seen) = (bed.topic(1, &[]).await, Arc::new(Mutex::new(Vec::new())));
    let rejects = format!("{name}-rejects");
    client.create_topic(NewTopic::new(&rejects)).await.unwrap();
    let messages = (0..100)
        .map(|number| Message::new(number.to_string()).key((number % 3).to_string()).header("h", "v"));
    client.partition((&name, 0)).unwrap().append(messages).await.unwrap();
    let run = (bed.run_loop)(Config::new(&bed.bootstrap)).await.unwrap();
    let (consumer, stopper, noted) =
        (run.client().consumer().group(&name).subscribe([&name]).await.unwrap(), run.stopper(), seen.clone());
    let stopped =
        run.dead_letters(&rejects).on_end(move |_, _| stopper.stop()).by_key(consumer, 4, move |record| {
            noted.lock().unwrap().push(record.offset());
            std::future::ready(Ok(if record.offset() == 40 {
                Verdict::DeadLetter("too bad".into())
            } else {
                Verdict::Done
            }))
        });
    let stopped = stopped.await.unwrap();
    assert_eq!(
        (stopped.handled, stopped.dead_letters, stopped.unfinished, stopped.timed_out),
        (100, 1, vec![], false)
    );
    assert!((0..3).all(|key| seen.lock().unwrap().iter().filter(|offset| *offset % 3 == key).is_sorted()));

    let letter = read_all(&client, &rejects).await.remove(0);
    let header = |name| String::from_utf8_lossy(letter.header(name).unwrap().value().unwrap()).into_owned();
    assert_eq!((letter.key(), letter.value()), (Some(&b"1"[..]), Some(&b"40"[..])));
    assert_eq!(
        ["h", "dlq.topic", "dlq.partition", "dlq.offset", "dlq.error"].map(header),
        ["v", &name, "0", "40", "too bad"]
    );
    let reader = client.consumer().group(&name).assign_all(&name).await.unwrap();
    assert_eq!(reader.position((&name, 0)), Some(100));
}
