//! Puts back what one alert is about, and nothing around it.

use crate::rules::INCLUDE_FILE;
use std::ops::Range;

use similar::{ChangeTag, TextDiff};

use super::overlay::Overlay;
use crate::board::{Board, Change, Edit, Entry, FilePatch, RoleName, State, TaskChange, TaskId, Tree};
use crate::error::{Error, Result};
use crate::history::PastBoards;
use crate::phrase::{Phrase, phrase};
use crate::project::Snapshot;
use crate::rules::ledger_state::Mark;
use crate::rules::patrol::{Alert, AlertKind};
use crate::rules::{CONFIG_FILE, Rights};

pub fn revert(
    overlay: &mut Overlay,
    past: &mut PastBoards,
    snapshot: &Snapshot,
    alert: &Alert,
) -> Result<()> {
    let ledger_state = &snapshot.ledger_state;
    let cannot = || {
        let Phrase { english, chinese } = alert.describe();
        Error::refused(phrase!("cannot revert this: {english}", "无法还原：{chinese}"))
            .at(&alert.place)
            .hint(phrase!("Accept it, or edit the file.", "请接受它，或手动编辑文件。"))
    };
    match &alert.kind {
        AlertKind::Unverified { task, .. } => {
            let decided = ledger_state.mark(task).filter(|mark| mark.state.is_pm_only());
            let is_honest =
                |mark: &Mark| !mark.state.is_pm_only() || decided.is_some_and(|v| v.state == mark.state);
            // A rejected task may have moved on since, unless the board is from before the rejection.
            let may_have_moved_on = |decided: &Mark| {
                decided.state == State::Rejected
                    && overlay.board.task(task.as_str()).is_some_and(|now| decided.reason_is_on(now))
            };
            let mark = match decided.filter(|decided| !may_have_moved_on(decided)) {
                Some(decided) => Some(decided.clone()),
                None => past.find(|board| board.task(task.as_str()).map(Mark::of).filter(is_honest))?,
            };
            let ready = Mark { state: State::Ready, spelling: String::new(), reason: None };
            put_back(overlay, past, task, &mark.or_else(|| ledger_state.mark(task).cloned()).unwrap_or(ready))
        }
        AlertKind::DecisionWiped { task, decision, .. } => put_back(overlay, past, task, decision),
        // The task has come back with its file, which was put back for another task.
        AlertKind::TaskGone { task } if overlay.board.task(task.as_str()).is_some() => Ok(()),
        AlertKind::TaskGone { task } => {
            let restored = past.find(|board| restoration(board, task, overlay))?;
            overlay.apply(vec![restored.ok_or_else(cannot)?])
        }
        AlertKind::TaskFileGone { file, .. } => {
            let text = past.find(|board| board.text(file).cloned())?;
            overlay.put(file, Some(&text.ok_or_else(cannot)?))
        }
        AlertKind::BoardGone { .. } => {
            let last = &snapshot.board;
            let gone = last.files().filter(|file| overlay.read(file) == Ok(None));
            overlay
                .apply(gone.filter_map(|file| Some(FilePatch::create(file, &**last.text(file)?))).collect())
        }
        AlertKind::FilesWidened { task, accepted } => overlay.change(&Change::Task(
            task.clone(),
            TaskChange { files: Some(accepted.clone()), ..TaskChange::default() },
        )),
        AlertKind::StopLifted { role } => stop_again(overlay, past, role.as_ref()),
        AlertKind::RoleWidened { role, .. } | AlertKind::RoleGone { role } => {
            let accepted = ledger_state.roles.get(role).ok_or_else(cannot)?;
            let (file, text) = accepted.card.as_ref().ok_or_else(cannot)?;
            let restored = restore_card(
                overlay,
                role,
                &accepted.rights,
                FilePatch::between(file, overlay.read(file)?, Some(text)),
            );
            overlay.apply(vec![restored.ok_or_else(cannot)?])
        }
        AlertKind::ConfigChanged { .. } => overlay.put(&CONFIG_FILE.into(), ledger_state.config.as_deref()),
        // The file may be older than the ledger's knowledge of it, and other tools read it too.
        AlertKind::FrozenChanged { file }
            if file.as_str() == INCLUDE_FILE && !ledger_state.frozen.contains_key(file) =>
        {
            Err(cannot())
        }
        AlertKind::FrozenChanged { file } => {
            overlay.put(file, ledger_state.frozen.get(file).map(String::as_str))
        }
        AlertKind::RoleAdded { .. } | AlertKind::LedgerLost | AlertKind::LedgerDamaged { .. } => {
            Err(cannot())
        }
    }
}

/// A card's flag that the team's stop had set is restored as part of that stop, so that it ends with the
/// stop.
fn stop_again(overlay: &mut Overlay, past: &mut PastBoards, role: Option<&RoleName>) -> Result<()> {
    let value =
        |board: &Board| Some(board.stops.iter().find(|stop| stop.role.as_ref() == role)?.value.clone());
    if overlay.board.stops.iter().any(|stop| stop.role.is_none()) {
        overlay.apply(overlay.board.plan_stop(None))?;
    }
    match value(&overlay.board) {
        Some(now) if past.find(value)?.is_none_or(|then| then == now) => Ok(()),
        _ => overlay.apply(overlay.board.plan_stop(role)),
    }
}

