//! A release of Apache Kafka, as jars from Maven and a Java that can run them.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::shell::{cache, conda_package, output, root};

/// The newest release that the client is tested against.
pub const NEWEST: &str = "4.4.0";

/// A release whose jars are on this machine.
#[derive(Clone, Debug)]
pub struct Release {
    pub version: String,
    major: u32,
    home: PathBuf,
}

impl Release {
    /// Downloads the release, unless it is in the cache.
    pub fn get(version: &str) -> Result<Self> {
        let major = version.split('.').next().and_then(|major| major.parse().ok());
        let major = major.with_context(|| format!("{version:?} is not a version such as {NEWEST}"))?;
        let release = Self { version: version.into(), major, home: cache().join(format!("kafka-{version}")) };
        if !release.home.join("libs").exists() {
            release.download()?;
        }
        if release.uses_zookeeper() {
            conda_package("jdk8", "openjdk=8")?;
        }
        Ok(release)
    }

    /// Releases before 3.0 need ZooKeeper, and Java 8.
    pub fn uses_zookeeper(&self) -> bool {
        self.major < 3
    }

    /// The jar of the Java client, which holds the message definitions.
    pub fn clients_jar(&self) -> PathBuf {
        self.home.join(format!("libs/kafka-clients-{}.jar", self.version))
    }

    /// A `java` command with the release on its class path.
    pub fn java(&self) -> Command {
        let program = if self.uses_zookeeper() { cache().join("jdk8/bin/java") } else { "java".into() };
        let mut java = Command::new(program);
        // The codecs are native libraries.
        java.args((!self.uses_zookeeper()).then_some("--enable-native-access=ALL-UNNAMED"));
        java.arg("-Dorg.slf4j.simpleLogger.defaultLogLevel=error").arg("-cp").arg(self.class_path());
        java
    }

    /// A command for a short-lived main class.
    pub fn tool(&self, class: &str) -> Command {
        let mut java = self.java();
        java.args(["-XX:TieredStopAtLevel=1", class]);
        java
    }

    /// Compiles the programs in `xtask/peers/java` onto the class path.
    pub fn compile_programs(&self) -> Result<()> {
        let mut javac = Command::new("javac");
        javac.args(["-proc:none", "-cp", &self.class_path(), "-d"]).arg(self.home.join("classes"));
        for source in fs::read_dir(root().join("xtask/peers/java"))? {
            javac.arg(source?.path());
        }
        output(&mut javac).map(drop)
    }

    fn class_path(&self) -> String {
        format!("{0}/classes:{0}/libs/*", self.home.display())
    }

    fn download(&self) -> Result<()> {
        let (kafka, version) = ("org.apache.kafka", self.version.as_str());
        let artifacts = match self.major {
            0 | 1 => vec![(kafka, "kafka_2.11", version), ("log4j", "log4j", "1.2.17")],
            2 => vec![(kafka, "kafka_2.12", version), ("log4j", "log4j", "1.2.17")],
            _ => vec![
                (kafka, "kafka_2.13", version),
                (kafka, "kafka-tools", version),
                ("org.slf4j", "slf4j-simple", "1.7.36"),
            ],
        };
        let coordinates = |(group, artifact, version)| {
            format!(
                "<groupId>{group}</groupId><artifactId>{artifact}</artifactId><version>{version}</version>"
            )
        };
        let dependencies: String =
            artifacts.into_iter().map(|it| format!("<dependency>{}</dependency>", coordinates(it))).collect();
        let pom = format!(
            "<project><modelVersion>4.0.0</modelVersion>{}<packaging>pom</packaging>\
             <dependencies>{dependencies}</dependencies></project>",
            coordinates(("local", "jars", "0"))
        );
        fs::create_dir_all(&self.home)?;
        fs::write(self.home.join("pom.xml"), pom)?;
        let goal = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies";
        output(
            Command::new("mvn").args(["-B", "-q", goal, "-DoutputDirectory=part"]).current_dir(&self.home),
        )?;
        Ok(fs::rename(self.home.join("part"), self.home.join("libs"))?)
    }
}
