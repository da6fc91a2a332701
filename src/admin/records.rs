//! Deleting the oldest records of a partition.

use crate::base::{Error, TopicPartition};
use crate::cluster::{Call, Metadata, Target};
use crate::conn::Purpose;
use crate::wire::delete_records::{
    DeleteRecordsPartition, DeleteRecordsRequest, DeleteRecordsResponse, DeleteRecordsTopic,
};

/// Gives the partition's new first offset.
pub(crate) struct Trim {
    pub partition: TopicPartition,
    pub before: i64,
    pub timeout_ms: i32,
}

impl Call for Trim {
    type Request = DeleteRecordsRequest;
    type Output = i64;

    fn targets(&self) -> Vec<Target> {
        vec![Target::Leader(self.partition.clone())]
    }

    fn request(&self, _: &[usize], _: &Metadata) -> DeleteRecordsRequest {
        let partitions =
            vec![DeleteRecordsPartition { partition_index: self.partition.partition, offset: self.before }];
        let topics = vec![DeleteRecordsTopic { name: self.partition.topic.to_string(), partitions }];
        DeleteRecordsRequest { topics, timeout_ms: self.timeout_ms }
    }

    fn answer(&self, _: &[usize], response: DeleteRecordsResponse) -> Vec<Result<i64, Error>> {
        let subject = format!("trimming {} before offset {}", self.partition, self.before);
        let result = response
            .topics
            .iter()
            .flat_map(|topic| &topic.partitions)
            .next()
            .ok_or_else(|| Error::unanswered(&self.partition));
        vec![result.and_then(|it| Error::check(it.error_code, subject, None).map(|()| it.low_watermark))]
    }

    fn purpose(&self) -> Purpose {
        Purpose::Admin
    }
}
