//! Connectors, drivers on their own thread, and drivers that die.

use std::io;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use kafka_sansio::blocking::Wait;
use kafka_sansio::runtime::{BoxFuture, Runtime, Stream, connect};
use kafka_sansio::sim::{Api, EmbeddedBroker, Fault, Simulation, Simulator};
use kafka_sansio::{Address, Client, Compression, Error, Message, NodeId};
use tokio::runtime::Builder;

use crate::rig::*;
use crate::scenarios::hosts::event_loop::EventLoop;

/// A broker that advertises a name which nothing can resolve, and the address where it really listens.
fn hidden_broker() -> (EmbeddedBroker, Address) {
    let broker = EmbeddedBroker::start().unwrap();
    let real = broker.bootstrap().parse::<SocketAddr>().unwrap();
    broker.cluster(|cluster| {
        cluster.create_topic(TOPIC, 1);
        cluster.move_broker(NodeId(1), Address::new("kafka.invalid", 9092));
    });
    (broker, Address::new("127.0.0.1", real.port()))
}

fn plain_broker() -> EmbeddedBroker {
    let broker = EmbeddedBroker::start().unwrap();
    broker.cluster(|cluster| cluster.create_topic(TOPIC, 1));
    broker
}

async fn round_trip(client: Client) {
    client.producer().build().unwrap().topic(TOPIC).send(Message::new("0")).await.unwrap();
    assert_eq!(values(&take(&mut client.consumer().assign([P0]).await.unwrap(), 1).await), ["0"]);
    client.close().await.unwrap();
}

#[test]
fn addresses_can_be_rewritten() {
    let (broker, real) = hidden_broker();
    let runtime = kafka_sansio::blocking::runtime().with_addresses(move |_| real.clone());
    round_trip(connect(runtime, broker.bootstrap()).wait().unwrap()).wait();
}

#[tokio::test]
async fn a_connector_gets_the_name_unresolved_and_its_buffered_stream_is_flushed() {
    let ((broker, real), asked) = (hidden_broker(), Arc::new(Mutex::new(Vec::new())));
    let noting = asked.clone();
    let runtime = kafka_sansio::tokio::runtime().unwrap().with_connector(move |address| {
        noting.lock().unwrap().push(address.to_string());
        let opening = tokio::net::TcpStream::connect(real.to_string());
        async { Ok(kafka_sansio::tokio::stream(tokio::io::BufStream::new(opening.await?))) }
    });
    round_trip(connect(runtime, broker.bootstrap()).await.unwrap()).await;
    assert_eq!(*asked.lock().unwrap(), ["kafka.invalid:9092"; 3]);

    let closed = kafka_sansio::tokio::runtime()
        .unwrap()
        .with_connector(|_| async { Err(io::Error::other("no tunnel")) });
    assert_says(connect(closed, broker.bootstrap()).await.unwrap_err(), &["kafka.invalid", "no tunnel"]);
}

#[test]
fn a_driver_on_its_own_thread_outlives_the_callers_runtime() {
    let broker = plain_broker();
    let connecting = connect(kafka_sansio::tokio::own_thread(), broker.bootstrap());
    let client = Builder::new_current_thread().build().unwrap().block_on(connecting).unwrap();
    round_trip(client).wait();
}

#[test]
fn a_runtime_that_shuts_down_gives_every_waiter_an_error() {
    let (broker, runtime) = (plain_broker(), Builder::new_multi_thread().enable_all().build().unwrap());
    let client = runtime.block_on(kafka_sansio::tokio::connect(broker.bootstrap())).unwrap();
    let (topic, mut consumer) =
        (client.producer().build().unwrap().topic(TOPIC), client.consumer().assign([P0]).wait().unwrap());
    broker.cluster(|cluster| {
        [Api::InitProducerId, Api::CreateTopics].map(|api| cluster.inject(api, Fault::Hang))
    });
    let ticket = topic.enqueue_with_ticket(Message::null()).wait().unwrap();
    let (created, flushed) =
        (client.create_topic(kafka_sansio::NewTopic::new("new")), topic.producer().flush());
    let reading = std::thread::spawn(move || consumer.next_records().wait().unwrap_err());
    drop(runtime);
    let errors = [
        ticket.wait().unwrap_err().error().clone(),
        created.wait().unwrap_err(),
        flushed.wait().unwrap_err().error().clone(),
        reading.join().unwrap(),
    ];
    assert_eq!(errors, [const { Error::Closed }; 4]);
}

