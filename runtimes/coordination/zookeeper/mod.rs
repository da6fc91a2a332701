//! Brokers, offsets, locks and rosters in ZooKeeper. It keeps to the requests that 3.4 has.

mod brokers;
mod offsets;
mod session;

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use tokio::runtime::{Builder, Handle};
use zookeeper_client::{Acls, Client, CreateMode, CreateOptions, Error as Fault};

use super::escape;
use crate::base::{Error, Pending, Reply, lock, pending};
use crate::group::coordination::Trouble;
use crate::runtimes::driver::spawn_thread;

/// For the session that holds nothing, and only reads and writes.
const PLAIN_TIMEOUT: Duration = Duration::from_secs(10);

const LASTING: CreateOptions<'static> = CreateMode::Persistent.with_acls(Acls::anyone_all());

/// A ZooKeeper ensemble: a way to [find brokers](Self::brokers), a service for
/// [locks](crate::ConsumerBuilder::locks) that also keeps a [roster](crate::GroupProtocol::Roster), and an
/// [offset store](crate::ConsumerBuilder::offset_store). Where it has both the locks and the offsets, it refuses
/// the commits of a consumer that has lost its lock.
///
/// Its connections have a thread of their own, so it works under every runtime.
///
/// ```no_run
/// use kafka_sansio::GroupProtocol;
/// use kafka_sansio::coordination::ZooKeeper;
///
/// # async fn example() -> Result<(), kafka_sansio::Error> {
/// let zookeeper = ZooKeeper::new("zk-1:2181,zk-2:2181/kafka");
/// let client = kafka_sansio::tokio::connect(zookeeper.brokers(None).await?).await?;
/// let builder = client.consumer().group("billing").group_protocol(GroupProtocol::Roster);
/// let consumer = builder.locks(zookeeper.clone()).offset_store(zookeeper).subscribe(["orders"]).await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct ZooKeeper {
    hosts: String,
    /// Each is empty, or starts with a slash.
    chroot: String,
    root: String,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    /// The thread ends when the reply is dropped.
    thread: OnceLock<Option<(Handle, Reply<()>)>>,
    plain: Mutex<Option<Client>>,
}

impl ZooKeeper {
    /// `connect` is as in a broker's `zookeeper.connect`: hosts, then the cluster's chroot if it has one.
    /// Nothing is sent yet.
    pub fn new(connect: &str) -> Self {
        let (hosts, chroot) = connect.split_once('/').unwrap_or((connect, ""));
        let (hosts, chroot) = (hosts.split_whitespace().collect(), absolute(chroot));
        Self { hosts, root: format!("{chroot}/kafka-sansio"), chroot, shared: Arc::default() }
    }

    /// Where locks and rosters go, from the ensemble's own root. The default is `kafka-sansio` in the chroot.
    pub fn root(self, path: &str) -> Self {
        Self { root: absolute(path), ..self }
    }

    /// A group's live members: those of Kafka's old consumers, and those that are on its roster or hold a lock.
    pub fn members(&self, group: &str) -> Pending<Vec<String>> {
        let folders = [self.classic_folder(group, "ids"), self.own_folder(group, "sessions")];
        self.ask(async move |zookeeper, client| {
            let mut members = Vec::new();
            for folder in folders {
                members.extend(children(&client, &folder).await.map_err(zookeeper.at(&folder))?);
            }
            Ok(members)
        })
    }

    fn classic_folder(&self, group: &str, kind: &str) -> String {
        format!("{}/consumers/{}/{kind}", self.chroot, escape(group))
    }

    fn own_folder(&self, group: &str, kind: &str) -> String {
        format!("{}/{}/{kind}", self.root, escape(group))
    }

    fn says(&self, problem: impl fmt::Display) -> String {
        format!("ZooKeeper at {}: {problem}", self.hosts)
    }

    /// Words a failure at `path`.
    fn at(&self, path: &str) -> impl FnOnce(Fault) -> Trouble {
        move |fault| match fault {
            Fault::NoAuth
            | Fault::AuthFailed
            | Fault::InvalidAcl
            | Fault::BadArguments(_)
            | Fault::QuotaExceeded => Trouble::Final(self.says(format_args!("{path}: {fault}"))),
            _ => Trouble::Passing(self.says(format_args!("{path}: {fault}"))),
        }
    }

    /// If there can be no thread, the task is dropped, and with it whatever it was to answer.
    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        let thread = self.shared.thread.get_or_init(|| {
            let (runtime, (alive, ended)) =
                (Builder::new_current_thread().enable_time().build().ok()?, pending());
            let handle = runtime.handle().clone();
            spawn_thread(move || _ = runtime.block_on(ended));
            Some((handle, alive))
        });
        thread.iter().zip([task]).for_each(|((handle, _), task)| _ = handle.spawn(task));
    }

    fn ask<T: Send + 'static, F>(&self, work: impl FnOnce(Self, Client) -> F + Send + 'static) -> Pending<T>
    where
        F: Future<Output = Result<T, Trouble>> + Send,
    {
        let ((reply, result), zookeeper) = (pending(), self.clone());
        self.spawn(async move {
            let asking = async { work(zookeeper.clone(), zookeeper.plain().await?).await };
            reply.send(asking.await.map_err(Error::from));
        });
        result
    }

    /// A client whose server has caught up with the leader, and so with what others have written.
    async fn plain(&self) -> Result<Client, Trouble> {
        let known = lock(&self.shared.plain).clone().filter(|client| !client.state().is_terminated());
        let client = match known {
            Some(client) => client,
            None => self.connect(PLAIN_TIMEOUT).await?,
        };
        *lock(&self.shared.plain) = Some(client.clone());
        client.sync("/").await.map_err(self.at("/"))?;
        Ok(client)
    }

    async fn connect(&self, timeout: Duration) -> Result<Client, Trouble> {
        let connector = Client::connector().with_server_version(3, 4, 0).with_fail_eagerly();
        let client =
            connector.with_session_timeout(timeout).connect(&self.hosts).await.map_err(
                |fault| match fault {
                    Fault::BadArguments(_) => Trouble::Final(self.says(fault)),
                    _ => Trouble::Passing(self.says(format_args!("no server can be reached ({fault})"))),
                },
            )?;
        // A wrong chroot would look like a group with no offsets.
        if !self.chroot.is_empty()
            && client.check_stat(&self.chroot).await.map_err(self.at(&self.chroot))?.is_none()
        {
            return Err(Trouble::Final(self.says(format_args!("the chroot {} does not exist", self.chroot))));
        }
        Ok(client)
    }
}

fn absolute(path: &str) -> String {
    path.trim().split('/').filter(|step| !step.is_empty()).flat_map(|step| ["/", step]).collect()
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// A node that is missing is `None`.
fn found<T>(result: Result<T, Fault>) -> Result<Option<T>, Fault> {
    match result {
        Err(Fault::NoNode) => Ok(None),
        result => result.map(Some),
    }
}

async fn children(client: &Client, path: &str) -> Result<Vec<String>, Fault> {
    Ok(found(client.list_children(path).await)?.unwrap_or_default())
}

impl fmt::Debug for ZooKeeper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ZooKeeper({}{})", self.hosts, self.chroot)
    }
}
