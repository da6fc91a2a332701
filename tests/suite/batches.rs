//! Record batches as other writers make them, and as a faulty disk or broker leaves them.

use std::io::Write;

use kafka_sansio::sim::{Api, Cluster, Fault, Simulation};
use kafka_sansio::wire::fetch::FetchRequest;
use kafka_sansio::wire::{decode_response, encode_response};
use kafka_sansio::{Compression, Error, Headers, Malformed, Message, PartitionProblem, Records, Start};
use lz4_flex::frame::{BlockMode, BlockSize, FrameEncoder, FrameInfo};
use quickcheck::{Gen, QuickCheck};

use crate::rig::*;
use crate::scenarios::producing::bulky_messages;

const HEADER: usize = 61;

fn plain_batch(messages: Vec<Message<'_>>) -> Vec<u8> {
    let mut cluster = Cluster::new(1);
    cluster.create_topic(TOPIC, 1);
    cluster.append(P0, messages);
    cluster.raw_batches(P0).remove(0)
}

/// A batch with the header of `model` and another body, whose length and checksum are right.
fn rebuilt(model: &[u8], codec: u8, body: &[u8]) -> Vec<u8> {
    let mut batch = [&model[..HEADER], body].concat();
    batch[8..12].copy_from_slice(&(body.len() as u32 + 49).to_be_bytes());
    batch[22] = codec;
    let checksum = crc32c::crc32c(&batch[21..]);
    batch[17..21].copy_from_slice(&checksum.to_be_bytes());
    batch
}

/// What a consumer with this cap makes of one batch of `count` records.
fn read(batch: &[u8], count: usize, max_inflated_bytes: usize) -> Result<Records, Malformed> {
    Simulation::new(1).run(async |sim| {
        sim.cluster(|cluster| {
            cluster.create_topic(TOPIC, 1);
            cluster.append_raw(P0, batch, count);
        });
        let client = sim.connect(sim.config()).await.unwrap();
        let mut consumer =
            client.consumer().max_inflated_bytes(max_inflated_bytes).assign([P0]).await.unwrap();
        consumer.next_records().await.map(Option::unwrap).map_err(|error| match error {
            Error::Partition { problem, .. } => match *problem {
                PartitionProblem::Undecodable { offset: 0, problem, .. } => problem,
                _ => panic!("{problem}"),
            },
            _ => panic!("{error}"),
        })
    })
}

/// The same body in each form that some client or library writes.
fn foreign_bodies(body: &[u8]) -> Vec<(&'static str, u8, Vec<u8>)> {
    let snappy = |bytes| snap::raw::Encoder::new().compress_vec(bytes).unwrap();
    let xerial = |versions: [u8; 8]| {
        let chunks = body
            .chunks(32 << 10)
            .map(snappy)
            .flat_map(|chunk| [(chunk.len() as u32).to_be_bytes().to_vec(), chunk].concat());
        b"\x82SNAPPY\0".iter().copied().chain(versions).chain(chunks).collect()
    };
    let lz4 = |info: FrameInfo, bytes: &[u8]| {
        let mut encoder = FrameEncoder::with_frame_info(info, Vec::new());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    };
    let gzip = |bytes: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    };
    let (small, halves) = (|| FrameInfo::new().block_size(BlockSize::Max64KB), body.split_at(body.len() / 2));
    let streamed = |bytes| zstd::stream::encode_all(bytes, 1).unwrap();
    vec![
        ("gzip", 1, gzip(body)),
        ("gzip in two members", 1, [gzip(halves.0), gzip(halves.1)].concat()),
        ("raw snappy", 2, snappy(body)),
        ("xerial snappy", 2, xerial([0, 0, 0, 1, 0, 0, 0, 1])),
        ("xerial snappy with its versions reversed", 2, xerial([1, 0, 0, 0, 1, 0, 0, 0])),
        ("lz4 with linked blocks", 3, lz4(small().block_mode(BlockMode::Linked), body)),
        (
            "lz4 with every option",
            3,
            lz4(
                small().block_checksums(true).content_checksum(true).content_size(Some(body.len() as u64)),
                body,
            ),
        ),
        ("lz4 with 4 MiB blocks", 3, lz4(FrameInfo::new().block_size(BlockSize::Max4MB), body)),
        ("lz4 in two frames", 3, [lz4(small(), halves.0), lz4(small(), halves.1)].concat()),
        ("zstd with its size", 4, zstd::bulk::compress(body, 1).unwrap()),
        ("zstd with no size", 4, streamed(body)),
        ("zstd in two frames", 4, [streamed(halves.0), streamed(halves.1)].concat()),
    ]
}

