//! `ksio produce`.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::builder::NonEmptyStringValueParser;
use kafka_sansio::{
    Client, ClientEvent, ClientEvents, Compression, Message, ProducerBuilder, Remedy, Topic, Transaction,
};

use crate::{Connection, json, stop_on_signals, warn};

/// Room for the largest record that the producer takes, in base64.
const LONGEST_LINE: u64 = 128 << 20;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    connection: Connection,
    /// The topic. With --json it overrides each line's, and may be left out
    #[arg(short, long, required_unless_present = "json")]
    topic: Option<String>,
    /// The partition [default: by the key's hash, or any]
    #[arg(short, long)]
    partition: Option<i32>,
    /// Split each line into key and value at the first DELIMITER (\t for a tab). A line without it has no key
    #[arg(short = 'K', long, value_name = "DELIMITER", conflicts_with = "json", value_parser = NonEmptyStringValueParser::new())]
    key_delimiter: Option<String>,
    /// Add a header to each record. With no `=`, its value is null
    #[arg(short = 'H', long = "header", value_name = "KEY=VALUE")]
    headers: Vec<String>,
    /// none, gzip, snappy, lz4 or zstd [default: none]
    #[arg(short = 'z', long)]
    compression: Option<Compression>,
    /// Read an object from each line, as `consume --json` writes it
    #[arg(long)]
    json: bool,
}

pub async fn run(mut options: Options) -> Result<()> {
    options.key_delimiter = options.key_delimiter.map(|delimiter| delimiter.replace("\\t", "\t"));
    let properties = options.connection.properties()?;
    let client = options.connection.connect(&properties).await?;
    let builder = options.compression.into_iter().fold(client.producer(), ProducerBuilder::compression);
    let (settings, began) = (properties.effective()?, Instant::now());
    let timeout = Duration::from_millis(settings["transaction.timeout.ms"].parse()?);
    let (open, transaction): (Box<Open>, _) = if settings["transactional.id"].is_empty() {
        let producer = builder.build()?;
        (Box::new(move |name| producer.topic(name)), None)
    } else {
        let producer = builder.build_transactional().await?;
        let transaction = producer.begin().await?;
        (Box::new(move |name| producer.topic(name)), Some(transaction))
    };
    let is_signalled = close_on_signals(client.clone(), transaction.is_some())?;
    let topic = options.topic.as_deref().map(&open);
    if let Some(topic) = &topic {
        topic.ready().await?;
    }
    let read = Sender { options, open, topic, others: BTreeMap::new(), empty_lines: 0 }
        .send_input(client.events())
        .await;
    // Ctrl-C also ends whatever writes our input, and that end must not pass for the whole of it.
    if is_signalled.load(SeqCst) || IS_DECIDED.swap(true, SeqCst) {
        return std::future::pending().await;
    }
    let read = match transaction {
        Some(transaction) if began.elapsed() > timeout => conclude(transaction, read)
            .await
            .context("the input has taken longer than transaction.timeout.ms"),
        Some(transaction) => conclude(transaction, read).await,
        None => read,
    };
    // What came before a bad line is still sent, and its failures are not hidden behind that line's.
    match (read, client.close().await) {
        (Err(error), Err(undelivered)) => Err(error.context(undelivered)),
        (read, closed) => read.and(Ok(closed?)),
    }
}

async fn conclude(mut transaction: Transaction, read: Result<()>) -> Result<()> {
    match (read, transaction.failure()) {
        (Ok(()), _) => commit(&mut transaction).await,
        (Err(error), None) => Err(error.context("nothing was written")),
        (Err(error), Some(cause)) => Err(error.context(format!("nothing was written: {cause}"))),
    }
}

async fn commit(transaction: &mut Transaction) -> Result<()> {
    let mut tries_left = COMMIT_TRIES;
    loop {
        tries_left -= 1;
        match transaction.commit().await {
            Err(error) if error.remedy() == Remedy::Retry => {
                ensure!(
                    tries_left > 0,
                    "the input may have been written, so look before you repeat it: {}",
                    error.error()
                )
            }
            result => return Ok(result?),
        }
    }
}

