//! The version of the `git` program, and the oldest that helmroom works with.

use std::path::Path;

use super::Git;
use crate::error::{Error, Result};
use crate::phrase::phrase;

/// Ubuntu 22.04 has this version. Every call to git must work with it.
const OLDEST: (u32, u32) = (2, 34);

/// Returns what `git --version` prints, or an error if git is missing or too old.
pub fn supported_version() -> Result<String> {
    let printed = Git::new(Path::new("/")).args(["--version"]).text()?;
    // A version that cannot be read may be a wrapper's, around a git that works.
    if numbers(&printed).is_none_or(|version| version >= OLDEST) {
        return Ok(printed);
    }
    let (major, minor) = OLDEST;
    Err(Error::failed(phrase!(
        "{printed} is too old: helmroom needs {major}.{minor} or later",
        "{printed} 太旧：helmroom 需要 {major}.{minor} 或更新的版本"
    ))
    .hint(phrase!(
        "Install a newer git, and put it first on PATH.",
        "请安装较新的 git，并把它放在 PATH 的最前面。"
    )))
}

fn numbers(printed: &str) -> Option<(u32, u32)> {
    let mut parts = printed.strip_prefix("git version ")?.split(['.', ' ', '-']);
    Some((parts.next()?.parse().ok()?, parts.next()?.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vendors_additions_to_the_version_are_passed_over() {
        assert_eq!(numbers("git version 2.39.5 (Apple Git-154)"), Some((2, 39)));
        assert_eq!(numbers("git version 3.0.0-rc1"), Some((3, 0)));
        assert_eq!(numbers("hub version 2.14"), None);
    }
}
