//! Takes `idle|unread|cut-off BROKERS TOPIC`. It prints a line when it is ready, and then one figure: the percent of
//! a core that it takes while idle, or else its peak resident memory in MiB.

use std::time::Duration;

use kafka_sansio::Message;
use tokio::time::{sleep, timeout};

const IDLE_SECONDS: u64 = 60;

#[tokio::main]
pub async fn run(args: &[String]) {
    let client = kafka_sansio::tokio::connect(&args[2]).await.unwrap();
    let topic = client.producer().build().unwrap().topic(&args[3]);
    let mut consumer = client.consumer().assign_all(&args[3]).await.unwrap();
    for partition in 0..consumer.assignment().len() as i32 {
        topic.enqueue(Message::new("x").partition(partition)).await.unwrap();
    }
    topic.producer().flush().await.unwrap();
    consumer.next_records().await.unwrap();
    println!("ready");
    if args[1] == "idle" {
        let mut read_for = async |seconds| {
            let reading = async { while consumer.next_records().await.unwrap().is_some() {} };
            timeout(Duration::from_secs(seconds), reading).await.unwrap_err();
            peers::cpu_seconds()
        };
        let (before, after) = (read_for(3).await, read_for(IDLE_SECONDS).await);
        return println!("{}", (after - before) / IDLE_SECONDS as f64 * 100.0);
    }
    sleep(Duration::from_secs(2)).await;
    if args[1] == "cut-off" {
        let sending = async { while topic.enqueue(Message::new(&[7; 100])).await.is_ok() {} };
        timeout(Duration::from_secs(3), sending).await.unwrap_err();
    }
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let peak = status.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1).unwrap();
    println!("{}", peak.parse::<f64>().unwrap() / 1024.0);
    // What is queued is of no use to anyone.
    std::process::exit(0);
}
