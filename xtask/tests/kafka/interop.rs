//! What we write, the Java client and librdkafka read, and the reverse.

use std::collections::BTreeMap;
use std::time::Duration;

use kafka_sansio::wire::fetch::{FetchPartition, FetchRequest, FetchTopic};
use kafka_sansio::{Client, Compression, Isolation, Message, OwnedRecord, Partitioner};

use crate::others::{ask, java, kcat};
use crate::run;
use crate::scenarios::producing::{awkward_messages, bulky_messages};
use crate::scenarios::{drain, numbers, offsets, read_all, values};

const KEEP: &[(&str, &str)] = &[("retention.ms", "-1")];

fn sample() -> Vec<Message<'static>> {
    [awkward_messages(), bulky_messages()].concat()
}

/// Messages in the form that `Interop.java` reads and writes.
fn lines<'a>(messages: impl IntoIterator<Item = Message<'a>>) -> String {
    let field = |bytes: Option<&[u8]>| {
        bytes.map_or(" -".into(), |bytes| {
            bytes.iter().fold(" x".to_owned(), |text, byte| text + &format!("{byte:02x}"))
        })
    };
    let records = kafka_sansio::Records::from_messages(("t", 0), 0, messages);
    let line = |record: kafka_sansio::Record<'_>| {
        let headers: String = record
            .headers()
            .iter()
            .map(|header| field(Some(header.name_bytes())) + &field(header.value()))
            .collect();
        format!("{}{}{}{headers}\n", record.timestamp(), field(record.key()), field(record.value()))
    };
    records.iter().map(line).collect()
}

/// The codec and the record count of the largest batch in the log, so that a test cannot pass on
/// data that is uncompressed or in one small block.
async fn largest_batch(client: &Client, topic: &str) -> (Compression, u32) {
    let leader = client.describe_topic(topic).await.unwrap().partitions[0].leader;
    let broker = client
        .describe_cluster()
        .await
        .unwrap()
        .brokers
        .into_iter()
        .find(|broker| Some(broker.node) == leader);
    let partitions = vec![FetchPartition { partition_max_bytes: i32::MAX, ..Default::default() }];
    let request = FetchRequest {
        topics: vec![FetchTopic { topic: topic.into(), partitions, ..Default::default() }],
        ..Default::default()
    };
    let log = ask(&broker.unwrap().address.to_string(), 10, &request)
        .responses
        .remove(0)
        .partitions
        .remove(0)
        .records
        .unwrap();
    let word = |at: usize| u32::from_be_bytes(log[at..at + 4].try_into().unwrap());
    let starts = std::iter::successors(Some(0), |start| {
        Some(start + 12 + word(start + 8) as usize).filter(|next| *next < log.len())
    });
    starts
        .map(|start| (Compression::ALL[usize::from(log[start + 22] & 7)], word(start + 57)))
        .max_by_key(|(_, count)| *count)
        .unwrap()
}

async fn assert_compressed(client: &Client, topic: &str, codec: Compression) {
    let (found, count) = largest_batch(client, topic).await;
    assert!(
        found == codec && count > 900,
        "{codec} was asked for, and the log has {count} records in {found}"
    );
}

#[test]
fn java_and_librdkafka_read_every_codec_that_we_write() {
    run(async |bed| {
        for codec in Compression::ALL {
            let (client, name) = bed.topic(1, KEEP).await;
            let producer =
                client.producer().compression(codec).linger(Duration::from_secs(5)).build().unwrap();
            producer.topic(&name).enqueue_all(sample()).await.unwrap();
            producer.flush().await.unwrap();
            assert_compressed(&client, &name, codec).await;
            assert!(java(&["consume", &bed.bootstrap, &name], "") == lines(sample()), "Java, {codec}");

            // kcat gives the length -1 for null, and prints a header's value up to its first zero byte, or NULL.
            let expected = sample().into_iter().flat_map(|message| {
                let field = |bytes: Option<&[u8]>| {
                    [
                        format!("{}:", bytes.map_or(-1, |bytes| bytes.len() as i64)).as_bytes(),
                        bytes.unwrap_or_default(),
                    ]
                    .concat()
                };
                let headers = message.header_list().iter().map(|header| {
                    [
                        header.name_bytes(),
                        b"=",
                        header.value().unwrap_or(b"NULL").split(|byte| *byte == 0).next().unwrap(),
                    ]
                    .concat()
                });
                [
                    field(message.key_bytes()),
                    field(message.value_bytes()),
                    headers.collect::<Vec<_>>().join(&b','),
                    vec![b'\n'],
                ]
                .concat()
            });
            let printed = kcat(
                &bed.bootstrap,
                &name,
                &["-C", "-e", "-X", "check.crcs=true", "-f", "%K:%k%S:%s%h\n"],
                b"",
            );
            assert!(printed.into_iter().eq(expected), "librdkafka, {codec}");
        }
    });
}

#[test]
fn we_read_every_codec_that_java_writes() {
    run(async |bed| {
        for codec in Compression::ALL {
            let (client, name) = bed.topic(1, KEEP).await;
            java(&["produce", &bed.bootstrap, &name, &codec.to_string()], &lines(sample()));
            assert_compressed(&client, &name, codec).await;
            assert!(
                read_all(&client, &name).await.iter().map(OwnedRecord::to_message).eq(sample()),
                "{codec}"
            );
        }
    });
}

