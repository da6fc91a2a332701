//! SASL, and sessions that end, under faults.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use kafka_sansio::engine::Branch;
use kafka_sansio::sasl::{Attempt, Conversation, Mechanism, Token};
use kafka_sansio::sim::{Api, Fault, Release, Simulation, Simulator};
use kafka_sansio::{ClientEvent, Message, Sasl};

use crate::rig::*;

const USER: &str = "a,b=ü";
const PASSWORD: &str = "s3cret";

fn guarded(test: impl AsyncFn(&Simulator)) {
    for seed in 0..2 {
        Simulation::new(seed).run(async |sim| {
            sim.cluster(|cluster| {
                cluster.create_topic(TOPIC, 3);
                cluster.set_user(USER, PASSWORD);
            });
            test(&sim).await;
        });
    }
}

fn bearer(value: &'static str) -> Sasl {
    Sasl::oauth_bearer(move |request| {
        request.answer(Ok::<_, &str>(Token::new(value, secs(60.0)).extension("zone", "a b")))
    })
}

fn each_mechanism(password: &'static str) -> [Sasl; 4] {
    [
        Sasl::plain(USER, password),
        Sasl::scram_sha_256(USER, password),
        Sasl::scram_sha_512(USER, password),
        bearer(password),
    ]
}

/// Sends and reads a record on each partition, every `pause`.
async fn exchange(sim: &Simulator, sasl: Sasl, rounds: usize, pause: f64) -> Rig {
    let client = sim.connect(sim.config().sasl(sasl)).await.unwrap();
    let mut consumer = client.consumer().start(kafka_sansio::Start::End).assign_all(TOPIC).await.unwrap();
    let topic = client.producer().build().unwrap().topic(TOPIC);
    for _ in 0..rounds {
        topic.enqueue_all((0..3).map(|partition| Message::new("x").partition(partition))).await.unwrap();
        take(&mut consumer, 3).await;
        sim.sleep(secs(pause)).await;
    }
    Rig { sim: sim.clone(), client }
}

#[test]
fn each_mechanism_works_on_the_oldest_and_the_newest_release() {
    guarded(async |sim| {
        for (sasl, release) in
            each_mechanism(PASSWORD).into_iter().zip([Release::V2_1, Release::default()].repeat(2))
        {
            sim.cluster(|cluster| cluster.set_release(release));
            assert_eq!(exchange(sim, sasl, 1, 0.0).await.events(), []);
        }
    });
}

#[test]
fn sessions_are_renewed_under_load_and_after_a_rest_with_no_failed_request() {
    guarded(async |sim| {
        sim.cluster(|cluster| cluster.set_session_life(secs(2.0)));
        sim.network(|network| network.latency = secs(0.01)..=secs(0.03));
        for (rounds, pause) in [(100, 0.0), (3, 5.0)] {
            assert_eq!(exchange(sim, bearer(PASSWORD), rounds, pause).await.events(), []);
        }
        assert!(sim.branches_reached()[&Branch::Reauthenticated] > 20);
        assert_eq!(sim.cluster(|cluster| cluster.lapsed_sessions()), 0);
    });
}

#[test]
fn a_step_that_is_lost_or_hangs_is_tried_again_on_a_new_connection() {
    guarded(async |sim| {
        sim.cluster(|cluster| {
            cluster.set_session_life(secs(2.0));
            for api in [Api::SaslHandshake, Api::SaslAuthenticate] {
                for fault in [Fault::Hang, Fault::LoseReply, Fault::Hang, Fault::LoseRequest] {
                    vec![Fault::None; 5]
                        .into_iter()
                        .chain([fault])
                        .for_each(|fault| cluster.inject(api, fault));
                }
            }
        });
        exchange(sim, Sasl::plain(USER, PASSWORD), 30, 0.5).await;
        assert!(sim.cluster(|cluster| cluster.clear_faults()) == 0 && sim.now() < secs(70.0));
    });
}

#[test]
fn a_session_that_is_due_for_renewal_before_its_set_up_has_ended_is_renewed_after_that() {
    guarded(async |sim| {
        sim.cluster(|cluster| cluster.set_session_life(secs(2.0)));
        let client = sim.connect(sim.config().sasl(Sasl::plain(USER, PASSWORD))).await.unwrap();
        let mut consumer =
            client.consumer().start(kafka_sansio::Start::Offset(0)).assign([P0]).await.unwrap();
        sim.cluster(|cluster| {
            (cluster.inject(Api::Metadata, Fault::Delay(secs(1.5))), cluster.append(P0, [Message::new("x")]))
        });
        take(&mut consumer, 1).await;
        assert!(sim.now() > secs(1.5));
    });
}

