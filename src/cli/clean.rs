//! `clean`: the worktrees, their size, and the removal of those that are finished.

use serde_json::json;

use super::call::Call;
use super::page::Tone;
use crate::error::Result;
use crate::phrase::say;
use crate::rules::moves;
use crate::runtime::worktree::{self, CleanOutcome, Cleaned};
use crate::write;

/// Show the disk use of the agents' worktrees, and remove those whose work is merged or saved
///
/// Uncommitted files are first saved to a ref under refs/helmroom/saved/. A worktree that is in use, or
/// whose branch waits to be merged, stays.
#[derive(clap::Args)]
pub struct Clean {
    /// Only say what would be removed
    #[arg(long)]
    dry_run: bool,
}

impl Clean {
    pub fn run(self, call: &Call) -> Result<()> {
        let (project, language) = (call.project()?, call.language);
        let snapshot = write::read_consistent(&project)?;
        if !self.dry_run {
            moves::require_pm(&snapshot, call.caller()?.as_ref(), "clean")?;
        }
        let all = worktree::clean(&project, &snapshot, self.dry_run)?;
        let is_removed = |one: &&Cleaned| matches!(one.outcome, CleanOutcome::Removed(_));
        let freed: u64 = all.iter().filter(is_removed).map(|one| one.bytes).sum();
        let kept = all.iter().map(|one| one.bytes).sum::<u64>() - freed;
        let as_json = |one: &Cleaned| {
            let (reason, saved) = match &one.outcome {
                CleanOutcome::Kept(why) => (Some(why.get(language)), None),
                CleanOutcome::Removed(saved) => (None, saved.as_ref()),
            };
            let branch = Some(&one.branch).filter(|branch| !branch.is_empty());
            json!({"path": one.path.to_string_lossy(), "branch": branch, "task": one.task, "bytes": one.bytes,
                   "removed": reason.is_none(), "reason": reason, "saved": saved})
        };
        call.answer(
            || json!({"worktrees": all.iter().map(as_json).collect::<Vec<_>>(), "freed": freed, "dry_run": self.dry_run}),
            |page| {
                page.table("", all.iter().map(|one| self.row(call, one)));
                let (freed, kept) = (size(freed), size(kept));
                let total = match (all.is_empty(), self.dry_run) {
                    (true, _) => say!(language, "helmroom has no worktrees here", "这里没有 helmroom 创建的工作树"),
                    (_, true) => say!(language, "{freed} can be freed; {kept} would stay", "可释放 {freed}，保留 {kept}"),
                    _ => say!(language, "Freed {freed}; {kept} stays", "已释放 {freed}，保留 {kept}"),
                };
                page.line(Tone::Plain, total);
            },
        )
    }

    fn row(&self, call: &Call, one: &Cleaned) -> [(Tone, String); 3] {
        let language = call.language;
        let outcome = match (&one.outcome, self.dry_run) {
            (CleanOutcome::Kept(why), _) => {
                (Tone::Attention, say!(language, "kept: {}", "保留：{}", why.get(language)))
            }
            (CleanOutcome::Removed(None), true) => {
                (Tone::Plain, say!(language, "would be removed", "将被删除"))
            }
            (CleanOutcome::Removed(None), false) => (Tone::Plain, say!(language, "removed", "已删除")),
            (CleanOutcome::Removed(Some(saved)), true) => (
                Tone::Plain,
                say!(language, "would be saved under {saved} and removed", "将保存到 {saved} 后删除"),
            ),
            (CleanOutcome::Removed(Some(saved)), false) => {
                (Tone::Plain, say!(language, "saved to {saved} and removed", "已保存到 {saved} 并删除"))
            }
        };
        let name = one.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        [(Tone::Strong, name), (Tone::Faint, size(one.bytes)), outcome]
    }
}

fn size(bytes: u64) -> String {
    match bytes {
        ..0x10_0000 => format!("{} KiB", bytes.div_ceil(1 << 10)),
        0x10_0000..0x4000_0000 => format!("{} MiB", bytes >> 20),
        _ => format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30)),
    }
}
