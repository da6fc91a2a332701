//! The assignors, over random groups whose members may say anything.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use kafka_sansio::TopicPartition;
use kafka_sansio::assignor::{Assignor, CooperativeSticky, GroupView, Range, RoundRobin, Sticky, Subscriber};
use quickcheck::{Gen, QuickCheck};

type Shares = Vec<Vec<TopicPartition>>;

const ALL: [&dyn Assignor; 4] = [&Range, &RoundRobin, &Sticky, &CooperativeSticky];

/// Every member subscribes to every topic. Partition n has one replica, in rack n modulo 3.
fn uniform(members: usize, sizes: &[usize]) -> GroupView {
    let mut group = GroupView::default();
    let racks = |size| (0..size).map(|index: usize| vec![(index % 3).to_string().into()]).collect();
    group.topics =
        sizes.iter().enumerate().map(|(number, size)| (format!("t{number}").into(), racks(*size))).collect();
    let mut member = Subscriber::default();
    member.topics = group.topics.keys().map(|name| name.to_string()).collect();
    group.members = vec![member; members];
    group
}

fn random(rng: &mut Rng) -> GroupView {
    let sizes: Vec<_> = (0..rng.usize(1..6)).map(|_| rng.usize(1..12)).collect();
    let (mut group, alike) = (uniform(rng.usize(1..8), &sizes), rng.bool());
    for member in &mut group.members {
        member.topics.retain(|_| alike || rng.bool());
        member.topics.extend(rng.bool().then(|| "missing".into()));
        member.owned = (0..rng.usize(..9))
            .map(|_| TopicPartition::new(format!("t{}", rng.u8(..7)), rng.i32(-1..13)))
            .collect();
        (member.generation, member.rack) = (rng.i32(-1..3), rng.bool().then(|| rng.u8(..4).to_string()));
        member.user_data = rng.bool().then(|| (0..rng.usize(..20)).map(|_| rng.u8(..3)).collect());
    }
    group
}

/// The group as it joins again after `shares`.
fn after(mut group: GroupView, shares: &Shares, assignor: &dyn Assignor) -> GroupView {
    for (member, share) in group.members.iter_mut().zip(shares) {
        (member.owned, member.generation, member.user_data) =
            (share.clone(), 5, assignor.user_data(share, 5));
    }
    group
}

fn sets(shares: &Shares) -> Vec<BTreeSet<&TopicPartition>> {
    shares.iter().map(BTreeSet::from_iter).collect()
}

fn check(property: fn(u64) -> bool) {
    QuickCheck::new().tests(500).rng(Gen::from_size_and_seed(100, 20_270_102)).quickcheck(property);
}

fn wants(member: &Subscriber, partition: &TopicPartition) -> bool {
    member.topics.iter().any(|topic| **topic == *partition.topic)
}

#[test]
fn every_wanted_partition_goes_to_exactly_one_subscriber() {
    check(|seed| {
        let group = random(&mut Rng::with_seed(seed));
        ALL.iter().map(|assignor| assignor.assign(&group)).all(|shares| {
            let mut given = shares.concat();
            given.sort();
            group
                .partitions()
                .filter(|partition| group.members.iter().any(|member| wants(member, partition)))
                .eq(given)
                && group
                    .members
                    .iter()
                    .zip(&shares)
                    .all(|(member, share)| share.iter().all(|partition| wants(member, partition)))
        })
    });
}

#[test]
fn the_sticky_ones_balance_and_then_move_nothing() {
    check(|seed| {
        ALL[2..].iter().all(|assignor| {
            let group = random(&mut Rng::with_seed(seed));
            let shares = assignor.assign(&group);
            let could_take = |(member, own): (&Subscriber, &Vec<_>)| {
                shares.iter().any(|other| {
                    other.len() > own.len() + 1 && other.iter().any(|partition| wants(member, partition))
                })
            };
            !group.members.iter().zip(&shares).any(could_take)
                && sets(&assignor.assign(&after(group.clone(), &shares, *assignor))) == sets(&shares)
        })
    });
}

#[test]
fn a_new_member_takes_only_its_share_and_the_newest_claim_wins() {
    for assignor in &ALL[2..] {
        let before = assignor.assign(&uniform(4, &[9, 11]));
        let mut group = after(uniform(5, &[9, 11]), &before, *assignor);
        let stale = &mut group.members[4];
        (stale.owned, stale.generation, stale.user_data) =
            (before[0].clone(), 4, assignor.user_data(&before[0], 4));
        let shares = assignor.assign(&group);
        assert!(shares.iter().all(|share| share.len() == 4));
        assert!(sets(&shares).iter().zip(sets(&before)).all(|(new, old)| new.is_subset(&old)));
    }
}

#[test]
fn range_and_round_robin_give_what_the_java_client_documents() {
    let names = |shares: Shares| {
        let name = |share: BTreeSet<&TopicPartition>| {
            share.iter().map(|it| format!("{}p{} ", it.topic, it.partition)).collect::<String>()
        };
        Vec::from_iter(sets(&shares).into_iter().map(name))
    };
    assert_eq!(names(Range.assign(&uniform(2, &[3, 3]))), ["t0p0 t0p1 t1p0 t1p1 ", "t0p2 t1p2 "]);
    assert_eq!(names(RoundRobin.assign(&uniform(2, &[3, 3]))), ["t0p0 t0p2 t1p1 ", "t0p1 t1p0 t1p2 "]);
}

#[test]
fn members_get_partitions_in_their_racks_and_range_keeps_topics_aligned() {
    let mut group = uniform(6, &[12, 12]);
    group
        .members
        .iter_mut()
        .enumerate()
        .for_each(|(index, member)| member.rack = Some((index / 2).to_string()));
    for assignor in [ALL[0], ALL[2], ALL[3]] {
        for (index, share) in assignor.assign(&group).iter().enumerate() {
            assert!(
                share.len() == 4 && share.iter().all(|it| it.partition as usize % 3 == index / 2),
                "{share:?}"
            );
        }
    }
    for share in Range.assign(&group) {
        let mut topics = BTreeMap::<_, Vec<_>>::new();
        share.into_iter().for_each(|it| topics.entry(it.topic).or_default().push(it.partition));
        assert_eq!(topics["t0"], topics["t1"]);
    }
}
