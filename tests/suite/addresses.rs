//! Names that resolve slowly, to several addresses, or to new ones.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use kafka_sansio::runtime::{BoxFuture, Runtime, Stream, connect};
use kafka_sansio::sim::{Api, Fault, Simulation, Simulator};
use kafka_sansio::{Address, Message};

use crate::rig::*;

/// Every name has the addresses in the list, and never resolves while that is empty. Only one of them answers.
#[derive(Clone)]
struct Names {
    sim: Simulator,
    listed_and_live: Arc<Mutex<(Vec<u8>, u8)>>,
}

fn host(number: u8) -> SocketAddr {
    ([127, 0, 0, number], 9092).into()
}

impl Runtime for Names {
    fn spawn(&self, task: BoxFuture<()>) {
        self.sim.spawn(task);
    }

    fn spawn_blocking(&self, work: Box<dyn FnOnce() + Send>) {
        self.sim.spawn_blocking(work);
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<()> {
        Runtime::sleep(&self.sim, duration)
    }

    fn now(&self) -> std::time::Instant {
        Runtime::now(&self.sim)
    }

    fn connect(&self, address: SocketAddr, broker: Address) -> BoxFuture<io::Result<Box<dyn Stream>>> {
        let is_live = address == host(self.listed_and_live.lock().unwrap().1);
        if is_live { self.sim.dial(broker) } else { Box::pin(std::future::pending()) }
    }

    fn resolve(&self, _: Address) -> BoxFuture<io::Result<Vec<SocketAddr>>> {
        let listed = Vec::from_iter(self.listed_and_live.lock().unwrap().0.iter().copied().map(host));
        Box::pin(async { if listed.is_empty() { std::future::pending().await } else { Ok(listed) } })
    }
}

fn with_names(listed: &[u8], live: u8, test: impl AsyncFn(Names)) {
    Simulation::new(0).brokers(1).run(async |sim| {
        sim.cluster(|cluster| cluster.create_topic(TOPIC, 1));
        test(Names { sim, listed_and_live: Arc::new(Mutex::new((listed.into(), live))) }).await;
    });
}

#[test]
fn a_look_up_that_never_ends_runs_into_the_connect_timeout() {
    with_names(&[], 1, async |names| {
        let error = connect(names.clone(), names.sim.config()).await.unwrap_err();
        assert_says(error, &["timed out", "while resolving the name"]);
        assert!(names.sim.now() < secs(11.0));
    });
}

#[test]
fn a_silent_address_leaves_time_for_the_next() {
    with_names(&[1, 2], 2, async |names| {
        connect(names.clone(), names.sim.config()).await.unwrap();
        assert!(names.sim.now() < secs(6.0));
    });
}

#[test]
fn a_name_is_looked_up_again_for_each_connection() {
    with_names(&[1], 1, async |names| {
        let client = connect(names.clone(), names.sim.config()).await.unwrap();
        let topic = client.producer().build().unwrap().topic(TOPIC);
        topic.send(Message::new("0")).await.unwrap();
        *names.listed_and_live.lock().unwrap() = (vec![2], 2);
        names.sim.cluster(|cluster| cluster.inject(Api::Produce, Fault::LoseRequest));
        assert_eq!(topic.send(Message::new("1")).await.unwrap().offset, Some(1));
    });
}

#[tokio::test]
async fn a_tls_handshake_that_stalls_runs_into_the_connect_timeout() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let config = kafka_sansio::Config::new(silent.local_addr().unwrap().to_string());
    let config = config.tls(kafka_sansio::Tls::dangerous_unverified()).connect_timeout(secs(1.0));
    assert_says(kafka_sansio::tokio::connect(config).await.unwrap_err(), &["timed out", "TLS handshake"]);
}
