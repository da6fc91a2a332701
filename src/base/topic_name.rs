//! Kafka's rules for topic names.

use super::Error;

const LONGEST: usize = 249;

fn is_legal(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-')
}

/// Checks that Kafka allows `name` for a topic: 1 to 249 of `a-z A-Z 0-9 . _ -`, and not `.` or `..`.
pub fn check_topic_name(name: &str) -> Result<(), Error> {
    let problem = match name.chars().find(|c| !is_legal(*c)) {
        Some(c) => format!("it contains {c:?}, and only a-z, A-Z, 0-9, '.', '_' and '-' are allowed"),
        None if name.is_empty() => "it is empty".into(),
        None if name == "." || name == ".." => "\".\" and \"..\" are reserved".into(),
        None if name.len() > LONGEST => {
            format!("it has {} characters, and the limit is {LONGEST}", name.len())
        }
        None => return Ok(()),
    };
    let name: String = name.chars().take(LONGEST + 1).collect();
    Err(Error::InvalidTopicName { name: name.into(), problem: problem.into() })
}

/// Makes a valid topic name out of any text. A name that is valid already is not changed.
///
/// Each character that is not allowed becomes `_`, and the name is cut at 249 characters, so two
/// different texts can give the same name.
///
/// ```
/// assert_eq!(kafka_sansio::sanitize_topic_name("orders/EU west"), "orders_EU_west");
/// ```
pub fn sanitize_topic_name(text: &str) -> String {
    match text {
        "" | "." | ".." => "_".repeat(text.len().max(1)),
        _ => text.chars().map(|c| if is_legal(c) { c } else { '_' }).take(LONGEST).collect(),
    }
}

/// For the name of a group or the like, which goes on the wire as a string.
pub(crate) fn check_name(name: &str, setting: &'static str) -> Result<(), Error> {
    Error::require(
        (1..=i16::MAX as usize).contains(&name.len()),
        setting,
        "it must have from 1 to 32,767 bytes",
    )
}
