//! A producer's settings.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::packer::Packer;
use super::producer::Shared;
use super::transaction::Command;
use super::{Partitioner, Producer, Sender, TransactionError, TransactionalProducer};
use crate::base::{ClientEvent, Error, Mailbox, Pending, Tether, check_name};
use crate::record::Compression;

/// A broker remembers a producer's last five batches, so it can recognise no more retries than that.
const DUPLICATE_WINDOW: usize = 5;

/// Lengths on the wire have 31 bits, and compression can add a little.
const LARGEST_BATCH: usize = 1 << 30;

/// Who must have a record before it counts as delivered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Acks {
    /// Nobody (`acks=0`): a record is done when the socket has taken it, and may be lost unnoticed.
    None = 0,
    /// The leader (`acks=1`): a record is lost if the leader fails before it is replicated.
    Leader = 1,
    /// Every replica that is in sync (`acks=all`).
    #[default]
    All = -1,
}

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub acks: Acks,
    pub idempotence: Option<bool>,
    pub compression: Compression,
    pub compression_level: Option<i32>,
    pub partitioner: Partitioner,
    pub linger: Option<Duration>,
    pub batch_bytes: usize,
    pub batch_records: usize,
    pub max_record_bytes: usize,
    pub request_bytes: usize,
    pub buffer_bytes: Option<usize>,
    pub max_in_flight: usize,
    pub delivery_timeout: Duration,
    pub transactional_id: Option<Arc<str>>,
    pub transaction_timeout: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            acks: Acks::All,
            idempotence: None,
            compression: Compression::None,
            compression_level: None,
            partitioner: Partitioner::Murmur2,
            linger: None,
            batch_bytes: 1_000_000,
            batch_records: usize::MAX,
            max_record_bytes: 64 << 20,
            request_bytes: 16 << 20,
            buffer_bytes: None,
            max_in_flight: DUPLICATE_WINDOW,
            delivery_timeout: Duration::from_secs(120),
            transactional_id: None,
            transaction_timeout: Duration::from_secs(60),
        }
    }
}

impl Settings {
    pub fn is_idempotent(&self) -> bool {
        self.idempotence.unwrap_or(self.acks == Acks::All)
    }

    fn check_transactional(&self) -> Result<(), Error> {
        check_name(self.transactional_id.as_deref().unwrap_or_default(), "transactional_id")?;
        Error::require(self.is_idempotent(), "idempotence", "transactions need it, and Acks::All")?;
        Error::require(
            self.transaction_timeout.as_millis() > 0,
            "transaction_timeout",
            "it must be at least 1 ms",
        )
    }

    fn check(&self) -> Result<(), Error> {
        let idempotent = self.is_idempotent();
        Error::require(!idempotent || self.acks == Acks::All, "acks", "idempotence needs Acks::All")?;
        let in_window = !idempotent || self.max_in_flight <= DUPLICATE_WINDOW;
        Error::require(
            self.max_in_flight > 0 && in_window,
            "max_in_flight",
            "it must be at least 1, and at most 5 with idempotence",
        )?;
        for (setting, bytes) in
            [("batch_bytes", self.batch_bytes), ("max_record_bytes", self.max_record_bytes)]
        {
            Error::require((1..=LARGEST_BATCH).contains(&bytes), setting, "it must be from 1 byte to 1 GiB")?;
        }
        Error::require(self.batch_records > 0, "batch_records", "it must be at least 1")?;
        Error::require(self.buffer_bytes != Some(0), "buffer_bytes", "it must be at least 1")?;
        let in_time = self.delivery_timeout > self.linger.unwrap_or_default();
        Error::require(in_time, "delivery_timeout", "it must be longer than the linger, and than zero")
    }
}

/// Sets up a [`Producer`]. The defaults lose nothing and need no tuning.
#[must_use]
pub struct ProducerBuilder {
    settings: Settings,
    tether: Arc<Tether>,
    senders: Mailbox<Sender>,
}

impl ProducerBuilder {
    pub(crate) fn new(settings: Settings, tether: Arc<Tether>, senders: Mailbox<Sender>) -> Self {
        Self { settings, tether, senders }
    }

    /// The default is [`Acks::All`]. Any other turns idempotence off, which is announced by
    /// [`ClientEvent::IdempotenceOff`]; retries can then make duplicates, but keep their order.
    pub fn acks(mut self, acks: Acks) -> Self {
        self.settings.acks = acks;
        self
    }

    /// Whether brokers drop the duplicates that retries make. It is on unless `acks` rules it out;
    /// asking for it with such `acks` is an error.
    pub fn idempotence(mut self, on: bool) -> Self {
        self.settings.idempotence = Some(on);
        self
    }

    /// The default is no compression.
    pub fn compression(mut self, compression: Compression) -> Self {
        self.settings.compression = compression;
        self
    }

