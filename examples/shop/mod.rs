//! Where the order service runs.
//!
//! ```sh
//! cargo run --example order_service                         # a few orders, on the embedded broker
//! cargo run --example order_service -- localhost:9092       # the same on a real one
//! cargo run --example order_service -- localhost:9092 shop  # serves the topic `shop-orders` until SIGTERM
//! ```

use std::error::Error;

use kafka_sansio::sim::EmbeddedBroker;
use kafka_sansio::{Client, Message, NewTopic};

const ORDERS: [&str; 5] = ["250", "1200", "free", "90", "4300"];

pub struct Shop {
    pub brokers: String,
    pub group: String,
    pub orders: String,
    pub invoices: String,
    pub rejects: String,
    /// For a demonstration, which makes its own topics and orders.
    demonstrator: Option<Client>,
    _embedded: EmbeddedBroker,
}

impl Shop {
    pub async fn open() -> Result<Self, Box<dyn Error>> {
        let (embedded, name) = (EmbeddedBroker::start()?, std::env::args().nth(2));
        let brokers = std::env::args().nth(1).unwrap_or_else(|| embedded.bootstrap());
        let group = name.clone().unwrap_or(format!("shop-{}", std::time::UNIX_EPOCH.elapsed()?.as_micros()));
        let [orders, invoices, rejects] =
            ["orders", "invoices", "rejects"].map(|kind| format!("{group}-{kind}"));
        let mut demonstrator = None;
        if name.is_none() {
            let client = demonstrator.insert(kafka_sansio::tokio::connect(&brokers).await?);
            for topic in [&orders, &invoices, &rejects] {
                client.create_topic(NewTopic::new(topic).partitions(1)).await?;
            }
            client
                .partition((&orders, 0))?
                .append(ORDERS.map(|cents| Message::new(cents).key("ada")))
                .await?;
        }
        Ok(Self { brokers, group, orders, invoices, rejects, demonstrator, _embedded: embedded })
    }

    /// A demonstration ends when its last order has an invoice.
    pub fn closing(&self) -> impl Future<Output = ()> + Send + use<> {
        let (demonstrator, invoices) = (self.demonstrator.clone(), self.invoices.clone());
        async move {
            let Some(client) = demonstrator else { return std::future::pending().await };
            while client
                .watermarks((&invoices, 0))
                .await
                .is_ok_and(|ends| ends.high < ORDERS.len() as i64 - 1)
            {
                tokio::time::sleep(std::time::Duration::from_millis(50)).await;
            }
            _ = client.close().await;
        }
    }
}
