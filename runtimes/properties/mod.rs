//! Settings under the names that Java's client and librdkafka give them.

mod jaas;
mod names;
mod security;
mod settings;

use std::collections::BTreeMap;
use std::fmt;
use std::io::Read;
use std::path::Path;

use java_properties::{LineContent, PropertiesIter};

use crate::base::Error;
use crate::engine::Config;
use crate::produce::Partitioner;

/// The largest properties file, certificate bundle or store that is read.
const LARGEST_FILE: u64 = 16 << 20;

const HIDDEN: &str = "[hidden]";

/// Which client some properties were written for. It picks only the default partitioner, so that keys
/// stay on their partitions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    /// Keys are hashed by [`Partitioner::Murmur2`].
    #[default]
    Java,
    /// Keys are hashed by [`Partitioner::Crc32`].
    Librdkafka,
}

/// An existing `client.properties`, or pairs such as a cloud console gives. Java's names and librdkafka's
/// are both taken, and the last value of a setting counts.
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let broker = kafka_sansio::sim::EmbeddedBroker::start()?;
/// let mut properties = kafka_sansio::Properties::from_text("linger.ms=20\ncompression.type=lz4")?;
/// properties.set("bootstrap.servers", broker.bootstrap())?;
/// let client = kafka_sansio::tokio::connect(properties.config()?).await?;
/// let producer = client.producer().build()?; // It lingers and compresses.
/// # Ok(()) }
/// ```
#[derive(Clone, Default)]
pub struct Properties {
    /// By the first of each setting's names.
    values: BTreeMap<String, String>,
    origin: Origin,
}

