//! Admin calls that need several brokers, an authorizer, or a broker that lets a transaction hang.

use kafka_sansio::admin::{Acl, AclFilter, AclOperation, AclPattern, AclResource, Election};
use kafka_sansio::wire::Segments;
use kafka_sansio::wire::fetch::{FetchPartition, FetchRequest, FetchTopic};
use kafka_sansio::wire::produce::{PartitionProduceData, ProduceRequest, TopicProduceData};
use kafka_sansio::{Client, ConfigResource, ErrorCode, Message, NodeId};

use crate::others::{ask, kafka_tool};
use crate::own_cluster::with_cluster;
use crate::scenarios::admin::{codes, until, values};
use crate::scenarios::groups::append;
use crate::scenarios::{self, Bed, assert_says, read_all, transactions};

const PROPERTIES: &str = "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer\n\
    allow.everyone.if.no.acl.found=true\ntransaction.partition.verification.enable=false";

#[test]
fn partitions_move_acls_bind_and_a_hanging_transaction_is_aborted() {
    with_cluster(2, PROPERTIES, async |_, bed| {
        let client = bed.client().await;
        until(bed, 2, async || client.describe_cluster().await.unwrap().brokers.len()).await;
        moves_and_elections(bed).await;
        acls(bed).await;
        hanging_transaction(bed).await;
        scenarios::admin::each_topic_has_its_own_result_and_a_group_is_moved_only_while_empty(bed).await;
    });
}

async fn leader(client: &Client, topic: &str) -> NodeId {
    client.describe_topic(topic).await.unwrap().partitions[0].leader.unwrap()
}

async fn moves_and_elections(bed: &Bed) {
    let (client, name) = bed.topic(1, &[("follower.replication.throttled.replicas", "*")]).await;
    let (admin, p0, old) = (client.admin(), (&name, 0), leader(&client, &name).await);
    let (new, topic) = (NodeId(3 - old.0), client.producer().build().unwrap().topic(&name));
    for _ in 0..5 {
        topic.send(Message::new(vec![0; 900_000])).await.unwrap();
    }
    let throttle = async |rate| {
        admin
            .set_configs(ConfigResource::Broker(new), [("follower.replication.throttled.rate", rate)])
            .await
            .unwrap();
    };
    throttle("1").await;
    let moves = [(p0, Some(vec![new, old])), ((&name, 1), Some(vec![new]))];
    assert_eq!(
        codes(admin.reassign_partitions(moves).await),
        [None, Some(ErrorCode::UNKNOWN_TOPIC_OR_PARTITION)]
    );
    assert_eq!(admin.list_reassignments().await.unwrap()[0].adding, [new]);
    let theirs = kafka_tool(bed, "reassign.ReassignPartitionsCommand", "--list");
    assert_says(theirs, &[&format!("{name}-0: replicas: {new},{old}. adding: {new}.")]);
    values(admin.reassign_partitions([(p0, None)]).await);
    assert_eq!(
        codes(admin.reassign_partitions([(p0, None)]).await),
        [Some(ErrorCode::NO_REASSIGNMENT_IN_PROGRESS)]
    );

    throttle("1000000000").await;
    values(admin.reassign_partitions([(p0, Some(vec![new, old]))]).await);
    until(bed, 0, async || admin.list_reassignments().await.unwrap().len()).await;
    for (election, is_needed) in
        [(Election::Unclean, false), (Election::Preferred, true), (Election::Preferred, false)]
    {
        assert_eq!(values(admin.elect_leaders(election, [p0]).await), [is_needed]);
    }
    until(bed, new, async || leader(&client, &name).await).await;
    let theirs = kafka_tool(bed, "TopicCommand", &format!("--describe --topic {name}"));
    assert_says(theirs, &[&format!("Partition: 0 Leader: {new} Replicas: {new},{old}")]);
}

