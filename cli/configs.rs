//! `ksio configs`.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use kafka_sansio::admin::{ConfigChange, ConfigEntry, ConfigSource};
use kafka_sansio::{Admin, ConfigResource, NodeId};

use crate::table::{Output, row};
use crate::{Connection, pair};

const HIDDEN: &str = "(hidden)";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the settings that are not at Kafka's default
    Get {
        #[command(flatten)]
        subject: Subject,
        /// Show only these, whatever their values
        keys: Vec<String>,
        /// Show every setting
        #[arg(long)]
        all: bool,
    },
    /// Change some settings, all or none
    Set {
        #[command(flatten)]
        subject: Subject,
        #[arg(value_name = "KEY=VALUE", value_parser = pair, required_unless_present = "unset")]
        entries: Vec<(String, String)>,
        /// Let a setting go back to its default
        #[arg(long, value_name = "KEY")]
        unset: Vec<String>,
        /// Show what would be asked for, and change nothing. The values are not checked
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(clap::Args)]
pub struct Subject {
    #[arg(value_enum, ignore_case = true)]
    kind: Kind,
    /// Its name, or a broker's id. The broker `all` has what applies to every one
    name: String,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    Topic,
    Group,
    Broker,
    Loggers,
    ClientMetrics,
}

impl Subject {
    async fn open(&self) -> Result<(Admin, ConfigResource, Vec<ConfigEntry>)> {
        let (name, node) =
            (self.name.clone(), || self.name.parse().map(NodeId).context("a broker is named by its id"));
        let resource = match self.kind {
            Kind::Topic => ConfigResource::Topic(name),
            Kind::Group => ConfigResource::Group(name),
            Kind::Broker if name.eq_ignore_ascii_case("all") => ConfigResource::AllBrokers,
            Kind::Broker => ConfigResource::Broker(node()?),
            Kind::Loggers => ConfigResource::Loggers(node()?),
            Kind::ClientMetrics => ConfigResource::ClientMetrics(name),
        };
        let admin = self.connection.open().await?.admin();
        let (resource, entries) = admin.describe_configs([resource]).await?.all()?.remove(0);
        Ok((admin, resource, entries))
    }
}

pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::Get { subject, keys, all } => {
            let (_, resource, entries) = subject.open().await?;
            let find = |key: &String| {
                entries
                    .iter()
                    .find(|it| it.name == *key)
                    .with_context(|| format!("{resource} has no setting {key:?}"))
            };
            let shown = match keys.is_empty() {
                true => Vec::from_iter(entries.iter().filter(|it| all || it.source != ConfigSource::Default)),
                false => keys.iter().map(find).collect::<Result<_>>()?,
            };
            let rows = shown
                .into_iter()
                .map(|it| row![it.name, format!("{:?}", it.source).to_lowercase(), value(it)]);
            Ok(subject.output.print(["name", "source", "value"], rows)?)
        }
        Command::Set { subject, entries, unset, dry_run } => {
            let (admin, resource, before) = subject.open().await?;
            let changes = entries
                .iter()
                .map(|(key, to)| (key, Some(to.as_str())))
                .chain(unset.iter().map(|key| (key, None)));
            let mut keys = BTreeSet::new();
            for (key, to) in changes.clone() {
                ensure!(keys.insert(key), "{key:?} is given twice");
                ensure!(
                    to.is_some() || before.iter().any(|it| it.name == *key),
                    "{resource} has no setting {key:?}"
                );
            }
            if !dry_run {
                let change = |(key, to): (_, Option<_>)| {
                    to.map_or(ConfigChange::unset(key), |to| ConfigChange::set(key, to))
                };
                admin.alter_configs(changes.clone().map(|it| (resource.clone(), change(it)))).await?.all()?;
            }
            let rows = changes.map(|(key, to)| {
                let was = before.iter().find(|it| it.name == *key);
                // A broker lists no listener's own password until it is set.
                let is_secret = was.map_or(matches!(subject.kind, Kind::Broker), |it| it.is_sensitive);
                row![key, was.and_then(value), to.map(|to| if is_secret { HIDDEN } else { to })]
            });
            subject.output.print(["name", "was", "becomes"], rows)?;
            Ok(subject
                .output
                .say(format_args!("{} {resource}", if dry_run { "would change" } else { "changed" }))?)
        }
    }
}

fn value(entry: &ConfigEntry) -> Option<&str> {
    if entry.is_sensitive { Some(HIDDEN) } else { entry.value.as_deref() }
}
