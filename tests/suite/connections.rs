//! Bootstrap, versions, deadlines, throttling, and bad bytes from the network.

use kafka_sansio::sim::{Api, Fault, Release, Simulation};
use kafka_sansio::wire::api_versions::ApiVersionsRequest;
use kafka_sansio::wire::fetch::FetchRequest;
use kafka_sansio::wire::produce::ProduceRequest;
use kafka_sansio::{ClientEvent, Config, Error, Malformed, Message, NodeId, Outcome};

use crate::rig::*;

#[test]
fn a_list_whose_every_address_refuses_fails_by_name_within_two_seconds() {
    for count in [1, 30] {
        Simulation::new(1).run(async |sim| {
            let names: Vec<_> = (0..count).map(|number| format!("nowhere-{number}:9092")).collect();
            let error = sim.connect(names.join(",")).await.unwrap_err();
            assert!(sim.now() < secs(2.0));
            assert_says(&error, &names.iter().map(String::as_str).chain(["refused"]).collect::<Vec<_>>());
        });
    }
}

#[tokio::test]
async fn a_real_port_that_refuses_is_named() {
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    assert_says(kafka_sansio::tokio::connect(&address).await.unwrap_err(), &[&address, "refused"]);
}

#[test]
fn dead_and_silent_bootstrap_entries_are_passed_over() {
    for seed in 0..8 {
        Simulation::new(seed).run(async |sim| {
            sim.cluster(|cluster| [1, 2].map(|node| cluster.freeze_broker(NodeId(node))));
            sim.connect("nowhere:1,broker-1,broker-2,nowhere:2,broker-3").await.unwrap();
            assert!(sim.now() < secs(0.5));
        });
    }
}

#[test]
fn waiting_for_the_cluster_is_a_choice() {
    Simulation::new(1).brokers(1).run(async |sim| {
        sim.cluster(|cluster| cluster.stop_broker(NodeId(1)));
        let (starter, config) = (sim.clone(), sim.config().wait_for_cluster(std::time::Duration::MAX));
        sim.spawn(async move {
            starter.sleep(secs(500.0)).await;
            starter.cluster(|cluster| cluster.start_broker(NodeId(1)));
        });
        sim.connect(config).await.unwrap();
        assert!((secs(500.0)..secs(501.0)).contains(&sim.now()));
    });
}

#[test]
fn a_handshake_that_goes_quiet_has_a_deadline_that_names_the_step() {
    Simulation::new(1).brokers(1).run(async |sim| {
        sim.cluster(|cluster| cluster.inject(Api::ApiVersions, Fault::Hang));
        assert_says(
            sim.connect(sim.config()).await.unwrap_err(),
            &["broker-1:9092", "timed out after 10.0s", "versions"],
        );
    });
}

#[test]
fn each_release_is_spoken_to_in_its_own_newest_versions() {
    let expected = [(vec![3, 0], 7, 10), (vec![3], 9, 12), (vec![3], 11, 17), (vec![3], 13, 18)];
    for (release, (handshake, produce, fetch)) in Release::ALL.into_iter().zip(expected) {
        Simulation::new(1).brokers(1).run(async |sim| {
            sim.cluster(|cluster| {
                cluster.set_release(release);
                cluster.create_topic(TOPIC, 1);
                cluster.record_requests();
            });
            let client = sim.connect(sim.config().client_id("billing")).await.unwrap();
            let asked = sim.cluster(|cluster| cluster.recorded::<ApiVersionsRequest>());
            assert_eq!(asked.iter().map(|(_, header, _)| header.version).collect::<Vec<_>>(), handshake);
            client.producer().build().unwrap().topic(TOPIC).send(Message::null()).await.unwrap();
            take(&mut client.consumer().assign([P0]).await.unwrap(), 1).await;
            let header = sim.cluster(|cluster| cluster.recorded::<ProduceRequest>().remove(0).1);
            assert_eq!((header.version, header.client_id.as_deref()), (produce, Some("billing")));
            assert_eq!(sim.cluster(|cluster| cluster.recorded::<FetchRequest>()[0].1.version), fetch);
        });
    }
}

