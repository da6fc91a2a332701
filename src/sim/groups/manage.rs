//! Lists and deletes groups, and deletes their offsets.

use super::{Group, code_of};
use crate::base::{ErrorCode, TopicPartition};
use crate::sim::Cluster;
use crate::sim::serve::Call;
use crate::wire::delete_groups::{DeletableGroupResult, DeleteGroupsRequest, DeleteGroupsResponse};
use crate::wire::list_groups::{ListGroupsRequest, ListGroupsResponse, ListedGroup};
use crate::wire::offset_delete::{
    OffsetDeleteRequest, OffsetDeleteResponse, OffsetDeleteResponsePartition, OffsetDeleteResponseTopic,
};

impl Group {
    pub(super) fn size(&self) -> usize {
        self.classic.size() + self.server_side.size()
    }

    fn has_members(&self) -> bool {
        self.size() > 0
    }

    fn exists(&self) -> bool {
        self.has_members() || !self.offsets.is_empty()
    }
}

impl Cluster {
    /// It ignores filters.
    pub(in crate::sim) fn list_groups(&mut self, call: &Call, _: ListGroupsRequest) -> ListGroupsResponse {
        let listed = |id: &String, kind: &str, group_state| ListedGroup {
            group_id: id.clone(),
            protocol_type: if kind == "share" { kind } else { "consumer" }.into(),
            group_state,
            group_type: kind.into(),
        };
        let groups = self.groups.by_id.iter().filter(|(_, group)| group.exists()).map(|(id, group)| {
            match group.server_side.size() {
                0 => listed(id, "classic", group.classic.description().group_state),
                _ => listed(id, "consumer", group.server_side.description(self).group_state),
            }
        });
        let shares =
            self.shares.iter().filter_map(|(id, group)| Some(listed(id, "share", group.state()?.into())));
        ListGroupsResponse {
            throttle_time_ms: call.throttle_ms(),
            error_code: call.code(&call.refusal()),
            groups: groups.chain(shares).filter(|_| self.groups.coordinator == Some(call.node)).collect(),
        }
    }

    pub(in crate::sim) fn delete_groups(
        &mut self,
        call: &Call,
        request: DeleteGroupsRequest,
    ) -> DeleteGroupsResponse {
        let results = request.groups_names.into_iter().map(|group_id| {
            let deleted = self.with_group(call, &group_id, |group, cluster| {
                let share = cluster.shares.get(&group_id).and_then(|group| group.state());
                if group.has_members() || share == Some("Stable") {
                    return Err(ErrorCode::NON_EMPTY_GROUP);
                } else if !group.exists() && share.is_none() {
                    return Err(ErrorCode::GROUP_ID_NOT_FOUND);
                }
                cluster.shares.remove(&group_id);
                group.offsets.clear();
                Ok(())
            });
            DeletableGroupResult { group_id, error_code: code_of(&deleted), error_message: None }
        });
        DeleteGroupsResponse { throttle_time_ms: call.throttle_ms(), results: results.collect() }
    }

    /// It takes any member to subscribe to every topic.
    pub(in crate::sim) fn offset_delete(
        &mut self,
        call: &Call,
        request: OffsetDeleteRequest,
    ) -> OffsetDeleteResponse {
        let topics = self.with_group(call, &request.group_id, |group, _| {
            if !group.exists() {
                return Err(ErrorCode::GROUP_ID_NOT_FOUND);
            }
            let error_code =
                if group.has_members() { ErrorCode::GROUP_SUBSCRIBED_TO_TOPIC } else { ErrorCode::NONE };
            let topics = request.topics.into_iter().map(|topic| {
                let partitions = topic.partitions.iter().map(|it| {
                    if error_code == ErrorCode::NONE {
                        group.offsets.remove(&TopicPartition::new(&*topic.name, it.partition_index));
                    }
                    OffsetDeleteResponsePartition { partition_index: it.partition_index, error_code }
                });
                OffsetDeleteResponseTopic { partitions: partitions.collect(), name: topic.name }
            });
            Ok(topics.collect())
        });
        OffsetDeleteResponse {
            throttle_time_ms: call.throttle_ms(),
            error_code: code_of(&topics),
            topics: topics.unwrap_or_default(),
        }
    }
}
