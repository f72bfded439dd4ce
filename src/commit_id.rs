//! Checks a commit's ID that comes from outside, before it becomes an argument of git. Any other word could be an
//! option, or name a branch whose commits are not fixed.

/// Tells whether the word is an ID, which may be shortened.
pub fn is_hex(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Tells whether the word is a whole SHA-1 or SHA-256 ID.
pub fn is_whole(word: &str) -> bool {
    matches!(word.len(), 40 | 64) && is_hex(word)
}