#[test]
fn a_throttled_connection_waits_and_says_so() {
    run(async |rig| {
        let topic = rig.warm_topic().await;
        rig.inject(Api::Produce, [Fault::Throttle(secs(45.0))]);
        assert!(rig.timed(topic.send(Message::null().partition(0))).await.1 < secs(0.01));
        let (stored, took) = rig.timed(topic.send(Message::null().partition(0))).await;
        assert!(stored.is_ok() && (secs(45.0)..secs(45.01)).contains(&took), "{took:?}");
        assert!(
            matches!(&rig.events()[..], [ClientEvent::Throttled { duration, .. }] if *duration == secs(45.0))
        );
    });
}

#[test]
fn idle_connections_are_retired_and_made_again_unseen() {
    run_with(
        |config| config.metadata_max_age(secs(3600.0)),
        async |rig| {
            let topic = rig.warm_topic().await;
            rig.sim.sleep(secs(181.0)).await;
            assert_eq!(rig.sim.connections(), 0);
            assert_eq!(results(enqueue(&topic, 1..2).await).await, stored_at(1..2));
            assert_eq!(rig.events(), []);
        },
    );
}

#[test]
fn an_outage_and_its_end_are_each_announced_once_and_reconnects_back_off() {
    run(async |rig| {
        let mut consumer = rig.consumer().await;
        let mut events = rig.client.events();
        rig.sim.cluster(|cluster| cluster.brokers().into_iter().for_each(|node| cluster.stop_broker(node)));
        rig.sim.sleep(secs(20.0)).await;
        rig.sim.cluster(|cluster| cluster.brokers().into_iter().for_each(|node| cluster.start_broker(node)));
        rig.append(P0, 0..1);
        assert!(rig.timed(take(&mut consumer, 1)).await.1 < secs(1.5));
        let (failures, others): (Vec<_>, Vec<_>) = std::iter::from_fn(|| events.try_next())
            .partition(|event| matches!(event, ClientEvent::ConnectionFailed(_)));
        assert_eq!(others, [ClientEvent::AllBrokersDown, ClientEvent::Reconnected]);
        assert!((20..150).contains(&failures.len()), "{}", failures.len());
    });
}

#[test]
fn a_peer_that_is_not_kafka_gives_a_typed_error_at_once() {
    let peers: [(&[u8], _); 5] = [
        (b"HTTP/1.1 400 Bad Request\r\n\r\n", "speaks HTTP"),
        (b"\x15\x03\x03\x00\x02\x02\x50", "expects TLS"),
        (b"\x7f\xff\xff\xff", "2147483647 bytes, over the limit of 134217728"),
        (b"\0\0\0\x06\0\0\0\x09\0\0", "does not answer the request"),
        (b"\0\0\0\x0b\0\0\0\x01\0\0\xff\xff\xff\xff\x07", "runs past the end"),
    ];
    for (bytes, words) in peers {
        Simulation::new(1).brokers(1).run(async |sim| {
            sim.cluster(|cluster| cluster.inject(Api::ApiVersions, Fault::garble(|answer| *answer = bytes.to_vec())));
            let error = sim.connect(sim.config()).await.unwrap_err();
            assert!(matches!(&error, Error::Unreachable { causes } if matches!(causes[0], Error::Protocol { .. })), "{error}");
            assert_says(error, &["broker-1:9092", words]);
            assert!(sim.now() < secs(0.01));
        });
    }
}

#[test]
fn a_malformed_answer_fails_its_request_and_the_client_goes_on() {
    run(async |rig| {
        let (topic, cut) = (rig.warm_topic().await, Fault::garble(|answer| answer[3] -= 9));
        rig.inject(Api::Produce, [cut.clone()]);
        let failure = topic.send(Message::new("1").partition(0)).await.unwrap_err();
        assert!(matches!(failure.error(), Error::Protocol { problem: Malformed::Truncated, .. }));
        assert_eq!(failure.outcome(), Outcome::Unknown);
        assert_eq!(results(enqueue(&topic, 2..3).await).await, stored_at(2..3));
    });
}

