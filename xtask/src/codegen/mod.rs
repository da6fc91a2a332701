//! Writes `src/wire/generated` from the message definitions in the Java client's jars.

mod definition;
mod emit;

use std::fs;
use std::process::Command;

use anyhow::Result;
use heck::ToSnakeCase;

use self::definition::Definitions;
use crate::release::{NEWEST, Release};
use crate::shell::{root, run};

/// The APIs in use.
const APIS: &[&str] = &[
    "Produce",
    "Fetch",
    "ListOffsets",
    "Metadata",
    "OffsetCommit",
    "OffsetFetch",
    "FindCoordinator",
    "JoinGroup",
    "Heartbeat",
    "LeaveGroup",
    "SyncGroup",
    "DescribeGroups",
    "SaslHandshake",
    "ApiVersions",
    "CreateTopics",
    "DeleteTopics",
    "DeleteRecords",
    "InitProducerId",
    "AddPartitionsToTxn",
    "AddOffsetsToTxn",
    "EndTxn",
    "TxnOffsetCommit",
    "DescribeConfigs",
    "SaslAuthenticate",
    "IncrementalAlterConfigs",
    "ConsumerGroupHeartbeat",
    "ConsumerGroupDescribe",
    "ShareGroupHeartbeat",
    "ShareFetch",
    "ShareAcknowledge",
    "ListGroups",
    "DescribeAcls",
    "CreateAcls",
    "DeleteAcls",
    "WriteTxnMarkers",
    "DescribeLogDirs",
    "CreatePartitions",
    "CreateDelegationToken",
    "RenewDelegationToken",
    "ExpireDelegationToken",
    "DescribeDelegationToken",
    "DeleteGroups",
    "ElectLeaders",
    "AlterPartitionReassignments",
    "ListPartitionReassignments",
    "OffsetDelete",
    "DescribeClientQuotas",
    "AlterClientQuotas",
    "DescribeUserScramCredentials",
    "AlterUserScramCredentials",
    "DescribeQuorum",
    "DescribeProducers",
    "DescribeTransactions",
    "ListTransactions",
    "ShareGroupDescribe",
    "StreamsGroupDescribe",
    "DescribeShareGroupOffsets",
    "AlterShareGroupOffsets",
    "DeleteShareGroupOffsets",
];

/// The last release that defines the versions and fields which 4.0 dropped.
const LAST_WITH_OLD_VERSIONS: &str = "3.9.2";

pub fn generate() -> Result<()> {
    let newest = Definitions::unpack(&Release::get(NEWEST)?)?;
    let older = Definitions::unpack(&Release::get(LAST_WITH_OLD_VERSIONS)?)?;
    let folder = root().join("src/wire/generated");
    fs::create_dir_all(&folder)?;
    let mut requests = Vec::new();
    for api in APIS {
        let read = |kind| newest.read_merged(&format!("{api}{kind}"), &older);
        let (request, mut response) = (read("Request")?, read("Response")?);
        response.keep_apart_from(&request);
        fs::write(folder.join(format!("{}.rs", api.to_snake_case())), emit::api(api, &request, &response)?)?;
        requests.push((*api, request));
    }
    fs::write(folder.join("mod.rs"), emit::index(&requests))?;
    run(Command::new("rustfmt").args(["--edition", "2024"]).arg(folder.join("mod.rs")))
}
