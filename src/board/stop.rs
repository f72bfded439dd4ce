//! Sets and clears stop flags, on the board, on role cards and in `STOP_NOW.md`.

use std::sync::Arc;

use super::edit::lines::insert_lines;
use super::flag::{self, Flag, ROLE_LABEL, TEAM_LABEL};
use super::markdown::Span;
use super::markdown::outline::{Kind, Outline};
use super::{Board, Edit, FilePatch, Location, Patch, Place, RepoPath, RoleName, Stop, Tree};

pub const FILE_NAME: &str = "STOP_NOW.md";
const STOP: &str = "STOP_NOW";
/// Marks a card's flag as part of the team's stop, so that resuming the team clears it and no other.
pub const WITH_THE_TEAM: &str = "STOP_NOW (team)";

/// Returns the paths at which a stop file is obeyed. A new one is written to the first.
pub fn files_for(location: Option<&Location>) -> Vec<RepoPath> {
    let mut files: Vec<RepoPath> = location
        .map(Location::parent)
        .into_iter()
        .chain([RepoPath::root()])
        .map(|folder| folder.join(FILE_NAME))
        .collect();
    files.dedup();
    files
}

fn flags_in_file(outline: &Outline) -> Vec<Flag> {
    let all = 0..outline.lines.len();
    [TEAM_LABEL, ROLE_LABEL]
        .into_iter()
        .flat_map(|label| flag::find(outline, label, all.clone(), usize::MAX))
        .collect()
}

fn subject_of(flag: &Flag) -> Option<RoleName> {
    Some(flag.subject.trim_matches(['(', ')', ' '])).filter(|name| !name.is_empty()).map(RoleName::from)
}

/// Reads a stop file's stops. A file with no flag in it stops everyone, so that `touch STOP_NOW.md`
/// works.
pub fn in_file(file: &RepoPath, text: &str) -> Vec<Stop> {
    let flags = flags_in_file(&Outline::of(text));
    if flags.is_empty() {
        return vec![Stop {
            role: None,
            value: STOP.to_owned(),
            place: Place { file: file.clone(), line: 1 },
        }];
    }
    flags.iter().filter(|flag| flag.is_set()).map(|flag| flag.stop(file, subject_of(flag).as_ref())).collect()
}

/// Plans a stop in a stop file, which works even if the board cannot be read.
pub fn plan_stop_file(tree: &dyn Tree, location: Option<&Location>, role: Option<&RoleName>) -> Patch {
    let file = files_for(location).remove(0);
    stop_in_file(&file, tree.read(&file).ok().flatten().as_ref(), role).into_iter().collect()
}

fn stop_in_file(file: &RepoPath, text: Option<&Arc<str>>, role: Option<&RoleName>) -> Option<FilePatch> {
    let line = |role: Option<&RoleName>| {
        role.map_or(format!("{TEAM_LABEL}: {STOP}"), |role| format!("{ROLE_LABEL} {role}: {STOP}"))
    };
    let Some(text) = text else { return Some(FilePatch::create(file, line(role) + "\n")) };
    if in_file(file, text).iter().any(|stop| stop.role.as_ref() == role) {
        return None;
    }
    let outline = Outline::of(text);
    let implied = flags_in_file(&outline).is_empty().then(|| line(None));
    let lines: Vec<String> = implied.into_iter().chain([line(role)]).collect();
    Some(FilePatch::edit(file, text.clone(), vec![insert_lines(&outline, outline.lines.len(), &lines)]))
}

fn set(outline: &Outline, flag: &Flag, value: &str) -> Edit {
    Edit::replace(
        outline.text,
        flag.span.clone(),
        if value.is_empty() { String::new() } else { format!(" {value}") },
    )
}

/// Inserts a flag under the title of `lines`, or else at their top.
fn add_flag(outline: &Outline, lines: Span, flag: String) -> Edit {
    let top = lines.start.max(outline.front_matter);
    let first = (top..lines.end).find(|at| !matches!(outline.lines[*at].kind, Kind::Blank | Kind::Comment));
    let title = first.filter(|at| {
        outline.lines[*at].level() == Some(1) && outline.section_end(*at, 1) == outline.lines.len()
    });
    let after = |at: usize| {
        at + 1 + usize::from(outline.lines.get(at + 1).is_some_and(|line| line.kind == Kind::Divider))
    };
    let at = title.map_or(top, after);
    let is_filled = |at: usize| outline.lines.get(at).is_some_and(|line| line.kind != Kind::Blank);
    let gaps = [at > 0 && is_filled(at - 1), is_filled(at)].map(|is_needed| is_needed.then(String::new));
    let [before, after] = gaps;
    insert_lines(outline, at, &before.into_iter().chain([flag]).chain(after).collect::<Vec<_>>())
}