    /// The level for gzip or zstd; see [`Compression`].
    pub fn compression_level(mut self, level: i32) -> Self {
        self.settings.compression_level = Some(level);
        self
    }

    /// The default is [`Partitioner::Murmur2`], which agrees with the Java client.
    pub fn partitioner(mut self, partitioner: Partitioner) -> Self {
        self.settings.partitioner = partitioner;
        self
    }

    /// Holds each batch this long, unless it fills, the buffer fills, or a flush asks for it.
    ///
    /// By default nothing is held for its own sake: a lone record leaves at once, and steady traffic
    /// leaves in one request to each broker every 4 ms.
    pub fn linger(mut self, linger: Duration) -> Self {
        self.settings.linger = Some(linger);
        self
    }

    /// The most bytes in a batch, before compression. A larger record gets a batch to itself. The
    /// default is 1,000,000, and the producer lowers it for a topic that refuses such batches.
    pub fn batch_bytes(mut self, bytes: usize) -> Self {
        self.settings.batch_bytes = bytes;
        self
    }

    /// The most records in a batch. By default only the bytes are limited.
    pub fn batch_records(mut self, records: usize) -> Self {
        self.settings.batch_records = records;
        self
    }

    /// The largest record that is accepted, counted with its batch's header and before compression.
    /// The default is 64 MiB. The topic's `max.message.bytes`, about 1 MB unless raised, applies too.
    pub fn max_record_bytes(mut self, bytes: usize) -> Self {
        self.settings.max_record_bytes = bytes;
        self
    }

    /// The most bytes of batches in one request; 16 MiB by default. A larger batch goes alone. Brokers accept
    /// 100 MiB by default, but some hosted services only about 1 MB.
    pub fn request_bytes(mut self, bytes: usize) -> Self {
        self.settings.request_bytes = bytes;
        self
    }

    /// The memory for records that are not acknowledged yet, counted before compression. Sending waits
    /// while it is used up, or while the record's partition holds half of it. One batch can pass it.
    ///
    /// The default is 12 MiB. With over 384 partitions it is 32 KiB for each, up to 28 MiB, since small
    /// batches are dear for brokers.
    pub fn buffer_bytes(mut self, bytes: usize) -> Self {
        self.settings.buffer_bytes = Some(bytes);
        self
    }

    /// The most requests that await an answer from one broker. The default is 5.
    pub fn max_in_flight(mut self, requests: usize) -> Self {
        self.settings.max_in_flight = requests;
        self
    }

    /// How long a queued record is tried before it fails. The default is 2 minutes.
    pub fn delivery_timeout(mut self, timeout: Duration) -> Self {
        self.settings.delivery_timeout = timeout;
        self
    }

    /// The name by which a transactional producer takes over from its forerunner. Give each instance of a
    /// service its own, and the same one when it restarts.
    pub fn transactional_id(mut self, id: impl AsRef<str>) -> Self {
        self.settings.transactional_id = Some(id.as_ref().into());
        self
    }

    /// How long a transaction may stay open before the cluster aborts it; a minute by default. Readers wait
    /// for up to this long for one whose producer has died. A default cluster allows 15 minutes.
    pub fn transaction_timeout(mut self, timeout: Duration) -> Self {
        self.settings.transaction_timeout = timeout;
        self
    }

    /// Checks the settings and makes the producer. Nothing goes on the network until it is used.
    pub fn build(self) -> Result<Producer, Error> {
        let rule = "a producer that has one is made with build_transactional";
        Error::require(self.settings.transactional_id.is_none(), "transactional_id", rule)?;
        self.make()
    }

    /// Makes a producer of transactions. It is given once it has its [id](Self::transactional_id) from the
    /// cluster, and whatever an earlier producer of that id had left open is aborted.
    pub fn build_transactional(mut self) -> Pending<TransactionalProducer, TransactionError> {
        let settings = &mut self.settings;
        settings.delivery_timeout = settings.delivery_timeout.min(settings.transaction_timeout);
        match settings.check_transactional().and_then(|()| self.make()) {
            Ok(producer) => {
                producer.shared.inbox.shut(Error::NoTransaction);
                producer.command(|reply| Command::Start(producer.clone(), reply))
            }
            Err(error) => Pending::ready(Err(error.into())),
        }
    }

    fn make(self) -> Result<Producer, Error> {
        let Self { settings, tether, senders } = self;
        settings.check()?;
        let packer = Packer::new(&settings)?;
        if settings.idempotence.is_none() && !settings.is_idempotent() {
            tether.surroundings.events.push(ClientEvent::IdempotenceOff);
        }
        let (shared, tether) = (Shared::new(settings, tether.surroundings.clone()), tether.child());
        if !senders.post(Sender::new(shared.clone(), packer, Arc::downgrade(&tether))) {
            return Err(Error::Closed);
        }
        Ok(Producer { shared, _tether: tether })
    }
}

impl fmt::Debug for ProducerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ProducerBuilder").field(&self.settings).finish()
    }
}
