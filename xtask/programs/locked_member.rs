//! A member of a group that uses ZooKeeper or Consul. The arguments are described in `xtask/src/members.rs`.
//! The style is `ASSIGNER LOCKS OFFSETS ADDRESS`: `kafka`, `roster` or `hand`, then `kafka` or `service` twice.

use std::time::Duration;

use kafka_sansio::coordination::{Consul, Locks, ZooKeeper};
use kafka_sansio::run_loop::Stopper;
use kafka_sansio::{ConsumerBuilder, GroupProtocol, OffsetStore};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let (arguments, stopper) = (Vec::from_iter(std::env::args().skip(1)), Stopper::new());
    let [brokers, topic, group, style] = &arguments[..] else { anyhow::bail!("it takes four arguments") };
    let [assigner, locks, offsets, address] = Vec::from_iter(style.split(' '))[..] else {
        anyhow::bail!("bad style")
    };
    stopper.stop_on_signals()?;
    println!("start");
    let client = kafka_sansio::tokio::connect(brokers).await?;
    let builder = client
        .consumer()
        .group(group)
        .session_timeout(Duration::from_secs(6))
        .commit_interval(Duration::from_secs(1));
    let builder = match address.starts_with("http") {
        true => serve(builder, Consul::new(address), [locks, offsets]),
        false => serve(builder, ZooKeeper::new(address), [locks, offsets]),
    };
    let consumer = match assigner {
        "kafka" => builder.subscribe([topic]),
        "roster" => builder.group_protocol(GroupProtocol::Roster).subscribe([topic]),
        _ => builder.assign_all(topic),
    };
    let mut stream = consumer.await?.into_stream();
    while let Some(record) = stopper.unless_stopped(stream.next()).await.flatten().transpose()? {
        println!("{} {}", record.topic_partition().partition, record.offset());
        stream.mark(&record);
    }
    Ok(client.close().await?)
}

fn serve(
    builder: ConsumerBuilder,
    service: impl Locks + OffsetStore + Clone,
    [locks, offsets]: [&str; 2],
) -> ConsumerBuilder {
    let builder = if locks == "service" { builder.locks(service.clone()) } else { builder };
    if offsets == "service" { builder.offset_store(service) } else { builder }
}