#[test]
fn every_writers_form_is_read_up_to_an_exact_cap() {
    let messages = bulky_messages();
    let plain = plain_batch(messages.clone());
    let size = plain.len() - HEADER;
    for (form, codec, body) in foreign_bodies(&plain[HEADER..]) {
        let batch = rebuilt(&plain, codec, &body);
        let records = read(&batch, messages.len(), size).expect(form);
        assert!(records.iter().map(|record| record.to_message()).eq(messages.clone()), "{form}");
        assert_eq!(
            read(&batch, messages.len(), size - 1).unwrap_err(),
            Malformed::InflatesTooFar { limit: size - 1 },
            "{form}"
        );
        let cut = rebuilt(&plain, codec, &body[..body.len() - 9]);
        assert!(matches!(read(&cut, messages.len(), size * 2), Err(Malformed::Invalid(_))), "{form}");
    }
}

#[test]
fn each_kind_of_damage_is_named() {
    let good = plain_batch(vec![Message::new("one").header("h", "v"), Message::new("two")]);
    let edited = |at: usize, byte: u8, repair: bool| {
        let mut batch = good.clone();
        batch[at] = byte;
        if repair { rebuilt(&batch, batch[22], &batch[HEADER..]) } else { batch }
    };
    let cases = [
        (edited(70, b'x', false), "checksum"),
        (edited(16, 3, false), "message format 3"),
        (edited(9, 0x7f, false), "runs past the end"),
        (edited(11, 5, false), "less than a header"),
        (edited(22, 7, true), "codec is unknown"),
        (edited(57, 0x7f, true), "do not fit"),
        (edited(57, 0xff, true), "count is negative"),
        (edited(60, 1, true), "more records than it claims"),
        (edited(23, 0xff, true), "offsets are out of range"),
        (edited(64, 2, true), "out of order"),
        (edited(66, 0x7e, true), "do not fit"),
        (edited(70, 0x7e, true), "do not fit"),
        (rebuilt(&good, 2, b"\xff\xff\xff\xff\x0f\x00a"), "snappy data is corrupt"),
    ];
    for (batch, words) in cases {
        assert_says(read(&batch, 2, usize::MAX).unwrap_err(), &[words]);
    }
}

#[test]
fn a_bad_batch_comes_after_the_good_ones_and_holds_the_position_until_a_seek() {
    run(async |rig| {
        let mut bad = plain_batch(vec![Message::new("x"); 3]);
        bad[67] ^= 1;
        rig.append(P0, 0..2);
        rig.sim.cluster(|cluster| cluster.append_raw(P0, &bad, 3));
        rig.append(P0, 5..7);
        let mut consumer = rig.client.consumer().assign([P0, P1]).await.unwrap();
        assert_eq!(values(&take(&mut consumer, 2).await), numbers(0..2));
        assert_says(
            consumer.next_records().await.unwrap_err(),
            &["partition 0", "offset 2", "checksum", "seek to 5"],
        );
        rig.append(P1, 9..10);
        assert_eq!(values(&take(&mut consumer, 1).await), ["9"]);
        assert_eq!(consumer.position(P0), Some(2));
        consumer.seek(P0, Start::Offset(5)).await.unwrap();
        assert_eq!(values(&take(&mut consumer, 2).await), numbers(5..7));
    });
}

