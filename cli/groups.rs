//! `ksio groups`.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, ensure};
use kafka_sansio::admin::{GroupDescription, MemberDescription};
use kafka_sansio::{Admin, Error, TopicPartition};

use crate::position::{FORMS, Position};
use crate::table::{Output, row};
use crate::{Connection, Failures, migrate, topics, warn};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the groups of every kind
    List(Common),
    /// Show groups' states and members
    Describe {
        #[arg(required = true)]
        groups: Vec<String>,
        #[command(flatten)]
        common: Common,
    },
    /// Show how far behind a group is in each partition
    Lag {
        group: String,
        #[command(flatten)]
        common: Common,
    },
    /// Set a group's offset in one partition. The group must have no live members
    SetOffset {
        group: String,
        /// The topic
        #[arg(short, long)]
        topic: String,
        /// The partition
        #[arg(short, long)]
        partition: i32,
        #[arg(short, long, value_parser = Position::parse, allow_hyphen_values = true, help = format!("The next record to read: {FORMS}"))]
        offset: Position,
        #[command(flatten)]
        change: Change,
    },
    /// Set a group's offsets in whole topics. The group must have no live members
    Reset {
        group: String,
        /// A topic; it may be repeated [default: each in which the group has an offset]
        #[arg(short, long)]
        topic: Vec<String>,
        #[arg(short = 'o', long, value_parser = Position::parse, allow_hyphen_values = true, help = format!("Where to: {FORMS}"))]
        to: Position,
        #[command(flatten)]
        change: Change,
    },
    /// Delete groups with their offsets
    Delete {
        #[arg(required = true)]
        groups: Vec<String>,
        /// Delete only their offsets in this topic; it may be repeated
        #[arg(short, long)]
        topic: Vec<String>,
        #[command(flatten)]
        change: Change,
    },
    /// Copy a group's offsets from one store to another
    Migrate(Box<migrate::Options>),
}

