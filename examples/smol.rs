//! Sends a record and reads it back, on smol.
//!
//! ```sh
//! cargo run --release --example smol [-- HOST:PORT]
//! ```

mod round_trip;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let embedded = kafka_sansio::sim::EmbeddedBroker::start()?;
    let brokers = std::env::args().nth(1).unwrap_or_else(|| embedded.bootstrap());
    smol::block_on(async { round_trip::run(kafka_sansio::smol::connect(brokers).await?).await })
}
