//! A real Apache Kafka cluster on loopback.

use std::fs::{self, File};
use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::release::Release;
use crate::shell::{cache, output};

/// What to start. Brokers are nodes 1 and up, on `port` and up. Node 0, where there is one, is the
/// controller or ZooKeeper, so that any broker may be killed.
#[derive(Clone, Debug)]
pub struct Plan {
    pub release: Release,
    pub brokers: u16,
    pub port: u16,
    /// More broker properties, one on each line.
    pub properties: String,
    /// Where the logs go, if not in the cache.
    pub data: Option<PathBuf>,
    /// The broker's main class.
    pub main_class: &'static str,
    /// Whether Java's second compiler runs, which costs a short test more than it saves.
    pub is_timed: bool,
}

/// A running cluster. Dropping it stops it and deletes its data.
#[derive(Debug)]
pub struct Cluster {
    plan: Plan,
}

impl Plan {
    pub fn new(release: Release, brokers: u16, port: u16) -> Self {
        Self {
            release,
            brokers,
            port,
            properties: String::new(),
            data: None,
            main_class: "kafka.Kafka",
            is_timed: false,
        }
    }

    /// Starts the cluster afresh and waits until every broker listens.
    pub fn start(self) -> Result<Cluster> {
        stop(self.port)?;
        ensure!(!listening(self.port), "port {} is in use by another program", self.port);
        let cluster = Cluster { plan: self };
        let plan = &cluster.plan;
        fs::create_dir_all(folder(plan.port))?;
        let first = u16::from(plan.brokers == 1 && !plan.release.uses_zookeeper());
        for node in first..=plan.brokers {
            let properties = cluster.file(node, "properties");
            fs::write(&properties, plan.node_properties(node))?;
            if !plan.release.uses_zookeeper() {
                let format = ["format", "-t", "a2Fma2Etc2Fuc2lvLXRlcw", "-c"];
                output(plan.release.tool("kafka.tools.StorageTool").args(format).arg(&properties))?;
            }
            cluster.spawn(node)?;
            if node == 0 && plan.release.uses_zookeeper() {
                cluster.await_node(0)?;
            }
        }
        (1..=plan.brokers).try_for_each(|node| cluster.await_node(node))?;
        Ok(cluster)
    }

    fn node_port(&self, node: u16) -> u16 {
        if node == 0 { self.port + 50 } else { self.port + node - 1 }
    }

    fn logs(&self) -> PathBuf {
        self.data.as_ref().map_or_else(|| folder(self.port), |data| data.join(format!("ksio-{}", self.port)))
    }

    fn node_properties(&self, node: u16) -> String {
        let (logs, brokers, quorum) = (self.logs().join(node.to_string()), self.brokers, self.node_port(0));
        let (logs, plaintext) = (logs.display(), format!("PLAINTEXT://127.0.0.1:{}", self.node_port(node)));
        let controller = format!("CONTROLLER://127.0.0.1:{quorum}");
        let kraft = |roles, listeners: &str, voter| {
            format!(
                "node.id={node}\nprocess.roles={roles}\nlisteners={listeners}\n\
                 controller.listener.names=CONTROLLER\ncontroller.quorum.voters={voter}@127.0.0.1:{quorum}"
            )
        };
        let identity = match (self.release.uses_zookeeper(), node, brokers) {
            (true, 0, _) => {
                return format!("dataDir={logs}\nclientPort={quorum}\nclientPortAddress=127.0.0.1\n");
            }
            (true, ..) => {
                // 0.8.2 knows only the last two, and later releases prefer the listener.
                format!(
                    "broker.id={node}\nzookeeper.connect=127.0.0.1:{quorum}\nlisteners={plaintext}\nhost.name=127.0.0.1\nport={}",
                    self.node_port(node)
                )
            }
            (false, 0, _) => kraft("controller", &controller, 0),
            (false, _, 1) => kraft("broker,controller", &format!("{plaintext},{controller}"), 1),
            (false, ..) => kraft("broker", &plaintext, 0),
        };
        format!(
            "{identity}\nlog.dirs={logs}\nbroker.rack=rack-{node}\ngroup.initial.rebalance.delay.ms=0\n\
             log.segment.delete.delay.ms=20\nfile.delete.delay.ms=0\n\
             offsets.topic.num.partitions=3\noffsets.topic.replication.factor={brokers}\n\
             transaction.state.log.num.partitions=3\ntransaction.state.log.min.isr=1\n\
             transaction.state.log.replication.factor={brokers}\n\
             share.coordinator.state.topic.num.partitions=3\nshare.coordinator.state.topic.min.isr=1\n\
             share.coordinator.state.topic.replication.factor={brokers}\ngroup.share.min.record.lock.duration.ms=1000\n{}\n",
            self.properties
        )
    }
}