fn put_back(overlay: &mut Overlay, past: &mut PastBoards, id: &TaskId, mark: &Mark) -> Result<()> {
    let is_lost = overlay.board.task(id.as_str()).is_some_and(|task| !mark.reason_is_on(task));
    let reason = Mark::reason_kind(mark.state).zip(mark.reason.clone()).filter(|_| is_lost);
    let as_written = |(kind, text)| -> Result<Entry> {
        let is_it = |entry: &&Entry| entry.kind == kind && entry.text == text;
        let written = past.find(|board| board.task(id.as_str())?.history.iter().rfind(is_it).cloned())?;
        Ok(written.unwrap_or(Entry { kind, by: Some(RoleName::pm()), at: None, text }))
    };
    let change = TaskChange {
        state: Some(mark.state),
        spelling: Some(mark.spelling.clone()).filter(|spelling| !spelling.is_empty()),
        entry: reason.map(as_written).transpose()?,
        ..TaskChange::default()
    };
    overlay.change(&Change::Task(id.clone(), change))
}

/// Puts a task's old text back before the task that followed it, or else after the one it followed.
fn restoration(old: &Board, id: &TaskId, overlay: &Overlay) -> Option<FilePatch> {
    let task = old.task(id.as_str())?;
    let (file, old_text) = (&task.place.file, old.text(&task.place.file)?);
    let Some(text) = overlay.read(file).ok()? else { return Some(FilePatch::create(file, &**old_text)) };
    // Whoever removed it may have taken the empty lines on either side along.
    let (Range { start, end }, ends) = (task.span.clone(), ['\r', '\n']);
    let gap_before = old_text[..start].trim_end_matches(ends).len();
    let gap_before = old_text[gap_before..start].find('\n').map_or(start, |at| gap_before + at + 1);
    let gap_after = old_text.len() - old_text[end..].trim_start_matches(ends).len();
    let in_place = [start..end, start..gap_after, gap_before..end].into_iter().filter_map(|span| {
        let removal = FilePatch::edit(file, old_text.clone(), vec![Edit::replace(old_text, span, "")]);
        removal.inverted().rebased(text.clone())
    });
    let distance = |patch: &FilePatch| {
        let result = patch.result();
        let rest = TextDiff::from_lines(&**old_text, &result);
        rest.iter_all_changes().filter(|line| line.tag() != ChangeTag::Equal).count()
    };
    let earlier =
        old.tasks.iter().rev().filter(|other| other.place.file == *file && other.span.end <= task.span.start);
    let after_neighbour =
        earlier.filter_map(|other| overlay.board.task(other.id.as_str())).next().map(|other| other.span.end);
    let inserted = FilePatch::edit(
        file,
        text.clone(),
        vec![Edit::insert(after_neighbour.unwrap_or(text.len()), old.markdown(task))],
    );
    let reads_right = |patch: &FilePatch| {
        let mut trial = overlay.fork();
        trial.apply(vec![patch.clone()]).is_ok()
            && trial.board.tasks.len() == overlay.board.tasks.len() + 1
            && trial.board.task(id.as_str()).is_some_and(|restored| restored.state == task.state)
    };
    let patch = in_place.filter(reads_right).min_by_key(distance).or(Some(inserted).filter(reads_right))?;
    let spaced = with_gaps(&patch.result(), old_text, task.span.clone());
    spaced
        .and_then(|spaced| FilePatch::between(file, Some(text.clone()), Some(&spaced)))
        .filter(reads_right)
        .or(Some(patch))
}

/// Returns `text` with an empty line on each side of a restored task where `old`, which had it at `span`, had
/// one.
fn with_gaps(text: &str, old: &str, span: Range<usize>) -> Option<String> {
    let (own, line_end) = (old[span.clone()].trim_end(), if old.contains("\r\n") { "\r\n" } else { "\n" });
    let (before, after) = text.split_once(own)?;
    let gap = line_end.repeat(2);
    let lacks_before = old[..span.start].ends_with(&gap) && !before.is_empty() && !before.ends_with(&gap);
    // The last task of a file had no gap after it, but needs one once something follows.
    let old_after = &old[span.start + own.len()..];
    let had_gap = old_after.starts_with(&gap) || old_after.trim().is_empty() && own.starts_with('#');
    let lacks_after = had_gap && !after.trim().is_empty() && !after.starts_with(&gap);
    let filler = |is_lacking| if is_lacking { line_end } else { "" };
    Some([before, filler(lacks_before), own, filler(lacks_after), after].concat())
}

/// Restores only those parts of the card's accepted text that decide its rights.
fn restore_card(
    overlay: &Overlay,
    role: &RoleName,
    rights: &Rights,
    whole: Option<FilePatch>,
) -> Option<FilePatch> {
    let restores = |patch: &FilePatch| {
        let mut trial = overlay.fork();
        let is_narrow = |board: &Board| {
            board.roles.iter().any(|card| card.name == *role && Rights::of(card).beyond(rights).is_empty())
        };
        trial.apply(vec![patch.clone()]).is_ok() && is_narrow(&trial.board)
    };
    let whole = whole.filter(restores)?;
    Some(if whole.from.is_some() { whole.minimised(restores) } else { whole })
}
