//! A client's configuration.

use std::fmt;
use std::time::Duration;

use crate::base::{Address, Error, Surroundings};
use crate::cluster::{Cluster, ClusterSettings};
use crate::conn::ConnectionSettings;

/// How to reach a cluster. A bootstrap list alone, as `&str` or `String`, converts into one.
///
/// ```
/// use std::time::Duration;
///
/// let config = kafka_sansio::Config::new("kafka-1:9092,kafka-2:9092")
///     .client_id("billing")
///     .wait_for_cluster(Duration::from_secs(60));
/// ```
#[derive(Clone)]
#[must_use]
pub struct Config {
    pub(crate) bootstrap: Result<Vec<Address>, Error>,
    pub(crate) cluster: ClusterSettings,
    pub(crate) connection: ConnectionSettings,
    pub(crate) presets: Presets,
    /// The host is told these at the start.
    pub(crate) warnings: Vec<String>,
    #[cfg(feature = "metrics")]
    pub(super) metrics: Option<Duration>,
}

/// What each of a client's builders starts from.
#[derive(Clone, Default)]
pub(crate) struct Presets {
    pub producer: crate::produce::Settings,
    pub consumer: crate::fetch::Settings,
    pub group: crate::group::GroupSettings,
}

impl Config {
    /// `bootstrap` lists `HOST:PORT` entries, apart by commas. One that works is enough. The port
    /// defaults to 9092. A fault in the list is reported on connecting.
    pub fn new(bootstrap: impl AsRef<str>) -> Self {
        Self {
            bootstrap: Address::parse_list(bootstrap.as_ref()),
            presets: Presets::default(),
            warnings: Vec::new(),
            #[cfg(feature = "metrics")]
            metrics: None,
            cluster: ClusterSettings {
                operation_timeout: Duration::from_secs(60),
                close_timeout: Duration::from_secs(30),
                metadata_max_age: Duration::from_secs(60),
                wait_for_cluster: Duration::from_secs(1),
                wait_for_topics: Duration::from_secs(3),
                auto_create_topics: false,
            },
            connection: ConnectionSettings {
                client_id: env!("CARGO_PKG_NAME").into(),
                connect_timeout: Duration::from_secs(10),
                request_timeout: Duration::from_secs(30),
                idle_timeout: Duration::from_secs(180),
                max_response_bytes: 128 << 20,
                #[cfg(feature = "old-brokers")]
                broker_version: None,
                sasl: None,
                proxy: None,
                #[cfg(feature = "tls")]
                tls: None,
            },
        }
    }

    /// The name that brokers log and apply quotas to. The default is `kafka-sansio`.
    pub fn client_id(mut self, id: impl AsRef<str>) -> Self {
        self.connection.client_id = id.as_ref().into();
        self
    }

    /// Uses TLS on every connection.
    #[cfg(feature = "tls")]
    pub fn tls(mut self, tls: crate::link::Tls) -> Self {
        self.connection.tls = Some(tls);
        self
    }

    /// The brokers' release, such as `0.8.2`. Those before 0.10 cannot be asked, and so need it.
    #[cfg(feature = "old-brokers")]
    pub fn broker_version(mut self, version: impl Into<String>) -> Self {
        self.connection.broker_version = Some(version.into());
        self
    }

    /// Authenticates every connection.
    pub fn sasl(mut self, sasl: impl Into<crate::sasl::Sasl>) -> Self {
        self.connection.sasl = Some(sasl.into());
        self
    }

    /// Makes every connection through a proxy.
    pub fn proxy(mut self, proxy: crate::link::Socks5) -> Self {
        self.connection.proxy = Some(proxy);
        self
    }

    /// How long to go on trying at the start, while every bootstrap address fails; 1 s by default.
    /// Raise it for a service that may start before its cluster. A cluster that has answered once is
    /// waited for until each operation's own deadline.
    pub fn wait_for_cluster(mut self, wait: Duration) -> Self {
        self.cluster.wait_for_cluster = wait;
        self
    }

    /// How long a topic or partition may be missing before that is an error. The default of 3 s
    /// covers the time that brokers take to hear of a new one. Raise it to wait for someone to create it.
    pub fn wait_for_topics(mut self, wait: Duration) -> Self {
        self.cluster.wait_for_topics = wait;
        self
    }

    /// Lets sending to or reading a missing topic create it, if the cluster allows that. It is off
    /// by default.
    pub fn auto_create_topics(mut self, on: bool) -> Self {
        self.cluster.auto_create_topics = on;
        self
    }

    /// The time for one connection's name look-up, TCP, proxy, TLS, versions and SASL together; 10 s by default.
    pub fn connect_timeout(mut self, timeout: Duration) -> Self {
        self.connection.connect_timeout = timeout;
        self
    }

    /// How long a broker may be silent on a request before its connection is closed and the request
    /// is retried; 30 s by default.
    pub fn request_timeout(mut self, timeout: Duration) -> Self {
        self.connection.request_timeout = timeout;
        self
    }

    /// The deadline for an operation such as creating a topic or finding an offset, with all its
    /// retries; 60 s by default.
    pub fn operation_timeout(mut self, timeout: Duration) -> Self {
        self.cluster.operation_timeout = timeout;
        self
    }

    /// How long closing waits for queued records before it fails them; 30 s by default.
    pub fn close_timeout(mut self, timeout: Duration) -> Self {
        self.cluster.close_timeout = timeout;
        self
    }

    /// An unused connection is closed after this long. The default of 3 minutes is less than common
    /// load balancers keep a silent flow.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.connection.idle_timeout = timeout;
        self
    }

    /// How often metadata is refreshed when nothing else calls for it, which is how new partitions
    /// are found; 60 s by default.
    pub fn metadata_max_age(mut self, age: Duration) -> Self {
        self.cluster.metadata_max_age = age;
        self
    }

    /// The largest response that is accepted; 128 MiB by default.
    pub fn max_response_bytes(mut self, bytes: usize) -> Self {
        self.connection.max_response_bytes = bytes;
        self
    }

    /// Passes the client's [`Stats`](crate::Stats) to the recorder of the `metrics` crate, at this interval or at most
    /// every 100 ms. Give each client of a process its own [id](Self::client_id), which tells their metrics apart.
    #[cfg(feature = "metrics")]
    pub fn metrics(mut self, interval: Duration) -> Self {
        self.metrics = Some(interval.max(Duration::from_millis(100)));
        self
    }

    pub(super) fn into_cluster(self, surroundings: Surroundings) -> Result<Cluster, Error> {
        let Self { bootstrap, cluster, connection, warnings, .. } = self;
        warnings.iter().for_each(|warning| surroundings.host.report_loss(warning));
        Error::require(
            connection.client_id.len() <= i16::MAX as usize,
            "client_id",
            "it may have at most 32,767 bytes",
        )?;
        let timeouts = [
            ("connect_timeout", connection.connect_timeout),
            ("request_timeout", connection.request_timeout),
            ("idle_timeout", connection.idle_timeout),
            ("operation_timeout", cluster.operation_timeout),
            ("metadata_max_age", cluster.metadata_max_age),
        ];
        for (setting, timeout) in timeouts {
            Error::require(timeout >= Duration::from_millis(1), setting, "it must be at least 1 ms")?;
        }
        Cluster::new(bootstrap?, cluster, connection, surroundings)
    }
}

impl<T: AsRef<str>> From<T> for Config {
    fn from(bootstrap: T) -> Self {
        Self::new(bootstrap)
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Config").field(&self.bootstrap).field(&self.cluster).field(&self.connection).finish()
    }
}
