//! Chooses the narrowest grant that lifts a restriction, or says why there is none.

use std::path::{Path, PathBuf};

use super::confirm::{Denial, resolve};
use super::protected::{self, ProtectedPlaces};
use crate::board::{RepoPath, RoleName, Task};
use crate::config::{Network, expand_path};
use crate::phrase::{Phrase, phrase};
use crate::project::{Project, Snapshot};
use crate::rules::restriction::{Grant, GrantList, MOST_RESTRICTIONS, Remedy, Restriction, RestrictionKind};
use crate::rules::{Breach, CONFIG_FILE, task_files};
use crate::{printable, secrets};

const LONGEST_TARGET: usize = 300;
/// Judging a folder can mean walking through it.
const MOST_DENIALS_JUDGED: usize = 20;

pub struct Remedies<'a> {
    pub project: &'a Project,
    pub snapshot: &'a Snapshot,
    pub task: Option<&'a Task>,
}

impl Remedies<'_> {
    /// Returns the restrictions behind the denials. `role` is `None` for `setup` and `check`.
    pub fn restrictions(&self, role: Option<&RoleName>, denials: &[Denial]) -> Vec<Restriction> {
        let mut found: Vec<Restriction> = Vec::new();
        for denial in denials.iter().take(MOST_DENIALS_JUDGED) {
            let restriction = self.restriction(role, denial);
            if !found.iter().any(|known| known.is_same_as(&restriction)) {
                found.push(restriction);
            }
        }
        found.sort_by_key(|restriction| restriction.grant().is_none());
        found.truncate(MOST_RESTRICTIONS);
        found
    }

    /// Judges a stored restriction by the files and settings as they are now.
    pub fn reconsidered(&self, stored: &Restriction) -> Restriction {
        let Restriction { kind, role, target, is_write, .. } = stored.clone();
        match stored.remedy {
            Remedy::Grant(_) => self.restriction(role.as_ref(), &Denial { kind, target, is_write }),
            Remedy::Withheld(_) => stored.clone(),
        }
    }

    fn restriction(&self, role: Option<&RoleName>, denial: &Denial) -> Restriction {
        let Denial { kind, target, is_write } = denial;
        let is_offline = self.snapshot.config.sandbox_for(role).network == Network::Off;
        let (reason, entries) = match kind {
            RestrictionKind::WorktreePath => self.worktree_path(role, &target.as_str().into()),
            RestrictionKind::ReadOnly => {
                (phrase!("it is read-only in the sandbox", "它在沙箱中是只读的"), self.host_path(denial))
            }
            RestrictionKind::Hidden => {
                (phrase!("the sandbox hides it", "沙箱隐藏了它"), self.host_path(denial))
            }
            RestrictionKind::Host => (
                if is_offline {
                    phrase!("the sandbox has no network", "沙箱没有网络")
                } else {
                    phrase!("it is not among the sandbox's hosts", "它不在沙箱允许的主机列表中")
                },
                protected::check_host(target).map(|()| vec![target.clone()]),
            ),
        };
        let list = match kind {
            _ if self.cache_of(denial).is_some() => GrantList::Cache,
            RestrictionKind::WorktreePath => GrantList::Files,
            RestrictionKind::Host => GrantList::Network,
            _ if *is_write => GrantList::Write,
            _ => GrantList::Read,
        };
        let written = as_written(Path::new(target));
        let shown: String =
            secrets::redact(&printable::line(&written)).chars().take(LONGEST_TARGET).collect();
        let remedy = match entries {
            Ok(_) if shown != written => Remedy::Withheld(unusual_name()),
            Ok(entries) => Remedy::Grant(Grant { list, role: role.cloned(), entries }),
            Err(why) => Remedy::Withheld(why),
        };
        Restriction { kind: *kind, role: role.cloned(), target: shown, is_write: *is_write, reason, remedy }
    }

    /// Returns why the path is read-only, and what to add to the task's files.
    fn worktree_path(
        &self,
        role: Option<&RoleName>,
        path: &RepoPath,
    ) -> (Phrase, Result<Vec<String>, Phrase>) {
        let (team, board) = (&self.snapshot.team, &self.snapshot.board);
        let read_only = phrase!("it is read-only in the sandbox", "它在沙箱中是只读的");
        let (Some(role), Some(task)) = (role, self.task.map(|task| self.snapshot.as_granted(task))) else {
            return (read_only, Err(protected::git_directory()));
        };
        let reason = team.breach(board, role, Some(&task), path).map_or(read_only, |why| why.describe());
        (reason, self.check_worktree_path(role, &task, path).map(|()| vec![path.to_string()]))
    }

    fn check_worktree_path(&self, role: &RoleName, task: &Task, path: &RepoPath) -> Result<(), Phrase> {
        let (team, board) = (&self.snapshot.team, &self.snapshot.board);
        protected::check_names(Path::new(path.as_str()))?;
        match team.breach(board, role, None, path) {
            None | Some(Breach::OwnedBy(_) | Breach::NotOwned | Breach::OutsideTask) => {}
            Some(breach) => return Err(breach.describe()),
        }
        let cards = team.roles.iter().flat_map(|one| one.card.iter().map(|card| &card.file).chain(&one.log));
        // A new file beside the cards would be another card.
        let is_about = |card: &RepoPath| {
            card.is_within(path) || (!card.parent().is_root() && card.parent() == path.parent())
        };
        let mut pm_paths = team.pm_paths(board).chain([&board.location.path]);
        if path.is_root()
            || path.file_name().eq_ignore_ascii_case(CONFIG_FILE)
            || cards.clone().any(is_about)
            || pm_paths.any(|own| own.is_within(path))
        {
            return Err(Breach::PmOnly.describe());
        }
        if path.as_str().contains(['*', '?', '[', '{', ',', '`', '\\'])
            || task_files::path_of(path.as_str().trim()) != path.as_str()
        {
            return Err(unusual_name());
        }
        let real = self.project.repository.path(path);
        if real.is_dir() {
            protected::check_contents(&real)?;
        }
        if !task.is_owned_by(role) {
            return Err(phrase!("the task is not {role}'s", "该任务不由 {role} 负责"));
        }
        Ok(())
    }

    /// A run that writes to a tool's cache gets helmroom's own copy of it, and never the PM's.
    fn cache_of(&self, denial: &Denial) -> Option<PathBuf> {
        let is_outside = matches!(denial.kind, RestrictionKind::ReadOnly | RestrictionKind::Hidden);
        let named = expand_path(&denial.target, &self.project.repository.root);
        protected::cache_folder(&named).filter(|_| is_outside && denial.is_write)
    }

    /// Returns the entry that shows a path outside the worktree. Only what exists can be mounted.
    fn host_path(&self, denial: &Denial) -> Result<Vec<String>, Phrase> {
        if let Some(cache) = self.cache_of(denial) {
            return Ok(vec![as_written(&cache)]);
        }
        let named = expand_path(&denial.target, &self.project.repository.root);
        let gone = || phrase!("it no longer exists", "它已不存在");
        let (existing, real) = resolve(&named).ok_or_else(gone)?;
        protected::check_names(&named)?;
        ProtectedPlaces::of(self.project, &self.snapshot.config).check(&named, &existing, denial.is_write)?;
        match denial.kind {
            RestrictionKind::Hidden if existing != real => Err(gone()),
            // The run uses this name, which may be a link.
            RestrictionKind::Hidden => Ok(vec![as_written(&named)]),
            _ => Ok(vec![as_written(&existing)]),
        }
    }
}

fn unusual_name() -> Phrase {
    phrase!("its name is too unusual to be granted safely", "它的名称太特殊，无法安全地授权")
}

/// Writes a path in the home folder with `~`, so that it means the same in another clone.
fn as_written(path: &Path) -> String {
    let inside = std::env::home_dir().and_then(|home| Some(path.strip_prefix(home).ok()?.to_owned()));
    inside.map_or_else(|| path.to_owned(), |inside| Path::new("~").join(inside)).display().to_string()
}
