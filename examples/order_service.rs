//! Turns orders into invoices: 32 at a time and in order for each customer, with dead letters, lag and SIGTERM.

mod shop;

use std::time::Duration;

use kafka_sansio::run_loop::Verdict;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let shop = shop::Shop::open().await?;
    let run = kafka_sansio::tokio::run_loop(&shop.brokers).await?.dead_letters(&shop.rejects);
    let invoices = run.client().producer().build()?.topic(&shop.invoices);
    let consumer = run.client().consumer().group(&shop.group).subscribe([&shop.orders]).await?;
    let progress = consumer.progress();
    tokio::spawn(async move {
        while let Ok(lags) = progress.lag().await {
            println!("lag: {:?}", lags.iter().map(|lag| lag.from_commit()).collect::<Vec<_>>());
            tokio::time::sleep(Duration::from_secs(10)).await;
        }
    });
    let stopped = run.stop_on_signals()?.stop_when(shop.closing()).by_key(consumer, 32, move |order| {
        let invoices = invoices.clone();
        async move {
            let Ok(cents) = str::from_utf8(order.value().unwrap_or_default()).unwrap_or("").parse::<u64>()
            else {
                return Ok(Verdict::DeadLetter("the amount is not a number".into()));
            };
            invoices.send(order.to_message().value(format!("{cents} due"))).await?;
            Ok(Verdict::Done)
        }
    });
    println!("{:?}", stopped.await?);
    Ok(())
}
