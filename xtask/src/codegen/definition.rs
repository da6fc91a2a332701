//! Apache Kafka's JSON message definitions: names, types and versions.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::release::Release;
use crate::shell::{cache, run};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    pub name: String,
    pub api_key: i16,
    pub valid_versions: Versions,
    pub flexible_versions: Versions,
    #[serde(default)]
    latest_version_unstable: bool,
    pub fields: Vec<Field>,
    #[serde(default)]
    common_structs: Vec<Structure>,
}

#[derive(Deserialize)]
struct Structure {
    name: String,
    fields: Vec<Field>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Field {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub versions: Versions,
    pub nullable_versions: Option<Versions>,
    pub tag: Option<u32>,
    pub default: Option<serde_json::Value>,
    #[serde(default)]
    pub fields: Vec<Field>,
}

/// An inclusive range, written as `3`, `3-7`, `3+` or `none`.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub struct Versions {
    pub first: i16,
    pub last: i16,
}

impl TryFrom<String> for Versions {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let (first, last) = match (text.strip_suffix('+'), text.split_once('-')) {
            _ if text == "none" => (i16::MAX, i16::MAX),
            (Some(first), _) => (first.parse()?, i16::MAX),
            (_, Some((first, last))) => (first.parse()?, last.parse()?),
            _ => (text.parse()?, text.parse()?),
        };
        Ok(Self { first, last })
    }
}

impl Message {
    /// Renames the structures whose names `other` uses too, since the two share a file.
    pub fn keep_apart_from(&mut self, other: &Self) {
        fn has(fields: &[Field], kind: &str) -> bool {
            fields.iter().any(|field| field.kind == kind || has(&field.fields, kind))
        }
        fn rename(fields: &mut [Field], others: &[Field]) {
            for field in fields.iter_mut().filter(|field| !field.fields.is_empty()) {
                field.kind += if has(others, &field.kind) { "Result" } else { "" };
                rename(&mut field.fields, others);
            }
        }
        rename(&mut self.fields, &other.fields);
    }
}

/// The definitions of one release.
pub struct Definitions(PathBuf);

impl Definitions {
    pub fn unpack(release: &Release) -> Result<Self> {
        let folder = cache().join(format!("messages-{}", release.version));
        fs::create_dir_all(&folder)?;
        run(Command::new("jar")
            .arg("xf")
            .arg(release.clients_jar())
            .arg("common/message")
            .current_dir(&folder))?;
        Ok(Self(folder.join("common/message")))
    }

    /// A message's stable versions, with the versions and fields that only `older` still has.
    pub fn read_merged(&self, name: &str, older: &Self) -> Result<Message> {
        let mut message = self.read(name)?;
        message.valid_versions.last -= i16::from(message.latest_version_unstable);
        // The older release lacks these, or has only a preview that no release since has taken.
        let old = if name.contains("Share") || name.contains("Streams") {
            self.read(name)?
        } else {
            older.read(name)?
        };
        restore(&mut message.fields, &old.fields, message.valid_versions.first);
        if name.ends_with("Request") {
            segment_records(&mut message.fields);
        }
        message.valid_versions.first = old.valid_versions.first;
        Ok(message)
    }

    fn read(&self, name: &str) -> Result<Message> {
        let text = fs::read_to_string(self.0.join(format!("{name}.json"))).context(name.to_owned())?;
        let json: String = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        let mut message: Message = serde_json::from_str(&json).context(name.to_owned())?;
        inline(&mut message.fields, &message.common_structs, name);
        Ok(message)
    }
}

/// Puts each common structure where it is used, under a name that the other message of the API cannot have.
fn inline(fields: &mut [Field], structures: &[Structure], message: &str) {
    for field in fields {
        if let Some(structure) = structures.iter().find(|it| it.name == field.kind.trim_start_matches("[]")) {
            field.kind = field.kind.replace(&structure.name, &format!("{message}{}", structure.name));
            field.fields.clone_from(&structure.fields);
        }
        inline(&mut field.fields, structures, message);
    }
}

/// Records in a request are in several pieces, as the producer has built them.
fn segment_records(fields: &mut [Field]) {
    for field in fields {
        if field.kind == "records" {
            field.kind = "segments".into();
        }
        segment_records(&mut field.fields);
    }
}

/// Puts back, in their places, the old fields that ended before version `first_kept`.
fn restore(fields: &mut Vec<Field>, old_fields: &[Field], first_kept: i16) {
    let mut place = 0;
    for old in old_fields {
        if let Some(index) = fields.iter().position(|field| field.name == old.name) {
            restore(&mut fields[index].fields, &old.fields, first_kept);
            place = index + 1;
        } else if old.versions.last < first_kept {
            fields.insert(place, old.clone());
            place += 1;
        }
    }
}
