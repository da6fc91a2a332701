//! Admin calls under faults, where the simulator has no model of their subject and fixed answers stand in.

use std::fmt::Debug;

use kafka_sansio::admin::{
    Acl, AclFilter, AclOperation, AclResource, Each, Election, NewToken, QuotaEntity, ScramCredential,
    ScramMechanism,
};
use kafka_sansio::sim::{Api, Fault, Simulation};
use kafka_sansio::wire::{self, Request};
use kafka_sansio::{Admin, Error, ErrorCode, NodeId};

use crate::rig::*;

const MOVED: ErrorCode = ErrorCode::NOT_CONTROLLER;
const NOT_LEADER: ErrorCode = ErrorCode::NOT_LEADER_OR_FOLLOWER;
const LATE: ErrorCode = ErrorCode::REQUEST_TIMED_OUT;

fn one<T: Default>(list: &mut Vec<T>) -> &mut T {
    list.push_mut(T::default())
}

fn all<K, T>(each: Result<Each<K, T>, Error>) -> Result<Vec<(K, T)>, Error> {
    each?.all()
}

/// The call gives the same after lost requests, lost answers, silence and the `passing` code as with no fault, and a
/// final code ends it.
fn check<R: Request, T: PartialEq + Debug>(
    passing: ErrorCode,
    fill: fn(&mut R::Response, ErrorCode),
    call: impl AsyncFn(Admin) -> Result<T, Error>,
) {
    Simulation::new(0).run(async |sim| {
        sim.cluster(|cluster| {
            cluster.create_topic(TOPIC, 1);
            cluster.stand_in::<R>(fill);
        });
        let rig = Rig { client: sim.connect(sim.config()).await.unwrap(), sim };
        let undisturbed = call(rig.client.admin()).await.unwrap();
        rig.inject(R::API, [Fault::LoseRequest, Fault::Refuse(passing), Fault::LoseReply, Fault::Hang]);
        assert_eq!(call(rig.client.admin()).await, Ok(undisturbed), "{:?}", R::API);
        assert_eq!(rig.sim.cluster(|cluster| cluster.clear_faults()), 0);
        let forbidden = ErrorCode::CLUSTER_AUTHORIZATION_FAILED;
        rig.inject(R::API, [Fault::Refuse(forbidden)]);
        assert_eq!(call(rig.client.admin()).await.unwrap_err().code(), Some(forbidden), "{:?}", R::API);
    });
}

#[test]
fn acls_outlast_faults() {
    let acl = || Acl::allow("User:ada", AclOperation::Read, AclResource::Topic, TOPIC);
    check::<wire::describe_acls::DescribeAclsRequest, _>(
        LATE,
        |it, code| (it.error_code, one(&mut one(&mut it.resources).acls).operation) = (code, 3),
        async |admin| admin.describe_acls(AclFilter::default()).await,
    );
    check::<wire::create_acls::CreateAclsRequest, _>(
        MOVED,
        |it, code| one(&mut it.results).error_code = code,
        async |admin| all(admin.create_acls([acl()]).await),
    );
    check::<wire::delete_acls::DeleteAclsRequest, _>(
        MOVED,
        |it, code| one(&mut it.filter_results).error_code = code,
        async |admin| all(admin.delete_acls([acl()]).await),
    );
}

#[test]
fn quotas_and_credentials_outlast_faults() {
    let credential = || ScramCredential::new("ada", ScramMechanism::Sha256);
    check::<wire::describe_client_quotas::DescribeClientQuotasRequest, _>(
        LATE,
        |it, code| (it.error_code, one(&mut one(it.entries.insert(Vec::new())).values).value) = (code, 1.0),
        async |admin| admin.describe_quotas().await,
    );
    check::<wire::alter_client_quotas::AlterClientQuotasRequest, _>(
        MOVED,
        |it, code| one(&mut it.entries).error_code = code,
        async |admin| all(admin.alter_quotas([(QuotaEntity::default().user(None), "rate", Some(1.0))]).await),
    );
    check::<wire::describe_user_scram_credentials::DescribeUserScramCredentialsRequest, _>(
        LATE,
        |it, code| (it.error_code, one(&mut one(&mut it.results).credential_infos).mechanism) = (code, 1),
        async |admin| admin.describe_scram_credentials().await,
    );
    check::<wire::alter_user_scram_credentials::AlterUserScramCredentialsRequest, _>(
        MOVED,
        |it, code| one(&mut it.results).error_code = code,
        async |admin| {
            let mut changed = all(admin.set_scram_credentials([(credential(), "s3cret")]).await)?;
            changed.extend(all(admin.delete_scram_credentials([credential()]).await)?);
            Ok(changed)
        },
    );
}

