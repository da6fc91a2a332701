//! librdkafka as a member of a group. The arguments are described in `xtask/src/members.rs`.

use std::time::Duration;

use kafka_sansio::run_loop::Stopper;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::{ClientConfig, Message};

fn main() {
    let (a, stopper, mut config) = (Vec::from_iter(std::env::args()), Stopper::new(), ClientConfig::new());
    stopper.stop_on_signals().unwrap();
    config.set("bootstrap.servers", &a[1]).set("group.id", &a[3]).set("auto.offset.reset", "earliest");
    match a[4].as_str() {
        "consumer" => config.set("group.protocol", "consumer"),
        assignor => config.set("partition.assignment.strategy", assignor),
    };
    println!("start");
    let consumer: BaseConsumer = config.create().unwrap();
    consumer.subscribe(&[&a[2]]).unwrap();
    while !stopper.is_stopped() {
        if let Some(Ok(record)) = consumer.poll(Duration::from_millis(20)) {
            println!("{} {}", record.partition(), record.offset());
        }
    }
}
