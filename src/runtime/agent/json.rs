//! Reads the JSON of agent programs, which may lack any field.

use serde_json::Value;

/// Reads JSON whose fields may be missing or of any type.
pub(super) trait LenientJson {
    fn text(&self) -> &str;
    fn count(&self) -> u64;
    fn items(&self) -> &[Value];
    /// Returns a string, or the text of a list of content blocks.
    fn joined_text(&self) -> String;
}

impl LenientJson for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn count(&self) -> u64 {
        self.as_u64().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn joined_text(&self) -> String {
        let blocks = self.items().iter().filter_map(|block| block["text"].as_str());
        self.as_str().into_iter().chain(blocks).collect::<Vec<_>>().join("\n")
    }
}
