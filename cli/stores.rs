//! The places where a group's offsets can live, behind one interface.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use kafka_sansio::coordination::{Consul, ZooKeeper};
use kafka_sansio::{Client, Committed, Tls, TopicPartition};

/// A store, as the command line names it.
#[derive(Clone, PartialEq)]
pub enum Place {
    Kafka,
    ZooKeeper(String),
    Consul(String),
}

#[derive(clap::Args)]
pub struct ServiceOptions {
    /// Where locks and rosters are in ZooKeeper [default: kafka-sansio in the chroot]
    #[arg(long, value_name = "PATH")]
    zookeeper_root: Option<String>,
    /// What Consul's keys start with [default: kafka-sansio]
    #[arg(long, value_name = "PREFIX")]
    consul_prefix: Option<String>,
    /// Consul's ACL token
    #[arg(long, env = "CONSUL_HTTP_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    consul_token: Option<String>,
    /// A PEM file of the authorities to trust for Consul [default: the platform's]
    #[arg(long, env = "CONSUL_CACERT", value_name = "FILE")]
    consul_ca: Option<PathBuf>,
    /// A PEM file with a client certificate and its key, for Consul
    #[arg(long, value_name = "FILE")]
    consul_identity: Option<PathBuf>,
}

pub enum Store {
    Kafka(Client),
    ZooKeeper(ZooKeeper),
    Consul(Consul),
}

impl Place {
    pub fn parse(text: &str) -> Result<Self> {
        let (kind, address) = text.trim().split_once('=').unwrap_or((text.trim(), ""));
        Ok(match (kind.trim().to_ascii_lowercase().as_str(), address.trim()) {
            ("kafka", "") => Self::Kafka,
            ("zookeeper", address) if !address.is_empty() => Self::ZooKeeper(address.into()),
            ("consul", address) if !address.is_empty() => Self::Consul(address.into()),
            _ => bail!("give kafka, zookeeper=HOST:PORT[/CHROOT] or consul=URL"),
        })
    }

    pub fn open(&self, client: &Client, options: &ServiceOptions) -> Result<Store> {
        Ok(match self {
            Self::Kafka => Store::Kafka(client.clone()),
            Self::ZooKeeper(connect) => Store::ZooKeeper(match &options.zookeeper_root {
                Some(root) => ZooKeeper::new(connect).root(root),
                None => ZooKeeper::new(connect),
            }),
            Self::Consul(url) => Store::Consul(options.consul(url)?),
        })
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Kafka => "Kafka",
            Self::ZooKeeper(_) => "ZooKeeper",
            Self::Consul(_) => "Consul",
        })
    }
}

impl ServiceOptions {
    fn consul(&self, url: &str) -> Result<Consul> {
        let read =
            |path: &PathBuf| std::fs::read(path).with_context(|| format!("cannot read {}", path.display()));
        let mut consul = Consul::new(url);
        if let Some(prefix) = &self.consul_prefix {
            consul = consul.prefix(prefix);
        }
        if let Some(token) = &self.consul_token {
            consul = consul.token(token);
        }
        if let Some(path) = &self.consul_ca {
            consul = consul.trusting(Tls::from_ca_pem(read(path)?)?);
        }
        if let Some(pem) = self.consul_identity.as_ref().map(read).transpose()? {
            consul = consul.with_identity_pem(&pem, &pem)?;
        }
        Ok(consul)
    }
}

impl Store {
    pub async fn members(&self, group: &str) -> Result<Vec<String>> {
        Ok(match self {
            Self::Kafka(client) => client
                .admin()
                .describe_group(group)
                .await?
                .into_iter()
                .flat_map(|it| it.members)
                .map(|it| it.id)
                .collect(),
            Self::ZooKeeper(zookeeper) => zookeeper.members(group).await?,
            Self::Consul(consul) => consul.members(group).await?,
        })
    }

    pub async fn offsets(
        &self,
        group: &str,
        partitions: Vec<TopicPartition>,
    ) -> Result<Vec<Option<Committed>>> {
        let offsets = match self {
            Self::Kafka(client) => {
                let stored =
                    BTreeMap::from_iter(client.admin().group_offsets(group, &partitions).await?.all()?);
                return Ok(partitions.iter().map(|partition| stored[partition].clone()).collect());
            }
            Self::ZooKeeper(zookeeper) => zookeeper.offsets(group, partitions),
            Self::Consul(consul) => consul.offsets(group, partitions),
        };
        Ok(offsets.await?.into_iter().map(|offset| offset.map(Committed::new)).collect())
    }

    pub async fn set_offsets(&self, group: &str, offsets: Vec<(TopicPartition, Committed)>) -> Result<()> {
        let bare =
            offsets.iter().map(|(partition, committed)| (partition.clone(), committed.offset)).collect();
        let setting = match self {
            Self::Kafka(client) => {
                return Ok(client.admin().set_group_offsets(group, offsets).await?.all().map(drop)?);
            }
            Self::ZooKeeper(zookeeper) => zookeeper.set_offsets(group, bare),
            Self::Consul(consul) => consul.set_offsets(group, bare),
        };
        Ok(setting.await?)
    }
}
