//! What the tests under faults share.

use std::time::Duration;

use kafka_sansio::sim::{Api, Fault, Simulation, Simulator};
use kafka_sansio::wire::produce::ProduceRequest;
use kafka_sansio::{Client, ClientEvent, Config, Consumer, Delivery, Message, NodeId, Outcome, Topic};

pub use crate::scenarios::{assert_says, drain, numbers, offsets, take, values};

pub const TOPIC: &str = "t";
pub const GROUP: &str = "g";
pub const P0: (&str, i32) = (TOPIC, 0);
pub const P1: (&str, i32) = (TOPIC, 1);

/// A simulation of three brokers and one topic of three partitions. Broker n + 1 leads partition n.
pub struct Rig {
    pub sim: Simulator,
    pub client: Client,
}

/// Runs a test under several seeds, so that it holds whatever order tasks and packets come in.
pub fn run(test: impl AsyncFn(&Rig)) {
    run_with(|config| config, test);
}

pub fn run_with(configure: impl Fn(Config) -> Config, test: impl AsyncFn(&Rig)) {
    for seed in 0..4 {
        Simulation::new(seed).run(async |sim| {
            sim.cluster(|cluster| {
                cluster.create_topic(TOPIC, 3);
                cluster.record_requests();
            });
            let client = sim.connect(configure(sim.config())).await.unwrap();
            test(&Rig { sim, client }).await;
        });
    }
}

pub fn secs(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds)
}

/// What a produce request said of one batch.
#[derive(Clone, Debug, PartialEq)]
pub struct SentBatch {
    pub node: NodeId,
    pub producer_id: i64,
    pub epoch: i16,
    pub sequence: i32,
    pub bytes: Vec<u8>,
}

impl Rig {
    /// The topic, through a producer that makes a batch of each record, with one record stored.
    pub async fn warm_topic(&self) -> Topic {
        let topic = self.client.producer().batch_records(1).build().unwrap().topic(TOPIC);
        topic.send(Message::new("0").partition(0)).await.unwrap();
        topic
    }

    pub async fn consumer(&self) -> Consumer {
        self.client.consumer().assign([P0]).await.unwrap()
    }

    pub fn inject(&self, api: Api, faults: impl IntoIterator<Item = Fault>) {
        self.sim.cluster(|cluster| faults.into_iter().for_each(|fault| cluster.inject(api, fault)));
    }

    /// Appends numbered records as one batch.
    pub fn append(&self, partition: (&str, i32), range: impl IntoIterator<Item = usize>) {
        self.sim.cluster(|cluster| cluster.append(partition, numbers(range).into_iter().map(Message::new)));
    }

    pub fn log(&self) -> Vec<String> {
        values(&self.sim.cluster(|cluster| cluster.records(P0)))
    }

    /// What the group has committed for each partition.
    pub fn committed(&self) -> [Option<i64>; 3] {
        self.sim.cluster(|cluster| [0, 1, 2].map(|partition| cluster.committed(GROUP, (TOPIC, partition))))
    }

    pub fn served(&self, api: Api) -> usize {
        self.sim.cluster(|cluster| cluster.requests_served(api))
    }

    pub fn events(&self) -> Vec<ClientEvent> {
        let mut events = self.client.events();
        std::iter::from_fn(|| events.try_next()).collect()
    }

    pub fn sent_batches(&self) -> Vec<SentBatch> {
        let requests = self.sim.cluster(|cluster| cluster.recorded::<ProduceRequest>());
        let batches = requests.into_iter().flat_map(|(node, _, request)| {
            request
                .topic_data
                .into_iter()
                .flat_map(|topic| topic.partition_data)
                .map(move |data| (node, data.records.unwrap().0.remove(0)))
        });
        let read = |(node, bytes): (_, bytes::Bytes)| SentBatch {
            node,
            producer_id: i64::from_be_bytes(bytes[43..51].try_into().unwrap()),
            epoch: i16::from_be_bytes(bytes[51..53].try_into().unwrap()),
            sequence: i32::from_be_bytes(bytes[53..57].try_into().unwrap()),
            bytes: bytes.to_vec(),
        };
        batches.map(read).collect()
    }

    /// The result of `future`, and how long it took.
    pub async fn timed<T>(&self, future: impl Future<Output = T>) -> (T, Duration) {
        let start = self.sim.now();
        (future.await, self.sim.now() - start)
    }
}

/// Queues numbered records for partition 0.
pub async fn enqueue(topic: &Topic, range: impl IntoIterator<Item = usize>) -> Vec<Delivery> {
    let mut tickets = Vec::new();
    for number in numbers(range) {
        tickets.push(topic.enqueue_with_ticket(Message::new(number).partition(0)).await.unwrap());
    }
    tickets
}

/// Each ticket's offset, or the outcome of its failure.
pub async fn results(tickets: Vec<Delivery>) -> Vec<Result<Option<i64>, Outcome>> {
    let mut results = Vec::new();
    for ticket in tickets {
        results.push(ticket.await.map(|stored| stored.offset).map_err(|error| error.outcome()));
    }
    results
}

pub fn stored_at(offsets: std::ops::Range<i64>) -> Vec<Result<Option<i64>, Outcome>> {
    offsets.map(|offset| Ok(Some(offset))).collect()
}
