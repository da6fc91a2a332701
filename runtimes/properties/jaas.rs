//! The value of `sasl.jaas.config`: a login module, a flag, and options.

use std::collections::BTreeMap;

use regex_lite::Regex;

use crate::base::Error;

const OPTION: &str = r#"([\w.$-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;"']+))"#;

#[derive(Default)]
pub(super) struct Jaas {
    /// The last part of the class's name.
    pub module: String,
    pub options: BTreeMap<String, String>,
}

impl Jaas {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let pattern = |text: &str| Regex::new(text).expect("the pattern is valid");
        let whole = pattern(&format!(
            r"^(?:[\w$]+\.)*([\w$]+)\s+(?i:required|requisite|sufficient|optional)((?:\s*{OPTION})*)\s*;?$"
        ));
        let form = "it must be MODULE required NAME=\"VALUE\" ...; and in a file each line but its last must end with \\";
        let parts = whole.captures(text).ok_or_else(|| Error::setting("sasl.jaas.config", form))?;
        let (option, escape) = (pattern(OPTION), pattern(r"\\(.)"));
        let options = option.captures_iter(&parts[2]).map(|option| {
            let value = (2..=4).find_map(|group| option.get(group)).map_or("", |value| value.as_str());
            (option[1].to_owned(), escape.replace_all(value, "$1").into_owned())
        });
        Ok(Self { module: parts[1].into(), options: options.collect() })
    }

    /// Takes the first of these options that is set. Whatever stays is warned of.
    pub fn take(&mut self, names: &[&str]) -> Option<String> {
        let is_wanted =
            |known: &String, _: &mut String| names.iter().any(|name| known.eq_ignore_ascii_case(name));
        self.options.extract_if(.., is_wanted).next().map(|(_, value)| value)
    }

    pub fn is_on(&mut self, name: &str) -> bool {
        self.take(&[name]).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }
}
