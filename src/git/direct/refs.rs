//! Reads and moves refs. A few branches are found among thousands by their names, without opening the others.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex, PoisonError};

use git2::Oid;

use super::{Direct, id_of, oid};
use crate::files::{Stamp, unless_missing};
use crate::git::branches::{LOCAL_BRANCHES, REMOTE_BRANCHES};
use crate::git::worktrees::Checkouts;
use crate::git::{Branch, ObjectId, Repository};

/// git is quicker than git2 at reading more refs than this.
const MOST_TIPS: usize = 5000;

/// Holds what each ref's file said at the last reading. Every run needs all tips, and few have moved since the run before.
static LOOSE_TIPS: LazyLock<Mutex<HashMap<(PathBuf, Stamp), Oid>>> = LazyLock::new(Mutex::default);

impl Direct {
    /// Knows only whole IDs and the names of refs, and only those that exist.
    pub fn resolve(&self, revision: &str) -> Option<ObjectId> {
        let commit = match oid(revision) {
            Some(id) => self.git.find_commit(id),
            None if git2::Reference::is_valid_name(&format!("{LOCAL_BRANCHES}{revision}")) => {
                self.git.resolve_reference_from_short_name(revision).ok()?.peel_to_commit()
            }
            None => return None,
        };
        Some(id_of(commit.ok()?.id()))
    }

    /// Returns `None` also if there is no such ref.
    pub fn tip(&self, full_name: &str) -> Option<ObjectId> {
        self.git.refname_to_id(full_name).ok().map(id_of)
    }

    pub fn tips(&self, folders: &[&str]) -> Option<BTreeMap<String, ObjectId>> {
        let names = self.ref_names(folders, |_| true).filter(|names| names.len() <= MOST_TIPS)?;
        let mut known = LOOSE_TIPS.lock().unwrap_or_else(PoisonError::into_inner);
        let (earlier, mut tips) = (std::mem::take(&mut *known), BTreeMap::new());
        for name in names {
            let file = self.git.commondir().join(&name);
            let version = Stamp::of(&file).map(|stamp| (file, stamp));
            let direct = match version.as_ref().and_then(|version| earlier.get(version)) {
                Some(tip) => Some(*tip),
                None => self.git.find_reference(&name).ok()?.target(),
            };
            // A symbolic ref moves while its own file stays as it is.
            known.extend(version.zip(direct));
            let tip = direct.map(id_of).or_else(|| self.tip(&name))?;
            tips.insert(name, tip);
        }
        Some(tips)
    }

    pub fn branches(&self, repository: &Repository, is_wanted: &dyn Fn(&str) -> bool) -> Option<Vec<Branch>> {
        let names = self.ref_names(&[LOCAL_BRANCHES, REMOTE_BRANCHES], |full_name| {
            match full_name.strip_prefix(REMOTE_BRANCHES) {
                Some(name) => is_wanted(name) || name.split_once('/').is_some_and(|(_, own)| is_wanted(own)),
                None => full_name.strip_prefix(LOCAL_BRANCHES).is_some_and(is_wanted),
            }
        })?;
        self.branches_of(repository, &names)
    }

    /// Returns `Some(None)` if there is no such branch.
    pub fn local_branch(&self, repository: &Repository, name: &str) -> Option<Option<Branch>> {
        let full_name = format!("{LOCAL_BRANCHES}{name}");
        match self.git.find_reference(&full_name) {
            Ok(_) => Some(self.branches_of(repository, &[full_name].into())?.pop()),
            Err(error) => (error.code() == git2::ErrorCode::NotFound).then_some(None),
        }
    }

    fn branches_of(&self, repository: &Repository, full_names: &BTreeSet<String>) -> Option<Vec<Branch>> {
        let (checkouts, mut found) = (Checkouts::of(repository)?, Vec::new());
        for full_name in full_names {
            // A symbolic ref, such as `origin/HEAD`, is no branch.
            let Some(tip) = self.git.find_reference(full_name).ok()?.target() else { continue };
            let local = full_name.strip_prefix(LOCAL_BRANCHES);
            let worktree = match local.and_then(|name| checkouts.git_dir_on(name)) {
                Some(git_dir) => Some(checkouts.folder_of(&git_dir)?),
                None => None,
            };
            let name = local.or(full_name.strip_prefix(REMOTE_BRANCHES))?.to_owned();
            let branch = Branch { name, tip: id_of(tip), is_remote: local.is_none(), worktree };
            found.push((self.git.find_commit(tip).ok()?.time().seconds(), branch));
        }
        found.sort_by_key(|(time, branch)| (branch.is_remote, Reverse(*time)));
        Some(found.into_iter().map(|(_, branch)| branch).collect())
    }

    /// Each folder ends in a slash. The loose refs are listed first, so that none is missed while git packs them.
    fn ref_names(&self, folders: &[&str], is_wanted: impl Fn(&str) -> bool) -> Option<BTreeSet<String>> {
        let (mut names, common_dir) = (BTreeSet::new(), self.git.commondir());
        let start = common_dir.join("").to_str()?.len();
        let paths = folders.iter().map(|folder| common_dir.join(folder)).filter(|folder| folder.exists());
        for entry in paths.flat_map(|folder| walkdir::WalkDir::new(folder).follow_links(true)) {
            let entry = entry.ok()?;
            let name = entry.path().to_str()?.get(start..)?;
            if entry.file_type().is_file() && !name.ends_with(".lock") && is_wanted(name) {
                names.insert(name.to_owned());
            }
        }
        let packed =
            unless_missing(fs::read_to_string(common_dir.join("packed-refs"))).ok()?.unwrap_or_default();
        let packed = packed.lines().filter_map(|line| line.split_once(' ')).map(|(_, name)| name);
        let is_listed =
            |name: &&str| folders.iter().any(|folder| name.starts_with(folder)) && is_wanted(name);
        names.extend(packed.filter(is_listed).map(str::to_owned));
        Some(names)
    }

    /// Runs no hook. It fails unless the ref is at `from`, or is missing where that is `None`.
    pub fn move_ref(&self, full_name: &str, from: Option<&ObjectId>, to: &ObjectId, why: &str) -> Option<()> {
        let from = from.map_or(Some(Oid::ZERO_SHA1), |from| oid(from.as_str()))?;
        let to = self.git.find_commit(oid(to.as_str())?).ok()?.id();
        self.git.reference_matching(full_name, to, true, from, why).ok().map(drop)
    }
}
