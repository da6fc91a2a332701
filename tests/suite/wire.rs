//! The generated codec: round trips, unknown tags, and a second opinion.

use bytes::{Bytes, BytesMut};
use kafka_protocol::messages as theirs;
use kafka_protocol::protocol::{Decodable, Encodable, Message};
use kafka_sansio::wire::metadata::{MetadataResponse, MetadataResponsePartition};
use kafka_sansio::wire::{Api, Body, Reader, Request, Visitor, Writer};
use kafka_sansio::{ErrorCode, Malformed};
use quickcheck::{Gen, QuickCheck};

fn decode<T: Body>(bytes: &Bytes, api: Api, version: i16) -> Result<T, Malformed> {
    Reader::new(bytes, version, version >= api.first_flexible_version()).get()
}

fn encode<T: Body>(body: &T, api: Api, version: i16) -> Bytes {
    let mut writer = Writer::new(version, version >= api.first_flexible_version());
    writer.put(body);
    writer.into_bytes()
}

/// Messages with something in them, found by decoding random bytes that are mostly small numbers.
fn samples<T: Body>(api: Api, version: i16, seed: u64) -> Vec<T> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let palette: &[u8] = if version >= api.first_flexible_version() {
        &[0, 0, 0, 1, 1, 2]
    } else {
        &[0, 0, 0, 0, 0, 0, 0, 0, 1]
    };
    let noise = std::iter::repeat_with(|| {
        std::iter::repeat_with(|| palette[rng.usize(..palette.len())]).take(300).collect()
    });
    noise.take(60).filter_map(|bytes: Bytes| decode(&bytes, api, version).ok()).collect()
}

struct RoundTrip(u64);

impl Visitor for RoundTrip {
    type Output = bool;

    fn visit<R: Request>(self) -> bool {
        fn holds<T: Body>(api: Api, version: i16, seed: u64) -> bool {
            samples::<T>(api, version, seed).iter().all(|body| {
                let bytes = encode(body, api, version);
                let cut_short = |length| decode::<T>(&bytes.slice(..length), api, version).is_err();
                decode(&bytes, api, version).as_ref() == Ok(body)
                    && (0..bytes.len()).step_by(3).all(cut_short)
            })
        }
        R::API.versions().all(|version| {
            holds::<R>(R::API, version, self.0) && holds::<R::Response>(R::API, version, self.0)
        })
    }
}

#[test]
fn every_message_round_trips_in_every_version_and_fails_when_cut_short() {
    let property: fn(u64) -> bool = |seed| Api::ALL.iter().all(|api| api.visit(RoundTrip(seed)));
    QuickCheck::new().tests(8).rng(Gen::from_size_and_seed(100, 20_270_102)).quickcheck(property);
}

/// Another implementation must read what we write, and write it back the same.
fn agree<Ours: Body, Theirs: Decodable + Encodable + Message>(api: Api) {
    for version in
        api.versions().filter(|version| (Theirs::VERSIONS.min..=Theirs::VERSIONS.max).contains(version))
    {
        let samples: Vec<Ours> = (0..).flat_map(|seed| samples(api, version, seed)).take(60).collect();
        for bytes in samples.iter().map(|body| encode(body, api, version)) {
            let (mut input, mut again) = (bytes.clone(), BytesMut::new());
            Theirs::decode(&mut input, version).unwrap().encode(&mut again, version).unwrap();
            assert_eq!(
                (input.len(), again.freeze()),
                (0, bytes),
                "{} in version {version}",
                std::any::type_name::<Ours>()
            );
        }
    }
}