impl Cluster {
    /// The bootstrap list.
    pub fn bootstrap(&self) -> String {
        let addresses =
            (1..=self.plan.brokers).map(|node| format!("127.0.0.1:{}", self.plan.node_port(node)));
        addresses.collect::<Vec<_>>().join(",")
    }

    /// Sends a signal, named as `kill` names it, to a node.
    pub fn signal(&self, node: u16, signal: &str) -> Result<()> {
        let pid = fs::read_to_string(self.file(node, "pid"))?;
        output(Command::new("kill").args(["-s", signal, &pid])).map(drop)
    }

    /// Sends a signal that ends a node, and waits until it has ended.
    pub fn end(&self, node: u16, signal: &str) -> Result<()> {
        self.signal(node, signal)?;
        let pid = fs::read_to_string(self.file(node, "pid"))?;
        while Command::new("kill").args(["-s", "0", &pid]).output()?.status.success() {
            thread::sleep(Duration::from_millis(100));
        }
        Ok(())
    }

    /// Starts a node that was killed, on the data that it left.
    pub fn restart(&self, node: u16) -> Result<()> {
        self.spawn(node)?;
        self.await_node(node)
    }

    /// Starts a broker that was killed, on another port. It is for a cluster of several.
    pub fn restart_on(&self, node: u16, port: u16) -> Result<()> {
        let properties =
            format!("{}listeners=PLAINTEXT://127.0.0.1:{port}\n", self.plan.node_properties(node));
        fs::write(self.file(node, "properties"), properties)?;
        self.spawn(node)
    }

    /// Leaves the cluster running after this process ends.
    pub fn detach(self) {
        std::mem::forget(self);
    }

    /// The folder that holds each node's properties and output, and is its working directory.
    pub fn folder(&self) -> PathBuf {
        folder(self.plan.port)
    }

    fn file(&self, node: u16, extension: &str) -> PathBuf {
        self.folder().join(format!("{node}.{extension}"))
    }

    fn spawn(&self, node: u16) -> Result<()> {
        let zookeeper = node == 0 && self.plan.release.uses_zookeeper();
        let class =
            if zookeeper { "org.apache.zookeeper.server.ZooKeeperServerMain" } else { self.plan.main_class };
        let log = File::options().create(true).append(true).open(self.file(node, "log"))?;
        let mut java = self.plan.release.java();
        // The tests' Kerberos realm, in place of any that the machine has.
        java.args(["-Djava.security.krb5.realm=TEST", "-Djava.security.krb5.kdc=127.0.0.1"]);
        java.args((!self.plan.is_timed).then_some("-XX:TieredStopAtLevel=1"));
        java.args(["-Xmx2g", "-XX:+UseParallelGC", class]).arg(self.file(node, "properties"));
        java.current_dir(self.folder()).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        let mut child = java.process_group(0).spawn()?;
        fs::write(self.file(node, "pid"), child.id().to_string())?;
        fs::write(self.folder().join("logs"), self.plan.logs().display().to_string())?;
        thread::spawn(move || child.wait());
        Ok(())
    }

    fn await_node(&self, node: u16) -> Result<()> {
        let deadline = Instant::now() + Duration::from_secs(90);
        while !listening(self.plan.node_port(node)) {
            let log = || fs::read_to_string(self.file(node, "log")).unwrap_or_default();
            ensure!(Instant::now() < deadline, "node {node} did not start:\n{}", log());
            thread::sleep(Duration::from_millis(100));
        }
        Ok(())
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if let Err(error) = stop(self.plan.port) {
            eprintln!("cannot stop the cluster on port {}: {error}", self.plan.port);
        }
    }
}

/// Stops the cluster that was started on `port`, if there is one, and deletes its data.
pub fn stop(port: u16) -> Result<()> {
    let folder = folder(port);
    let Ok(files) = fs::read_dir(&folder) else { return Ok(()) };
    for file in files {
        let path = file?.path();
        if path.extension().is_some_and(|extension| extension == "pid") {
            let (pid, properties) = (fs::read_to_string(&path)?, path.with_extension("properties"));
            // The id may belong to another program by now, so check what it runs.
            let is_node = || -> Result<bool> {
                let listing = Command::new("ps").args(["-ww", "-o", "args=", "-p", &pid]).output()?;
                Ok(String::from_utf8_lossy(&listing.stdout).contains(&*properties.to_string_lossy()))
            };
            while is_node()? {
                Command::new("kill").args(["-s", "KILL", &pid]).output()?;
                thread::sleep(Duration::from_millis(100));
            }
        }
    }
    let logs = fs::read_to_string(folder.join("logs")).map(PathBuf::from);
    for path in logs.into_iter().chain([folder]).filter(|path| path.exists()) {
        fs::remove_dir_all(path)?;
    }
    Ok(())
}

fn folder(port: u16) -> PathBuf {
    cache().join(format!("cluster-{port}"))
}

fn listening(port: u16) -> bool {
    TcpStream::connect(("127.0.0.1", port)).is_ok()
}
