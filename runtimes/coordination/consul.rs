//! Locks and offsets in Consul's key-value store.
//!
//! Keys go only in the JSON of transactions, and never in a URL.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use ureq::tls::{ClientCert, PemItem, PrivateKey, parse_pem};

use super::{
    Readings, Write, all_of, answer_load, answer_store, escape, partitions_of, path_of, read_offset,
    unfenced, writes_of,
};
use crate::base::{Error, Pending, TopicPartition, pending};
use crate::group::coordination::{Answer, Locks, Session, Trouble};
use crate::group::{LoadOffsets, OffsetStore, StoreOffsets};
use crate::link::Tls;
use crate::runtimes::driver::spawn_thread;
use crate::runtimes::http;

const TIMEOUT: Duration = Duration::from_secs(5);
const LARGEST_ANSWER: u64 = 256 << 20;

/// Consul's limits.
const SESSION_SECONDS: (u64, u64) = (10, 24 * 60 * 60);
const OPERATIONS: usize = 64;

/// A Consul agent, as a service for [locks](crate::ConsumerBuilder::locks) and as an
/// [offset store](crate::ConsumerBuilder::offset_store). As both, it refuses the commits of a consumer that
/// has lost its lock.
///
/// ```no_run
/// # async fn example(client: kafka_sansio::Client) -> Result<(), kafka_sansio::Error> {
/// let consul = kafka_sansio::coordination::Consul::new("https://consul:8501").token("a secret");
/// let builder = client.consumer().group("billing").locks(consul.clone()).offset_store(consul);
/// let consumer = builder.subscribe(["orders"]).await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Consul {
    url: String,
    prefix: String,
    token: Option<String>,
    trust: Option<Tls>,
    identity: Option<ClientCert>,
    agent: Arc<OnceLock<ureq::Agent>>,
}

struct ConsulSession {
    consul: Consul,
    group: String,
    id: String,
    timeout: Duration,
}

/// A key, as Consul describes it.
type Entry = Value;

impl Consul {
    /// `url` is that of an agent's HTTP API, such as `http://127.0.0.1:8500`. Nothing is sent yet.
    pub fn new(url: &str) -> Self {
        let (url, (token, trust, identity, agent)) =
            (url.trim().trim_end_matches('/').into(), Default::default());
        Self { url, prefix: "kafka-sansio".into(), token, trust, identity, agent }
    }

    /// What every key starts with; `kafka-sansio` by default. Give each Kafka cluster its own.
    pub fn prefix(self, prefix: &str) -> Self {
        Self { prefix: prefix.trim_matches('/').into(), ..self }
    }

    /// An ACL token. It needs `write` on the prefix, and on the sessions of the agent's node.
    pub fn token(self, token: &str) -> Self {
        Self { token: Some(token.trim().into()), ..self }
    }

    /// Trusts the roots of `tls`, in place of the platform's. Nothing else of it is used.
    pub fn trusting(self, tls: Tls) -> Self {
        Self { trust: Some(tls), agent: Arc::default(), ..self }
    }

    /// Presents a client certificate. `chain` starts with our own, and both may be the same text.
    pub fn with_identity_pem(self, chain: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> Result<Self, Error> {
        // This checks that the two belong together, and words the errors.
        Tls::dangerous_unverified().with_identity_pem(&chain, &key)?;
        let chain = parse_pem(chain.as_ref())
            .filter_map(|item| if let Ok(PemItem::Certificate(it)) = item { Some(it) } else { None });
        let key = PrivateKey::from_pem(key.as_ref()).map_err(|_| Error::setting("key", "it is not PEM"))?;
        let identity = Some(ClientCert::new_with_certs(&Vec::from_iter(chain), key));
        Ok(Self { identity, agent: Arc::default(), ..self })
    }

    /// What a group has stored for each of `partitions`. It may be -1, which no consumer takes.
    pub fn offsets(&self, group: &str, partitions: Vec<TopicPartition>) -> Pending<Vec<Option<i64>>> {
        self.apart(group, move |consul, group| all_of(consul.read(group, &partitions)?))
    }

    /// Writes a group's offsets, whether it has [live members](Self::members) or not.
    pub fn set_offsets(&self, group: &str, offsets: Vec<(TopicPartition, i64)>) -> Pending<()> {
        self.apart(group, |consul, group| consul.write(group, &unfenced(offsets)?, None))
    }

    /// The sessions that hold any of a group's locks.
    pub fn members(&self, group: &str) -> Pending<Vec<String>> {
        self.apart(group, |consul, group| {
            let folder = consul.folder(group, "locks");
            consul.check_readable(&[&format!("{folder}/")])?;
            let locks = consul.tree(&folder)?;
            let holders = locks.values().filter_map(holder).map(String::from);
            Ok(BTreeSet::from_iter(holders).into_iter().collect())
        })
    }

    fn apart<T: Send + 'static>(
        &self,
        group: &str,
        work: impl FnOnce(&Self, &str) -> Result<T, Trouble> + Send + 'static,
    ) -> Pending<T> {
        let ((reply, result), consul, group) = (pending(), self.clone(), group.to_owned());
        spawn_thread(move || reply.send(work(&consul, &group).map_err(Error::from)));
        result
    }

