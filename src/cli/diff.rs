//! `diff`.

use crate::api;
use crate::ops;
use std::io::{self, IsTerminal};

use super::call::Call;
use super::page::{Page, Tone};
use crate::board::TaskId;
use crate::error::Result;
use crate::git::{Body, PatchLine};
use crate::history::ReviewFile;
use crate::language::Language;
use crate::phrase::{plural, say};

/// Show a task's changes: its branch against the target, or else the commits that name it
///
/// The board's own files are left out. The owner's uncommitted changes follow under a heading.
#[derive(clap::Args)]
pub struct Diff {
    id: TaskId,
    /// Only what is new since the task was last rejected
    #[arg(long)]
    since_rejection: bool,
    /// Only the files, with their counts of lines
    #[arg(long)]
    stat: bool,
}

impl Diff {
    pub fn run(self, call: &Call) -> Result<()> {
        let (project, language) = (call.project()?, call.language);
        let diff = ops::diff(&project, &ops::read(&project)?, &self.id)?;
        let (ops::TaskDiff { review, drifts, .. }, shown) = (&diff, diff.shown(self.since_rejection)?);
        if call.wants_json() {
            return call.print_json(&api::Diff::of(&diff, &shown, !self.stat, language)).map(drop);
        }
        for drift in drifts {
            call.warn(drift.describe().get(language));
        }
        for trespass in &review.trespasses {
            call.warn(trespass.describe().get(language));
        }
        for message in diff.evidence.messages() {
            call.warn(message.get(language));
        }
        let why_empty = shown.why_empty.as_ref().map(|why| why.get(language));
        let heading = language.pick("Uncommitted changes:", "未提交的改动：");
        // A pipe gets the bytes as they are, so that a pager or `git apply` can take them.
        if !self.stat && !io::stdout().is_terminal() {
            for file in shown.files.iter().filter(|file| matches!(file.diff.body, Body::TooLarge { .. })) {
                let path = &file.diff.path;
                call.warn(&say!(language, "{path} is too large, and is left out", "{path} 太大，未包含在内"));
            }
            let mut patch = match why_empty {
                Some(why) => format!("{}\n", crate::printable::line(why)).into_bytes(),
                None => ops::exact_patch(&project, shown.files)?,
            };
            if !review.uncommitted.is_empty() {
                patch.extend(
                    format!("\n{heading}\n").bytes().chain(ops::exact_patch(&project, &review.uncommitted)?),
                );
            }
            return call.print_bytes(&patch).map(drop);
        }
        let write = if self.stat { write_counts } else { write_patch };
        call.print_page(|page| {
            match why_empty {
                Some(why) => page.line(Tone::Plain, why),
                None => write(page, shown.files),
            }
            if !review.uncommitted.is_empty() {
                page.gap();
                page.line(Tone::Attention, heading);
                write(page, &review.uncommitted);
            }
        })
    }
}

fn write_patch(page: &mut Page, files: &[ReviewFile]) {
    for (kind, text) in files.iter().flat_map(|file| file.diff.patch_lines()) {
        let tone = match kind {
            PatchLine::Header => Tone::Strong,
            PatchLine::Hunk => Tone::Active,
            PatchLine::Added => Tone::Good,
            PatchLine::Removed => Tone::Bad,
            PatchLine::Context => Tone::Plain,
            PatchLine::Remark => Tone::Attention,
        };
        page.line(tone, text);
    }
}

fn write_counts(page: &mut Page, files: &[ReviewFile]) {
    let language = page.language;
    let row = |file: &ReviewFile| {
        let diff = &file.diff;
        let name = diff
            .renamed_from
            .as_ref()
            .map_or_else(|| diff.path.to_string(), |old| format!("{old} → {}", diff.path));
        let counts = [(Tone::Good, format!("+{}", diff.added)), (Tone::Bad, format!("-{}", diff.removed))];
        let [added, removed] = counts;
        [added, removed, (Tone::Plain, name), (Tone::Faint, kind_of(file, language).to_owned())]
    };
    page.table("", files.iter().map(row));
    let count = files.len();
    let (added, removed) =
        files.iter().fold((0, 0), |sum, file| (sum.0 + file.diff.added, sum.1 + file.diff.removed));
    page.line(
        Tone::Faint,
        say!(
            language,
            "{count} file{}, +{added} -{removed}",
            "{count} 个文件{:.0}，+{added} -{removed}",
            plural(count)
        ),
    );
}

fn kind_of(file: &ReviewFile, language: Language) -> &'static str {
    match file.diff.body {
        Body::Binary { .. } => language.pick("binary", "二进制"),
        Body::TooLarge { .. } => language.pick("too large to compare", "太大，未比较"),
        Body::Text { .. } if file.is_generated => language.pick("generated", "生成的文件"),
        Body::Text { .. } if file.diff.old_mode.is_none() => language.pick("new", "新增"),
        Body::Text { .. } if file.diff.new_mode.is_none() => language.pick("deleted", "已删除"),
        Body::Text { .. } => "",
    }
}
