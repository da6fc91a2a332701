//! Describes groups. It does not know the members' clients or hosts.

use super::code_of;
use crate::base::ErrorCode;
use crate::sim::Cluster;
use crate::sim::serve::Call;
use crate::wire::consumer_group_describe::{
    self, ConsumerGroupDescribeRequest, ConsumerGroupDescribeResponse,
};
use crate::wire::describe_groups::{DescribeGroupsRequest, DescribeGroupsResponse, DescribedGroup};

impl Cluster {
    pub(in crate::sim) fn describe_groups(
        &mut self,
        call: &Call,
        request: DescribeGroupsRequest,
    ) -> DescribeGroupsResponse {
        let groups = request.groups.into_iter().map(|group_id| {
            let described = self.with_group(call, &group_id, |group, _| {
                let is_classic =
                    group.classic.size() > 0 || group.server_side.size() == 0 && !group.offsets.is_empty();
                let dead = DescribedGroup { group_state: "Dead".into(), ..Default::default() };
                Ok(if is_classic { group.classic.description() } else { dead })
            });
            DescribedGroup { group_id, error_code: code_of(&described), ..described.unwrap_or_default() }
        });
        DescribeGroupsResponse { throttle_time_ms: call.throttle_ms(), groups: groups.collect() }
    }

    pub(in crate::sim) fn consumer_group_describe(
        &mut self,
        call: &Call,
        request: ConsumerGroupDescribeRequest,
    ) -> ConsumerGroupDescribeResponse {
        let groups = request.group_ids.into_iter().map(|group_id| {
            let described =
                self.with_group(call, &group_id, |group, cluster| match group.server_side.size() {
                    0 => Err(ErrorCode::GROUP_ID_NOT_FOUND),
                    _ => Ok(group.server_side.description(cluster)),
                });
            let error_code = code_of(&described);
            consumer_group_describe::DescribedGroup { group_id, error_code, ..described.unwrap_or_default() }
        });
        ConsumerGroupDescribeResponse { throttle_time_ms: call.throttle_ms(), groups: groups.collect() }
    }
}