#[test]
fn another_codec_agrees_on_every_message() {
    macro_rules! compare {
        ($($api:ident $module:ident $request:ident $response:ident)*) => {
            $(agree::<kafka_sansio::wire::$module::$request, theirs::$request>(Api::$api);
              agree::<kafka_sansio::wire::$module::$response, theirs::$response>(Api::$api);)*
            assert_eq!([$(Api::$api),*], Api::ALL);
        };
    }
    compare! {
        Produce produce ProduceRequest ProduceResponse
        Fetch fetch FetchRequest FetchResponse
        ListOffsets list_offsets ListOffsetsRequest ListOffsetsResponse
        Metadata metadata MetadataRequest MetadataResponse
        OffsetCommit offset_commit OffsetCommitRequest OffsetCommitResponse
        OffsetFetch offset_fetch OffsetFetchRequest OffsetFetchResponse
        FindCoordinator find_coordinator FindCoordinatorRequest FindCoordinatorResponse
        JoinGroup join_group JoinGroupRequest JoinGroupResponse
        Heartbeat heartbeat HeartbeatRequest HeartbeatResponse
        LeaveGroup leave_group LeaveGroupRequest LeaveGroupResponse
        SyncGroup sync_group SyncGroupRequest SyncGroupResponse
        DescribeGroups describe_groups DescribeGroupsRequest DescribeGroupsResponse
        SaslHandshake sasl_handshake SaslHandshakeRequest SaslHandshakeResponse
        ApiVersions api_versions ApiVersionsRequest ApiVersionsResponse
        CreateTopics create_topics CreateTopicsRequest CreateTopicsResponse
        DeleteTopics delete_topics DeleteTopicsRequest DeleteTopicsResponse
        DeleteRecords delete_records DeleteRecordsRequest DeleteRecordsResponse
        InitProducerId init_producer_id InitProducerIdRequest InitProducerIdResponse
        AddPartitionsToTxn add_partitions_to_txn AddPartitionsToTxnRequest AddPartitionsToTxnResponse
        AddOffsetsToTxn add_offsets_to_txn AddOffsetsToTxnRequest AddOffsetsToTxnResponse
        EndTxn end_txn EndTxnRequest EndTxnResponse
        TxnOffsetCommit txn_offset_commit TxnOffsetCommitRequest TxnOffsetCommitResponse
        DescribeConfigs describe_configs DescribeConfigsRequest DescribeConfigsResponse
        SaslAuthenticate sasl_authenticate SaslAuthenticateRequest SaslAuthenticateResponse
        IncrementalAlterConfigs incremental_alter_configs IncrementalAlterConfigsRequest IncrementalAlterConfigsResponse
        ConsumerGroupHeartbeat consumer_group_heartbeat ConsumerGroupHeartbeatRequest ConsumerGroupHeartbeatResponse
        ConsumerGroupDescribe consumer_group_describe ConsumerGroupDescribeRequest ConsumerGroupDescribeResponse
        ShareGroupHeartbeat share_group_heartbeat ShareGroupHeartbeatRequest ShareGroupHeartbeatResponse
        ShareFetch share_fetch ShareFetchRequest ShareFetchResponse
        ShareAcknowledge share_acknowledge ShareAcknowledgeRequest ShareAcknowledgeResponse
        ListGroups list_groups ListGroupsRequest ListGroupsResponse
        DescribeAcls describe_acls DescribeAclsRequest DescribeAclsResponse
        CreateAcls create_acls CreateAclsRequest CreateAclsResponse
        DeleteAcls delete_acls DeleteAclsRequest DeleteAclsResponse
        WriteTxnMarkers write_txn_markers WriteTxnMarkersRequest WriteTxnMarkersResponse
        DescribeLogDirs describe_log_dirs DescribeLogDirsRequest DescribeLogDirsResponse
        CreatePartitions create_partitions CreatePartitionsRequest CreatePartitionsResponse
        CreateDelegationToken create_delegation_token CreateDelegationTokenRequest CreateDelegationTokenResponse
        RenewDelegationToken renew_delegation_token RenewDelegationTokenRequest RenewDelegationTokenResponse
        ExpireDelegationToken expire_delegation_token ExpireDelegationTokenRequest ExpireDelegationTokenResponse
        DescribeDelegationToken describe_delegation_token DescribeDelegationTokenRequest DescribeDelegationTokenResponse
        DeleteGroups delete_groups DeleteGroupsRequest DeleteGroupsResponse
        ElectLeaders elect_leaders ElectLeadersRequest ElectLeadersResponse
        AlterPartitionReassignments alter_partition_reassignments AlterPartitionReassignmentsRequest AlterPartitionReassignmentsResponse
        ListPartitionReassignments list_partition_reassignments ListPartitionReassignmentsRequest ListPartitionReassignmentsResponse
        OffsetDelete offset_delete OffsetDeleteRequest OffsetDeleteResponse
        DescribeClientQuotas describe_client_quotas DescribeClientQuotasRequest DescribeClientQuotasResponse
        AlterClientQuotas alter_client_quotas AlterClientQuotasRequest AlterClientQuotasResponse
        DescribeUserScramCredentials describe_user_scram_credentials DescribeUserScramCredentialsRequest DescribeUserScramCredentialsResponse
        AlterUserScramCredentials alter_user_scram_credentials AlterUserScramCredentialsRequest AlterUserScramCredentialsResponse
        DescribeQuorum describe_quorum DescribeQuorumRequest DescribeQuorumResponse
        DescribeProducers describe_producers DescribeProducersRequest DescribeProducersResponse
        DescribeTransactions describe_transactions DescribeTransactionsRequest DescribeTransactionsResponse
        ListTransactions list_transactions ListTransactionsRequest ListTransactionsResponse
        ShareGroupDescribe share_group_describe ShareGroupDescribeRequest ShareGroupDescribeResponse
        StreamsGroupDescribe streams_group_describe StreamsGroupDescribeRequest StreamsGroupDescribeResponse
        DescribeShareGroupOffsets describe_share_group_offsets DescribeShareGroupOffsetsRequest DescribeShareGroupOffsetsResponse
        AlterShareGroupOffsets alter_share_group_offsets AlterShareGroupOffsetsRequest AlterShareGroupOffsetsResponse
        DeleteShareGroupOffsets delete_share_group_offsets DeleteShareGroupOffsetsRequest DeleteShareGroupOffsetsResponse
    }
}

