//! One consumer's session, with its locks and its place on the roster.
//!
//! ```text
//! ROOT/GROUP/sessions/ID               ephemeral
//!            locks/TOPIC/PARTITION/ID-SEQUENCE   ephemeral; the transaction that made it is the token
//!            members/ID-SEQUENCE       ephemeral: ["topic", …]
//!            plan                      {"ID": {"topic": [0, …]}}
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use zookeeper_client::{Acls, Client, CreateMode, CreateOptions, Error as Fault, MultiWriteError};

use super::{LASTING, ZooKeeper, children, found};
use crate::base::{TopicPartition, lock};
use crate::group::coordination::{Answer, Locks, Plan, Roll, Roster, Session, Trouble};
use crate::runtimes::coordination::{Write, path_of};
use crate::wire::by_topic;

const EPHEMERAL: CreateOptions<'static> = CreateMode::Ephemeral.with_acls(Acls::anyone_all());
const NUMBERED: CreateOptions<'static> = CreateMode::EphemeralSequential.with_acls(Acls::anyone_all());

/// A server with default settings drops the connection at a request of 1 MiB.
const LARGEST_NODE: usize = 1_000_000;

type Shares = BTreeMap<String, BTreeMap<String, Vec<i32>>>;

#[derive(Clone)]
pub(super) struct ZooKeeperSession {
    pub zookeeper: ZooKeeper,
    group: Arc<str>,
    id: Arc<str>,
    timeout: Duration,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// The session is closed when the last clone of this is dropped.
    client: Option<Client>,
    /// Each with its node and its token. One is taken out before the request that gives it up is sent.
    held: BTreeMap<TopicPartition, (String, u64)>,
    own_node: Option<String>,
    /// Each member's node is read once, since it never changes.
    topics: BTreeMap<String, Arc<[String]>>,
    plan: Option<(i32, Arc<Plan>)>,
}

/// A failure of a session's request, or what it has found that cannot be used.
enum Failure {
    Fault(Fault),
    Unusable(String),
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl Locks for ZooKeeper {
    fn open(&self, group: &str, timeout: Duration, answer: Answer<Arc<dyn Session>>) {
        let (zookeeper, group) = (self.clone(), Arc::<str>::from(group));
        self.spawn(async move {
            let opening = async {
                let (client, folder) =
                    (zookeeper.connect(timeout).await?, zookeeper.own_folder(&group, "sessions"));
                let (id, timeout) = (format!("{:016x}", client.session_id().0), client.session_timeout());
                client.mkdir(&folder, &LASTING).await.map_err(zookeeper.at(&folder))?;
                client
                    .create(&format!("{folder}/{id}"), &[], &EPHEMERAL)
                    .await
                    .map_err(zookeeper.at(&folder))?;
                let state = Arc::new(Mutex::new(State { client: Some(client), ..State::default() }));
                Ok(Arc::new(ZooKeeperSession { zookeeper, group, id: id.into(), timeout, state }) as _)
            };
            answer.give(opening.await);
        });
    }
}

impl ZooKeeperSession {
    pub fn client(&self) -> Result<Client, Trouble> {
        lock(&self.state)
            .client
            .clone()
            .filter(|client| !client.state().is_terminated())
            .ok_or(Trouble::Ousted)
    }

    /// A session's requests are served in order, so one that is sent while there is a node comes before its release.
    pub fn lock_node(&self, (partition, _, token): &Write) -> Result<String, Trouble> {
        let held = lock(&self.state).held.get(partition).cloned();
        held.filter(|(_, held)| Some(*held) == *token).map(|(node, _)| node).ok_or(Trouble::Ousted)
    }

    /// The lowest node in a lock's folder holds it. We make one only where there is none, and do not queue.
    async fn try_lock(
        &self,
        client: &Client,
        folder: &str,
        seen: Option<Vec<String>>,
    ) -> Result<Option<(String, u64)>, Fault> {
        match seen {
            Some(nodes) if !nodes.is_empty() => return Ok(None),
            Some(_) => {}
            None => client.mkdir(folder, &LASTING).await?,
        }
        let (_, sequence) = client.create(&format!("{folder}/{}-", self.id), &[], &NUMBERED).await?;
        let node = format!("{folder}/{}-{sequence}", self.id);
        let (rivals, stat) = (client.list_children(folder), client.check_stat(&node));
        if rivals.await?.iter().all(|rival| sequence_of(rival) >= Some(sequence.into_i64())) {
            return Ok(stat.await?.map(|stat| (node.clone(), stat.czxid as u64)));
        }
        found(client.delete(&node, None).await).map(|_| None)
    }