#[test]
fn one_token_serves_every_connection_and_outlasts_an_outage_of_its_provider() {
    guarded(async |sim| {
        sim.cluster(|cluster| cluster.set_session_life(secs(10.0)));
        let (calls, clock) = (Arc::new(AtomicUsize::new(0)), sim.clone());
        let noted = calls.clone();
        let sasl = Sasl::oauth_bearer_async(sim.clone(), move || {
            let (sim, call) = (clock.clone(), noted.fetch_add(1, Relaxed));
            async move {
                sim.sleep(secs(if call == 2 { 1000.0 } else { 0.2 })).await;
                if call == 1 { Err("the provider is down") } else { Ok(Token::new(PASSWORD, secs(100.0))) }
            }
        });
        let events = exchange(sim, sasl, 90, 1.0).await.events();
        let [ClientEvent::RenewalFailed(refused), ClientEvent::RenewalFailed(silent)] = &events[..] else {
            panic!("{events:?}")
        };
        assert_says(
            format!("{refused} {silent}"),
            &["cannot get a token: the provider is down", "no answer in 5.0s"],
        );
        assert_eq!(calls.load(Relaxed), 4);
    });
}

#[test]
fn each_failure_comes_within_seconds_names_its_cause_and_shows_no_secret() {
    struct Odd(&'static str);
    impl Mechanism for Odd {
        fn name(&self) -> &str {
            self.0
        }

        fn begin(&self, _: &Attempt) -> Result<Box<dyn Conversation>, String> {
            std::panic::resume_unwind(Box::new(()))
        }
    }
    guarded(async |sim| {
        let kept = Mutex::new(Vec::new());
        let wrong = each_mechanism("s3cret!").map(|sasl| (Some(sasl), "authentication failed"));
        let others = [
            (None, "does this port need SASL"),
            (Some(Sasl::custom(Odd("ODD"))), "does not take ODD, but only PLAIN"),
            (Some(Sasl::custom(Odd("PLAIN"))), "panicked"),
            (Some(Sasl::plain("a\0b", PASSWORD)), "NUL"),
            (Some(bearer("s3cret\x01zone=b")), "not printable"),
            (Some(Sasl::oauth_bearer(|request| request.answer(Err("no network")))), "no network"),
            (Some(Sasl::oauth_bearer(move |request| kept.lock().unwrap().push(request))), "no answer"),
        ];
        for (sasl, words) in wrong.into_iter().chain(others) {
            let (config, start) =
                (sasl.into_iter().fold(sim.config(), kafka_sansio::Config::sasl), sim.now());
            let error = sim.connect(config.clone()).await.unwrap_err();
            assert!(sim.now() - start < secs(if words == "no answer" { 12.0 } else { 2.0 }), "{error}");
            assert!(!format!("{config:?} {error} {error:?}").contains(PASSWORD));
            assert_says(error, &[words]);
        }
    });
    run(async |rig| {
        let config = rig.sim.config().sasl(Sasl::plain(USER, PASSWORD));
        assert_says(rig.sim.connect(config).await.unwrap_err(), &["does not use SASL"]);
    });
}

#[test]
fn a_password_that_is_withdrawn_fails_what_is_under_way_by_name() {
    guarded(async |sim| {
        sim.cluster(|cluster| cluster.set_session_life(secs(2.0)));
        let rig = exchange(sim, Sasl::plain(USER, PASSWORD), 1, 0.0).await;
        let (topic, mut consumer) =
            (rig.warm_topic().await, rig.client.consumer().assign([P1]).await.unwrap());
        take(&mut consumer, 1).await;
        sim.cluster(|cluster| cluster.set_user(USER, "another"));
        let (failed, took) = rig.timed(consumer.next_records()).await;
        assert_says(failed.unwrap_err(), &["authentication failed"]);
        let (refused, waited) = rig.timed(topic.send(Message::new("x").partition(0))).await;
        assert_says(refused.unwrap_err(), &["authentication failed", "was not stored"]);
        assert!(took + waited < secs(5.0), "{took:?} {waited:?}");
        sim.cluster(|cluster| cluster.set_user(USER, PASSWORD));
        sim.sleep(secs(1.0)).await;
        topic.send(Message::new("x").partition(1)).await.unwrap();
        take(&mut consumer, 1).await;
    });
}
