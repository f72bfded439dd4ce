//! Paths in the configuration that may lie outside the repository.

use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

/// Names a folder of `cache`: an absolute path, or one below `~`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct CachePath(String);

impl TryFrom<String> for CachePath {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let mut parts = Path::new(&written).components();
        let has_root =
            parts.next().is_some_and(|first| first == Component::RootDir || first.as_os_str() == "~");
        let rest: Vec<Component> = parts.collect();
        if has_root && !rest.is_empty() && !rest.contains(&Component::ParentDir) && !written.contains('\0') {
            Ok(Self(Path::new(&written).components().collect::<PathBuf>().to_string_lossy().into_owned()))
        } else {
            Err(format!(
                "`{written}` is not a cache's folder; write one such as ~/.npm or /opt/cache, without `..`"
            ))
        }
    }
}

impl CachePath {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Resolves a path that starts with `~` from the home folder, and any other from `base`.
pub fn expand_path(written: &str, base: &Path) -> PathBuf {
    let in_home = Path::new(written).strip_prefix("~").ok().zip(std::env::home_dir());
    in_home.map_or_else(|| base.join(written), |(rest, home)| home.join(rest)).components().collect()
}
