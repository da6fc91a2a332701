//! `ksio consume --share`.

use std::io::Write;
use std::num::NonZeroUsize;

use anyhow::Result;
use kafka_sansio::run_loop::Stopper;
use kafka_sansio::{Client, ShareRecord};

use crate::consume::Options;
use crate::warn;

/// A record is accepted once it has been written out.
pub async fn print(
    client: &Client,
    group: &str,
    options: &Options,
    stopper: &Stopper,
    out: &mut impl Write,
) -> Result<()> {
    let mut consumer = client.share_consumer(group).subscribe([&options.topic]).await?;
    let mut left = options.count.unwrap_or(usize::MAX);
    while let Some(limit) = NonZeroUsize::new(left.min(500)) {
        // A record that is locked and not printed would have used up a delivery.
        if options.count.is_some() {
            consumer.set_max_records(limit);
        }
        let Some(batch) = stopper.unless_stopped(consumer.next()).await.unwrap_or(Ok(None))? else { break };
        let written = (batch.iter().take(left))
            .try_for_each(|record| {
                options.write(out, record.topic_partition(), &record, Some(record.delivery_count()))
            })
            .and_then(|()| out.flush());
        if written.is_err() {
            warn(format_args!(
                "{} record(s) are released, which uses up one delivery of each; -c takes only as many as you need",
                batch.len()
            ));
        }
        written?;
        batch.iter().take(left).for_each(ShareRecord::accept);
        left = left.saturating_sub(batch.len());
    }
    Ok(consumer.close().await?)
}