    pub fn folder(&self, kind: &str) -> String {
        self.zookeeper.own_folder(&self.group, kind)
    }

    /// Does `work` on the node or folder of this `kind`.
    fn run<T: Send + 'static, F>(
        &self,
        kind: &str,
        answer: Answer<T>,
        work: impl FnOnce(Self, Client, String) -> F + Send + 'static,
    ) where
        F: Future<Output = Result<T, Failure>> + Send,
    {
        let (session, path) = (self.clone(), self.folder(kind));
        self.zookeeper.spawn(async move {
            let working = async {
                work(session.clone(), session.client()?, path.clone()).await.map_err(
                    |failure| match failure {
                        Failure::Fault(Fault::SessionExpired) => Trouble::Ousted,
                        Failure::Fault(fault) => session.zookeeper.at(&path)(fault),
                        Failure::Unusable(words) => Trouble::Final(session.zookeeper.says(words)),
                    },
                )
            };
            answer.give(working.await);
        });
    }

    async fn read_members(
        &self,
        client: &Client,
        folder: &str,
    ) -> Result<Vec<(String, Arc<[String]>)>, Failure> {
        let (mut nodes, mut known) = (children(client, folder).await?, lock(&self.state).topics.clone());
        nodes.sort_by_cached_key(|node| sequence_of(node));
        let (mut members, mut topics) = (Vec::new(), BTreeMap::new());
        for node in nodes {
            let path = format!("{folder}/{node}");
            let list = match known.remove(&node) {
                Some(list) => list,
                None => match found(client.get_data(&path).await)? {
                    Some((data, _)) => {
                        serde_json::from_slice::<Vec<_>>(&data).map_err(unreadable(&path))?.into()
                    }
                    None => continue,
                },
            };
            members.push((node.split('-').next().unwrap_or_default().to_owned(), list.clone()));
            topics.insert(node, list);
        }
        lock(&self.state).topics = topics;
        // A member that is changing its topics has two nodes for a moment.
        let mut seen = BTreeSet::new();
        members.retain(|(id, _)| seen.insert(id.clone()));
        Ok(members)
    }

    async fn read_plan(&self, client: &Client, path: &str) -> Result<(i32, Arc<Plan>), Failure> {
        let version = client.check_stat(path).await?.map(|stat| stat.version);
        if let Some(known) = lock(&self.state).plan.clone().filter(|(known, _)| Some(*known) == version) {
            return Ok(known);
        }
        client.mkdir(path, &LASTING).await?;
        let (data, stat) = client.get_data(path).await?;
        let shares: Shares = if data.is_empty() {
            Shares::new()
        } else {
            serde_json::from_slice(&data).map_err(unreadable(path))?
        };
        let list = |topics: BTreeMap<String, Vec<i32>>| {
            let lists = topics.into_iter().map(|(name, indexes)| (Arc::<str>::from(name), indexes));
            lists
                .flat_map(|(name, indexes)| {
                    indexes.into_iter().map(move |it| TopicPartition::new(name.clone(), it))
                })
                .collect()
        };
        let plan =
            (stat.version, Arc::new(shares.into_iter().map(|(id, topics)| (id, list(topics))).collect()));
        lock(&self.state).plan = Some(plan.clone());
        Ok(plan)
    }
}

fn sequence_of(node: &str) -> Option<i64> {
    node.split_once('-')?.1.parse().ok()
}

fn unreadable(path: &str) -> impl FnOnce(serde_json::Error) -> Failure {
    move |error| Failure::Unusable(format!("{path} cannot be read: {error}"))
}

fn node_data(json: serde_json::Value, path: &str) -> Result<Vec<u8>, Failure> {
    let data = json.to_string().into_bytes();
    match data.len() {
        ..=LARGEST_NODE => Ok(data),
        size => {
            Err(Failure::Unusable(format!("{path} would be {size} bytes, over the limit of {LARGEST_NODE}")))
        }
    }
}

