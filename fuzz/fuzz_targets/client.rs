//! The whole client, against a cluster whose answers have any bytes changed. Nothing may panic or spin, and closing
//! must end.

#![no_main]

use std::time::Duration;

use kafka_sansio::sim::{Api, Fault, Release, Simulation, Simulator};
use kafka_sansio::{Client, ConfigResource, Error, GroupProtocol, Message, Start};

/// Which kind of request, how many of them pass first, and the changes as places and bytes.
type Lie = (u8, u8, Vec<(u16, u8)>);

libfuzzer_sys::fuzz_target!(|input: (u8, u8, Vec<Lie>)| {
    let (job, release, lies) = input;
    Simulation::new(0).brokers(2).run(async |sim| {
        sim.cluster(|cluster| {
            cluster.set_release(Release::ALL[usize::from(release).min(Release::ALL.len() - 1)]);
            cluster.create_topic("t", 2);
            cluster.append(("t", 0), [Message::new("a"), Message::new("b")]);
            for (api, passing, changes) in lies.into_iter().take(8) {
                let api = Api::ALL[usize::from(api) % Api::ALL.len()];
                (0..passing % 4).for_each(|_| cluster.inject(api, Fault::None));
                // The length and the correlation id stay, or the answer would not be read at all.
                let lie = move |frame: &mut Vec<u8>| {
                    let body = &mut frame[8..];
                    changes.iter().for_each(|(at, byte)| body[usize::from(*at) % body.len()] = *byte);
                };
                cluster.inject(api, Fault::garble(lie));
            }
        });
        if let Ok(client) = sim.connect(sim.config()).await {
            sim.timeout(Duration::from_secs(20), work(job, &client, &sim)).await;
            sim.timeout(Duration::from_secs(100), client.close()).await.expect("closing hangs").ok();
        }
    });
});

async fn work(job: u8, client: &Client, sim: &Simulator) -> Result<(), Error> {
    match job % 6 {
        0 => {
            let topic = client.producer().batch_records(2).build()?.topic("t");
            topic.enqueue_all(["c", "d", "e"].map(Message::new)).await?;
            topic.send(Message::new("f").key("k")).await?;
        }
        1 => {
            let producer = client.producer().transactional_id("x").build_transactional().await?;
            let mut consumer = client.consumer().group("g").assign_all("t").await?;
            while let Some(records) = consumer.next_records().await?.filter(|it| it.partition() == 0) {
                let mut transaction = producer.begin().await?;
                producer.topic("t").enqueue(Message::new("c").partition(1)).await?;
                transaction.add_offsets(consumer.offsets([&records])?).await?;
                transaction.commit().await?;
            }
        }
        job @ (2 | 3) => {
            let protocol = if job == 2 { GroupProtocol::Classic } else { GroupProtocol::Consumer };
            let mut consumer = client.consumer().group("g").group_protocol(protocol).subscribe(["t"]).await?;
            consumer.next_records().await?.iter().for_each(|records| _ = consumer.mark(records));
            consumer.commit().await?;
            consumer.progress().lag().await?;
            sim.sleep(Duration::from_secs(2)).await;
            client.admin().group_lag("g").await?.all()?;
        }
        4 => {
            let earliest = [("share.auto.offset.reset", "earliest")];
            client.admin().set_configs(ConfigResource::Group("g".into()), earliest).await?;
            let mut consumer = client.share_consumer("g").max_records(1).subscribe(["t"]).await?;
            for _ in 0..2 {
                let Some(batch) = consumer.next().await? else { break };
                batch.renew().await?;
                batch.accept_all();
            }
        }
        _ => {
            let admin = client.admin();
            admin.grow_topics([("t", 3)]).await?.all()?;
            admin.reset_group_offsets("g", [(("t", 0), Start::Time(0))]).await?.all()?;
            admin.list_groups().await?;
            admin.delete_records([(("t", 0), 1)]).await?.all()?;
            admin.delete_group_offsets("g", [("t", 0)]).await?.all()?;
            admin.delete_topics(["t"]).await?.all()?;
        }
    }
    Ok(())
}