impl Properties {
    /// None yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads a `.properties` file, in UTF-8.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, Error> {
        let text = String::from_utf8(read(path.as_ref(), "properties file")?);
        Self::from_text(&text.map_err(|_| Error::setting("properties file", "it is not in UTF-8"))?)
    }

    /// Reads text in the syntax of Java's `.properties` files.
    pub fn from_text(text: &str) -> Result<Self, Error> {
        // A space after a backslash would keep it from joining two lines, and the parser looks for escapes in comments.
        let lines =
            text.trim_start_matches('\u{feff}').lines().map(str::trim_end).scan(false, |goes_on, line| {
                let line = if !*goes_on && line.trim_start().starts_with(['#', '!']) { "" } else { line };
                *goes_on = line.ends_with('\\');
                Some(format!("{line}\n"))
            });
        let text = String::from_iter(lines);
        let at = |number: usize, problem: &dyn fmt::Display| {
            Error::setting("property", format!("line {number}: {problem}"))
        };
        let mut properties = Self::new();
        for line in PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8) {
            let line = line.map_err(|error| {
                at(
                    error.line_number().unwrap_or(0),
                    &"it has a \\u that is not valid; write \\\\ for a backslash",
                )
            })?;
            if let LineContent::KVPair(key, value) = line.content() {
                let name = names::resolve(key).map_err(|problem| at(line.line_number(), &problem))?;
                properties.values.insert(name, value.trim().into());
            }
        }
        Ok(properties)
    }

    /// Takes names and values.
    pub fn from_pairs(
        pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<Self, Error> {
        let mut properties = Self::new();
        pairs.into_iter().try_for_each(|(key, value)| properties.set(key, value))?;
        Ok(properties)
    }

    /// Sets one. A name that neither client has is an error, which suggests the nearest.
    pub fn set(&mut self, key: impl AsRef<str>, value: impl AsRef<str>) -> Result<(), Error> {
        let name = names::resolve(key.as_ref()).map_err(|problem| Error::setting("property", problem))?;
        self.values.insert(name, value.as_ref().trim().into());
        Ok(())
    }

    /// Sets one, unless it is set already.
    pub fn set_default(&mut self, key: impl AsRef<str>, value: impl AsRef<str>) -> Result<(), Error> {
        Self::from_pairs([(key, value)])
            .map(|default| self.values = default.values.into_iter().chain(self.values.clone()).collect())
    }

    /// Takes one away, and returns whether it was set.
    pub fn remove(&mut self, key: impl AsRef<str>) -> bool {
        names::resolve(key.as_ref()).is_ok_and(|name| self.values.remove(&name).is_some())
    }

    /// Says whose properties they are. The default is [`Origin::Java`].
    #[must_use]
    pub fn origin(self, origin: Origin) -> Self {
        Self { origin, ..self }
    }

    /// Checks the values and reads the files that they name. A client with this configuration starts each
    /// of its producers and consumers from these settings, and says which are ignored on standard error,
    /// unless those [warnings](Config::take_warnings) have been taken.
    pub fn config(&self) -> Result<Config, Error> {
        self.apply().map(|(config, _)| config)
    }

    fn apply(&self) -> Result<(Config, Unread), Error> {
        let mut config = Config::new("");
        config.bootstrap = Err(Error::setting("bootstrap", "the property bootstrap.servers is not set"));
        if self.origin == Origin::Librdkafka {
            config.presets.producer.partitioner = Partitioner::Crc32;
        }
        let mut unread = Unread(self.values.clone());
        settings::apply(&mut unread, &mut config)?;
        security::apply(&mut unread, &mut config)?;
        for name in unread.0.keys() {
            config.warnings.push(format!("the property {name} is ignored: {}", names::why_ignored(name)?));
        }
        Ok((config, unread))
    }

    /// Every setting as it will be, defaults included, by Java's name if it has one. Secrets are hidden.
    pub fn effective(&self) -> Result<BTreeMap<String, String>, Error> {
        let (config, unread) = self.apply()?;
        let mechanism = config.connection.sasl.as_ref().and_then(|sasl| sasl.0.as_ref().ok());
        let checks = [
            ("enable.ssl.certificate.verification", "true"),
            ("ssl.endpoint.identification.algorithm", "https"),
        ];
        let security = ([("security.protocol", "PLAINTEXT")].into_iter())
            .chain(checks.into_iter().filter(|_| config.connection.tls.is_some()))
            .chain(
                self.shown()
                    .filter(|(name, _)| names::is_about_security(name) && !unread.0.contains_key(*name)),
            )
            .chain(mechanism.map(|kind| ("sasl.mechanism", kind.name())));
        Ok(security
            .map(|(name, value)| (name.into(), value.into()))
            .chain(settings::read_back(&config))
            .collect())
    }

    fn shown(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values
            .iter()
            .map(|(name, value)| (&**name, if names::is_public(name, value) { value } else { HIDDEN }))
    }
}

impl fmt::Debug for Properties {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.shown()).finish()
    }
}

impl Config {
    /// What its [`Properties`] had that is ignored, and why. Whoever takes these must show them.
    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }
}

/// The properties that nothing has used yet. Whatever stays is warned of.
struct Unread(BTreeMap<String, String>);

impl Unread {
    /// An empty value counts as none, as in both clients.
    fn take(&mut self, name: &str) -> Option<String> {
        self.0.remove(name).filter(|value| !value.is_empty())
    }
}

/// What `value` stands for among `choices`, in any letter case.
fn choose<T: Clone>(value: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(value));
    let names = || Vec::from_iter(choices.iter().map(|(name, _)| *name)).join(", ");
    found.map(|(_, choice)| choice.clone()).ok_or_else(|| format!("{value:?} is not one of {}", names()))
}

const FLAGS: &[(&str, bool)] = &[("true", true), ("false", false), ("1", true), ("0", false)];

fn read(path: &Path, setting: &'static str) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let reading =
        std::fs::File::open(path).and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes));
    // A key that was given in place of its file's name must not be shown.
    let name = Some(path.to_string_lossy())
        .filter(|name| !name.contains("-----"))
        .unwrap_or("what is no file name".into());
    reading.map_err(|error| Error::setting(setting, format!("cannot read {name}: {error}")))?;
    Error::require(bytes.len() as u64 <= LARGEST_FILE, setting, "the file is larger than 16 MiB")?;
    Ok(bytes)
}