    fn folder(&self, group: &str, kind: &str) -> String {
        format!("{}/{}/{kind}", self.prefix, escape(group)).trim_start_matches('/').into()
    }

    fn says(&self, problem: impl fmt::Display) -> String {
        // What comes before an `@` is a password.
        format!("Consul at {}: {problem}", self.url.rsplit('@').next().unwrap_or_default())
    }

    /// `Ok(None)` is for the status `expected`, which the caller knows the meaning of.
    fn put(&self, path: &str, body: &Value, expected: u16) -> Result<Option<Value>, Trouble> {
        let agent = self.agent.get_or_init(|| {
            http::config(self.trust.as_ref(), self.identity.clone(), TIMEOUT).proxy(None).build().into()
        });
        let mut request = agent.put(format!("{}/v1/{path}", self.url));
        if let Some(token) = &self.token {
            request = request.header("X-Consul-Token", token);
        }
        let answered = request.send(body.to_string()).and_then(|mut response| {
            Ok((response.status(), response.body_mut().with_config().limit(LARGEST_ANSWER).read_to_string()?))
        });
        let (status, text) = answered.map_err(|error| match error {
            ureq::Error::BadUri(_) | ureq::Error::Http(_) => Trouble::Final(
                self.says("the token or the URL is not valid; a URL starts with http:// or https://"),
            ),
            error => Trouble::Passing(self.says(error)),
        })?;
        let words = || {
            let answer = serde_json::from_str::<Value>(&text).unwrap_or_default();
            let first = &answer["Errors"][0];
            let key = first["OpIndex"].as_u64().and_then(|index| body[index as usize]["KV"]["Key"].as_str());
            let problem = first["What"].as_str().unwrap_or(text.trim());
            self.says(format_args!("{}: {problem:.300}", key.unwrap_or(status.as_str())))
        };
        match status.as_u16() {
            200 => serde_json::from_str(&text)
                .map(Some)
                .map_err(|_| Trouble::Final(self.says("its answer is not JSON"))),
            // A transaction reports a refusal as a conflict, and an agent that is not a server as a failure.
            _ if ["Permission denied", "ACL not found"].iter().any(|it| text.contains(it)) => {
                Err(Trouble::Final(words()))
            }
            status if status == expected => Ok(None),
            429 | 500.. => Err(Trouble::Passing(words())),
            _ => Err(Trouble::Final(words())),
        }
    }

    /// The keys that it has read or written, or `None` if one of its conditions does not hold.
    fn transact(
        &self,
        operations: impl IntoIterator<Item = Value>,
    ) -> Result<Option<BTreeMap<String, Entry>>, Trouble> {
        let operations = operations.into_iter().map(|operation| json!({ "KV": operation })).collect();
        Ok(self.put("txn?consistent", &operations, 409)?.map(|answer| {
            let entries = answer["Results"].as_array().into_iter().flatten().map(|result| &result["KV"]);
            entries.filter_map(|entry| Some((entry["Key"].as_str()?.into(), entry.clone()))).collect()
        }))
    }

    fn tree(&self, folder: &str) -> Result<BTreeMap<String, Entry>, Trouble> {
        let entries = self.transact([json!({ "Verb": "get-tree", "Key": format!("{folder}/") })])?;
        entries.ok_or_else(|| Trouble::Passing(self.says(format_args!("it will not read {folder}"))))
    }

    /// A tree leaves out the keys that the token may not read, as if they did not exist. A check does not.
    fn check_readable(&self, keys: &[&String]) -> Result<(), Trouble> {
        keys.chunks(OPERATIONS).try_for_each(|part| {
            self.transact(part.iter().map(|key| json!({ "Verb": "check-index", "Key": key, "Index": 1 })))
                .map(drop)
        })
    }

    fn read(&self, group: &str, partitions: &[TopicPartition]) -> Result<Readings, Trouble> {
        let folder = self.folder(group, "offsets");
        let (keys, entries) =
            (Vec::from_iter(partitions.iter().map(|it| path_of(&folder, it))), self.tree(&folder)?);
        self.check_readable(&Vec::from_iter(keys.iter().filter(|key| !entries.contains_key(*key))))?;
        let offsets = keys.iter().map(|key| {
            let value = entries
                .get(key)
                .map(|entry| BASE64_STANDARD.decode(entry["Value"].as_str().unwrap_or_default()));
            value.map(|bytes| read_offset(&bytes.unwrap_or_default(), self.says(key))).transpose()
        });
        Ok(offsets.collect())
    }

