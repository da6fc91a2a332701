//! The requests that a producer makes besides Produce.

use std::sync::Arc;

use crate::base::Error;
use crate::cluster::{Call, Metadata, Target};
use crate::record::Stamp;
use crate::wire::describe_configs::{
    DescribeConfigsRequest, DescribeConfigsResource, DescribeConfigsResponse,
};
use crate::wire::init_producer_id::{InitProducerIdRequest, InitProducerIdResponse};

/// Gives the stamp for a partition's first batch.
pub(super) struct NewProducerId;

impl Call for NewProducerId {
    type Request = InitProducerIdRequest;
    type Output = Stamp;

    fn targets(&self) -> Vec<Target> {
        vec![Target::Any]
    }

    fn request(&self, _: &[usize], _: &Metadata) -> InitProducerIdRequest {
        InitProducerIdRequest {
            transactional_id: None,
            transaction_timeout_ms: i32::MAX,
            ..Default::default()
        }
    }

    fn answer(&self, _: &[usize], response: InitProducerIdResponse) -> Vec<Result<Stamp, Error>> {
        let stamp = Stamp { producer_id: response.producer_id, epoch: response.producer_epoch, sequence: 0 };
        vec![
            Error::check(response.error_code, "a producer id, which idempotence needs", None).map(|()| stamp),
        ]
    }
}

/// Gives the largest batch that a topic takes, if the broker will say. Its refusal of a batch does not.
pub(super) struct SizeLimit(pub Arc<str>);

impl Call for SizeLimit {
    type Request = DescribeConfigsRequest;
    type Output = Option<usize>;

    fn targets(&self) -> Vec<Target> {
        vec![Target::Any]
    }

    fn request(&self, _: &[usize], _: &Metadata) -> DescribeConfigsRequest {
        const TOPIC: i8 = 2;
        let configuration_keys = Some(vec!["max.message.bytes".into()]);
        let topic = DescribeConfigsResource {
            resource_type: TOPIC,
            resource_name: self.0.to_string(),
            configuration_keys,
        };
        DescribeConfigsRequest { resources: vec![topic], ..Default::default() }
    }

    fn answer(&self, _: &[usize], response: DescribeConfigsResponse) -> Vec<Result<Option<usize>, Error>> {
        let mut configs = response.results.iter().flat_map(|result| &result.configs);
        vec![Ok(configs.find_map(|config| config.value.as_ref()?.parse().ok()))]
    }
}
