//! The scenarios, on each bed that needs no real Kafka.

use kafka_sansio::sim::{Cluster, EmbeddedBroker, Release, Simulation};

use crate::scenarios::Bed;
use crate::scenarios::hosts::Host;

fn simulate(seed: u64, release: Release, largest_transfer: usize, scenario: impl AsyncFn(&Bed)) {
    Simulation::new(seed).run(async |sim| {
        sim.cluster(|cluster| cluster.set_release(release));
        sim.network(|network| network.largest_transfer = largest_transfer);
        let [connecting, looping, sleeping, timing] = [(); 4].map(|()| sim.clone());
        let bed = Bed {
            bootstrap: sim.cluster(|cluster| cluster.bootstrap()),
            connect: Box::new(move |config| {
                let sim = connecting.clone();
                Box::pin(async move { sim.connect(config).await })
            }),
            run_loop: Box::new(move |config| {
                let sim = looping.clone();
                Box::pin(async move { sim.run_loop(config).await })
            }),
            sleep: Box::new(move |duration| Box::pin(sleeping.sleep(duration))),
            now: Box::new(move || timing.now()),
        };
        scenario(&bed).await;
        assert_eq!(sim.losses(), [""; 0]);
    });
}

mod simulated {
    use super::*;

    crate::scenario_tests!(|scenario| {
        for (seed, release) in (0..).zip(Release::ALL) {
            simulate(seed, release, [usize::MAX, 100][seed as usize % 2], scenario);
        }
    });

    #[test]
    fn transactions_work_under_each_protocol() {
        for release in [Release::V2_8, Release::default()] {
            simulate(0, release, usize::MAX, crate::scenarios::transactions::all);
        }
    }

    #[test]
    fn settings_change_and_offsets_are_deleted() {
        simulate(0, Release::default(), 100, crate::scenarios::admin::all);
    }

    #[test]
    fn share_groups_work() {
        simulate(0, Release::default(), 100, crate::scenarios::shares::all);
    }

    #[test]
    fn members_share_under_the_consumer_protocol() {
        simulate(0, Release::default(), 100, crate::scenarios::groups::share_under_the_consumer_protocol);
    }
}

crate::host_tests!(
    |host: Host, scenario| host.run(EmbeddedBroker::serve(Cluster::new(3), 0).unwrap().bootstrap(), scenario)
);
