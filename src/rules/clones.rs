//! How one clone of the repository is known to the others.

use std::fmt;

use serde::{Deserialize, Serialize};

const LONGEST_NAME: usize = 64;
/// A prefix of an ID has at least this many digits.
pub const SHORT_ID: usize = 8;

/// A clone's public key, which is written as 64 hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct CloneId(pub [u8; 32]);

impl std::str::FromStr for CloneId {
    type Err = hex::FromHexError;

    fn from_str(digits: &str) -> Result<Self, Self::Err> {
        hex::FromHex::from_hex(digits).map(Self)
    }
}

impl TryFrom<String> for CloneId {
    type Error = hex::FromHexError;

    fn try_from(digits: String) -> Result<Self, Self::Error> {
        digits.parse()
    }
}

impl From<CloneId> for String {
    fn from(id: CloneId) -> Self {
        id.to_string()
    }
}

impl fmt::Display for CloneId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&hex::encode(self.0))
    }
}

impl CloneId {
    pub fn short(&self) -> String {
        format!("{self:.SHORT_ID$}")
    }
}

/// What a clone calls itself, such as `user@host`. It proves nothing, and is always one printable word.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String")]
pub struct CloneName(String);

impl From<String> for CloneName {
    fn from(text: String) -> Self {
        let is_plain = |letter: &char| letter.is_alphanumeric() || "@._-".contains(*letter);
        let word: String = text.chars().filter(is_plain).take(LONGEST_NAME).collect();
        Self(Some(word.trim_start_matches('-')).filter(|word| !word.is_empty()).unwrap_or("clone").to_owned())
    }
}

impl fmt::Display for CloneName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A clone's public identity, which is written as `NAME:ID`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CloneIdentity {
    pub id: CloneId,
    pub name: CloneName,
}

impl CloneIdentity {
    /// Reads a line of `helmroom id`, or a whole ID without a name.
    pub fn parse(line: &str) -> Option<Self> {
        let (name, id) = line.trim().rsplit_once(':').unwrap_or(("", line.trim()));
        Some(Self { id: id.parse().ok()?, name: name.to_owned().into() })
    }

    /// Returns the name with the start of the ID, since two clones on one machine have the same name.
    pub fn label(&self) -> String {
        format!("{}:{}", self.name, self.id.short())
    }

    /// The notice that this clone is not trusted has this key.
    pub fn notice_key(&self) -> String {
        format!("clone {}", self.id)
    }
}

impl fmt::Display for CloneIdentity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.name, self.id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damaged_text_causes_no_panic() {
        crate::fuzzing::fuzz(include_str!("clones.rs"), |text| {
            if let Some(identity) = CloneIdentity::parse(&format!("{}{text}", "ab".repeat(31))) {
                assert_eq!(
                    CloneIdentity::parse(&identity.to_string()).map(|again| again.id),
                    Some(identity.id)
                );
            }
            CloneIdentity::parse(text);
        });
    }
}