#[test]
fn a_driver_that_panics_gives_every_waiter_an_error() {
    let (broker, doomed) = (plain_broker(), Arc::new(AtomicBool::new(false)));
    let dooming = doomed.clone();
    let runtime = kafka_sansio::blocking::runtime().with_addresses(move |address| {
        assert!(!doomed.load(Relaxed), "the driver dies here, on purpose");
        address
    });
    let client = connect(runtime, broker.bootstrap()).wait().unwrap();
    dooming.store(true, Relaxed);
    let topic = client.producer().build().unwrap().topic(TOPIC);
    assert_eq!(topic.send(Message::null()).wait().unwrap_err().error(), &Error::Closed);
    assert_eq!(client.list_topics().wait().unwrap_err(), Error::Closed);
}

#[test]
fn connecting_outside_tokio_says_so() {
    assert_says(kafka_sansio::tokio::connect("127.0.0.1:1").wait().unwrap_err(), &["runtime", "Tokio"]);
}

/// An executor of the user's own, which has nowhere to run jobs.
#[derive(Clone)]
struct DropsJobs(Simulator);

impl Runtime for DropsJobs {
    fn spawn(&self, task: BoxFuture<()>) {
        self.0.spawn(task);
    }

    fn spawn_blocking(&self, _: Box<dyn FnOnce() + Send>) {}

    fn sleep(&self, duration: Duration) -> BoxFuture<()> {
        Runtime::sleep(&self.0, duration)
    }

    fn connect(&self, _: SocketAddr, broker: Address) -> BoxFuture<io::Result<Box<dyn Stream>>> {
        self.0.dial(broker)
    }

    fn now(&self) -> std::time::Instant {
        Runtime::now(&self.0)
    }

    fn resolve(&self, address: Address) -> BoxFuture<io::Result<Vec<SocketAddr>>> {
        self.0.resolve(address)
    }
}

#[test]
fn the_engine_does_the_jobs_that_a_host_drops() {
    Simulation::new(1).run(async |sim| {
        sim.cluster(|cluster| cluster.create_topic(TOPIC, 1));
        let client = connect(DropsJobs(sim.clone()), sim.config()).await.unwrap();
        let topic = client.producer().compression(Compression::Zstd).build().unwrap().topic(TOPIC);
        for offset in 0..5 {
            assert_eq!(topic.send(Message::new(vec![0; 2_000_000])).await.unwrap().offset, Some(offset));
        }
    });
}

#[test]
fn trying_a_full_buffer_again_and_again_does_not_keep_waking_the_loop() {
    let broker = plain_broker();
    broker.cluster(|cluster| cluster.inject(Api::Produce, Fault::Hang));
    let (mut host, client) = EventLoop::new(broker.bootstrap().into(), |job| job.run()).unwrap();
    let topic = client.producer().buffer_bytes(1).build().unwrap().topic(TOPIC);
    let (start, mut turns) = (std::time::Instant::now(), 0);
    while start.elapsed() < secs(0.5) {
        while topic.try_enqueue(&Message::new(&[0; 999])).is_ok() {}
        host.turn(secs(0.1)).unwrap();
        turns += 1;
    }
    assert!(turns < 100, "{turns}");
}

/// The test runs itself again, to read the standard error of a process that ends without closing.
#[test]
fn a_process_that_ends_with_records_unsent_is_told_so() {
    if std::env::var_os("KSIO_TEST_ABANDON").is_some() {
        let broker = plain_broker();
        broker.cluster(|cluster| cluster.inject(Api::Produce, Fault::Hang));
        let client = kafka_sansio::blocking::connect(broker.bootstrap()).unwrap();
        return client.producer().build().unwrap().topic(TOPIC).enqueue(Message::null()).wait().unwrap();
    }
    let mut other = std::process::Command::new(std::env::current_exe().unwrap());
    let output =
        other.arg("a_process_that_ends_with_records_unsent").env("KSIO_TEST_ABANDON", "1").output().unwrap();
    assert_says(String::from_utf8_lossy(&output.stderr), &["dropped without close", "1 batch(es)"]);
}