#[test]
fn a_response_over_the_limit_is_reported_once_to_the_consumer() {
    run_with(
        |config: Config| config.max_response_bytes(5000),
        async |rig| {
            rig.append(P0, 0..2000);
            let mut consumer = rig.consumer().await;
            let error = consumer.next_records().await.unwrap_err();
            assert!(
                matches!(error, Error::Protocol { problem: Malformed::TooLarge { limit: 5000, .. }, .. }),
                "{error}"
            );
            assert!(rig.sim.timeout(secs(10.0), consumer.next()).await.is_none());
        },
    );
}

#[test]
fn an_operation_that_runs_out_of_time_names_what_stood_in_its_way() {
    run(async |rig| {
        rig.sim.cluster(|cluster| cluster.brokers().into_iter().for_each(|node| cluster.stop_broker(node)));
        let (listed, took) = rig.timed(rig.client.list_topics()).await;
        assert_says(listed.unwrap_err(), &["timed out after 60.0s", "connection refused"]);
        assert_eq!(took, secs(60.0));
    });
}

#[test]
fn a_broker_that_lacks_a_request_ends_each_call_by_name_and_causes_no_busy_loop() {
    use Api::*;
    for api in
        [Metadata, InitProducerId, Produce, FindCoordinator, JoinGroup, OffsetFetch, ListOffsets, Fetch]
    {
        run_with(
            |config| config.idle_timeout(secs(1.0)),
            async |rig| {
                rig.sim.cluster(|cluster| cluster.cap_version(api, -1));
                rig.sim.sleep(secs(2.0)).await;
                let work = async {
                    rig.client.producer().build()?.topic(TOPIC).send(Message::new("x")).await?;
                    rig.client.consumer().group(GROUP).subscribe([TOPIC]).await?.next_records().await
                };
                let ended =
                    rig.sim.timeout(secs(200.0), work).await.unwrap_or_else(|| panic!("{api:?} hangs"));
                assert_says(ended.unwrap_err(), &[&format!("{api:?}")]);
            },
        );
    }
}

#[test]
fn what_metadata_does_not_tell_is_not_used_however_new_the_other_requests_are() {
    Simulation::new(0).run(async |sim| {
        sim.cluster(|cluster| {
            cluster.create_topic(TOPIC, 1);
            cluster.cap_version(Api::Metadata, 8);
            cluster.record_requests();
        });
        let rig = Rig { client: sim.connect(sim.config()).await.unwrap(), sim };
        rig.warm_topic().await;
        let mut consumer = rig.client.consumer().group(GROUP).assign([P0]).await.unwrap();
        let record = take(&mut consumer, 1).await.remove(0);
        consumer.progress().commit_mark(&record).await.unwrap();
        let (_, produce, _) = rig.sim.cluster(|cluster| cluster.recorded::<ProduceRequest>()).remove(0);
        let (_, fetch, body) = rig.sim.cluster(|cluster| cluster.recorded::<FetchRequest>()).remove(0);
        let epoch = body.topics[0].partitions[0].current_leader_epoch;
        assert_eq!((produce.version, fetch.version, epoch, rig.committed()[0]), (12, 12, -1, Some(1)));
    });
}

#[test]
fn the_connection_for_fetches_is_made_while_the_offsets_are_found() {
    run(async |rig| {
        rig.inject(Api::ListOffsets, [Fault::Delay(secs(0.3))]);
        let assigning = rig.client.consumer().assign([P0]);
        rig.sim.sleep(secs(0.2)).await;
        let before = rig.served(Api::ApiVersions);
        rig.append(P0, 0..1);
        take(&mut assigning.await.unwrap(), 1).await;
        assert_eq!(rig.served(Api::ApiVersions), before);
    });
}
