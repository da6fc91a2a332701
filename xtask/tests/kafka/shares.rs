//! Share groups, alone and with the Java client.

use std::collections::BTreeSet;
use std::process::Command;
use std::time::{Duration, Instant};

use kafka_sansio::sim::EmbeddedBroker;
use xtask::members::{self, Crowd};

use crate::others::program;
use crate::scenarios::hosts::Host;
use crate::scenarios::shares;
use crate::{brokers, run};

#[test]
fn records_are_accepted_released_rejected_and_renewed() {
    run(shares::all);
}

#[test]
fn a_share_group_with_a_java_member_delivers_each_record_once() {
    let embedded = EmbeddedBroker::start().unwrap();
    for brokers in [brokers(), embedded.bootstrap()] {
        let mut crowd = Crowd::start(&program("member"), &brokers).unwrap();
        Host::TokioCurrentThread
            .run(brokers, async |bed| shares::configure(bed, &bed.client().await, &crowd.name, &[]).await);
        let ours = crowd.join(Command::new(program("member")), "share").unwrap();
        let (java, start) = (crowd.join(members::java().unwrap(), "share").unwrap(), Instant::now());
        let is_shared = |crowd: &Crowd| {
            let recent = crowd.readings().into_iter().rev().take(600).map(|reading| reading.reader);
            BTreeSet::from_iter(recent) == [ours, java].into()
        };
        while !is_shared(&crowd) {
            assert!(start.elapsed() < Duration::from_secs(60), "one member gets nothing");
            std::thread::sleep(Duration::from_millis(200));
        }
        std::thread::sleep(Duration::from_secs(2));
        assert!(crowd.end(ours, "TERM").unwrap());
        crowd.finish().unwrap();
        assert_eq!(crowd.repeats(), 0);
    }
}