#[test]
fn unknown_tags_are_skipped_at_every_level() {
    use theirs::metadata_response::{MetadataResponsePartition as Partition, MetadataResponseTopic as Topic};
    let tag = || Bytes::from_static(&[0xff; 200]);
    let partition =
        Partition::default().with_leader_epoch(7).with_error_code(999).with_unknown_tagged_field(3, tag());
    let topic = Topic::default().with_partitions(vec![partition; 2]).with_unknown_tagged_field(1000, tag());
    let mut bytes = BytesMut::new();
    theirs::MetadataResponse::default()
        .with_topics(vec![topic])
        .with_error_code(5)
        .with_unknown_tagged_field(0, tag())
        .encode(&mut bytes, 13)
        .unwrap();
    let response: MetadataResponse = decode(&bytes.freeze(), Api::Metadata, 13).unwrap();
    let expected =
        MetadataResponsePartition { leader_epoch: 7, error_code: ErrorCode(999), ..Default::default() };
    assert_eq!(
        (&response.topics[0].partitions, response.error_code),
        (&vec![expected; 2], ErrorCode::LEADER_NOT_AVAILABLE)
    );
}

#[test]
fn error_codes_have_names_and_an_unknown_one_is_kept() {
    for code in -1..=136 {
        let known = kafka_protocol::ResponseError::try_from_code(code)
            .filter(|error| !matches!(error, kafka_protocol::ResponseError::Unknown(_)));
        let name = ErrorCode(code).name().unwrap().replace('_', "");
        assert!(
            known.is_none_or(|error| format!("{error:?}").eq_ignore_ascii_case(&name)),
            "{code} is {name} here, and {known:?} there"
        );
    }
    assert!(ErrorCode::NOT_LEADER_OR_FOLLOWER.is_retriable() && !ErrorCode::MESSAGE_TOO_LARGE.is_retriable());
    assert_eq!((ErrorCode(999).name(), ErrorCode(999).is_retriable()), (None, false));
    assert!(ErrorCode(999).to_string().contains("999"));
}
