//! Message formats 0 and 1, as a log that was written over the years holds them.

use std::io::Write;

use crc_fast::{CrcAlgorithm, checksum};
use kafka_sansio::sim::Cluster;
use kafka_sansio::{Message, Records, TimestampType};

use crate::rig::{P0, TOPIC, assert_says};

fn entry(offset: i64, format: u8, attributes: u8, timestamp: i64, value: &[u8]) -> Vec<u8> {
    let time = &timestamp.to_be_bytes()[..format as usize * 8];
    let body = [&[format, attributes], time, &[0xff; 4], &(value.len() as u32).to_be_bytes(), value].concat();
    let crc = checksum(CrcAlgorithm::Crc32IsoHdlc, &body) as u32;
    [&offset.to_be_bytes()[..], &(body.len() as u32 + 4).to_be_bytes(), &crc.to_be_bytes(), &body].concat()
}

fn gzip(entries: &[Vec<u8>]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(&entries.concat()).unwrap();
    encoder.finish().unwrap()
}

fn read(log: &[Vec<u8>]) -> Result<Vec<(i64, i64, TimestampType, u8)>, String> {
    let chunks = Records::decode(log.concat().into(), 1 << 20)
        .collect::<Result<Vec<_>, _>>()
        .map_err(|error| error.to_string())?;
    Ok(chunks
        .iter()
        .flatten()
        .map(|it| (it.offset(), it.timestamp(), it.timestamp_type(), it.value().unwrap()[0]))
        .collect())
}

#[test]
fn every_format_is_read_from_one_log_with_its_gaps_and_timestamps() {
    use TimestampType::{CreateTime, LogAppendTime};
    let mut cluster = Cluster::new(1);
    cluster.create_topic(TOPIC, 1);
    cluster.append(P0, vec![Message::new("-"); 30]);
    cluster.append(P0, [Message::new("h").timestamp(99)]);
    let log = [
        entry(0, 0, 0, 0, b"a"),
        entry(4, 0, 1, 0, &gzip(&[entry(2, 0, 0, 0, b"b"), entry(4, 0, 0, 0, b"c")])),
        entry(5, 1, 0, 50, b"d"),
        entry(13, 1, 1, 70, &gzip(&[entry(1, 1, 0, 70, b"e"), entry(4, 1, 0, 60, b"f")])),
        entry(20, 1, 9, 80, &gzip(&[entry(0, 1, 0, 1, b"g")])),
        cluster.raw_batches(P0).remove(1),
    ];
    let expected = [
        (0, -1, b'a'),
        (2, -1, b'b'),
        (4, -1, b'c'),
        (5, 50, b'd'),
        (10, 70, b'e'),
        (13, 60, b'f'),
        (20, 80, b'g'),
        (30, 99, b'h'),
    ];
    let typed =
        |(offset, time, value)| (offset, time, if offset == 20 { LogAppendTime } else { CreateTime }, value);
    assert_eq!(read(&log).unwrap(), expected.map(typed));
}

#[test]
fn each_kind_of_damage_is_named() {
    let plain = |offset| entry(offset, 1, 0, 0, b"a");
    let mut flipped = plain(0);
    *flipped.last_mut().unwrap() ^= 1;
    let cases = [
        (flipped.clone(), "checksum"),
        (entry(0, 1, 1, 0, &gzip(&[flipped])), "checksum"),
        (entry(5, 1, 1, 0, &gzip(&[plain(0), plain(2), plain(1)])), "out of order"),
        (entry(0, 1, 1, 0, &gzip(&[plain(0), plain(1)])), "out of order"),
        (entry(0, 1, 1, 0, &gzip(&[entry(0, 1, 1, 0, &gzip(&[plain(0)]))])), "holds one that is compressed"),
        (entry(0, 1, 1, 0, &gzip(&[plain(0)[..20].to_vec()])), "do not fit"),
        (entry(0, 1, 1, 0, &gzip(&[entry(0, 1, 0, 0, &[0; 2 << 20])])), "inflates past"),
    ];
    for (bytes, words) in cases {
        assert_says(read(&[bytes]).unwrap_err(), &[words]);
    }
}
