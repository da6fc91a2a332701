//! Offsets that are committed in transactions.

use super::code_of;
use super::offsets::Stored;
use crate::base::{ErrorCode, TopicPartition};
use crate::record::Stamp;
use crate::sim::Cluster;
use crate::sim::serve::Call;
use crate::sim::transactions::Part;
use crate::wire::txn_offset_commit::{
    TxnOffsetCommitRequest, TxnOffsetCommitResponse, TxnOffsetCommitResponsePartition,
    TxnOffsetCommitResponseTopic,
};

impl Cluster {
    pub(in crate::sim) fn txn_offset_commit(
        &mut self,
        call: &Call,
        request: TxnOffsetCommitRequest,
    ) -> TxnOffsetCommitResponse {
        let TxnOffsetCommitRequest {
            group_id,
            member_id,
            producer_id,
            generation_id_or_member_epoch: generation,
            ..
        } = &request;
        let stored = self.with_group(call, group_id, |group, cluster| {
            let stamp = Stamp { producer_id: *producer_id, epoch: request.producer_epoch, sequence: 0 };
            cluster.verify(
                &request.transactional_id,
                stamp,
                Part::Group(group_id),
                call.header.version >= 5,
            )?;
            match group.classic.size() {
                _ if member_id.is_empty() && *generation < 0 => Ok(()),
                0 => group.server_side.check_commit(member_id, *generation),
                _ => group.classic.hear(
                    member_id,
                    request.group_instance_id.as_ref(),
                    *generation,
                    cluster.now,
                ),
            }
            .map_err(|code| {
                if code == ErrorCode::STALE_MEMBER_EPOCH { ErrorCode::ILLEGAL_GENERATION } else { code }
            })?;
            for (topic, it) in
                request.topics.iter().flat_map(|topic| std::iter::repeat(topic).zip(&topic.partitions))
            {
                let entry = Stored {
                    partition_index: it.partition_index,
                    committed_offset: it.committed_offset,
                    committed_leader_epoch: it.committed_leader_epoch,
                    committed_metadata: it.committed_metadata.clone(),
                    ..Default::default()
                };
                group
                    .pending
                    .entry(*producer_id)
                    .or_default()
                    .push((TopicPartition::new(&*topic.name, it.partition_index), entry));
            }
            Ok(())
        });
        let topics = request.topics.iter().map(|topic| {
            let partitions = topic.partitions.iter().map(|it| TxnOffsetCommitResponsePartition {
                partition_index: it.partition_index,
                error_code: code_of(&stored),
            });
            TxnOffsetCommitResponseTopic {
                name: topic.name.clone(),
                partitions: partitions.collect(),
                ..Default::default()
            }
        });
        TxnOffsetCommitResponse { throttle_time_ms: call.throttle_ms(), topics: topics.collect() }
    }

    pub(in crate::sim) fn settle_offsets(&mut self, id: &str, producer_id: i64, commits: bool) {
        let Some(mut group) = self.groups.by_id.remove(id) else { return };
        for (partition, entry) in group.pending.remove(&producer_id).into_iter().flatten().filter(|_| commits)
        {
            self.keep_offset(&mut group, id, partition, entry);
        }
        self.groups.by_id.insert(id.into(), group);
    }
}
