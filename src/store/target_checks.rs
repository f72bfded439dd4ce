//! How `setup` and each check last came out on the target alone.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::journal::CheckResult;
use super::{Store, StoreFolder};
use crate::error::Result;
use crate::files;
use crate::git::{ObjectId, digest};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TargetCheck {
    pub commit: ObjectId,
    /// This is a digest of the settings that the command ran under.
    pub settings: String,
    pub ended: Timestamp,
    /// The command ran in this folder, which its output may name.
    pub folder: PathBuf,
    pub result: CheckResult,
    /// Set once the PM has had a notice of the failure.
    pub is_reported: bool,
}

impl Store {
    pub fn target_check(&self, command: &str) -> Option<TargetCheck> {
        super::load_if_there(&self.target_check_file(command))
    }

    pub fn failed_target_checks(&self) -> Vec<TargetCheck> {
        let mut stored = files::entries(&self.subfolder(StoreFolder::TargetChecks));
        stored.retain(|file| file.extension().is_some_and(|ending| ending == "json"));
        let checks = stored.iter().filter_map(|file| super::load_if_there::<TargetCheck>(file));
        checks.filter(|check| !check.result.passed).collect()
    }

    pub fn save_target_check(&self, check: &TargetCheck) -> Result<()> {
        super::save(&self.target_check_file(&check.result.command), check)
    }

    pub fn forget_target_check(&self, command: &str) {
        super::discard(&self.target_check_file(command));
    }

    fn target_check_file(&self, command: &str) -> PathBuf {
        self.subfolder(StoreFolder::TargetChecks).join(format!("{}.json", digest(command)))
    }
}