async fn acls(bed: &Bed) {
    let (client, name) = bed.topic(1, &[]).await;
    let (admin, topic) = (client.admin(), client.producer().build().unwrap().topic(&name));
    let acls = [
        Acl::allow("User:*", AclOperation::All, AclResource::Topic, &name[..name.len() - 1]).prefixed(),
        Acl::deny("User:ANONYMOUS", AclOperation::Write, AclResource::Topic, &name),
    ];
    let bad = Acl::allow("no type", AclOperation::Read, AclResource::Topic, &name);
    let created = codes(admin.create_acls(acls.iter().cloned().chain([bad])).await);
    assert_eq!(created, [None, None, Some(ErrorCode::INVALID_REQUEST)]);
    let filter =
        AclFilter { name: Some(name.clone()), pattern: Some(AclPattern::Match), ..AclFilter::default() };
    until(bed, acls.to_vec(), async || admin.describe_acls(filter.clone()).await.unwrap()).await;
    let listed =
        ["patternType=PREFIXED", "principal=User:ANONYMOUS, host=*, operation=WRITE, permissionType=DENY"];
    assert_says(kafka_tool(bed, "AclCommand", "--list"), &listed);
    let refusal = async || topic.send(Message::new("x")).await.err().and_then(|error| error.error().code());
    until(bed, Some(ErrorCode::TOPIC_AUTHORIZATION_FAILED), &refusal).await;
    assert_eq!(
        values(admin.delete_acls([acls[1].clone().into(), AclFilter::default()]).await).concat().len(),
        3
    );
    until(bed, None, &refusal).await;
}

/// A batch of one transaction is copied into a partition that its coordinator knows nothing of.
async fn hanging_transaction(bed: &Bed) {
    let ((client, name), (_, stuck)) = (bed.topic(1, &[]).await, bed.topic(1, &[]).await);
    let (admin, producer) = (client.admin(), transactions::producer(&client, &name).await);
    let mut transaction = producer.begin().await.unwrap();
    producer.topic(&name).send(Message::new("hangs")).await.unwrap();
    let state = values(admin.describe_producers([(&name, 0)]).await).remove(0).remove(0);
    let described = values(admin.describe_transactions([&name]).await).remove(0);
    let theirs = kafka_tool(bed, "TransactionsCommand", &format!("describe --transactional-id {name}"));
    let (id, epoch, timeout) = (described.producer_id, described.epoch, described.timeout.as_millis());
    let row = format!("{name} {id} {epoch} {} {timeout} {} ", described.state, described.started_at.unwrap());
    assert_says(theirs, &[&row, &format!(" {name}-0")]);
    assert_eq!(
        (state.open_since, described.producer_id, described.partitions),
        (Some(0), state.producer_id, vec![(&name, 0).into()])
    );
    let listed = admin.list_transactions().await.unwrap().remove(0);
    let theirs = kafka_tool(bed, "TransactionsCommand", "list");
    assert_says(theirs, &[&listed.id, &format!(" {} {}", listed.producer_id, listed.state), "Ongoing"]);
    assert_says(admin.abort_transaction((&name, 0), 0).await.unwrap_err(), &["does not hang"]);

    let brokers = Vec::from_iter(bed.bootstrap.split(','));
    let address = async |topic| brokers[leader(&client, topic).await.0 as usize - 1];
    let partitions = vec![FetchPartition { partition_max_bytes: 1000, ..Default::default() }];
    let topics = vec![FetchTopic { topic: name.clone(), partitions, ..Default::default() }];
    let fetched = ask(address(&name).await, 4, &FetchRequest { topics, ..Default::default() });
    let records = fetched.responses[0].partitions[0].records.clone().map(|batch| Segments(vec![batch]));
    let partition_data = vec![PartitionProduceData { index: 0, records }];
    let topic_data = vec![TopicProduceData { name: stuck.clone(), partition_data, ..Default::default() }];
    append(&client, &stuck, 0, 0..1).await;
    ask(
        address(&stuck).await,
        9,
        &ProduceRequest { transactional_id: Some(name.clone()), acks: -1, timeout_ms: 5000, topic_data },
    );
    transaction.commit().await.unwrap();
    append(&client, &stuck, 0, 1..2).await;
    assert_eq!(scenarios::values(&read_all(&client, &stuck).await), ["0"]);

    let theirs =
        kafka_tool(bed, "TransactionsCommand", &format!("describe-producers --topic {stuck} --partition 0"));
    let open = values(admin.describe_producers([(&stuck, 0)]).await)
        .concat()
        .into_iter()
        .find(|it| it.open_since.is_some())
        .unwrap();
    assert_says(theirs, &[&format!(" 0 {} 1", open.last_timestamp.unwrap())]);
    assert_says(admin.abort_transaction((&stuck, 0), 0).await.unwrap_err(), &["some began at [1]"]);
    admin.abort_transaction((&stuck, 0), 1).await.unwrap();
    assert_eq!(scenarios::values(&read_all(&client, &stuck).await), ["0", "1"]);
}
