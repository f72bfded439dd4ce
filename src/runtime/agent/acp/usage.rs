//! Reads the token counts that ACP agents report.

use serde_json::Value;

use crate::runtime::agent::Usage;
use crate::runtime::agent::json::LenientJson;

/// Reads token counts, which are not in the stable schema and which agents fill in only partly. Agents also
/// differ on whether the input includes cache reads and the output includes thoughts. The total tells which.
pub(super) fn usage(usage: &Value) -> Usage {
    let count = |key| usage[key].count();
    let (input, output, cache_read) =
        (count("inputTokens"), count("outputTokens"), count("cachedReadTokens"));
    let extra = count("totalTokens").saturating_sub(input).saturating_sub(output);
    if usage["totalTokens"].is_u64() && extra < cache_read {
        return Usage::with_cache_in_input(input, output.saturating_add(extra), cache_read);
    }
    let (cache_write, rest) = (count("cachedWriteTokens"), extra.saturating_sub(cache_read));
    let thoughts = count("thoughtTokens").min(rest.saturating_sub(cache_write));
    Usage {
        input: input.saturating_add(cache_write),
        output: output.saturating_add(thoughts),
        cache_read,
        cost: None,
    }
}
