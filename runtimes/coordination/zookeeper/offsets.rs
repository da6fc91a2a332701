//! Offsets, where Kafka's old consumer kept them.

use std::any::Any;

use zookeeper_client::{Client, Error as Fault, MultiWriteError};

use super::session::ZooKeeperSession;
use super::{LASTING, ZooKeeper, found, parent};
use crate::base::{Pending, TopicPartition};
use crate::group::coordination::{Session, Trouble};
use crate::group::{LoadOffsets, OffsetStore, StoreOffsets};
use crate::runtimes::coordination::{
    Readings, Write, all_of, answer_load, answer_store, partitions_of, path_of, read_offset, unfenced,
    writes_of,
};

impl ZooKeeper {
    /// What a group has stored for each of `partitions`. It may be -1, which no consumer takes.
    pub fn offsets(&self, group: &str, partitions: Vec<TopicPartition>) -> Pending<Vec<Option<i64>>> {
        let group = group.to_owned();
        self.ask(async move |zookeeper, client| all_of(zookeeper.read(&client, &group, &partitions).await?))
    }

    /// Writes a group's offsets, whether it has [live members](Self::members) or not.
    pub fn set_offsets(&self, group: &str, offsets: Vec<(TopicPartition, i64)>) -> Pending<()> {
        let group = group.to_owned();
        self.ask(async move |zookeeper, client| {
            zookeeper.write(&client, &group, &unfenced(offsets)?, None).await
        })
    }

    async fn read(
        &self,
        client: &Client,
        group: &str,
        partitions: &[TopicPartition],
    ) -> Result<Readings, Trouble> {
        let folder = self.classic_folder(group, "offsets");
        let paths = Vec::from_iter(partitions.iter().map(|partition| path_of(&folder, partition)));
        // A request leaves when it is made, so they are all under way at once.
        let (readings, mut offsets) =
            (Vec::from_iter(paths.iter().map(|path| client.get_data(path))), Vec::new());
        for (path, reading) in paths.iter().zip(readings) {
            let node = found(reading.await).map_err(self.at(path))?;
            offsets.push(node.map(|(data, _)| read_offset(&data, self.says(path))).transpose());
        }
        Ok(offsets)
    }

    /// With a session, the client is its own. The ensemble takes nothing from a session that has ended.
    async fn write(
        &self,
        client: &Client,
        group: &str,
        writes: &[Write],
        session: Option<&ZooKeeperSession>,
    ) -> Result<(), Trouble> {
        let (folder, mut under_way) = (self.classic_folder(group, "offsets"), Vec::new());
        for write @ (partition, offset, _) in writes {
            let (path, text, mut both) =
                (path_of(&folder, partition), offset.to_string(), client.new_multi_writer());
            if let Some(session) = session {
                both.add_check_version(&session.lock_node(write)?, -1).map_err(self.at(&path))?;
            }
            both.add_set_data(&path, text.as_bytes(), None).map_err(self.at(&path))?;
            under_way.push((both.commit(), write, path, text));
        }
        for (writing, write, path, text) in under_way {
            let written = match writing.await {
                Err(MultiWriteError::OperationFailed { index: 0, source: Fault::NoNode })
                    if session.is_some() =>
                {
                    return Err(Trouble::Ousted);
                }
                // On 3.4 the crate cannot put a creation in a transaction.
                Err(MultiWriteError::OperationFailed { source: Fault::NoNode, .. }) => {
                    client.mkdir(parent(&path), &LASTING).await.map_err(self.at(&path))?;
                    session.map_or(Ok(()), |session| session.lock_node(write).map(drop))?;
                    client.create(&path, text.as_bytes(), &LASTING).await.map(drop)
                }
                written => written.map(drop).map_err(Fault::from),
            };
            match written {
                Err(Fault::SessionExpired) if session.is_some() => return Err(Trouble::Ousted),
                written => written.map_err(self.at(&path))?,
            }
        }
        Ok(())
    }

    fn has(&self, session: &ZooKeeperSession) -> bool {
        self.hosts == session.zookeeper.hosts
    }
}

impl OffsetStore for ZooKeeper {
    fn load(&self, request: LoadOffsets) {
        let zookeeper = self.clone();
        self.spawn(async move {
            let (group, partitions) = (request.group().to_owned(), partitions_of(&request));
            let reading = async { zookeeper.read(&zookeeper.plain().await?, &group, &partitions).await };
            answer_load(request, reading.await);
        });
    }

    fn store(&self, request: StoreOffsets) {
        let session = request.session::<ZooKeeperSession>().filter(|session| self.has(session));
        let (zookeeper, group, writes) = (self.clone(), request.group().to_owned(), writes_of(&request));
        self.spawn(async move {
            let writing = async {
                match &session {
                    Some(session) => {
                        zookeeper.write(&session.client()?, &group, &writes?, Some(session)).await
                    }
                    None => zookeeper.write(&zookeeper.plain().await?, &group, &writes?, None).await,
                }
            };
            answer_store(request, writing.await);
        });
    }

    fn is_fenced_by(&self, session: &dyn Session) -> bool {
        (session as &dyn Any).downcast_ref().is_some_and(|session| self.has(session))
    }
}
