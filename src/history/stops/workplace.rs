//! The checkouts in which roles under a stop work, and the files there that changed after a given time.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use jiff::Timestamp;
use percent_encoding::percent_decode_str;

use crate::board::{RepoPath, RoleName, Task};
use crate::error::Result;
use crate::files::{self, change_time};
use crate::git::{FileChange, FileLister};
use crate::logging::LogFailure;
use crate::project::{Project, Snapshot};
use crate::rules::late_change::{LateFile, folders_of};
use crate::rules::{leftovers, mention};
use crate::store::stops::{Listing, occupied_until};
use crate::store::{self, StoreFile, TargetCommit};

pub struct Workplace {
    pub lister: FileLister,
    /// A worktree has one role and its branch. The shared checkout has neither.
    pub holder: Option<(RoleName, String)>,
    /// Nothing outside these files and folders is looked at.
    roots: Vec<RepoPath>,
}

pub fn workplaces(project: &Project, snapshot: &Snapshot, flagged: &[RoleName]) -> Vec<Workplace> {
    let repository = &project.repository;
    let shared = Workplace {
        lister: FileLister { root: repository.root.clone(), git_dir: repository.git_dir.clone() },
        holder: None,
        roots: flagged.iter().flat_map(|role| folders_of(snapshot, role)).collect(),
    };
    let worktree = |(root, git_dir)| {
        let lister = FileLister { root, git_dir };
        let branch = lister.branch().filter(|_| lister.git_dir != repository.git_dir)?;
        let role = flagged.iter().find(|role| is_branch_of(snapshot, role, &branch))?;
        Some(Workplace { lister, holder: Some((role.clone(), branch)), roots: vec![RepoPath::root()] })
    };
    let shared = Some(shared).filter(|shared| !repository.is_bare && !shared.roots.is_empty());
    shared.into_iter().chain(repository.linked_worktrees().into_iter().filter_map(worktree)).collect()
}

fn is_branch_of(snapshot: &Snapshot, role: &RoleName, branch: &str) -> bool {
    let tasks = &snapshot.board.tasks;
    let is_on_it = |task: &Task| match &task.branch {
        Some(own) => own == branch,
        None => mention::names_among(branch, &task.id, tasks),
    };
    let named = branch.strip_prefix("role/").or_else(|| branch.strip_prefix("role-"));
    named.is_some_and(|name| role.is(&percent_decode_str(name).decode_utf8_lossy().as_ref().into()))
        || tasks.iter().filter(|task| task.is_owned_by(role) && !task.state.is_closed()).any(is_on_it)
}

impl Workplace {
    fn path(&self, file: &RepoPath) -> PathBuf {
        self.lister.root.join(file.as_str())
    }

    fn holds(&self, file: &RepoPath) -> bool {
        self.roots.iter().any(|root| file.is_within(root))
    }

    /// Returns the files that were written or deleted after `since` by anything but helmroom, and brings the
    /// listing up to date.
    pub fn changed_after(
        &self,
        project: &Project,
        snapshot: &Snapshot,
        since: Timestamp,
        listing: &mut Listing,
    ) -> Result<Vec<LateFile>> {
        let mut changed = self.change_times(snapshot, since, listing)?;
        changed.retain(|(_, time)| *time > since);
        if self.holder.is_none() {
            let edited = self.edited_by_others(project, listing)?;
            changed.retain(|(path, _)| edited.contains(path));
        } else if !changed.is_empty() {
            let until = occupied_until(&self.lister.git_dir);
            changed.retain(|(_, time)| Some(*time) > until);
        }
        let branch = self.holder.as_ref().map(|(_, branch)| branch);
        Ok(changed
            .into_iter()
            .map(|(path, changed)| LateFile { path, branch: branch.cloned(), changed })
            .collect())
    }

