//! Paths in the configuration that may lie outside the repository.

use std::path::{Path, PathBuf};

/// Resolves a path that starts with `~` from the home folder, and any other from `base`.
pub fn expand_path(written: &str, base: &Path) -> PathBuf {
    let in_home = Path::new(written).strip_prefix("~").ok().zip(std::env::home_dir());
    in_home.map_or_else(|| base.join(written), |(rest, home)| home.join(rest)).components().collect()
}