    fn write(&self, group: &str, writes: &[Write], session: Option<&ConsulSession>) -> Result<(), Trouble> {
        let (offsets, locks) = (self.folder(group, "offsets"), self.folder(group, "locks"));
        for part in writes.chunks(OPERATIONS / 2) {
            let operations = part.iter().flat_map(|(partition, offset, token)| {
                // A lock's key is deleted with its session, so its index is the token only while it is held.
                let fence = session.map(
                    |_| json!({ "Verb": "check-index", "Key": path_of(&locks, partition), "Index": token }),
                );
                let value = BASE64_STANDARD.encode(offset.to_string());
                fence
                    .into_iter()
                    .chain([json!({ "Verb": "set", "Key": path_of(&offsets, partition), "Value": value })])
            });
            self.transact(operations)?.ok_or(Trouble::Ousted)?;
        }
        Ok(())
    }

    fn has(&self, session: &ConsulSession) -> bool {
        (&self.url, &self.prefix) == (&session.consul.url, &session.consul.prefix)
    }
}

fn holder(lock: &Entry) -> Option<&str> {
    lock["Session"].as_str().filter(|id| !id.is_empty())
}

impl Locks for Consul {
    fn open(&self, group: &str, timeout: Duration, answer: Answer<Arc<dyn Session>>) {
        let seconds = timeout.as_secs().clamp(SESSION_SECONDS.0, SESSION_SECONDS.1);
        // With no health check it ends only by time, which its holder can foresee. So no lock delay is needed.
        let settings = json!({
            "Name": format!("kafka-sansio {group:.200}"), "TTL": format!("{seconds}s"), "Behavior": "delete",
            "LockDelay": "0s", "Checks": [], "NodeChecks": [],
        });
        answer.give(self.put("session/create", &settings, 0).and_then(|created| {
            let id = created.and_then(|created| created["ID"].as_str().map(escape));
            let id = id.ok_or_else(|| Trouble::Final(self.says("its answer names no session")))?;
            let (consul, group, timeout) = (self.clone(), group.into(), Duration::from_secs(seconds));
            Ok(Arc::new(ConsulSession { consul, group, id, timeout }) as _)
        }));
    }
}

impl ConsulSession {
    fn take(&self, partitions: &[TopicPartition]) -> Result<Vec<Option<u64>>, Trouble> {
        let folder = self.consul.folder(&self.group, "locks");
        let (keys, known) =
            (Vec::from_iter(partitions.iter().map(|it| path_of(&folder, it))), self.consul.tree(&folder)?);
        let free = Vec::from_iter(keys.iter().filter(|key| known.get(*key).and_then(holder).is_none()));
        let mut taken = BTreeMap::new();
        for part in free.chunks(OPERATIONS) {
            let locks = part.iter().map(|key| json!({ "Verb": "lock", "Key": key, "Session": self.id }));
            taken.append(&mut self.consul.transact(locks)?.unwrap_or_default());
        }
        Ok(keys.iter().map(|key| taken.get(key)?["ModifyIndex"].as_u64()).collect())
    }

    fn call(&self, verb: &str) -> Result<(), Trouble> {
        self.consul
            .put(&format!("session/{verb}/{}", self.id), &Value::Null, 404)?
            .map(drop)
            .ok_or(Trouble::Ousted)
    }
}

impl Session for ConsulSession {
    fn timeout(&self) -> Duration {
        self.timeout
    }

    fn renew(&self, answer: Answer<()>) {
        answer.give(self.call("renew"));
    }

    fn acquire(&self, partitions: Vec<TopicPartition>, answer: Answer<Vec<Option<u64>>>) {
        answer.give(self.take(&partitions));
    }

    fn release(&self, locks: Vec<(TopicPartition, u64)>, answer: Answer<()>) {
        let folder = self.consul.folder(&self.group, "locks");
        answer.give(locks.chunks(OPERATIONS).try_for_each(|part| {
            let deletions = part.iter().map(
                |(it, token)| json!({ "Verb": "delete-cas", "Key": path_of(&folder, it), "Index": token }),
            );
            let changed = || Trouble::Passing(self.consul.says("a lock has been changed from outside"));
            self.consul.transact(deletions)?.map(drop).ok_or_else(changed)
        }));
    }

    fn close(&self, answer: Answer<()>) {
        answer.give(self.call("destroy"));
    }
}

impl OffsetStore for Consul {
    fn load(&self, request: LoadOffsets) {
        let offsets = self.read(request.group(), &partitions_of(&request));
        answer_load(request, offsets);
    }

    fn store(&self, request: StoreOffsets) {
        let session = request.session::<ConsulSession>().filter(|session| self.has(session));
        let written =
            writes_of(&request).and_then(|writes| self.write(request.group(), &writes, session.as_deref()));
        answer_store(request, written);
    }

    fn is_fenced_by(&self, session: &dyn Session) -> bool {
        (session as &dyn Any).downcast_ref().is_some_and(|session| self.has(session))
    }
}

impl fmt::Debug for Consul {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Consul").field("prefix", &self.prefix).finish_non_exhaustive()
    }
}