#[derive(clap::Args)]
pub struct Common {
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct Change {
    #[command(flatten)]
    common: Common,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(command: Command, failures: &mut Failures) -> Result<()> {
    match command {
        Command::List(Common { connection, output }) => {
            let groups = connection.open().await?.admin().list_groups().await?;
            let rows = groups.into_iter().map(|it| row![it.id, it.kind.to_string(), it.state]);
            output.print(["group", "kind", "state"], rows)?;
        }
        Command::Describe { groups, common } => {
            let admin = common.connection.open().await?.admin();
            describe(failures.sift(admin.describe_groups(groups).await?), common.output)?;
        }
        Command::Lag { group, common } => {
            let lags = failures.sift(common.connection.open().await?.admin().group_lag(group).await?);
            let rows = lags
                .into_iter()
                .map(|(at, it)| row![*at.topic, at.partition, it.committed, it.end, it.lag, it.members]);
            common.output.print(["topic", "partition", "committed", "end", "lag", "members"], rows)?;
        }
        Command::SetOffset { group, topic, partition, offset, change } => {
            let admin = change.common.connection.open().await?.admin();
            set(&admin, &group, &[(topic, partition).into()], offset, &change, failures).await?;
        }
        Command::Reset { group, mut topic, to, change } => {
            let client = change.common.connection.open().await?;
            if topic.is_empty() {
                topic.extend(
                    client.admin().list_group_offsets(&group).await?.keys().map(|it| it.topic.to_string()),
                );
                ensure!(!topic.is_empty(), "group {group:?} has no offsets, so name a topic with -t");
            }
            let partitions = topics::partitions(&client, &topic).await?;
            set(&client.admin(), &group, &partitions, to, &change, failures).await?;
        }
        Command::Delete { groups, topic, change } => {
            let admin = change.common.connection.open().await?.admin();
            let groups = failures.sift(admin.describe_groups(groups).await?);
            match topic.is_empty() {
                true => delete(&admin, groups, &change, failures).await?,
                false => delete_offsets(&admin, groups, &topic, &change, failures).await?,
            }
        }
        Command::Migrate(options) => migrate::run(*options, failures).await?,
    }
    Ok(())
}

/// A group that has no members gets a row too.
fn describe(groups: Vec<(String, GroupDescription)>, output: Output) -> Result<()> {
    let rows = groups.iter().flat_map(|(id, group)| {
        let members = group.members.iter().map(Some).chain(group.members.is_empty().then_some(None));
        members.map(move |member: Option<&MemberDescription>| {
            let partitions = member
                .iter()
                .flat_map(|it| &it.assignment)
                .map(|it| format!("{}:{}", it.topic, it.partition));
            row![
                id,
                group.kind.to_string(),
                group.state,
                group.assignor,
                member.map(|it| &it.id),
                member.and_then(|it| it.instance_id.as_ref()),
                member.map(|it| &it.client_id),
                member.map(|it| &it.host),
                Vec::from_iter(partitions),
            ]
        })
    });
    if !groups.is_empty() {
        output.print(
            ["group", "kind", "state", "assignor", "member", "instance", "client", "host", "partitions"],
            rows,
        )?;
    }
    Ok(())
}

async fn set(
    admin: &Admin,
    group: &str,
    partitions: &[TopicPartition],
    to: Position,
    change: &Change,
    failures: &mut Failures,
) -> Result<()> {
    let (mut offsets, before) = (to.find(admin, partitions).await?, admin.list_group_offsets(group).await?);
    let described = admin.describe_group(group).await?;
    if described.is_none() {
        warn(format_args!("there is no group {group:?} yet; offsets make it a consumer group"));
    }
    match described.map_or(0, |it| it.members.len()) {
        _ if !change.dry_run => {
            let set =
                BTreeMap::from_iter(failures.sift(admin.set_group_offsets(group, offsets.clone()).await?));
            offsets.retain(|partition, _| set.contains_key(partition));
        }
        0 => {}
        members => failures.add(Error::GroupInUse { group: group.into(), members }),
    }
    let rows =
        offsets.iter().map(|(at, to)| row![*at.topic, at.partition, before.get(at).map(|it| it.offset), to]);
    let (output, did) = (change.common.output, if change.dry_run { "would set" } else { "set" });
    output.print(["topic", "partition", "was", "becomes"], rows)?;
    Ok(output.say(format_args!("{did} {} offset(s)", offsets.len()))?)
}

async fn delete(
    admin: &Admin,
    groups: Vec<(String, GroupDescription)>,
    change: &Change,
    failures: &mut Failures,
) -> Result<()> {
    let mut groups = failures.sift(groups.into_iter().map(|(id, group)| match group.members.len() {
        0 => (id, Ok(())),
        count => (String::new(), Err(anyhow!("group {id:?} has {count} live member(s): stop them first"))),
    }));
    if !change.dry_run {
        groups = failures.sift(admin.delete_groups(groups.iter().map(|(id, ())| id)).await?);
    }
    let did = if change.dry_run { "would delete" } else { "deleted" };
    Ok(match change.common.output {
        output @ Output { json: true } => output.print(["group"], groups.iter().map(|(id, ())| row![id])),
        output => groups.iter().try_for_each(|(id, ())| output.say(format_args!("{did} group {id}"))),
    }?)
}

async fn delete_offsets(
    admin: &Admin,
    groups: Vec<(String, GroupDescription)>,
    topics: &[String],
    change: &Change,
    failures: &mut Failures,
) -> Result<()> {
    let mut rows = Vec::new();
    for (id, group) in groups {
        let Some((_, mut offsets)) = failures.sift([((), admin.list_group_offsets(&id).await)]).pop() else {
            continue;
        };
        offsets.retain(|partition, _| topics.iter().any(|topic| **topic == *partition.topic));
        let mut assigned = group.members.iter().flat_map(|member| &member.assignment);
        if let Some(topic) = topics.iter().find(|topic| offsets.keys().all(|it| *it.topic != ***topic)) {
            failures.add(format_args!("group {id:?} has no offsets in topic {topic:?}"));
            continue;
        } else if let Some(read) = assigned.find(|it| topics.iter().any(|topic| **topic == *it.topic)) {
            failures.add(format_args!("group {id:?} has a live member that reads {read}: stop it first"));
            continue;
        } else if !change.dry_run {
            let deleting =
                admin.delete_group_offsets(&id, offsets.keys()).await.map_err(|error| failures.add(error));
            let deleted = BTreeMap::from_iter(failures.sift(deleting.map_or(Vec::new(), Vec::from_iter)));
            offsets.retain(|partition, _| deleted.contains_key(partition));
        }
        rows.extend(offsets.iter().map(|(at, was)| row![id, *at.topic, at.partition, was.offset]));
    }
    let (output, did, count) =
        (change.common.output, if change.dry_run { "would delete" } else { "deleted" }, rows.len());
    output.print(["group", "topic", "partition", "was"], rows)?;
    Ok(output.say(format_args!("{did} {count} offset(s)"))?)
}