impl Board {
    /// Plans a stop. The patch is empty if that stop is already in place.
    pub fn plan_stop(&self, role: Option<&RoleName>) -> Patch {
        let is_stopped = |role: Option<&RoleName>| self.stops.iter().any(|stop| stop.role.as_ref() == role);
        let in_file = || {
            let file = &self.sources.stop_files[0];
            stop_in_file(file, self.text(file), role)
        };
        let mut patch = Patch::new();
        let mut has_card = false;
        for (card, lines) in self.roles.iter().zip(&self.sources.team.card_lines) {
            let is_meant = role.is_none_or(|role| role.is(&card.name)) && !card.name.is_pm();
            let file = card.card.as_ref().map(|place| &place.file).filter(|_| is_meant);
            let Some((file, text)) = file.and_then(|file| Some((file, self.text(file)?))) else { continue };
            let outline = Outline::of(text);
            let flags = flag::find(&outline, ROLE_LABEL, lines.clone(), usize::MAX);
            let value = if role.is_some() { STOP } else { WITH_THE_TEAM };
            let edit = match flags.iter().find(|flag| flag.is_set()).or(flags.first()) {
                Some(flag) if flag.is_set() && (role.is_none() || flag.value != WITH_THE_TEAM) => None,
                Some(flag) => Some(set(&outline, flag, value)),
                None if card.log.as_ref() == Some(file) => {
                    Some(add_flag(&outline, lines.clone(), format!("{ROLE_LABEL}: {value}")))
                }
                None => continue,
            };
            has_card = true;
            merge(&mut patch, file, text, edit);
        }
        let page = self.page(&self.location.path).filter(|_| self.generated.is_none());
        match (role, page) {
            (Some(_), _) if has_card => {}
            (None, Some(page)) if !page.flags.iter().any(Flag::is_set) => {
                let outline = Outline::of(&page.text);
                let added = || add_flag(&outline, 0..outline.lines.len(), format!("{TEAM_LABEL}: {STOP}"));
                let edit = page.flags.first().map_or_else(added, |flag| set(&outline, flag, STOP));
                let on_board = vec![FilePatch::edit(&page.file, page.text.clone(), vec![edit])];
                // Inside a block that is never closed, the flag would go unread.
                let is_read = self.patched(&on_board).pages[0].flags.iter().any(Flag::is_set);
                patch.splice(..0, if is_read { on_board } else { in_file().into_iter().collect() });
            }
            _ if is_stopped(role) => {}
            _ => drop(patch.splice(..0, in_file())),
        }
        patch
    }

    pub fn plan_resume(&self, role: Option<&RoleName>) -> Patch {
        let is_lifted = |stop: &&Stop| match role {
            Some(role) => stop.role.as_ref().is_some_and(|stopped| stopped.is(role)),
            None => stop.role.is_none() || stop.value == WITH_THE_TEAM,
        };
        let mut patch = Patch::new();
        for Stop { place: Place { file, line }, .. } in self.stops.iter().filter(is_lifted) {
            let Some(text) = self.text(file) else { continue };
            let outline = Outline::of(text);
            let flag = flags_in_file(&outline).into_iter().find(|flag| flag.line == *line);
            let is_stop_file = self.sources.stop_files.contains(file);
            if is_stop_file
                && self.stops.iter().filter(|stop| stop.place.file == *file).all(|stop| is_lifted(&stop))
            {
                patch.retain(|other| other.from.as_ref() != Some(file));
                patch.push(FilePatch::delete(file, text.clone()));
            } else {
                let clear = |flag: Flag| {
                    if is_stop_file { Edit::replace(text, flag.whole, "") } else { set(&outline, &flag, "") }
                };
                merge(&mut patch, file, text, flag.map(clear));
            }
        }
        patch
    }
}

fn merge(patch: &mut Patch, file: &RepoPath, text: &Arc<str>, edit: Option<Edit>) {
    let Some(edit) = edit else { return };
    match patch.iter_mut().find(|other| other.from.as_ref() == Some(file)) {
        Some(other) => *other = other.clone().and(edit),
        None => patch.push(FilePatch::edit(file, text.clone(), vec![edit])),
    }
}
