//! Sends a record and reads it back, on async-std.
//!
//! ```sh
//! cargo run --release --example async_std [-- HOST:PORT]
//! ```

mod round_trip;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let embedded = kafka_sansio::sim::EmbeddedBroker::start()?;
    let brokers = std::env::args().nth(1).unwrap_or_else(|| embedded.bootstrap());
    async_std::task::block_on(async {
        round_trip::run(kafka_sansio::async_std::connect(brokers).await?).await
    })
}
