//! The core's hot paths, with no sockets.

#![allow(clippy::disallowed_types)]

mod work;

use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use kafka_sansio::Compression;
use kafka_sansio::assignor::{Assignor, CooperativeSticky, GroupView, Range, RoundRobin, Sticky, Subscriber};
use kafka_sansio::sim::{Simulation, Simulator};
use work::{RECORDS, log, messages, read, topic, values};

/// Times the caller's side alone: partitioning and encoding. The simulated cluster takes the batches.
fn enqueue(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("enqueue");
    group.throughput(Throughput::Elements(RECORDS as u64));
    for (size, partitions) in [(100, 12), (100, 1000), (1024, 12)] {
        let values = values(size);
        let timed = async |sim: Simulator, rounds| {
            let (topic, mut total) = (topic(&sim, partitions, Compression::None).await, Duration::ZERO);
            for _ in 0..rounds {
                let start = Instant::now();
                messages(&values).for_each(|message| topic.try_enqueue(&message).unwrap());
                total += start.elapsed();
                topic.producer().flush().await.unwrap();
                sim.cluster(|cluster| {
                    (0..partitions).for_each(|partition| cluster.trim(("t", partition), i64::MAX))
                });
            }
            total
        };
        group.bench_function(format!("{size} B, {partitions} partitions"), |bencher| {
            bencher.iter_custom(|rounds| Simulation::new(1).run(async |sim| timed(sim, rounds).await));
        });
    }
}

/// Times the checksum, decompressing, checking and reading each record.
fn decode(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("decode");
    group.throughput(Throughput::Elements(RECORDS as u64));
    for codec in Compression::ALL {
        let log = log(codec);
        group.bench_function(format!("100 B, {codec}"), |bencher| {
            bencher.iter(|| read(black_box(log.clone())))
        });
    }
}

/// Times sharing 100,000 partitions among 1,000 members, of which one in ten is new.
fn assign(criterion: &mut Criterion) {
    let (mut timing, mut group) = (criterion.benchmark_group("assign"), GroupView::default());
    let racks = |index: usize| vec![format!("rack-{}", index % 3).into()];
    group.topics =
        (0..100).map(|number| (format!("t{number}").into(), (0..1000).map(racks).collect())).collect();
    for (shape, skipped) in [("alike", usize::MAX), ("unlike", 7)] {
        let member = |number: usize| {
            let (mut member, names) = (Subscriber::default(), group.topics.keys().enumerate());
            let wanted = names.filter(|(index, _)| !(index + number + 1).is_multiple_of(skipped));
            member.topics = wanted.map(|(_, name)| name.to_string()).collect();
            member.rack = Some(format!("rack-{}", number % 3));
            member
        };
        let mut members: Vec<_> = (0..1000).map(member).collect();
        group.members = members[..900].to_vec();
        members
            .iter_mut()
            .zip(CooperativeSticky.assign(&group))
            .for_each(|(member, share)| member.owned = share);
        group.members = members;
        for assignor in [&Range as &dyn Assignor, &RoundRobin, &Sticky, &CooperativeSticky] {
            timing.sample_size(10).bench_function(format!("{}, {shape}", assignor.name()), |bencher| {
                bencher.iter(|| {
                    assert_eq!(assignor.assign(&group).iter().map(Vec::len).sum::<usize>(), 100_000)
                });
            });
        }
    }
}

criterion_group!(benches, enqueue, decode, assign);
criterion_main!(benches);