    fn change_times(
        &self,
        snapshot: &Snapshot,
        since: Timestamp,
        listing: &mut Listing,
    ) -> Result<Vec<(RepoPath, Timestamp)>> {
        let is_wanted = |file: &RepoPath| self.holds(file) && snapshot.is_code(file);
        listing.base = listing.base.take().or_else(|| self.lister.commit_before(since));
        let removed = listing.base.as_ref().and_then(|base| {
            self.lister.removed_since(base).or_log("list the files that were removed since a stop")
        });
        let mut untracked: BTreeSet<RepoPath> = self.lister.untracked()?.into_iter().collect();
        untracked.retain(|file| is_wanted(file) && leftovers::tool_folder(file).is_none());
        let mut present = untracked.clone();
        present.extend(self.lister.tracked()?.into_iter().filter(is_wanted));
        let earlier = std::mem::replace(&mut listing.untracked, untracked);
        let gone = std::mem::take(&mut listing.gone);
        let mut known = present.clone();
        known.extend(
            earlier
                .into_iter()
                .chain(gone.keys().cloned())
                .chain(removed.into_iter().flatten())
                .filter(is_wanted),
        );
        let mut times = Vec::new();
        for file in known {
            let path = self.path(&file);
            if let Some(time) = change_time(&path) {
                // A file that is ignored by now is not present, and a folder is a repository of its own.
                if time > since && present.contains(&file) && (path.is_symlink() || !path.is_dir()) {
                    times.push((file, time));
                }
            } else if let Some(time) =
                gone.get(&file).copied().or_else(|| path.ancestors().find_map(change_time))
            {
                // The folder's time is kept from the first look, since other files move it later.
                listing.gone.insert(file.clone(), time);
                times.push((file, time));
            }
        }
        Ok(times)
    }

    /// Returns the files of the shared checkout whose content someone other than helmroom has changed lately. A
    /// clone or a `touch` gives a file a new time and nothing else.
    fn edited_by_others(&self, project: &Project, listing: &mut Listing) -> Result<BTreeSet<RepoPath>> {
        // A merge moves the files first, and then the branch.
        let landing = store::load_if_there::<TargetCommit>(&project.store.file(StoreFile::TargetCommit));
        let landing = landing
            .filter(|_| project.is_merging())
            .map(|landing| format!("{0}~{1}..{0}", landing.commit, landing.all().count()));
        let uncommitted = project.repository.uncommitted_changes(&self.lister.root)?;
        let mut uncommitted: Vec<RepoPath> =
            uncommitted.iter().flat_map(FileChange::paths).cloned().collect();
        uncommitted.retain(|file| self.holds(file) && leftovers::tool_folder(file).is_none());
        listing.edited.extend(uncommitted.clone());
        let (mut edited, own) = (listing.edited.clone(), project.store.own_commits()?.ids);
        let commits = |range: Option<String>| {
            range.map_or(Ok(Vec::new()), |range| self.lister.changed_by_commit(&range))
        };
        for (commit, files) in
            commits(listing.base.as_ref().map(|base| format!("{base}..HEAD")))?.into_iter().rev()
        {
            for file in files {
                if own.contains(&commit) {
                    edited.remove(&file);
                } else {
                    edited.insert(file);
                }
            }
        }
        edited.extend(uncommitted);
        for file in commits(landing)?.into_iter().flat_map(|(_, files)| files) {
            edited.remove(&file);
        }
        Ok(edited)
    }

    /// Returns the folders in which a change would count, and those above them, shallowest first. It gives up
    /// once there are more than `most`.
    pub fn folders(&self, most: usize) -> Result<Vec<PathBuf>> {
        let tracked = self.lister.tracked()?;
        let with_tracked: HashSet<RepoPath> = tracked.iter().flat_map(RepoPath::folders).collect();
        let is_wanted = |folder: &RepoPath| {
            (self.holds(folder) || self.roots.iter().any(|root| root.is_within(folder)))
                && folder.file_name() != ".git"
                && !self.path(folder).join(".git").exists()
                && (with_tracked.contains(folder) || leftovers::tool_folder(folder).is_none())
        };
        let (mut found, mut level) = (Vec::new(), vec![RepoPath::root()]);
        while !level.is_empty() && found.len() <= most {
            found.extend(level.iter().map(|folder| self.path(folder)));
            let below = level.iter().flat_map(|folder| self.subfolders(folder)).filter(is_wanted);
            let (known, mut new): (Vec<RepoPath>, _) =
                below.partition(|folder| with_tracked.contains(folder));
            let ignored = self.lister.ignored_among(&new)?;
            new.retain(|folder| !ignored.contains(folder));
            level = [known, new].concat();
        }
        Ok(found)
    }

    fn subfolders(&self, folder: &RepoPath) -> Vec<RepoPath> {
        let is_folder = |path: &PathBuf| path.symlink_metadata().is_ok_and(|found| found.is_dir());
        let folders = files::entries(&self.path(folder)).into_iter().filter(is_folder);
        folders.filter_map(|path| Some(folder.join(path.file_name()?.to_str()?))).collect()
    }
}