/// The main thread may be blocked on its input. Closing sends what is queued, or aborts the transaction.
/// The flag is set by the signal's handler itself.
fn close_on_signals(client: Client, is_transactional: bool) -> Result<Arc<AtomicBool>> {
    let (stopper, is_signalled) = (stop_on_signals()?, Arc::<AtomicBool>::default());
    #[cfg(unix)]
    for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGTERM] {
        signal_hook::flag::register(signal, is_signalled.clone())?;
    }
    tokio::spawn(async move {
        stopper.stopped().await;
        if !IS_DECIDED.swap(true, SeqCst) {
            match client.close().await {
                _ if is_transactional => warn("stopped by a signal: nothing was written"),
                Ok(()) => warn(
                    "stopped by a signal, before the end of the input; every record that was begun is stored",
                ),
                Err(undelivered) => warn(format_args!("stopped by a signal: {undelivered}")),
            }
            std::process::exit(1);
        }
    });
    Ok(is_signalled)
}

/// Whether the end of the input or a signal has come. The first of them has its way.
static IS_DECIDED: AtomicBool = AtomicBool::new(false);

/// Each lasts up to the call timeout.
const COMMIT_TRIES: u32 = 4;

type Open = dyn Fn(&str) -> Topic;

struct Sender {
    options: Options,
    open: Box<Open>,
    topic: Option<Topic>,
    /// The topics that lines of JSON have named.
    others: BTreeMap<String, Topic>,
    empty_lines: u64,
}

impl Sender {
    async fn send_input(mut self, mut events: ClientEvents) -> Result<()> {
        let (mut input, mut line) = (BufReader::with_capacity(256 << 10, io::stdin()), Vec::new());
        for number in 1_u64.. {
            // Input may never end, so a failure must not wait for that. The close reports it.
            let has_failed = input.buffer().is_empty() || number % 1024 == 0;
            let has_failed = has_failed
                && std::iter::from_fn(|| events.try_next())
                    .any(|event| matches!(event, ClientEvent::Undelivered(_)));
            ensure!(!has_failed, "stopped before line {number}");
            line.clear();
            if (&mut input)
                .take(LONGEST_LINE)
                .read_until(b'\n', &mut line)
                .context("cannot read standard input")?
                == 0
            {
                break;
            }
            ensure!(
                (line.len() as u64) < LONGEST_LINE,
                "line {number} is too large: the limit is {LONGEST_LINE} bytes"
            );
            let text = line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(&line);
            let text = text.strip_prefix(BYTE_ORDER_MARK).filter(|_| number == 1).unwrap_or(text);
            self.send_line(text).await.with_context(|| format!("line {number}"))?;
        }
        if self.empty_lines > 0 {
            _ = writeln!(
                io::stderr(),
                "ksio: {} blank line(s) became records with an empty value",
                self.empty_lines
            );
        }
        Ok(())
    }

    async fn send_line(&mut self, line: &[u8]) -> Result<()> {
        let (mut message, named) = match self.options.json {
            true if line.trim_ascii().is_empty() => return Ok(()),
            true => {
                let mut line: json::Line = serde_json::from_slice(line)?;
                let topic = line.topic.take();
                (line.into_message()?, topic)
            }
            false => {
                self.empty_lines += u64::from(line.is_empty());
                (split(line, self.options.key_delimiter.as_deref()), None)
            }
        };
        for header in &self.options.headers {
            match header.split_once('=') {
                Some((name, value)) => message.header_list_mut().push(name, value),
                None => message.header_list_mut().push_null(header),
            }
        }
        let topic = match &self.topic {
            Some(topic) => topic,
            None => self
                .others
                .entry(named.context("it has no `topic`, and -t was not given")?)
                .or_insert_with_key(|name| (self.open)(name)),
        };
        Ok(topic.enqueue(self.options.partition.into_iter().fold(message, Message::partition)).await?)
    }
}

fn split<'a>(line: &'a [u8], delimiter: Option<&str>) -> Message<'a> {
    let found = delimiter.and_then(|delimiter| {
        Some((line.windows(delimiter.len()).position(|part| part == delimiter.as_bytes())?, delimiter.len()))
    });
    found.map_or(Message::new(line), |(at, length)| Message::new(&line[at + length..]).key(&line[..at]))
}
