//! The pages that `screenshots` names.

use std::fmt;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde::{Deserialize, Serialize};

/// Names a page of the preview by its path, which may have a query and a fragment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct PagePath(String);

impl TryFrom<String> for PagePath {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        if written.starts_with('/') && !written.contains(char::is_control) {
            return Ok(Self(written));
        }
        Err(format!(
            "`{}` is not a page of the preview; write a path such as / or /cart",
            written.escape_debug()
        ))
    }
}

impl PagePath {
    /// Returns the path as it goes into an address.
    pub fn encoded(&self) -> String {
        const ESCAPED: &AsciiSet = &CONTROLS.add(b' ');
        utf8_percent_encode(&self.0, ESCAPED).to_string()
    }
}

impl fmt::Display for PagePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