#[test]
fn tokens_outlast_faults() {
    check::<wire::create_delegation_token::CreateDelegationTokenRequest, _>(
        MOVED,
        |it, code| (it.error_code, it.token_id) = (code, "id".into()),
        async |admin| admin.create_token(NewToken::default()).await,
    );
    check::<wire::describe_delegation_token::DescribeDelegationTokenRequest, _>(
        LATE,
        |it, code| (it.error_code, one(&mut it.tokens).token_id) = (code, "id".into()),
        async |admin| admin.describe_tokens().await,
    );
    check::<wire::renew_delegation_token::RenewDelegationTokenRequest, _>(
        MOVED,
        |it, code| (it.error_code, it.expiry_timestamp_ms) = (code, 7),
        async |admin| admin.renew_token(b"hmac", None).await,
    );
    check::<wire::expire_delegation_token::ExpireDelegationTokenRequest, _>(
        MOVED,
        |it, code| (it.error_code, it.expiry_timestamp_ms) = (code, 7),
        async |admin| admin.expire_token(b"hmac", None).await,
    );
}

#[test]
fn moves_and_elections_outlast_faults() {
    check::<wire::alter_partition_reassignments::AlterPartitionReassignmentsRequest, _>(
        MOVED,
        |it, code| {
            let topic = one(&mut it.responses);
            (topic.name, one(&mut topic.partitions).error_code) = (TOPIC.into(), code);
        },
        async |admin| all(admin.reassign_partitions([(P0, Some(vec![NodeId(2)]))]).await),
    );
    check::<wire::list_partition_reassignments::ListPartitionReassignmentsRequest, _>(
        MOVED,
        |it, code| (it.error_code, one(&mut one(&mut it.topics).partitions).replicas) = (code, vec![2]),
        async |admin| admin.list_reassignments().await,
    );
    check::<wire::elect_leaders::ElectLeadersRequest, _>(
        MOVED,
        |it, code| {
            let topic = one(&mut it.replica_election_results);
            (topic.topic, one(&mut topic.partition_result).error_code) = (TOPIC.into(), code);
        },
        async |admin| all(admin.elect_leaders(Election::Preferred, [P0]).await),
    );
}

#[test]
fn disks_and_the_quorum_outlast_faults() {
    check::<wire::describe_log_dirs::DescribeLogDirsRequest, _>(
        LATE,
        |it, code| (it.error_code, one(&mut it.results).log_dir) = (code, "logs".into()),
        async |admin| all(admin.describe_log_dirs().await),
    );
    check::<wire::describe_quorum::DescribeQuorumRequest, _>(
        NOT_LEADER,
        |it, code| one(&mut one(&mut it.topics).partitions).error_code = code,
        async |admin| admin.describe_quorum().await,
    );
}

fn one_open_transaction(it: &mut wire::describe_producers::DescribeProducersResponse, code: ErrorCode) {
    let topic = one(&mut it.topics);
    let partition = one(&mut topic.partitions);
    (topic.name, partition.error_code) = (TOPIC.into(), code);
    one(&mut partition.active_producers).current_txn_start_offset = 5;
}

#[test]
fn producers_and_transactions_outlast_faults() {
    check::<wire::describe_producers::DescribeProducersRequest, _>(
        NOT_LEADER,
        one_open_transaction,
        async |admin| all(admin.describe_producers([P0]).await),
    );
    check::<wire::list_transactions::ListTransactionsRequest, _>(
        ErrorCode::COORDINATOR_LOAD_IN_PROGRESS,
        |it, code| (it.error_code, one(&mut it.transaction_states).producer_id) = (code, 7),
        async |admin| admin.list_transactions().await,
    );
    check::<wire::describe_transactions::DescribeTransactionsRequest, _>(
        ErrorCode::NOT_COORDINATOR,
        |it, code| one(&mut it.transaction_states).error_code = code,
        async |admin| all(admin.describe_transactions(["x"]).await),
    );
}

#[test]
fn an_abort_whose_answer_is_lost_is_not_sent_again() {
    Simulation::new(0).run(async |sim| {
        sim.cluster(|cluster| {
            cluster.create_topic(TOPIC, 1);
            cluster.stand_in::<wire::describe_producers::DescribeProducersRequest>(one_open_transaction);
            cluster.stand_in::<wire::list_transactions::ListTransactionsRequest>(|_, _| {});
            cluster.stand_in::<wire::write_txn_markers::WriteTxnMarkersRequest>(|it, code| {
                one(&mut one(&mut one(&mut it.markers).topics).partitions).error_code = code;
            });
        });
        let rig = Rig { client: sim.connect(sim.config()).await.unwrap(), sim };
        rig.inject(Api::DescribeProducers, [Fault::LoseReply, Fault::Refuse(NOT_LEADER)]);
        rig.inject(Api::WriteTxnMarkers, [Fault::LoseReply]);
        assert_says(rig.client.admin().abort_transaction(P0, 5).await.unwrap_err(), &["connection"]);
        assert_eq!(rig.served(Api::WriteTxnMarkers), 1);
        rig.client.admin().abort_transaction(P0, 5).await.unwrap();
    });
}
