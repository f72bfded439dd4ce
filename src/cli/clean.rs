//! `clean`: the worktrees, their size, and the removal of those that are finished.

use super::call::Call;
use super::page::Tone;
use crate::api;
use crate::error::Result;
use crate::files::size;
use crate::ops;
use crate::phrase::say;
use crate::runtime::worktree::{CleanOutcome, Cleaned};

/// Show the disk use of the agents' worktrees, and remove those whose work is merged or saved
///
/// Uncommitted files are first saved to a ref under refs/helmroom/saved/. A worktree that is in use, or
/// whose branch waits to be merged, stays.
#[derive(clap::Args)]
pub struct Clean {
    /// Only say what would be removed
    #[arg(long)]
    dry_run: bool,
    /// Also remove this project's copies of the folders that `cache` names
    #[arg(long)]
    caches: bool,
}

impl Clean {
    pub fn run(self, call: &Call) -> Result<()> {
        let request = ops::CleanRequest { is_dry_run: self.dry_run, removes_caches: self.caches };
        let report = ops::clean(&call.project()?, call.caller()?.as_ref(), &request)?;
        let (all, language) = (&report.worktrees, call.language);
        let answer = api::Clean::of(&report, &request, language);
        let used = all.iter().map(|one| one.bytes).sum::<u64>() + report.cache_bytes + report.picture_bytes;
        let (freed, kept) = (answer.freed, used - answer.freed);
        call.answer(
            || answer,
            |page| {
                let others = [
                    (language.pick("pictures", "截图"), report.picture_bytes, true),
                    (language.pick("caches", "缓存"), report.cache_bytes, self.caches),
                ];
                let others = others.into_iter().filter(|(_, bytes, _)| *bytes > 0);
                let others =
                    others.map(|(name, bytes, is_removed)| self.row_of_files(call, name, bytes, is_removed));
                page.table("", all.iter().map(|one| self.row(call, one)).chain(others));
                let (freed, kept) = (size(freed), size(kept));
                let total = match (all.is_empty() && used == 0, self.dry_run) {
                    (true, _) => {
                        say!(language, "helmroom has no worktrees here", "这里没有 helmroom 创建的工作树")
                    }
                    (_, true) => say!(
                        language,
                        "{freed} can be freed; {kept} would stay",
                        "可释放 {freed}，保留 {kept}"
                    ),
                    _ => say!(language, "Freed {freed}; {kept} stays", "已释放 {freed}，保留 {kept}"),
                };
                page.line(Tone::Plain, total);
            },
        )
    }

    fn row_of_files(&self, call: &Call, name: &str, bytes: u64, is_removed: bool) -> [(Tone, String); 3] {
        let language = call.language;
        let outcome = match (is_removed, self.dry_run) {
            (false, _) => say!(language, "kept: `--caches` removes them", "保留：`--caches` 可删除"),
            (true, true) => say!(language, "would be removed", "将被删除"),
            (true, false) => say!(language, "removed", "已删除"),
        };
        [(Tone::Strong, name.to_owned()), (Tone::Faint, size(bytes)), (Tone::Plain, outcome)]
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
