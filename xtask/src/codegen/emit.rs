//! Turns message definitions into Rust.

use anyhow::{Result, bail};
use heck::ToSnakeCase;

use super::definition::{Field, Message, Versions};

const NOTICE: &str = "// Written by `cargo xtask codegen`. Do not edit.\n\n";

/// The file for one API.
pub fn api(name: &str, request: &Message, response: &Message) -> Result<String> {
    let mut out = format!("{NOTICE}use crate::wire::prelude::*;\n\n");
    let throttled = response.fields.iter().any(|field| field.name == "ThrottleTimeMs");
    let throttle = if throttled {
        "(response: &Self::Response) -> i32 { response.throttle_time_ms }"
    } else {
        "(_: &Self::Response) -> i32 { 0 }"
    };
    out += &format!(
        "impl Request for {name}Request {{ const API: Api = Api::{name}; type Response = {name}Response;\n\n\
         fn throttle_time_ms{throttle} }}\n\n"
    );
    for message in [request, response] {
        structure(&mut out, &message.name, &message.fields)?;
    }
    Ok(out)
}

/// The file that lists the APIs.
pub fn index(requests: &[(&str, Message)]) -> String {
    let each = |line: &dyn Fn(&str, &Message) -> String| -> String {
        requests.iter().map(|(name, request)| line(name, request)).collect()
    };
    let modules = each(&|name, _| format!("pub mod {};\n", name.to_snake_case()));
    let variants = each(&|name, request| format!("{name} = {},", request.api_key));
    let all = each(&|name, _| format!("Self::{name},"));
    let versions = each(&|name, request| {
        format!("Self::{name} => {}..={},", request.valid_versions.first, request.valid_versions.last)
    });
    let flexible = each(&|name, request| format!("Self::{name} => {},", request.flexible_versions.first));
    let visits = each(&|name, _| {
        format!("Self::{name} => visitor.visit::<{}::{name}Request>(),", name.to_snake_case())
    });
    format!(
        "{NOTICE}{modules}\n\
         /// A kind of request in Kafka's protocol.\n\
         #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)] #[non_exhaustive]\n\
         pub enum Api {{ {variants} }}\n\n\
         #[doc(hidden)] impl Api {{\n\
         pub const ALL: &[Self] = &[{all}];\n\n\
         pub fn versions(self) -> std::ops::RangeInclusive<i16> {{ match self {{ {versions} }} }}\n\n\
         pub fn first_flexible_version(self) -> i16 {{ match self {{ {flexible} }} }}\n\n\
         pub fn visit<V: super::Visitor>(self, visitor: V) -> V::Output {{ match self {{ {visits} }} }}\n}}"
    )
}

fn structure(out: &mut String, name: &str, fields: &[Field]) -> Result<()> {
    // A common structure may be used in several places.
    if out.contains(&format!("pub struct {name} {{")) {
        return Ok(());
    }
    let (mut members, mut defaults, mut derives_default) = (String::new(), String::new(), true);
    for field in fields {
        let (member, default) = (identifier(field), default(field));
        members += &format!("pub {member}: {},", rust_type(field)?);
        derives_default &= default.is_none();
        defaults += &format!("{member}: {},", default.as_deref().unwrap_or("Default::default()"));
    }
    let derive = if derives_default { "Default," } else { "" };
    *out += &format!("#[derive(Clone, Debug, {derive} PartialEq)] pub struct {name} {{ {members} }}\n\n");
    if !derives_default {
        *out +=
            &format!("impl Default for {name} {{ fn default() -> Self {{ Self {{ {defaults} }} }} }}\n\n");
    }
    *out += &format!("impl Wire for {name} {{ {}\n\n{} }}\n\n", encode(fields), decode(fields));
    for field in fields.iter().filter(|field| !field.fields.is_empty()) {
        structure(out, field.kind.trim_start_matches("[]"), &field.fields)?;
        if field.nullable_versions.is_some() && !field.kind.starts_with("[]") {
            *out += &format!("nullable!({});\n\n", field.kind);
        }
    }
    Ok(())
}

fn encode(fields: &[Field]) -> String {
    let (mut plain, mut tagged) = (String::new(), String::new());
    for field in fields {
        let (member, present) = (identifier(field), condition("w", field.versions));
        match field.tag {
            None => plain += &guarded(present, format!("w.put(&self.{member});")),
            Some(tag) => {
                let default = default(field).unwrap_or_else(|| "Default::default()".into());
                tagged += &guarded(present, format!("tags.put({tag}, &self.{member}, &{default});"));
            }
        }
    }
    let tags = if tagged.is_empty() {
        "w.no_tags();".into()
    } else {
        format!("let mut tags = w.tags(); {tagged} w.put_tags(tags);")
    };
    format!("fn encode(&self, w: &mut Writer) {{ {plain} {tags} }}")
}

fn decode(fields: &[Field]) -> String {
    let (mut plain, mut tagged) = (String::new(), String::new());
    for field in fields {
        let (read, present) =
            (format!("it.{} = r.get()?", identifier(field)), condition("r", field.versions));
        match (field.tag, present) {
            (None, present) => plain += &guarded(present, read + ";"),
            (Some(tag), None) => tagged += &format!("{tag} => {read},"),
            (Some(tag), Some(present)) => tagged += &format!("{tag} if {present} => {read},"),
        }
    }
    let tags = if tagged.is_empty() {
        "r.skip_tags()?;".into()
    } else {
        format!("r.tags(|tag, r| {{ match tag {{ {tagged} _ => {{}} }} Ok(()) }})?;")
    };
    format!(
        "fn decode(r: &mut Reader<'_>) -> Result<Self, Malformed> {{ let mut it = Self::default(); {plain} {tags} Ok(it) }}"
    )
}

fn identifier(field: &Field) -> String {
    if field.name == "Match" { "r#match".into() } else { field.name.to_snake_case() }
}

fn condition(codec: &str, Versions { first, last }: Versions) -> Option<String> {
    match (first, last) {
        (0, i16::MAX) => None,
        (_, i16::MAX) => Some(format!("{codec}.version >= {first}")),
        (0, _) => Some(format!("{codec}.version <= {last}")),
        _ => Some(format!("({first}..={last}).contains(&{codec}.version)")),
    }
}

fn guarded(condition: Option<String>, statement: String) -> String {
    condition.map_or(statement.clone(), |condition| format!("if {condition} {{ {statement} }}"))
}

fn rust_type(field: &Field) -> Result<String> {
    let element = match field.kind.trim_start_matches("[]") {
        "int16" if field.name.ends_with("ErrorCode") => "ErrorCode",
        "bool" => "bool",
        "int8" => "i8",
        "int16" => "i16",
        "uint16" => "u16",
        "float64" => "f64",
        "int32" => "i32",
        "int64" => "i64",
        "uuid" => "Uuid",
        "string" => "String",
        "bytes" | "records" => "Bytes",
        "segments" => "Segments",
        name if !field.fields.is_empty() => name,
        other => bail!("field {} has the type {other}, which the generator does not know", field.name),
    };
    let full = if field.kind.starts_with("[]") { format!("Vec<{element}>") } else { element.into() };
    Ok(if field.nullable_versions.is_some() { format!("Option<{full}>") } else { full })
}

/// The field's default, where that is not the Rust type's own.
fn default(field: &Field) -> Option<String> {
    let text =
        field.default.as_ref().map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    match (text.as_deref(), field.nullable_versions) {
        (Some("null"), _) | (None | Some("" | "0" | "false"), None) => None,
        (_, Some(_)) => Some("Some(Default::default())".into()),
        (Some(_), None) => text,
    }
}