#[test]
fn a_response_cut_at_any_byte_after_its_first_batch_is_fetched_again_at_once() {
    run(async |rig| {
        (0..3).for_each(|batch| rig.append(P0, batch * 2..batch * 2 + 2));
        let size = rig.sim.cluster(|cluster| cluster.raw_batches(P0)[0].len());
        for length in size..size * 3 {
            let cut = Fault::garble(move |answer| {
                let id = i32::from_be_bytes(answer[4..8].try_into().unwrap());
                let mut response =
                    decode_response::<FetchRequest>(&answer[4..].to_vec().into(), 18, id).unwrap();
                response.responses[0].partitions[0].records.as_mut().unwrap().truncate(length);
                *answer = encode_response::<FetchRequest>(&response, 18, id).concat();
            });
            rig.inject(Api::Fetch, [cut]);
            let mut consumer = rig.consumer().await;
            let (records, took) = rig.timed(take(&mut consumer, 6)).await;
            assert!(values(&records) == numbers(0..6) && took < secs(0.01));
            consumer.close().await.unwrap();
            rig.sim.sleep(secs(0.01)).await;
        }
    });
}

type Field = Option<Vec<u8>>;
type Sample = (Field, Field, Vec<(String, Field)>, u64);

fn to_message((key, value, pairs, time): &Sample) -> Message<'_> {
    let mut headers = Headers::new();
    for (name, value) in pairs {
        match value {
            Some(value) => headers.push(name, value),
            None => headers.push_null(name),
        }
    }
    let message =
        value.as_ref().map_or(Message::null(), Message::new).headers(headers).timestamp((time >> 1) as i64);
    key.iter().fold(message, Message::key)
}

fn check(size: usize, property: fn(Vec<Sample>, u8) -> bool) {
    QuickCheck::new().rng(Gen::from_size_and_seed(size, 20_270_102)).quickcheck(property);
}

#[test]
fn any_messages_round_trip_through_records() {
    check(20, |samples, first| {
        let records = Records::from_messages(P0, first.into(), samples.iter().map(to_message));
        let same_headers = records.iter().zip(&samples).all(|(record, (_, _, pairs, _))| {
            let last = |name: &String| {
                pairs.iter().rfind(|(other, _)| other == name).map(|(_, value)| value.as_deref())
            };
            pairs.iter().all(|(name, _)| record.header(name).map(|header| header.value()) == last(name))
        });
        same_headers
            && records
                .iter()
                .map(|record| record.offset())
                .eq((0..samples.len() as i64).map(|index| index + i64::from(first)))
            && records.iter().map(|record| record.to_message()).eq(samples.iter().map(to_message))
    });
}

#[test]
fn any_messages_round_trip_through_any_codec() {
    check(12, |samples, codec| {
        Simulation::new(codec.into()).run(async |sim| {
            sim.cluster(|cluster| cluster.create_topic(TOPIC, 1));
            let client = sim.connect(sim.config()).await.unwrap();
            let producer = client
                .producer()
                .compression(Compression::ALL[usize::from(codec) % 5])
                .batch_bytes(500)
                .build()
                .unwrap();
            producer.topic(TOPIC).enqueue_all(samples.iter().map(to_message)).await.unwrap();
            let records = take(&mut client.consumer().assign([P0]).await.unwrap(), samples.len()).await;
            records.iter().map(|record| record.to_message()).eq(samples.iter().map(to_message))
        })
    });
}

#[test]
fn debug_output_shows_no_contents() {
    let message = Message::new("hunter2").key("hunter2").header("token", "hunter2");
    let records = Records::from_messages(P0, 0, [message.clone()]);
    let shown = format!(
        "{message:?} {records:?} {:?} {:?}",
        records.iter().next(),
        records.clone().into_owned().next()
    );
    assert!(shown.contains("token") && !shown.contains("hunter2") && !shown.contains("104"), "{shown}");
}
