//! `ksio consume --share`.

use std::io::Write;

use anyhow::Result;
use kafka_sansio::run_loop::Stopper;
use kafka_sansio::{Client, ShareRecord};

use crate::consume::Options;

/// A record is accepted once it has been written out.
pub async fn print(
    client: &Client,
    group: &str,
    options: &Options,
    stopper: &Stopper,
    out: &mut impl Write,
) -> Result<()> {
    let (builder, mut left) = (client.share_consumer(group), options.count.unwrap_or(usize::MAX));
    // With a count, a record that is not printed would have used up a delivery.
    let builder = if options.count.is_some() { builder.max_records(left.clamp(1, 500)) } else { builder };
    let mut consumer = builder.subscribe([&options.topic]).await?;
    while left > 0
        && let Some(batch) = stopper.unless_stopped(consumer.next()).await.unwrap_or(Ok(None))?
    {
        batch
            .iter()
            .take(left)
            .try_for_each(|record| options.write(out, record.topic_partition(), &record))?;
        out.flush()?;
        batch.iter().take(left).for_each(ShareRecord::accept);
        left = left.saturating_sub(batch.len());
    }
    Ok(consumer.close().await?)
}