impl Session for ZooKeeperSession {
    fn timeout(&self) -> Duration {
        self.timeout
    }

    /// A server that has lost touch with the leader still answers reads, but not this.
    fn renew(&self, answer: Answer<()>) {
        self.run("sessions", answer, async |_, client, path| Ok(client.sync(&path).await?));
    }

    fn acquire(&self, partitions: Vec<TopicPartition>, answer: Answer<Vec<Option<u64>>>) {
        self.run("locks", answer, async move |session, client, folder| {
            let tries = partitions.into_iter().map(|partition| {
                let (session, client, folder) =
                    (session.clone(), client.clone(), path_of(&folder, &partition));
                tokio::spawn(async move {
                    let taken = session
                        .try_lock(&client, &folder, found(client.list_children(&folder).await)?)
                        .await?;
                    let token = taken.as_ref().map(|(_, token)| *token);
                    lock(&session.state).held.extend(taken.map(|taken| (partition, taken)));
                    Ok::<_, Fault>(token)
                })
            });
            let mut tokens = Vec::new();
            for tried in Vec::from_iter(tries) {
                tokens.push(tried.await.map_err(|error| Failure::Unusable(error.to_string()))??);
            }
            Ok(tokens)
        });
    }

    fn release(&self, locks: Vec<(TopicPartition, u64)>, answer: Answer<()>) {
        self.run("locks", answer, async move |session, client, _| {
            let nodes = Vec::from_iter(
                locks.iter().filter_map(|(partition, _)| lock(&session.state).held.remove(partition)),
            );
            for deleting in Vec::from_iter(nodes.iter().map(|(node, _)| client.delete(node, None))) {
                found(deleting.await)?;
            }
            Ok(())
        });
    }

    fn close(&self, answer: Answer<()>) {
        self.run("sessions", answer, async |session, client, _| {
            let mut states = client.state_watcher();
            drop((client, lock(&session.state).client.take()));
            while !states.state().is_terminated() {
                states.changed().await;
            }
            Ok(())
        });
    }

    fn roster(&self) -> Option<&dyn Roster> {
        Some(self)
    }
}

impl Roster for ZooKeeperSession {
    fn enrol(&self, topics: Vec<String>, answer: Answer<String>) {
        self.run("members", answer, async move |session, client, folder| {
            let (prefix, data) = (format!("{folder}/{}-", session.id), node_data(topics.into(), &folder)?);
            client.mkdir(&folder, &LASTING).await?;
            let (_, sequence) = client.create(&prefix, &data, &NUMBERED).await?;
            let earlier = lock(&session.state).own_node.replace(format!("{prefix}{sequence}"));
            if let Some(path) = earlier {
                found(client.delete(&path, None).await)?;
            }
            Ok(session.id.to_string())
        });
    }

    fn look(&self, answer: Answer<Roll>) {
        self.run("members", answer, async |session, client, folder| {
            let members = session.read_members(&client, &folder).await?;
            let (version, plan) = session.read_plan(&client, &session.folder("plan")).await?;
            Ok(Roll { members, plan, version: version.into() })
        });
    }

    fn publish(&self, version: i64, plan: Plan, answer: Answer<()>) {
        self.run("plan", answer, async move |session, client, path| {
            let topics = |share: Vec<TopicPartition>| {
                serde_json::Value::from_iter(by_topic(
                    share.into_iter().map(|it| (it.topic.to_string(), it.partition)),
                ))
            };
            let data = node_data(plan.into_iter().map(|(id, share)| (id, topics(share))).collect(), &path)?;
            let (own_node, mut both) =
                (lock(&session.state).own_node.clone().unwrap_or_default(), client.new_multi_writer());
            both.add_check_version(&own_node, -1)?;
            both.add_set_data(&path, &data, Some(version as i32))?;
            match both.commit().await {
                Ok(_)
                | Err(MultiWriteError::OperationFailed {
                    source: Fault::BadVersion | Fault::NoNode, ..
                }) => Ok(()),
                Err(error) => Err(Fault::from(error).into()),
            }
        });
    }
}
