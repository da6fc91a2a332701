//! Takes `create|create-leaky|delete BROKERS PARTITIONS REPLICAS TOPIC…`. A leaky topic keeps little of what it gets.

use kafka_sansio::{NewTopic, Start};

const LEAKY: [(&str, &str); 3] =
    [("retention.bytes", "1"), ("retention.ms", "20000"), ("segment.bytes", "16777216")];

#[tokio::main(flavor = "current_thread")]
pub async fn run(args: &[String]) {
    let (partitions, replicas, names) = (args[3].parse().unwrap(), args[4].parse().unwrap(), &args[5..]);
    let client = kafka_sansio::tokio::connect(&args[2]).await.unwrap();
    let admin = client.admin();
    if args[1] == "delete" {
        return drop(admin.delete_topics(names).await.unwrap().all().unwrap());
    }
    while client.describe_cluster().await.unwrap().brokers.len() < replicas as usize {
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
    let topics = names.iter().map(|name| {
        let settings = LEAKY.into_iter().filter(|_| args[1] == "create-leaky");
        let topic = NewTopic::new(name).partitions(partitions).replicas(replicas);
        settings.fold(topic, |topic, (key, value)| topic.config(key, value))
    });
    admin.create_topics(topics).await.unwrap().all().unwrap();
    // This is answered once the brokers have made the logs.
    let ends = names.iter().flat_map(|name| (0..partitions).map(move |index| ((name, index), Start::End)));
    admin.find_offsets(ends).await.unwrap().all().unwrap();
}