#[test]
fn we_read_every_codec_that_librdkafka_writes() {
    run(async |bed| {
        let bulk: Vec<_> = bulky_messages()
            .iter()
            .map(|it| (it.key_bytes().map(Vec::from), it.value_bytes().map(Vec::from)))
            .collect();
        let expected =
            [bulk, vec![(Some(b"tombstone".into()), None), (None, Some(b"keyless".into()))]].concat();
        let line = |(key, value): &(Option<Vec<u8>>, Option<Vec<u8>>)| {
            [key.as_deref().unwrap_or_default(), b"|", value.as_deref().unwrap_or_default(), b"\n"].concat()
        };
        let input: Vec<u8> = expected.iter().flat_map(line).collect();
        for codec in Compression::ALL {
            let ((client, name), setting) = (bed.topic(1, KEEP).await, format!("compression.codec={codec}"));
            kcat(
                &bed.bootstrap,
                &name,
                &[
                    "-P",
                    "-K|",
                    "-Z",
                    "-X",
                    &setting,
                    "-X",
                    "linger.ms=500",
                    "-H",
                    "a=1",
                    "-H",
                    "a",
                    "-H",
                    "a=",
                ],
                &input,
            );
            assert_compressed(&client, &name, codec).await;
            let records = read_all(&client, &name).await;
            assert!(
                records
                    .iter()
                    .map(|it| (it.key().map(Vec::from), it.value().map(Vec::from)))
                    .eq(expected.clone()),
                "{codec}"
            );
            assert!(records[0].headers().iter().map(|header| header.value()).eq([
                Some(&b"1"[..]),
                None,
                Some(b"")
            ]));
        }
    });
}

#[test]
fn the_same_keys_land_on_the_same_partitions() {
    run(async |bed| {
        let keys: Vec<String> = (0..300)
            .map(|number| "é".repeat(number % 5) + &"k".repeat(number % 7) + &number.to_string())
            .collect();
        let placed = async |client: &Client, topic: &str| -> BTreeMap<_, _> {
            read_all(client, topic)
                .await
                .iter()
                .map(|it| (it.key().unwrap().to_vec(), it.topic_partition().partition))
                .collect()
        };
        let cases = [
            (Partitioner::Murmur2, None),
            (Partitioner::Crc32, Some("consistent_random")),
            (Partitioner::Fnv1a, Some("fnv1a_random")),
        ];
        for (partitioner, librdkafka) in cases {
            let ((client, ours), (_, theirs)) = (bed.topic(11, KEEP).await, bed.topic(11, KEEP).await);
            let mut messages: Vec<_> = keys.iter().map(|key| Message::new("v").key(key)).collect();
            match librdkafka {
                Some(name) => {
                    _ = kcat(
                        &bed.bootstrap,
                        &theirs,
                        &["-P", "-K|", "-X", &format!("partitioner={name}")],
                        (keys.join("|v\n") + "|v\n").as_bytes(),
                    )
                }
                None => {
                    messages.push(Message::new("v").key(""));
                    java(&["produce", &bed.bootstrap, &theirs, "none"], &lines(messages.clone()));
                }
            }
            let producer = client.producer().partitioner(partitioner.clone()).build().unwrap();
            let count = producer.topic(&ours).enqueue_all(messages).await.unwrap();
            producer.flush().await.unwrap();
            let expected = placed(&client, &theirs).await;
            assert!(expected.len() == count && placed(&client, &ours).await == expected, "{partitioner:?}");
        }
    });
}

#[test]
fn we_read_only_the_committed_ones_of_interleaved_java_transactions() {
    run(async |bed| {
        for codec in Compression::ALL {
            let (client, name) = bed.topic(1, KEEP).await;
            java(&["transact", &bed.bootstrap, &name, &codec.to_string()], "");
            // Markers are written after the commit has returned.
            while client.watermarks((&name, 0)).await.unwrap().stable < 30 {
                (bed.sleep)(Duration::from_millis(20)).await;
            }
            for max_bytes in [1, 1 << 20] {
                let mut consumer = client.consumer().max_bytes(max_bytes).assign_all(&name).await.unwrap();
                assert_eq!(values(&drain(&mut consumer, 1).await), numbers(0..10), "{codec}");
            }
            let mut dirty =
                client.consumer().isolation(Isolation::ReadUncommitted).assign_all(&name).await.unwrap();
            assert_eq!(drain(&mut dirty, 1).await.len(), 20);
        }
    });
}

#[test]
fn a_log_that_the_broker_has_compacted_is_read_as_librdkafka_reads_it() {
    run(async |bed| {
        let (client, name) = bed
            .topic(
                1,
                &[("cleanup.policy", "compact"), ("segment.ms", "100"), ("min.cleanable.dirty.ratio", "0")],
            )
            .await;
        let (log, mut rounds) = (client.partition((&name, 0)).unwrap(), 0);
        while rounds < 3 || read_all(&client, &name).await.len() == rounds * 3 {
            log.append(
                ["first".into(), format!("kept {rounds}"), "last".into()]
                    .map(|key: String| Message::new("v").key(key)),
            )
            .await
            .unwrap();
            rounds += 1;
            (bed.sleep)(Duration::from_millis(200)).await;
        }
        // The cleaner may still be at work, so the two readings are taken until they stand still.
        let theirs =
            || String::from_utf8(kcat(&bed.bootstrap, &name, &["-C", "-e", "-f", "%o "], b"")).unwrap();
        loop {
            let (before, mut consumer) =
                (theirs(), client.consumer().max_bytes(1).assign_all(&name).await.unwrap());
            let ours: String =
                offsets(&drain(&mut consumer, 1).await).iter().map(|offset| format!("{offset} ")).collect();
            if before == theirs() {
                break assert_eq!(ours, before);
            }
        }
    });
}
