//! Measures any producer's latency the same way: from the send time that it wrote into each value, to
//! the record's arrival at this consumer.
//!
//! It takes BROKERS TOPIC RECORDS, prints a line when it is ready, reads two passes of RECORDS, and
//! prints the second pass's median and 99th percentile in microseconds.

use kafka_sansio::Start;

#[tokio::main(flavor = "current_thread")]
pub async fn run(args: &[String]) {
    let records: usize = args[3].parse().unwrap();
    let client = kafka_sansio::tokio::connect(&args[1]).await.unwrap();
    let mut consumer = client.consumer().start(Start::End).assign_all(&args[2]).await.unwrap();
    println!("ready");
    let mut latencies = Vec::new();
    while latencies.len() < 2 * records {
        let chunk = consumer.next_records().await.unwrap().unwrap();
        let now = peers::unix_micros();
        let sent = chunk
            .iter()
            .map(|record| str::from_utf8(&record.value().unwrap()[..16]).unwrap().parse::<u128>());
        latencies.extend(sent.map(|sent| now.saturating_sub(sent.unwrap())));
    }
    let second = &mut latencies[records..];
    second.sort_unstable();
    println!("{} {}", second[records / 2], second[records * 99 / 100]);
}
