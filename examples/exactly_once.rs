//! Copies one topic to another in upper case, each record exactly once whatever is killed on the way.
//!
//! `cargo run --example exactly_once` feeds itself on the embedded broker, or on a real one given
//! `-- HOST:PORT`. With `-- HOST:PORT INPUT OUTPUT INSTANCE [consumer]` it serves until SIGTERM.

use std::time::Duration;

use kafka_sansio::run_loop::{RunLoop, Verdict};
use kafka_sansio::sim::EmbeddedBroker;
use kafka_sansio::{Error, GroupProtocol, Message, NewTopic, Records};

/// Each instance has a name of its own, and keeps it when it restarts.
async fn serve(
    run: RunLoop,
    [input, output, instance]: [&str; 3],
    protocol: GroupProtocol,
) -> Result<u64, Error> {
    let builder = run.client().producer().transactional_id(format!("{output}-{instance}"));
    let producer = builder.build_transactional().await?;
    let consumer = run.client().consumer().group(output).group_protocol(protocol).subscribe([input]).await?;
    let topic = producer.topic(output);
    let handler = async |batch: &[Records]| {
        for record in batch.iter().flatten() {
            let loud = record.value().unwrap_or_default().to_ascii_uppercase();
            topic.enqueue(record.to_message().value(loud)).await?;
        }
        Ok(Verdict::Done)
    };
    Ok(run.exactly_once(consumer, producer, 1000, Duration::from_millis(100), handler).await?.handled)
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (arguments, embedded) = (Vec::from_iter(std::env::args().skip(1)), EmbeddedBroker::start()?);
    let run =
        kafka_sansio::tokio::run_loop(arguments.first().cloned().unwrap_or(embedded.bootstrap())).await?;
    if let [_, input, output, instance, rest @ ..] = &arguments[..] {
        let protocol = if rest == ["consumer"] { GroupProtocol::Consumer } else { GroupProtocol::Classic };
        serve(run.stop_on_signals()?, [input, output, instance], protocol).await?;
        return Ok(());
    }
    let suffix = std::process::id();
    let (input, output, stopper) = (format!("quiet-{suffix}"), format!("loud-{suffix}"), run.stopper());
    for name in [&input, &output] {
        run.client().create_topic(NewTopic::new(name).partitions(1)).await?;
    }
    run.client().partition((&input, 0))?.append(["tea", "cake"].map(Message::new)).await?;
    let copied =
        serve(run.on_end(move |_, _| stopper.stop()), [&input, &output, "1"], GroupProtocol::Classic).await?;
    println!("copied {copied} records to {output}");
    Ok(())
}
